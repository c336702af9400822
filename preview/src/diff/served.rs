//! Compares the files that `puppet:///modules/` URLs stand for. No catalog shows a change to those.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::loader::Environment;
use kukla_compiler::memo_table;
use kukla_model::catalog::Resource;
use walkdir::WalkDir;

use super::side::Built;
use crate::structure::{is_set, texts};

pub struct ChangedFile {
    /// Within its module's `files`.
    pub name: String,
    /// Before and after. `None` where it is not there, or cannot be read.
    pub contents: [Option<Vec<u8>>; 2],
}

memo_table!(Compared: ([Option<PathBuf>; 2], usize) => Arc<Vec<ChangedFile>>);

/// Each pair of files or folders is compared once, however many nodes have it.
pub fn changed(resources: [&Resource; 2], builds: [&Built; 2]) -> Arc<Vec<ChangedFile>> {
    let [Some(before), Some(after)] = builds.map(|built| built.environment.as_ref()) else { return Arc::default() };
    let sources = [source(resources[0], before), source(resources[1], after)];
    let Some((name, _)) = sources.iter().flatten().next_back() else { return Arc::default() };
    // From `source` to `content` or back is a change of parameters, which is shown already.
    if resources.iter().any(|resource| !resource.parameters.contains_key("source")) {
        return Arc::default();
    }
    let depth = if recurses(resources[1]) { usize::MAX } else { 0 };
    let paths = sources.each_ref().map(|source| source.as_ref().map(|(_, path)| path.as_path()));
    let compare = || Ok(Arc::new(compare(name, paths.map(|path| files(path, depth)))));
    after.memo::<Compared>(&(paths.map(|path| path.map(Path::to_owned)), depth), compare).unwrap_or_default()
}

/// For two sides with one catalog.
pub fn has_changes(builds: [&Built; 2]) -> bool {
    let mut served = builds[1].resources().filter(|resource| resource.parameters.contains_key("source"));
    served.any(|resource| !changed([resource; 2], builds).is_empty())
}

fn recurses(resource: &Resource) -> bool {
    resource.parameters.contains_key("recurse") && !is_set(resource, "recurse", false)
}

/// The first source that exists, as an agent picks it.
fn source<'a>(resource: &'a Resource, environment: &Environment) -> Option<(&'a str, PathBuf)> {
    texts(resource, "source").find_map(|url| {
        let (_, path) = url.strip_prefix("puppet://")?.split_once('/')?;
        let name = path.strip_prefix("modules/").filter(|name| name.split('/').all(|part| part != ".."))?;
        let whole = if name.contains('/') { name.to_owned() } else { format!("{name}/") };
        Some((name, environment.find_file(whole.trim_start_matches('/'))?))
    })
}

/// By their paths below `root`, which for a single file is empty.
fn files(root: Option<&Path>, depth: usize) -> BTreeMap<PathBuf, PathBuf> {
    let Some(root) = root else { return BTreeMap::new() };
    let paths = WalkDir::new(root).max_depth(depth).into_iter().flatten().map(|entry| entry.into_path());
    paths.filter(|path| path.is_file()).filter_map(|path| Some((path.strip_prefix(root).ok()?.into(), path))).collect()
}

fn compare(name: &str, sides: [BTreeMap<PathBuf, PathBuf>; 2]) -> Vec<ChangedFile> {
    let names = sides[0].keys().merge(sides[1].keys()).dedup().filter(|it| sides[0].get(*it) != sides[1].get(*it));
    let read = |within: &PathBuf| ChangedFile {
        name: Path::new(name).join(within).components().as_path().display().to_string(),
        contents: sides.each_ref().map(|side| std::fs::read(side.get(within)?).ok()),
    };
    names.map(read).filter(|file| file.contents[0] != file.contents[1]).collect()
}
