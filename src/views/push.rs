//! A push as it goes, and its closing table.

use kukla_agent::push::{Event, Host, Outcome};
use kukla_agent::transaction::{Observer, Terminal};
use kukla_model::report::{Level, Log};
use kukla_model::settings::Settings;
use parking_lot::{Mutex, MutexGuard};

use super::outcomes::Row;
use crate::output;

/// The hosts' runs, woven together line by line.
pub struct Progress(Mutex<Terminal>);

impl Progress {
    pub fn new(settings: &Settings) -> Self {
        Self(Terminal::new(settings).into())
    }

    pub fn show(&self, host: &Host, event: Event) {
        let mut log = match event {
            Event::Started { resource, done, total } => {
                return self.terminal().started(&format!("{resource} on {host}"), done, total);
            }
            Event::Tested { resource, in_sync: true } => Log::new(Level::Info, format!("test {resource}: in sync")),
            Event::Tested { resource, .. } => Log::new(Level::Notice, format!("test {resource}: differs")),
            Event::Set { resource, failed: true } => Log::new(Level::Warning, format!("set {resource}: failed")),
            Event::Set { resource, .. } => Log::new(Level::Notice, format!("set {resource}: done")),
            Event::Log(log) => log,
        };
        log.source = if log.source == "Puppet" { host.to_string() } else { format!("{host}: {}", log.source) }.into();
        self.terminal().log(&log);
    }

    pub fn end(&self, host: &Host, error: Option<&anyhow::Error>) {
        let terminal = self.terminal();
        terminal.clear();
        match error {
            Some(error) if error.is::<kukla_compiler::Error>() => {
                tracing::error!("{host}: could not compile a catalog");
                output::fail(error);
            }
            Some(error) => tracing::error!("{host}: {error:#}"),
            None => {}
        }
    }

    fn terminal(&self) -> MutexGuard<'_, Terminal> {
        self.0.lock()
    }
}

pub fn row(host: &Host, outcome: &Outcome) -> Row {
    let name = host.to_string();
    match outcome {
        Outcome::Ran(tally) => Row::ran(name, *tally),
        Outcome::Failed(reason) => Row::without_run(name, "failed", reason),
        // ssh ends with its verdict, after any banner. Our own errors begin with theirs.
        Outcome::Unreachable(reason) => {
            Row::without_run(name, "unreachable", reason.lines().last().unwrap_or_default())
        }
        Outcome::CannotRun(reason) => Row::without_run(name, "cannot run", reason),
        Outcome::NotTried => Row::not_tried(name),
    }
}
