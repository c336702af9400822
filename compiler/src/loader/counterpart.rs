//! Another copy of an environment's code, and whether a compile would come out the same there.
//!
//! It would if each of its questions has the same answer in both. The first time that the environment looks at a
//! path, it compares that with the other copy's, and the [trace](crate::trace) carries the result to every compile that
//! uses it. What cannot be followed counts as a difference.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use itertools::Itertools;
use kukla_model::Value;

use super::disk::{Child, Presence, list, presence, read_file};
use super::watch::Interest;
use super::{Entry, Environment};
use crate::trace;

pub struct Counterpart {
    pub environment: Arc<Environment>,
    /// The folders that stand for each other: this environment's, then the other's.
    roots: [PathBuf; 2],
    /// Some difference may have reached any compile.
    differs_for_all: AtomicBool,
}

impl Counterpart {
    pub fn new(environment: Arc<Environment>, roots: [PathBuf; 2]) -> Self {
        Self { environment, roots, differs_for_all: false.into() }
    }

    /// Where the other copy may look in place of this path, unless that is the same place.
    pub fn path_of(&self, path: &Path) -> Option<PathBuf> {
        let [own, other] = &self.roots;
        let is_shared = || self.environment.modulepath().iter().any(|folder| path.starts_with(folder));
        if !path.starts_with(own) && is_shared() {
            return None;
        }
        // Code may reach a path beside its root by `..`, so one that is near is taken to move with the root.
        let others = other.ancestors().chain(std::iter::repeat(Path::new("/")));
        let mut levels = own.ancestors().zip(others).take_while(|(own, other)| own != other && own.parent().is_some());
        levels.find_map(|(own, other)| Some(other.join(path.strip_prefix(own).ok()?).components().collect()))
    }

    pub(super) fn differs_at(&self, path: &Path, interest: Interest) -> bool {
        let Some(other) = self.path_of(path) else { return false };
        match (presence(path), interest) {
            (own, _) if own != presence(&other) => true,
            (Presence::Absent, _) | (_, Interest::Existence) => false,
            (Presence::File, _) => !matches!((read_file(path), read_file(&other)), (Ok(a), Ok(b)) if a == b),
            (Presence::Folder, _) => !has_same_children([path, &other]),
        }
    }

    fn matches(&self, own: &Path, other: &Path) -> bool {
        own == other || own.starts_with(&self.roots[0]) && self.path_of(own).is_some_and(|path| path == other)
    }

    /// Whether the two have the same settings, and find their code in the same places.
    fn is_laid_out_like(&self, own: &Environment) -> bool {
        let other = &*self.environment;
        let [from, to] = self.roots.each_ref().map(|root| root.to_string_lossy());
        let is_moved = |own: &Value, other: &Value| {
            own == other || own.as_str().is_some_and(|text| other.as_str() == Some(&text.replace(&*from, &to)))
        };
        let [ours, theirs] = [own, other].map(|it| it.settings().values());
        let has_same_places = |ours: Vec<&Path>, theirs: Vec<&Path>| {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(own, other)| self.matches(own, other))
        };
        own.traits() == other.traits()
            && has_same_places(own.places(), other.places())
            && ours.len() == theirs.len()
            && ours.iter().zip(&theirs).all(|(own, other)| own.0 == other.0 && is_moved(&own.1, &other.1))
    }
}

/// A checkout links to the folders that git ignores. Any other link matters, since `**` does not follow it.
fn has_same_children(folders: [&Path; 2]) -> bool {
    let [Ok(ours), Ok(theirs)] = folders.map(list) else { return false };
    let is_one = |name: &str| folders.iter().map(|folder| folder.join(name).canonicalize().ok()).all_equal();
    let is_same = |(own, other): (&Child, &Child)| {
        (&own.name, own.presence) == (&other.name, other.presence)
            && (own.is_link == other.is_link || is_one(&own.name))
    };
    ours.len() == theirs.len() && ours.iter().zip(&theirs).all(is_same)
}

impl Environment {
    /// Runs a compile, and tells whether it is sure to come out the same in the counterpart. Every compile in this
    /// environment must be run in this way, and only the first one's counterpart is ever compared.
    pub fn beside<T>(&self, counterpart: Option<Counterpart>, compile: impl FnOnce() -> T) -> (T, bool) {
        let wanted = counterpart.as_ref().map(|it| Arc::clone(&it.environment));
        let known = self.disk.counterpart.get_or_init(|| counterpart.filter(|it| self.starts_like(it)));
        let (outcome, differs) = trace::apart(compile);
        let is_same = |(known, wanted): (&Counterpart, _)| {
            !differs && Arc::ptr_eq(&known.environment, &wanted) && !known.differs_for_all.load(SeqCst)
        };
        (outcome, known.as_ref().zip(wanted).is_some_and(is_same))
    }

    pub(crate) fn counterpart(&self) -> Option<&Counterpart> {
        self.disk.counterpart.get()?.as_ref()
    }

    /// Runs work whose result later compiles may use with no [`trace::Traced`] to tell them what it read.
    pub(crate) fn sharing<T>(&self, work: impl FnOnce() -> T) -> T {
        let (outcome, differs) = trace::apart(work);
        if differs && let Some(counterpart) = self.counterpart() {
            counterpart.differs_for_all.store(true, SeqCst);
        }
        outcome
    }

    /// For a Ruby worker, which reads files by itself.
    pub(crate) fn note_unseen_reads(&self) {
        trace::note_if(self.counterpart().is_some());
    }

    /// For a path, or a command's argument, that something other than the environment will open.
    pub(crate) fn note_unseen_read(&self, text: &str) {
        let Some(counterpart) = self.counterpart() else { return };
        let holds_root = text.contains(&*counterpart.roots[0].to_string_lossy());
        trace::note_if(holds_root || counterpart.path_of(Path::new(text)).is_some());
    }

    /// Whether all that every compile starts with is the same: the layout, and the main manifests.
    fn starts_like(&self, counterpart: &Counterpart) -> bool {
        self.main().is_ok()
            && counterpart.environment.refusal().is_none()
            && counterpart.is_laid_out_like(self)
            && !self.disk.asked().any(|(path, interest)| counterpart.differs_at(path.as_ref(), interest))
    }

    /// What does not move with the root.
    fn traits(&self) -> impl PartialEq {
        let code = if let Entry::Code(source) = self.entry() { Some(&source.text) } else { None };
        let modules = self.modules().iter().map(|module| &module.name).collect_vec();
        let commands = (self.config_version(), &self.settings().trusted_external_command);
        (self.name(), self.dialect(), self.is_classic(), self.data_provider(), code, modules, commands)
    }

    fn places(&self) -> Vec<&Path> {
        let manifest = if let Entry::Path(path) = self.entry() { Some(path) } else { None };
        let modules = self.modules().iter().map(|module| &module.path);
        let folders = self.modulepath().iter().chain(self.template_folders()).chain(modules).chain(manifest);
        folders.map(PathBuf::as_path).chain([self.root()]).collect()
    }
}
