//! A module's folder has a name that the loader passes over.

use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::loader::{Metadata, Module, is_module_name};

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule =
    Rule { module, ..Rule::new("module-name", "A module's folder has a name that the loader passes over.") };

fn module(check: &mut Check, module: &Module) {
    if is_module_name(&module.name, check.environment.dialect())
        || !check.survey.files.iter().any(|file| file.path().starts_with(&module.path))
    {
        return;
    }
    let metadata = Metadata::of(check.environment, module);
    let declared = metadata.as_ref().and_then(|metadata| metadata.short_name()).map(String::from);
    let better = declared.unwrap_or_else(|| module.name.replace("-", "_").to_lowercase().into());
    let mut error = Error::new(format!("`{}` is not a module's name, so nothing in it is loaded", module.name))
        .note("a name has lower-case letters, digits and `_`, and starts with a letter");
    if is_module_name(&better, check.environment.dialect()) {
        error = error.help(format!("rename the folder to `{better}`"));
    }
    check.report(Severity::Error, error.at(check.at(Default::default())));
}
