//! Shows a run to a person: the log, a line of progress on a terminal, and a summary.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use itertools::Itertools;
use kukla_model::report::{Level, Log, Report};
use kukla_model::settings::{LogFormat, Settings};
use kukla_ruby::format::to_s;
use kukla_system::terminal::printable;

use super::Observer;

/// Quick resources do not each get a frame, or drawing would cost more than the run.
const FRAME: Duration = Duration::from_millis(50);
const PROGRESS_WIDTH: usize = 78;
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Terminal {
    is_interactive: bool,
    summarize: bool,
    /// When the line of progress was drawn, while it is on the screen.
    drawn: Cell<Option<Instant>>,
}

impl Terminal {
    pub fn new(settings: &Settings) -> Self {
        let is_interactive = io::stderr().is_terminal() && settings.log_format == LogFormat::Text;
        Self { is_interactive, summarize: settings.summarize, drawn: Cell::new(None) }
    }

    /// Ends the run's output: with every figure if `summarize` is set, else with one line on a terminal.
    pub fn summarize(&self, report: &Report) {
        self.clear();
        if self.summarize {
            // A reader that has gone wants no summary.
            let _ = io::stdout().write_all(figures(report).as_bytes());
        } else if self.is_interactive && report.transaction_completed {
            draw(&format!("{}\n", summary(report)));
        }
    }

    /// Takes the line of progress off the screen.
    pub fn clear(&self) {
        if self.drawn.take().is_some() {
            draw(CLEAR_LINE);
        }
    }
}

impl Observer for Terminal {
    fn log(&self, log: &Log) {
        self.clear();
        let source = if log.source == "Puppet" { String::new() } else { format!("{}: ", log.source) };
        let message = log.message.trim_end();
        match (log.level, &log.file, log.line) {
            (Level::Debug, ..) => tracing::trace!("{source}{message}"),
            (Level::Info, ..) => tracing::debug!("{source}{message}"),
            (Level::Notice, ..) => tracing::info!("{source}{message}"),
            (Level::Warning, ..) => tracing::warn!("{source}{message}"),
            (_, Some(file), Some(line)) => tracing::error!("{source}{message} ({file}:{line})"),
            _ => tracing::error!("{source}{message}"),
        }
    }

    fn started(&self, reference: &str, done: usize, total: usize) {
        let may_be_slow = !reference.starts_with("File[");
        if self.is_interactive && (may_be_slow || self.drawn.get().is_none_or(|drawn| drawn.elapsed() > FRAME)) {
            let line = format!("[{}/{total}] {}", done + 1, printable(reference).replace(['\n', '\t'], " "));
            draw(&format!("{CLEAR_LINE}{}", line.chars().take(PROGRESS_WIDTH).collect::<String>()));
            self.drawn.set(Some(Instant::now()));
        }
    }
}

fn draw(text: &str) {
    // With standard error closed there is nobody to show it to.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// `12 resources: 2 changed, 1 failed`.
fn summary(report: &Report) -> String {
    let count = |name| report.count("resources", name);
    let pending =
        report.resource_statuses.values().filter(|status| status.out_of_sync && !status.changed && !status.failed);
    let counts = [
        (count("changed"), "changed"),
        (i64::try_from(pending.count()).unwrap_or(i64::MAX), "would change"),
        (count("restarted"), "refreshed"),
        (count("failed"), "failed"),
        (count("skipped"), "skipped"),
    ];
    let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).join(", ");
    let noun = if count("total") == 1 { "resource" } else { "resources" };
    format!("{} {noun}: {}", count("total"), if parts.is_empty() { "nothing to change" } else { &parts })
}

fn figures(report: &Report) -> String {
    let mut text = String::new();
    for metric in report.metrics.values().sorted_by_key(|metric| &metric.name) {
        text += &format!("{}:\n", metric.label);
        for (_, label, value) in metric.values.iter().filter(|(.., value)| value.as_int() != Some(0)) {
            let figure = match value {
                kukla_model::Value::Float(seconds) => format!("{seconds:.2}"),
                other => to_s(other).to_string(),
            };
            text += &format!("   {:>15} {figure}\n", format!("{label}:"));
        }
    }
    text
}
