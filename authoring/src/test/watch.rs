//! Runs again what an edit affects.
//!
//! It compares timestamps, which also works in the shared folder of a container or a virtual machine.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use itertools::Itertools;
use kukla_model::{Map, Set};
use walkdir::WalkDir;

use super::environments::Reads;
use super::suite::is_spec;
use super::{Runner, Suite};

const PAUSE: Duration = Duration::from_millis(200);
/// What the compiler reads itself, so that it is known which specs depend on it.
const TRACED: [&str; 3] = ["pp", "erb", "epp"];
/// The folders of a module or a site that hold nothing for a catalog, or that a run writes to.
const IGNORED: [&str; 6] = ["coverage", "log", "pkg", "vendor", "spec/fixtures/modules", "spec/examples.txt"];

type Stamps = Map<PathBuf, (Option<SystemTime>, u64)>;

/// Until a Ctrl-C.
pub fn watch(runner: &Runner, suite: &Suite, announce: impl Fn(&str)) -> Result<()> {
    let mut reads = Reads::default();
    let mut stamps = stamps(&suite.root, &reads);
    let mut next = Some(suite.clone());
    while !runner.is_interrupted() {
        if let Some(part) = next.take() {
            reads.extend(runner.run(&part)?.reads);
            // What was edited during the run still differs from its stamp.
            for path in reads.values().flatten().map(|path| Path::new(&**path)) {
                stamps.entry(path.into()).or_insert_with(|| stamp(path));
            }
            announce("waiting for an edit");
        }
        std::thread::sleep(PAUSE);
        let now = self::stamps(&suite.root, &reads);
        let changed = now.keys().chain(stamps.keys()).unique().filter(|path| now.get(*path) != stamps.get(*path));
        let changed = changed.collect_vec();
        if let Some(first) = changed.first() {
            let is_edit = |path: &Path| now.contains_key(path) && (stamps.contains_key(path) || is_spec(path));
            next = match changed.iter().map(|path| readers(path, &reads).filter(|_| is_edit(path))).collect() {
                Some::<Vec<_>>(specs) => Some(suite.within(specs.iter().flatten().unique())),
                None => Some(suite.clone()),
            };
            let name = first.strip_prefix(&suite.root).unwrap_or(first).display();
            let is_idle = next.take_if(|part| part.targets.is_empty()).is_some();
            announce(&format!("{name} has changed{}", if is_idle { ", but no spec uses it" } else { "" }));
        }
        stamps = now;
    }
    Ok(())
}

/// The spec files that depend on a file, if that is known.
fn readers(path: &Path, reads: &Reads) -> Option<Vec<PathBuf>> {
    if is_spec(path) {
        return Some(vec![path.into()]);
    }
    // A suite's main manifests are read by its Ruby.
    let is_traced = TRACED.contains(&path.extension()?.to_str()?) && !path.ends_with("site.pp");
    let specs = reads.iter().filter(|(_, files)| path.to_str().is_some_and(|path| files.contains(path)));
    let specs = specs.map(|(spec, _)| spec.clone()).collect_vec();
    let is_in_module = path.ancestors().any(|above| above.join("metadata.json").is_file());
    (is_traced && (!specs.is_empty() || is_in_module && !path.iter().contains(&"spec".as_ref()))).then_some(specs)
}

/// Of the suite's own files, and of those that it has read from other modules.
fn stamps(root: &Path, reads: &Reads) -> Stamps {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_editors = name.starts_with(['.', '#']) || name.ends_with('~');
        entry.depth() == 0 || !(is_editors || IGNORED.iter().any(|ignored| entry.path() == root.join(ignored)))
    };
    let own = WalkDir::new(root).into_iter().filter_entry(is_wanted).flatten();
    // Reports and notes lie at the top.
    let is_input = |entry: &walkdir::DirEntry| {
        entry.depth() > 1 || ["hiera.yaml", "metadata.json"].iter().any(|name| entry.file_name() == *name)
    };
    let own = own.filter(|entry| !entry.file_type().is_dir() && is_input(entry)).map(walkdir::DirEntry::into_path);
    let read: Set<_> = reads.values().flatten().map(|path| PathBuf::from(&**path)).collect();
    own.chain(read).map(|path| (path.clone(), stamp(&path))).collect()
}

fn stamp(path: &Path) -> (Option<SystemTime>, u64) {
    path.metadata().map_or((None, 0), |file| (file.modified().ok(), file.len()))
}
