//! The methods of Ruby's own that a module redefines. Only a worker runs such a file, and so has those methods.

use kukla_model::Str;

use super::class::Class;
use super::methods;
use super::value::Val;

#[derive(Clone, PartialEq, Eq)]
pub struct Patch {
    class: Str,
    /// As the interpreter's tables have it: `to_yaml` or `YAML.dump`.
    row: Str,
}

impl Patch {
    /// For a `def` in a class or a module of this name, if the interpreter has such a method.
    pub(super) fn new(class: &str, method: &str, is_singleton: bool) -> Option<Self> {
        let row = if is_singleton { methods::function(&format!("{class}.{method}")) } else { methods::method(method) };
        Some(Self { class: class.into(), row: row.filter(|_| methods::is_builtin(class))?.name.into() })
    }

    pub(super) fn replaces(&self, row: &str, receiver: Val<'_>) -> bool {
        let is_of_class = || Class::named(&self.class).zip(receiver.class()).is_none_or(|(class, own)| own.is_a(class));
        self.row == row && (row.contains('.') || is_of_class())
    }
}
