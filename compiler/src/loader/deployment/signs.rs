//! What shows that git, rsync, r10k or anything else is still at work on a site's code.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use kukla_model::settings::Settings;
use walkdir::{DirEntry, WalkDir};

use crate::loader::Module;
use crate::loader::watch::{Change, RECENT, age, change_time};

/// A tool that leaves no other sign has finished once it has changed nothing for this long.
const QUIET: Duration = Duration::from_millis(300);
/// A transfer that has changed nothing for this long has died, or is not of these files.
const STALLED: Duration = Duration::from_secs(60);
/// Other files may be rewritten all day, as logs are, so only their arrival and removal counts.
const CODE_EXTENSIONS: [&str; 9] = ["pp", "rb", "erb", "epp", "yaml", "yml", "eyaml", "json", "conf"];

#[derive(Clone, Debug, thiserror::Error)]
pub enum Sign {
    #[error("its files keep changing")]
    Changing,
    #[error("its folder has gone")]
    Gone,
    #[error("git holds {0}; if no git is running, remove that file and check the code out again")]
    GitLock(PathBuf),
    #[error("git is cloning into {0}")]
    GitClone(PathBuf),
    #[error("rsync is writing {0}")]
    Transfer(PathBuf),
    #[error("r10k has not finished with {0}")]
    R10k(PathBuf),
    #[error("{0} is running in {1}")]
    Process(String, PathBuf),
}

/// The folders of an environment's code.
pub struct Tree<'a> {
    settings: &'a Settings,
    roots: Vec<&'a Path>,
    modules: &'a [Module],
}

/// What a walk through a tree found.
#[derive(Default)]
struct Survey {
    newest: Option<SystemTime>,
    checkouts: Vec<PathBuf>,
    transfer: Option<PathBuf>,
}

impl<'a> Tree<'a> {
    pub fn new(settings: &'a Settings, folders: impl Iterator<Item = &'a Path>, modules: &'a [Module]) -> Self {
        let mut tree = Self { settings, roots: Vec::new(), modules };
        for folder in folders {
            if !tree.holds(folder) || folder.is_symlink() {
                tree.roots.push(folder);
            }
        }
        tree
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    /// `changes` are those that some work has seen. Only one within the tree makes it worth a walk.
    pub fn sign_of_deployment(&self, changes: &[Change]) -> Option<Sign> {
        let is_in_tree = changes.iter().any(|change| self.holds(&change.path));
        let Survey { newest, checkouts, transfer } = if is_in_tree { self.survey() } else { Survey::default() };
        // What is absent has the time of its folder, which may be all that is left of an environment.
        let of_code = changes.iter().filter(|it| is_code(&it.path) || (self.holds(&it.path) && !it.path.exists()));
        let last_of_code = of_code.map(|change| change.time).chain(newest).max();
        let last = changes.iter().map(|change| change.time).chain(newest).max()?;
        let folders = changes.iter().flat_map(|change| change.path.ancestors().skip(1)).unique();
        let mut checkouts = folders.chain(checkouts.iter().map(PathBuf::as_path));
        let is_within = |limit| last_of_code.and_then(age).is_some_and(|age| age < limit);
        checkouts
            .find_map(|folder| sign_of_git(folder, last))
            .or(transfer.map(Sign::Transfer))
            .or_else(|| is_within(QUIET).then_some(Sign::Changing))
            .or_else(|| sign_of_r10k(self.roots.first().filter(|_| is_in_tree)?))
            .or_else(|| is_within(STALLED).then(|| self.sign_of_process())?)
    }

    /// The last change, if there has been one since.
    pub fn changed_since(&self, since: SystemTime) -> Option<Change> {
        let time = self.survey().newest.filter(|time| *time >= since)?;
        Some(Change { path: self.roots.first()?.into(), time })
    }

    fn survey(&self) -> Survey {
        let mut survey = Survey::default();
        let linked = self.modules.iter().map(|module| module.path.as_path()).filter(|path| path.is_symlink());
        for root in self.roots.iter().copied().chain(linked) {
            // The final slash makes the root a folder, even if it is a link.
            let mut walk = WalkDir::new(root.join("")).into_iter();
            while let Some(entry) = walk.next() {
                let Ok(entry) = entry else {
                    continue;
                };
                let is_own = [&self.settings.vardir, &self.settings.ssldir].iter().any(|own| entry.path() == *own);
                let is_git = entry.file_name() == ".git";
                if is_git {
                    survey.checkouts.extend(entry.path().parent().map(Path::to_owned));
                }
                if !is_own && !is_git {
                    survey.note(&entry);
                } else if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            }
        }
        survey
    }

    /// rsync moves to its destination, and `r10k puppetfile` runs in the environment. Only root sees other users'.
    fn sign_of_process(&self) -> Option<Sign> {
        let roots: Vec<_> = self.roots.iter().filter_map(|root| root.canonicalize().ok()).collect();
        std::fs::read_dir("/proc").ok()?.flatten().find_map(|process| {
            let name = std::fs::read_to_string(process.path().join("comm")).ok()?;
            let levels_above = match name.trim() {
                "rsync" => 2,
                "r10k" | "g10k" => 0,
                _ => return None,
            };
            let folder = process.path().join("cwd").read_link().ok().filter(|folder| folder.parent().is_some())?;
            let is_near = |root: &PathBuf| {
                folder.starts_with(root) || root.ancestors().take(levels_above + 1).any(|above| above == folder)
            };
            roots.iter().any(is_near).then(|| Sign::Process(name.trim().into(), folder))
        })
    }
}

impl Survey {
    fn note(&mut self, entry: &DirEntry) {
        let may_be_partial = is_rsyncs_name(entry.file_name());
        if (entry.file_type().is_dir() || may_be_partial || is_code(entry.path()))
            && let Ok(file) = entry.path().symlink_metadata()
            && let Some(age) = age(change_time(&file))
        {
            self.newest = self.newest.max(Some(change_time(&file)));
            if may_be_partial && file.mode() & 0o077 == 0 && age < STALLED {
                self.transfer = Some(entry.path().into());
            }
        }
    }
}

pub fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|own| CODE_EXTENSIONS.iter().any(|extension| own == *extension))
}

/// rsync writes `NAME` as `.NAME.XXXXXX`, for its owner alone, and with `--delay-updates` gathers files in `.~tmp~`.
fn is_rsyncs_name(name: &OsStr) -> bool {
    let parts = name.to_str().and_then(|name| name.strip_prefix('.')?.rsplit_once('.'));
    name == ".~tmp~" || parts.is_some_and(|(_, end)| end.len() == 6 && end.bytes().all(|it| it.is_ascii_alphanumeric()))
}

/// A lock counts only if the `last` change was made under it: not for a commit that waits for its message, and not for
/// a lock that was forgotten long before.
fn sign_of_git(folder: &Path, last: SystemTime) -> Option<Sign> {
    let git = git_folder(folder)?;
    let lock = git.join("index.lock");
    if let Some(taken) = modified(&lock) {
        return last.duration_since(taken).is_ok_and(|later| later < RECENT).then_some(Sign::GitLock(lock));
    }
    let is_empty = !git.join("index").exists() && folder.read_dir().ok()?.count() == 1;
    (is_empty && age(modified(&git)?)? < RECENT).then(|| Sign::GitClone(folder.into()))
}

/// If git has been at work since `start`, the time from which a change would have mattered.
pub fn checkout_since(git: &Path, start: SystemTime) -> Option<SystemTime> {
    match modified(&git.join("index.lock")) {
        Some(taken) if age(taken)? < RECENT => Some(taken.min(start)),
        _ => (modified(&git.join("index"))? >= start).then_some(start),
    }
}

/// r10k checks out a commit, installs the modules, and only then writes its record.
fn sign_of_r10k(root: &Path) -> Option<Sign> {
    let git = git_folder(root).filter(|_| root.join("Puppetfile").exists())?;
    let checked_out = modified(&git.join("HEAD")).filter(|time| age(*time).is_some_and(|age| age < RECENT))?;
    let text = |name| std::fs::read_to_string(git.join(name)).unwrap_or_default();
    let is_unfinished = match modified(&root.join(".r10k-deploy.json")) {
        Some(recorded) => recorded < checked_out && !text("HEAD").starts_with("ref:"),
        None => text("config").contains("[remote \"cache\"]"),
    };
    is_unfinished.then(|| Sign::R10k(root.into()))
}

/// In a submodule or a second work tree, `.git` is a file that names the folder.
pub fn git_folder(folder: &Path) -> Option<PathBuf> {
    let git = folder.join(".git");
    if git.metadata().ok()?.is_dir() {
        return Some(git);
    }
    Some(folder.join(std::fs::read_to_string(git).ok()?.strip_prefix("gitdir:")?.trim()))
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
