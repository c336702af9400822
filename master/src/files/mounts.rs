//! Finds the folders behind a mount: those of modules, or one that `fileserver.conf` declares.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kukla_compiler::loader::Environment;
use kukla_model::mounts::{self, Mounts};
use kukla_model::publication::{ARCHIVE_MOUNT, LIBRARY_MOUNT, MODULES};
use kukla_model::settings::Settings;

use super::{Root, Target};
use crate::refuse;

/// `MOUNT/MODULE/path` is in this folder of that module.
const BY_MODULE: [(&str, &str); 3] = [("modules", "files"), ("scripts", "scripts"), ("tasks", "tasks")];
/// `MOUNT/path` is in this folder of any module.
const MERGED: [(&str, &str); 3] = [("plugins", "lib"), ("pluginfacts", "facts.d"), ("locales", "locales")];

/// `node` is the caller's certname, for mounts whose path has `%h`, `%H` or `%d`.
pub fn resolve(environment: &Environment, key: &str, node: Option<&str>) -> Result<Target> {
    let segments: Vec<_> = key.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    let Some((&mount, path)) = segments.split_first().filter(|_| !segments.contains(&"..")) else {
        refuse!(BAD_REQUEST, "`{key}` is not a path inside a mount");
    };
    let folder_in = |table: &[(&str, &'static str)]| table.iter().find(|(name, _)| *name == mount).map(|it| it.1);
    let of_modules = |inner| environment.modules().iter().map(|it| Root { base: it.path.clone(), inner }).collect();
    let below = |base: &Path, inner, path: &[&str]| -> PathBuf {
        [base, Path::new(inner)].into_iter().chain(path.iter().map(Path::new)).flat_map(Path::components).collect()
    };
    let (fence, candidates): (Vec<Root>, _) = if let Some(inner) = folder_in(&BY_MODULE) {
        let Some((module, path)) = path.split_first() else { refuse!(BAD_REQUEST, "`{key}` names no module") };
        (of_modules(inner), environment.module(module).map(|it| below(&it.path, inner, path)).into_iter().collect())
    } else if let Some(inner) = folder_in(&MERGED) {
        (of_modules(inner), environment.modules().iter().map(|module| below(&module.path, inner, path)).collect())
    } else if let Some(roots) = any_language_roots(environment, mount) {
        let candidates = roots.iter().map(|root| below(&root.base, root.inner, path)).collect();
        (roots, candidates)
    } else {
        // The file is small and read for each request, so an edit needs no restart.
        let Some(pattern) = Mounts::read(&environment.settings().fileserverconfig)?.patterns.swap_remove(mount) else {
            refuse!(NOT_FOUND, "there is no mount `{mount}`; a module's file is puppet:///modules/MODULE/FILE");
        };
        let Some(base) = mounts::expand(&pattern, node) else {
            refuse!(FORBIDDEN, "this mount has a folder for each node, and needs a certificate with a plain name");
        };
        (vec![Root { base: base.clone(), inner: "" }], vec![below(&base, "", path)])
    };
    let is_root = path.len() == usize::from(folder_in(&BY_MODULE).is_some());
    Ok(Target { key: key.into(), fence, candidates, is_root, is_always_there: is_root && folder_in(&MERGED).is_some() })
}

/// The folders of the mounts from which kukla's agent fetches modules in any language.
fn any_language_roots(environment: &Environment, mount: &str) -> Option<Vec<Root>> {
    let settings = environment.settings();
    let configured =
        settings.module_path.iter().chain(&settings.library).map(|it| Root { base: it.clone(), inner: "" });
    let of_modules = environment.modules().iter().map(|it| Root { base: it.path.clone(), inner: "library" });
    match mount {
        LIBRARY_MOUNT => Some(configured.chain(of_modules).collect()),
        ARCHIVE_MOUNT => Some(vec![Root { base: settings.publishdir.join(MODULES), inner: "" }]),
        _ => None,
    }
}

/// What an operator should know about `fileserver.conf`.
pub fn warnings(settings: &Settings) -> Vec<String> {
    Mounts::read(&settings.fileserverconfig)
        .map_or_else(|error| vec![format!("{error:#}")], |declared| declared.warnings)
}
