//! Finds the folders behind a mount: those of modules, or one that `fileserver.conf` declares.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kukla_compiler::loader::Environment;
use kukla_model::mounts::{self, Mounts};
use kukla_model::publication::{ARCHIVE_MOUNT, LIBRARY_MOUNT, MODULES};

use super::{Root, Target};
use crate::refuse;

/// `MOUNT/MODULE/path` is in this folder of that module.
const BY_MODULE: [(&str, &str); 3] = [("modules", "files"), ("scripts", "scripts"), ("tasks", "tasks")];
/// `MOUNT/path` is in this folder of any module.
const MERGED: [(&str, &str); 3] = [("plugins", "lib"), ("pluginfacts", "facts.d"), ("locales", "locales")];

/// `node` is the caller's certname, for mounts whose path has `%h`, `%H` or `%d`.
pub fn resolve(environment: &Environment, key: &str, node: Option<&str>) -> Result<Target> {
    let (mount, path) = split(key)?;
    let path = path.as_slice();
    let folder_in = |table: &[(&str, &'static str)]| table.iter().find(|(name, _)| *name == mount).map(|it| it.1);
    let of_modules = |inner| environment.modules().iter().map(|it| Root { base: it.path.clone(), inner }).collect();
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
        return in_declared_mount(&pattern, key, path, node);
    };
    let is_root = path.len() == usize::from(folder_in(&BY_MODULE).is_some());
    Ok(Target { key: key.into(), fence, candidates, is_root, is_always_there: is_root && folder_in(&MERGED).is_some() })
}

/// Whether agents fetch it before they ask for a catalog.
pub fn is_plugin(key: &str) -> bool {
    split(key).is_ok_and(|(mount, _)| MERGED.iter().any(|(name, _)| *name == mount))
}

/// The mount, and the path inside it.
pub(super) fn split(key: &str) -> Result<(&str, Vec<&str>)> {
    let segments: Vec<_> = key.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    match segments.split_first() {
        Some((mount, path)) if !segments.contains(&"..") => Ok((mount, path.to_vec())),
        _ => refuse!(BAD_REQUEST, "`{key}` is not a path inside a mount"),
    }
}

pub(super) fn in_declared_mount(pattern: &str, key: &str, path: &[&str], node: Option<&str>) -> Result<Target> {
    let Some(base) = mounts::expand(pattern, node) else {
        refuse!(FORBIDDEN, "this mount has a folder for each node, and needs a certificate with a plain name");
    };
    let candidates = vec![below(&base, "", path)];
    let fence = vec![Root { base, inner: "" }];
    Ok(Target { key: key.into(), fence, candidates, is_root: path.is_empty(), is_always_there: false })
}

fn below(base: &Path, inner: &str, path: &[&str]) -> PathBuf {
    [base, Path::new(inner)].into_iter().chain(path.iter().map(Path::new)).flat_map(Path::components).collect()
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
