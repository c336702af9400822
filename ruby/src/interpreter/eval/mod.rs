//! Runs the tree.

mod assignment;
mod call;
mod constants;
mod control;
mod convert;
mod objects;
mod patterns;
mod rescue;
mod stop;
mod world;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub use call::{Arguments, Block};
use kukla_model::Str;
use kukla_model::settings::Dialect;
pub use stop::{Cause, Outcome, Stop, exact, raise, unsure};

use super::Patch;
use super::heap::{Arenas, Identities};
use super::module::{Module, Nesting};
use super::tree::{Code, Node, Program, Role, Slot};
use super::value::{Entries, Object, Range, Val};
use super::variables::Variables;
use crate::Host;
use world::World;

/// How much work one call may do. A unit is about 16 bytes of memory, or the time to fill them.
const WORK_LIMIT: usize = 10_000_000;

/// How many steps that need no memory a template may take. A function may take ten times as many.
const STEP_LIMIT: usize = 10_000_000;

/// How deep expressions, calls and data may nest while a template runs.
const DEPTH_LIMIT: usize = 400;

/// The state of one rendering, or one call of a function.
pub struct Vm<'a> {
    pub program: &'a Program,
    pub arenas: &'a Arenas<'a>,
    pub identities: Identities<'a>,
    pub variables: Variables<'a>,
    pub world: World<'a>,
    pub patches: Option<Arc<Vec<Patch>>>,
    definitions: Vec<Cell<Option<&'a Code>>>,
    output: RefCell<String>,
    patterns: patterns::Made<'a>,
    work: Cell<usize>,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
}

/// One run of a piece of code.
#[derive(Default)]
pub struct Frame<'a> {
    /// For a block, the frame that it was written in.
    parent: Option<&'a Frame<'a>>,
    slots: &'a [Cell<Val<'a>>],
    /// These two are used only in the frame of a method or the template, for all the blocks in it.
    pub last_match: Cell<Val<'a>>,
    pub block: Option<Val<'a>>,
    /// These two are used only in files.
    pub this: Val<'a>,
    pub nesting: Option<&'a Nesting<'a>>,
    /// In a method's own frame, its name and the module that has it.
    pub running: Option<(&'a str, &'a Module<'a>)>,
    is_left_by_return: bool,
    /// Its variables outlast the call.
    is_sealed: Cell<bool>,
    /// The frame of the last block of its own that ran, which can be used again.
    spare: Cell<Option<(&'a Code, &'a Frame<'a>)>>,
}

impl<'a> Frame<'a> {
    /// The start of a frame for a block that was written in this one.
    fn inner(&'a self) -> Self {
        Self { parent: Some(self), this: self.this, nesting: self.nesting, ..Self::default() }
    }

    fn outwards(&'a self) -> impl Iterator<Item = &'a Self> {
        std::iter::successors(Some(self), |frame| frame.parent)
    }

    pub fn running(&'a self) -> Option<(&'a str, &'a Module<'a>)> {
        self.outwards().find_map(|frame| frame.running)
    }

    fn up(&'a self, depth: usize) -> &'a Self {
        (0..depth).fold(self, |frame, _| frame.parent.unwrap_or(frame))
    }

    fn slot(&'a self, slot: Slot) -> &'a Cell<Val<'a>> {
        &self.up(slot.depth).slots[slot.index]
    }

    pub fn home(&'a self) -> &'a Self {
        self.parent.map_or(self, Self::home)
    }
}

fn step_limit(program: &Program) -> usize {
    if program.role == Role::Template { STEP_LIMIT } else { 10 * STEP_LIMIT }
}

impl<'a> Vm<'a> {
    pub fn new(program: &'a Program, arenas: &'a Arenas<'a>, host: &'a mut dyn Host) -> Self {
        Self {
            program,
            arenas,
            patches: host.patches(),
            identities: Identities::default(),
            variables: Variables::new(host, program.instance_variables.len()),
            world: World::default(),
            definitions: vec![Cell::new(None); program.definitions.len()],
            output: RefCell::default(),
            patterns: RefCell::default(),
            work: Cell::new(0),
            steps_left: Cell::new(step_limit(program)),
            depth: Cell::new(0),
        }
    }

    pub fn run(&self) -> Outcome<'a, String> {
        let main = &self.program.main;
        self.eval(&main.body, self.frame(main, Frame::default()))?;
        self.write_back()?;
        Ok(self.output.take())
    }

    /// Puppet 3 has `:undef`, and runs on Ruby 2.3.
    pub fn is_puppet_3(&self) -> bool {
        self.program.dialect == Dialect::Three
    }

    pub fn is_catching(&self, tag: &str) -> bool {
        self.world.catches.borrow().iter().any(|caught| matches!(caught, Val::Sym(name) if *name == tag))
    }

    fn frame(&self, code: &Code, start: Frame<'a>) -> &'a Frame<'a> {
        self.spend(8 + code.locals.len());
        let slots = self.arenas.slots.alloc_extend(code.locals.iter().map(|_| Cell::default()));
        self.arenas.frames.alloc(Frame { slots, ..start })
    }

    /// For a call that no code makes.
    pub fn bare_frame(&self) -> &'a Frame<'a> {
        self.arenas.frames.alloc(Frame::default())
    }

    pub fn work(&self) -> usize {
        self.work.get()
    }

    /// Counts work that has been done. The next step checks the limit.
    pub fn spend(&self, units: usize) {
        self.work.update(|work| work.saturating_add(units));
    }

    pub fn take_steps(&self, steps: usize) {
        self.steps_left.update(|left| left.saturating_sub(steps));
    }

    /// Counts work that is about to be done.
    pub fn reserve(&self, units: usize) -> Outcome<'a, ()> {
        self.spend(units);
        if self.work.get() > WORK_LIMIT || self.steps_left.get() == 0 {
            Err(unsure("more time or memory than the interpreter allows"))
        } else {
            Ok(())
        }
    }

    /// Every recursion goes through here.
    #[inline]
    pub fn nested<T>(&self, inside: impl FnOnce() -> Outcome<'a, T>) -> Outcome<'a, T> {
        self.take_steps(1);
        self.reserve(0)?;
        let depth = self.depth.get();
        if depth == DEPTH_LIMIT {
            return Err(unsure("deeper nesting than the interpreter allows"));
        }
        self.depth.set(depth + 1);
        let result = inside();
        self.depth.set(depth);
        result
    }

    fn eval(&self, node: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a> {
        Ok(match node {
            Node::Nil => Val::Nil,
            Node::Bool(value) => Val::Bool(*value),
            Node::Int(value) => Val::Int(*value),
            Node::Float(value) => Val::Float(*value),
            Node::Symbol(name) => Val::Sym(name),
            Node::String(text) => self.make(text.clone()),
            Node::FrozenString(text) => self.import(&text.clone().into(), true),
            Node::Class(class) => Val::Class(*class),
            Node::Regex(pattern) => Val::Regex(pattern),
            Node::Text(text) => self.write(text),
            Node::Local(slot) => frame.slot(*slot).get(),
            Node::InstanceVariable(index) => self.instance_variable(*index).unwrap_or_default(),
            Node::IsInstanceVariableSet(index) => Val::Bool(self.instance_variable(*index).is_some()),
            Node::IsMethodDefined(index) => Val::Bool(self.definitions[*index].get().is_some()),
            Node::Global(name) => self.global(name)?,
            Node::LastMatch => frame.home().last_match.get(),
            Node::This => frame.this,
            Node::Scope => self.make(Object::Scope(None)),
            Node::Closure(code) => self.make(Object::Closure(code, frame)),
            _ => return self.nested(|| self.compound(node, frame)),
        })
    }

    /// The rarer kinds are not inlined, which keeps this function's frame small.
    fn compound(&self, node: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a> {
        match node {
            Node::Call(call) => self.call(call, frame).map_err(|stop| self.placed(stop, call.at, frame)),
            Node::NeedsRuby(reason, at) => Err(self.placed(unsure(reason), *at, frame)),
            Node::Constant(constant) => self.constant(constant, frame),
            Node::Field(name) => Ok(self.field(frame.this, name)?.unwrap_or_default()),
            Node::Sequence(nodes) => nodes.iter().try_fold(Val::Nil, |_, node| self.eval(node, frame)),
            Node::If(branches, otherwise) => self.choose(branches, otherwise, frame),
            Node::Insert(value) => self.eval_text(value, frame).map(|text| self.write(&text)),
            Node::And(both) => self.eval(&both.0, frame).and_then(|left| self.then_if(true, left, &both.1, frame)),
            Node::Or(both) => self.eval(&both.0, frame).and_then(|left| self.then_if(false, left, &both.1, frame)),
            Node::Assign(target, value) => self.eval(value, frame).and_then(|value| self.assign(target, value, frame)),
            Node::Update(target, operator, operand) => self.update(target, operator, operand, frame),
            Node::Interpolation(parts) => self.interpolate(parts, frame),
            Node::Array(items) => self.eval_list(items, frame).map(|items| self.make(items)),
            Node::Hash(entries) => self.hash(entries, frame),
            Node::Range { ends, is_exclusive } => self.range(ends, *is_exclusive, frame),
            Node::InterpolatedRegex(literal) => self.interpolated_regex(literal, frame),
            _ => self.control(node, frame),
        }
    }

    fn placed(&self, mut stop: Box<Stop<'a>>, at: u32, frame: &'a Frame<'a>) -> Box<Stop<'a>> {
        match frame.nesting.filter(|nesting| !std::ptr::eq(nesting.program, self.program)) {
            Some(nesting) => stop.inner = stop.inner.or(Some((nesting.program, at))),
            None => stop.at = stop.at.or(Some(at)),
        }
        stop
    }

    fn write(&self, text: &str) -> Val<'a> {
        self.spend(text.len() / 16);
        self.output.borrow_mut().push_str(text);
        Val::Output
    }

    fn eval_text(&self, node: &'a Node, frame: &'a Frame<'a>) -> Outcome<'a, Str> {
        self.text(self.eval(node, frame)?)
    }

    fn eval_list(&self, nodes: &'a [Node], frame: &'a Frame<'a>) -> Outcome<'a, Vec<Val<'a>>> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            match node {
                Node::Splat(inner) => values.extend(self.to_array(self.eval(inner, frame)?, frame)?),
                _ => values.push(self.eval(node, frame)?),
            }
        }
        Ok(values)
    }

    /// The parts are joined only after all are evaluated, so a later one can still change an earlier string.
    #[inline(never)]
    fn interpolate(&self, parts: &'a [Node], frame: &'a Frame<'a>) -> Outcome<'a> {
        let part = |node| match self.eval(node, frame)? {
            text @ Val::Str(_) => Ok(text),
            other => Ok(self.make(self.text(other)?)),
        };
        let parts = parts.iter().map(part).collect::<Outcome<'a, Vec<_>>>()?;
        self.join(&parts, "").map(|text| self.make(text))
    }

    #[inline(never)]
    fn hash(&self, nodes: &'a [(Option<Node>, Node)], frame: &'a Frame<'a>) -> Outcome<'a> {
        let mut entries = Entries::default();
        for (key, value) in nodes {
            let key = key.as_ref().map(|key| self.export(self.eval(key, frame)?)).transpose()?;
            match (key, self.eval(value, frame)?) {
                (Some(key), value) => _ = entries.insert(key, value),
                (None, Val::Hash(other)) => entries.extend(self.entries(other).borrow().clone()),
                (None, _) => return Err(unsure("`**` on something that is no hash")),
            }
        }
        Ok(self.make(entries))
    }

    #[inline(never)]
    fn range(&self, ends: &'a (Node, Node), is_exclusive: bool, frame: &'a Frame<'a>) -> Outcome<'a> {
        let (first, last) = (self.eval(&ends.0, frame)?, self.eval(&ends.1, frame)?);
        if !first.is_nil() && !last.is_nil() {
            self.order(first, last)?;
        }
        Ok(self.make(Object::Range(Range { first, last, is_exclusive })))
    }
}
