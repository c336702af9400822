//! Calls of methods and blocks.

use super::{Cause, Frame, Outcome, Vm, raise, unsure};
use crate::interpreter::class::Class;
use crate::interpreter::methods::{self, Method};
use crate::interpreter::tree::{Call, Callee, Code, CodeKind, Node, Parameters, Role};
use crate::interpreter::value::{Object, Val};

#[derive(Clone, Copy)]
pub enum Block<'a, 'c> {
    /// A closure, or the symbol of a method.
    Value(Val<'a>),
    Native(&'c dyn Fn(&[Val<'a>]) -> Outcome<'a>),
}

impl<'a> Vm<'a> {
    pub(super) fn call(&self, call: &'a Call, frame: &'a Frame<'a>) -> Outcome<'a> {
        let receiver = match &call.callee {
            Callee::Method(receiver, _) | Callee::MethodUnlessNil(receiver, _) => self.eval(receiver, frame)?,
            _ => Val::Nil,
        };
        if receiver.is_nil() && matches!(call.callee, Callee::MethodUnlessNil(..)) {
            return Ok(Val::Nil);
        }
        // Most calls have one argument or none, which need no allocation.
        match call.arguments.as_slice() {
            [only] if !matches!(only, Node::Splat(_)) => {
                self.call_with(call, receiver, &[self.eval(only, frame)?], frame)
            }
            nodes => self.call_with(call, receiver, &self.eval_list(nodes, frame)?, frame),
        }
    }

    fn call_with(&self, call: &'a Call, receiver: Val<'a>, arguments: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a> {
        let block =
            call.block.as_ref().map(|block| self.eval(block, frame)).transpose()?.filter(|block| !block.is_nil());
        let result = match &call.callee {
            Callee::Method(_, method) | Callee::MethodUnlessNil(_, method) | Callee::Function(method) => {
                self.invoke(method, receiver, arguments, block.map(Block::Value), frame)
            }
            Callee::Defined(index) => self.call_defined(*index, call.has_keywords, arguments, block),
            Callee::Yield => self.call_block(Block::Value(frame.home().block.unwrap_or_default()), arguments, frame),
        };
        result.or_else(|stop| match (&stop.cause, block, &call.block) {
            (Cause::BreakOutOf(left, value), Some(Val::Object(given)), Some(Node::Closure(_)))
                if std::ptr::eq(*left, given) =>
            {
                Ok(*value)
            }
            _ => Err(stop),
        })
    }

    /// Calls a method whose name is known only now.
    pub fn send(&self, receiver: Val<'a>, name: &str, arguments: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a> {
        let method: &Method = methods::method(name).ok_or_else(|| unsure("a computed method name"))?;
        self.nested(|| self.invoke(method, receiver, arguments, None, frame))
    }

    pub(super) fn call_defined(
        &self,
        index: usize,
        has_keywords: bool,
        arguments: &[Val<'a>],
        block: Option<Val<'a>>,
    ) -> Outcome<'a> {
        let Some(code) = self.definitions[index].get() else {
            return self.method_missing(&self.program.definitions[index], arguments, block);
        };
        let (arguments, keywords) = match arguments {
            [positional @ .., Val::Hash(last)] if has_keywords && !code.parameters.keywords.is_empty() => {
                (positional, Some(*last))
            }
            _ => (arguments, None),
        };
        let frame = self.frame(code, None, block);
        self.bind_arguments(code, arguments, frame)?;
        self.bind_keywords(&code.parameters, keywords, frame)?;
        self.run_body(code, frame)
    }

    fn method_missing(&self, name: &str, arguments: &[Val<'a>], block: Option<Val<'a>>) -> Outcome<'a> {
        let is_missing = self.is_puppet_3() && block.is_none() && !methods::is_inherited(name, self.program.role);
        match self.program.role {
            Role::Template if is_missing && arguments.is_empty() => {
                let value = self.variable(name).filter(|value| !value.is_nil());
                value.ok_or_else(|| raise(Class::ParseError, format!("could not find a value for `{name}`")))
            }
            Role::Body if is_missing => methods::resource_or_function(self, name, arguments),
            _ => Err(unsure(format!("the name `{name}`, which is not known"))),
        }
    }

    pub fn call_block(&self, block: Block<'a, '_>, arguments: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a> {
        match (block, arguments) {
            (Block::Native(native), _) => self.nested(|| native(arguments)),
            (Block::Value(Val::Sym(name)), [receiver, rest @ ..]) => self.send(*receiver, name, rest, frame),
            (Block::Value(Val::Object(closure @ Object::Closure(code, parent))), _) => {
                let frame = self.frame(code, Some(parent), None);
                self.nested(|| self.bind_arguments(code, arguments, frame))?;
                self.run_body(code, frame).or_else(|stop| match stop.cause {
                    Cause::Break(value) if code.kind == CodeKind::Lambda => Ok(value),
                    Cause::Break(value) => Err(Cause::BreakOutOf(closure, value).into()),
                    _ => Err(stop),
                })
            }
            _ => Err(unsure("a block that is missing or is no closure")),
        }
    }

    fn bind_arguments(&self, code: &'a Code, arguments: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a, ()> {
        let parameters @ Parameters { leading, optional, rest, trailing, .. } = &code.parameters;
        let least = leading.len() + trailing.len();
        let named = least + optional.len();
        if let Some(target) = &parameters.block {
            self.assign(target, frame.block.unwrap_or_default(), frame)?;
        }
        match (code.kind, arguments) {
            // A block with several parameters takes a lone array apart.
            (CodeKind::Block, [Val::Array(list)]) if named + usize::from(rest.is_some()) > 1 => {
                self.spread(parameters, &self.snapshot(list), frame)
            }
            (CodeKind::Block, _) => self.spread(parameters, arguments, frame),
            _ if arguments.len() < least || rest.is_none() && arguments.len() > named => {
                Err(unsure("a call with the wrong number of arguments"))
            }
            _ => self.spread(parameters, arguments, frame),
        }
    }

    fn run_body(&self, code: &'a Code, frame: &'a Frame<'a>) -> Outcome<'a> {
        self.eval(&code.body, frame).or_else(|stop| match stop.cause {
            Cause::Next(value) => Ok(value),
            Cause::Return(left, value) if std::ptr::eq(left, frame) => Ok(value),
            _ => Err(stop),
        })
    }
}
