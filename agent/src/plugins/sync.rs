//! Makes the node's copies of modules' plugins the same as the master's.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kukla_model::Map;
use kukla_model::checksum::Kind;
use kukla_model::settings::Settings;
use kukla_system::disk::Replacement;
use walkdir::WalkDir;

use crate::transaction::{Content, FileServer, Metadata, Query};

/// The number of files that were fetched or removed. For an environment that does not exist, nothing is.
pub fn sync(files: &dyn FileServer, settings: &Settings) -> Result<usize> {
    let ignore: Vec<_> = settings.pluginsignore.split_whitespace().map(Into::into).collect();
    let query =
        Query { depth: None, ignore: &ignore, follow_links: true, checksum_type: "sha256", source_permissions: "use" };
    let mut changes = 0;
    for (url, folder) in
        [("puppet:///pluginfacts", &settings.pluginfactdest), ("puppet:///plugins", &settings.plugindest)]
    {
        let listing = files.list(url, &query)?;
        if !listing.is_empty() {
            changes += mirror(files, url, &listing, folder).with_context(|| format!("in {}", folder.display()))?;
        }
    }
    Ok(changes)
}

fn mirror(files: &dyn FileServer, url: &str, listing: &[Metadata], folder: &Path) -> Result<usize> {
    fs::create_dir_all(folder)?;
    let wanted: Map<PathBuf, _> = listing.iter().map(|entry| (folder.join(&entry.relative_path), entry)).collect();
    let mut changes = purge(folder, &wanted)?;
    for (path, entry) in &wanted {
        let Content::File { checksum } = &entry.content else { continue };
        // An external fact runs only if it is executable. No plugin is writable by others, whatever the master's is.
        let mode = if entry.mode & 0o100 == 0 { 0o644 } else { 0o755 };
        if !path.metadata().is_ok_and(|file| file.permissions().mode() & 0o7777 == mode)
            || !has_checksum(path, checksum)
        {
            let source = format!("{url}/{}", entry.relative_path);
            download(files, &source, checksum, path, mode).with_context(|| format!("could not fetch {source}"))?;
            tracing::trace!("Fetched {source}");
            changes += 1;
        }
    }
    Ok(changes)
}

/// Removes whatever the master does not have. That includes every link, so no later write can pass through one.
fn purge(folder: &Path, wanted: &Map<PathBuf, &Metadata>) -> Result<usize> {
    let mut removed = 0;
    for entry in WalkDir::new(folder).min_depth(1).contents_first(true) {
        let entry = entry?;
        match (wanted.get(entry.path()).map(|listed| &listed.content), entry.file_type()) {
            (Some(Content::Directory), kind) if kind.is_dir() => continue,
            (Some(Content::File { .. }), kind) if kind.is_file() => continue,
            (_, kind) if kind.is_dir() => fs::remove_dir_all(entry.path())?,
            _ => fs::remove_file(entry.path())?,
        }
        removed += 1;
    }
    Ok(removed)
}

fn has_checksum(path: &Path, checksum: &str) -> bool {
    Kind::Sha256.of_file(path).is_ok_and(|actual| checksum.strip_prefix("{sha256}") == Some(&actual))
}

/// The file is not synced to disk: one that a crash damages fails its checksum, and is fetched again before use.
fn download(files: &dyn FileServer, source: &str, checksum: &str, path: &Path, mode: u32) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let replacement = Replacement::beside(path, mode)?;
    io::copy(&mut files.open(source)?, &mut replacement.file())?;
    ensure!(has_checksum(replacement.path(), checksum), "it does not have the checksum that the master listed");
    replacement.commit_unsynced(path)
}
