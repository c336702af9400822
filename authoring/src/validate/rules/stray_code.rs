//! A module's file holds code outside any definition.

use kukla_compiler::error::Severity;
use kukla_compiler::loader::placement::stray_code;
use kukla_compiler::syntax::ast::Program;

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule =
    Rule { manifest, ..Rule::new("stray-code", "A module's file holds code outside any definition.") };

fn manifest(check: &mut Check, program: &Program) {
    if check.file.namespace().is_some() && !check.survey.main.contains(&program.source.path) {
        stray_code(program).for_each(|fault| check.report(Severity::Error, fault));
    }
}
