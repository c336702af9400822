//! Modules' Ruby facts. Each group of them is run at most once: in the interpreter where that is exact, else on a plain
//! `ruby`, and on Puppet's library only if it calls for that.

mod interpreted;
mod plain;
mod plan;
mod puppet;
mod questions;

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use kukla_model::facts::{Freshness, Pattern};
use kukla_model::report::Level;
use kukla_model::settings::Settings;
use kukla_model::value::Key;
use kukla_model::{Hash, Str, Value};
use kukla_ruby::worker::WorkerError;
use kukla_system::deadline::{self, Deadline};
use plan::Group;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::config::Config;
use super::side_by_side;
use super::tree::Tree;
use crate::plugins::{Helper, Plugins};

/// Facter's API, which the interpreter and a plain `ruby` both run.
const FACTER: [(&str, &str); 4] = [
    ("facter/api", include_str!("../../../helper/facter/api.rb")),
    ("facter/resolution", include_str!("../../../helper/facter/resolution.rb")),
    ("facter/puppet", include_str!("../../../helper/facter/puppet.rb")),
    ("facter/collection", include_str!("../../../helper/facter/collection.rb")),
];

/// What a fact may `require` of Facter and Puppet, and still be run on [`FACTER`].
const PROVIDED: [&str; 9] = [
    "facter",
    "facter/core/execution",
    "facter/util/resolution",
    "puppet",
    "puppet/type",
    "puppet/type/package",
    "puppet/type/service",
    "puppet/util",
    "puppet/util/package",
];

pub(super) struct CustomFacts {
    groups: Vec<Group>,
    /// For each group, a hash of its facts, or why it cannot be run.
    outcomes: Vec<OnceCell<Result<Value, Str>>>,
    /// The groups that override core facts or have unknown names. Every run gathers them.
    eager: Vec<usize>,
    core: Tree,
    /// The facts that no Ruby is to be run for. One that does not exist is undef.
    settled: RefCell<Hash>,
    config: Config,
    cache: Cache,
    helper: Rc<Helper>,
}

/// The argument of `Kukla::Collection.resolve`.
#[derive(Clone, Copy, Serialize)]
struct Request<'a> {
    groups: &'a [Group],
    wanted: &'a [usize],
    core: &'a Value,
    settled: &'a Value,
    puppet: &'a Value,
    libraries: &'a [PathBuf],
    provided: &'a [&'a str],
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    facts: Value,
    /// Those of other groups that were gathered on the way.
    read: Value,
    /// Those that had symbols, which are text here. Ruby code that reads one of them later must gather it again.
    symbolic: Vec<Str>,
    logs: Vec<(Level, String)>,
}

impl CustomFacts {
    pub fn new(
        settings: &Settings,
        plugins: &Plugins,
        core: Tree,
        external: &Tree,
        config: Config,
        cache: Cache,
    ) -> Self {
        let helper = plugins.helper();
        let files = if settings.ruby_facts { plugins.fact_files(&config.ruby_folders) } else { Vec::new() };
        let groups = plan::groups(&files, &helper.libraries);
        let mut settled: Hash = cache.facts().into_iter().map(|(name, value)| (name.into(), value)).collect();
        settled.extend(external.hash().clone());
        let blocked = groups.iter().flat_map(|group| &group.names).filter(|name| config.blocks(&name.0));
        let blocked = blocked.map(|name| name.0.as_str()).chain(config.blocklist.iter().map(String::as_str));
        settled.extend(blocked.map(|name| (name.into(), Value::Undef)));
        let overrides = |group: &Group| core.hash().keys().filter_map(Value::as_str).any(|name| group.covers(name));
        let eager = groups.iter().positions(overrides).collect();
        helper.know_facts(core.clone().into(), files);
        helper.settle_facts(&settled);
        let outcomes = groups.iter().map(|_| OnceCell::new()).collect();
        Self { groups, outcomes, eager, core, settled: settled.into(), config, cache, helper }
    }

    /// Gathers the groups that cannot wait, and puts their facts among these.
    pub fn override_core(&self, facts: &mut Tree) -> Result<()> {
        let open: Vec<_> = self.groups.iter().positions(Group::is_open).collect();
        self.run(&open);
        self.run(&self.eager);
        for &position in &self.eager {
            match self.outcome(position) {
                Ok(found) => facts.extend(found.as_hash().cloned().unwrap_or_default().into()),
                Err(reason) => bail!("{reason}"),
            }
        }
        self.cache.keep(facts);
        Ok(())
    }

    /// The facts of the group that may have this one.
    pub fn group_of(&self, name: &str) -> Option<&Result<Value, Str>> {
        self.lazy().find(|&position| self.groups[position].covers(name)).map(|position| self.outcome(position))
    }

    pub fn gather(&self, is_wanted: impl Fn(&Pattern) -> bool) {
        self.run(&self.lazy().filter(|&position| self.groups[position].names.iter().any(&is_wanted)).collect_vec());
    }

    pub fn gathered(&self) -> Hash {
        let found = self.lazy().filter_map(|position| self.outcomes[position].get()?.as_ref().ok()?.as_hash());
        found.flat_map(Hash::clone).collect()
    }

    pub fn failures(&self) -> impl Iterator<Item = &Str> {
        self.outcomes.iter().filter_map(|outcome| outcome.get()?.as_ref().err()).unique()
    }

    pub fn freshness(&self) -> Freshness {
        let mut freshness = Freshness::default();
        for position in self.lazy() {
            let is_fresh = self.outcomes[position].get().is_some_and(Result::is_ok);
            for name in &self.groups[position].names {
                let list = if is_fresh || self.is_settled(name) { &mut freshness.fresh } else { &mut freshness.stale };
                list.push(name.clone());
            }
        }
        freshness
    }

    fn lazy(&self) -> impl Iterator<Item = usize> {
        (0..self.groups.len()).filter(|position| !self.eager.contains(position))
    }

    fn is_settled(&self, name: &Pattern) -> bool {
        self.settled.borrow().contains_key(&Key(&name.0))
    }

    fn outcome(&self, position: usize) -> &Result<Value, Str> {
        self.run(&[position]);
        self.outcomes[position].get_or_init(|| Ok(Hash::default().into()))
    }

    /// Gives each of these groups its outcome. One whose facts are all settled needs none.
    fn run(&self, wanted: &[usize]) {
        let is_pending = |&position: &usize| {
            self.outcomes[position].get().is_none() && !self.groups[position].names.iter().all(|it| self.is_settled(it))
        };
        let by_circle = wanted.iter().copied().filter(is_pending).into_group_map_by(|&it| self.groups[it].circle);
        let batches: Vec<_> = by_circle.into_values().sorted().collect();
        if batches.is_empty() {
            return;
        }
        let limit = self.helper.settings.runtimeout;
        let _deadline = Deadline::within(limit);
        let request = Request {
            groups: &self.groups,
            wanted: &[],
            core: &self.core.clone().into(),
            settled: &self.settled.borrow().clone().into(),
            puppet: &puppet::state(&self.helper, &self.core),
            libraries: &self.helper.libraries,
            provided: &PROVIDED,
        };
        let answers = side_by_side::map(&batches, |wanted| without_library(Request { wanted, ..request }, limit));
        for (batch, answer) in batches.iter().zip(answers) {
            match answer.or_else(|error| self.on_library(batch, error)) {
                Ok(answer) => self.accept(batch, answer),
                Err(error) if batch.len() == 1 || deadline::check().is_err() => self.refuse(batch, &error),
                Err(_) => {
                    for alone in batch.chunks(1) {
                        self.run(alone);
                    }
                }
            }
        }
    }

    fn on_library(&self, batch: &[usize], reason: anyhow::Error) -> Result<Answer> {
        if deadline::check().is_err() || matches!(reason.downcast_ref(), Some(WorkerError::NoRuby)) {
            return Err(reason);
        }
        tracing::trace!("Facts need Puppet's library: {reason:#}");
        let groups: Vec<_> = batch.iter().map(|&position| &self.groups[position]).collect();
        let answer = self.helper.ask(("facts", groups, Value::from(self.settled.borrow().clone())));
        let answer = answer.with_context(|| format!("{reason:#}"))?;
        Ok(Answer { logs: self.helper.take_logs(), ..answer })
    }

    fn accept(&self, batch: &[usize], answer: Answer) {
        for (level, message) in answer.logs {
            self.helper.show(level, message);
        }
        for (position, group) in self.groups.iter().enumerate().filter(|(it, _)| self.outcomes[*it].get().is_none()) {
            if batch.contains(&position) {
                self.settle(position, &answer.facts);
            } else if group.names.iter().all(|name| answer.read.get(&name.0).is_some()) {
                self.settle(position, &answer.read);
            }
        }
        for name in &answer.symbolic {
            self.settled.borrow_mut().shift_remove(&Key(name));
        }
        self.helper.settle_facts(&self.settled.borrow());
    }

    fn settle(&self, position: usize, found: &Value) {
        let (mut own, mut settled) = (Tree::default(), self.settled.borrow_mut());
        for (key, value) in found.as_hash().into_iter().flatten() {
            let name = key.as_str().unwrap_or_default();
            if self.groups[position].covers(name) && !settled.contains_key(key) {
                settled.insert(key.clone(), value.clone());
                own.insert_as_sent(name, value);
            }
        }
        let own = self.config.unblocked(own);
        self.cache.keep(&own);
        self.outcomes[position].get_or_init(|| Ok(own.into()));
    }

    fn refuse(&self, batch: &[usize], error: &anyhow::Error) {
        for &position in batch {
            let files = self.groups[position].files.iter().map(|file| file.display()).join(", ");
            let reason =
                format!("cannot run the Ruby facts in {files} (`ruby_facts = false` goes on without them): {error:#}");
            self.outcomes[position].get_or_init(|| Err(reason.into()));
        }
    }
}

fn without_library(request: Request, limit: Duration) -> Result<Answer> {
    let answer = interpreted::resolve(request).or_else(|reason| {
        deadline::check()?;
        tracing::trace!("Starting Ruby for facts: {reason:#}");
        plain::resolve(request, limit).map_err(|error| error.context(reason))
    })?;
    // A command that was ended gave no value.
    deadline::check()?;
    Ok(answer)
}
