//! A folder of code as a listing, in which each file is the digests of its pieces.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use kukla_model::settings::Settings;
use kukla_model::{Set, Str};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

/// A database takes this much well within its time for an answer.
pub const PIECE_BYTES: usize = 4 << 20;
const VERSION: u32 = 1;
const MAX_ENTRIES: usize = 200_000;
const PERMISSIONS: u32 = 0o777;

#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    version: u32,
    /// By path, so a folder comes before what it holds.
    entries: BTreeMap<String, Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Entry {
    Folder { mode: u32 },
    File { mode: u32, size: usize, pieces: Vec<Str> },
    Link { target: PathBuf },
}

/// A folder, as it was when it was read.
pub struct Tree {
    folder: PathBuf,
    pub(super) listing: Listing,
}

impl Tree {
    /// No link is followed. Git's records are left out, and so are the master's own folders, which a `confdir` may hold.
    pub fn read(folder: &Path, settings: &Settings) -> Result<Self> {
        let folder = folder.canonicalize().with_context(|| format!("could not read {}", folder.display()))?;
        let own = [&settings.vardir, &settings.ssldir, &settings.cadir].map(|path| path.canonicalize().ok());
        let survey = || survey(&folder, &own, settings);
        let (before, mut entries) = (survey()?, BTreeMap::new());
        for (name, status) in &before {
            let path = folder.join(name);
            let entry = Entry::read(&path, status).with_context(|| format!("could not read {}", path.display()))?;
            entries.insert(name.clone(), entry);
        }
        let stamp = |(name, status): (String, Metadata)| (name, status.ino(), status.ctime(), status.ctime_nsec());
        ensure!(before.into_iter().map(stamp).eq(survey()?.into_iter().map(stamp)), changing(&folder));
        let listing = Listing { version: VERSION, entries };
        listing.check(settings)?;
        Ok(Self { folder, listing })
    }

    pub fn digest(&self) -> Result<Str> {
        Ok(digest_of(&self.listing.to_json()?))
    }

    /// Reads these pieces again, each once.
    pub(super) fn each_piece(&self, mut wanted: Set<Str>, mut take: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        for (name, entry) in &self.listing.entries {
            if let Entry::File { pieces, .. } = entry
                && pieces.iter().any(|piece| wanted.contains(piece))
            {
                let mut file = File::open(self.folder.join(name)).with_context(|| changing(&self.folder))?;
                for piece in pieces {
                    let bytes = next_piece(&mut file)?;
                    ensure!(digest_of(&bytes) == *piece, changing(&self.folder));
                    if wanted.swap_remove(piece) {
                        take(bytes)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// What is there, by name. It stops at a limit before any file is read.
fn survey(folder: &Path, left_out: &[Option<PathBuf>], settings: &Settings) -> Result<Vec<(String, Metadata)>> {
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let is_left_out = |path: &Path| path.ends_with(".git") || left_out.iter().flatten().any(|it| it == path);
    let (mut found, mut bytes) = (Vec::new(), 0_usize);
    for entry in walk.filter_entry(|entry| !is_left_out(entry.path())) {
        let entry = entry?;
        let (path, status) = (entry.path(), entry.path().symlink_metadata()?);
        let name = path.strip_prefix(folder)?.to_str();
        let name = name.with_context(|| format!("the name of {} is not UTF-8", path.display()))?;
        bytes = bytes.saturating_add(if status.is_file() { status.len().try_into()? } else { 0 });
        found.push((name.to_owned(), status));
        check_limits(found.len(), bytes, settings)?;
    }
    Ok(found)
}

fn check_limits(entries: usize, bytes: usize, settings: &Settings) -> Result<()> {
    let megabytes = settings.max_deployment_size;
    ensure!(entries <= MAX_ENTRIES, "the tree has more than {MAX_ENTRIES} files and folders");
    ensure!(
        bytes <= megabytes.saturating_mul(1 << 20),
        "the tree is larger than `max_deployment_size`, which is {megabytes} MB"
    );
    Ok(())
}

fn changing(folder: &Path) -> String {
    format!("{} changed while it was read; deploy it once it is finished", folder.display())
}

fn next_piece(file: &mut File) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(usize::try_from(file.metadata()?.len())?.min(PIECE_BYTES));
    file.take(PIECE_BYTES.try_into()?).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn digest_of(bytes: &[u8]) -> Str {
    hex::encode(digest(&SHA256, bytes)).into()
}

impl Entry {
    /// The master must be able to read and remove its copy, whatever the original's mode.
    fn read(path: &Path, status: &Metadata) -> Result<Self> {
        let mode = status.mode() & PERMISSIONS;
        if status.is_symlink() {
            return Ok(Self::Link { target: path.read_link()? });
        } else if status.is_dir() {
            return Ok(Self::Folder { mode: mode | 0o700 });
        }
        ensure!(status.is_file(), "it is not a file, a folder or a link");
        let (mut file, size) = (File::open(path)?, usize::try_from(status.len())?);
        let pieces = (0..size.div_ceil(PIECE_BYTES)).map(|_| Ok(digest_of(&next_piece(&mut file)?)));
        Ok(Self::File { mode: mode | 0o400, size, pieces: pieces.collect::<Result<_>>()? })
    }
}

impl Listing {
    pub fn to_json(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }

    /// With the size of each, in the order of the files.
    pub fn pieces(&self) -> impl Iterator<Item = (&Str, usize)> {
        let files = self.entries.values().filter_map(|entry| match entry {
            Entry::File { size, pieces, .. } => Some((size, pieces)),
            _ => None,
        });
        files.flat_map(|(size, pieces)| pieces.iter().map(|piece| (piece, PIECE_BYTES.min(*size))))
    }

    pub fn check(&self, settings: &Settings) -> Result<()> {
        let size = |entry: &Entry| if let Entry::File { size, .. } = entry { *size } else { 0 };
        check_limits(self.entries.len(), self.entries.values().map(size).fold(0, usize::saturating_add), settings)?;
        self.check_shape()
    }

    /// Each entry lies in a real folder of the tree, so unpacking writes nothing outside it or through a link.
    fn check_shape(&self) -> Result<()> {
        ensure!(self.version == VERSION, "the tree is from another release of kukla");
        for (name, entry) in &self.entries {
            let is_plain = name.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'));
            let parent = name.rsplit_once('/').map(|(parent, _)| self.entries.get(parent));
            let is_in_folder = matches!(parent, None | Some(Some(Entry::Folder { .. })));
            ensure!(is_plain && is_in_folder, "{name:?} is not a path inside the tree");
            match entry {
                Entry::File { size, pieces, .. } if pieces.len() != size.div_ceil(PIECE_BYTES) => {
                    bail!("{name} does not have the size that is given")
                }
                Entry::Link { target } if leaves_tree(name, target) && !is_for_nodes(name) => bail!(
                    "{name} is a link to {}, but a link must be relative and stay inside the tree; put what it \
                     names in its place, or remove it",
                    target.display()
                ),
                _ => {}
            }
        }
        Ok(())
    }

    /// Fills an empty folder. `pieces` are the contents of [`Self::pieces`].
    pub fn unpack(&self, folder: &Path, mut pieces: impl Iterator<Item = Result<Vec<u8>>>) -> Result<()> {
        self.check_shape()?;
        for (name, entry) in &self.entries {
            let path = folder.join(name);
            match entry {
                Entry::Link { target } => symlink(target, path)?,
                Entry::Folder { mode } => {
                    fs::create_dir(&path)?;
                    fs::set_permissions(path, Permissions::from_mode(mode & PERMISSIONS | 0o700))?;
                }
                Entry::File { mode, pieces: own, .. } => {
                    let mut file = File::create_new(path)?;
                    for piece in pieces.by_ref().take(own.len()) {
                        file.write_all(&piece?)?;
                    }
                    file.set_permissions(Permissions::from_mode(mode & PERMISSIONS))?;
                }
            }
        }
        Ok(())
    }
}

/// A `..` after a name may climb from wherever another link has led.
fn leaves_tree(link: &str, target: &Path) -> bool {
    let parts = || target.components().filter(|part| *part != Component::CurDir);
    let climbs = parts().take_while(|part| *part == Component::ParentDir).count();
    climbs > link.matches('/').count() || !parts().skip(climbs).all(|part| matches!(part, Component::Normal(_)))
}

/// A link among a module's files may be meant for a node's own disk. The file server never follows it out.
fn is_for_nodes(link: &str) -> bool {
    link.contains("/files/")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(entries: serde_json::Value) -> Result<()> {
        serde_json::from_value::<Listing>(json!({"version": 1, "entries": entries}))?.check_shape()
    }

    #[test]
    fn nothing_is_unpacked_outside_the_tree() {
        let (folder, file) = (json!({"folder": {"mode": 0}}), json!({"file": {"mode": 0, "size": 0, "pieces": []}}));
        let link = |target: &str| json!({"link": {"target": target}});
        for name in ["/a", "../a", "a/../../b", "a//b", "a/", "", ".", "b/c"] {
            assert!(check(json!({"a": folder, name: file})).is_err(), "{name}");
        }
        assert!(check(json!({"a": folder, "b": link("a"), "b/c": file})).is_err());
        for target in ["/etc", "../..", "../../a", "up/.."] {
            assert!(check(json!({"a": folder, "a/up": link(".."), "a/b": link(target)})).is_err(), "{target}");
        }
        check(json!({"a": folder, "a/b": link("./../c"), "a/files": folder, "a/files/zone": link("/etc/zone")}))
            .unwrap();
    }
}
