//! A site uses `import`, node inheritance or a short node name, which Puppet 7 does not have.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{Node, NodeMatcher, Program};

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule = Rule {
    manifest,
    ..Rule::new(
        "site-habit",
        "A site uses `import`, node inheritance or a short node name, which Puppet 7 does not have.",
    )
};

fn manifest(check: &mut Check, program: &Program) {
    for import in &program.imports {
        let help = "make `manifest` a folder, all of whose files are read, and keep classes in modules";
        check.warn(import.span, Error::new("`import` is from Puppet 3").help(help));
    }
    for node in &program.nodes {
        if let Some(parent) = &node.parent {
            inheritance(check, node, parent);
        }
        if check.environment.is_classic() && check.survey.main.contains(&program.source.path) {
            short_names(check, node);
        }
    }
}

fn inheritance(check: &mut Check, node: &Node, parent: &str) {
    if check.survey.main.contains(&check.file.source.path) && matches!(check.environment.node_named(parent), Ok(None)) {
        check.missing(node.location.span, None, Error::new(format!("node `{parent}` was not found")));
    }
    let help = format!("move the body of `{parent}` into a class, and include that");
    check.warn(node.location.span, Error::new("node inheritance is from Puppet 3").help(help));
}

fn short_names(check: &mut Check, node: &Node) {
    for matcher in &node.matchers {
        if let NodeMatcher::Name(name) = matcher
            && !(name.contains('.') || name == "default" || check.survey.usage.is_parent_node(name))
        {
            let error = Error::new(format!("only a classic site matches `{name}.example.com` to `node {name}`"));
            check.warn(node.location.span, error.help(format!("write the whole certname, or `/^{name}(\\.|$)/`")));
        }
    }
}
