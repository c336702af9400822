//! A node definition has a short name, which only Puppet 3 matches to a longer certname.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::{NodeMatcher, Program};

use crate::validate::check::Check;
use crate::validate::rules::{Rule, When};

pub const RULE: Rule = Rule {
    when: When::Upgrading,
    manifest,
    ..Rule::new(
        "short-node-name",
        "A node definition has a short name, which only Puppet 3 matches to a longer certname.",
    )
};

fn manifest(check: &mut Check, program: &Program) {
    for node in &program.nodes {
        for matcher in &node.matchers {
            if let NodeMatcher::Name(name) = matcher
                && !(name.contains('.') || name == "default" || check.survey.usage.is_parent_node(name))
            {
                let error = Error::new(format!("only Puppet 3 matches `{name}.example.com` to `node {name}`"));
                check.warn(node.location.span, error.help(format!("write the whole certname, or `/^{name}(\\.|$)/`")));
            }
        }
    }
}
