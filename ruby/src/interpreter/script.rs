//! A file of Ruby, lowered once and then run by each call that needs it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use kukla_model::settings::Dialect;
use kukla_model::{Str, Value};

use super::tree::{Program, Role};
use super::{Failure, Patch, lower, run};
use crate::Host;

pub struct Script(pub(super) Program);

impl Script {
    /// Whatever the interpreter lacks shows only when it is reached. The path must be absolute.
    pub fn parse(path: &str, source: &str, dialect: Dialect) -> Self {
        Self(lower::lower_script(path, source, dialect))
    }

    pub fn path(&self) -> &Str {
        &self.0.file.path
    }

    /// The functions that it gives to `newfunction` by name.
    pub fn legacy_functions(&self) -> &[Str] {
        &self.0.file.legacy_functions
    }

    /// Must be called when a worker loads it.
    pub fn note_worker(&self) {
        self.0.file.is_in_worker.fetch_or(self.0.file.keeps_state, Relaxed);
    }

    /// Whether only workers may load it now, since one has the state that it keeps.
    pub fn is_in_worker(&self) -> bool {
        self.0.file.is_in_worker.load(Relaxed)
    }

    pub fn patches(&self) -> &[Patch] {
        &self.0.file.patches
    }

    /// Whether it defines constants or methods that other code may use without requiring it.
    pub fn defines_names(&self) -> bool {
        self.0.file.defines_methods || !self.0.file.constants.is_empty()
    }
}

/// Loads the scripts in order and calls a module's method. They have the interpreter to themselves, so their modules
/// may keep state.
pub fn run_program(
    scripts: &[Arc<Script>],
    module: &str,
    method: &str,
    arguments: &[Value],
    host: &mut dyn Host,
) -> Result<Value, Failure> {
    let program = Program { role: Role::Program, ..lower::lower_script("", "", Dialect::Seven) };
    run(&program, host, |vm| {
        for script in scripts {
            vm.load_script(Arc::clone(script))?;
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| vm.import(argument, false)).collect();
        vm.export(vm.call_own(vm.constant_at(module)?, method, &arguments, None)?)
    })
}
