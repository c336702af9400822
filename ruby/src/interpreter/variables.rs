//! A template's view of Puppet's variables, and its calls back into the compile.
//!
//! Puppet sets an instance variable for every variable in scope before it runs a template. Here each is fetched when it
//! is first read. What the template changes in place is written back before any call out, and at the end.

use std::cell::{Cell, RefCell};

use kukla_model::{Map, Set, Str, Value};

use super::eval::{Cause, Outcome, Stop, Vm, unsure};
use super::methods::at;
use super::value::Val;
use crate::Host;
use crate::question::{CallQuestion, EnvironmentQuestion, Place, Question, ScopeQuestion};

/// The variables that Puppet freezes, with everything in them.
const FROZEN: [&str; 3] = ["facts", "trusted", "server_facts"];

/// Stands among a template's instance variables for the list of their names, which is then fetched when they are.
pub const ALL_NAMES: &str = "*";

const UNKNOWN: &str = "undefined_variable";

pub struct Variables<'a> {
    host: RefCell<&'a mut dyn Host>,
    /// One for each instance variable that the template names.
    instance: Vec<Cell<Instance<'a>>>,
    /// Each mutable value read so far.
    read: RefCell<Map<Str, Binding<'a>>>,
    /// The globals that have been set since the last call out. Only a worker knows any others.
    globals: RefCell<Map<Str, Val<'a>>>,
    ever_changed: Cell<bool>,
    has_unwritten_change: Cell<bool>,
    had_effects: Cell<bool>,
    /// It has read more than its arguments, the settings and watched files.
    pub is_impure: Cell<bool>,
}

struct Binding<'a> {
    lookup: Lookup,
    /// As Puppet has it.
    known: Value,
    object: Val<'a>,
}

/// In Puppet 3, `@name` and `scope['name']` can be different variables.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lookup {
    Template,
    Lexical,
}

#[derive(Clone, Copy)]
enum Instance<'a> {
    Unread,
    Unset,
    Set(Val<'a>),
}

impl<'a> Variables<'a> {
    pub fn new(host: &'a mut dyn Host, instance_count: usize) -> Self {
        Self {
            host: host.into(),
            instance: vec![Cell::new(Instance::Unread); instance_count],
            read: RefCell::default(),
            globals: RefCell::default(),
            ever_changed: Cell::default(),
            has_unwritten_change: Cell::default(),
            had_effects: Cell::default(),
            is_impure: Cell::default(),
        }
    }

    pub fn note_change(&self) {
        self.ever_changed.set(true);
        self.has_unwritten_change.set(true);
    }

    pub fn ever_changed(&self) -> bool {
        self.ever_changed.get()
    }

    pub fn had_effects(&self) -> bool {
        self.had_effects.get()
    }
}

impl<'a> Vm<'a> {
    /// For questions that change nothing.
    pub fn ask<T>(&self, question: impl FnOnce(&mut dyn Host) -> T) -> T {
        self.note_impure();
        self.with_host(question)
    }

    /// For questions whose answers hold as long as the environment.
    pub fn with_host<T>(&self, question: impl FnOnce(&mut dyn Host) -> T) -> T {
        question(&mut **self.variables.host.borrow_mut())
    }

    /// Keeps the call's result from being used again.
    pub fn note_impure(&self) {
        self.variables.is_impure.set(true);
    }

    pub fn is_pure(&self) -> bool {
        !self.variables.is_impure.get() && !self.variables.had_effects()
    }

    pub fn answer(&self, question: impl Into<Question>) -> Outcome<'a, Value> {
        let question = question.into();
        if !matches!(&question, Question::Environment(about) if !matches!(about, EnvironmentQuestion::Log { .. })) {
            self.check_may_ask()?;
            self.note_impure();
        }
        self.with_host(|host| host.answer(question)).map_err(Stop::host)
    }

    /// What is run more often than in Ruby must leave the compile alone.
    fn check_may_ask(&self) -> Outcome<'a, ()> {
        let is_repeated = self.world.searched.borrow().is_some() || self.world.is_loading() && !self.is_program();
        if is_repeated { Err(unsure("a use of the compile while its file loads")) } else { Ok(()) }
    }

    pub fn instance_variable(&self, index: usize) -> Option<Val<'a>> {
        let slot = &self.variables.instance[index];
        if let Instance::Unread = slot.get() {
            let value = self.fetch_instance_variable(&self.program.instance_variables[index]);
            slot.set(value.map_or(Instance::Unset, Instance::Set));
        }
        if let Instance::Set(value) = slot.get() { Some(value) } else { None }
    }

    pub fn set_instance_variable(&self, index: usize, value: Val<'a>) {
        self.variables.instance[index].set(Instance::Set(value));
    }

    pub fn instance_variable_named(&self, name: &str) -> Outcome<'a, Option<Val<'a>>> {
        match self.program.instance_variables.get_index_of(name) {
            Some(index) => Ok(self.instance_variable(index)),
            None if self.variables.had_effects() => Err(unsure("a computed instance variable after a function call")),
            None => Ok(self.fetch_instance_variable(name)),
        }
    }

    /// Those that Puppet has set, and then those that only the template has.
    pub fn instance_variable_names(&self) -> Outcome<'a, Vec<Val<'a>>> {
        let Some(Val::Hash(given)) = self.instance_variable_named(ALL_NAMES)? else {
            return Err(unsure("a list of the instance variables"));
        };
        let spelled = |key: &Value| key.as_str().map(|name| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let mut names: Set<String> = self.entries(given).borrow().keys().filter_map(spelled).collect();
        for (name, slot) in self.program.instance_variables.iter().zip(&self.variables.instance) {
            if name != ALL_NAMES && matches!(slot.get(), Instance::Set(_)) {
                names.insert(name.to_string());
            }
        }
        let all = ["__scope__", "__file__"].into_iter().chain(names.iter().map(String::as_str));
        Ok(all.map(|name| self.symbol(&format!("@{name}"))).collect())
    }

    pub fn fetch_instance_variable(&self, name: &str) -> Option<Val<'a>> {
        if name == ALL_NAMES {
            return self.answer(ScopeQuestion::Variables).ok().map(|all| self.import(&all, true));
        }
        let ask =
            || self.ask(|host| host.template_variable(name)).map(|value| self.bind(name, Lookup::Template, value));
        self.awaited_facts(name).or_else(ask)
    }

    pub fn global(&self, name: &str) -> Outcome<'a> {
        let value = self.variables.globals.borrow().get(name).copied();
        value.ok_or_else(|| unsure(format!("the variable `{name}`, which other code may have set")))
    }

    pub fn set_global(&self, name: &Str, value: Val<'a>) {
        self.note_impure();
        self.variables.globals.borrow_mut().insert(name.clone(), value);
    }

    pub fn variable(&self, name: &str) -> Option<Val<'a>> {
        let ask = || self.ask(|host| host.variable(name)).map(|value| self.bind(name, Lookup::Lexical, value));
        self.awaited_facts(name).or_else(ask)
    }

    pub fn require_variable(&self, name: &Str) -> Outcome<'a> {
        if let Some(value) = self.variable(name) {
            return Ok(value);
        }
        // Since Puppet 4, a function may catch an unknown variable before the settings have their say.
        if self.is_catching(UNKNOWN) && !self.is_puppet_3() && !name.ends_with("module_name") {
            return Err(Cause::Thrown(Val::Sym(UNKNOWN), Val::Nil).into());
        }
        self.answer(ScopeQuestion::RequireVariable { name: name.clone() })?;
        Ok(Val::Nil)
    }

    fn bind(&self, name: &str, lookup: Lookup, value: Value) -> Val<'a> {
        let is_frozen = !self.is_puppet_3() && FROZEN.contains(&name.trim_start_matches(':'));
        let import = |value: &Value| self.import(value, is_frozen);
        if !matches!(value, Value::String(_) | Value::Array(_) | Value::Hash(_)) {
            return import(&value);
        }
        let mut read = self.variables.read.borrow_mut();
        match read.get(name) {
            Some(binding) if binding.lookup == lookup || binding.known == value => binding.object,
            // Another variable of the same name. Only Ruby may change it.
            Some(_) => self.import(&value, true),
            None => {
                let object = import(&value);
                read.insert(name.into(), Binding { lookup, known: value, object });
                object
            }
        }
    }

    pub fn set_variable(&self, place: Option<Place>, name: &str, object: Val<'a>) -> Outcome<'a, ()> {
        let value = self.export(object)?;
        let known_as = match place {
            None => name.into(),
            Some(Place::Top) => Str::from("::") + name,
            Some(_) => return Err(unsure("a variable that is set in another scope")),
        };
        self.call_out(at(place, ScopeQuestion::SetVariable { name: name.into(), value: value.clone() }))?;
        self.variables.read.borrow_mut().insert(known_as, Binding { lookup: Lookup::Lexical, known: value, object });
        Ok(())
    }

    /// For questions that may change anything.
    pub fn call_out(&self, question: impl Into<Question>) -> Outcome<'a, Value> {
        self.check_may_ask()?;
        self.write_back()?;
        if !self.variables.had_effects.replace(true) {
            // A variable that is made from here on must not become an instance variable.
            for index in 0..self.variables.instance.len() {
                self.instance_variable(index);
            }
        }
        let result = self.answer(question)?;
        self.check_still_current()?;
        self.check_kept()?;
        Ok(result)
    }

    pub fn write_back(&self) -> Outcome<'a, ()> {
        if self.is_program() {
            return Ok(());
        }
        self.save_kept()?;
        for (name, object) in self.variables.globals.take() {
            self.answer(CallQuestion::SetGlobal { name, value: self.export(object)? })?;
        }
        if !self.variables.has_unwritten_change.take() {
            return Ok(());
        }
        let changes = self.changed_values()?;
        // The old values are let go of first, so that the compile can see when nothing holds them any more.
        let mut questions = Vec::from_iter((!changes.is_empty()).then_some(ScopeQuestion::ReplaceValues { changes }));
        for (name, Binding { lookup, known, object }) in self.variables.read.borrow_mut().iter_mut() {
            let value = self.export(*object)?;
            if !known.is_same_object(&value) {
                *known = value.clone();
                let name = name.clone();
                questions.push(match lookup {
                    Lookup::Template => ScopeQuestion::ReplaceTemplateVariable { name, value },
                    Lookup::Lexical => ScopeQuestion::ReplaceVariable { name, value },
                });
            }
        }
        for question in questions {
            self.variables.had_effects.set(true);
            self.answer(question)?;
        }
        self.check_still_current()
    }

    /// A change made under another name or by other Ruby code cannot be traced to the objects that it touched.
    fn check_still_current(&self) -> Outcome<'a, ()> {
        for (name, Binding { lookup, known, .. }) in self.variables.read.borrow().iter() {
            let now = self.ask(|host| match lookup {
                Lookup::Template => host.template_variable(name),
                Lookup::Lexical => host.variable(name),
            });
            if now.is_some_and(|now| !known.is_same_object(&now) && *known != now) {
                return Err(unsure(format!("`${name}` being changed from two places")));
            }
        }
        Ok(())
    }
}
