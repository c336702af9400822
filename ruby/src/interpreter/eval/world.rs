//! What the files that one call has loaded have defined, and the loading itself.
//!
//! In Ruby a file is loaded once, and what it makes lasts. Here each call loads it again. That is the same as long as
//! loading has no effects and nothing changes what it made, so both are left to a worker.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use kukla_model::{Hash, Map, Value};

use super::{Frame, Outcome, Vm, unsure};
use crate::interpreter::class::Class;
use crate::interpreter::function::Description;
use crate::interpreter::legacy::Legacy;
use crate::interpreter::module::{Instance, Module, ModuleKind, Nesting, Visibility};
use crate::interpreter::tree::{Program, Role};
use crate::interpreter::value::{Object, Val};
use crate::interpreter::{Script, kept, methods};

#[derive(Default)]
pub struct World<'a> {
    root: OnceCell<&'a Module<'a>>,
    loaded: RefCell<Vec<&'a Program>>,
    /// How many files are being loaded.
    loading: Cell<usize>,
    /// What those have left in constants and the like.
    lasting: RefCell<Vec<Val<'a>>>,
    /// No call of this code should be tried in process again.
    pub is_final: Cell<bool>,
    /// The tags of the `catch` blocks that are running.
    pub catches: RefCell<Vec<Val<'a>>>,
    /// The exception that is being handled.
    pub rescued: Cell<Option<Val<'a>>>,
    /// The call was given a lookup context, so the files that it reads are Hiera's data.
    pub is_backend: Cell<bool>,
    /// The key that a backend is asked for.
    pub lookup_key: RefCell<Option<Value>>,
    /// The `path` in a backend's options.
    pub location: RefCell<Option<Value>>,
    pub has_module_state: Cell<bool>,
    /// The variables of modules that have been set since the last call out. They are lost at the next, which
    /// does not matter to code that always sets one before it reads it.
    pub scratch: RefCell<Vec<(&'a Module<'a>, &'a str, Val<'a>)>>,
    pub has_rescued: Cell<bool>,
    pub passes_references: Cell<bool>,
    pub legacy: RefCell<Vec<Legacy<'a>>>,
    /// Present while a function's signatures are being read.
    pub description: RefCell<Option<Description>>,
    /// Present while a function that dispatches itself runs.
    pub function: RefCell<Option<Arc<Description>>>,
    pub kept: RefCell<Vec<kept::Entry<'a>>>,
    /// Present during [`Function::searched_hashes`](crate::interpreter::Function::searched_hashes).
    pub searched: RefCell<Option<Vec<Arc<Hash>>>>,
    /// The instances that have been members of a set, by their hash code.
    pub members: RefCell<Map<Value, Vec<Val<'a>>>>,
}

impl<'a> World<'a> {
    pub fn legacy_function(&self, name: &str) -> Option<Legacy<'a>> {
        self.legacy.borrow().iter().rev().find(|function| function.method.name == name).copied()
    }

    pub fn is_loading(&self) -> bool {
        self.loading.get() > 0
    }
}

impl<'a> Vm<'a> {
    /// `Object`, as far as Ruby code has added to it.
    pub fn root(&self) -> &'a Module<'a> {
        self.world
            .root
            .get_or_init(|| self.module(Module { kind: ModuleKind::Class(Class::Object), ..Module::default() }))
    }

    pub fn module(&self, module: Module<'a>) -> &'a Module<'a> {
        self.spend(16);
        self.arenas.code().modules.alloc(module)
    }

    pub fn nesting(&self, nesting: Nesting<'a>) -> &'a Nesting<'a> {
        self.spend(2);
        self.arenas.code().nestings.alloc(nesting)
    }

    /// Whether the code has the interpreter for as long as it lives, and not for one call.
    pub fn is_program(&self) -> bool {
        self.program.role == Role::Program
    }

    /// `feature` is an absolute path, or a name under the modules' `lib` folders.
    pub fn require(&self, feature: &str) -> Outcome<'a> {
        let name = feature.strip_suffix(".rb").unwrap_or(feature);
        if methods::is_library(name) {
            return Ok(Val::Bool(false));
        }
        let is_puppets = matches!(name.split('/').next(), Some("puppet" | "facter")) || name == "puppet_x";
        match self.find_script(&format!("{name}.rb"))? {
            Some(script) if self.world.loaded.borrow().iter().any(|it| it.file.path == *script.path()) => {}
            Some(script) => _ = self.load_script(script)?,
            // What it defines needs Ruby when it is reached.
            None if is_puppets => {}
            None => return Err(unsure(format!("the library `{name}`"))),
        }
        Ok(Val::Bool(false))
    }

    pub fn find_script(&self, file: &str) -> Outcome<'a, Option<Arc<Script>>> {
        if matches!(self.program.role, Role::Template | Role::Body) {
            return Err(unsure(format!("the library `{file}`")));
        }
        Ok(self.with_host(|host| host.find_script(file)))
    }

    pub fn load_script(&self, script: Arc<Script>) -> Outcome<'a> {
        self.nested(|| self.load(&self.arenas.code().scripts.alloc(script).0))
    }

    /// Gives the value of the file's last statement.
    pub fn load(&self, program: &'a Program) -> Outcome<'a> {
        let World { loaded, loading, lasting, .. } = &self.world;
        if program.file.is_in_worker.load(Relaxed) {
            self.world.is_final.set(true);
            return Err(unsure(format!("a module whose state a worker has, in {}", program.file.path)));
        }
        self.world.has_module_state.update(|has| has || program.file.keeps_state);
        loaded.borrow_mut().push(program);
        let (root, was_impure) = (self.root(), self.variables.is_impure.replace(false));
        let visibility = Cell::new(Visibility::Private);
        let nesting = self.nesting(Nesting { program, module: root, outer: None, definee: Some(root), visibility });
        let this = self.make(Object::Instance(Instance::new(root)));
        let frame = self
            .frame(&program.main, Frame { this, nesting: Some(nesting), is_left_by_return: true, ..Frame::default() });
        loading.update(|count| count + 1);
        let result = self.run_body(&program.main, frame);
        loading.update(|count| count - 1);
        if result.is_err() {
            loaded.borrow_mut().retain(|it| it.file.path != program.file.path);
        }
        let result = result?;
        if self.variables.is_impure.replace(was_impure) && !self.is_program() {
            return Err(unsure("a file whose loading depends on more than files"));
        }
        if !self.world.is_loading() {
            for value in lasting.take() {
                self.seal(value)?;
            }
        }
        Ok(result)
    }

    /// Must come before a value is put where it would outlast the call.
    pub fn will_last(&self, value: Val<'a>) -> Outcome<'a, ()> {
        if self.is_program() {
            return Ok(());
        }
        if !self.world.is_loading() {
            return Err(self.lasting_change());
        }
        self.world.lasting.borrow_mut().push(value);
        Ok(())
    }

    #[cold]
    pub fn lasting_change(&self) -> Box<super::Stop<'a>> {
        self.world.is_final.set(true);
        // A worker will make the change, and any of these files may hold the value.
        if !self.is_program() && self.world.searched.borrow().is_none() {
            for program in self.world.loaded.borrow().iter().filter(|it| !it.file.constants.is_empty()) {
                program.file.is_in_worker.store(true, Relaxed);
            }
        }
        unsure("a change to a value that is frozen or that outlasts the call")
    }

    /// The variables that a backend's block can see, if they are plain data. Its context and its key are left out:
    /// in Puppet too, what the block gave for one key serves for all.
    pub fn inputs_of(&self, block: Val<'a>) -> Outcome<'a, Option<Value>> {
        let Val::Object(Object::Closure(_, frame)) = block else { return Ok(None) };
        let is_function = frame.this.as_instance().is_some_and(|this| this.class.kind == ModuleKind::Function);
        if self.world.has_module_state.get() || !(is_function || matches!(frame.this, Val::Module(_))) {
            return Ok(None);
        }
        let mut inputs = Vec::new();
        let frames = std::iter::successors(Some(*frame), |frame| frame.parent);
        for variable in frames.flat_map(|frame| frame.slots.iter().map(Cell::get)) {
            let input = match variable {
                Val::Output => Value::Default,
                _ if self.is_data(variable)? => self.export(variable)?,
                _ => return Ok(None),
            };
            let is_key = self.world.lookup_key.borrow().as_ref() == Some(&input);
            inputs.push(if is_key || input.type_name() == "Puppet::LookupContext" { Value::Default } else { input });
        }
        Ok(Some(inputs.into()))
    }

    /// Makes any change to a value, or to what it holds, need Ruby.
    pub fn seal(&self, value: Val<'a>) -> Outcome<'a, ()> {
        if let Some(marks) = value.marks() {
            marks.is_frozen.set(true);
        }
        let parts: Vec<_> = match value {
            Val::Array(list) => list.items.get().map(|items| items.borrow().clone()).unwrap_or_default(),
            Val::Hash(table) => {
                let entries = table.entries.get().map(|entries| entries.borrow().values().copied().collect::<Vec<_>>());
                entries.into_iter().flatten().chain([table.default.get()]).chain(table.default_block.get()).collect()
            }
            Val::Object(Object::Instance(instance)) => instance.fields.values(),
            Val::Object(Object::Library(instance)) => instance.parts().ok_or_else(|| self.lasting_change())?,
            Val::Object(Object::Closure(_, frame)) => {
                let frames = std::iter::successors(Some(*frame), |frame| frame.parent);
                let frames = frames.take_while(|frame| !frame.is_sealed.replace(true));
                frames.flat_map(|frame| frame.slots.iter().map(Cell::get).chain([frame.this])).collect()
            }
            _ => return Ok(()),
        };
        parts.into_iter().try_for_each(|part| self.nested(|| self.seal(part)))
    }
}
