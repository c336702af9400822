//! A run around its transaction: the lock, the commands before and after, the documents, and what is recorded.

mod disabled;
mod exchange;
mod lock;
mod on_request;
mod periodic;
mod pull;
mod record;
mod signals;
mod stored;
mod yaml;

use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
pub(crate) use disabled::check_enabled;
pub use disabled::{disable, enable};
use kukla_model::catalog::Catalog;
use kukla_model::report::{Level, Log, Report, ResourceStatus, Status};
use kukla_model::settings::{ConfigurationMode, Settings};
use kukla_model::{Set, Str, Value};
pub use lock::Lock;
pub use periodic::{Agent, wait_for_certificate};
pub use signals::watch as watch_signals;

use crate::documents::{Document, Documents, Slot};
use crate::plugins::Plugins;
use crate::transaction::{self, Context, FileServer, Observer, Options, Resolver, Retry};
use kukla_system::command::Command;
use kukla_system::deadline::{self, Deadline};
use kukla_system::temporary::Listing;

/// Makes what calls `Deferred` functions, from the settings, facts and plugins of a run.
pub type MakeResolver = for<'a> fn(&'a Settings, &'a Value, &'a Plugins) -> Box<dyn Resolver + 'a>;

/// What a catalog is applied with.
pub struct Means<'a> {
    pub facts: &'a Value,
    pub plugins: &'a Plugins,
    pub files: &'a dyn FileServer,
    pub deferred: &'a dyn Resolver,
}

impl<'a> Means<'a> {
    pub fn context(&self, settings: &'a Settings, options: Options, observer: &'a dyn Observer) -> Context<'a> {
        let Self { facts, plugins, files, deferred } = *self;
        Context { settings, options, facts, files, deferred, fallback: plugins, library: &plugins.library, observer }
    }
}

/// One run. It holds the run lock from its start to its end.
pub struct Run<'a> {
    pub report: Report,
    settings: &'a Settings,
    observer: &'a dyn Observer,
    options: Options,
    began: Instant,
    /// The resources that have yet to be applied, if the run came as far as to know.
    unfinished: Option<Set<Str>>,
    _deadline: Deadline,
    _temporaries: Listing,
    _lock: Lock,
}

impl<'a> Run<'a> {
    pub fn begin(settings: &'a Settings, observer: &'a dyn Observer) -> Result<Self> {
        let _lock = Lock::for_run(settings)?;
        let list = settings.agent_catalog_run_lockfile.with_added_extension("temporaries");
        let _temporaries = Listing::begin(&list).with_context(|| format!("could not open {}", list.display()))?;
        let report = Report {
            transaction_uuid: Some(uuid::Uuid::new_v4().to_string().into()),
            puppet_version: settings.puppet_version().into(),
            kukla_version: Some(env!("CARGO_PKG_VERSION").into()),
            cached_catalog_status: Some("not_used".into()),
            noop: settings.noop,
            ..Report::begin(&settings.node_name_value, &settings.environment)
        };
        Ok(Self {
            report,
            settings,
            observer,
            options: settings.into(),
            began: Instant::now(),
            unfinished: None,
            _deadline: Deadline::within(settings.runtimeout),
            _temporaries,
            _lock,
        })
    }

    /// Shows a message and keeps it in the report.
    pub fn log(&mut self, level: Level, message: impl Into<String>) {
        if level >= self.options.log_level {
            let log = Log::new(level, message);
            self.observer.log(&log);
            self.report.logs.push(log);
        }
    }

    /// Does one stage of the run, and reports its time under Puppet's name for it.
    pub fn timed<T>(&mut self, stage: &str, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        self.add_time(stage, began);
        result
    }

    fn add_time(&mut self, stage: &str, began: Instant) {
        let mut times = self.report.metrics.get("time").into_iter().flat_map(|metric| &metric.values);
        let earlier = times.find(|(name, ..)| name == stage);
        let earlier = if let Some((.., Value::Float(seconds))) = earlier { *seconds } else { 0.0 };
        self.report.set_metric("time", stage, earlier + began.elapsed().as_secs_f64());
    }

    fn transaction(&self) -> Str {
        self.report.transaction_uuid.clone().unwrap_or_default()
    }

    /// Applies a catalog between `prerun_command` and `postrun_command`. No document is touched.
    pub fn apply(&mut self, catalog: &Catalog, means: &Means) {
        signals::defer_stop();
        self.report.environment.clone_from(&catalog.environment);
        if let Err(error) = record::catalog_summary(self.settings, catalog) {
            self.log(Level::Warning, format!("{error:#}"));
        }
        if self.hook("prerun_command", self.settings.prerun_command.as_deref()) {
            let observer = &Stoppable(self.observer, &|| self.interruption().is_some());
            let mut report = self.report.clone();
            let unfinished =
                transaction::apply(catalog, &means.context(self.settings, self.options.clone(), observer), &mut report);
            self.report = report;
            self.unfinished = unfinished;
        }
        if let Some(reason) = self.interruption() {
            self.fail(reason);
        }
        let _deadline = Deadline::anew(self.settings.runtimeout);
        self.hook("postrun_command", self.settings.postrun_command.as_deref());
    }

    /// Reports what differs from a catalog. Nothing is changed, not even by a resource with `noop => false`.
    pub fn test(&mut self, catalog: &Catalog, means: &Means) {
        let mut catalog = catalog.clone();
        for resource in &mut catalog.resources {
            resource.parameters.shift_remove("noop");
        }
        self.options.noop = true;
        self.apply(&catalog, means);
    }

    /// Makes a document the node's standing configuration, or checks it again as `configuration_mode` says.
    pub fn enforce(&mut self, document: &Document, means: &Means) -> Result<()> {
        let documents = Documents::new(self.settings);
        if self.settings.noop {
            self.apply(&document.catalog, means);
            return Ok(());
        }
        ensure!(!documents.has(Slot::Held), "a restored document is held; `kukla document release` lets go of it");
        let applied = documents.applied();
        let is_known = applied.as_ref().is_some_and(|applied| applied.is_like(document));
        let is_settled = is_known && !documents.has(Slot::Pending);
        if is_settled && self.settings.configuration_mode != ConfigurationMode::Autocorrect {
            self.check_again(&document.catalog, means);
            return Ok(());
        }
        self.options.retry = self.retry(document, &documents);
        documents.write_pending(document, self.options.retry.as_ref().map(|retry| &retry.unfinished))?;
        self.apply(&document.catalog, means);
        let is_whole = self.settings.tags.is_empty() && self.settings.skip_tags.is_empty();
        if is_whole && self.report.status != Status::Failed {
            documents.promote(applied.as_ref().filter(|_| !is_known))?;
        } else if let Some(unfinished) = &self.unfinished {
            documents.write_pending(document, Some(unfinished))?;
        }
        Ok(())
    }

    /// Where drift is not to be corrected, only what is left of a pending document is applied.
    fn retry(&self, document: &Document, documents: &Documents) -> Option<Retry> {
        let tests_the_rest = match self.settings.configuration_mode {
            ConfigurationMode::Autocorrect => return None,
            ConfigurationMode::Monitor => true,
            ConfigurationMode::ApplyOnly => false,
        };
        let pending = documents.read(Slot::Pending).ok()?.filter(|pending| pending.is_like(document))?;
        Some(Retry { unfinished: pending.unfinished?, tests_the_rest })
    }

    /// What becomes of a document that was applied before.
    fn check_again(&mut self, catalog: &Catalog, means: &Means) {
        match self.settings.configuration_mode {
            ConfigurationMode::Autocorrect => self.apply(catalog, means),
            ConfigurationMode::Monitor => self.test(catalog, means),
            ConfigurationMode::ApplyOnly => {
                self.log(Level::Notice, "The configuration is unchanged, so `apply_only` leaves the system alone");
                self.report.configuration_version = catalog.version.clone();
                self.report.transaction_completed = true;
                self.report.conclude();
            }
        }
    }

    /// Ends the run as one that did not happen, or did not reach its end.
    pub fn fail(&mut self, reason: impl Into<String>) {
        self.log(Level::Err, reason);
        self.report.transaction_completed = false;
        self.report.conclude();
    }

    /// Saves the report and its summary, and releases the lock.
    pub fn finish(mut self) -> Report {
        self.report.set_metric("time", "total", self.began.elapsed().as_secs_f64());
        if let Err(error) = record::save(self.settings, &self.report) {
            self.log(Level::Err, format!("Could not save the last run's report: {error:#}"));
        }
        self.report
    }

    fn interruption(&self) -> Option<&'static str> {
        let is_late = deadline::check().is_err();
        signals::stop_requested()
            .then_some("The run was stopped by a signal")
            .or(is_late.then_some("The run took longer than `runtimeout`"))
    }

    /// Whether the command succeeded. As in Puppet, it is one program's path, with no shell and no arguments.
    fn hook(&mut self, setting: &str, program: Option<&str>) -> bool {
        let outcome =
            program.map(|program| Command::new([program]).run().with_context(|| format!("`{setting}` failed")));
        outcome.transpose().inspect_err(|error| self.fail(format!("{error:#}"))).is_ok()
    }
}

/// An observer, with one more reason to stop.
struct Stoppable<'a>(&'a dyn Observer, &'a dyn Fn() -> bool);

impl Observer for Stoppable<'_> {
    fn log(&self, log: &Log) {
        self.0.log(log);
    }

    fn started(&self, reference: &str, done: usize, total: usize) {
        self.0.started(reference, done, total);
    }

    fn tested(&self, reference: &str, in_sync: bool) {
        self.0.tested(reference, in_sync);
    }

    fn finished(&self, status: &ResourceStatus) {
        self.0.finished(status);
    }

    fn stop_requested(&self) -> bool {
        self.0.stop_requested() || self.1()
    }
}
