//! Works through many nodes on all cores.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stderr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::{Result, ensure};
use globset::{Glob, GlobSet};
use kukla_compiler::STACK_SIZE;
use kukla_compiler::message::{Level, Message};
use kukla_model::Set;
use parking_lot::Mutex;

use super::{Fleet, KnownNode, page};

/// Code that puts each node's name into a warning must not bury the result.
const MAX_WARNINGS: usize = 50;

pub struct Batch {
    pub nodes: Vec<KnownNode>,
    threads: usize,
}

/// Logs each warning once, however many compiles give it.
#[derive(Default)]
pub struct Warnings(Mutex<Set<String>>);

impl Fleet {
    /// The known nodes whose names match one of the patterns, or all of them if there is no pattern.
    pub fn batch(&self, patterns: &[Glob]) -> Result<Batch> {
        let (mut nodes, wanted) = (self.known()?, GlobSet::new(patterns)?);
        ensure!(!nodes.is_empty(), "{} has the facts of no node", self.origin());
        nodes.retain(|known| patterns.is_empty() || wanted.is_match(known.name.as_str()));
        ensure!(!nodes.is_empty(), "no node in {} has such a name", self.origin());
        tracing::info!("facts are from {}", self.origin());
        Ok(self.batch_of(nodes))
    }

    /// All known nodes, even if there are none.
    pub fn whole_batch(&self) -> Result<Batch> {
        Ok(self.batch_of(self.known()?))
    }

    fn batch_of(&self, mut nodes: Vec<KnownNode>) -> Batch {
        let threads = match self.settings.compile_threads {
            0 => thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        if let Ok(Some(source)) = self.master_data.source() {
            page::assign(&mut nodes, source.page_size(), threads);
        }
        Batch { nodes, threads }
    }
}

impl Batch {
    /// Hands each node's result to `take` in the order of the nodes, as soon as it can, so that few are held at once.
    pub fn run<T: Send>(
        &self,
        job: impl Fn(&KnownNode) -> T + Sync,
        mut take: impl FnMut(&KnownNode, T),
    ) -> Result<()> {
        let (next, job) = (&AtomicUsize::new(0), &job);
        let (sender, results) = mpsc::sync_channel(self.threads);
        thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, self.threads.min(self.nodes.len())) {
                thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || {
                    let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                    let mut nodes = indexes.map_while(|index| Some((index, self.nodes.get(index)?)));
                    nodes.all(|(index, known)| sender.send((index, known, job(known))).is_ok());
                })?;
            }
            let (mut early, mut done) = (BTreeMap::new(), 0);
            for (index, known, result) in results {
                early.insert(index, (known, result));
                while let Some((known, result)) = early.remove(&done) {
                    take(known, result);
                    done += 1;
                }
                self.show_progress(done);
            }
            Ok(())
        })
    }

    /// The cursor stays at the start of the line, where a warning overwrites the bar.
    fn show_progress(&self, done: usize) {
        const WIDTH: usize = 30;
        let total = self.nodes.len();
        if stderr().is_terminal() {
            let bar = format!("[{:WIDTH$}] {done}/{total}", "=".repeat(WIDTH * done / total));
            eprint!("{}\x1b[K\r", if done < total { &bar } else { "" });
        }
    }
}

impl Warnings {
    pub fn note(&self, message: &Message) {
        if message.level >= Level::Warning {
            let mut seen = self.0.lock();
            if seen.len() < MAX_WARNINGS && seen.insert(message.text.clone()) {
                message.trace();
                if seen.len() == MAX_WARNINGS {
                    tracing::warn!("further warnings are left out");
                }
            }
        }
    }
}
