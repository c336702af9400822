//! An environment's view of the file system: each question is asked once, and watched from then on.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use kukla_model::Str;
use parking_lot::Mutex;

use super::cache::{Cache, MemoTable};
use super::counterpart::Counterpart;
use super::drafts::Drafts;
use super::watch::{Change, Interest, Watcher};
use crate::source::{Source, Span};
use crate::trace;
use crate::{Error, Result, memo_table};

const MAX_FILE_BYTES: u64 = 256 << 20;

pub(super) struct Disk {
    pub cache: Cache,
    pub counterpart: OnceLock<Option<Counterpart>>,
    watcher: Option<Mutex<Watcher>>,
    /// If there are any, they answer in place of the file system.
    pub drafts: Option<Drafts>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Absent,
    File,
    Folder,
}

#[derive(Clone)]
pub(super) struct Child {
    pub name: Str,
    /// Of the target, for a link.
    pub presence: Presence,
    pub is_link: bool,
}

// These go by a path's exact spelling: `a/` and `a` are equal as paths, but differ for a file.
memo_table!(Texts: OsString => Result<Option<Arc<Source>>>);
memo_table!(Bytes: OsString => Option<Arc<Vec<u8>>>);
memo_table!(Presences: OsString => Presence);
memo_table!(Listings: OsString => Arc<Vec<Child>>);

impl Disk {
    pub fn new(watcher: Option<Watcher>) -> Self {
        Self { cache: Cache::new(), counterpart: OnceLock::new(), watcher: watcher.map(Mutex::new), drafts: None }
    }

    pub fn has_changed(&self) -> bool {
        self.watcher.as_ref().is_some_and(|watcher| watcher.lock().has_changed())
    }

    pub fn has_reported_change(&self) -> bool {
        self.watcher.as_ref().is_some_and(|watcher| watcher.lock().has_reported_change())
    }

    pub fn changed_paths(&self) -> Vec<PathBuf> {
        self.watcher.as_ref().map(|watcher| watcher.lock().changed_paths()).unwrap_or_default()
    }

    /// Of what has been looked at since the last call, all that had changed shortly before.
    pub fn take_recent(&self) -> Vec<Change> {
        self.watcher.as_ref().map(|watcher| std::mem::take(&mut watcher.lock().recent)).unwrap_or_default()
    }

    pub fn is_watched(&self) -> bool {
        self.watcher.is_some()
    }

    pub fn read(&self, path: &Path) -> Result<Option<Arc<Source>>> {
        if let Some(drafts) = &self.drafts {
            return drafts.read(path);
        }
        let load = || Ok(read_file(path)?.map(|bytes| decode(path, bytes)).transpose());
        self.remember::<Texts>(path, Interest::Contents, load)?
    }

    pub fn sources(&self) -> Vec<Arc<Source>> {
        self.cache.values::<Texts>().into_iter().filter_map(|text| text.ok()?).collect()
    }

    /// Each path that has been looked at so far.
    pub fn asked(&self) -> impl Iterator<Item = (OsString, Interest)> {
        let read = [self.cache.keys::<Texts>(), self.cache.keys::<Bytes>(), self.cache.keys::<Listings>()];
        let sought = self.cache.keys::<Presences>().into_iter().map(|path| (path, Interest::Existence));
        read.into_iter().flatten().map(|path| (path, Interest::Contents)).chain(sought)
    }

    pub fn read_bytes(&self, path: &Path) -> Result<Option<Arc<Vec<u8>>>> {
        if let Some(drafts) = &self.drafts {
            return drafts.read_bytes(path);
        }
        self.remember::<Bytes>(path, Interest::Contents, || Ok(read_file(path)?.map(Arc::new)))
    }

    pub fn presence(&self, path: &Path) -> Presence {
        if let Some(drafts) = &self.drafts {
            return drafts.presence(path);
        }
        self.remember::<Presences>(path, Interest::Existence, || Ok(presence(path))).unwrap_or(Presence::Absent)
    }

    /// What a folder holds, by name; nothing if there is no such folder.
    pub fn children(&self, folder: &Path) -> Result<Arc<Vec<Child>>> {
        if let Some(drafts) = &self.drafts {
            return drafts.children(folder);
        }
        self.remember::<Listings>(folder, Interest::Contents, || {
            let children = unless_absent(folder, list(folder))?.unwrap_or_default();
            for link in children.iter().filter(|child| child.is_link) {
                self.observe(&folder.join(&*link.name), Interest::Existence);
            }
            Ok(Arc::new(children))
        })
    }

    /// Watches a folder with all that it holds. False if a link to a folder hides part of that.
    pub fn watch_tree(&self, path: &Path) -> bool {
        let is_watched = |child: &Child| {
            let path = path.join(&*child.name);
            if child.presence == Presence::Folder {
                return !child.is_link && self.watch_tree(&path);
            }
            self.observe(&path, Interest::Contents);
            true
        };
        self.watcher.is_some() && self.children(path).is_ok_and(|children| children.iter().all(is_watched))
    }

    fn remember<T: MemoTable<Key = OsString>>(
        &self,
        path: &Path,
        interest: Interest,
        ask: impl FnOnce() -> Result<T::Value>,
    ) -> Result<T::Value> {
        self.cache.memo::<T>(path.as_os_str(), || {
            self.observe(path, interest);
            if let Some(Some(counterpart)) = self.counterpart.get() {
                trace::note_if(counterpart.differs_at(path, interest));
            }
            ask()
        })
    }

    fn observe(&self, path: &Path, interest: Interest) {
        // The kernel refuses a longer path, so nothing can ever appear there.
        if let Some(watcher) = &self.watcher
            && path.as_os_str().len() < nix::libc::PATH_MAX as usize
        {
            let path = std::path::absolute(path).unwrap_or_else(|_| PathBuf::from(path));
            watcher.lock().observe(&path, interest);
        }
    }
}

/// Reads a file that belongs to no environment.
pub fn read_source(path: &Path) -> Result<Arc<Source>> {
    decode(path, read_file(path)?.ok_or_else(|| Error::new(format!("there is no file {}", path.display())))?)
}

/// A file's bytes as text, without a byte order mark.
pub fn decode(path: &Path, mut bytes: Vec<u8>) -> Result<Arc<Source>> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    if bytes.starts_with(BYTE_ORDER_MARK) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    let path = path.to_string_lossy();
    String::from_utf8(bytes).map(|text| Source::new(&*path, text)).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        let place = Span::new(offset, offset + char::REPLACEMENT_CHARACTER.len_utf8());
        let source = Source::new(&*path, String::from_utf8_lossy(error.as_bytes()));
        Error::new("this file is not UTF-8 text").at(source.at(place)).help("save it with the UTF-8 encoding")
    })
}

pub(super) fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    let read = std::fs::File::open(path).and_then(|file| {
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(MAX_FILE_BYTES) as usize + 1);
        if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(bytes)
    });
    unless_absent(path, read)
}

fn unless_absent<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => Ok(None),
        _ => Err(Error::new(format!("cannot read {}: {error}", path.display()))),
    })
}

pub(super) fn presence(path: &Path) -> Presence {
    path.metadata().map_or(Presence::Absent, |file| if file.is_dir() { Presence::Folder } else { Presence::File })
}

pub(super) fn list(folder: &Path) -> io::Result<Vec<Child>> {
    let mut children = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let presence = match kind {
            _ if kind.is_symlink() => presence(&entry.path()),
            _ if kind.is_dir() => Presence::Folder,
            _ => Presence::File,
        };
        children.push(Child { name: entry.file_name().to_string_lossy().into(), presence, is_link: kind.is_symlink() });
    }
    children.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(children)
}
