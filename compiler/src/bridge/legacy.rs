//! Calling a function of the legacy API.

use std::sync::Arc;

use kukla_model::settings::Dialect;
use kukla_model::{Str, Value};
use kukla_ruby::interpreter::{LegacyFunction, Returned};
use kukla_ruby::worker::{Plugin, Request};

use super::function::{Call, write_back};
use super::in_process::InProcess;
use super::{Compile, CompileHost, scripts};
use crate::loader::{FunctionSource, RubyApi};
use crate::{Result, memo_table};

memo_table!(Functions: Str => Arc<InProcess<LegacyFunction>>);
memo_table!(
    /// For the functions that only a worker can read.
    Rvalues: Str => bool
);

/// Whether a function gives a value, rather than being a statement.
pub fn gives_value(compile: &mut impl Compile, name: &str, source: &FunctionSource) -> Result<bool> {
    let FunctionSource::Ruby { path, api: RubyApi::Legacy, .. } = source else { return Ok(true) };
    let function = Plugin { name, path };
    match &load(compile, function)?.loaded {
        Ok(loaded) => Ok(loaded.is_rvalue()),
        Err(_) => Arc::clone(compile.environment()).memo::<Rvalues>(name, || {
            Ok(Call { function, host: CompileHost::new(compile) }.request(Request::IsRvalue(function))?.is_truthy())
        }),
    }
}

pub fn call(compile: &mut impl Compile, function: Plugin, mut arguments: Vec<Value>) -> Result<Value> {
    // In Puppet 3 it is the manifest's call that does this, so that Ruby code can pass `:undef`.
    if compile.environment().dialect() != Dialect::Three {
        for argument in arguments.iter_mut().filter(|argument| argument.is_undef()) {
            *argument = "".into();
        }
    }
    let (legacy, name) = (load(compile, function)?, function.name);
    match legacy.call(&mut CompileHost::new(compile), name, &arguments, |it, host| it.call(name, &arguments, host))? {
        Some(Returned { value, changed, .. }) => {
            write_back(compile, &arguments, &changed.unwrap_or_default());
            Ok(value.unwrap_or_default())
        }
        None => {
            let request =
                Request::CallLegacyFunction { function, scope: compile.scope_number(), arguments: &arguments };
            Call { function, host: CompileHost::new(compile) }.in_worker(request, &arguments)
        }
    }
}

fn load(compile: &mut impl Compile, function: Plugin) -> Result<Arc<InProcess<LegacyFunction>>> {
    if let Some(known) = compile.environment().memoized::<Functions>(function.name) {
        return Ok(known);
    }
    let legacy = InProcess::load(&mut CompileHost::new(compile), function, LegacyFunction::load)?;
    scripts::note_companions(compile.environment(), function.path, &legacy.script)?;
    compile.environment().memo::<Functions>(function.name, || Ok(Arc::new(legacy)))
}
