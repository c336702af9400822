//! Tells whether anything that an environment looked at has changed since.
//!
//! A path is watched *before* it is read, so no change can fall between the two. Every folder and symbolic link on
//! the way to it is watched too, for that one name, which catches files that do not exist yet and deployments that
//! are swapped in by rename. Where the kernel cannot report changes, timestamps are compared instead.

use std::ffi::OsString;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use foldhash::{HashMap, HashSet};
use inotify::{Event, EventMask, Inotify, WatchDescriptor, WatchMask};
use nix::sys::statfs::{self, FsType};

/// File systems that only this kernel writes to.
const LOCAL_FILE_SYSTEMS: [FsType; 7] = [
    statfs::EXT4_SUPER_MAGIC,
    statfs::BTRFS_SUPER_MAGIC,
    statfs::F2FS_SUPER_MAGIC,
    statfs::OVERLAYFS_SUPER_MAGIC,
    statfs::TMPFS_MAGIC,
    XFS,
    ZFS,
];
const XFS: FsType = FsType(0x5846_5342);
const ZFS: FsType = FsType(0x2fc1_2fc1);

const NAME_CHANGES: WatchMask = WatchMask::CREATE.union(WatchMask::DELETE).union(WatchMask::MOVE);

/// A deployment is taken to be over this long after it changed a file.
pub(super) const RECENT: Duration = Duration::from_secs(600);

/// When a path last changed. For one that does not exist, that is when the nearest folder above it did.
#[derive(Clone)]
pub(super) struct Change {
    pub path: PathBuf,
    pub time: SystemTime,
}

/// What was learned about a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interest {
    Existence,
    /// A file's bytes or a folder's names.
    Contents,
}

#[derive(Default)]
pub(super) struct Watcher {
    events: Option<Inotify>,
    watches: HashMap<WatchDescriptor, Watch>,
    /// For each path, whether events cover the whole way to it.
    routes: HashMap<PathBuf, bool>,
    polled: Vec<(PathBuf, Interest, Option<Stamp>)>,
    /// Since they were observed. An empty path stands for events that were lost.
    changed: HashSet<PathBuf>,
    /// Shortly before they were observed.
    pub recent: Vec<Change>,
}

#[derive(Default)]
struct Watch {
    path: PathBuf,
    names: HashSet<OsString>,
    is_listed: bool,
}

#[derive(PartialEq, Eq)]
struct Stamp {
    identity: (u64, u64),
    version: Option<(u64, i64, i64)>,
}

impl Change {
    pub fn if_recent(path: &Path) -> Option<Self> {
        let time = change_time(&path.ancestors().find_map(|path| path.metadata().ok())?);
        (age(time)? < RECENT).then(|| Self { path: path.to_owned(), time })
    }
}

impl Watcher {
    pub fn new() -> Self {
        Self { events: Inotify::init().ok(), ..Self::default() }
    }

    pub fn observe(&mut self, path: &Path, interest: Interest) {
        let is_covered = self.watch_route(path)
            && (interest == Interest::Existence || self.watch(path, |watch| watch.is_listed = true));
        if !is_covered {
            self.polled.push((path.to_owned(), interest, stamp(path, interest)));
        }
        self.recent.extend(Change::if_recent(path));
    }

    pub fn has_changed(&mut self) -> bool {
        if !self.has_reported_change() {
            self.compare_stamps();
        }
        !self.changed.is_empty()
    }

    pub fn has_reported_change(&mut self) -> bool {
        if self.changed.is_empty() {
            self.drain_events();
        }
        !self.changed.is_empty()
    }

    pub fn changed_paths(&mut self) -> Vec<PathBuf> {
        self.drain_events();
        self.compare_stamps();
        self.changed.iter().cloned().collect()
    }

    fn compare_stamps(&mut self) {
        let differing = self.polled.iter().filter(|(path, interest, before)| stamp(path, *interest) != *before);
        self.changed.extend(differing.map(|(path, ..)| path.clone()));
    }

    fn watch_route(&mut self, path: &Path) -> bool {
        let known = path.ancestors().find_map(|step| self.routes.get(step).copied());
        let unknown: Vec<&Path> = path.ancestors().take_while(|step| !self.routes.contains_key(*step)).collect();
        let mut is_covered = known.unwrap_or(true);
        for step in unknown.into_iter().rev() {
            // Entered first, so that a loop of links ends.
            self.routes.insert(step.to_owned(), false);
            is_covered = is_covered && self.watch_step(step);
            self.routes.insert(step.to_owned(), is_covered);
        }
        is_covered
    }

    fn watch_step(&mut self, path: &Path) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return true };
        self.watch(folder, |watch| watch.names.extend([name.to_owned()]))
            && path.read_link().map_or(true, |target| self.watch_route(&folder.join(target)))
    }

    /// Whether changes to `path` will be reported. One that does not exist is covered by the watch on its folder.
    fn watch(&mut self, path: &Path, narrow: impl FnOnce(&mut Watch)) -> bool {
        let Some(events) = &self.events else { return false };
        // Manifests read `/dev/null` as an empty file, and the whole machine writes to it.
        let writes = if path.is_file() { WatchMask::MODIFY } else { WatchMask::empty() };
        match events.watches().add(path, NAME_CHANGES | WatchMask::ATTRIB | writes) {
            Ok(descriptor) => {
                narrow(
                    self.watches.entry(descriptor).or_insert_with(|| Watch { path: path.into(), ..Watch::default() }),
                );
                statfs::statfs(path).is_ok_and(|system| LOCAL_FILE_SYSTEMS.contains(&system.filesystem_type()))
            }
            Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        }
    }

    fn drain_events(&mut self) {
        let Some(inotify) = &mut self.events else { return };
        let mut buffer = [0; 4096];
        loop {
            let events = match inotify.read_events(&mut buffer) {
                Ok(events) => events,
                Err(error) => return self.changed.extend((error.kind() != ErrorKind::WouldBlock).then(PathBuf::new)),
            };
            for event in events {
                let watch = self.watches.get(&event.wd);
                self.changed.extend(watch.map_or(Some(PathBuf::new()), |watch| watch.path_hit_by(&event)));
            }
        }
    }
}

impl Watch {
    fn path_hit_by(&self, event: &Event<&std::ffi::OsStr>) -> Option<PathBuf> {
        let Some(name) = event.name else { return Some(self.path.clone()) };
        let changes_listing = self.is_listed && !event.mask.contains(EventMask::ATTRIB);
        (changes_listing || self.names.contains(name)).then(|| self.path.join(name))
    }
}

/// Unlike the time of modification, no tool can set this.
pub(super) fn change_time(file: &Metadata) -> SystemTime {
    let seconds = Duration::from_secs(file.ctime().unsigned_abs());
    let since_epoch = seconds + Duration::from_nanos(file.ctime_nsec().unsigned_abs());
    SystemTime::UNIX_EPOCH.checked_add(since_epoch).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// `None` for a time in the future, which tells nothing.
pub(super) fn age(time: SystemTime) -> Option<Duration> {
    time.elapsed().ok()
}

fn stamp(path: &Path, interest: Interest) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    let version = (interest == Interest::Contents && (file.is_file() || file.is_dir()))
        .then(|| (file.len(), file.ctime(), file.ctime_nsec()));
    Some(Stamp { identity: (file.dev(), file.ino()), version })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_write_to_a_device_is_no_change() {
        let mut watcher = Watcher::new();
        watcher.observe(Path::new("/dev/null"), Interest::Contents);
        std::fs::OpenOptions::new().write(true).open("/dev/null").unwrap().write_all(b"text").unwrap();
        assert!(!watcher.has_changed());
    }

    #[test]
    fn timestamps_stand_in_for_events() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("site.pp");
        for (interest, text) in [(Interest::Existence, "created"), (Interest::Contents, "and then edited")] {
            let mut watcher = Watcher::default();
            watcher.observe(&path, interest);
            assert!(!watcher.has_changed());
            std::fs::write(&path, text).unwrap();
            assert!(watcher.has_changed());
        }
    }
}
