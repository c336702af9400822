//! A site or a clone that is being edited.
//!
//! Its saved files are surveyed once. After each edit there is a new survey of the open files alone, which is told what
//! the others had to say. So the findings are those of a whole run, at the cost of a few files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::Result;
use kukla_compiler::loader::{Entry, Environment, Module};
use kukla_compiler::source::Source;
use kukla_model::{Map, Set, Str};

use super::check::check_file;
use super::files::{Kind, Selection};
use super::finding::{Finding, distinct};
use super::groups::{self, Group, on_module_path};
use super::silence::unsilenced;
use super::survey::{Content, File, Survey};
use super::usage::Usage;

/// One file, which need not exist, with the environment that it would be loaded in.
pub struct Whereabouts(Group);

impl Whereabouts {
    pub fn of(path: &Path, configured: &Arc<Environment>) -> Result<Self> {
        groups::of_file(path, configured).map(Self)
    }
}

pub struct Live {
    saved: Survey,
    is_complete: bool,
    /// The files that have been asked about, each with its module.
    members: Map<PathBuf, Option<Module>>,
    /// The texts in `current`, also those of other sites: a dependency may be open too.
    drafts: Vec<Arc<Source>>,
    /// Of the saved files that have no draft.
    others: Usage,
    current: Survey,
    /// The files of `current` as they were read, with their syntax errors.
    read: Map<Str, (File, Vec<Finding>)>,
    /// What the loader has found in `current`.
    faults: Vec<Finding>,
}

impl Live {
    pub fn new(Whereabouts(group): &Whereabouts) -> Result<Self> {
        let environment = Arc::new(group.environment.for_editor());
        let clone = environment.module_clone().map(|clone| &clone.module);
        let selection = match clone {
            Some(module) => Selection::new(std::slice::from_ref(&module.path), &environment)?,
            None if is_siteless(&environment) => Selection::default(),
            None => Selection::new(&[], &environment)?,
        };
        let folders = selection.files.iter().flat_map(|file| file.ancestors().skip(1)).unique();
        environment.watch_folders(folders.filter(|folder| selection.covers(folder)));
        let module = |file: &Path| clone.cloned().or_else(|| on_module_path(&environment, file.parent()?));
        let mut whole = group.clone();
        whole.files = selection.files.iter().map(|file| (file.clone(), module(file))).collect();
        whole.environment = Arc::clone(&environment);
        let (saved, _) = Survey::new(whole, &selection);
        let (current, faults) = Survey::of(environment, group.is_complete, Vec::new(), Vec::new(), Usage::default());
        let (members, drafts, read) = Default::default();
        let others = saved.usage.clone();
        Ok(Self { saved, is_complete: group.is_complete, members, drafts, others, current, read, faults })
    }

    pub fn is_for(&self, Whereabouts(Group { environment, .. }): &Whereabouts) -> bool {
        environment.root() == self.saved().root() && is_siteless(environment) == is_siteless(self.saved())
    }

    pub fn admit(&mut self, Whereabouts(group): Whereabouts) {
        // Its text may be among the drafts already, as another site's.
        self.drafts.retain(|draft| group.files.iter().all(|(path, _)| path != Path::new(&*draft.path)));
        self.members.extend(group.files);
    }

    pub fn has(&self, path: &Path) -> bool {
        self.members.contains_key(path)
    }

    /// Takes these texts in place of the saved ones.
    pub fn revise(&mut self, drafts: Vec<Arc<Source>>) {
        if drafts.iter().map(Arc::as_ptr).eq(self.drafts.iter().map(Arc::as_ptr)) {
            return;
        }
        let paths: Set<&Str> = drafts.iter().map(|draft| &draft.path).collect();
        if paths != self.drafts.iter().map(|draft| &draft.path).collect::<Set<_>>() {
            self.others = self.saved.usage_of(|file| !paths.contains(&file.source.path));
        }
        let environment = Arc::new(self.saved().with_drafts(&drafts));
        let read = drafts.iter().filter_map(|draft| Some((draft.path.clone(), self.read(&environment, draft)?)));
        self.read = read.collect();
        let files = self.read.values().map(|(file, _)| file.clone()).collect();
        let modules = self.saved.modules.clone();
        (self.current, self.faults) = Survey::of(environment, self.is_complete, modules, files, self.others.clone());
        self.drafts = drafts;
    }

    /// `None` for a file of another site, or one that no compile would read.
    fn read(&self, environment: &Environment, draft: &Arc<Source>) -> Option<(File, Vec<Finding>)> {
        if let Some(known @ (file, _)) = self.read.get(&draft.path)
            && let Some(program) = file.program().filter(|_| Arc::ptr_eq(&file.source, draft))
        {
            environment.adopt(draft, Ok(Arc::clone(program))).ok()?;
            return Some(known.clone());
        }
        let path = Path::new(&*draft.path);
        let saved = || self.saved.files.iter().find(|file| file.source.path == draft.path);
        let module = self.members.get(path).cloned().or_else(|| Some(saved()?.module.clone()))?;
        let is_erb = || saved().is_some_and(|file| matches!(file.content, Content::Erb));
        match Kind::of(path) {
            _ if is_erb() => Some((File { source: Arc::clone(draft), module, content: Content::Erb }, Vec::new())),
            Some(_) if !super::files::is_plan(path) => {
                File::read(environment, &Selection::default(), path.into(), module)
            }
            _ => None,
        }
    }

    /// In an open file, in the order of its lines.
    pub fn findings(&self, path: &Path) -> Vec<Finding> {
        let Some((file, syntax)) = path.to_str().and_then(|path| self.read.get(path)) else { return Vec::new() };
        let is_here = |finding: &Finding| finding.place().is_none_or(|(path, _)| path == file.source.path);
        let faults = self.faults.iter().filter(|fault| is_here(fault));
        let mut findings = unsilenced(self.environment(), syntax.iter().chain(faults).cloned().collect());
        if file.module.as_ref().is_none_or(|module| self.current.loads(module)) {
            findings.extend(check_file(&self.current, file).into_iter().filter(is_here));
        }
        distinct(findings).sorted_by_key(Finding::place).collect()
    }

    /// With the drafts.
    pub fn environment(&self) -> &Arc<Environment> {
        &self.current.environment
    }

    pub fn saved(&self) -> &Arc<Environment> {
        &self.saved.environment
    }

    pub fn open_paths(&self) -> impl Iterator<Item = &Path> {
        self.drafts.iter().map(|draft| Path::new(&*draft.path)).filter(|path| self.has(path))
    }

    /// Each file that is checked with the whole, or is open.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let saved = self.saved.files.iter().map(File::path);
        saved.chain(self.open_paths()).unique_by(|path| path.as_os_str())
    }

    /// A module's file that defines a name, whether or not the loader would look there.
    pub fn file_defining(&self, name: &str) -> Option<PathBuf> {
        self.current.module_file_defining(name).map(|program| PathBuf::from(&*program.source.path))
    }
}

fn is_siteless(environment: &Environment) -> bool {
    matches!(environment.entry(), Entry::Code(_)) && environment.module_clone().is_none()
}
