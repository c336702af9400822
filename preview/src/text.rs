//! Counts and places, as a person reads them.

use std::path::Path;

use kukla_compiler::source::Location;

/// `1 node`, `2 classes`
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

pub fn relative(path: &str, root: &Path) -> String {
    Path::new(path).strip_prefix(root).unwrap_or(Path::new(path)).display().to_string()
}

/// `manifests/site.pp:4`
pub fn place(location: &Location, root: &Path) -> String {
    format!("{}:{}", relative(&location.source.path, root), location.line())
}
