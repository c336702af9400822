//! The plain tree and a [`Dialect`] to the tree that the evaluator runs.
//!
//! Each class, defined type, node, function and template is resolved once for an environment, at first need. The
//! resolver interns names, gives variables their slots, marks last uses, and picks each operator and literal. What
//! else differs between the dialects is in [`Rules`]. Nothing further on asks which dialect it runs.

mod body;
mod expression;
mod name;
pub mod operators;
mod puppet3;
mod resources;
mod rules;
mod tree;
mod variables;

use std::sync::Arc;

use kukla_model::settings::Dialect;

pub use body::{Body, BodyKind, Code, DefaultKind, Definition, Function, Slots, Template};
pub use expression::is_constant;
pub use name::{Key, Name, NameTable, Names};
pub use rules::Rules;
pub use tree::*;

use crate::syntax::ast;
use variables::Variables;

/// Resolves one body of code.
pub struct Resolver<'a> {
    dialect: Dialect,
    names: &'a Names,
    variables: Variables,
}

impl<'a> Resolver<'a> {
    pub fn new(dialect: Dialect, names: &'a Names) -> Self {
        Self { dialect, names, variables: Variables::default() }
    }

    /// An expression that stands by itself, such as a type.
    pub fn standalone(mut self, expr: &ast::Expr) -> Expr {
        self.expr(expr)
    }

    pub fn function(mut self, function: &ast::Function) -> Function {
        let lambda = self.lambda(&function.lambda);
        Function { name: function.name.clone(), location: function.location.clone(), lambda }
    }

    pub fn template(mut self, template: &ast::Template) -> Template {
        let declared = template.parameters.as_deref().unwrap_or_default();
        self.variables.open_frame();
        let parameters = self.local_parameters(declared);
        let body = self.block(&template.body);
        let parameters = template.parameters.is_some().then_some(parameters);
        let description = format!("template {}", template.source.path);
        Template { source: Arc::clone(&template.source), description, parameters, body }
    }
}
