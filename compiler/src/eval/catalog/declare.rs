//! Resource declarations and their attributes.

use std::sync::Arc;

use kukla_model::{Hash, Set, Str, Value};
use smallvec::SmallVec;

use super::place::Place;
use super::types::{CLASS, Definition, NODE};
use super::{Body, Origin, Parameter, Parameters, Resource, TypeId};
use crate::eval::Evaluator;
use crate::source::Span;
use crate::syntax::ast::{self, Attribute, Expr, ExprKind, Form};
use crate::types::Type;
use crate::values::as_attribute;
use crate::{Error, Result, bail};

type Titles = SmallVec<[Value; 1]>;

impl Evaluator {
    pub(in crate::eval) fn eval_resource(&mut self, declaration: &ast::Resource, span: Span) -> Result<Value> {
        let mut references = Vec::with_capacity(1);
        self.declare(declaration, span, Some(&mut references)).map(|()| references.into())
    }

    pub(in crate::eval) fn declare(
        &mut self,
        declaration: &ast::Resource,
        span: Span,
        mut references: Option<&mut Vec<Value>>,
    ) -> Result<()> {
        let type_id = self.declared_type(&declaration.type_expr)?;
        let mut seen = Set::default();
        let mut defaults = None;
        let mut bodies = SmallVec::<[_; 1]>::new();
        for body in &declaration.bodies {
            let titles = self.eval(&body.title)?;
            let (titles, is_default) = split_titles(&titles).map_err(|error| error.at(self.locate(body.title.span)))?;
            if declaration.bodies.len() > 1 || titles.len() > 1 {
                let names = titles.iter().cloned().map(Some).chain(is_default.then_some(None));
                if let Some(title) = names.into_iter().find(|title| !seen.insert(title.clone())) {
                    bail!(
                        "the title '{}' is used twice in this declaration",
                        title.as_ref().and_then(Value::as_str).unwrap_or("default")
                    );
                }
            }
            let parameters = self.eval_attributes(type_id, &body.attributes, Origin::Declaration)?;
            if is_default {
                defaults = Some(parameters.clone());
            }
            bodies.push((titles, parameters));
        }
        for (titles, mut parameters) in bodies {
            if let Some(defaults) = &defaults {
                let mut all = self.room_for(type_id, defaults.len() + parameters.len());
                defaults.iter().for_each(|(name, default)| all.push(name.clone(), default.clone()));
                all.extend(parameters);
                parameters = all;
            }
            self.declare_all(type_id, declaration.form, titles, parameters, span, references.as_deref_mut())?;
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
        let type_id = self.resource_type(bare_name)?;
        for (title, attributes) in instances {
            let Some(attributes) = attributes.as_hash() else {
                bail!("the attributes of {title:?} must be a Hash, not {}", attributes.type_name());
            };
            let mut parameters = self.room_for(type_id, defaults.len() + attributes.len());
            let place = self.call_place();
            for (name, value) in defaults.iter().chain(attributes) {
                parameters
                    .insert(attribute_name(name)?.clone(), self.attribute(value.clone(), Origin::Declaration, place)?);
            }
            let titles = title.flattened().cloned().collect();
            self.declare_all(type_id, form, titles, parameters, self.call_span, None)?;
        }
        Ok(())
    }

    fn declare_all(
        &mut self,
        type_id: TypeId,
        form: Form,
        titles: Titles,
        parameters: Parameters,
        span: Span,
        mut references: Option<&mut Vec<Value>>,
    ) -> Result<()> {
        if type_id == NODE {
            return Err(self.unknown_resource_type("node"));
        }
        if type_id == CLASS && form != Form::Regular {
            bail!("a class cannot be virtual or exported");
        }
        if form == Form::Exported && !self.environment.settings().storeconfigs {
            self.warn_at(self.locate(span), "this resource is not exported, because `storeconfigs` is off".into());
        }
        let count = titles.len();
        for (given, parameters) in titles.into_iter().zip(std::iter::repeat_n(parameters, count)) {
            let (title, raw_title) = match given {
                Value::String(title) => (title, None),
                other => (crate::values::text(&other), Some(other.into())),
            };
            if type_id == CLASS {
                let name = self.declare_class(&title, parameters, &self.locate(span))?;
                references.iter_mut().for_each(|all| all.push(Value::rich(Type::Class(Some(name.clone())))));
                continue;
            }
            if let Some(references) = &mut references {
                let type_name = Some(self.catalog.types[type_id].name.clone());
                references.push(Value::rich(Type::Resource { type_name, title: Some(title.clone()) }));
            }
            let mut resource = self.new_resource(type_id, title, parameters)?;
            resource.raw_title = raw_title;
            resource.location = Some(self.locate(span));
            resource.is_virtual = form != Form::Regular;
            resource.is_exported = form == Form::Exported;
            self.add_contained(resource)?;
        }
        Ok(())
    }

    /// A resource of the running scope, with the defaults that are in force there.
    #[inline]
    pub(super) fn new_resource(&mut self, type_id: TypeId, title: Str, mut parameters: Parameters) -> Result<Resource> {
        self.add_defaults(self.scope, type_id, &mut parameters)?;
        let body = match &self.catalog.types[type_id].definition {
            Definition::Defined(define) => Some(Body::Define(Arc::clone(define))),
            _ => None,
        };
        Ok(Resource { parameters, body, ..Resource::new(type_id, title, self.scope, self.current().owner) })
    }

    /// The type that stands before the `{` of a declaration or of defaults.
    pub(super) fn declared_type(&mut self, expr: &Expr) -> Result<TypeId> {
        if let ExprKind::Word(name) = &expr.kind {
            return self.resource_type(name);
        }
        let value = self.eval(expr)?;
        let is_written_as_type = match &expr.kind {
            ExprKind::Access(access) => matches!(access.target.kind, ExprKind::TypeName(..)),
            other => matches!(other, ExprKind::TypeName(..)),
        };
        match value.as_rich::<Type>().filter(|_| is_written_as_type) {
            Some(Type::Class(None)) => Ok(CLASS),
            Some(Type::Resource { type_name: Some(name), title: None }) => self.resource_type(name),
            _ => Err(Error::new(format!("{value:?} is not a resource type"))
                .help("to take the type from a variable, write `Resource[$type]`")),
        }
    }

    pub(super) fn eval_attributes(
        &mut self,
        type_id: TypeId,
        attributes: &[Attribute],
        origin: Origin,
    ) -> Result<Parameters> {
        let mut parameters = self.room_for(type_id, attributes.len());
        for attribute in attributes {
            self.eval_attribute(type_id, attribute, origin, &mut parameters)
                .map_err(|error| error.at(self.locate(attribute.span)))?;
        }
        Ok(parameters)
    }

    /// With room for the defaults too, and for what an arrow adds.
    fn room_for(&self, type_id: TypeId, given: usize) -> Parameters {
        let table = &self.catalog.types[type_id];
        let own_defaults = match &table.definition {
            Definition::Defined(define) => define.memo.slots.get().map_or(0, |slots| slots.kept_defaults),
            _ => 0,
        };
        Parameters::with_capacity(given + table.most_defaults + own_defaults + usize::from(given > 0))
    }

    #[inline]
    fn eval_attribute(
        &mut self,
        type_id: TypeId,
        attribute: &Attribute,
        origin: Origin,
        parameters: &mut Parameters,
    ) -> Result<()> {
        let is_file_mode = attribute.name.as_deref() == Some("mode") && self.catalog.types[type_id].name == "File";
        let (value, inputs) = match is_file_mode.then(|| self.literal_mode(&attribute.value)).flatten() {
            Some(mode) => (mode, Vec::new()),
            None => self.tracked(Some(&attribute.value), |this| this.eval(&attribute.value))?,
        };
        let place = self.place(attribute.span);
        let mut add = |name: &Str, value| {
            let parameter = self.attribute(value, origin, place)?;
            self.note_parts(parameter.identity, |_| inputs.clone());
            if !parameters.insert_new(name, || Parameter { appends: attribute.appends, ..parameter }) {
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

    #[inline]
    pub(super) fn attribute(&mut self, value: Value, origin: Origin, place: Option<Place>) -> Result<Parameter> {
        let owner = self.current().owner;
        Ok(self.catalog.parameter(as_attribute(value)?, owner, origin, place))
    }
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
            Value::String(title) if title.is_empty() => bail!("a title cannot be empty"),
            Value::String(_) => titles.push(title.clone()),
            Value::Default => is_default = true,
            Value::Undef => bail!("the title is undef"),
            other => bail!("a title must be a String, not {}", other.type_name()),
        }
    }
    Ok((titles, is_default))
}
