//! What a function's name stands for in an environment.

use std::sync::Arc;

use kukla_model::{Str, Value};

use super::{Builtin, StandIn};
use crate::error::Fault;
use crate::eval::{Block, Callable, Evaluator};
use crate::loader::{Environment, FunctionSource, Kind};
use crate::{Error, Result, bridge, memo_table, resolve};

memo_table!(Callees: Str => Arc<dyn Callable>);

struct Ruby {
    name: Str,
    source: FunctionSource,
    stand_in: Option<StandIn>,
}

pub fn find(environment: &Environment, name: &str) -> Result<Arc<dyn Callable>> {
    environment.memo::<Callees>(name, || {
        if let Some(builtin) = super::core(name) {
            return Ok(Arc::new(builtin));
        }
        Ok(match environment.function(name)? {
            Some(FunctionSource::Puppet(function)) => Arc::new(environment.resolver().function(&function)),
            Some(source) => {
                let stand_in = StandIn::find(environment, name, &source);
                Arc::new(Ruby { name: name.into(), source, stand_in })
            }
            None if name == super::EXTLOOKUP.name && environment.is_classic() => Arc::new(super::EXTLOOKUP),
            None => return Err(unknown(environment, name)),
        })
    })
}

fn unknown(environment: &Environment, name: &str) -> Error {
    let error = environment.not_found(Kind::Function, name).of_kind(Fault::Call);
    if error.help.is_some() { error } else { error.suggest(name, super::all_core().map(|builtin| builtin.name)) }
}

impl Callable for &'static Builtin {
    fn call(&self, evaluator: &mut Evaluator, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        self.invoke(evaluator, arguments, block)
    }

    fn sees_scope(&self) -> bool {
        Builtin::sees_scope(self)
    }
}

impl Callable for resolve::Function {
    fn call(&self, evaluator: &mut Evaluator, arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        evaluator.call_puppet(self, arguments, block)
    }
}

impl Callable for Ruby {
    fn call(&self, evaluator: &mut Evaluator, mut arguments: Vec<Value>, block: Option<Block>) -> Result<Value> {
        if let Some(stand_in) = &self.stand_in
            && let Some(value) = stand_in.invoke(evaluator, &mut arguments, block)?
        {
            return Ok(value);
        }
        bridge::call_function(evaluator, &self.name, &self.source, arguments, block.as_ref().map(|block| block as _))
    }

    fn sees_scope(&self) -> bool {
        self.stand_in.as_ref().is_none_or(StandIn::sees_scope)
    }
}
