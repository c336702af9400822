//! Lowers calls, blocks and method definitions.

use kukla_model::Str;
use ruby_prism::{ArgumentsNode, CallNode, ConstantList, DefNode, Node as Syntax, YieldNode};

use super::literal::constant_path;
use super::{Lowered, Lowerer, name};
use crate::interpreter::class::Class;
use crate::interpreter::methods::{self, Method};
use crate::interpreter::split::{APPEND_TEXT, OUTPUT};
use crate::interpreter::tree::{Call, Callee, CodeKind, Name, Node, Parameters, Target};
use crate::interpreter::variables::ALL_NAMES;

const AUTOLOADER: &str = "Puppet::Parser::Functions.autoloader";

impl Lowerer<'_> {
    pub(super) fn call(&mut self, call: &CallNode<'_>) -> Lowered {
        let (method, receiver) = (name(&call.name()), call.receiver());
        let at = call.message_loc().map_or(self.at, |message| message.start());
        let output = receiver.as_ref().and_then(Syntax::as_local_variable_read_node);
        if output.is_some_and(|variable| variable.name().as_slice() == OUTPUT.as_bytes()) {
            return self.output(&method, call);
        }
        let path = receiver.as_ref().and_then(|receiver| self.written_receiver(receiver));
        if let Some(block) = call.block().and_then(|block| block.as_block_node())
            && (receiver.is_none() && (method == "lambda" || method == "proc")
                || method == "new" && path.as_deref() == Some("Proc"))
        {
            let kind = if method == "lambda" { CodeKind::Lambda } else { CodeKind::Block };
            return self.closure(kind, &block.locals(), block.parameters(), block.body());
        }
        if !self.is_file() && call.is_variable_call() && method == "scope" {
            return Ok(Node::Scope);
        }
        self.note_call(&method, call);
        let is_own = receiver.as_ref().is_none_or(|receiver| receiver.as_self_node().is_some());
        let callee = match (path, receiver) {
            (Some(path), _)
                if methods::function(&format!("{path}.{method}")).is_some() || !self.is_value(&path, &method) =>
            {
                Callee::Function(self.function(&format!("{path}.{method}"))?)
            }
            _ if is_own && self.is_file() => Callee::Own(Name::new(&method)),
            (_, Some(receiver)) => {
                let receiver = self.node(&receiver)?;
                self.at = at;
                let callee = if call.is_safe_navigation() { Callee::MethodUnlessNil } else { Callee::Method };
                callee(receiver, self.method(&method)?)
            }
            (_, None) => self.own_method(method, call.is_variable_call()),
        };
        if let Callee::Function(function) = callee
            && !function.suits(self.role)
        {
            return Err(self.refuse(format!("the method `{}`", function.name)));
        }
        let has_keywords = call.arguments().is_some_and(|arguments| arguments.is_contains_keywords());
        let arguments = self.arguments(call.arguments())?;
        let block = call.block().map(|block| self.block(&block)).transpose()?;
        self.check_library(&callee, &arguments)?;
        let is_assignment = call.is_attribute_write();
        Ok(Node::Call(Box::new(Call { callee, arguments, has_keywords, is_assignment, block, at })))
    }

    /// A constant, or a part of Puppet's API that is no value here.
    fn written_receiver(&self, receiver: &Syntax<'_>) -> Option<Str> {
        let parts: &[&str] =
            if self.is_file() { &[AUTOLOADER] } else { &[AUTOLOADER, "scope.to_hash", "tags", "all_tags"] };
        let source = receiver.location();
        let path = parts.iter().find(|path| path.as_bytes() == source.as_slice());
        // `scope` may be a local variable.
        let is_call = |syntax: &Syntax<'_>| syntax.as_local_variable_read_node().is_none();
        let is_api = || receiver.as_call_node().is_some_and(|call| call.receiver().is_none_or(|inner| is_call(&inner)));
        path.filter(|_| is_api()).map(|&path| path.into()).or_else(|| constant_path(receiver))
    }

    /// Whether a written receiver that has no function of this name may have such a method.
    fn is_value(&self, path: &str, method: &str) -> bool {
        self.is_file()
            || Class::named(path).is_some()
            || methods::constant(path).is_some()
            || matches!(path, "scope.to_hash" | "tags" | "all_tags")
            || methods::is_namespace(path) && matches!(method, "respond_to?" | "const_defined?" | "const_get")
    }

    pub(super) fn arguments(&mut self, arguments: Option<ArgumentsNode<'_>>) -> Lowered<Vec<Node>> {
        arguments.map_or(Ok(Vec::new()), |arguments| self.list(&arguments.arguments()))
    }

    /// Only in a file can it be one that Ruby code defines.
    pub(super) fn method(&self, text: &str) -> Lowered<Name> {
        let name = Name::new(text);
        let may_exist = name.row.is_some() || self.is_file() || text.starts_with("function_");
        if may_exist { Ok(name) } else { Err(self.refuse(format!("the method `{text}`"))) }
    }

    fn function(&self, path: &str) -> Lowered<&'static Method> {
        methods::function(path).ok_or_else(|| self.refuse(format!("the method `{path}`")))
    }

    fn own_method(&mut self, name: Str, may_be_variable: bool) -> Callee {
        if name == "instance_variables" {
            self.instance_variables.insert(ALL_NAMES.into());
        }
        if let Some(function) = methods::function(&name) {
            return Callee::Function(function);
        }
        let index = self.definitions.insert_full(name).0;
        let uses = if may_be_variable { &mut self.bare_names } else { &mut self.awaited };
        uses.push((index, self.at));
        Callee::Defined(index)
    }

    /// Most libraries add methods to the core classes, so only those that are known may be required.
    fn check_library(&self, callee: &Callee, arguments: &[Node]) -> Lowered<()> {
        match (callee, arguments) {
            (Callee::Function(function), [Node::String(library) | Node::FrozenString(library)])
                if function.name == "require" =>
            {
                let is_known = methods::is_library(library);
                if is_known { Ok(()) } else { Err(self.refuse(format!("the library `{library}`"))) }
            }
            _ => Ok(()),
        }
    }

    fn output(&mut self, method: &str, call: &CallNode<'_>) -> Lowered {
        let arguments: Vec<_> = call.arguments().iter().flat_map(|arguments| arguments.arguments().iter()).collect();
        match (method, arguments.as_slice()) {
            (APPEND_TEXT, [number]) => {
                if let Node::Int(number) = self.node(number)?
                    && let Some(text) = self.texts.get(number as usize)
                {
                    return Ok(Node::Text(text.clone()));
                }
            }
            ("<<", [argument]) => {
                if let Some(to_s) = argument.as_call_node()
                    && to_s.name().as_slice() == b"to_s"
                    && to_s.arguments().is_none()
                    && let Some(value) = to_s.receiver()
                {
                    return Ok(Node::Insert(self.boxed(&value)?));
                }
            }
            _ => {}
        }
        Err(self.refuse(format!("the variable `{OUTPUT}`")))
    }

    pub(super) fn block(&mut self, block: &Syntax<'_>) -> Lowered {
        let Some(argument) = block.as_block_argument_node() else { return self.node(block) };
        let value = self.node(&argument.expression().ok_or_else(|| self.refuse_syntax(block))?)?;
        if let Node::Symbol(name) = &value {
            self.method(name)?;
        }
        Ok(value)
    }

    pub(super) fn closure(
        &mut self,
        kind: CodeKind,
        locals: &ConstantList<'_>,
        parameters: Option<Syntax<'_>>,
        body: Option<Syntax<'_>>,
    ) -> Lowered {
        let code =
            self.code(kind, locals, |lowerer| Ok((lowerer.block_parameters(parameters)?, lowerer.optional(body)?)))?;
        if code.parameters.takes_keywords() {
            return Err(self.refuse("a block with keyword parameters"));
        }
        self.closures += 1;
        Ok(Node::Closure(Box::new(code)))
    }

    fn block_parameters(&mut self, syntax: Option<Syntax<'_>>) -> Lowered<Parameters> {
        let Some(numbered) = syntax.as_ref().and_then(Syntax::as_numbered_parameters_node) else {
            return self.parameters(syntax.and_then(|syntax| syntax.as_block_parameters_node()?.parameters()));
        };
        let slots = (1..=numbered.maximum()).map(|number| self.slot(&format!("_{number}"), 0).map(Target::Local));
        Ok(Parameters { leading: slots.collect::<Lowered<_>>()?, ..Parameters::default() })
    }

    pub(super) fn definition(&mut self, node: &DefNode<'_>) -> Lowered {
        let name = name(&node.name());
        if node.receiver().is_some()
            || methods::function(&name).is_some()
            || matches!(&*name, "scope" | "method_missing")
        {
            return Err(self.refuse(format!("this definition of `{name}`")));
        }
        let code = self.code(CodeKind::Method, &node.locals(), |lowerer| {
            Ok((lowerer.parameters(node.parameters())?, lowerer.optional(node.body())?))
        })?;
        let index = self.definitions.insert_full(name).0;
        self.defined.insert(index);
        Ok(Node::Define(index, Box::new(code)))
    }

    pub(super) fn yield_to_block(&mut self, node: &YieldNode<'_>) -> Lowered {
        let arguments = self.arguments(node.arguments())?;
        Ok(self.plain_call(Callee::Yield, arguments))
    }

    pub(super) fn method_call(&self, receiver: Node, name: &str, arguments: Vec<Node>) -> Lowered {
        Ok(self.plain_call(Callee::Method(receiver, self.method(name)?), arguments))
    }

    /// `$1` is `$~&.[](1)`.
    pub(super) fn last_match_part(&self, name: &str, arguments: Vec<Node>) -> Lowered {
        Ok(self.plain_call(Callee::MethodUnlessNil(Node::LastMatch, self.method(name)?), arguments))
    }

    pub(super) fn plain_call(&self, callee: Callee, arguments: Vec<Node>) -> Node {
        Node::Call(Box::new(Call {
            callee,
            arguments,
            has_keywords: false,
            is_assignment: false,
            block: None,
            at: self.at,
        }))
    }
}
