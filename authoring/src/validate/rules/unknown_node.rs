//! A node inherits from one that is not defined.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::Program;

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule = Rule { manifest, ..Rule::new("unknown-node", "A node inherits from one that is not defined.") };

fn manifest(check: &mut Check, program: &Program) {
    if !check.survey.main.contains(&program.source.path) {
        return;
    }
    for node in &program.nodes {
        if let Some(parent) = &node.parent
            && matches!(check.environment.node_named(parent), Ok(None))
            && !check.survey.may_define(parent)
        {
            check.missing(node.location.span, None, Error::new(format!("node `{parent}` was not found")));
        }
    }
}
