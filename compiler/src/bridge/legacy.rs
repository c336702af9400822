//! Calling a function of the legacy API.

use std::sync::Arc;

use kukla_model::settings::Dialect;
use kukla_model::{Str, Value};
use kukla_ruby::interpreter::{Failure, LegacyFunction, Returned};
use kukla_ruby::worker::{Plugin, Request};

use super::function::{Call, write_back};
use super::interpreted::{Attempts, Stopped};
use super::{Code, Compile, CompileHost};
use crate::loader::{Environment, FunctionSource, RubyApi};
use crate::{Result, bail, memo_table};

struct Legacy {
    attempts: Attempts,
    parsed: Result<LegacyFunction, Failure>,
}

memo_table!(Functions: Str => Arc<Legacy>);
memo_table!(
    /// For the functions that only a worker can read.
    Rvalues: Str => bool
);

/// Whether a function gives a value, rather than being a statement.
pub fn gives_value(compile: &mut impl Compile, name: &str, source: &FunctionSource) -> Result<bool> {
    let FunctionSource::Ruby { path, api: RubyApi::Legacy, .. } = source else { return Ok(true) };
    let (function, environment) = (Plugin { name, path }, Arc::clone(compile.environment()));
    match &load(&environment, function)?.parsed {
        Ok(parsed) => Ok(parsed.is_rvalue()),
        Err(_) => environment.memo::<Rvalues>(name, || {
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
    let legacy = load(compile.environment(), function)?;
    match legacy.attempts.run(compile.ruby().guard.wants_worker, &legacy.parsed, |parsed| {
        parsed.call(&arguments, &mut CompileHost::new(compile))
    }) {
        Ok(Returned { value, changed }) => {
            write_back(compile, &arguments, &changed.unwrap_or_default());
            Ok(value)
        }
        Err(Stopped::NeedsRuby(refusal)) => {
            compile.went_to_ruby(Code::Function(function.name), &refusal.to_string());
            let request =
                Request::CallLegacyFunction { function, scope: compile.scope_number(), arguments: &arguments };
            Call { function, host: CompileHost::new(compile) }.in_worker(request, &arguments)
        }
        Err(Stopped::Failed(mut error, location)) if error.location.is_none() && error.jump.is_none() => {
            error.message = format!("function `{}`: {}", function.name, error.message);
            Err(error.note(format!("raised at {}:{}", location.source.path, location.line())))
        }
        Err(Stopped::Failed(error, _)) => Err(error),
    }
}

fn load(environment: &Environment, Plugin { name, path }: Plugin) -> Result<Arc<Legacy>> {
    environment.memo::<Functions>(name, || {
        let Some(source) = environment.read(path)? else { bail!("{} has gone", path.display()) };
        let parsed = LegacyFunction::parse(&source.text, name, environment.dialect());
        Ok(Arc::new(Legacy { attempts: Attempts::new(source), parsed }))
    })
}
