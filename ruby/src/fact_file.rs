//! What a file of Ruby facts may define, as far as can be told without running it.

use kukla_model::facts::Pattern;
use kukla_model::{Set, Str};
use ruby_prism::{
    CallNode, ClassNode, ConstantId, ConstantOrWriteNode, ConstantWriteNode, DefNode, GlobalVariableOrWriteNode,
    GlobalVariableWriteNode, ModuleNode, Node, Visit,
};

/// Every file opens these, so they tie no file to another.
const SHARED_MODULES: [&str; 5] = ["Facter", "Util", "Core", "Puppet", "PuppetX"];
/// Prism and its visitor recurse as deep as the code nests.
const STACK_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Outline {
    /// In lower case. `*` alone stands for any name.
    pub facts: Set<Pattern>,
    /// The methods, constants and globals that other files can see.
    pub definitions: Set<Str>,
    /// Whether one of its facts may depend on another through a variable.
    pub has_state: bool,
    is_in_own_module: bool,
}

impl Outline {
    pub fn of(source: &[u8]) -> Self {
        stacker::maybe_grow(STACK_BYTES, STACK_BYTES, || {
            let (parsed, mut outline) = (ruby_prism::parse(source), Self::default());
            let program = parsed.node();
            outline.visit(&program);
            let statements: Vec<_> =
                program.as_program_node().map(|it| it.statements().body().iter().collect()).unwrap_or_default();
            let is_declaration = |statement: &Node| {
                statement.as_call_node().is_some_and(|call| adds_fact(&call) || name(&call.name()) == "require")
            };
            outline.has_state = !outline.definitions.is_empty() || !statements.iter().all(is_declaration);
            if outline.facts.is_empty() && outline.definitions.is_empty() && !statements.is_empty() {
                // It can only be there to have other code add facts.
                outline.add_any();
            }
            outline
        })
    }

    pub fn add_any(&mut self) {
        self.facts.insert(Pattern("*".into()));
    }

    fn define(&mut self, id: &ConstantId<'_>) {
        if !self.is_in_own_module {
            self.definitions.insert(name(id).trim_matches(['$', '?', '!', '=']).into());
        }
    }

    fn enter(&mut self, id: &ConstantId<'_>, body: Option<Node<'_>>) {
        let outer = self.is_in_own_module;
        if !SHARED_MODULES.contains(&name(id).as_str()) {
            self.define(id);
            self.is_in_own_module = true;
        }
        if let Some(body) = body {
            self.visit(&body);
        }
        self.is_in_own_module = outer;
    }
}

impl<'pr> Visit<'pr> for Outline {
    fn visit_call_node(&mut self, call: &CallNode<'pr>) {
        let (method, first) = (name(&call.name()), call.arguments().and_then(|it| it.arguments().iter().next()));
        if adds_fact(call) {
            self.facts.insert(pattern(first.as_ref()));
        } else if method.ends_with("eval") && first.is_some() || method.contains("send") && is_on_facter(call) {
            self.add_any();
        }
        ruby_prism::visit_call_node(self, call);
    }

    fn visit_module_node(&mut self, node: &ModuleNode<'pr>) {
        self.enter(&node.name(), node.body());
    }

    fn visit_class_node(&mut self, node: &ClassNode<'pr>) {
        self.enter(&node.name(), node.body());
    }

    fn visit_def_node(&mut self, node: &DefNode<'pr>) {
        self.define(&node.name());
        ruby_prism::visit_def_node(self, node);
    }

    fn visit_constant_write_node(&mut self, node: &ConstantWriteNode<'pr>) {
        self.define(&node.name());
        self.visit(&node.value());
    }

    fn visit_constant_or_write_node(&mut self, node: &ConstantOrWriteNode<'pr>) {
        self.define(&node.name());
        self.visit(&node.value());
    }

    fn visit_global_variable_write_node(&mut self, node: &GlobalVariableWriteNode<'pr>) {
        self.define(&node.name());
        self.visit(&node.value());
    }

    fn visit_global_variable_or_write_node(&mut self, node: &GlobalVariableOrWriteNode<'pr>) {
        self.define(&node.name());
        self.visit(&node.value());
    }
}

fn adds_fact(call: &CallNode<'_>) -> bool {
    match name(&call.name()).as_str() {
        "define_fact" => true,
        // A set has `add` too, but takes no block.
        "add" => is_on_facter(call) || call.block().is_some(),
        _ => false,
    }
}

fn is_on_facter(call: &CallNode<'_>) -> bool {
    call.receiver().is_some_and(|receiver| text(receiver.location().as_slice()).to_lowercase().contains("facter"))
}

fn pattern(argument: Option<&Node<'_>>) -> Pattern {
    let whole = argument.and_then(literal).map(String::from);
    let pattern = whole.unwrap_or_else(|| format!("{}*", argument.and_then(start).unwrap_or_default()));
    Pattern(pattern.to_lowercase().into())
}

pub(crate) fn literal(node: &Node<'_>) -> Option<Str> {
    let string = node.as_string_node().map(|string| text(string.unescaped()));
    string.or_else(|| Some(text(node.as_symbol_node()?.unescaped())))
}

/// The text that a computed name surely starts with.
fn start(node: &Node<'_>) -> Option<Str> {
    if let Some(call) = node.as_call_node() {
        let keeps_start = ["+", "to_sym", "to_s", "intern", "downcase"].contains(&name(&call.name()).as_str());
        return start(&call.receiver().filter(|_| keeps_start)?);
    }
    let parts = node.as_interpolated_string_node().map(|string| string.parts());
    match parts.or_else(|| Some(node.as_interpolated_symbol_node()?.parts())) {
        Some(parts) => literal(&parts.iter().next()?),
        None => literal(node),
    }
}

pub(crate) fn name(id: &ConstantId<'_>) -> Str {
    text(id.as_slice())
}

pub(crate) fn text(bytes: &[u8]) -> Str {
    String::from_utf8_lossy(bytes).as_ref().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_has_every_name_that_the_file_may_define() {
        let cases = [
            ("require 'facter'\nFacter.add(:A) {}\nFacter.define_fact('b') {}", "a b", false),
            ("x = 1\nFacter.add(:a) { setcode { Set.new.add(x) } }", "a", true),
            (
                r#"%w[a b].each { |n| Facter.add("disk_#{n}".to_sym) {}; ::Facter.add('nic_' + n) {} }"#,
                "disk_* nic_*",
                true,
            ),
            (r##"Facter.add("#{n}_size") {}"##, "*", false),
            ("require 'some/gem'", "*", false),
            ("Facter.add(:a) {}\neval(File.read('/x'))", "a *", true),
            ("module Facter::Util::Own; def self.value; end; end", "", true),
        ];
        for (source, facts, has_state) in cases {
            let outline = Outline::of(source.as_bytes());
            let names: Vec<_> = outline.facts.iter().map(|pattern| pattern.0.as_str()).collect();
            assert_eq!((names.join(" ").as_str(), outline.has_state), (facts, has_state), "{source}");
        }
    }
}
