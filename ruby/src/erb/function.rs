//! A module's Ruby function, where it needs nothing but its arguments and the top scope's variables.
//!
//! Such a call has no effects. So whenever the interpreter is unsure, or the function raises, a worker can run it again.

use kukla_model::Value;

use super::{BareNames, STACK_BYTES, eval, heap, lower, tree};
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
        let arenas = heap::Arenas::default();
        let vm = eval::Vm::new(&self.0, &arenas, host, BareNames::Unknown);
        match stacker::maybe_grow(STACK_BYTES, STACK_BYTES, || vm.run_method(method, arguments)) {
            Ok(_) if vm.variables.ever_changed() => Err("a change to an argument or a variable".into()),
            Ok(result) if is_plain(&result) => Ok(result),
            Ok(_) => Err("a result that is not plain data".into()),
            Err(stop) => Err(if let eval::Cause::Unsure(reason) = stop.cause { reason } else { "an exception".into() }),
        }
    }
}

/// Other values change on their way to or from a worker, as `:undef` does.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_plain),
        Value::Hash(entries) => entries.iter().all(|(key, value)| is_plain(key) && is_plain(value)),
        Value::Sensitive(inner) => is_plain(inner),
        Value::Regex(_) | Value::Binary(_) | Value::Deferred(_) | Value::Rich(_) => false,
        _ => true,
    }
}
