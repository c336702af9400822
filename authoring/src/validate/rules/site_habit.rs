//! A site uses `import` or node inheritance, which Puppet 7 does not have.

use kukla_compiler::Error;
use kukla_compiler::syntax::ast::Program;

use super::{Rule, When};
use crate::validate::check::Check;

pub const RULE: Rule = Rule {
    when: When::SincePuppet4,
    manifest,
    ..Rule::new("site-habit", "A site uses `import` or node inheritance, which Puppet 7 does not have.")
};

const KEPT: &str = "kukla keeps it in every dialect, but Puppet 7 refuses it";

fn manifest(check: &mut Check, program: &Program) {
    for import in &program.imports {
        let help = "make `manifest` a folder, all of whose files are read, and keep classes in modules";
        check.warn(import.span, Error::new("`import` is from Puppet 3").note(KEPT).help(help));
    }
    for node in &program.nodes {
        if let Some(parent) = &node.parent {
            let help = format!("move the body of `{parent}` into a class, and include that");
            check.warn(node.location.span, Error::new("node inheritance is from Puppet 3").note(KEPT).help(help));
        }
    }
}
