//! Finds code that reads certificate extensions which are not known.

use std::sync::Arc;

use kukla_compiler::loader::Environment;
use kukla_compiler::source::Source;

use crate::text::{count, relative};

/// A warning for nodes whose certificates are unknown, if a file that was read so far uses their extensions.
/// `$trusted` is a plain hash, so it is the files that are searched: that costs the master's compiles nothing.
pub fn missing_extensions(environments: &[Arc<Environment>], uncertified: usize) -> Option<String> {
    let readers = environments.iter().filter(|_| uncertified > 0).flat_map(|environment| {
        let reader = |source: Arc<Source>| {
            reads_extensions(&source).map(|line| (relative(&source.path, environment.root()), line))
        };
        environment.sources().into_iter().filter_map(reader)
    });
    let ((path, line), nodes) = (readers.min()?, count(uncertified, "node"));
    Some(format!(
        "{path}:{line} reads certificate extensions, and those of {nodes} are not known, so the master's result may \
         differ; give `trusted` among the facts, or `extensions` in a file with `--inventory`"
    ))
}

fn reads_extensions(source: &Source) -> Option<usize> {
    const SPELLINGS: [&str; 6] =
        [":extensions", ".extensions", "'extensions", "\"extensions", "[extensions", "(extensions"];
    if !source.text.contains("trusted") || !source.text.contains("extensions") {
        return None;
    }
    let reads = |line: &str| !line.trim_start().starts_with('#') && SPELLINGS.iter().any(|it| line.contains(it));
    source.text.lines().position(reads).map(|index| index + 1)
}
