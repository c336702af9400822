//! Sources on this machine: absolute paths, and `puppet:` URLs when there is no master.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};
use kukla_model::Str;
use kukla_model::mounts::{self, Mounts};
use kukla_model::settings::Settings;
use walkdir::{DirEntry, WalkDir};

use crate::checksum;
use crate::disk::{Entry, if_exists};
use crate::transaction::{Content, FileServer, Metadata, Query};

/// Serves the files of the modules in some folders, and perhaps those of other mounts.
pub struct ModuleFiles {
    modulepath: Vec<PathBuf>,
    /// `fileserver.conf`, and the name of this node.
    mounts: Option<(PathBuf, Str)>,
}

impl ModuleFiles {
    pub fn new(modulepath: Vec<PathBuf>) -> Self {
        Self { modulepath, mounts: None }
    }

    /// Also serves the mounts of `fileserver.conf`.
    pub fn with_mounts(self, settings: &Settings) -> Self {
        Self { mounts: Some((settings.fileserverconfig.clone(), settings.certname.clone())), ..self }
    }

    /// Where a URL under `modules` points, or `None` if there is no such module.
    pub fn locate(&self, url: &str) -> Result<Option<PathBuf>> {
        let (mount, inside) = split(url)?;
        ensure!(mount == "modules", "{url} is not under `modules`, the only mount without a master");
        Ok(self.in_module("files", inside))
    }

    /// Where a URL of any mount points, or `None` if there is no such mount or module.
    fn find(&self, url: &str) -> Result<Option<PathBuf>> {
        let Some((file, node)) = &self.mounts else { return self.locate(url) };
        Ok(match split(url)? {
            ("modules", inside) => self.in_module("files", inside),
            ("scripts", inside) => self.in_module("scripts", inside),
            (mount, inside) => {
                let folder = Mounts::read(file)?.patterns.get(mount).and_then(|it| mounts::expand(it, Some(node)));
                folder.map(|folder| below(&folder, inside))
            }
        })
    }

    fn in_module(&self, folder: &str, inside: &str) -> Option<PathBuf> {
        let (module, file) = inside.split_once('/').unwrap_or((inside, ""));
        let root = self.modulepath.iter().map(|folder| folder.join(module)).find(|root| root.is_dir());
        root.map(|root| below(&root.join(folder), file))
    }
}

/// The mount of a URL, and the path inside it.
fn split(url: &str) -> Result<(&str, &str)> {
    let path =
        url.strip_prefix("puppet:///").or_else(|| url.strip_prefix("puppet:/").filter(|rest| !rest.starts_with('/')));
    let path = path.with_context(|| format!("{url} is on a master, and this run has none"))?;
    ensure!(!Path::new(path).components().any(|part| part == Component::ParentDir), "{url} holds `..`");
    Ok(path.split_once('/').unwrap_or((path, "")))
}

fn below(folder: &Path, path: &str) -> PathBuf {
    folder.join(path.trim_start_matches('/')).components().collect()
}

impl FileServer for ModuleFiles {
    fn list(&self, url: &str, query: &Query) -> Result<Vec<Metadata>> {
        self.find(url)?.map_or(Ok(Vec::new()), |path| list(&path, query))
    }

    fn open(&self, url: &str) -> Result<Box<dyn Read>> {
        let path = self.find(url)?.with_context(|| format!("{url} does not exist"))?;
        Ok(Box::new(open(&path)?))
    }

    fn back_up(&self, _: Option<&str>, _: Option<u16>, _: &str, _: File) -> Result<()> {
        bail!("the filebucket is on a master, and this run has none")
    }
}

/// Opens a source. A link that another user planted cannot make it a file that the user does not own.
pub fn open(path: &Path) -> Result<File> {
    let open = || Entry::following(&std::path::absolute(path)?)?.open();
    open().with_context(|| format!("could not read {}", path.display()))
}

/// What [`FileServer::list`] gives, for a path.
pub fn list(root: &Path, query: &Query) -> Result<Vec<Metadata>> {
    let describe = |entry: &DirEntry| {
        let path = entry.path();
        let stat = stat(path, query)?;
        let text =
            |path: &Path| path.to_str().map(String::from).with_context(|| format!("{} is not UTF-8", path.display()));
        let content = if stat.is_dir() {
            Content::Directory
        } else if stat.is_symlink() {
            Content::Link { destination: text(&path.read_link()?)? }
        } else {
            Content::File { checksum: checksum::of_file(query.checksum_type, &open(path)?)? }
        };
        let relative_path = if entry.depth() == 0 { ".".into() } else { text(path.strip_prefix(root)?)? };
        Ok(Metadata { relative_path, content, owner: stat.uid(), group: stat.gid(), mode: stat.mode() & 0o7777 })
    };
    walk(root, query)?.iter().map(describe).collect()
}

/// The root and what lies below it, each folder before its contents. Empty if the root does not exist.
pub fn walk(root: &Path, query: &Query) -> Result<Vec<DirEntry>> {
    if if_exists(stat(root, query))?.is_none() {
        return Ok(Vec::new());
    }
    let ignored = globs(query.ignore)?;
    let walker = WalkDir::new(root).follow_links(query.follow_links).follow_root_links(query.follow_links);
    let walker = walker.max_depth(query.depth.unwrap_or(usize::MAX)).sort_by_file_name().into_iter();
    // A link that leads nowhere has not vanished. Leaving it out of a source would have its copy purged.
    let has_vanished = |error: &walkdir::Error| {
        error.io_error().is_some_and(|io| io.kind() == std::io::ErrorKind::NotFound)
            && !error.path().is_some_and(Path::is_symlink)
    };
    let entries = walker.filter_entry(|entry| entry.depth() == 0 || !is_ignored(entry, &ignored, query.ignore));
    Ok(entries.filter(|entry| !entry.as_ref().is_err_and(has_vanished)).collect::<Result<_, _>>()?)
}

fn stat(path: &Path, query: &Query) -> std::io::Result<std::fs::Metadata> {
    if query.follow_links { path.metadata() } else { path.symlink_metadata() }
}

/// As in a shell, only a pattern that starts with a dot matches a hidden name.
fn is_ignored(entry: &DirEntry, set: &GlobSet, patterns: &[Str]) -> bool {
    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    let matching = set.matches(entry.file_name()).into_iter().filter_map(|position| patterns.get(position));
    matching.into_iter().any(|pattern| !is_hidden || pattern.starts_with('.'))
}

/// Patterns for file names, as Ruby's `fnmatch` reads them: braces are plain characters.
pub fn globs(patterns: &[Str]) -> Result<GlobSet> {
    let glob = |pattern: &Str| {
        let pattern = pattern.replace("{", "\\{").replace("}", "\\}");
        GlobBuilder::new(&pattern).backslash_escape(true).allow_unclosed_class(true).build()
    };
    Ok(GlobSet::new(patterns.iter().map(glob).collect::<Result<Vec<_>, _>>()?)?)
}

#[cfg(test)]
mod tests {
    use kukla_model::settings::Role;

    use super::*;

    #[test]
    fn a_declared_mount_is_served_and_an_unknown_one_has_no_files() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("fileserver.conf"), "[empty]\n[private] # note\n  path /srv/%h\n").unwrap();
        let flags = [("confdir", folder.path().to_str().unwrap()), ("certname", "web1.example.com")];
        let settings =
            kukla_system::load_settings(Role::User, flags.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let files = ModuleFiles::new(Vec::new()).with_mounts(&settings.unwrap());
        assert_eq!(files.find("puppet:///private//key").unwrap(), Some("/srv/web1/key".into()));
        assert_eq!(files.find("puppet:///empty/key").unwrap(), None);
        assert!(files.find("puppet:///private/../web2/key").is_err());
    }
}
