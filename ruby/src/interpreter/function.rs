//! A module's Ruby function, where it needs nothing but its arguments and the top scope's variables.
//!
//! Such a call has no effects. So whenever the interpreter is unsure, or the function raises, a worker can run it again.

use kukla_model::Value;

use super::{Fault, eval, lower, run, tree};
use crate::Host;

/// The methods of a file that defines a function of the modern API.
pub struct Function(tree::Program);

impl Function {
    /// The error names what only Ruby can run.
    pub fn parse(source: &str) -> Result<Self, String> {
        lower::lower_function(source).map(Self).map_err(|refusal| refusal.reason)
    }

    /// The host must be in the top scope. The error says why this call needs Ruby.
    pub fn call(&self, method: &str, arguments: &[Value], host: &mut dyn Host) -> Result<Value, String> {
        if !arguments.iter().all(is_plain) {
            return Err("an argument that is not plain data".into());
        }
        let outcome = run(&self.0, host, |vm| match vm.run_method(method, arguments)? {
            _ if vm.variables.ever_changed() => Err(eval::unsure("a change to an argument or a variable")),
            result if is_plain(&result) => Ok(result),
            _ => Err(eval::unsure("a result that is not plain data")),
        });
        outcome.map_err(
            |failure| if let Fault::NeedsRuby(reason) = failure.fault { reason } else { "an exception".into() },
        )
    }
}

/// Other values change on their way to or from a worker, as `:undef` does.
pub(super) fn is_plain(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_plain),
        Value::Hash(entries) => entries.iter().all(|(key, value)| is_plain(key) && is_plain(value)),
        Value::Sensitive(inner) => is_plain(inner),
        Value::Regex(_) | Value::Binary(_) | Value::Deferred(_) | Value::Rich(_) => false,
        _ => true,
    }
}
