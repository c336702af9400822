//! The one Ruby process that runs modules' types, providers, facts and functions on the installed Puppet library.
//!
//! It starts at the first request. Its own code is in `agent/helper/`.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use kukla_model::report::{Level, Log};
use kukla_model::settings::{Kind, Settings};
use kukla_model::{Hash, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Ruby;
use crate::transaction::{Observer, Terminal};

const PARTS: [(&str, &str); 7] = [
    ("amendments", include_str!("../../helper/amendments.rb")),
    ("data", include_str!("../../helper/data.rb")),
    ("facts", include_str!("../../helper/facts.rb")),
    ("library", include_str!("../../helper/library.rb")),
    ("catalog", include_str!("../../helper/catalog.rb")),
    ("resource", include_str!("../../helper/resource.rb")),
    ("requests", include_str!("../../helper/requests.rb")),
];

pub(crate) struct Helper {
    pub settings: Settings,
    pub libraries: Vec<PathBuf>,
    pub modulepath: Vec<PathBuf>,
    facts: RefCell<KnownFacts>,
    /// A start that failed is not tried again.
    process: RefCell<Option<Result<Ruby, String>>>,
    logs: RefCell<Vec<(Level, String)>>,
}

/// What `Facter.value` answers from.
#[derive(Serialize)]
struct KnownFacts {
    core: Value,
    /// No Ruby is run for these.
    settled: Value,
    files: Vec<PathBuf>,
}

impl Helper {
    pub fn new(settings: &Settings, libraries: Vec<PathBuf>, modulepath: Vec<PathBuf>) -> Self {
        let facts =
            KnownFacts { core: Hash::default().into(), settled: Hash::default().into(), files: Vec::new() }.into();
        Self { settings: settings.clone(), libraries, modulepath, facts, process: None.into(), logs: vec![].into() }
    }

    /// Starts the process if need be, or says why it cannot run.
    pub fn start(&self) -> Result<(), String> {
        let mut process = self.process.borrow_mut();
        let explain = |error| format!("Puppet's or OpenVox's Ruby library cannot be loaded: {error:#}");
        process.get_or_insert_with(|| self.spawn().map_err(explain)).as_ref().map(drop).map_err(Clone::clone)
    }

    /// A request is a tuple: the name of a method in `requests.rb`, then its arguments.
    pub fn ask<T: DeserializeOwned>(&self, request: impl Serialize) -> Result<T> {
        self.start().map_err(anyhow::Error::msg)?;
        match &mut *self.process.borrow_mut() {
            Some(Ok(process)) => process.ask(request, &mut self.logs.borrow_mut()),
            _ => Err(anyhow!("the Ruby helper is not running")),
        }
    }

    /// What Ruby code has logged since this was last called.
    pub fn take_logs(&self) -> Vec<(Level, String)> {
        self.logs.take()
    }

    /// Shows what Ruby logged about no resource in particular.
    pub fn show(&self, level: Level, message: String) {
        Terminal::new(&self.settings).log(&Log::new(level, message));
    }

    /// This and [`Self::settle_facts`] count if Ruby has yet to start.
    pub fn know_facts(&self, core: Value, files: Vec<PathBuf>) {
        let mut facts = self.facts.borrow_mut();
        (facts.core, facts.files) = (core, files);
    }

    pub fn settle_facts(&self, settled: &Hash) {
        self.facts.borrow_mut().settled = settled.clone().into();
    }

    fn spawn(&self) -> Result<Ruby> {
        tracing::trace!("Starting Ruby on Puppet's library");
        let mut process = Ruby::start(&PARTS, self.settings.runtimeout)?;
        let settings = &self.settings;
        let shared = json!({
            "confdir": settings.confdir, "codedir": settings.codedir, "vardir": settings.vardir,
            "ssldir": settings.ssldir, "libdir": settings.libdir, "statedir": settings.statedir,
            "certname": settings.certname, "server": settings.server, "serverport": settings.serverport,
            "environment": settings.environment, "log_level": settings.log_level.to_value(),
        });
        let setup = json!({
            "settings": shared, "noop": settings.noop, "libraries": self.libraries, "modulepath": self.modulepath,
            "facts": *self.facts.borrow(),
        });
        process.ask::<()>(("start", setup), &mut self.logs.borrow_mut())?;
        Ok(process)
    }
}
