//! Conditions, loops, jumps and rescues.

use std::ops::ControlFlow;

use super::{Cause, Frame, Outcome, Vm, unsure};
use crate::interpreter::class::Class;
use crate::interpreter::tree::{Begin, Case, Node, Rescue, Target};
use crate::interpreter::value::{Object, Val};

impl<'a> Vm<'a> {
    pub(super) fn control(&self, node: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a> {
        match node {
            Node::Case(case) => self.case(case, frame),
            Node::While { condition, body } => self.repeat(condition, body, frame),
            Node::For(parts) => self.for_each(parts, frame),
            Node::Begin(begin) => self.begin(begin, frame),
            Node::Break(value) => Err(Cause::Break(self.eval(value, frame)?).into()),
            Node::Next(value) => Err(Cause::Next(self.eval(value, frame)?).into()),
            Node::Return(depth, value) => Err(Cause::Return(frame.up(*depth), self.eval(value, frame)?).into()),
            Node::Define(index, code) => {
                self.definitions[*index].set(Some(code));
                Ok(Val::Sym(&self.program.definitions[*index]))
            }
            Node::NeedsRuby(reason) => Err(unsure(reason)),
            _ => Err(unsure("`*` outside a list")),
        }
    }

    /// The rest of `&&` (if `truth`) or `||`.
    pub(super) fn then_if(&self, truth: bool, left: Val<'a>, right: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a> {
        if left.is_truthy() == truth { self.eval(right, frame) } else { Ok(left) }
    }

    pub(super) fn choose(
        &self,
        branches: &'a [(Node, Node)],
        otherwise: &'a Node,
        frame: &'a Frame<'a>,
    ) -> Outcome<'a> {
        for (condition, body) in branches {
            if self.eval(condition, frame)?.is_truthy() {
                return self.eval(body, frame);
            }
        }
        self.eval(otherwise, frame)
    }

    fn case(&self, case: &'a Case, frame: &'a Frame<'a>) -> Outcome<'a> {
        let subject = case.subject.as_ref().map(|subject| self.eval(subject, frame)).transpose()?;
        for (patterns, body) in &case.branches {
            for node in patterns.chunks(1) {
                for pattern in self.eval_list(node, frame)? {
                    if subject.map_or(Ok(pattern.is_truthy()), |subject| self.fits(pattern, subject, frame))? {
                        return self.eval(body, frame);
                    }
                }
            }
        }
        self.eval(&case.otherwise, frame)
    }

    fn turn(&self, body: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a, ControlFlow<Val<'a>>> {
        self.reserve(1)?;
        let Err(stop) = self.eval(body, frame) else { return Ok(ControlFlow::Continue(())) };
        match stop.cause {
            Cause::Next(_) => Ok(ControlFlow::Continue(())),
            Cause::Break(value) => Ok(ControlFlow::Break(value)),
            _ => Err(stop),
        }
    }

    fn repeat(&self, condition: &'a Node, body: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a> {
        while self.eval(condition, frame)?.is_truthy() {
            if let ControlFlow::Break(value) = self.turn(body, frame)? {
                return Ok(value);
            }
        }
        Ok(Val::Nil)
    }

    /// The collection comes as the enumerator of its `each`.
    fn for_each(&self, (target, each, body): &'a (Target, Node, Node), frame: &'a Frame<'a>) -> Outcome<'a> {
        let each = self.eval(each, frame)?;
        let changes = each.changes();
        for item in self.elements(each, frame)? {
            self.assign(target, item, frame)?;
            if let ControlFlow::Break(value) = self.turn(body, frame)? {
                return Ok(value);
            }
            self.check_unchanged(each, changes)?;
        }
        Ok(if let Val::Object(Object::Enumerator(collection, ..)) = each { *collection } else { each })
    }

    /// Iterations run over a snapshot, which is exact only while the collection stays as it is.
    pub fn check_unchanged(&self, collection: Val<'a>, changes: u64) -> Outcome<'a, ()> {
        if collection.changes() == changes {
            Ok(())
        } else {
            Err(unsure("a change to a collection during its iteration"))
        }
    }

    fn begin(&self, begin: &'a Begin, frame: &'a Frame<'a>) -> Outcome<'a> {
        let result = self.rescuing(begin, frame);
        if !result.as_ref().is_err_and(|stop| matches!(stop.cause, Cause::Unsure(_) | Cause::Host(_))) {
            self.eval(&begin.ensure, frame)?;
        }
        result
    }

    fn rescuing(&self, begin: &'a Begin, frame: &'a Frame<'a>) -> Outcome<'a> {
        let stop = match self.eval(&begin.body, frame) {
            Ok(value) => return begin.otherwise.as_ref().map_or(Ok(value), |otherwise| self.eval(otherwise, frame)),
            Err(stop) => stop,
        };
        let exception = match &stop.cause {
            Cause::Raised(exception) => exception,
            Cause::Host(_) if !begin.rescues.is_empty() => return Err(unsure("`rescue` of an error from Puppet")),
            _ => return Err(stop),
        };
        let Some(rescue) = self.rescue_of(exception.class, begin, frame)? else { return Err(stop) };
        self.assign(&rescue.target, self.make(Object::Exception(exception.clone())), frame)?;
        self.eval(&rescue.body, frame)
    }

    /// As in Ruby, a clause's classes are evaluated one by one, and only once something has been raised.
    fn rescue_of(&self, raised: Class, begin: &'a Begin, frame: &'a Frame<'a>) -> Outcome<'a, Option<&'a Rescue>> {
        for rescue in &begin.rescues {
            for node in rescue.classes.chunks(1) {
                for listed in self.eval_list(node, frame)? {
                    let Val::Class(class) = listed else { return Err(unsure("`rescue` of what is not a class")) };
                    if raised.is_a(class) {
                        return Ok(Some(rescue));
                    }
                }
            }
        }
        Ok(None)
    }
}
