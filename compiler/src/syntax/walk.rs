//! Walking the syntax tree.

use std::sync::Arc;

use kukla_model::Str;

use super::ast::{Attribute, Expr, ExprKind, Lambda, Program};
use crate::source::{Location, Source};

/// A definition that can be loaded by its name.
pub struct Named<'a> {
    pub keyword: &'static str,
    /// The folder of a module that holds its kind.
    pub folder: &'static str,
    pub name: &'a Str,
    pub location: &'a Location,
}

impl Program {
    pub(super) fn empty(source: &Arc<Source>) -> Self {
        Self {
            source: Arc::clone(source),
            body: Vec::new(),
            imports: Vec::new(),
            classes: Vec::new(),
            defines: Vec::new(),
            nodes: Vec::new(),
            functions: Vec::new(),
            type_aliases: Vec::new(),
            doubts: Vec::new(),
        }
    }

    pub fn definitions(&self) -> impl Iterator<Item = Named<'_>> {
        let classes = self.classes.iter().map(|it| ("class", "manifests", &it.name, &it.location));
        let defines = self.defines.iter().map(|it| ("define", "manifests", &it.name, &it.location));
        let functions = self.functions.iter().map(|it| ("function", "functions", &it.name, &it.location));
        let aliases = self.type_aliases.iter().map(|it| ("type", "types", &it.name, &it.location));
        let all = classes.chain(defines).chain(functions).chain(aliases);
        all.map(|(keyword, folder, name, location)| Named { keyword, folder, name, location })
    }
}

impl Expr {
    /// This expression and all that are inside it.
    pub fn descendants(&self) -> impl Iterator<Item = &Expr> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|expr| waiting.extend(expr.children().into_iter().rev())))
    }

    /// The expressions directly inside this one, in the order of the source.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Literal(_) | ExprKind::Word(_) | ExprKind::TypeName(..) => Vec::new(),
            ExprKind::Variable(..) | ExprKind::MatchGroup(_) | ExprKind::Ruby(_) => Vec::new(),
            ExprKind::Interpolation(items) | ExprKind::Array(items) | ExprKind::Block(items) => items.iter().collect(),
            ExprKind::CheckedText(_, inner) | ExprKind::Render(inner) => vec![inner],
            ExprKind::Not(inner) | ExprKind::Negate(inner) | ExprKind::Splat(inner) => vec![inner],
            ExprKind::Hash(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            ExprKind::Binary(binary) => vec![&binary.left, &binary.right],
            ExprKind::Relationship(arrow) => vec![&arrow.left, &arrow.right],
            ExprKind::Assign(assign) => vec![&assign.target, &assign.value],
            ExprKind::Access(access) => first_then(&access.target, &access.keys),
            ExprKind::Call(call) => {
                call.arguments.iter().chain(call.lambda.iter().flat_map(Lambda::children)).collect()
            }
            ExprKind::If(branch) => first_then(&branch.condition, branch.then.iter().chain(&branch.otherwise)),
            ExprKind::Case(case) => {
                first_then(&case.subject, case.options.iter().flat_map(|(tests, body)| tests.iter().chain(body)))
            }
            ExprKind::Selector(selector) => {
                first_then(&selector.subject, selector.options.iter().flat_map(|(test, value)| [test, value]))
            }
            ExprKind::Resource(resource) => {
                let bodies = resource.bodies.iter().flat_map(|body| first_then(&body.title, values(&body.attributes)));
                first_then(&resource.type_expr, bodies)
            }
            ExprKind::Defaults(change) | ExprKind::Override(change) => {
                first_then(&change.target, values(&change.attributes))
            }
            ExprKind::Collector(collector) => collector.query.iter().chain(values(&collector.attributes)).collect(),
        }
    }
}

impl Lambda {
    pub fn children(&self) -> impl Iterator<Item = &Expr> {
        let parameters =
            self.parameters.iter().flat_map(|parameter| parameter.type_expr.iter().chain(&parameter.default));
        parameters.chain(&self.return_type).chain(&self.body)
    }
}

fn first_then<'a>(first: &'a Expr, rest: impl IntoIterator<Item = &'a Expr>) -> Vec<&'a Expr> {
    std::iter::once(first).chain(rest).collect()
}

fn values(attributes: &[Attribute]) -> impl Iterator<Item = &Expr> {
    attributes.iter().map(|attribute| &attribute.value)
}
