//! Which of its costly facts a node's compile read. Our agent gathers only those before it asks again.

use std::cell::Cell;

use kukla_compiler::node::FactSource;
use kukla_model::facts::{Freshness, as_variable};
use kukla_model::settings::NodeTerminus;
use kukla_model::{Map, Str, Value};

use crate::Master;

pub struct FactReads {
    facts: Value,
    /// Each with its position in `is_read`, where the fresh ones come first.
    names: Map<Str, usize>,
    prefixes: Vec<(Str, usize)>,
    is_read: Vec<Cell<bool>>,
    fresh_count: usize,
    has_read_stale: Cell<bool>,
}

impl Master {
    /// Not where facts are also read out of a compile's sight: by a classifier, or by other nodes' queries.
    pub(crate) fn takes_stale_facts(&self) -> bool {
        self.config.settings.node_terminus == NodeTerminus::Plain && !self.store.may_give_facts_to_code()
    }
}

impl FactReads {
    pub fn new(facts: Value, freshness: &Freshness) -> Self {
        let (mut names, mut prefixes, mut is_read) = (Map::default(), Vec::new(), Vec::new());
        for (position, pattern) in freshness.fresh.iter().chain(&freshness.stale).enumerate() {
            is_read.push(Cell::new(false));
            match pattern.prefix() {
                Some(prefix) => prefixes.push((as_variable(prefix).as_ref().into(), position)),
                // Where two have one spelling, the stale one stays.
                None => _ = names.insert(as_variable(&pattern.0).as_ref().into(), position),
            }
        }
        Self { facts, names, prefixes, is_read, fresh_count: freshness.fresh.len(), has_read_stale: false.into() }
    }

    pub fn has_read_stale(&self) -> bool {
        self.has_read_stale.get()
    }

    /// The value of [`kukla_model::facts::READ_HEADER`].
    pub fn header(&self) -> String {
        let read = (0..self.fresh_count).filter(|&position| self.is_read[position].get());
        read.map(|position| position.to_string()).collect::<Vec<_>>().join(",")
    }

    fn note(&self, position: usize) {
        self.is_read[position].set(true);
        self.has_read_stale.update(|has| has || position >= self.fresh_count);
    }
}

impl FactSource for FactReads {
    fn with(&self, name: &str) -> &Value {
        let name = as_variable(name);
        let started = self.prefixes.iter().filter(|(prefix, _)| name.starts_with(prefix.as_str()));
        for &position in started.map(|(_, position)| position).chain(self.names.get(&*name)) {
            self.note(position);
        }
        &self.facts
    }

    fn all(&self) -> &Value {
        for position in 0..self.is_read.len() {
            self.note(position);
        }
        &self.facts
    }

    fn check(&self) -> kukla_compiler::Result<()> {
        if self.has_read_stale() { Err(kukla_compiler::Error::new("the code reads a stale fact")) } else { Ok(()) }
    }
}
