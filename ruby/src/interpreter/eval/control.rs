//! Conditions, loops and jumps.

use std::ops::ControlFlow;

use super::{Cause, Frame, Outcome, Vm, unsure};
use crate::interpreter::tree::{Callee, Case, Node, Target};
use crate::interpreter::value::{Object, Val};

impl<'a> Vm<'a> {
    #[inline(never)]
    pub(super) fn control(&self, node: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a> {
        match node {
            Node::Case(case) => self.case(case, frame),
            Node::While { condition, body } => self.repeat(condition, body, frame),
            Node::For(parts) => self.for_each(parts, frame),
            Node::Begin(begin) => self.begin(begin, frame),
            Node::Break(value) => Err(Cause::Break(self.eval(value, frame)?).into()),
            Node::Next(value) => Err(Cause::Next(self.eval(value, frame)?).into()),
            Node::Return(value) => {
                let left = frame.outwards().find(|frame| frame.is_left_by_return).unwrap_or(frame);
                Err(Cause::Return(left, self.eval(value, frame)?).into())
            }
            Node::Def(def) => self.def(def, frame),
            Node::Alias(new, old) => match frame.nesting.and_then(|nesting| nesting.definee) {
                Some(owner) => self.alias(owner, new, old).map(|_| Val::Nil),
                None => Err(unsure("an alias outside a class")),
            },
            Node::Open(parts) => self.open(&parts.0, &parts.1, frame),
            Node::ClassVariable(name) => {
                let value = self.field(self.class_variable_holder(name, frame)?, name)?;
                value.ok_or_else(|| unsure(format!("the variable `{name}`, which is not set")))
            }
            Node::Defined(operand) => self.defined(operand, frame).map(|answer| self.make(answer)),
            Node::Define(index, code) => {
                self.definitions[*index].set(Some(code));
                Ok(Val::Sym(&self.program.definitions[*index]))
            }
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

    /// What the interpreter lacks, Ruby may have. So it seldom says that something is not defined.
    fn defined(&self, operand: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a, Option<&'static str>> {
        let unknown = || unsure("`defined?` of something that is not known");
        let is_method = match operand {
            Node::Field(name) => return Ok(self.field(frame.this, name)?.map(|_| "instance-variable")),
            Node::Constant(constant) if self.find_constant(constant, frame)?.is_some() => return Ok(Some("constant")),
            Node::Constant(constant) => {
                let is_own = frame.nesting.is_some_and(|it| it.program.file.constants.contains(&constant.name));
                return if is_own || constant.written == "JRUBY_VERSION" { Ok(None) } else { Err(unknown()) };
            }
            Node::Call(call)
                if let Callee::Method(receiver, name) = &call.callee
                    && let Some(variable) = looked_into(operand) =>
            {
                if matches!(variable, Node::InstanceVariable(index) if self.instance_variable(*index).is_none()) {
                    return Ok(None);
                }
                let responds = match self.eval(receiver, frame) {
                    Err(stop) if matches!(stop.cause, Cause::Raised(_)) => false,
                    value => self.send(value?, "respond_to?", &[Val::Sym(&name.text)], frame)?.is_truthy(),
                };
                return Ok(responds.then_some("method"));
            }
            Node::Call(call) if call.arguments.is_empty() => match &call.callee {
                Callee::Yield => return Ok(frame.home().block.map(|_| "yield")),
                Callee::Own(name) => {
                    self.defined_method(frame.this, &name.text).or(self.root().own_method(&name.text)).is_some()
                }
                Callee::Method(Node::Constant(constant), name)
                    if let Some(owner) = self.find_constant(constant, frame)? =>
                {
                    self.send(owner, "respond_to?", &[Val::Sym(&name.text)], frame)?.is_truthy()
                }
                _ => false,
            },
            _ => false,
        };
        if is_method { Ok(Some("method")) } else { Err(unknown()) }
    }
}

/// The variable in an expression such as `@a['b'].fetch('c', {})`.
fn looked_into(node: &Node) -> Option<&Node> {
    let is_literal = |argument: &Node| match argument {
        Node::Hash(entries) => entries.is_empty(),
        _ => matches!(argument, Node::String(_) | Node::FrozenString(_) | Node::Symbol(_) | Node::Int(_) | Node::Nil),
    };
    match node {
        Node::InstanceVariable(_) | Node::Local(_) => Some(node),
        Node::Call(call)
            if let Callee::Method(receiver, name) = &call.callee
                && matches!(name.text.as_str(), "[]" | "fetch" | "dig")
                && call.block.is_none()
                && call.arguments.iter().all(is_literal) =>
        {
            looked_into(receiver)
        }
        _ => None,
    }
}
