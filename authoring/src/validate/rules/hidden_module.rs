//! A module is hidden by another of the same name, earlier on the module path.

use kukla_compiler::Error;
use kukla_compiler::loader::Module;

use super::Rule;
use crate::validate::check::Check;
use crate::validate::finding::shown;

pub const RULE: Rule = Rule {
    module,
    ..Rule::new("hidden-module", "A module is hidden by another of the same name, earlier on the module path.")
};

fn module(check: &mut Check, module: &Module) {
    if let Some(first) = check.environment.module(&module.name).filter(|first| first.path != module.path) {
        let path = first.path.to_string_lossy();
        let error = Error::new(format!("this module `{}` is hidden by {}", module.name, shown(&path)));
        check.warn(Default::default(), error.help("remove one of them, or change the order of the module path"));
    }
}
