//! Waits for a deployment that is in progress.
//!
//! Work that saw half a deployment has looked at something that changed a short while ago, so work that has not costs
//! nothing here. Otherwise it waits until no sign of a deployment is left. If the rest of that changed anything that
//! the work read, the environment is then no longer current, and the work is done again.

mod signs;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use kukla_model::allowance::Wait;
use kukla_model::settings::Settings;
use parking_lot::Mutex;

use super::watch::Change;
use super::{Entry, Environment, normalize};
use crate::error::Fault;
use crate::{Error, Result};
use signs::{Sign, Tree};

/// Requests that wait for the same deployment share each look at it.
const SURVEY_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Deployment(Mutex<State>);

/// The `.git` of the repository that holds the environment.
#[derive(Default)]
struct GitFolder(OnceLock<Option<PathBuf>>);

#[derive(Default)]
struct State {
    /// Hiera's folders that are not below the code.
    data_folders: Vec<PathBuf>,
    /// What the environment has read that may be part of a deployment in progress.
    unsettled: Vec<Change>,
    /// Whatever changed in the tree before this is known to have settled.
    settled: Option<SystemTime>,
    last_sign: Option<(Instant, Sign)>,
    has_read_during_deployment: bool,
    /// The deployment went on to change what had been read.
    is_mixed: bool,
}

impl Environment {
    /// Makes a folder of data count as the code does, unless it holds this environment, and so perhaps others.
    pub(crate) fn include_in_deployment(&self, folder: PathBuf) {
        let folder = normalize(&folder);
        let mut state = self.part::<Deployment>().0.lock();
        if folder.is_absolute() && !self.root().starts_with(&folder) && !self.tree(&state.data_folders).holds(&folder) {
            state.data_folders.push(folder);
            state.settled = None;
        }
    }

    /// Fails while a deployment is changing these files or folders, which are served but not loaded.
    pub fn check_served<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        let changes = paths.into_iter().filter_map(Change::if_recent).collect();
        self.sign_of_deployment(changes).map_or(Ok(()), |sign| Err(in_progress(self.name(), &sign)))
    }

    /// Returns whether the environment is now known to hold half a deployment.
    pub(super) fn await_deployment(&self, deadline: Instant) -> Result<bool> {
        await_end(self.name(), deadline, || self.sign_of_deployment(Vec::new()))?;
        Ok(self.part::<Deployment>().0.lock().is_mixed)
    }

    /// What Ruby code reads by itself is not watched. So where that runs, any checkout since `start` spoils the work.
    /// Returns whether there was one, once it has ended.
    pub(super) fn await_checkout(&self, start: SystemTime, deadline: Instant) -> Result<bool> {
        if !self.has_run_ruby() {
            return Ok(false);
        }
        let git = self.part::<GitFolder>().0.get_or_init(|| self.root().ancestors().find_map(signs::git_folder));
        let Some(since) = git.as_ref().and_then(|git| signs::checkout_since(git, start)) else { return Ok(false) };
        let Some(change) = self.tree(&[self.root().into()]).changed_since(since) else { return Ok(false) };
        await_end(self.name(), deadline, || self.sign_of_deployment(vec![change.clone()]))?;
        Ok(true)
    }

    /// Whether all that has changed is files that are no part of the site, such as one that `generate` writes.
    pub(super) fn has_only_incidental_changes(&self) -> bool {
        let tree = self.tree(&[]);
        self.disk.changed_paths().iter().all(|path| path.is_file() && !tree.holds(path) && !signs::is_code(path))
    }

    fn sign_of_deployment(&self, mut changes: Vec<Change>) -> Option<Sign> {
        let mut state = self.part::<Deployment>().0.lock();
        state.unsettled.append(&mut self.disk.take_recent());
        changes.extend_from_slice(&state.unsettled);
        if let Some(deployed) = self.deployed() {
            // It is whole before it is served, however new its files are.
            changes.retain(|change| !change.path.starts_with(&deployed.root));
            state.unsettled.retain(|change| !change.path.starts_with(&deployed.root));
        }
        if changes.is_empty() {
            return None;
        }
        let data_folders = state.data_folders.clone();
        let tree = self.tree(&data_folders);
        changes.retain(|change| state.settled.is_none_or(|time| change.time > time) || !tree.holds(&change.path));
        let is_in_tree = changes.iter().any(|change| tree.holds(&change.path));
        if let Some((_, sign)) = state.last_sign.as_ref().filter(|(time, _)| time.elapsed() < SURVEY_INTERVAL)
            && is_in_tree
        {
            return Some(sign.clone());
        }
        let start = SystemTime::now();
        let sign = tree.sign_of_deployment(&changes);
        if sign.is_none() {
            state.unsettled = Vec::new();
            state.is_mixed |= std::mem::take(&mut state.has_read_during_deployment) && self.disk.has_changed();
        }
        state.has_read_during_deployment |= !state.unsettled.is_empty();
        if is_in_tree {
            state.last_sign = sign.clone().map(|sign| (Instant::now(), sign));
            if sign.is_none() {
                // The clock of a file's times lags a little.
                state.settled = start.checked_sub(SURVEY_INTERVAL);
            }
        }
        sign
    }

    /// A classic site's root also holds the master's own files.
    fn tree<'a>(&'a self, more: &'a [PathBuf]) -> Tree<'a> {
        let manifests = match self.entry() {
            Entry::Path(path) if path.extension().is_some_and(|it| it == "pp") => path.parent(),
            Entry::Path(path) => Some(path.as_path()),
            Entry::Code(_) => None,
        };
        let root = (!self.is_classic()).then(|| self.root());
        let others = self.modulepath().iter().chain(self.template_folders()).chain(more).map(PathBuf::as_path);
        Tree::new(self.settings(), root.into_iter().chain(manifests).chain(others), self.modules())
    }
}

/// For an environment that could not be opened: its folder or its `environment.conf` may be on the way.
pub(super) fn await_arrival(settings: &Settings, name: &str, error: &Error, deadline: Instant) -> Result<bool> {
    let roots: Vec<_> = settings.environmentpath.iter().map(|folder| folder.join(name)).collect();
    let files = roots.iter().flat_map(|root| [root.clone(), root.join("environment.conf")]);
    let changes: Vec<_> = files.filter_map(|path| Change::if_recent(&path)).collect();
    let tree = Tree::new(settings, roots.iter().map(PathBuf::as_path), &[]);
    let is_gone = || matches!(error.fault, Fault::Deploying) && !roots.iter().any(|root| root.is_dir());
    await_end(name, deadline, || if is_gone() { Some(Sign::Gone) } else { tree.sign_of_deployment(&changes) })
}

/// For an environment that had a folder, and would now be served without one, as `production` can be.
pub(super) fn check_removal(settings: &Settings, name: &str) -> Result<()> {
    if settings.environmentpath.iter().any(|folder| Change::if_recent(folder).is_some()) {
        return Err(in_progress(name, &Sign::Gone));
    }
    Ok(())
}

pub(super) fn keeps_changing(name: &str) -> Error {
    in_progress(name, &Sign::Changing)
}

fn await_end(name: &str, deadline: Instant, look: impl Fn() -> Option<Sign>) -> Result<bool> {
    let mut wait = Wait::default();
    let mut has_waited = false;
    while let Some(sign) = look() {
        if Instant::now() >= deadline {
            return Err(in_progress(name, &sign));
        }
        std::thread::sleep(SURVEY_INTERVAL);
        wait.go_on(0)?;
        has_waited = true;
    }
    Ok(has_waited)
}

fn in_progress(name: &str, sign: &Sign) -> Error {
    Error::new(format!("environment `{name}` is being deployed: {sign}")).of_kind(Fault::Deploying)
}
