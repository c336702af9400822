//! A function's calls in the interpreter, and what they keep from one to the next.
//!
//! A function's state is either here or in the worker, never in both. So one that has state and turns out to need a
//! worker stays there, and if it has already kept something here, the compile starts again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kukla_model::{Map, Str, Value};
use kukla_ruby::interpreter::{Failure, Patch, Returned, Script};
use kukla_ruby::question::{EnvironmentQuestion, Question};
use kukla_ruby::worker::Plugin;
use kukla_ruby::{Host, HostError, Kept, Store};
use parking_lot::RwLock;

use super::interpreted::{Attempts, Stopped, restart};
use super::misses::Known;
use super::results::Results;
use super::{Code, Compile, CompileHost, scripts};
use crate::hiera::LookupContext;
use crate::{Result, memo_table};

memo_table!(FileData: Value => Value);

/// What an environment knows of a function of either API.
pub struct InProcess<T> {
    pub loaded: Result<T, Failure>,
    pub attempts: Attempts,
    pub script: Arc<Script>,
    results: Results,
    uses: Uses,
}

/// What a function's calls have used so far.
#[derive(Default)]
struct Uses {
    state: AtomicBool,
    files: AtomicBool,
    scripts: RwLock<Vec<Arc<Script>>>,
}

/// What one compile keeps for all functions.
#[derive(Default)]
pub struct Memory {
    stores: Map<Owner, Map<Value, Kept>>,
    in_worker: Vec<usize>,
    /// By the id of the lookup context.
    pub misses: Map<i64, Option<Known>>,
    /// The loaded files that define names, each with the function that it is for, and whether the worker knows it.
    files: Vec<(Arc<Script>, Option<Str>, bool)>,
}

/// A function's address, and for a cache the id of its lookup context.
type Owner = (usize, Option<i64>);

pub struct FunctionHost<'h, 'a, C> {
    inner: &'h mut CompileHost<'a, C>,
    /// The function's address and its marks, once it is loaded.
    function: Option<(usize, &'h Uses)>,
    context: Option<i64>,
}

impl<T> InProcess<T> {
    pub fn load<C: Compile>(
        host: &mut CompileHost<C>,
        function: Plugin,
        load: fn(Arc<Script>, &str, &mut dyn Host) -> Result<T, Failure>,
    ) -> Result<Self> {
        let (source, script) = scripts::read(host.compile.environment(), function.path)?;
        let loaded =
            load(Arc::clone(&script), function.name, &mut FunctionHost { inner: host, function: None, context: None });
        Ok(Self { loaded, attempts: Attempts::new(source), script, results: Results::default(), uses: Uses::default() })
    }

    pub fn host<'h, 'a, C>(
        &'h self,
        inner: &'h mut CompileHost<'a, C>,
        arguments: &[Value],
    ) -> FunctionHost<'h, 'a, C> {
        let context = arguments.last().and_then(Value::as_rich::<LookupContext>).map(LookupContext::id);
        FunctionHost { inner, function: Some((self.address(), &self.uses)), context }
    }

    /// `None` if a worker must make this call.
    pub fn call<C: Compile>(
        &self,
        host: &mut CompileHost<C>,
        name: &str,
        arguments: &[Value],
        run: impl FnOnce(&T, &mut dyn Host) -> Result<Returned, Failure>,
    ) -> Result<Option<Returned>> {
        let wants_worker = host.compile.ruby().guard.wants_worker;
        let may_keep = host.lambda.is_none() && !wants_worker;
        if may_keep
            && let Some(value) = self.results.get(arguments)
            && !(self.uses.files.load(Relaxed) && host.compile.environment().has_reported_change())
            && self.may_recall(&mut host.compile.ruby().memory)
        {
            host.compile.ruby().memory.note_file(&self.script, Some(name));
            return Ok(Some(Returned { value: Some(value), changed: None, is_pure: true, work: 0 }));
        }
        match self.attempts.run(wants_worker, &self.loaded, |loaded| run(loaded, &mut self.host(host, arguments))) {
            Ok(returned) => {
                if may_keep {
                    self.results.keep(arguments, &returned);
                }
                host.compile.ruby().memory.note_file(&self.script, Some(name));
                Ok(Some(returned))
            }
            Err(Stopped::NeedsRuby(refusal)) => {
                host.compile.went_to_ruby(Code::Function(name), &refusal.to_string());
                if !wants_worker && self.uses.state.load(Relaxed) {
                    self.attempts.give_up_for(refusal);
                }
                host.compile.ruby().memory.move_to_worker(self.address())?;
                Ok(None)
            }
            Err(Stopped::Failed(mut error, place)) if error.location.is_none() && error.jump.is_none() => {
                error.message = format!("function `{name}`: {}", error.message);
                Err(error.note(format!("raised at {}:{}", place.source.path, place.line())))
            }
            Err(Stopped::Failed(error, _)) => Err(error),
        }
    }

    /// Whether what earlier calls gave still holds. If so, the compile counts as having used their helpers.
    pub fn may_recall(&self, memory: &mut Memory) -> bool {
        let scripts = self.uses.scripts.read();
        if self.script.is_in_worker() || scripts.iter().any(|script| script.is_in_worker()) {
            return false;
        }
        for script in scripts.iter() {
            memory.note_file(script, None);
        }
        true
    }

    /// Whether a lookup context's cache may have this key.
    pub fn may_have_cached(&self, memory: &Memory, context: i64, key: &Value) -> bool {
        self.attempts.has_given_up()
            || memory.in_worker.contains(&self.address())
            || memory.stores.get(&(self.address(), Some(context))).is_some_and(|cache| cache.contains_key(key))
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Memory {
    fn move_to_worker(&mut self, function: usize) -> Result<()> {
        self.check_files()?;
        if self.in_worker.contains(&function) {
            return Ok(());
        }
        self.in_worker.push(function);
        if self.stores.keys().any(|(owner, _)| *owner == function) {
            return Err(restart());
        }
        Ok(())
    }

    /// Starts the compile again if a file with state has been used both here and in a worker.
    pub fn check_files(&self) -> Result<()> {
        if self.files.iter().any(|(script, ..)| script.is_in_worker()) { Err(restart()) } else { Ok(()) }
    }

    fn note_file(&mut self, script: &Arc<Script>, function: Option<&str>) {
        if script.defines_names()
            && !script.is_in_worker()
            && !self.files.iter().any(|(known, ..)| Arc::ptr_eq(known, script))
        {
            self.files.push((Arc::clone(script), function.map(Str::from), false));
        }
    }

    /// Code in the worker may rely on what another function has loaded.
    pub fn untold_files(&mut self) -> Value {
        let mut untold = Vec::new();
        for (script, function, is_told) in &mut self.files {
            if !std::mem::replace(is_told, true) {
                untold.push(Value::array([Some(script.path().clone()), function.clone()]));
            }
        }
        untold.into()
    }
}

impl<C: Compile> FunctionHost<'_, '_, C> {
    fn owner(&self, store: Store) -> Option<Owner> {
        let (function, uses) = self.function?;
        if !uses.state.load(Relaxed) {
            uses.state.store(true, Relaxed);
        }
        Some((function, if store == Store::Cache { Some(self.context?) } else { None }))
    }
}

impl<C: Compile> Host for FunctionHost<'_, '_, C> {
    fn variable(&mut self, name: &str) -> Option<Value> {
        self.inner.variable(name)
    }

    fn template_variable(&mut self, name: &str) -> Option<Value> {
        self.inner.template_variable(name)
    }

    fn facts_for_key(&mut self, variable: &str, key: &str) -> Option<Value> {
        self.inner.facts_for_key(variable, key)
    }

    fn answer(&mut self, question: Question) -> Result<Value, HostError> {
        if let (Some((_, uses)), Question::Environment(EnvironmentQuestion::IsUnchangedCode { .. })) =
            (self.function, &question)
        {
            uses.files.store(true, Relaxed);
        }
        self.inner.answer(question)
    }

    fn exception_for(&self, error: &HostError) -> &'static str {
        self.inner.exception_for(error)
    }

    fn patches(&self) -> Option<Arc<Vec<Patch>>> {
        self.inner.patches()
    }

    fn find_script(&mut self, file: &str) -> Option<Arc<Script>> {
        let script = scripts::find(self.inner.compile.environment(), file)?;
        self.inner.compile.ruby().memory.note_file(&script, None);
        if let Some((_, uses)) = self.function
            && !uses.scripts.read().iter().any(|known| Arc::ptr_eq(known, &script))
        {
            uses.scripts.write().push(Arc::clone(&script));
        }
        Some(script)
    }

    fn kept(&mut self, store: Store, key: &Value) -> Kept {
        if store == Store::Files {
            return self.inner.compile.environment().memoized::<FileData>(key).map_or(Kept::Nothing, Kept::Value);
        }
        let Some(owner) = self.owner(store) else { return Kept::InWorker };
        let memory = &self.inner.compile.ruby().memory;
        if memory.in_worker.contains(&owner.0) {
            return Kept::InWorker;
        }
        memory.stores.get(&owner).and_then(|store| store.get(key)).cloned().unwrap_or(Kept::Nothing)
    }

    fn keep(&mut self, store: Store, key: Value, value: Kept) {
        if let (Store::Files, Kept::Value(data)) = (store, &value) {
            _ = self.inner.compile.environment().memo::<FileData>(&key, || Ok(data.clone()));
        } else if let Some(owner) = self.owner(store) {
            self.inner.compile.ruby().memory.stores.entry(owner).or_default().insert(key, value);
        }
    }
}
