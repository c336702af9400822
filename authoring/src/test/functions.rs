//! A compile that stays open while an example calls functions in it. `open_compile.rb` asks.

use std::sync::Arc;

use anyhow::{Result, bail};
use kukla_compiler::bridge::{self, Exceptions};
use kukla_compiler::eval::Evaluator;
use kukla_compiler::loader::{FunctionSource, RubyApi};
use kukla_compiler::types::Type;
use kukla_compiler::values::Arity;
use kukla_compiler::{Error, functions};
use kukla_model::Value;
use kukla_ruby::worker::{Plugin, WorkerError};

use super::catalogs::Kept;
use super::scenario::Scenario;
use super::server::Server;
use super::wording;

impl Server<'_> {
    /// The result answers the job that closes the compile, or else says why it could not be opened.
    pub(super) fn open(&mut self, scenario: &Scenario) -> Result<Value> {
        let (environments, guest) = (self.environments, self.guest.clone());
        let outcome = environments.evaluate(scenario, &guest, |evaluator| {
            evaluator.build_catalog()?;
            Ok(self.serve_calls(scenario, evaluator))
        });
        outcome.unwrap_or_else(|error| Ok(wording::of_call(&error, &scenario.node)))
    }

    fn serve_calls(&mut self, scenario: &Scenario, evaluator: &mut Evaluator) -> Result<Value> {
        let worded = |error: &Error| wording::of_call(error, &scenario.node);
        let as_json = |error: &Error| serde_json::to_string(&worded(error)).unwrap_or_default();
        let exceptions = Exceptions { class: "Kukla::Test::Errors", message: &as_json };
        let mut answer = Value::Undef;
        loop {
            self.guest.reply(answer)?;
            let job = self.guest.next_job_in(evaluator, &exceptions)?;
            let Some([Value::String(name), arguments @ ..]) = job.as_array() else { bail!(WorkerError::Garbled) };
            answer = match (name.as_str(), arguments) {
                ("close", [Value::Bool(false)]) => return Ok(Value::Undef),
                ("close", [Value::Bool(true)]) => {
                    let kept = self.keep(scenario, evaluator);
                    return Ok(Value::hash_of([kept.map_or_else(|it| ("error", worded(&it)), |id| ("id", id.into()))]));
                }
                ("function", [Value::String(name)]) => source(evaluator, name),
                ("choose", [Value::String(name), Value::Array(arguments), block]) => {
                    choose(evaluator, name, arguments, block).map_or_else(|error| worded(&error), Value::from)
                }
                ("mismatch", [Value::String(subject), expected, actual]) => {
                    let types = Type::of(expected).zip(Type::of(actual));
                    types.map(|(expected, actual)| wording::of_mismatch(subject, expected, actual)).into()
                }
                _ => self.answer(name, arguments)?,
            };
        }
    }

    fn keep(&mut self, scenario: &Scenario, evaluator: &mut Evaluator) -> kukla_compiler::Result<usize> {
        let catalog = evaluator.catalog.take_catalog()?.catalog;
        let environment = Arc::clone(evaluator.environment());
        Ok(self.catalogs.add(Kept { catalog, environment, facts: scenario.facts.clone() }))
    }
}

/// The API and the file of a module's Ruby function. It is empty if there is no function of that name at all.
fn source(evaluator: &Evaluator, name: &str) -> Value {
    Value::array(match functions::ruby_source(evaluator.environment(), name) {
        Ok(Some(FunctionSource::Ruby { path, api, .. })) => {
            let api = if matches!(api, RubyApi::Modern) { "modern" } else { "legacy" };
            vec![api.to_owned(), path.display().to_string()]
        }
        _ if matches!(evaluator.function_exists(name), Ok(false)) => Vec::new(),
        _ => vec!["other".to_owned()],
    })
}

/// `block` is the least and the most arguments that a block takes, if there is one.
fn choose(evaluator: &mut Evaluator, name: &str, arguments: &[Value], block: &Value) -> kukla_compiler::Result<usize> {
    let Some(FunctionSource::Ruby { path, .. }) = functions::ruby_source(evaluator.environment(), name)? else {
        return Err(Error::unsupported(format!("the function `{name}` is in no module's file")));
    };
    let count = |value: &Value| if let Value::Int(count) = value { usize::try_from(*count).ok() } else { None };
    let arity: Option<Arity> = match block.as_array() {
        Some([least, most]) => Some(count(least).unwrap_or(0)..=count(most).unwrap_or(usize::MAX)),
        _ => None,
    };
    bridge::choose_signature(evaluator, Plugin { name, path: &path }, arguments, arity.as_ref())
}
