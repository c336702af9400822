//! A class or defined type is defined twice.

use kukla_compiler::error::Severity;
use kukla_compiler::loader::Loaded;
use kukla_compiler::syntax::ast::Program;

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule =
    Rule { manifest, ..Rule::new("duplicate-definition", "A class or defined type is defined twice.") };

fn manifest(check: &mut Check, program: &Program) {
    if check.autoloaded_name().is_none() {
        return;
    }
    for named in program.definitions().filter(|named| named.folder == "manifests") {
        // Of the loader's errors only this one points at two places. The others have rules of their own.
        if let Err(fault) = Loaded::new(check.environment).class_syntax(&[], named.name)
            && !fault.related.is_empty()
        {
            check.report(Severity::Error, fault);
        }
    }
}
