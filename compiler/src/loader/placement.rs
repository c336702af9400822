//! What a file in a module may hold.

use std::path::Path;

use itertools::Itertools;
use kukla_model::catalog::capitalize_segments;
use kukla_model::settings::Dialect;

use super::is_module_name;
use crate::Error;
use crate::syntax::Named;
use crate::syntax::ast::Program;

/// The name that a file stands for, given its path below the module path: `apache/manifests/mod/ssl.pp` is
/// `apache::mod::ssl`. `None` for a file outside the folders that code is loaded from.
pub fn namespace(path_in_modulepath: &Path) -> Option<String> {
    let path = path_in_modulepath.to_str()?.strip_suffix(".pp")?.to_lowercase();
    let (module, rest) = path.split_once('/')?;
    match rest.split_once('/')? {
        ("manifests" | "functions" | "types" | "plans", "init") | ("types", "init_typeset") => Some(module.to_owned()),
        ("manifests" | "functions" | "types" | "plans", name) => Some(format!("{module}::{}", name.replace('/', "::"))),
        _ => None,
    }
}

/// Where the definition of a name belongs, below the module path. The inverse of [`namespace`].
pub fn home(name: &str, folder: &str) -> String {
    let name = name.to_ascii_lowercase();
    let (module, rest) = name.split_once("::").unwrap_or((&name, "init"));
    format!("{module}/{folder}/{}.pp", rest.replace("::", "/"))
}

/// Everything in a module's file that is not a definition whose name starts with `namespace`.
pub fn faults(program: &Program, namespace: &str) -> Vec<Error> {
    let strangers = program.definitions().filter(|named| named.folder != "types" && is_stranger(named, namespace));
    stray_code(program).chain(strangers.map(|named| misplaced(&named, program, namespace))).collect()
}

pub fn is_stranger(named: &Named, namespace: &str) -> bool {
    !named.name.to_ascii_lowercase().starts_with(namespace)
}

/// The help offers only what would mend it.
pub fn misplaced(named: &Named, program: &Program, namespace: &str) -> Error {
    let Named { name, folder, location, .. } = named;
    let error = Error::new(format!("`{name}` does not belong in this file")).at((*location).clone());
    let is_name = namespace.split("::").all(|segment| is_module_name(segment, Dialect::Seven));
    let has_home = *folder == "manifests" || name.contains("::");
    let inside = namespace.split_once("::").map_or("init".into(), |(_, rest)| rest.replace("::", "/"));
    let is_in_folder = program.source.path.to_lowercase().ends_with(&format!("/{folder}/{inside}.pp"));
    let is_free = !program.definitions().any(|other| other.name.eq_ignore_ascii_case(namespace));
    let spelling = if *folder == "types" { capitalize_segments(namespace) } else { namespace.into() };
    let moving = has_home.then(|| format!("move it to {}", home(name, folder)));
    let can_rename = is_name && is_in_folder && is_free;
    let renaming = can_rename.then(|| format!("rename it to `{spelling}`"));
    let error = error.note(match is_name {
        true => format!("this file is for `{spelling}` and the names below it"),
        false => "no name maps to this file: a name has only lower-case letters, digits and `_`".into(),
    });
    match moving.into_iter().chain(renaming).join(", or ") {
        help if help.is_empty() => error,
        help if can_rename => error.help(help).correct(name, &spelling),
        help => error.help(help),
    }
}

/// Code outside any definition, which nothing would ever run.
pub fn stray_code(program: &Program) -> impl Iterator<Item = Error> {
    let statements = program.body.iter().map(|statement| {
        let error = Error::new("a module's file can hold only definitions").at(program.source.at(statement.span));
        error.help("move this into a class")
    });
    let nodes = program.nodes.iter().map(|node| {
        let error = Error::new("a node cannot be defined in a module").at(node.location.clone());
        error.help("move this into the site's manifests")
    });
    statements.chain(nodes)
}
