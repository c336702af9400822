//! Which of a site's modules others wrote.

use std::path::Path;

use kukla_compiler::loader::{Environment, Module};
use kukla_model::{Set, Str};

/// Where control repositories keep their own modules, and what those are called wherever they are.
const OWN_FOLDERS: [&str; 4] = ["site", "site-modules", "site_modules", "dist"];
const OWN_NAMES: [&str; 4] = ["role", "roles", "profile", "profiles"];

/// Those that a Puppetfile lists, that are git submodules, or that have a published module's metadata.
pub fn modules(environment: &Environment) -> impl Iterator<Item = &Module> {
    let listed = in_puppetfiles(environment);
    let submodules = environment.read(environment.root().join(".gitmodules")).ok().flatten();
    let is_submodule = move |module: &Module| {
        let entries = submodules.iter().flat_map(|file| file.text.lines()).filter_map(|line| line.split_once('='));
        let mut paths = entries.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim());
        paths.any(|path| module.path.starts_with(environment.root().join(path)))
    };
    environment.modules().iter().filter(move |module| {
        let is_published = || ["metadata.json", "Modulefile"].iter().any(|it| environment.exists(module.path.join(it)));
        !is_own(module) && (listed.contains(&module.name) || is_submodule(module) || is_published())
    })
}

fn is_own(module: &Module) -> bool {
    let is_in = |folder: &Path| OWN_FOLDERS.iter().any(|name| folder.ends_with(name));
    OWN_NAMES.contains(&module.name.as_str()) || module.path.parent().is_some_and(is_in)
}

/// The last part of the name on each line such as `mod 'puppetlabs-stdlib', '9.6.0'`, unless that is `local: true`.
fn in_puppetfiles(environment: &Environment) -> Set<Str> {
    let paths = environment.glob(environment.root(), "Puppetfile*").unwrap_or_default();
    let files: Vec<_> = paths.iter().filter_map(|path| environment.read(path).ok()?).collect();
    let lines =
        files.iter().flat_map(|file| file.text.lines()).filter_map(|line| line.trim_start().strip_prefix("mod"));
    let is_local = |line: &str| line.contains(":local") || line.contains("local:");
    let names = lines.filter(|line| !is_local(line)).filter_map(|line| line.split(['\'', '"']).nth(1));
    names.filter_map(|name| name.rsplit(['-', '/']).next()).map(Str::from).collect()
}
