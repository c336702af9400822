//! A definition is not in the file that its name maps to.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::loader::{Environment, placement};
use kukla_compiler::syntax::Named;
use kukla_compiler::syntax::ast::Program;
use kukla_model::Str;
use kukla_model::settings::Dialect;

use super::Rule;
use crate::validate::check::Check;
use crate::validate::survey::File;

pub const RULE: Rule =
    Rule { manifest, ..Rule::new("misplaced-definition", "A definition is not in the file that its name maps to.") };

/// Where a module keeps manifests that are not meant to be loaded.
const SAMPLES: [&str; 6] = ["examples", "example", "tests", "test", "doc", "docs"];

/// The names whose definitions in this file are an error of this rule or of `file-case`.
pub fn lost_names<'a>(environment: &'a Environment, file: &'a File) -> impl Iterator<Item = Str> {
    let has_upper_case = inside(file).is_some_and(|path| path.to_string_lossy().contains(char::is_uppercase));
    let is_lost =
        move |named: &Named| has_upper_case && file.namespace().is_some() || is_refused(environment, file, named);
    file.program().into_iter().flat_map(|it| it.definitions()).filter(is_lost).map(|it| it.name.to_ascii_lowercase())
}

fn inside(file: &File) -> Option<&Path> {
    file.path().strip_prefix(&file.module.as_ref()?.path).ok()
}

fn is_own(file: &File, named: &Named, namespace: &str) -> bool {
    named.name.eq_ignore_ascii_case(namespace) && inside(file).is_some_and(|path| path.starts_with(named.folder))
}

fn is_refused(environment: &Environment, file: &File, named: &Named) -> bool {
    let Some(path) = inside(file).filter(|_| environment.dialect() != Dialect::Three) else { return false };
    let Some(namespace) = file.namespace() else {
        let is_sample = SAMPLES.iter().any(|folder| path.starts_with(folder));
        return !is_sample && home(file, named).is_some_and(|home| !environment.exists(home));
    };
    let may_lodge =
        path.starts_with("manifests") && (named.folder == "types" || !placement::is_stranger(named, &namespace));
    !is_own(file, named, &namespace) && !may_lodge
}

/// Where a definition belongs, if that is in the file's own module.
fn home(file: &File, named: &Named) -> Option<PathBuf> {
    let (module, home) = (file.module.as_ref()?, placement::home(named.name, named.folder));
    Some(module.path.join(Path::new(&home).strip_prefix(&*module.name).ok()?))
}

fn manifest(check: &mut Check, program: &Program) {
    if check.survey.is_imported(check.file) {
        return;
    }
    let (file, namespace) = (check.file, check.file.namespace());
    for named in program.definitions() {
        match &namespace {
            _ if is_refused(check.environment, file, &named) => {
                let error =
                    namespace.as_ref().map_or_else(|| astray(&named), |it| placement::misplaced(&named, program, it));
                let is_alone = program.definitions().exactly_one().is_ok();
                check.report_misplaced(error, home(file, &named).filter(|_| is_alone));
            }
            Some(namespace) if check.is_puppet3() && placement::is_stranger(&named, namespace) => {
                check.report(Severity::Warning, hidden(&named, namespace));
            }
            Some(namespace) if !check.is_puppet3() && !is_own(file, &named, namespace) => {
                check.report(Severity::Warning, lodger(&named, namespace));
            }
            _ => {}
        }
    }
    let Some(namespace) = namespace else { return };
    let is_empty = program.definitions().next().is_none() && check.file.gaps().next().is_none();
    if is_empty && program.imports.is_empty() && namespace.contains("::") {
        let error = Error::new(format!("this file should define `{namespace}`, but defines nothing"));
        check.warn(Default::default(), error);
    }
}

fn astray(named: &Named) -> Error {
    Error::new(format!("`{}` is in a folder that nothing is loaded from", named.name))
        .at(named.location.clone())
        .help(format!("move it to {}", placement::home(named.name, named.folder)))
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
