//! A push as it goes, and its closing table.

use kukla_agent::push::{Event, Host, Outcome, Tally};
use kukla_agent::transaction::{Observer, Terminal};
use kukla_model::report::{Level, Log};
use kukla_model::settings::Settings;
use kukla_system::terminal::printable;
use parking_lot::{Mutex, MutexGuard};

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

pub fn table(hosts: &[Host], outcomes: &[Outcome]) -> String {
    let names: Vec<_> = hosts.iter().map(Host::to_string).collect();
    let width = names.iter().map(String::len).fold("Host".len(), usize::max);
    let mut lines =
        vec![format!("{:width$}  {:12}  Resources  Changed  Would change  Failed  Skipped", "Host", "Result")];
    for (name, outcome) in names.iter().zip(outcomes) {
        lines.push(format!("{name:width$}  {:12}  {}", result(outcome), details(outcome)).trim_end().into());
    }
    lines.join("\n")
}

fn result(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Failed(_) | Outcome::Ran(Tally { succeeded: false, .. }) => "failed",
        Outcome::Ran(Tally { changed: 1.., .. }) => "changed",
        Outcome::Ran(Tally { pending: 1.., .. }) => "would change",
        Outcome::Ran(_) => "unchanged",
        Outcome::Unreachable(_) => "unreachable",
        Outcome::CannotRun(_) => "cannot run",
        Outcome::NotTried => "not tried",
    }
}

fn details(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Ran(Tally { total, changed, pending, failed, skipped, .. }) => {
            format!("{total:9}  {changed:7}  {pending:12}  {failed:6}  {skipped:7}")
        }
        // ssh ends with its verdict, after any banner. Our own errors begin with theirs.
        Outcome::Unreachable(reason) => printable(reason.lines().last().unwrap_or_default()).into(),
        Outcome::Failed(reason) | Outcome::CannotRun(reason) => {
            printable(reason.lines().next().unwrap_or_default()).into()
        }
        Outcome::NotTried => "an earlier batch had failures".into(),
    }
}
