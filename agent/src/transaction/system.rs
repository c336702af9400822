//! What the providers of one run share: the caller's context, the log, and state that was read in bulk.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use kukla_model::report::{Level, Log};
use kukla_model::{Map, Set, Str, Value};

use super::Context;

pub struct System<'a> {
    pub context: &'a Context<'a>,
    /// Messages that wait for the engine to attribute them to the resource at hand.
    messages: RefCell<Vec<(Level, String)>>,
    prefetched: Cache,
    kept: Cache,
    groups: RefCell<Map<&'static str, Set<Str>>>,
    pub(super) logs: RefCell<Vec<Log>>,
}

impl<'a> System<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            messages: RefCell::default(),
            prefetched: Cache::default(),
            kept: Cache::default(),
            groups: RefCell::default(),
            logs: RefCell::default(),
        }
    }

    /// Logs a message about the resource at hand.
    pub fn log(&self, level: Level, message: impl Into<String>) {
        self.messages.borrow_mut().push((level, message.into()));
    }

    /// A fact by its dotted path, such as `os.family`.
    pub fn fact(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(self.context.facts, Value::get)
    }

    /// State that is read once for many resources. It is read again after anything on the system has been changed.
    pub fn prefetched<T: 'static>(&self, key: &str, read: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        self.prefetched.get(key, read)
    }

    /// Something that is made once for the whole run.
    pub fn kept<T: 'static>(&self, key: &str, make: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        self.kept.get(key, make)
    }

    /// Notes, during validation, a name that will be asked about, so that one question can cover its whole group.
    pub fn enrol(&self, group: &'static str, name: &Str) {
        self.groups.borrow_mut().entry(group).or_default().insert(name.clone());
    }

    pub fn enrolled(&self, group: &str) -> Vec<Str> {
        self.groups.borrow().get(group).into_iter().flatten().cloned().collect()
    }

    pub fn forget_prefetched(&self) {
        self.prefetched.0.borrow_mut().clear();
    }

    pub fn take_messages(&self) -> Vec<(Level, String)> {
        self.messages.take()
    }

    /// Hands a finished message to the observer and the report.
    pub fn publish(&self, log: Log) {
        if log.level >= self.context.options.log_level {
            self.context.observer.log(&log);
            self.logs.borrow_mut().push(log);
        }
    }
}

/// Values by their type and a key.
#[derive(Default)]
struct Cache(RefCell<Map<CacheKey, Rc<dyn Any>>>);

type CacheKey = (TypeId, Str);

impl Cache {
    fn get<T: 'static>(&self, key: &str, read: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        let key = (TypeId::of::<T>(), Str::from(key));
        let known = self.0.borrow().get(&key).cloned();
        if let Some(known) = known.and_then(|known| known.downcast().ok()) {
            return Ok(known);
        }
        let state = Rc::new(read()?);
        self.0.borrow_mut().insert(key, state.clone());
        Ok(state)
    }
}
