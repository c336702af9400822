//! A push as it goes, and its closing table.

use std::io;

use kukla_agent::push::{Answer, Event, Execution, Host, HostResult};
use kukla_agent::transaction::{Observer, Terminal};
use kukla_model::Map;
use kukla_model::report::{Level, Log};
use kukla_model::settings::Settings;
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value as Json;

use super::Format;
use super::outcomes::{Message, Row};
use crate::output::{self, Tint};

/// The hosts' runs, woven together line by line.
pub struct Progress {
    terminal: Mutex<Terminal>,
    format: Format,
    /// Kept only for JSON.
    messages: Mutex<Map<Host, Vec<Message>>>,
}

impl Progress {
    pub fn new(settings: &Settings, format: Format) -> Self {
        Self { terminal: Terminal::new(settings).into(), format, messages: Mutex::default() }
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
            Event::Log(log) => {
                if self.format == Format::Json {
                    let message =
                        Message { level: log.level, source: log.source.clone(), message: log.message.clone() };
                    self.messages.lock().entry(host.clone()).or_default().push(message);
                }
                log
            }
        };
        log.source = if log.source == "Puppet" { host.to_string() } else { format!("{host}: {}", log.source) }.into();
        self.terminal().log(&log);
    }

    pub fn end(&self, host: &Host, ending: &anyhow::Result<HostResult>) {
        let terminal = self.terminal();
        terminal.clear();
        match ending {
            Err(error) if error.is::<kukla_compiler::Error>() => {
                tracing::error!("{host}: could not compile a catalog");
                output::fail(error);
            }
            Err(error) => tracing::error!("{host}: {error:#}"),
            // A reader that has gone is noticed at the closing table.
            Ok(HostResult::Executed(execution)) if self.format == Format::Text => _ = print_output(host, execution),
            Ok(_) => {}
        }
    }

    pub fn row(&self, host: &Host, outcome: HostResult) -> Row {
        Row { messages: self.messages.lock().swap_remove(host).unwrap_or_default(), ..row(host, outcome) }
    }

    fn terminal(&self) -> MutexGuard<'_, Terminal> {
        self.terminal.lock()
    }
}

/// A host's output in one piece, below its name.
fn print_output(host: &Host, execution: &Execution) -> io::Result<()> {
    let answer = match &execution.answer {
        Answer::Stdout(text) => text.clone(),
        Answer::Value(result) => task_result(result),
    };
    let mut lines = vec![(if execution.error.is_some() { Tint::Red } else { Tint::Green }, format!("{host}:"))];
    lines.extend(answer.lines().map(|line| (Tint::Plain, format!("  {line}"))));
    lines.extend(execution.stderr.lines().map(|line| (Tint::Yellow, format!("  stderr: {line}"))));
    lines.extend(execution.error.iter().flat_map(|it| it.lines()).map(|line| (Tint::Red, format!("  error: {line}"))));
    lines.push((Tint::Plain, String::new()));
    output::print_tinted(&lines)
}

/// Plain output is shown as it is, and the rest as JSON. The error has a line of its own.
fn task_result(result: &Json) -> String {
    let mut rest = result.as_object().cloned().unwrap_or_default();
    rest.shift_remove("_error");
    let mut text = String::new();
    if let Some(Json::String(output)) = rest.get("_output") {
        text.extend(output.lines().flat_map(|line| [line, "\n"]));
        rest.shift_remove("_output");
    }
    if rest.is_empty() { text } else { format!("{text}{:#}", Json::Object(rest)) }
}

fn row(host: &Host, outcome: HostResult) -> Row {
    let name = host.to_string();
    match outcome {
        HostResult::Ran(tally) => Row::ran(name, tally),
        HostResult::Executed(execution) => Row::executed(name, execution),
        HostResult::Failed(reason) => Row::without_run(name, "failed", &reason),
        // ssh ends with its verdict, after any banner. Our own errors begin with theirs.
        HostResult::Unreachable(reason) => {
            Row::without_run(name, "unreachable", reason.lines().last().unwrap_or_default())
        }
        HostResult::CannotRun(reason) => Row::without_run(name, "cannot run", &reason),
        HostResult::NotTried => Row::not_tried(name),
    }
}
