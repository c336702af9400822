//! The one Ruby process that runs modules' types, providers, facts and functions on the installed Puppet library.
//!
//! It starts at the first request. Its own code is in `agent/helper/`.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use kukla_model::Value;
use kukla_model::report::Level;
use kukla_model::settings::{Kind, Settings};
use kukla_ruby::worker::{Process, WorkerError};
use kukla_system::command::kill_family;
use kukla_system::deadline::{self, Overdue};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

const BOOT: &str = include_str!("../../helper/boot.rb");
const PARTS: [(&str, &str); 7] = [
    ("amendments", include_str!("../../helper/amendments.rb")),
    ("data", include_str!("../../helper/data.rb")),
    ("facts", include_str!("../../helper/facts.rb")),
    ("library", include_str!("../../helper/library.rb")),
    ("catalog", include_str!("../../helper/catalog.rb")),
    ("resource", include_str!("../../helper/resource.rb")),
    ("requests", include_str!("../../helper/requests.rb")),
];

pub(super) struct Helper {
    pub settings: Settings,
    pub libraries: Vec<PathBuf>,
    pub modulepath: Vec<PathBuf>,
    /// What `Facter.value` answers with.
    pub facts: RefCell<Value>,
    /// A start that failed is not tried again.
    process: RefCell<Option<Result<Process, String>>>,
    logs: RefCell<Vec<(Level, String)>>,
}

#[derive(Deserialize)]
struct Answer<T> {
    outcome: Result<T, String>,
    logs: Vec<(Level, String)>,
}

impl Helper {
    pub fn new(settings: &Settings, libraries: Vec<PathBuf>, modulepath: Vec<PathBuf>) -> Self {
        let facts = RefCell::new(Value::Hash(Default::default()));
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
            Some(Ok(process)) => self.exchange(process, request),
            _ => Err(anyhow!("the Ruby helper is not running")),
        }
    }

    /// What Ruby code has logged since this was last called.
    pub fn take_logs(&self) -> Vec<(Level, String)> {
        self.logs.take()
    }

    fn spawn(&self) -> Result<Process> {
        tracing::trace!("Starting Ruby on Puppet's library");
        let mut process = Process::for_library(BOOT, self.settings.runtimeout)?;
        send(&mut process, PARTS)?;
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
        self.exchange::<()>(&mut process, ("start", setup))?;
        Ok(process)
    }

    fn exchange<T: DeserializeOwned>(&self, process: &mut Process, request: impl Serialize) -> Result<T> {
        if let Some(rest) = deadline::remaining() {
            ensure!(!rest.is_zero(), Overdue);
            process.set_time_limit(rest)?;
        }
        send(process, request)?;
        let message = match process.receive() {
            Err(WorkerError::TimedOut(_)) => {
                kill_family(process.id());
                // The socket's clock is coarser than the run's.
                deadline::sleep(deadline::remaining().unwrap_or_default())?;
                return Err(Overdue.into());
            }
            message => message?,
        };
        let answer: Answer<T> = serde_json::from_slice(&message)?;
        self.logs.borrow_mut().extend(answer.logs);
        answer.outcome.map_err(anyhow::Error::msg)
    }
}

fn send(process: &mut Process, message: impl Serialize) -> Result<()> {
    let text = serde_json::to_vec(&message)?;
    process.send(&u32::try_from(text.len())?.to_le_bytes())?;
    Ok(process.send(&text)?)
}
