//! The evaluator as Ruby code sees it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use kukla_model::Value;
use kukla_model::catalog::reference;
use kukla_ruby::question::{CatalogQuestion, LogLevel, Place, ScopeQuestion};

use super::{Block, Category, Evaluator, Level};
use crate::bridge::{self, Code, Compile, Lambda, Scopes, State};
use crate::catalog::{self, Origin, ScopeId};
use crate::loader::Environment;
use crate::resolve::Key;
use crate::source::Location;
use crate::types::Type;
use crate::{Result, hiera, values};

impl Scopes for Evaluator {
    fn variable(&self, name: &str) -> Option<Value> {
        self.variable(name)
    }

    fn template_variable(&self, name: &str) -> Option<Value> {
        self.template_variable(name).cloned().or_else(|| self.renamed_fact(name)).filter(|value| !value.is_undef())
    }

    fn facts_for_key(&self, variable: &str, key: &str) -> Option<Value> {
        self.facts_for_key(variable, key).cloned()
    }

    fn scope_number(&mut self) -> usize {
        self.scope_number()
    }

    fn at<T>(&mut self, place: Place, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match place {
            Place::Top => self.in_top_scope(run),
            Place::Global => self.in_global_scope(run),
            Place::Numbered(number) => self.in_numbered_scope(number as i64, run),
        }
    }

    fn replace_shared(&mut self, old: &Value, new: &Value) {
        self.replace_argument(old, new);
    }

    fn about_scope(&mut self, question: ScopeQuestion) -> Result<Value> {
        use ScopeQuestion::*;
        match question {
            Variable { name } => return Ok(Value::array(self.variable(&name))),
            RequireVariable { name } => return self.require_variable(&name),
            Variables => return Ok(Value::hash_of(self.visible_variables())),
            OwnVariables => return Ok(Value::hash_of(self.own_variables())),
            OpenLocals => return Ok(Value::array(self.open_locals())),
            Parent => return Ok(self.catalog.scopes[self.scope].parent.map(ScopeId::index).into()),
            OfClass { name } => return Ok(self.catalog.class_scope(Key::new(&name)).map(ScopeId::index).into()),
            SetVariable { name, value } => self.set_variable(&name, value)?,
            ReplaceTemplateVariable { name, value } => self.replace_template_variable(&name, value),
            ReplaceVariable { name, value } => self.replace_variable(&name, value),
            ReplaceValues { changes } => {
                self.replace_values(
                    changes.into_iter().filter_map(|change| <&[Value; 2]>::try_from(change.as_array()?).ok().cloned()),
                );
            }
            CloseLocals { start, outer } => self.close_locals(start, outer),
        }
        Ok(Value::Undef)
    }
}

impl Compile for Evaluator {
    fn environment(&self) -> &Arc<Environment> {
        self.environment()
    }

    fn ruby(&mut self) -> &mut State {
        &mut self.ruby
    }

    fn about_catalog(&mut self, question: CatalogQuestion) -> Result<Value> {
        use CatalogQuestion::*;
        Ok(match question {
            Resource { type_name, title } => {
                self.catalog.resource_details(&reference(&type_name, &values::text(&title)))?
            }
            Resources => Value::array(self.catalog.resource_names().map(Value::array)),
            OwnResource => self.catalog.container_details(self.scope),
            SetAttribute { reference, name, value } => {
                let place = self.call_place();
                self.catalog.set_attribute(&reference, &name, value, place).map(|()| Value::Undef)?
            }
            Tag { reference, tags } => self.catalog.add_tags(&reference, &tags).map(|()| Value::Undef)?,
            Defaults { type_name } => catalog::visible_defaults(self, self.scope, &type_name)?,
            SetDefault { type_name, name, value } => {
                let type_id = self.catalog.type_for_defaults(self.scope, &type_name)?;
                let place = self.call_place();
                let default = self.catalog.attribute(self.scope, value, Origin::ResourceDefault, place)?;
                self.catalog.put_default(self.scope, type_id, name, default);
                Value::Undef
            }
            ComputeDefaults => {
                self.catalog.let_ruby_compute_defaults(self.scope);
                self.scope_number().into()
            }
            Definition { kind, name } => self.catalog.definition_details(&kind, &name)?,
            Source => self.catalog.source_details(self.scope),
            HasResourceType { name } => self.catalog.has_resource_type(self.scope, &name)?.into(),
            Classes => Value::array(self.catalog.class_names().cloned()),
            Tags => Value::array(self.catalog.catalog_tags()),
            NodeClasses => Value::array(self.node().classes.keys().cloned()),
            NodeFacts => self.all_facts().clone(),
            NodeTrusted => self.node().trusted.to_value(),
            NodeName => self.node().name.clone().into(),
            NodeParameters => Value::hash_of(self.node().parameters.clone()),
        })
    }

    fn call(&mut self, name: &str, arguments: Vec<Value>, lambda: Option<&dyn Lambda<Self>>) -> Result<Value> {
        match lambda {
            Some(block) => self.call_with_block(name, arguments, Some(Block::Ruby(block))),
            None => self.call_function(name, arguments),
        }
    }

    fn has_function(&self, name: &str) -> Result<bool> {
        self.function_exists(name)
    }

    fn call_site(&self) -> Location {
        self.call_site()
    }

    fn interpolate(&mut self, value: &Value) -> Result<Value> {
        hiera::interpolate(self, value)
    }

    fn evaluate(&mut self, code: Arc<crate::source::Source>) -> Result<Value> {
        self.deeper(|this| this.evaluate_text(code))
    }

    fn parse_type(&mut self, text: &str) -> Result<Type> {
        self.parse_type(text)
    }

    fn with_local_types<'a, T>(
        &mut self,
        aliases: impl Iterator<Item = (&'a str, &'a str)>,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.with_local_types(aliases, run)
    }

    fn log(&mut self, level: LogLevel, text: String) {
        let level = match level {
            LogLevel::Debug => Level::Debug,
            LogLevel::Info => Level::Info,
            LogLevel::Notice => Level::Notice,
            LogLevel::Warning => Level::Warning,
            LogLevel::Error => Level::Error,
        };
        self.log(level, text);
    }

    fn went_to_ruby(&mut self, code: Code, reason: &str) {
        match code {
            Code::Template(path) => self.went_to_ruby(Category::Template, path, reason),
            Code::Class(name) => self.went_to_ruby(Category::Class, name, reason),
            Code::Function(name) => self.went_to_ruby(Category::Function, name, reason),
        }
    }
}

impl Lambda<Evaluator> for Block<'_> {
    fn arity(&self) -> RangeInclusive<usize> {
        self.arity()
    }

    fn call(&self, evaluator: &mut Evaluator, arguments: Vec<Value>) -> Result<Value> {
        evaluator.call_block(self, arguments)
    }
}

impl Evaluator {
    pub(super) fn run_ruby_body(&mut self, index: usize) -> Result<Value> {
        let source = self.call_site().source;
        bridge::run_ruby_body(self, &source, index)?;
        Ok(Value::Undef)
    }

    /// The fact `mtu_br-0` is the instance variable `@mtu_br_0`.
    fn renamed_fact(&self, name: &str) -> Option<Value> {
        let facts = self.facts_with(name).as_hash().filter(|_| name.contains('_'))?;
        let is_renamed = |fact: &str| {
            let same = |(a, b): (u8, u8)| a == b || b == b'_' && !a.is_ascii_alphanumeric();
            fact.len() == name.len() && fact.bytes().zip(name.bytes()).all(same)
        };
        self.variable(facts.keys().filter_map(Value::as_str).find(|fact| is_renamed(fact))?)
    }
}
