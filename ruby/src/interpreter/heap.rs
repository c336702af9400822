//! Makes Ruby values, and converts between them and Puppet's.
//!
//! A Puppet array or hash becomes one Ruby object however often it is reached, so aliases see each other's changes.
//! Converting back gives the very same Puppet value unless something in it has changed.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use kukla_model::yaml::Foreign;
use kukla_model::{Hash, Map, Str, Value};
use typed_arena::Arena;

use super::Script;
use super::eval::{Frame, Outcome, Vm, unsure};
use super::module::{Module, Nesting};
use super::tree::Pattern;
use super::value::{Entries, List, Marks, Object, Table, Text, Val};
use crate::format::Symbol;

#[derive(Default)]
pub struct Arenas<'a> {
    texts: Arena<Text>,
    lists: Arena<List<'a>>,
    tables: Arena<Table<'a>>,
    objects: Arena<Object<'a>>,
    patterns: Arena<Pattern>,
    names: Arena<u8>,
    pub frames: Arena<Frame<'a>>,
    pub slots: Arena<Cell<Val<'a>>>,
    code: OnceCell<CodeArenas<'a>>,
}

/// A template needs none of these.
#[derive(Default)]
pub struct CodeArenas<'a> {
    pub scripts: Arena<Arc<Script>>,
    pub modules: Arena<Module<'a>>,
    pub nestings: Arena<Nesting<'a>>,
}

impl<'a> Arenas<'a> {
    pub fn code(&self) -> &CodeArenas<'a> {
        self.code.get_or_init(CodeArenas::default)
    }
}

/// The Ruby object for each Puppet value, by address. Holding the Puppet value keeps its address from being reused.
pub type Identities<'a> = RefCell<Map<*const (), (Value, Val<'a>)>>;

/// Rust values that have an obvious Ruby value.
pub trait IntoVal<'a> {
    fn into_val(self, vm: &Vm<'a>) -> Val<'a>;
}

macro_rules! into_val {
    ($($source:ty => |$value:ident, $vm:pat_param| $convert:expr,)*) => {
        $(impl<'a> IntoVal<'a> for $source {
            fn into_val(self, $vm: &Vm<'a>) -> Val<'a> {
                let $value = self;
                $convert
            }
        })*
    };
}

into_val! {
    Val<'a> => |value, _| value,
    bool => |value, _| Val::Bool(value),
    i64 => |value, _| Val::Int(value),
    usize => |value, _| Val::Int(value as i64),
    f64 => |value, _| Val::Float(value),
    char => |value, vm| vm.make(Str::from(value)),
    &str => |value, vm| vm.make(Str::from(value)),
    String => |value, vm| vm.make(Str::from(value)),
    Pattern => |value, vm| Val::Regex(vm.arenas.patterns.alloc(value)),
    Object<'a> => |value, vm| {
        vm.spend(8);
        Val::Object(vm.arenas.objects.alloc(value))
    },
    &[Val<'a>] => |items, vm| vm.make(items.to_vec()),
    Str => |text, vm| {
        vm.spend(2 + text.len() / 16);
        Val::Str(vm.arenas.texts.alloc(Text { content: text.into(), ..Text::default() }))
    },
    Entries<'a> => |entries, vm| {
        vm.spend(4 + 2 * entries.len());
        Val::Hash(vm.arenas.tables.alloc(Table { entries: filled(entries), ..Table::default() }))
    },
}

impl<'a, T: IntoVal<'a>> IntoVal<'a> for Option<T> {
    fn into_val(self, vm: &Vm<'a>) -> Val<'a> {
        self.map_or(Val::Nil, |value| vm.make(value))
    }
}

impl<'a, T: IntoVal<'a>> IntoVal<'a> for Vec<T> {
    fn into_val(self, vm: &Vm<'a>) -> Val<'a> {
        vm.spend(2 + self.len());
        let items = filled(self.into_iter().map(|item| vm.make(item)).collect());
        Val::Array(vm.arenas.lists.alloc(List { items, ..List::default() }))
    }
}

fn filled<T>(content: T) -> OnceCell<RefCell<T>> {
    RefCell::new(content).into()
}

impl<'a> Vm<'a> {
    pub fn make(&self, value: impl IntoVal<'a>) -> Val<'a> {
        value.into_val(self)
    }

    pub fn symbol(&self, name: &str) -> Val<'a> {
        Val::Sym(self.name(name))
    }

    pub fn name(&self, name: &str) -> &'a str {
        self.spend(name.len() / 16);
        self.arenas.names.alloc_str(name)
    }

    pub fn import(&self, value: &Value, is_frozen: bool) -> Val<'a> {
        let marks = || Marks { is_frozen: is_frozen.into(), is_shared: true.into(), ..Marks::default() };
        match value {
            Value::Undef if self.is_puppet_3() => Val::Sym("undef"),
            Value::Undef => Val::Nil,
            Value::Default => Val::Sym("default"),
            Value::Bool(value) => Val::Bool(*value),
            Value::Int(value) => Val::Int(*value),
            Value::Float(value) => Val::Float(*value),
            Value::String(text) => {
                self.spend(2);
                Val::Str(self.arenas.texts.alloc(Text { marks: marks(), content: text.clone().into() }))
            }
            Value::Array(items) => self.identified(Arc::as_ptr(items).cast(), value, || {
                let origin = Some(items.clone()).into();
                Val::Array(self.arenas.lists.alloc(List { marks: marks(), origin, ..List::default() }))
            }),
            Value::Hash(entries) => self.identified(Arc::as_ptr(entries).cast(), value, || {
                let origin = Some(entries.clone()).into();
                Val::Hash(self.arenas.tables.alloc(Table { marks: marks(), origin, ..Table::default() }))
            }),
            Value::Regex(regex) => {
                self.make(Pattern { source: regex.source().into(), flags: Str::new(), regex: regex.clone() })
            }
            _ => match (value.as_rich(), value.as_rich()) {
                (Some(Symbol(name)), _) | (_, Some(Foreign::Symbol(name))) => self.symbol(name),
                _ if value.is_nil() => Val::Nil,
                _ => self.make(Object::Foreign(value.clone())),
            },
        }
    }

    fn identified(&self, address: *const (), value: &Value, make: impl FnOnce() -> Val<'a>) -> Val<'a> {
        self.identities.borrow_mut().entry(address).or_insert_with(|| (value.clone(), make())).1
    }

    /// A string has no address of its own, so one in a hash is known by its place there.
    fn import_entry(&self, table: &Table<'a>, value: &Value) -> Val<'a> {
        let import = || self.import(value, table.marks.is_frozen.get());
        match value {
            Value::String(_) => self.identified(std::ptr::from_ref(value).cast(), &Value::Undef, import),
            _ => import(),
        }
    }

    pub fn items(&self, list: &'a List<'a>) -> &'a RefCell<Vec<Val<'a>>> {
        list.items.get_or_init(|| {
            let origin = list.origin.borrow().clone().unwrap_or_default();
            origin.iter().map(|item| self.import(item, list.marks.is_frozen.get())).collect::<Vec<_>>().into()
        })
    }

    /// The items as they are now.
    pub fn snapshot(&self, list: &'a List<'a>) -> Vec<Val<'a>> {
        let items = self.items(list).borrow().clone();
        self.spend(items.len() / 8);
        items
    }

    /// `$facts`, where the host would rather be asked for each by itself.
    pub(super) fn awaited_facts(&self, variable: &str) -> Option<Val<'a>> {
        static IDENTITY: u8 = 0;
        variable.ends_with("facts").then(|| self.ask(|host| host.facts_for_key(variable, "")))??;
        Some(self.identified(std::ptr::from_ref(&IDENTITY).cast(), &Value::Undef, || {
            let marks = Marks { is_frozen: true.into(), is_shared: true.into(), ..Marks::default() };
            Val::Hash(self.arenas.tables.alloc(Table { marks, awaits_facts: true.into(), ..Table::default() }))
        }))
    }

    fn origin(&self, table: &Table<'a>) -> Option<Arc<Hash>> {
        if table.awaits_facts.take()
            && let Some(Value::Hash(facts)) = self.ask(|host| host.variable("::facts"))
        {
            table.origin.replace(Some(facts));
        }
        table.origin.borrow().clone()
    }

    pub fn entries(&self, table: &'a Table<'a>) -> &'a RefCell<Entries<'a>> {
        table.entries.get_or_init(|| {
            let origin = self.origin(table).unwrap_or_default();
            let entries = origin.iter().map(|(key, value)| (key.clone(), self.import_entry(table, value)));
            entries.collect::<Entries<'a>>().into()
        })
    }

    pub fn pairs(&self, table: &'a Table<'a>) -> Vec<[Val<'a>; 2]> {
        let entries = self.entries(table).borrow();
        self.spend(entries.len());
        entries.iter().map(|(key, value)| [self.import(key, key.as_str().is_some()), *value]).collect()
    }

    pub fn entry(&self, table: &'a Table<'a>, key: Val<'a>) -> Outcome<'a, Option<Val<'a>>> {
        // This spares making the key, in the small hashes of options and records.
        if let (Val::Sym(name), Some(entries)) = (key, table.entries.get()) {
            let is_named = |key: &Value| matches!(key.as_rich(), Some(Symbol(own)) if own == name);
            if let Some((_, value)) = entries.borrow().iter().take(8).find(|(key, _)| is_named(key)) {
                return Ok(Some(*value));
            }
        }
        if let Val::Output = key
            && let Some(searched) = self.world.searched.borrow_mut().as_mut()
            && let Value::Hash(hash) = self.export(Val::Hash(table))?
        {
            searched.push(hash);
            return Ok(None);
        }
        let key = self.export(key)?;
        if table.awaits_facts.get() {
            let fact = |name| self.ask(|host| host.facts_for_key("::facts", name))?.get(name).cloned();
            return Ok(key.as_str().and_then(fact).map(|value| self.import(&value, true)));
        }
        Ok(match (table.entries.get(), &*table.origin.borrow()) {
            (Some(entries), _) => entries.borrow().get(&key).copied(),
            (None, origin) => {
                origin.as_ref().and_then(|hash| hash.get(&key)).map(|value| self.import_entry(table, value))
            }
        })
    }

    pub fn entry_count(&self, table: &'a Table<'a>) -> usize {
        let unpacked = table.entries.get().map(|entries| entries.borrow().len());
        unpacked.or_else(|| Some(self.origin(table)?.len())).unwrap_or(0)
    }

    /// Must come before every change to a string, an array or a hash.
    pub fn will_change(&self, value: Val<'a>) -> Outcome<'a, ()> {
        let marks = value.marks().filter(|marks| !marks.is_frozen.get());
        let marks = marks.ok_or_else(|| self.lasting_change())?;
        marks.changes.update(|changes| changes + 1);
        if marks.is_shared.get() {
            self.variables.note_change();
        }
        Ok(())
    }

    pub fn export(&self, value: Val<'a>) -> Outcome<'a, Value> {
        value.marks().inspect(|marks| marks.is_shared.set(true));
        Ok(match value {
            Val::Nil if self.is_puppet_3() => Value::nil(),
            Val::Sym("undef") if self.is_puppet_3() => Value::Undef,
            Val::Nil => Value::Undef,
            Val::Bool(value) => value.into(),
            Val::Int(value) => value.into(),
            Val::Float(value) => value.into(),
            Val::Sym("default") => Value::Default,
            Val::Sym(name) => Value::rich(Symbol(name.into())),
            Val::Str(text) => text.get().into(),
            Val::Array(list) => self.nested(|| self.export_list(list))?,
            Val::Hash(table) => self.nested(|| self.export_table(table))?,
            Val::Regex(pattern) if pattern.flags.is_empty() => pattern.regex.clone().into(),
            Val::Object(Object::Foreign(value)) => value.clone(),
            Val::Object(Object::Resource(details))
                if let Some(reference) = details.get("reference").filter(|_| self.world.passes_references.get()) =>
            {
                reference.clone()
            }
            _ => return Err(unsure(format!("{} used as data", value.class_name()))),
        })
    }

    /// For values that leave Ruby. Inside it, as keys or as text, a resource is not like the reference that it was.
    pub fn passing_references<T>(&self, export: impl FnOnce() -> T) -> T {
        self.world.passes_references.set(true);
        let result = export();
        self.world.passes_references.set(false);
        result
    }

    /// Something that was never unpacked can still have changed, through an alias of a part of it.
    fn is_untouched(&self, marks: &Marks, is_unpacked: bool) -> bool {
        !is_unpacked && (marks.is_frozen.get() || !self.variables.ever_changed())
    }

    fn export_list(&self, list: &'a List<'a>) -> Outcome<'a, Value> {
        let origin = list.origin.borrow().clone();
        if self.is_untouched(&list.marks, list.items.get().is_some()) {
            return Ok(Value::Array(origin.unwrap_or_default()));
        }
        let items: Vec<_> =
            self.items(list).borrow().iter().map(|item| self.export(*item)).collect::<Result<_, _>>()?;
        self.spend(items.len());
        let is_same = |old: &Arc<Vec<Value>>| {
            old.len() == items.len() && old.iter().zip(&items).all(|(a, b)| a.is_same_object(b))
        };
        let items = origin.filter(is_same).unwrap_or_else(|| Arc::new(items));
        list.origin.replace(Some(items.clone()));
        Ok(self.remembered(Arc::as_ptr(&items).cast(), Value::Array(items), Val::Array(list)))
    }

    fn export_table(&self, table: &'a Table<'a>) -> Outcome<'a, Value> {
        let origin = self.origin(table);
        if self.is_untouched(&table.marks, table.entries.get().is_some()) {
            return Ok(Value::Hash(origin.unwrap_or_default()));
        }
        let unpacked = self.entries(table).borrow();
        let entries = unpacked.iter().map(|(key, value)| Ok((key.clone(), self.export(*value)?)));
        let entries = entries.collect::<Outcome<'a, Hash>>()?;
        self.spend(2 * entries.len());
        let is_same = |old: &Arc<Hash>| {
            old.keys().eq(entries.keys()) && old.values().zip(entries.values()).all(|(a, b)| a.is_same_object(b))
        };
        let entries = origin.filter(is_same).unwrap_or_else(|| Arc::new(entries));
        table.origin.replace(Some(entries.clone()));
        Ok(self.remembered(Arc::as_ptr(&entries).cast(), Value::Hash(entries), Val::Hash(table)))
    }

    /// Each array and hash that the compile has and that has changed since, as an array of the old value and the new.
    pub fn changed_values(&self) -> Outcome<'a, Vec<Value>> {
        let known: Vec<_> = self.identities.borrow().values().cloned().collect();
        let mut changes = Vec::new();
        for (old, object) in known {
            let Some(address) = old.address() else { continue };
            let new = self.export(object)?;
            if !old.is_same_object(&new) {
                self.identities.borrow_mut().swap_remove(&std::ptr::without_provenance(address));
                changes.push([old, new]);
            }
        }
        Ok(changes.into_iter().filter(|[old, _]| old.is_shared()).map(Value::array).collect())
    }

    fn remembered(&self, address: *const (), value: Value, object: Val<'a>) -> Value {
        self.identified(address, &value, || object);
        value
    }
}
