//! Modules' Ruby code.

use std::sync::Arc;

use kukla_model::schema::Schema;
use kukla_model::{Str, Value};

use crate::eval::{Block, Evaluator};
use crate::loader::{Environment, FunctionSource};
use crate::{Error, Result, bail};

pub fn call_function(
    _: &mut Evaluator,
    name: &str,
    _: &FunctionSource,
    _: Vec<Value>,
    _: Option<Block>,
) -> Result<Value> {
    bail!("function `{name}` is written in Ruby, which is not supported")
}

pub fn type_schema(environment: &Environment, name: &str) -> Result<Option<Arc<Schema>>> {
    environment.ruby_type(name).map_or(Ok(None), |_| bail!("type `{name}` is written in Ruby, which is not supported"))
}

pub fn parse_title(_: &Environment, schema: &Schema, title: &Str) -> Result<Vec<(Str, Value)>> {
    schema.parse_title(title).map_err(|error| Error::new(error.to_string()))
}
