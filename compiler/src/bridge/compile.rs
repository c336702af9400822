//! What the bridge needs of the compile that it serves.

use std::ops::RangeInclusive;
use std::sync::Arc;

use kukla_model::Value;
use kukla_ruby::question::{CatalogQuestion, LogLevel, Place, ScopeQuestion};

use super::State;
use crate::Result;
use crate::loader::Environment;
use crate::source::{Location, Source};
use crate::types::Type;

/// The variables of a compile.
pub trait Scopes {
    /// A variable as the running code sees it. The name may be qualified.
    fn variable(&self, name: &str) -> Option<Value>;

    /// What a template has as `@name`, unless that is unset.
    fn template_variable(&self, name: &str) -> Option<Value>;

    /// See [`kukla_ruby::Host::facts_for_key`].
    fn facts_for_key(&self, variable: &str, key: &str) -> Option<Value>;

    /// What Ruby code knows the running scope by.
    fn scope_number(&mut self) -> usize;

    fn at<T>(&mut self, place: Place, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T>;

    /// Writes back an argument that a function changed in place, to the variables that hold that very value.
    fn replace_shared(&mut self, old: &Value, new: &Value);

    fn about_scope(&mut self, question: ScopeQuestion) -> Result<Value>;
}

pub trait Compile: Scopes + Sized {
    fn environment(&self) -> &Arc<Environment>;

    fn ruby(&mut self) -> &mut State;

    fn about_catalog(&mut self, question: CatalogQuestion) -> Result<Value>;

    fn call(&mut self, name: &str, arguments: Vec<Value>, lambda: Option<&dyn Lambda<Self>>) -> Result<Value>;

    fn has_function(&self, name: &str) -> Result<bool>;

    /// Where the running function was called.
    fn call_site(&self) -> Location;

    /// Expands `%{...}` as Hiera does.
    fn interpolate(&mut self, value: &Value) -> Result<Value>;

    /// Runs Puppet code in the running scope.
    fn evaluate(&mut self, code: Arc<Source>) -> Result<Value>;

    fn parse_type(&mut self, text: &str) -> Result<Type>;

    /// Runs with more type aliases, each a name and its definition.
    fn with_local_types<'a, T>(
        &mut self,
        aliases: impl Iterator<Item = (&'a str, &'a str)>,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T>;

    fn log(&mut self, level: LogLevel, text: String);

    /// Tells the profile, if there is one, why a worker was needed.
    fn went_to_ruby(&mut self, code: Code, reason: &str);
}

/// A lambda or a Ruby block that is passed to a function.
pub trait Lambda<C> {
    /// How many arguments it takes.
    fn arity(&self) -> RangeInclusive<usize>;

    fn call(&self, compile: &mut C, arguments: Vec<Value>) -> Result<Value>;
}

/// A piece of Ruby, by its name or path.
#[derive(Clone, Copy)]
pub enum Code<'a> {
    Template(&'a str),
    Function(&'a str),
    /// Or a defined type.
    Class(&'a str),
}
