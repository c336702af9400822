//! Gives variables their places.
//!
//! Code has no loops but through lambdas, so a variable that is read before its assignment in the text is an outer
//! one, and one pass is enough. The variables of nested lambdas form a stack, whose positions are known here.

use kukla_model::Value;
use kukla_model::names::split_last;

use super::{Expr, Kind, Lambda, Name, Operation, Operator, Parameter, Qualified, Resolver, Slots, Variable};
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind};

#[derive(Default)]
pub(super) struct Variables {
    pub slots: Slots,
    locals: Vec<Name>,
    /// Where the innermost lambda's variables start.
    frame: Option<usize>,
}

impl Variables {
    /// Returns the frame that it hides.
    pub fn open_frame(&mut self) -> Option<usize> {
        self.frame.replace(self.locals.len())
    }

    fn local(&self, name: &str) -> Option<usize> {
        self.locals.iter().rposition(|local| **local == name)
    }
}

impl Resolver<'_> {
    pub(super) fn variable(&self, written: &str) -> Variable {
        let unrooted = written.strip_prefix("::");
        if let Some((class, variable)) = split_last(unrooted.unwrap_or(written)) {
            let [class, variable] = [class, variable].map(|part| self.names.intern(part));
            return Variable::Qualified(Box::new(Qualified { class, variable, written: written.into() }));
        }
        if let Some(name) = unrooted {
            return Variable::Top(self.names.intern(name));
        }
        let name = self.names.intern(written);
        if let Some(position) = self.variables.local(written) {
            return Variable::Local(position as u32, name);
        }
        match self.variables.slots.find(name.key()) {
            Some(slot) => Variable::Own(slot as u32, name),
            None => Variable::Outer(name),
        }
    }

    /// The variable that an assignment makes.
    pub(super) fn assigned(&mut self, written: &str) -> Variable {
        let name = self.names.intern(written);
        let variables = &mut self.variables;
        let Some(frame) = variables.frame else { return Variable::Own(variables.slots.add(&name) as u32, name) };
        let position = variables.local(written).filter(|&position| position >= frame).unwrap_or_else(|| {
            variables.locals.push(name.clone());
            variables.locals.len() - 1
        });
        Variable::Local(position as u32, name)
    }

    pub(super) fn lambda(&mut self, lambda: &ast::Lambda) -> Lambda {
        let offset = self.variables.locals.len();
        let return_type = lambda.return_type.as_ref().map(|declared| self.expr(declared));
        let outer = self.variables.open_frame();
        let parameters = self.local_parameters(&lambda.parameters);
        let mut body = self.block(&lambda.body);
        self.variables.locals.truncate(offset);
        self.variables.frame = outer;
        mark_last_use(&mut body, offset as u32);
        let required = parameters.iter().filter(|it| it.default.is_none() && !it.captures_rest).count();
        let most = if parameters.last().is_some_and(|it| it.captures_rest) { usize::MAX } else { parameters.len() };
        Lambda { offset: offset as u32, parameters, arity: required..=most, return_type, body }
    }

    /// The first variables of a frame that has just been opened.
    pub(super) fn local_parameters(&mut self, declared: &[ast::Parameter]) -> Box<[Parameter]> {
        self.variables.locals.extend(declared.iter().map(|parameter| self.names.intern(&parameter.name)));
        let resolve = |parameter: &ast::Parameter| {
            let mut needs = Vec::new();
            if let Some(default) = &parameter.default {
                add_parameters_read(default, declared, &mut needs);
            }
            Parameter { needs: needs.into(), ..self.parameter(parameter) }
        };
        declared.iter().map(resolve).collect()
    }

    pub(super) fn parameter(&mut self, parameter: &ast::Parameter) -> Parameter {
        Parameter {
            name: parameter.name.clone(),
            type_expr: parameter.type_expr.as_ref().map(|declared| self.expr(declared)),
            default: parameter.default.as_ref().map(|default| self.expr(default)),
            needs: Box::default(),
            captures_rest: parameter.captures_rest,
            span: parameter.span,
        }
    }
}

impl Parameter {
    pub(super) fn defaults_to_undef(&self) -> bool {
        matches!(self.default, Some(Expr { kind: Kind::Literal(Value::Undef), .. }))
    }
}

/// A lambda inside the expression may have parameters of the same names, so it is passed over.
fn add_parameters_read(expr: &ast::Expr, parameters: &[ast::Parameter], found: &mut Vec<(usize, Span)>) {
    let inner = match &expr.kind {
        ExprKind::Variable(name) => {
            found.extend(parameters.iter().position(|it| it.name == *name).map(|position| (position, expr.span)));
            return;
        }
        ExprKind::Call(call) => call.arguments.iter().collect(),
        _ => expr.children(),
    };
    for child in inner {
        add_parameters_read(child, parameters, found);
    }
}

/// Templates and functions can read any variable by name, so a use is surely the last only at a lambda's very end.
fn mark_last_use(block: &mut [Expr], frame: u32) {
    let own_local = |operand: &Expr| match operand.kind {
        Kind::Variable(Variable::Local(position, _)) if position >= frame => Some(position),
        _ => None,
    };
    match block.last_mut().map(|last| &mut last.kind) {
        Some(Kind::If(branch)) => {
            mark_last_use(&mut branch.then, frame);
            mark_last_use(&mut branch.otherwise, frame);
        }
        Some(Kind::Choice(choice)) => {
            for outcome in &mut choice.outcomes {
                mark_last_use(outcome, frame);
            }
        }
        Some(Kind::Binary(binary)) => {
            if let Operation::Calculate(Operator::Add | Operator::ShiftLeft, last_use) = &mut binary.operation {
                *last_use = own_local(&binary.left);
            }
        }
        Some(Kind::Call(call)) if call.lambda.is_none() => call.last_use = call.arguments.first().and_then(own_local),
        _ => {}
    }
}
