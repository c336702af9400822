//! The expressions that mean something else in Puppet 3. Most become the usual node around other operators.

use kukla_model::{Str, Value};

use super::expression::{Position, binary_kind};
use super::operators::puppet3 as operators;
use super::{
    Assign, Binary, Block, Call, CallStyle, Defaults, Expr, If, Kind, Operation, Operator, Relationship, Resolver,
    Resource, Target, Test, TypeExpr, UnaryOperator,
};
use crate::syntax::ast::{self, ExprKind};

impl Resolver<'_> {
    pub(super) fn puppet3_kind(&mut self, expr: &ast::Expr, position: Position) -> Kind {
        match &expr.kind {
            ExprKind::TypeName(word) => Kind::Literal(word.clone().into()),
            ExprKind::Literal(Value::Default) => Kind::Literal("default".into()),
            ExprKind::Variable(_) => {
                Kind::Unary(operators::undef_for_nil, Expr { kind: self.kind(expr), span: expr.span }.into())
            }
            ExprKind::Array(items) => Kind::Array(self.puppet3_items(items, Ok)),
            ExprKind::Interpolation(parts) => {
                Kind::Interpolation(parts.iter().map(|part| through(operators::joined, self.expr(part))).collect())
            }
            ExprKind::Not(operand) => Kind::Unary(operators::not, self.expr(operand).into()),
            ExprKind::Negate(operand) => Kind::Unary(operators::negate, self.expr(operand).into()),
            ExprKind::Binary(binary) => self.puppet3_binary(binary),
            ExprKind::Assign(assign) => self.puppet3_assign(assign),
            ExprKind::Access(access) => self.puppet3_access(access),
            ExprKind::Call(call) => {
                let style = if position == Position::Statement { CallStyle::Statement } else { CallStyle::Value };
                let (callee, arguments) =
                    (self.names.intern(&call.name), self.puppet3_items(&call.arguments, operators::argument));
                Kind::Call(Box::new(Call { callee, style, arguments, lambda: None, last_use: None }))
            }
            ExprKind::If(branch) => {
                let If { condition, then, otherwise } = self.branch(branch);
                Kind::If(Box::new(If { condition: through(operators::truth, condition), then, otherwise }))
            }
            ExprKind::Case(case) => self.case(case, test),
            ExprKind::Selector(selector) => self.selector(selector, test),
            ExprKind::Resource(resource) => {
                // Each body is declared before the next is evaluated.
                let declare = |body| {
                    let type_name = TypeExpr::Named(spelling(&resource.type_expr));
                    let bodies = Box::from([self.resource_body(body)]);
                    let one = Resource { type_name, form: resource.form, bodies, checks_titles: false };
                    Expr { kind: Kind::Resource(one.into()), span: expr.span }
                };
                let declarations = resource.bodies.iter().map(declare).collect();
                if position == Position::Statement { Kind::Block(declarations) } else { Kind::Array(declarations) }
            }
            ExprKind::Defaults(defaults) => Kind::Defaults(Box::new(Defaults {
                type_name: TypeExpr::Named(spelling(&defaults.target)),
                attributes: self.attributes(&defaults.attributes),
            })),
            ExprKind::Relationship(arrow) => {
                Kind::Relationship(Box::new(Relationship { skips_empty: false, ..self.relationship(arrow) }))
            }
            _ => self.kind(expr),
        }
    }

    /// An array's items or a call's arguments. A function that gives `nil` adds none.
    fn puppet3_items(&mut self, items: &[ast::Expr], convert: UnaryOperator) -> Block {
        let resolve = |item: &ast::Expr| {
            let converted = through(convert, self.expr(item));
            match item.kind {
                ExprKind::Call(_) | ExprKind::Selector(_) => {
                    Expr { span: converted.span, kind: Kind::Splat(through(operators::unless_nil, converted).into()) }
                }
                _ => converted,
            }
        };
        items.iter().map(resolve).collect()
    }

    fn puppet3_binary(&mut self, binary: &ast::Binary) -> Kind {
        let [left, right] = [&binary.left, &binary.right].map(|side| self.expr(side));
        let sides = match binary.operator {
            Operator::And | Operator::Or => [left, right].map(|side| through(operators::truth, side)),
            Operator::Match | Operator::NotMatch => [through(operators::matchable, left), right],
            _ => [left, right],
        };
        binary_kind(binary.operator, sides, operators::operation)
    }

    fn puppet3_assign(&mut self, assign: &ast::Assign) -> Kind {
        let value = self.expr(&assign.value);
        let target = match &assign.target.kind {
            ExprKind::Access(access) if let [key] = &access.keys[..] => {
                Target::Element([self.expr(&access.target), self.expr(key)].into(), assign.value.span.end)
            }
            ExprKind::Variable(name) if assign.appends => {
                Target::Appended(self.assigned(name), assign.target.span, operators::append)
            }
            _ => self.target(&assign.target),
        };
        Kind::Assign(Box::new(Assign { target, value }))
    }

    fn puppet3_access(&mut self, access: &ast::Access) -> Kind {
        let key = match &access.keys[..] {
            [only] => self.expr(only),
            several => Expr { kind: Kind::Array(self.puppet3_items(several, Ok)), span: access.target.span },
        };
        if let ExprKind::TypeName(type_name) = &access.target.kind {
            return Kind::Reference(Box::new((type_name.clone(), key)));
        }
        let operation = Operation::Apply(operators::index);
        Kind::Binary(Box::new(Binary { operation, left: self.expr(&access.target), right: key }))
    }
}

/// `default` is also the word that it spells, and matches that in its turn.
fn test(resolver: &mut Resolver, test: &ast::Expr) -> Option<Test> {
    Some(match &test.kind {
        ExprKind::Literal(Value::Regex(regex)) => Test::Text(regex.clone(), operators::match_text),
        _ => Test::Equal(operators::equal, resolver.expr(test)),
    })
}

/// Converts an operand, at once if it is a literal.
fn through(convert: UnaryOperator, operand: Expr) -> Expr {
    let span = operand.span;
    match &operand.kind {
        Kind::Literal(value) if let Ok(converted) = convert(value.clone()) => {
            Expr { kind: Kind::Literal(converted), span }
        }
        _ => Expr { kind: Kind::Unary(convert, operand.into()), span },
    }
}

fn spelling(type_name: &ast::Expr) -> Str {
    match &type_name.kind {
        ExprKind::Word(name) | ExprKind::TypeName(name) => name.clone(),
        _ => Str::new(),
    }
}
