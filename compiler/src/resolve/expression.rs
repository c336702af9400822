//! Expressions as Puppet 7 and 8 mean them. [`super::puppet3`] is asked first for those of dialect 3.

use std::sync::OnceLock;

use kukla_model::Value;
use kukla_model::settings::Dialect;

use super::{
    Access, Assign, Binary, Block, Call, CallStyle, Choice, Constant, Expr, If, Kind, Operator, Resolver, Target, Test,
    operators,
};
use crate::syntax::ast::{self, ExprKind};

/// Whether anything reads what an expression gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Statement,
    Value,
}

impl Resolver<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Expr {
        self.expr_at(expr, Position::Value)
    }

    pub(super) fn block(&mut self, block: &[ast::Expr]) -> Block {
        block.iter().map(|statement| self.expr_at(statement, Position::Statement)).collect()
    }

    pub(super) fn list(&mut self, items: &[ast::Expr]) -> Block {
        items.iter().map(|item| self.expr(item)).collect()
    }

    fn expr_at(&mut self, expr: &ast::Expr, position: Position) -> Expr {
        let span = match &expr.kind {
            ExprKind::Binary(binary) => binary.operator_span,
            ExprKind::Relationship(arrow) => arrow.operator_span,
            ExprKind::Call(call) => call.name_span.to(expr.span),
            _ => expr.span,
        };
        let kind = match self.dialect {
            Dialect::Three => self.puppet3_kind(expr, position),
            Dialect::Seven | Dialect::Eight => self.kind(expr),
        };
        Expr { kind, span }
    }

    pub(super) fn kind(&mut self, expr: &ast::Expr) -> Kind {
        match &expr.kind {
            ExprKind::Literal(value) => Kind::Literal(value.clone()),
            ExprKind::Word(word) => Kind::Literal(word.clone().into()),
            ExprKind::TypeName(name) => constant(Expr { kind: Kind::TypeName(name.clone()), span: expr.span }),
            ExprKind::Variable(name) => Kind::Variable(self.variable(name)),
            ExprKind::MatchGroup(group) => Kind::MatchGroup(*group),
            ExprKind::Interpolation(parts) => Kind::Interpolation(self.list(parts)),
            ExprKind::CheckedText(syntax, text) => Kind::CheckedText(Box::new((syntax.clone(), self.expr(text)))),
            ExprKind::Array(items) => Kind::Array(self.list(items)),
            ExprKind::Hash(entries) => {
                Kind::Hash(entries.iter().map(|(key, value)| [self.expr(key), self.expr(value)]).collect())
            }
            ExprKind::Not(operand) => Kind::Unary(operators::not, self.expr(operand).into()),
            ExprKind::Negate(operand) => Kind::Negate(self.expr(operand).into()),
            ExprKind::Splat(operand) => Kind::Splat(self.expr(operand).into()),
            ExprKind::Binary(binary) => {
                let sides = [self.expr(&binary.left), self.expr(&binary.right)];
                binary_kind(binary.operator, sides, operators::operation)
            }
            ExprKind::Assign(assign) => {
                let value = self.expr(&assign.value);
                let target = match assign.appends {
                    true => Target::Invalid("`+=` works only with `compatibility = 3`; write `$new = $old + ...`"),
                    false => self.target(&assign.target),
                };
                Kind::Assign(Box::new(Assign { target, value }))
            }
            ExprKind::Access(access) => {
                let (target, keys) = (self.expr(&access.target), self.list(&access.keys));
                let kind = Kind::Access(Box::new(Access { target, keys }));
                if is_constant(expr) { constant(Expr { kind, span: expr.span }) } else { kind }
            }
            ExprKind::Call(call) => {
                let is_method = call.arguments.first().is_some_and(|first| first.span.start < call.name_span.start);
                Kind::Call(self.call(call, if is_method { CallStyle::Method } else { CallStyle::Function }).into())
            }
            ExprKind::If(branch) => Kind::If(self.branch(branch).into()),
            ExprKind::Case(case) => self.case(case, Self::test),
            ExprKind::Selector(selector) => self.selector(selector, Self::test),
            ExprKind::Resource(resource) => Kind::Resource(self.resource(resource).into()),
            ExprKind::Defaults(defaults) => Kind::Defaults(self.defaults(defaults).into()),
            ExprKind::Override(change) => Kind::Override(self.resource_override(change).into()),
            ExprKind::Ruby(index) => Kind::Ruby(*index),
            ExprKind::Collector(collector) => Kind::Collector(self.collector(collector).into()),
            ExprKind::Relationship(arrow) => Kind::Relationship(self.relationship(arrow).into()),
            ExprKind::Render(text) => Kind::Render(self.expr(text).into()),
            ExprKind::Block(block) => Kind::Block(self.block(block)),
        }
    }

    pub(super) fn target(&mut self, target: &ast::Expr) -> Target {
        match &target.kind {
            ExprKind::Variable(name) => Target::Variable(self.assigned(name), target.span),
            ExprKind::Array(targets) => Target::Several(targets.iter().map(|target| self.target(target)).collect()),
            _ => Target::Invalid("only a variable can be assigned"),
        }
    }

    fn call(&mut self, call: &ast::Call, style: CallStyle) -> Call {
        let arguments = self.list(&call.arguments);
        let lambda = call.lambda.as_ref().map(|lambda| self.lambda(lambda));
        Call { callee: self.names.intern(&call.name), style, arguments, lambda, last_use: None }
    }

    pub(super) fn branch(&mut self, branch: &ast::If) -> If {
        let condition = self.expr(&branch.condition);
        If { condition, then: self.block(&branch.then), otherwise: self.block(&branch.otherwise) }
    }

    pub(super) fn case(&mut self, case: &ast::Case, test: Tester) -> Kind {
        let mut choice = self.choice(&case.subject, case.options.iter().map(|(tests, _)| &tests[..]), test);
        choice.outcomes = case.options.iter().map(|(_, block)| self.block(block)).collect();
        Kind::Choice(choice.into())
    }

    pub(super) fn selector(&mut self, selector: &ast::Selector, test: Tester) -> Kind {
        let options = selector.options.iter().map(|(test, _)| std::slice::from_ref(test));
        let choice = self.choice(&selector.subject, options, test);
        let outcomes = selector.options.iter().map(|(_, value)| Block::from([self.expr(value)])).collect();
        Kind::Choice(Box::new(Choice { outcomes, must_match: true, ..choice }))
    }

    /// All but the outcomes.
    fn choice<'e>(
        &mut self,
        subject: &ast::Expr,
        options: impl Iterator<Item = &'e [ast::Expr]>,
        test: Tester,
    ) -> Choice {
        let subject = self.expr(subject);
        let (mut tests, mut default) = (Vec::new(), None);
        for (outcome, option) in options.enumerate() {
            for written in option {
                if matches!(written.kind, ExprKind::Literal(Value::Default)) {
                    default = Some(outcome);
                }
                tests.extend(test(self, written).map(|test| (test, outcome)));
            }
        }
        Choice { subject, tests: tests.into(), outcomes: Box::default(), default, must_match: false }
    }

    fn test(resolver: &mut Resolver, test: &ast::Expr) -> Option<Test> {
        match &test.kind {
            ExprKind::Literal(Value::Default) => None,
            ExprKind::Splat(_) => Some(Test::AnyPattern(resolver.expr(test))),
            _ => Some(Test::Pattern(resolver.expr(test))),
        }
    }
}

/// What a dialect makes of one option of a `case` or a selector.
type Tester = fn(&mut Resolver, &ast::Expr) -> Option<Test>;

pub(super) fn binary_kind(operator: Operator, sides: [Expr; 2], pick: fn(Operator) -> super::Operation) -> Kind {
    match operator {
        Operator::And => Kind::And(sides.into()),
        Operator::Or => Kind::Or(sides.into()),
        _ => {
            let [left, right] = sides;
            Kind::Binary(Box::new(Binary { operation: pick(operator), left, right }))
        }
    }
}

fn constant(expr: Expr) -> Kind {
    Kind::Constant(Box::new(Constant { expr, value: OnceLock::new() }))
}

/// Whether an expression is made of literals and types alone.
pub fn is_constant(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Word(_) | ExprKind::TypeName(_) => true,
        ExprKind::Negate(operand) => is_constant(operand),
        ExprKind::Array(items) => items.iter().all(is_constant),
        ExprKind::Hash(entries) => entries.iter().all(|(key, value)| is_constant(key) && is_constant(value)),
        // `File['a']['mode']` reads the catalog, so only access on a bare name can be constant.
        ExprKind::Access(access) => {
            matches!(access.target.kind, ExprKind::TypeName(_)) && access.keys.iter().all(is_constant)
        }
        _ => false,
    }
}
