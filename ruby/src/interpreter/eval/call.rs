//! Calls of methods and blocks.

use ecow::eco_format;

use super::{Cause, Frame, Outcome, Vm, raise, unsure};
use crate::interpreter::class::Class;
use crate::interpreter::methods;
use crate::interpreter::module::{
    Definition, Implementation, Module, ModuleKind, Nesting, Visibility, search_classes_of,
};
use crate::interpreter::tree::{Call, Callee, Code, CodeKind, Name, Node, Parameters, Role};
use crate::interpreter::value::{Api, Object, Val};
use crate::question::CallQuestion;

#[derive(Clone, Copy)]
pub enum Block<'a, 'c> {
    /// A closure, Puppet's lambda, or the symbol of a method.
    Value(Val<'a>),
    Native(&'c dyn Fn(&[Val<'a>]) -> Outcome<'a>),
}

#[derive(Clone, Copy)]
pub struct Arguments<'a, 'c> {
    pub values: &'c [Val<'a>],
    /// The last value is a hash that was written without braces.
    pub has_keywords: bool,
    pub block: Option<Val<'a>>,
}

impl<'a, 'c> Arguments<'a, 'c> {
    pub fn plain(values: &'c [Val<'a>]) -> Self {
        Self { values, has_keywords: false, block: None }
    }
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
        // Most calls have few arguments, which need no allocation.
        match call.arguments.as_slice() {
            [] => self.call_with(call, receiver, &[], frame),
            [Node::String(literal) | Node::FrozenString(literal)]
                if let (Val::Str(text), Callee::Method(_, name), None) = (receiver, &call.callee, &self.patches)
                    && name.text == "==" =>
            {
                Ok(Val::Bool(*text.content.borrow() == *literal))
            }
            [only] if !matches!(only, Node::Splat(_)) => {
                self.call_with(call, receiver, &[self.eval(only, frame)?], frame)
            }
            [first, second] if !matches!(first, Node::Splat(_)) && !matches!(second, Node::Splat(_)) => {
                self.call_with(call, receiver, &[self.eval(first, frame)?, self.eval(second, frame)?], frame)
            }
            nodes => self.call_with(call, receiver, &self.eval_list(nodes, frame)?, frame),
        }
    }

    fn call_with(&self, call: &'a Call, receiver: Val<'a>, values: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a> {
        let block =
            call.block.as_ref().map(|block| self.eval(block, frame)).transpose()?.filter(|block| !block.is_nil());
        let arguments = match values {
            // `**{}` passes nothing.
            [values @ .., Val::Hash(last)] if call.has_keywords && self.entry_count(last) == 0 => {
                Arguments { values, has_keywords: false, block }
            }
            _ => Arguments { values, has_keywords: call.has_keywords, block },
        };
        let result = match &call.callee {
            Callee::Method(_, name) | Callee::MethodUnlessNil(_, name) => {
                self.dispatch(receiver, name, arguments, frame)
            }
            Callee::Function(row) => self.invoke(row, receiver, arguments.values, block.map(Block::Value), frame),
            Callee::Own(name) => self.dispatch_own(frame.this, name, arguments, frame),
            Callee::Defined(index) => self.call_defined(*index, arguments),
            Callee::Super => self.call_super(arguments, frame),
            Callee::Yield => self.call_value(frame.home().block.unwrap_or_default(), arguments, frame),
        };
        match (result, block, &call.block) {
            (Err(stop), Some(Val::Object(given)), Some(Node::Closure(_))) => match stop.cause {
                Cause::BreakOutOf(left, value) if std::ptr::eq(left, given) => Ok(value),
                _ => Err(stop),
            },
            (Ok(_), ..) if call.is_assignment => Ok(values.last().copied().unwrap_or_default()),
            (result, ..) => result,
        }
    }

    /// Calls a method whose name is known only now.
    pub fn send(&self, receiver: Val<'a>, name: &str, arguments: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a> {
        self.nested(|| self.dispatch(receiver, &Name::new(name), Arguments::plain(arguments), frame))
    }

    /// Calls a method that Ruby code has defined, though it may be private.
    pub fn call_own(&self, this: Val<'a>, name: &str, values: &[Val<'a>], block: Option<Val<'a>>) -> Outcome<'a> {
        let method = self.defined_method(this, name).ok_or_else(|| unsure(format!("the method `{name}`")))?;
        self.run_method(method, this, Arguments { block, ..Arguments::plain(values) })
    }

    /// A call that names its receiver.
    #[inline]
    pub(super) fn dispatch(
        &self,
        receiver: Val<'a>,
        name: &Name,
        arguments: Arguments<'a, '_>,
        frame: &'a Frame<'a>,
    ) -> Outcome<'a> {
        if !matches!(receiver, Val::Module(_) | Val::Class(_) | Val::Object(Object::Instance(_) | Object::Scope(_))) {
            let row = name.row.ok_or_else(|| unsure(format!("the method `{}`", name.text)))?;
            return self.invoke(row, receiver, arguments.values, arguments.block.map(Block::Value), frame);
        }
        let Some(method) = self.defined_method(receiver, &name.text) else {
            let result = self.call_inherited(receiver, name, arguments, frame);
            return result.unwrap_or_else(|| Err(missing(receiver, name)));
        };
        match method.visibility {
            Visibility::Public => {}
            Visibility::Protected if self.is_kind_of(frame.this, Val::Module(method.owner))? => {}
            _ => return Err(unsure(format!("a call of the private method `{}`", name.text))),
        }
        self.run_method(method, receiver, arguments)
    }

    /// A call that does not.
    fn dispatch_own(
        &self,
        this: Val<'a>,
        name: &Name,
        arguments: Arguments<'a, '_>,
        frame: &'a Frame<'a>,
    ) -> Outcome<'a> {
        if let Some(method) = self.defined_method(this, &name.text) {
            return self.run_method(method, this, arguments);
        }
        if let Some(result) = self.call_inherited(this, name, arguments, frame) {
            return result;
        }
        match (self.root().own_method(&name.text), name.function) {
            (Some(method), _) => self.run_method(method, this, arguments),
            (None, Some(row)) if row.suits(self.program.role) => {
                self.invoke(row, Val::Nil, arguments.values, arguments.block.map(Block::Value), frame)
            }
            _ => Err(unsure(format!("the name `{}`, which is not known", name.text))),
        }
    }

    /// Calls a method that is built in, if the interpreter knows one.
    fn call_inherited(
        &self,
        this: Val<'a>,
        name: &Name,
        arguments: Arguments<'a, '_>,
        frame: &'a Frame<'a>,
    ) -> Option<Outcome<'a>> {
        let block = arguments.block.map(Block::Value);
        match (this, name.text.as_str(), arguments.values) {
            (Val::Module(class), "new", _) if class.is_class() => return Some(self.instantiate(class, arguments)),
            (_, "send" | "__send__" | "public_send", [named, values @ ..]) => {
                let (sent, arguments) = (Name::new(&named.as_name()?), Arguments { values, ..arguments });
                let dispatch = if name.text == "public_send" { Self::dispatch } else { Self::dispatch_own };
                return Some(self.nested(|| dispatch(self, this, &sent, arguments, frame)));
            }
            (Val::Object(Object::Scope(_)), text, [list]) if block.is_none() && text.starts_with("function_") => {
                return Some(methods::call_legacy(self, this, &text["function_".len()..], *list));
            }
            _ => {}
        }
        match self.singleton_row(this, &name.text) {
            Some(row) => Some(self.invoke(row, Val::Nil, arguments.values, block, frame)),
            None => Some(self.invoke(name.row.filter(|row| row.is_for(this))?, this, arguments.values, block, frame)),
        }
    }

    /// A method such as `File.join`, where the module is a value.
    pub fn singleton_row(&self, value: Val<'a>, name: &str) -> Option<&'static methods::Method> {
        let path = match value {
            Val::Class(class) => eco_format!("{}.{name}", class.name()),
            Val::Module(module) if module.kind == ModuleKind::Builtin => eco_format!("{}.{name}", module.name.borrow()),
            _ => return None,
        };
        methods::function(&path).filter(|row| row.suits(self.program.role))
    }

    fn call_super(&self, arguments: Arguments<'a, '_>, frame: &'a Frame<'a>) -> Outcome<'a> {
        let running = frame.running().ok_or_else(|| unsure("`super` outside a method"))?;
        let (this, name) = (frame.this, running.0);
        let arguments = Arguments { block: arguments.block.or(frame.home().block), ..arguments };
        let mut has_passed = false;
        let next = search_classes_of(this, &mut |class| {
            let found = class.own_method(name).filter(|_| has_passed);
            has_passed |= std::ptr::eq(class, running.1);
            found
        });
        match (next, name) {
            (Some(method), _) => self.run_method(method, this, arguments),
            (None, "initialize") => self.initialize_builtin(this, arguments),
            (None, "inherited" | "included" | "extended") => Ok(Val::Nil),
            (None, "to_s") if let Some(message) = this.as_instance().and_then(|it| self.own_message(it)) => Ok(message),
            (None, "new" | "message") => {
                let result = self.call_inherited(this, &Name::new(name), arguments, frame);
                result.unwrap_or_else(|| Err(unsure(format!("`super` in `{name}`"))))
            }
            (None, _) => Err(unsure(format!("`super` in `{name}`"))),
        }
    }

    pub fn run_method(&self, method: Definition<'a>, this: Val<'a>, arguments: Arguments<'a, '_>) -> Outcome<'a> {
        let (code, start) = match (method.body, arguments.values) {
            (Implementation::Code(code, nesting), _) => (code, Frame { nesting: Some(nesting), ..Frame::default() }),
            (Implementation::Block(code, parent), _) => (code, parent.inner()),
            (Implementation::Reader(field), []) => return Ok(self.field(this, field)?.unwrap_or_default()),
            (Implementation::Writer(field), [value]) => return self.set_field(this, field, *value),
            _ => return Err(unsure("a call with the wrong number of arguments")),
        };
        let running = Some((method.name, method.owner));
        self.run_code(code, Frame { this, running, is_left_by_return: true, ..start }, arguments)
    }

    fn call_defined(&self, index: usize, arguments: Arguments<'a, '_>) -> Outcome<'a> {
        match self.definitions[index].get() {
            Some(code) => self.run_code(code, Frame { is_left_by_return: true, ..Frame::default() }, arguments),
            None => self.method_missing(&self.program.definitions[index], arguments),
        }
    }

    fn method_missing(&self, name: &str, Arguments { values, block, .. }: Arguments<'a, '_>) -> Outcome<'a> {
        let is_missing = self.is_puppet_3() && block.is_none() && !methods::is_inherited(name, self.program.role);
        match self.program.role {
            Role::Template if is_missing && values.is_empty() => {
                let value = self.variable(name).filter(|value| !value.is_nil());
                value.ok_or_else(|| raise(Class::ParseError, format!("could not find a value for `{name}`")))
            }
            Role::Body if is_missing => methods::resource_or_function(self, name, values),
            _ => Err(unsure(format!("the name `{name}`, which is not known"))),
        }
    }

    pub fn call_block(&self, block: Block<'a, '_>, arguments: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a> {
        match block {
            Block::Native(native) => self.nested(|| native(arguments)),
            Block::Value(block) => self.call_value(block, Arguments::plain(arguments), frame),
        }
    }

    fn call_value(&self, block: Val<'a>, arguments: Arguments<'a, '_>, frame: &'a Frame<'a>) -> Outcome<'a> {
        match (block, arguments.values) {
            (Val::Sym(name), [receiver, rest @ ..]) => self.send(*receiver, name, rest, frame),
            (Val::Object(closure @ Object::Closure(code, parent)), _) => {
                let is_left_by_return = code.kind == CodeKind::Lambda;
                let new = || self.frame(code, Frame { block: arguments.block, is_left_by_return, ..parent.inner() });
                if code.has_closures || arguments.block.is_some() {
                    return self.run_closure(closure, code, new(), arguments);
                }
                let spare = parent.spare.take().filter(|(known, _)| std::ptr::eq(*known, *code));
                let frame = spare.map_or_else(new, |(_, frame)| frame);
                for slot in frame.slots {
                    slot.set(Val::Nil);
                }
                let result = self.run_closure(closure, code, frame, arguments);
                parent.spare.set(Some((code, frame)));
                result
            }
            (Val::Object(Object::Api(Api::Lambda(_))), values) => {
                let arguments = values.iter().map(|&value| self.export(value)).collect::<Result<_, _>>()?;
                Ok(self.import(&self.call_out(CallQuestion::Lambda { arguments })?, false))
            }
            _ => Err(unsure("a block that is missing or is no closure")),
        }
    }

    /// `instance_exec`, or with a module to define methods in, `class_exec`.
    pub fn call_block_on(
        &self,
        block: Val<'a>,
        this: Val<'a>,
        definee: Option<&'a Module<'a>>,
        values: &[Val<'a>],
    ) -> Outcome<'a> {
        let Val::Object(closure @ Object::Closure(code, parent @ Frame { nesting: Some(outer), .. })) = block else {
            return Err(unsure("a block that runs on another object"));
        };
        let nesting = Some(self.nesting(Nesting { definee, visibility: Default::default(), ..(*outer).clone() }));
        let start = Frame { this, nesting, is_left_by_return: code.kind == CodeKind::Lambda, ..parent.inner() };
        self.run_closure(closure, code, self.frame(code, start), Arguments::plain(values))
    }

    fn run_closure(
        &self,
        closure: &'a Object<'a>,
        code: &'a Code,
        frame: &'a Frame<'a>,
        arguments: Arguments<'a, '_>,
    ) -> Outcome<'a> {
        self.run_in(frame, code, arguments).map_err(|stop| match stop.cause {
            Cause::Break(value) => Cause::BreakOutOf(closure, value).into(),
            _ => stop,
        })
    }

    fn run_code(&self, code: &'a Code, start: Frame<'a>, arguments: Arguments<'a, '_>) -> Outcome<'a> {
        self.run_in(self.frame(code, Frame { block: arguments.block, ..start }), code, arguments)
    }

    fn run_in(&self, frame: &'a Frame<'a>, code: &'a Code, arguments: Arguments<'a, '_>) -> Outcome<'a> {
        let (values, keywords) = match arguments.values {
            [values @ .., Val::Hash(last)] if arguments.has_keywords && code.parameters.takes_keywords() => {
                (values, Some(*last))
            }
            values => (values, None),
        };
        self.nested(|| {
            self.bind_arguments(code, values, frame)?;
            if code.parameters.takes_keywords() {
                self.bind_keywords(&code.parameters, keywords, frame)?;
            }
            self.run_body(code, frame)
        })
    }

    fn bind_arguments(&self, code: &'a Code, arguments: &[Val<'a>], frame: &'a Frame<'a>) -> Outcome<'a, ()> {
        let parameters @ Parameters { leading, optional, rest, trailing, .. } = &code.parameters;
        let least = leading.len() + trailing.len();
        let named = least + optional.len();
        if let Some(target) = &parameters.block {
            self.assign(target, frame.block.unwrap_or_default(), frame)?;
        }
        // What `return` leaves takes its arguments as a method does.
        match (frame.is_left_by_return, arguments) {
            // A block with several parameters takes a lone array apart.
            (false, [Val::Array(list)]) if named + usize::from(rest.is_some()) > 1 => {
                self.spread(parameters, &self.snapshot(list), frame)
            }
            (true, _) if arguments.len() < least || rest.is_none() && arguments.len() > named => {
                Err(unsure("a call with the wrong number of arguments"))
            }
            _ => self.spread(parameters, arguments, frame),
        }
    }

    pub(super) fn run_body(&self, code: &'a Code, frame: &'a Frame<'a>) -> Outcome<'a> {
        self.eval(&code.body, frame).or_else(|stop| match stop.cause {
            Cause::Next(value) => Ok(value),
            Cause::Break(value) if frame.is_left_by_return => Ok(value),
            Cause::Return(left, value) if std::ptr::eq(left, frame) => Ok(value),
            _ => Err(stop),
        })
    }
}

#[cold]
fn missing<'a>(receiver: Val<'a>, name: &Name) -> Box<super::Stop<'a>> {
    unsure(match receiver {
        Val::Module(module) => format!("the method `{}.{}`", module.name.borrow(), name.text),
        Val::Class(class) => format!("the method `{}.{}`", class.name(), name.text),
        _ => format!("the method `{}` of {}", name.text, receiver.class_name()),
    })
}
