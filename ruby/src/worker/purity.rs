//! Shows from its text that a Ruby function depends on nothing but its arguments.
//!
//! The file may use only syntax that keeps no state, and only listed constants and methods besides its own. Methods
//! made by `def` capture no variables, so nothing is left that could differ between two calls.

use ruby_prism::{CallNode, DefNode, Node, Visit};

/// A longer file is not worth examining.
const MAX_SIZE: usize = 32 << 10;

const CONSTANTS: &str = "AddressFamilyError ArgumentError Array Digest Error FalseClass Float Functions Hash IPAddr \
    Integer InvalidAddressError InvalidPrefixError MD5 NilClass NoMethodError Numeric ParseError Puppet Regexp SHA1 \
    SHA256 SHA512 String TrueClass";

const LIBRARIES: &str = "'digest' 'digest/md5' 'digest/sha1' 'digest/sha2' 'ipaddr'";

const METHODS: &str = "! != % & * + - -@ / < << <= == === =~ > >= [] []= | _ all? any? argument_mismatch capitalize \
    chomp class compact concat const_defined? count create_function debug delete digest dispatch downcase dup each \
    each_pair each_with_index each_with_object empty? end_with? fetch first flatten gsub has_key? hexdigest include? \
    instance_of? ipv4? ipv6? is_a? join key? keys kind_of? last length map match match? merge new nil? \
    optional_param param push raise reject repeated_param required_param return_type select shift size sort split \
    start_with? strip sub to_a to_f to_h to_i to_s tr uniq upcase values";

/// Whether equal arguments must give equal results, for a file that defines a function of the modern API.
pub fn is_pure(source: &str) -> bool {
    if source.len() > MAX_SIZE {
        return false;
    }
    let parsed = ruby_prism::parse(source.as_bytes());
    let mut survey = Survey::default();
    survey.visit(&parsed.node());
    parsed.is_success() && !survey.doubtful && survey.own_calls.iter().all(|name| survey.defined.contains(name))
}

#[derive(Default)]
struct Survey {
    doubtful: bool,
    in_method: bool,
    defined: Vec<Vec<u8>>,
    own_calls: Vec<Vec<u8>>,
}

impl<'pr> Visit<'pr> for Survey {
    fn visit_branch_node_enter(&mut self, node: Node<'pr>) {
        self.examine(&node);
    }

    fn visit_leaf_node_enter(&mut self, node: Node<'pr>) {
        self.examine(&node);
    }

    /// A method that defines another would change what later calls do.
    fn visit_def_node(&mut self, node: &DefNode<'pr>) {
        self.doubtful |= self.in_method || node.receiver().is_some();
        self.defined.push(node.name().as_slice().to_vec());
        let outer = std::mem::replace(&mut self.in_method, true);
        ruby_prism::visit_def_node(self, node);
        self.in_method = outer;
    }
}

impl Survey {
    fn examine(&mut self, node: &Node) {
        let is_harmless = if let Some(call) = node.as_call_node() {
            self.admit(&call)
        } else if let Some(constant) = node.as_constant_read_node() {
            is_listed(CONSTANTS, constant.name().as_slice())
        } else if let Some(path) = node.as_constant_path_node() {
            path.name().is_some_and(|name| is_listed(CONSTANTS, name.as_slice()))
        } else if let Some(regex) = node.as_interpolated_regular_expression_node() {
            !regex.is_once()
        } else {
            is_stateless_syntax(node)
        };
        self.doubtful |= !is_harmless;
    }

    fn admit(&mut self, call: &CallNode) -> bool {
        let name = call.name().as_slice();
        if is_listed(METHODS, name) {
            // With no receiver, `select` is Kernel's, which waits for files.
            return call.receiver().is_some() || name != b"select";
        }
        if name == b"require" {
            return call.arguments().is_some_and(|library| is_listed(LIBRARIES, library.location().as_slice()));
        }
        self.own_calls.push(name.to_vec());
        call.receiver().is_none()
    }
}

fn is_listed(list: &str, name: &[u8]) -> bool {
    list.split(' ').any(|listed| listed.as_bytes() == name)
}

fn is_stateless_syntax(node: &Node) -> bool {
    macro_rules! one_of {
        ($($kind:ident)*) => { matches!(node, $(Node::$kind { .. })|*) };
    }
    one_of! {
        AndNode ArgumentsNode ArrayNode AssocNode BeginNode BlockNode BlockParametersNode BreakNode CaseNode DefNode
        ElseNode EmbeddedStatementsNode FalseNode FloatNode HashNode IfNode IntegerNode InterpolatedStringNode
        KeywordHashNode LocalVariableOperatorWriteNode LocalVariableOrWriteNode LocalVariableReadNode
        LocalVariableTargetNode LocalVariableWriteNode MultiWriteNode NextNode NilNode NumberedReferenceReadNode
        OptionalParameterNode OrNode ParametersNode ParenthesesNode ProgramNode RangeNode RegularExpressionNode
        RequiredParameterNode RescueNode RestParameterNode ReturnNode SplatNode StatementsNode StringNode SymbolNode
        TrueNode UnlessNode WhenNode
    }
}

#[cfg(test)]
mod tests {
    fn is_pure(body: &str) -> bool {
        super::is_pure(&format!(
            "Puppet::Functions.create_function(:f) do\n def f(x)\n {body}\n end\n def g; 1; end\nend"
        ))
    }

    #[test]
    fn plain_work_on_arguments_is_pure() {
        for body in ["x == 'a'", "raise Puppet::ParseError, \"#{x}\" unless x.is_a?(String)", "x.map { |y| y + g }"] {
            assert!(is_pure(body), "{body}");
        }
    }

    #[test]
    fn state_and_the_outside_world_are_not() {
        let bodies = "@n ;$n += 1 ;@@n ;rand ;Time.now ;`id` ;File.new(x) ;ENV[x] ;x.shuffle ;x.map(&:sample) ;\
            call_function(x) ;closure_scope[x] ;def g; 2; end ;/#{x}/o ;require x ;Puppet.warning(x) ;yield ;x.g";
        for body in bodies.split(" ;") {
            assert!(!is_pure(body), "{body}");
        }
    }
}
