//! Runs on request, as they go and as they ended.

use kukla_agent::transaction::{Observer, Terminal};
use kukla_master::runs::{Ending, Progress};
use kukla_model::Set;
use kukla_model::report::{Level, Log};
use kukla_model::settings::Settings;

use super::outcomes::Row;

/// A line for each node as it ends, and on a terminal, one below them that counts.
pub struct Ticker {
    terminal: Terminal,
    total: usize,
    running: Set<String>,
    ended: Set<String>,
}

impl Ticker {
    pub fn new(settings: &Settings, total: usize) -> Self {
        Self { terminal: Terminal::new(settings), total, running: Set::default(), ended: Set::default() }
    }

    pub fn show(&mut self, node: &str, progress: &Progress) {
        if progress.is_over() {
            self.running.swap_remove(node);
            self.ended.insert(node.into());
            let row = row(node, progress);
            let level = if row.detailed_code() < 4 { Level::Notice } else { Level::Warning };
            let message = format!("[{}/{}] {node}: {}", self.ended.len(), self.total, row.result);
            self.terminal.log(&Log::new(level, message));
        } else {
            self.running.insert(node.into());
            self.terminal.log(&Log::new(Level::Info, format!("{node}: started")));
        }
        if let Some(first) = self.running.first() {
            let text = format!("{} running, such as {first}", self.running.len());
            self.terminal.started(&text, self.ended.len(), self.total);
        }
    }
}

pub fn row(node: &str, progress: &Progress) -> Row {
    let name = node.to_owned();
    match progress {
        Progress::Ended(Ending::Ran { tally, error }) => Row { error: error.clone(), ..Row::ran(name, *tally) },
        Progress::Ended(Ending::Refused(reason)) => Row::without_run(name, "refused", reason),
        Progress::Asked | Progress::NotWaiting => {
            Row::without_run(name, "not waiting", "no periodic kukla agent of this name is connected to a master")
        }
        Progress::Running | Progress::Lost => Row::without_run(name, "lost", "its agent was woken, then fell silent"),
    }
}
