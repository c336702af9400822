//! Finds the folders behind a mount: those of modules, or one that `fileserver.conf` declares.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kukla_compiler::loader::Environment;
use kukla_model::publication::{ARCHIVE_MOUNT, LIBRARY_MOUNT, MODULES};
use kukla_model::settings::Settings;
use kukla_model::{Map, disk};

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
        let Some(pattern) = read(environment.settings())?.paths.swap_remove(mount) else {
            refuse!(NOT_FOUND, "there is no mount `{mount}`; a module's file is puppet:///modules/MODULE/FILE");
        };
        let base = expand(&pattern, node)?;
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
    read(settings).map_or_else(|error| vec![format!("{error:#}")], |declared| declared.warnings)
}

#[derive(Default)]
struct Declared {
    paths: Map<String, String>,
    warnings: Vec<String>,
}

/// The file is small and read for each request, so an edit needs no restart.
fn read(settings: &Settings) -> Result<Declared> {
    let file = settings.fileserverconfig.display();
    let mut declared = Declared::default();
    let mut mount = None;
    for (number, line) in (1..).zip(disk::read(&settings.fileserverconfig)?.unwrap_or_default().lines()) {
        let line = line.split('#').next().unwrap_or_default().trim();
        let (word, value) = line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
        match (word, value) {
            ("", _) | ("allow", "*") => {}
            ("path", path) if path.starts_with('/') => {
                let mount =
                    mount.clone().with_context(|| format!("{file}:{number}: `path` comes before any [mount]"))?;
                declared.paths.insert(mount, path.into());
            }
            ("allow" | "allow_ip" | "deny", _) => declared.warnings.push(format!(
                "{file}:{number}: `{word}` has no effect, as in Puppet 7; restrict the mount in auth.conf"
            )),
            _ => match line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                Some(name) => mount = Some(name.to_owned()),
                None => bail!("{file}:{number}: expected `[mount]` or `path /absolute/path`"),
            },
        }
    }
    Ok(declared)
}

fn expand(pattern: &str, node: Option<&str>) -> Result<PathBuf> {
    let names = node.map(|node| (node, node.split_once('.').unwrap_or((node, node))));
    let (mut path, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        let name = match (character == '%').then(|| characters.next()).flatten() {
            Some('H') => names.map(|(whole, _)| whole),
            Some('h') => names.map(|(_, (host, _))| host),
            Some('d') => names.map(|(_, (_, domain))| domain),
            other => {
                path.extend([character].into_iter().chain(other.filter(|&next| next != '%')));
                continue;
            }
        };
        match name.filter(|name| !name.is_empty() && !name.starts_with('.') && !name.contains('/')) {
            Some(name) => path.push_str(name),
            None => {
                refuse!(FORBIDDEN, "this mount has a folder for each node, and needs a certificate with a plain name")
            }
        }
    }
    Ok(path.into())
}
