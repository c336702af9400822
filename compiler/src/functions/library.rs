//! What a function's name stands for in an environment.

use std::sync::Arc;

use kukla_model::settings::Dialect;
use kukla_model::value::{RawText, Rich};
use kukla_model::{Str, Value};

use super::{Builtin, StandIn, builtins, three};
use crate::error::Fault;
use crate::eval::{Block, Callable, Evaluator, FunctionKind};
use crate::issue::{Issue, Sought};
use crate::loader::{Environment, FunctionSource, Kind, RubyApi};
use crate::types::Type;
use crate::{Error, Result, bridge, memo_table, resolve};

memo_table!(Callees: Str => Arc<dyn Callable>);

struct Ruby {
    name: Str,
    source: FunctionSource,
    stand_in: Option<StandIn>,
    /// Another module has a function of the same name.
    is_contested: bool,
}

/// A type alias may hold a call, and even an environment that runs no code works out types.
struct Inert;

pub fn find(environment: &Environment, name: &str) -> Result<Arc<dyn Callable>> {
    let find = if environment.dialect() == Dialect::Three { in_puppet_3 } else { in_later_puppet };
    environment.memo::<Callees>(name, || {
        let callee = find(environment, name)?.ok_or_else(|| unknown(environment, name))?;
        Ok(if environment.is_inert() { Arc::new(Inert) } else { callee })
    })
}

/// The built-in that a name stands for in Puppet 7 or 8. A function of the main manifests outranks it.
pub fn builtin(environment: &Environment, name: &str) -> Result<Option<&'static Builtin>> {
    let Some(&builtin) = builtins(environment.dialect()).get(name) else { return Ok(None) };
    // Puppet has this one only from PuppetDB's package, so a site without that may write its own anywhere.
    let is_replaced =
        name == "puppetdb_query" && matches!(environment.function(name)?, Some(FunctionSource::Puppet(_)));
    Ok((!is_replaced && !environment.is_function_of_main(name)?).then_some(builtin))
}

/// The module's Ruby that a name stands for, unless it stands for something else.
pub fn ruby_source(environment: &Environment, name: &str) -> Result<Option<FunctionSource>> {
    if builtins(environment.dialect()).contains_key(name) {
        return Ok(None);
    }
    Ok(defined(environment, name)?.filter(|source| matches!(source, FunctionSource::Ruby { .. })))
}

fn in_later_puppet(environment: &Environment, name: &str) -> Result<Option<Arc<dyn Callable>>> {
    if let Some(builtin) = builtin(environment, name)? {
        return Ok(Some(Arc::new(builtin)));
    }
    Ok(match defined(environment, name)? {
        Some(FunctionSource::Puppet(function)) => Some(Arc::new(environment.resolver().function(&function))),
        Some(source) => {
            let stand_in = StandIn::find(environment, name, &source);
            Some(Arc::new(Ruby {
                name: name.into(),
                source,
                stand_in,
                is_contested: environment.is_function_contested(name)?,
            }))
        }
        None => None,
    })
}

/// No stand-in runs here: they were tested against stdlib under later versions of Puppet only.
fn in_puppet_3(environment: &Environment, name: &str) -> Result<Option<Arc<dyn Callable>>> {
    match defined(environment, name)? {
        Some(source @ FunctionSource::Ruby { api: RubyApi::Legacy, .. }) if three::is_replaceable(name) => {
            Ok(Some(Arc::new(Ruby { name: name.into(), source, stand_in: None, is_contested: false })))
        }
        _ => Ok(builtins(Dialect::Three).get(name).map(|&builtin| Arc::new(builtin) as _)),
    }
}

fn defined(environment: &Environment, name: &str) -> Result<Option<FunctionSource>> {
    Ok(environment.function(name)?.or_else(|| bridge::companion_function(environment, name)))
}

fn unknown(environment: &Environment, name: &str) -> Error {
    let error = environment.not_found(Kind::Function, name).of_kind(Fault::Call);
    let error = error.because(Issue::NotFound(Sought::Function, name.into()));
    if builtins(Dialect::Seven).contains_key(name) {
        error.help("Puppet 3 lacks this function: it needs a module that has it, or `compatibility = 7`")
    } else if builtins(Dialect::Three).contains_key(name) {
        error.help("only Puppet 3 has this function: it needs `compatibility = 3`")
    } else if error.help.is_none() {
        error.suggest(name, builtins(environment.dialect()).keys())
    } else {
        error
    }
}

fn kind(gives_value: bool) -> Option<FunctionKind> {
    Some(if gives_value { FunctionKind::Value } else { FunctionKind::Statement })
}

impl Callable for &'static Builtin {
    fn call(&self, evaluator: &mut Evaluator, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        self.invoke(evaluator, arguments, block)
    }

    fn sees_scope(&self) -> bool {
        Builtin::sees_scope(self)
    }

    fn kind(&self, _: &mut Evaluator) -> Result<Option<FunctionKind>> {
        Ok(kind(self.gives_value()))
    }

    /// Only these few of Puppet's own functions declare one.
    fn result_type(&self, evaluator: &mut Evaluator, _: &[Value]) -> Result<Option<Type>> {
        let declared = match self.name {
            "epp" | "inline_epp" => "Variant[String, Sensitive[String]]",
            "alert" | "crit" | "debug" | "emerg" | "err" | "info" | "notice" | "warning" => "Undef",
            _ => return Ok(None),
        };
        evaluator.parse_type(declared).map(Some)
    }
}

impl Callable for Inert {
    fn call(&self, _: &mut Evaluator, _: Vec<Value>, _: Option<Block>) -> Result<Value> {
        Err(Error::new("no function is called in an editor"))
    }

    fn result_type(&self, _: &mut Evaluator, _: &[Value]) -> Result<Option<Type>> {
        Ok(None)
    }
}

impl Callable for resolve::Function {
    fn call(&self, evaluator: &mut Evaluator, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        evaluator.call_puppet(self, arguments, block)
    }

    fn result_type(&self, evaluator: &mut Evaluator, _: &[Value]) -> Result<Option<Type>> {
        evaluator.declared_result(self)
    }
}

impl Ruby {
    fn answer(&self, evaluator: &mut Evaluator, mut arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        if self.is_contested {
            evaluator.environment().refuse_other_function(&self.name, &evaluator.call_site().source.path)?;
        }
        if let Some(stand_in) = &self.stand_in
            && !evaluator.ruby.guard.wants_worker
            && let Some(value) = stand_in.invoke(evaluator, &mut arguments, block)?
        {
            return Ok(value);
        }
        let lambda = block.as_ref().map(|block| block as _);
        let result = bridge::call_function(evaluator, &self.name, &self.source, arguments, lambda)?;
        // So that an error can name this call.
        Ok(result.as_rich::<RawText>().map(|raw| evaluator.raw_text(raw.to_wire())).unwrap_or(result))
    }
}

impl Callable for Ruby {
    fn call(&self, evaluator: &mut Evaluator, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        if evaluator.ruby.guard.calls.is_none() {
            return self.answer(evaluator, arguments, block);
        }
        let result = self.answer(evaluator, arguments.clone(), block);
        evaluator.note_ruby_call(&self.name, arguments, &result);
        result
    }

    fn sees_scope(&self) -> bool {
        self.stand_in.as_ref().is_none_or(StandIn::sees_scope)
    }

    fn kind(&self, evaluator: &mut Evaluator) -> Result<Option<FunctionKind>> {
        bridge::gives_value(evaluator, &self.name, &self.source).map(kind)
    }

    fn result_type(&self, evaluator: &mut Evaluator, arguments: &[Value]) -> Result<Option<Type>> {
        bridge::result_type(evaluator, &self.name, &self.source, arguments)
    }
}
