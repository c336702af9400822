//! What outlasts a call: a function's instance variables, and a Hiera backend's cache.
//!
//! The host keeps them as plain values. Each is fetched when it is first used, and saved before any call out and at
//! the end. So a call that goes to a worker before that has changed nothing.

use kukla_model::Value;

use super::eval::{Outcome, Vm, unsure};
use super::value::{Object, Val};
use crate::{Kept, Store};

pub struct Entry<'a> {
    store: Store,
    key: Value,
    /// As the host has it.
    known: Kept,
    object: Option<Val<'a>>,
    is_assigned: bool,
}

impl<'a> Vm<'a> {
    pub fn recall(&self, store: Store, key: Value) -> Outcome<'a, Option<Val<'a>>> {
        self.with_entry(store, key, |entry| match entry.known {
            Kept::Object if entry.object.is_none() => Err(unsure("an object that is kept from call to call")),
            _ => Ok(entry.object),
        })
    }

    pub fn keep(&self, store: Store, key: Value, value: Val<'a>) -> Outcome<'a> {
        self.with_entry(store, key, |entry| {
            (entry.object, entry.is_assigned) = (Some(value), true);
            Ok(value)
        })
    }

    fn with_entry<T>(
        &self,
        store: Store,
        key: Value,
        run: impl FnOnce(&mut Entry<'a>) -> Outcome<'a, T>,
    ) -> Outcome<'a, T> {
        let mut entries = self.world.kept.borrow_mut();
        self.spend(entries.len() / 8);
        if let Some(entry) = entries.iter_mut().find(|entry| entry.store == store && entry.key == key) {
            return run(entry);
        }
        let known = self.with_host(|host| host.kept(store, &key));
        let object = match &known {
            Kept::InWorker => return Err(unsure("state that a worker has")),
            Kept::Value(value) => Some(self.import(value, false)),
            Kept::Nothing | Kept::Object => None,
        };
        run(entries.push_mut(Entry { store, key, known, object, is_assigned: false }))
    }

    /// Whether the call so far depends on nothing that is kept, but for the absence of this key from the cache.
    pub fn recalled_only(&self, key: Option<&Value>) -> bool {
        let is_absent = |entry: &Entry| entry.object.is_none() && matches!(entry.known, Kept::Nothing);
        let entries = self.world.kept.borrow();
        entries.iter().all(|entry| entry.store == Store::Cache && Some(&entry.key) == key && is_absent(entry))
    }

    /// Whether the call so far has neither found nor kept anything.
    pub fn recalled_nothing(&self) -> bool {
        self.world.kept.borrow().iter().all(|entry| entry.object.is_none() && matches!(entry.known, Kept::Nothing))
    }

    pub fn save_kept(&self) -> Outcome<'a, ()> {
        for entry in self.world.kept.borrow_mut().iter_mut() {
            let may_differ = std::mem::take(&mut entry.is_assigned) || self.variables.ever_changed();
            let Some(object) = entry.object.filter(|_| may_differ) else { continue };
            let now = if self.is_data(object)? { Kept::Value(self.export(object)?) } else { Kept::Object };
            if !is_same(&entry.known, &now) {
                self.with_host(|host| host.keep(entry.store, entry.key.clone(), now.clone()));
                entry.known = now;
            }
        }
        Ok(())
    }

    /// A call out may have run the same function.
    pub fn check_kept(&self) -> Outcome<'a, ()> {
        self.world.scratch.borrow_mut().clear();
        let mut is_lost = false;
        self.world.kept.borrow_mut().retain(|entry| {
            let is_current = is_same(&entry.known, &self.with_host(|host| host.kept(entry.store, &entry.key)));
            is_lost |= !is_current && entry.object.is_some_and(|object| object.marks().is_some());
            is_current
        });
        if is_lost { Err(unsure("state that a nested call changed")) } else { Ok(()) }
    }

    /// Whether a value is the same after its way through Puppet's.
    pub fn is_data(&self, value: Val<'a>) -> Outcome<'a, bool> {
        let parts: Vec<_> = match value {
            Val::Array(list) => list.items.get().map(|items| items.borrow().clone()).unwrap_or_default(),
            Val::Hash(table) if !table.default.get().is_nil() || table.default_block.get().is_some() => {
                return Ok(false);
            }
            Val::Hash(table) => {
                table.entries.get().map(|it| it.borrow().values().copied().collect()).unwrap_or_default()
            }
            Val::Regex(pattern) => return Ok(pattern.flags.is_empty()),
            Val::Object(object) => return Ok(matches!(object, Object::Foreign(_))),
            Val::Class(_) | Val::Module(_) | Val::Output => return Ok(false),
            _ => return Ok(true),
        };
        for part in parts {
            if !self.nested(|| self.is_data(part))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn is_same(a: &Kept, b: &Kept) -> bool {
    match (a, b) {
        (Kept::Value(a), Kept::Value(b)) => a.is_same_object(b),
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
