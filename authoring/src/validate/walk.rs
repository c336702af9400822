//! Shows each part of a file to the rules, and keeps track of whether it must run.

use kukla_compiler::syntax::ast::{Expr, ExprKind, Form, Operator, Parameter};
use kukla_model::schema;

use super::body::{Body, Owner, calls};
use super::check::{Check, Reach};
use super::names::type_name;
use super::survey::Content;

/// Functions that ask whether something exists.
const GUARDS: [&str; 2] = ["defined", "is_function_available"];
const JUMPS: [&str; 3] = ["return", "next", "break"];

impl<'a> Check<'a> {
    pub fn walk_file(&mut self) {
        self.each_rule(|rule, check| (rule.file)(check));
        match &self.file.content {
            Content::Manifest(program, _) => {
                self.each_rule(|rule, check| (rule.manifest)(check, program));
                for body in Body::all_in(program) {
                    self.walk_body(body);
                }
            }
            Content::Epp(template) => self.walk_body(Body::of_template(template)),
            _ => {}
        }
    }

    fn walk_body(&mut self, body: Body<'a>) {
        self.body = body;
        self.namespaces = body.namespaces();
        if let Some(name) = body.name() {
            // Whatever was loaded to find this body is known while it runs. A fault there is reported by a rule.
            let _ = self.loaded.get_mut().class_syntax(&[], name);
        }
        // An unknown name in an alias is a type that nothing matches, which a `Variant` can live with.
        self.reach = if matches!(body.owner, Owner::TypeAlias) { Reach::Sometimes } else { Reach::Always };
        self.each_rule(|rule, check| (rule.body)(check));
        self.walk_parameters(body.parameters);
        self.walk_block(body.statements);
        if let Some(expr) = body.return_type {
            self.walk(expr);
        }
    }

    fn walk_parameters(&mut self, parameters: &[Parameter]) {
        for parameter in parameters {
            if let Some(expr) = &parameter.type_expr {
                self.walk(expr);
            }
            if let Some(default) = &parameter.default {
                self.perhaps(|check| check.walk(default));
            }
        }
    }

    /// What follows a jump is reached as if it stood in the other branch.
    fn walk_block(&mut self, statements: &[Expr]) {
        let mut reach = Reach::Always;
        for statement in statements {
            self.within(reach, |check| check.walk(statement));
            if statement.descendants().any(|expr| calls(expr, &JUMPS)) {
                reach = reach.max(after(statement));
            }
        }
    }

    fn walk(&mut self, expr: &Expr) {
        let is_virtual = matches!(&expr.kind, ExprKind::Resource(resource) if resource.form != Form::Regular);
        self.each_rule(|rule, check| (rule.expression)(check, expr));
        let may_match_nothing =
            self.is_puppet3() && matches!(expr.kind, ExprKind::Defaults(_) | ExprKind::Collector(_));
        self.within(
            if is_virtual && !self.is_puppet3() || may_match_nothing { Reach::Sometimes } else { Reach::Always },
            |check| {
                for declaration in check.declarations(expr) {
                    check.each_rule(|rule, check| (rule.declaration)(check, &declaration));
                }
            },
        );
        self.walk_inside(expr);
    }

    fn walk_inside(&mut self, expr: &Expr) {
        let children = expr.children();
        let (first, rest) = children.split_at(unconditional_children(expr).min(children.len()));
        match &expr.kind {
            ExprKind::Call(_) if calls(expr, &GUARDS) => self.within(Reach::Guarded, |check| check.walk_all(&children)),
            ExprKind::Call(_) => {
                self.walk_all(first);
                self.perhaps(|check| check.walk_all(rest));
            }
            _ => {
                self.walk_all(first);
                if let ([test], [_, ..]) = (first, rest) {
                    self.within(after(test), |check| check.walk_all(rest));
                }
            }
        }
    }

    fn walk_all(&mut self, exprs: &[&Expr]) {
        for expr in exprs {
            self.walk(expr);
        }
    }
}

/// How many of an expression's first children run whenever it does. The others are branches, or its lambda.
pub fn unconditional_children(expr: &Expr) -> usize {
    match &expr.kind {
        ExprKind::Call(call) => call.arguments.len(),
        ExprKind::Binary(binary) if matches!(binary.operator, Operator::And | Operator::Or) => 1,
        ExprKind::If(_) | ExprKind::Case(_) | ExprKind::Selector(_) => 1,
        _ => usize::MAX,
    }
}

/// The reach of code that depends on a test.
fn after(test: &Expr) -> Reach {
    if test.descendants().any(asks_for_code) { Reach::Guarded } else { Reach::Sometimes }
}

/// `defined(File['/a'])` asks only about the catalog, and excuses nothing.
fn asks_for_code(expr: &Expr) -> bool {
    let is_resource = |argument: &Expr| match &argument.kind {
        ExprKind::Access(access) => type_name(&access.target).is_some_and(|name| schema::is_core(&name)),
        _ => false,
    };
    calls(expr, &GUARDS) && !expr.children().into_iter().all(is_resource)
}
