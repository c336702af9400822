//! Hiera.

use kukla_model::Value;

use crate::Result;
use crate::eval::Evaluator;

pub fn class_parameter(_: &mut Evaluator, _: &str) -> Result<Option<Value>> {
    Ok(None)
}
