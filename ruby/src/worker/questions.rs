//! A worker's questions, as calls of a [`Host`].

use kukla_model::Value;

use crate::{Host, HostError};

pub fn answer(host: &mut dyn Host, question: &str, arguments: &[Value]) -> Result<Value, HostError> {
    match (question, arguments) {
        // In an array, to tell an `undef` variable from an unknown one.
        ("variable", [Value::String(name)]) => Ok(host.variable(name).map(|value| vec![value]).into()),
        ("require_variable", [Value::String(name)]) => host.require_variable(name),
        ("set_variable", [Value::String(name), value]) => host.set_variable(name, value.clone()).map(|()| Value::Undef),
        ("replace_variable", [Value::String(name), value]) => {
            host.replace_variable(name, value.clone());
            Ok(Value::Undef)
        }
        ("call_function", [Value::String(name), Value::Array(arguments)]) => {
            host.call_function(name, arguments.to_vec())
        }
        _ => host.answer(question, arguments),
    }
}
