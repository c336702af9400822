//! What a file in a module may hold.

use std::path::Path;

use crate::Error;
use crate::syntax::ast::Program;

/// The name that a file stands for, given its path below the module path: `apache/manifests/mod/ssl.pp` is
/// `apache::mod::ssl`. `None` for a file outside the folders that code is loaded from.
pub fn namespace(path_in_modulepath: &Path) -> Option<String> {
    let path = path_in_modulepath.to_str()?.strip_suffix(".pp")?.to_lowercase();
    let (module, rest) = path.split_once('/')?;
    match rest.split_once('/')? {
        ("manifests" | "functions" | "types" | "plans", "init") => Some(module.to_owned()),
        ("manifests" | "functions" | "types" | "plans", name) => Some(format!("{module}::{}", name.replace('/', "::"))),
        _ => None,
    }
}

/// Everything in a module's file that is not a definition whose name starts with `namespace`.
pub fn faults(program: &Program, namespace: &str) -> Vec<Error> {
    let classes = program.classes.iter().map(|class| (&class.name, &class.location));
    let defines = program.defines.iter().map(|define| (&define.name, &define.location));
    let functions = program.functions.iter().map(|function| (&function.name, &function.location));
    let strangers =
        classes.chain(defines).chain(functions).filter(|(name, _)| !name.to_ascii_lowercase().starts_with(namespace));
    let misplaced = strangers.map(|(name, location)| {
        Error::new(format!("`{name}` does not belong in this file"))
            .at(location.clone())
            .note(format!("this file is for `{namespace}` and the names below it"))
            .help("rename the definition, or move it to the file that its name maps to")
    });
    stray_code(program).chain(misplaced).collect()
}

/// Code outside any definition, which nothing would ever run.
pub(super) fn stray_code(program: &Program) -> impl Iterator<Item = Error> {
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
