//! The evaluator as Hiera sees it.

use kukla_model::{Str, Value};

use super::{Block, Category, Evaluator};
use crate::hiera::{BackendQuery, Host, State};
use crate::loader::Environment;
use crate::source::Location;
use crate::types::Type;
use crate::values::Arity;
use crate::{Result, bridge};

impl Host for Evaluator {
    type Block<'a> = Block<'a>;

    fn hiera(&self) -> &State {
        &self.hiera
    }

    fn hiera_mut(&mut self) -> &mut State {
        &mut self.hiera
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn variable(&self, name: &str) -> Option<Value> {
        self.variable(name).or_else(|| self.variable_exists(name).then_some(Value::Undef))
    }

    fn facts_for_key(&self, variable: &str, key: &str) -> Option<Value> {
        self.facts_for_key(variable, key).cloned()
    }

    fn current_class(&self) -> Option<Str> {
        self.catalog.nearest_class(self.scope)
    }

    fn container_title(&self) -> Str {
        self.catalog.resources[self.container()].title.clone()
    }

    fn include_if_exists(&mut self, class: &str) -> Result<bool> {
        let exists = self.catalog.full_class_name(self.scope, class)?.is_some();
        if exists {
            self.include(&[class.into()])?;
        }
        Ok(exists)
    }

    fn call_site(&self) -> Location {
        self.call_site()
    }

    fn doubt(&mut self, message: impl FnOnce() -> String) -> Result<()> {
        self.doubt_call(message)
    }

    fn parse_type(&mut self, text: &str) -> Result<Type> {
        self.parse_type(text)
    }

    fn call_function(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        self.call_function(name, arguments)
    }

    fn call_block(&mut self, block: &Block, arguments: Vec<Value>) -> Result<Value> {
        self.call_block(block, arguments)
    }

    fn arity(block: &Block) -> Arity {
        block.arity()
    }

    fn ask_backend(&mut self, query: BackendQuery) -> Result<Option<Value>> {
        self.deeper(|this| bridge::ask_backend(this, query))
    }

    fn decrypt(&self, method: &str, encoded: &str, options: &Value) -> Result<Str> {
        bridge::decrypt(&self.environment, method, encoded, options)
    }

    fn timed<T>(&mut self, key: &str, run: impl FnOnce(&mut Self) -> T) -> T {
        self.timed(Category::Lookup, key, run)
    }
}
