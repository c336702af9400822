//! The catalog as a function sees it from the running scope.

use kukla_model::value::{Misuse, RawText};
use kukla_model::{Str, Value};

use super::Evaluator;
use crate::catalog::{self, ResourceId};
use crate::{Error, Result};

const RAW_TEXT: &str = "text that is not UTF-8 cannot be made part of another string";

impl Evaluator {
    /// Declares the classes that are not declared yet, and only then runs them.
    pub(crate) fn include(&mut self, names: &[Value]) -> Result<Vec<ResourceId>> {
        catalog::include(self, self.scope, names, &self.call_site())
    }

    pub(crate) fn contain(&mut self, classes: &[ResourceId]) {
        self.catalog.contain(self.scope, classes);
    }

    pub(crate) fn require(&mut self, classes: &[ResourceId]) -> Result<()> {
        let place = self.call_place();
        self.catalog.require(self.scope, classes, place)
    }

    pub(crate) fn realize(&mut self, references: &[Value]) {
        self.catalog.realize(self.scope, references, self.call_site());
    }

    pub(crate) fn tag_container(&mut self, tags: &Value) -> Result<()> {
        self.catalog.tag(self.container(), tags)
    }

    pub(crate) fn is_tagged(&self, name: &Str) -> bool {
        self.catalog.is_tagged(self.scope, name)
    }

    /// Answers `defined` for one argument.
    pub fn is_defined(&mut self, subject: &Value) -> Result<bool> {
        match subject.as_str().and_then(|name| name.strip_prefix('$')) {
            Some(variable) => Ok(self.variable_exists(variable)),
            None => self.catalog.is_defined(self.scope, subject),
        }
    }

    /// The attributes so far of what a reference, or a text such as `File[/a]`, stands for, if it is declared.
    pub fn declared_attributes(
        &self,
        reference: &Value,
    ) -> Result<Option<impl Iterator<Item = (&Str, &Value)> + use<'_>>> {
        let parameters = self.catalog.find_referenced(reference)?.map(|id| &self.catalog.resources[id].parameters);
        Ok(parameters.map(|parameters| parameters.iter().map(|(name, parameter)| (name, &parameter.value))))
    }

    /// Whether a reference stands for the class, node or defined resource whose code is running.
    pub fn is_running(&self, reference: &Value) -> Result<bool> {
        Ok(self.catalog.find_referenced(reference)? == Some(self.container()))
    }

    /// For a value that the running function makes. If the value reports to it, the compile fails at this call.
    pub(crate) fn fail_on_misuse(&mut self, message: &'static str) -> Misuse {
        let misuse = Misuse::default();
        self.misuses.push((misuse.clone(), message, self.call_site()));
        misuse
    }

    /// Makes a string of the bytes that stand for one that is not UTF-8. Any other value stays as it is.
    pub(crate) fn raw_text(&mut self, value: Value) -> Value {
        let Value::Binary(bytes) = value else { return value };
        let printed = self.fail_on_misuse(RAW_TEXT);
        Value::rich(RawText { bytes, printed })
    }

    pub(crate) fn check_misuses(&self) -> Result<()> {
        match self.misuses.iter().find(|(misuse, ..)| misuse.happened()) {
            Some((_, message, location)) => Err(Error::new(*message).at(location.clone())),
            None if self.ruby.printed_raw_text() => Err(Error::new(RAW_TEXT).note("Ruby code made the text")),
            None => Ok(()),
        }
    }

    /// Tells the guard, if it listens, what a function or a template gave.
    pub(crate) fn note_ruby_call(&mut self, name: &str, arguments: Vec<Value>, result: &Result<Value>) {
        if let Some(calls) = &mut self.ruby.guard.calls {
            calls.note(name, self.source.at(self.call_span), arguments, result);
        }
    }

    /// The class, node or defined resource whose code is running.
    pub(super) fn container(&self) -> ResourceId {
        self.catalog.scopes[self.scope].resource
    }
}
