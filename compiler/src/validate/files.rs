//! Which files to check.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::loader::{Entry, Environment};
use crate::{Error, Result};

/// Folders of a module that no compile reads code from.
const NOT_CODE: [&str; 4] = ["files", "plans", "spec", "vendor"];

/// The environment's manifests and modules.
pub fn site_paths(environment: &Environment) -> Vec<PathBuf> {
    let manifests = match environment.entry() {
        Entry::Path(path) if environment.is_classic() && path.is_file() => path.parent(),
        Entry::Path(path) => Some(path.as_path()),
        Entry::Code(_) => None,
    };
    let own = ["functions", "types"].map(|folder| environment.root().join(folder));
    let modules = environment.modules().iter().map(|module| module.path.clone());
    manifests.map(Path::to_owned).into_iter().chain(own).chain(modules).filter(|path| path.exists()).collect()
}

/// Each path that is no folder, and the `.pp` and `.epp` files below the others.
pub fn code_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(may_hold_code) {
            match entry {
                Ok(entry) if is_code(&entry) => files.push(entry.into_path()),
                Err(error) if !error.path().is_some_and(Path::is_symlink) => return Err(Error::new(error.to_string())),
                _ => {}
            }
        }
    }
    Ok(files.into_iter().unique().collect())
}

fn may_hold_code(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_in_module = || ["manifests", "metadata.json"].iter().any(|mark| entry.path().with_file_name(mark).exists());
    entry.depth() == 0 || !(name.starts_with('.') || (NOT_CODE.contains(&&*name) && is_in_module()))
}

fn is_code(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && entry.path().extension().is_some_and(|it| it == "pp" || it == "epp")
}
