//! What a Ruby file of a module hands to Puppet or Facter when it is loaded, told without running it.

use std::ops::Range;

use kukla_model::Str;
use ruby_prism::{CallNode, Node};

use crate::fact_file::{literal, name, text};
use crate::interpreter::with_parsed;

/// How deep `module`, `if` and `begin` are looked into.
const MAX_DEPTH: usize = 8;

#[derive(Default)]
pub struct PluginFile {
    pub plugins: Vec<Plugin>,
    /// The first, with its place.
    pub syntax_error: Option<(String, Range<usize>)>,
}

pub struct Plugin {
    pub kind: Kind,
    /// `None` where it is computed.
    pub name: Option<Str>,
    /// Of the name.
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Function,
    LegacyFunction,
    Type,
    Fact,
}

impl PluginFile {
    pub fn of(source: &str) -> Self {
        with_parsed(source, |parsed| {
            let mut file = Self::default();
            if let Some(error) = parsed.errors().next() {
                file.syntax_error = Some((text(error.message()).into(), range(&error.location())));
            }
            file.read(parsed.node().as_program_node().map(|program| program.statements().as_node()), MAX_DEPTH);
            file
        })
    }

    /// Methods and blocks are left out, since loading the file does not run them.
    fn read(&mut self, node: Option<Node>, depth: usize) {
        let (Some(node), Some(depth)) = (node, depth.checked_sub(1)) else { return };
        if let Some(statements) = node.as_statements_node() {
            for statement in statements.body().iter() {
                self.read(Some(statement), depth);
            }
        } else if let Some(call) = node.as_call_node() {
            self.plugins.extend(plugin(&call));
        } else {
            let statements = (node.as_if_node().and_then(|it| it.statements()))
                .or_else(|| node.as_unless_node()?.statements())
                .or_else(|| node.as_begin_node()?.statements());
            self.read(statements.map(|it| it.as_node()).or_else(|| node.as_module_node()?.body()), depth);
        }
    }
}

fn plugin(call: &CallNode) -> Option<Plugin> {
    let receiver = call.receiver().map(|receiver| text(receiver.location().as_slice())).unwrap_or_default();
    let first = call.arguments()?.arguments().iter().next()?;
    let (kind, argument) = match (receiver.trim_start_matches("::"), name(&call.name()).as_str()) {
        (_, "create_function") => (Kind::Function, first),
        (_, "newfunction") => (Kind::LegacyFunction, first),
        (_, "newtype") => (Kind::Type, first),
        (_, "register_type") => (Kind::Type, keyword(&first, "name").unwrap_or(first)),
        ("Facter", "add" | "define_fact") => (Kind::Fact, first),
        _ => return None,
    };
    Some(Plugin { kind, name: literal(&argument), range: range(&argument.location()) })
}

fn keyword<'pr>(hash: &Node<'pr>, key: &str) -> Option<Node<'pr>> {
    let entries = hash.as_keyword_hash_node().map(|it| it.elements()).or_else(|| Some(hash.as_hash_node()?.elements()));
    let pair =
        entries?.iter().filter_map(|it| it.as_assoc_node()).find(|it| literal(&it.key()).as_deref() == Some(key));
    pair.map(|pair| pair.value())
}

fn range(location: &ruby_prism::Location) -> Range<usize> {
    let start = location.start() as usize;
    start..start + location.as_slice().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_loading_defines_is_found() {
        let cases = [
            ("Puppet::Functions.create_function(:'a::b') do end", vec![(Kind::Function, Some("a::b"))]),
            ("module Puppet::Parser::Functions; newfunction(:a) {}; end", vec![(Kind::LegacyFunction, Some("a"))]),
            ("Puppet::ResourceApi.register_type(docs: '', name: 'a')", vec![(Kind::Type, Some("a"))]),
            ("Puppet::Type.newtype(NAME) {}", vec![(Kind::Type, None)]),
            ("if true then ::Facter.add('a') {} end; set.add(:b)", vec![(Kind::Fact, Some("a"))]),
            ("def self.later = Facter.add(:a) {}", vec![]),
        ];
        for (source, expected) in cases {
            let file = PluginFile::of(source);
            assert_eq!(
                Vec::from_iter(file.plugins.iter().map(|it| (it.kind, it.name.as_deref()))),
                expected,
                "{source}"
            );
        }
    }
}
