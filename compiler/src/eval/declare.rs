//! Evaluates what declarations, defaults, overrides, collectors and arrows say, for the catalog's builder.

use kukla_model::{Hash, Set, Str, Value};
use smallvec::SmallVec;

use super::Evaluator;
use crate::catalog::{self, CLASS, Collection, Declaration, Origin, Parameters, Place, Titles, TypeId};
use crate::inventory::Filter;
use crate::issue::Issue;
use crate::resolve::{Attribute, Collector, Defaults, Form, Override, Query, Relationship, Resource, TypeExpr};
use crate::source::Span;
use crate::types::Type;
use crate::values::{self, as_attribute};
use crate::{Error, Result, bail};

impl Evaluator {
    pub(super) fn eval_resource(&mut self, resource: &Resource, span: Span) -> Result<Value> {
        let mut references = Vec::with_capacity(1);
        self.declare(resource, span, Some(&mut references)).map(|()| references.into())
    }

    pub(super) fn declare(
        &mut self,
        resource: &Resource,
        span: Span,
        references: Option<&mut Vec<Value>>,
    ) -> Result<()> {
        let type_id = self.declared_type(&resource.type_name)?;
        let mut seen = Set::default();
        let mut defaults = None;
        let mut bodies = SmallVec::<[_; 1]>::new();
        for body in &resource.bodies {
            let titles = self.eval(&body.title)?;
            let (titles, is_default) = match resource.checks_titles {
                true => split_titles(&titles).map_err(|error| error.at(self.locate(body.title.span)))?,
                false => (titles.flattened().cloned().collect(), false),
            };
            if resource.bodies.len() > 1 || titles.len() > 1 {
                let mut all = titles.iter().chain(is_default.then_some(&Value::Default));
                if let Some(title) = all.find(|&title| !seen.insert(title.clone())) {
                    bail!("the title '{}' is used twice in this declaration", values::text(title));
                }
            }
            let parameters = self.eval_attributes(type_id, &body.attributes, Origin::Declaration)?;
            if is_default {
                defaults = Some(parameters.clone());
            }
            bodies.push((titles, parameters));
        }
        let location = self.locate(span);
        let mut declaration = Declaration { scope: self.scope, type_id, form: resource.form, location, references };
        for (titles, mut parameters) in bodies {
            if let Some(defaults) = &defaults {
                let mut all = self.catalog.room_for(type_id, defaults.len() + parameters.len());
                for (name, default) in defaults.iter() {
                    all.push(name.clone(), default.clone());
                }
                all.extend(parameters);
                parameters = all;
            }
            catalog::declare(self, &mut declaration, titles, parameters)?;
        }
        Ok(())
    }

    /// Declares a resource for each entry of a hash. The type may start with `@` or `@@`.
    pub(crate) fn create_resources(&mut self, type_name: &str, instances: &Hash, defaults: &Hash) -> Result<()> {
        let bare_name = type_name.trim_start_matches('@');
        let form = match type_name.len() - bare_name.len() {
            0 => Form::Regular,
            1 => Form::Virtual,
            _ => Form::Exported,
        };
        let (scope, location) = (self.scope, self.call_site());
        let type_id = self.catalog.resource_type(scope, bare_name)?;
        let mut declaration = Declaration { scope, type_id, form, location, references: None };
        // The defaults are copied once, so all the resources share them.
        let place = self.call_place();
        let mut shared = Vec::with_capacity(defaults.len());
        for (name, value) in defaults {
            shared.push((name, self.catalog.attribute(scope, value.clone(), Origin::Declaration, place)?));
        }
        for (title, attributes) in instances {
            let Some(attributes) = attributes.as_hash() else {
                bail!("the attributes of {title:?} must be a Hash, not {}", attributes.type_name());
            };
            let mut parameters = self.catalog.room_for(type_id, defaults.len() + attributes.len());
            for (name, default) in &shared {
                parameters.insert(attribute_name(name)?.clone(), default.clone());
            }
            for (name, value) in attributes {
                let parameter = self.catalog.attribute(scope, value.clone(), Origin::Declaration, place)?;
                parameters.insert(attribute_name(name)?.clone(), parameter);
            }
            catalog::declare(self, &mut declaration, title.flattened().cloned().collect(), parameters)?;
        }
        Ok(())
    }

    pub(super) fn eval_defaults(&mut self, defaults: &Defaults) -> Result<Value> {
        let type_id = match &defaults.type_name {
            TypeExpr::Named(name) => self.catalog.type_for_defaults(self.scope, name)?,
            other => self.declared_type(other)?,
        };
        self.set_defaults(type_id, &defaults.attributes)
    }

    fn set_defaults(&mut self, type_id: TypeId, attributes: &[Attribute]) -> Result<Value> {
        let parameters = self.eval_attributes(type_id, attributes, Origin::ResourceDefault)?;
        self.catalog.set_defaults(self.scope, type_id, parameters)?;
        Ok(Value::rich(Type::Resource { type_name: Some(self.catalog.type_name(type_id).clone()), title: None }))
    }

    pub(super) fn eval_override(&mut self, change: &Override, span: Span) -> Result<Value> {
        let targets = self.eval(&change.target)?;
        if let Some(Type::Resource { title: None, .. }) = targets.as_rich() {
            let type_id =
                if change.is_written_as_type { self.type_of(&targets)? } else { return Err(not_a_type(&targets)) };
            return self.set_defaults(type_id, &change.attributes);
        }
        let parameters = self.eval_attributes(CLASS, &change.attributes, Origin::Override)?;
        let change = catalog::Override { parameters, scope: self.scope, location: self.locate(span) };
        catalog::override_resources(self, &targets, &change).map(|()| targets)
    }

    pub(super) fn eval_collector(&mut self, collector: &Collector, span: Span) -> Result<Value> {
        let type_id = self.catalog.resource_type(self.scope, &collector.type_name)?;
        let parameters = self.eval_attributes(type_id, &collector.attributes, Origin::Collector)?;
        let change = catalog::Override { parameters, scope: self.scope, location: self.locate(span) };
        let filter = collector.query.as_ref().map(|query| self.eval_query(query)).transpose()?;
        Collection { type_id, is_exported: collector.exported, filter, change }.declare(self)
    }

    fn eval_query(&mut self, query: &Query) -> Result<Filter> {
        Ok(match query {
            Query::And(sides) => Filter::And(self.eval_query(&sides[0])?.into(), self.eval_query(&sides[1])?.into()),
            Query::Or(sides) => Filter::Or(self.eval_query(&sides[0])?.into(), self.eval_query(&sides[1])?.into()),
            Query::Equal(sides) | Query::NotEqual(sides) => {
                let (name, value) = (values::text(&self.eval(&sides[0])?), as_attribute(self.eval(&sides[1])?)?);
                if matches!(query, Query::NotEqual(_)) {
                    return Ok(Filter::NotEqual(name, value));
                }
                if name == "tag" && value.flattened().any(|tag| matches!(tag, Value::Int(_) | Value::Float(_))) {
                    bail!("a tag to search for must be a String, not a number");
                }
                Filter::Equal(name, value)
            }
            Query::Invalid(reason) => bail!("{reason}"),
        })
    }

    /// The value is the right side, so that arrows chain.
    pub(super) fn eval_relationship(&mut self, arrow: &Relationship, span: Span) -> Result<Value> {
        let (mut left, mut right) = (self.eval(&arrow.left)?, self.eval(&arrow.right)?);
        if arrow.skips_empty {
            (left, right) = (self.arrow_operands(left)?, self.arrow_operands(right)?);
        }
        self.catalog.add_arrow(arrow, [&left, &right], self.locate(span))?;
        let value = if arrow.skips_empty && right.flattened().next().is_none() { left } else { right };
        Ok(if value.as_array().is_some() { value } else { vec![value].into() })
    }

    /// One side of an arrow: flat, without repeats, and with text read as references.
    fn arrow_operands(&mut self, side: Value) -> Result<Value> {
        if let [Value::Rich(_)] = side.as_array().unwrap_or(std::slice::from_ref(&side)) {
            return Ok(side);
        }
        let read = |value: &Value| match value {
            Value::String(text) => self.parse_type(text).map(Value::rich),
            other => Ok(other.clone()),
        };
        side.flattened().map(read).collect::<Result<Set<_>>>().map(Value::array)
    }

    /// The type that stands before the `{` of a declaration or of defaults.
    #[inline]
    fn declared_type(&mut self, written: &TypeExpr) -> Result<TypeId> {
        match written {
            TypeExpr::Named(name) => self.catalog.resource_type(self.scope, name),
            TypeExpr::Computed(expr) => self.eval(expr).and_then(|value| self.type_of(&value)),
            TypeExpr::Invalid(expr) => Err(not_a_type(&self.eval(expr)?)),
        }
    }

    fn type_of(&mut self, value: &Value) -> Result<TypeId> {
        match value.as_rich::<Type>() {
            Some(Type::Class(None)) => Ok(CLASS),
            Some(Type::Resource { type_name: Some(name), title: None }) => self.catalog.resource_type(self.scope, name),
            _ => Err(not_a_type(value)),
        }
    }

    fn eval_attributes(&mut self, type_id: TypeId, attributes: &[Attribute], origin: Origin) -> Result<Parameters> {
        let mut parameters = self.catalog.room_for(type_id, attributes.len());
        for attribute in attributes {
            self.eval_attribute(attribute, origin, &mut parameters)
                .map_err(|error| error.at(self.locate(attribute.span)))?;
        }
        Ok(parameters)
    }

    #[inline]
    fn eval_attribute(&mut self, attribute: &Attribute, origin: Origin, parameters: &mut Parameters) -> Result<()> {
        let (value, inputs) = self.tracked(Some(&attribute.value), |this| this.eval(&attribute.value))?;
        let place = self.place(attribute.span);
        let mut add = |name: &Str, value| {
            let mut parameter = self.catalog.attribute(self.scope, value, origin, place)?;
            parameter.appends = attribute.appends;
            self.catalog.note_inputs(parameter.identity, |_| inputs.clone());
            if !parameters.insert_new(name, || parameter) {
                bail!("the attribute `{name}` is set twice");
            }
            Ok(())
        };
        match (&attribute.name, value) {
            (Some(name), value) => add(name, value),
            (None, Value::Hash(entries)) => {
                entries.iter().try_for_each(|(name, value)| add(attribute_name(name)?, value.clone()))
            }
            (None, other) => bail!("`* =>` takes a Hash, not {}", other.type_name()),
        }
    }

    /// A place in the running code.
    #[inline]
    pub(super) fn place(&mut self, span: Span) -> Option<Place> {
        self.catalog.place(&self.source, span)
    }

    pub(super) fn call_place(&mut self) -> Option<Place> {
        self.place(self.call_span)
    }
}

fn not_a_type(value: &Value) -> Error {
    Error::new(format!("{value:?} is not a resource type"))
        .help("to take the type from a variable, write `Resource[$type]`")
}

fn attribute_name(key: &Value) -> Result<&Str> {
    match key {
        Value::String(name) => Ok(name),
        // Ruby functions often write attributes as symbols.
        other if let Some(kukla_ruby::format::Symbol(name)) = other.as_rich() => Ok(name),
        other => bail!("an attribute's name must be a String, not {}", other.type_name()),
    }
}

/// The titles of one body, and whether `default` is among them.
fn split_titles(value: &Value) -> Result<(Titles, bool)> {
    let mut titles = Titles::new();
    let mut is_default = false;
    for title in value.flattened() {
        match title {
            Value::String(title) if title.is_empty() => {
                let position = titles.len() + usize::from(is_default);
                return Err(Error::new("a title cannot be empty").because(Issue::EmptyTitle { position }));
            }
            Value::String(_) => titles.push(title.clone()),
            Value::Default => is_default = true,
            Value::Undef => bail!("the title is undef"),
            other => bail!("a title must be a String, not {}", other.type_name()),
        }
    }
    Ok((titles, is_default))
}
