//! metadata.json is invalid, names another module, or has a dependency that is not met.

use kukla_compiler::Error;
use kukla_compiler::error::Severity;
use kukla_compiler::loader::{Metadata, Module, Requirement};
use kukla_compiler::values::Version;

use super::Rule;
use crate::validate::check::Check;
use crate::validate::survey::Content;

pub const RULE: Rule = Rule {
    file,
    ..Rule::new(
        "module-metadata",
        "metadata.json is invalid, names another module, or has a dependency that is not met.",
    )
};

fn file(check: &mut Check) {
    let (Content::Metadata, Some(module)) = (&check.file.content, check.module()) else { return };
    let Some(metadata) = check.metadata() else {
        if let Err(fault) = Metadata::read(&module.path) {
            check.report(Severity::Error, fault);
        }
        return;
    };
    let dependencies = metadata.dependencies.iter().filter_map(|it| Some((it.name.as_str(), unmet(check, it)?)));
    let faults: Vec<_> = misnamed(&metadata, module).into_iter().chain(dependencies).collect();
    for (text, fault) in faults {
        check.report(Severity::Warning, fault.maybe_at(metadata.locate(text).as_ref()));
    }
}

fn misnamed<'a>(metadata: &'a Metadata, module: &Module) -> Option<(&'a str, Error)> {
    let (Some(name), Some(short)) = (&metadata.name, metadata.short_name()) else {
        return Some(("", Error::new("metadata.json has no `name`")));
    };
    let error = || Error::new(format!("the module is called `{short}` here, but its folder is `{}`", module.name));
    (module.name != short).then(|| (name.as_str(), error().note("the loader goes by the folder")))
}

fn unmet(check: &Check, dependency: &Requirement) -> Option<Error> {
    let name = dependency.module();
    let Some(module) = check.environment.module(name) else {
        let error = Error::new(format!("the dependency `{name}` is not on the module path"));
        return Some(error.note("what this module uses of it is not checked"));
    };
    let version = Version::parse(Metadata::of(check.environment, module)?.version.as_ref()?).ok()?;
    let wanted = dependency.version_requirement.as_ref().filter(|_| dependency.excludes(&version))?;
    Some(Error::new(format!("the dependency `{name}` is at version {version}, which is not '{wanted}'")))
}
