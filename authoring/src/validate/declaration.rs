//! Code that passes arguments by name, in one shape: resources, classes, amendments and calls of `epp`.

use std::sync::Arc;

use kukla_compiler::CUSTOM_TYPES;
use kukla_compiler::catalog::{Definition, native_type};
use kukla_compiler::memo_table;
use kukla_compiler::source::{Source, Span};
use kukla_compiler::syntax::ast::{Attribute, Call, Class, Define, Expr, ExprKind, Parameter, Resource, Template};
use kukla_compiler::syntax::parse_template;
use kukla_model::names::unrooted;
use kukla_model::schema::{self, Schema};
use kukla_model::{Str, Value};

use super::body::{items, literal_text};
use super::check::Check;
use super::names;
use super::survey::Templates;

memo_table!(ResourceTypes: Str => Option<Definition>);

pub struct Declaration<'a> {
    pub target: Target,
    pub span: Span,
    pub arguments: Vec<Argument<'a>>,
    /// Whether other code passes more: this is an amendment, or it has a computed part.
    pub is_partial: bool,
}

#[derive(Clone)]
pub struct Argument<'a> {
    pub name: &'a str,
    pub span: Span,
    pub value: &'a Expr,
    /// `+>`
    pub appends: bool,
}

#[derive(Clone)]
pub enum Target {
    Class(Arc<Class>),
    Define(Arc<Define>),
    Builtin(&'static Schema),
    Custom(Arc<Schema>),
    Template(Str, Arc<Template>),
}

impl Target {
    pub fn subject(&self) -> String {
        match self {
            Self::Class(class) => format!("class `{}`", class.name),
            Self::Define(define) => format!("`{}`", define.name),
            Self::Builtin(schema) => format!("`{}`", schema.name),
            Self::Custom(schema) => format!("`{}`", schema.name),
            Self::Template(name, _) => format!("template '{name}'"),
        }
    }

    pub fn schema(&self) -> Option<&Schema> {
        match self {
            Self::Builtin(schema) => Some(schema),
            Self::Custom(schema) => Some(schema),
            _ => None,
        }
    }

    /// The parameters that are declared in Puppet code, and that code.
    pub fn signature(&self) -> Option<(&[Parameter], &Arc<Source>)> {
        match self {
            Self::Class(class) => Some((&class.parameters, &class.location.source)),
            Self::Define(define) => Some((&define.parameters, &define.location.source)),
            Self::Template(_, template) => Some((template.parameters.as_ref()?, &template.source)),
            Self::Builtin(_) | Self::Custom(_) => None,
        }
    }
}

impl Check<'_> {
    /// Leaves out those whose target is unknown.
    pub fn declarations<'e>(&self, expr: &'e Expr) -> Vec<Declaration<'e>> {
        match &expr.kind {
            ExprKind::Resource(resource) => self.resources(resource),
            ExprKind::Call(call) if call.name == "epp" => Vec::from_iter(self.rendering(call)),
            _ => Vec::from_iter(names::amendment(expr).and_then(|(name, attributes)| {
                let target = self.resource_target(&name?, attributes)?;
                Some(Declaration { target, span: expr.span, arguments: arguments(attributes), is_partial: true })
            })),
        }
    }

    fn resources<'e>(&self, resource: &'e Resource) -> Vec<Declaration<'e>> {
        let Some(type_name) = literal_text(&resource.type_expr) else { return Vec::new() };
        let is_default = |title: &Expr| matches!(title.kind, ExprKind::Literal(Value::Default));
        let has_defaults = resource.bodies.iter().any(|body| items(&body.title).iter().any(is_default));
        let mut found = Vec::new();
        for body in &resource.bodies {
            let targets = match type_name {
                "class" => items(&body.title).iter().filter_map(|title| self.class_target(title)).collect(),
                _ => Vec::from_iter(self.resource_target(type_name, &body.attributes)),
            };
            let arguments = arguments(&body.attributes);
            let (span, is_partial) = (body.title.span, has_defaults || arguments.len() < body.attributes.len());
            found.extend(targets.into_iter().map(|target| Declaration {
                target,
                span,
                arguments: arguments.clone(),
                is_partial,
            }));
        }
        found
    }

    fn class_target(&self, title: &Expr) -> Option<Target> {
        self.class(&literal_text(title)?.to_ascii_lowercase()).ok()?.map(Target::Class)
    }

    fn resource_target(&self, spelling: &str, attributes: &[Attribute]) -> Option<Target> {
        let name = unrooted(spelling).to_ascii_lowercase();
        let has_own = attributes.iter().any(|it| it.name.as_deref().is_some_and(|it| !schema::is_metaparameter(it)));
        if !has_own && self.environment.ruby_type(&name).is_some() {
            return None;
        }
        // A type that cannot be read is remembered too, so that Ruby is not asked again.
        let definition = self
            .environment
            .memo::<ResourceTypes>(&*name, || Ok(native_type(self.environment, CUSTOM_TYPES, &name).ok().flatten()));
        match definition.ok()? {
            Some(Definition::Builtin(schema)) => Some(Target::Builtin(schema)),
            Some(Definition::Custom(schema)) => Some(Target::Custom(schema)),
            _ => self.define(spelling).ok()?.map(Target::Define),
        }
    }

    fn rendering<'e>(&self, call: &'e Call) -> Option<Declaration<'e>> {
        let (file, rest) = call.arguments.split_first()?;
        let name = epp_name(self.constant_text(file)?);
        let source = self.environment.read(self.environment.find_template(&name)?).ok()??;
        let template = self
            .environment
            .memo::<Templates>(&source.path, || parse_template(Arc::clone(&source)).map(Arc::new))
            .ok()?;
        let entries = match rest.first().map(|hash| &hash.kind) {
            Some(ExprKind::Hash(entries)) => entries.as_slice(),
            Some(_) => return None,
            None => &[],
        };
        let named = entries.iter().filter_map(|(key, value)| {
            Some(Argument { name: literal_text(key)?, span: key.span, value, appends: false })
        });
        let arguments: Vec<_> = named.collect();
        let is_partial = arguments.len() < entries.len();
        Some(Declaration { target: Target::Template(name.into(), template), span: file.span, arguments, is_partial })
    }
}

/// `epp` adds the extension where it is left out.
pub fn epp_name(name: String) -> String {
    if name.ends_with(".epp") { name } else { name + ".epp" }
}

fn arguments(attributes: &[Attribute]) -> Vec<Argument<'_>> {
    let named = attributes.iter().filter_map(|it| {
        Some(Argument { name: it.name.as_ref()?, span: it.span, value: &it.value, appends: it.appends })
    });
    named.collect()
}
