//! The environments that a suite compiles in.
//!
//! Each example has a main manifest of its own, but few of those define anything. All that have the same definitions
//! and settings share an environment, so a module's files are parsed about once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::bridge::Guest;
use kukla_compiler::eval::Evaluator;
use kukla_compiler::loader::{Entry, Environment, ModuleClone, Site, is_module};
use kukla_compiler::source::Source;
use kukla_compiler::syntax::{self, ast::Program};
use kukla_compiler::{Options, Result, with_evaluator};
use kukla_model::settings::{Dialect, Settings};
use kukla_model::{Map, Set, Str};
use parking_lot::Mutex;

use super::scenario::{Choices, Scenario};

const MAX_KEPT: usize = 32;

/// By spec file, the manifests, templates and data that its compiles have read.
pub type Reads = Map<PathBuf, Set<Str>>;

pub struct Environments {
    settings: Settings,
    clone: Option<ModuleClone>,
    /// A folder with nothing of a site in it.
    scratch: PathBuf,
    /// The one that was used last is last.
    kept: Mutex<Map<Key, Arc<Environment>>>,
    reads: Mutex<Reads>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Key {
    choices: Choices,
    definitions: String,
    spec: Option<PathBuf>,
}

impl Environments {
    pub fn new(settings: &Settings, root: &Path, scratch: &Path) -> Result<Self> {
        let clone = ModuleClone::at(root).filter(ModuleClone::is_evident).map(|clone| {
            let has_its_own = settings.is_flag("modulepath") || has_other_fixtures(root, &clone.module.name);
            if has_its_own { clone.without_neighbours() } else { clone }
        });
        let dialect = match &clone {
            _ if settings.is_given("compatibility") => settings.compatibility,
            Some(clone) => clone.dialect(),
            None => Dialect::Seven,
        };
        // No site that is installed on this machine has a say, but the types that were read before are kept.
        let settings = settings.with("vardir", &settings.vardir.to_string_lossy())?.with("environmentpath", "")?;
        let settings = settings.with("basemodulepath", "")?.with("compatibility", dialect.as_str())?;
        Ok(Self { settings, clone, scratch: scratch.into(), kept: Mutex::default(), reads: Mutex::default() })
    }

    /// One that has no main manifest.
    pub fn plain(&self, choices: Choices) -> Result<Arc<Environment>> {
        self.get(Key { choices, ..Key::default() })
    }

    /// Runs a job in a compile of the scenario in which no code has run yet.
    pub fn evaluate<T>(
        &self,
        scenario: &Scenario,
        guest: &Guest,
        mut job: impl FnMut(&mut Evaluator) -> Result<T>,
    ) -> Result<T> {
        let program = syntax::parse(Source::new("", scenario.code.as_str()), self.settings.compatibility)?;
        let key =
            Key { choices: scenario.settings.clone(), definitions: definitions(&program), spec: scenario.spec.clone() };
        let environment = self.get(key)?;
        let options = Options { messages: Some(&|_| ()), facts: scenario.fact_source(), ..Options::default() };
        let outcome = with_evaluator(&environment, &scenario.node(), &options, |evaluator| {
            guest.work_for(evaluator);
            evaluator.replace_main(&program)?;
            job(evaluator)
        });
        if let Some(spec) = &scenario.spec {
            let read = environment.sources();
            self.reads.lock().entry(spec.clone()).or_default().extend(read.iter().map(|source| source.path.clone()));
        }
        outcome
    }

    pub fn into_reads(self) -> Reads {
        self.reads.into_inner()
    }

    fn get(&self, key: Key) -> Result<Arc<Environment>> {
        let mut kept = self.kept.lock();
        let environment = kept.shift_remove(&key).map_or_else(|| self.open(&key), Ok)?;
        kept.insert(key, Arc::clone(&environment));
        let _oldest = (kept.len() > MAX_KEPT).then(|| kept.shift_remove_index(0));
        drop(kept);
        Ok(environment)
    }

    /// A flag wins over the suite's choice, but the suite's modules come after those of `--modulepath`.
    fn open(&self, Key { choices, definitions, .. }: &Key) -> Result<Arc<Environment>> {
        let mut settings = self.settings.clone();
        for (name, value) in choices.iter().filter(|(name, _)| !self.settings.is_flag(name)) {
            settings = settings.with(name, value)?;
        }
        let asked = self.settings.modulepath.iter().filter(|_| self.settings.is_flag("modulepath"));
        let modulepath = asked.map(|folder| folder.display().to_string()).chain(choices.get("modulepath").cloned());
        let settings = Arc::new(settings.with("modulepath", &{ modulepath }.join(":"))?);
        let site = Site::once(Arc::clone(&settings)).starting_at(Entry::Code(Source::new("", definitions)));
        let site = match &self.clone {
            Some(clone) => site.in_clone(clone.clone()),
            None => site.rooted_at(self.scratch.clone()),
        };
        site.environment(&settings.environment)
    }
}

/// rspec-puppet leaves a link to the module itself there.
fn has_other_fixtures(root: &Path, own_name: &str) -> bool {
    let entries = root.join("spec/fixtures/modules").read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name() != own_name).any(|entry| is_module(&entry.path()))
}

/// The text of a program's definitions alone, each on the line where it was.
fn definitions(program: &Program) -> String {
    let named = program.definitions().map(|named| named.location.span);
    let spans = named.chain(program.nodes.iter().map(|node| node.location.span));
    let (mut kept, mut end) = (String::new(), 0);
    let text = |start: u32, end: u32| program.source.text.get(start as usize..end as usize);
    for span in spans.sorted_by_key(|span| span.start) {
        // One that is inside another has no gap before it.
        if let Some(gap) = text(end, span.start) {
            kept.extend(gap.matches('\n').chain([" "]).chain(text(span.start, span.end)));
            end = span.end;
        }
    }
    kept
}
