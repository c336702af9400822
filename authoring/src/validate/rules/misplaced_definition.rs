//! A definition is not in the file that its name maps to.

use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::loader::placement;
use kukla_compiler::syntax::Named;
use kukla_compiler::syntax::ast::Program;

use super::Rule;
use crate::validate::check::Check;

pub const RULE: Rule =
    Rule { manifest, ..Rule::new("misplaced-definition", "A definition is not in the file that its name maps to.") };

fn manifest(check: &mut Check, program: &Program) {
    let Some(namespace) = check.autoloaded_name() else { return };
    let folder = check.module().and_then(|module| check.file.path().strip_prefix(&module.path).ok()?.iter().next());
    let is_for_classes = folder.is_some_and(|folder| folder == "manifests");
    for named in program.definitions() {
        let is_own = named.name.eq_ignore_ascii_case(&namespace) && folder.is_some_and(|it| it == named.folder);
        if check.is_puppet3() {
            if placement::is_stranger(&named, &namespace) {
                check.report(Severity::Warning, hidden(&named, &namespace));
            }
        } else if !is_own && (!is_for_classes || named.folder != "types" && placement::is_stranger(&named, &namespace))
        {
            check.report(Severity::Error, placement::misplaced(&named, program, &namespace));
        } else if !is_own {
            check.report(Severity::Warning, lodger(&named, &namespace));
        }
    }
    let is_empty = program.definitions().next().is_none() && check.file.gaps().next().is_none();
    if is_empty && program.imports.is_empty() && namespace.contains("::") {
        let error = Error::new(format!("this file should define `{namespace}`, but defines nothing"));
        check.warn(Default::default(), error);
    }
}

/// Puppet 3 lets a file define any name, but does not load the file for that name.
fn hidden(named: &Named, namespace: &str) -> Error {
    Error::new(format!("`{}` is found only after the file of `{namespace}` is loaded", named.name))
        .at(named.location.clone())
        .help(format!("move it to {}", placement::home(named.name, named.folder)))
}

/// Puppet accepts a longer name beside the file's own, but may not find it there.
fn lodger(named: &Named, namespace: &str) -> Error {
    Error::new(format!("`{}` shares the file of `{namespace}`", named.name))
        .at(named.location.clone())
        .help(format!("give it a file of its own: {}", placement::home(named.name, named.folder)))
}
