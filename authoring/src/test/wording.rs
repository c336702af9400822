//! Errors as specs expect them.

use kukla_compiler::Error;
use kukla_model::Value;

pub fn word(error: &Error) -> Value {
    Value::hash_of([("message", error.to_string())])
}
