//! A module's file holds code outside any definition.

use kukla_compiler::error::Severity;
use kukla_compiler::loader::placement::stray_code;
use kukla_compiler::syntax::ast::Program;

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule =
    Rule { manifest, ..Rule::new("stray-code", "A module's file holds code outside any definition.") };

fn manifest(check: &mut Check, program: &Program) {
    if check.file.namespace().is_none() || check.survey.main.contains(&program.source.path) {
        return;
    }
    for mut fault in stray_code(program) {
        if check.is_puppet3() {
            fault.message = "this has no effect unless the site imports this file".into();
            check.report(Severity::Warning, fault);
        } else {
            check.report(Severity::Error, fault);
        }
    }
}
