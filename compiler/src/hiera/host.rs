//! What Hiera needs from the compile that it serves.

use kukla_model::{Str, Value};

use super::{BackendQuery, State};
use crate::Result;
use crate::loader::Environment;
use crate::source::Location;
use crate::values::Arity;
use crate::values::types::Type;

pub trait Host: Sized {
    /// A lambda that a backend function passes to its `LookupContext`.
    type Block<'a>;

    fn hiera(&self) -> &State;
    fn hiera_mut(&mut self) -> &mut State;
    fn environment(&self) -> &Environment;

    /// A variable of the running code. One that is set to undef is `Some`.
    fn variable(&self, name: &str) -> Option<Value>;
    /// Where the variable holds the facts, and reading them all would cost more: a hash that is right about one.
    fn facts_for_key(&self, variable: &str, key: &str) -> Option<Value>;
    fn current_class(&self) -> Option<Str>;
    /// The title of the running class, node or defined resource.
    fn container_title(&self) -> Str;
    /// False if there is no such class.
    fn include_if_exists(&mut self, class: &str) -> Result<bool>;
    /// Where the lookup was asked for.
    fn call_site(&self) -> Location;
    /// Warns or fails, as the `strict` setting says.
    fn doubt(&mut self, message: impl FnOnce() -> String) -> Result<()>;

    fn parse_type(&mut self, text: &str) -> Result<Type>;
    fn call_function(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value>;
    fn call_block(&mut self, block: &Self::Block<'_>, arguments: Vec<Value>) -> Result<Value>;
    fn arity(block: &Self::Block<'_>) -> Arity;

    fn ask_backend(&mut self, query: BackendQuery) -> Result<Option<Value>>;
    /// For an eyaml method that only its gem knows.
    fn decrypt(&self, method: &str, encoded: &str, options: &Value) -> Result<Str>;

    /// Counts a lookup in the compile's profile.
    fn timed<T>(&mut self, key: &str, run: impl FnOnce(&mut Self) -> T) -> T;
}
