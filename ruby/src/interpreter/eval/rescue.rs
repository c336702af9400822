//! Exceptions: raising and rescuing them.

use super::{Arguments, Cause, Frame, Outcome, Stop, Vm, exact, unsure};
use crate::interpreter::class::Class;
use crate::interpreter::module::{Instance, ModuleKind};
use crate::interpreter::tree::{Begin, Node, Rescue};
use crate::interpreter::value::{Exception, Object, Val};

impl<'a> Vm<'a> {
    /// What `raise` does with these arguments.
    pub fn raised(&self, arguments: &[Val<'a>]) -> Outcome<'a, Box<Stop<'a>>> {
        let unusual = || unsure("this form of `raise`");
        let exception = match *arguments {
            [] => self.world.rescued.get().ok_or_else(unusual)?,
            [Val::Str(message)] => return Ok(exact(Class::RuntimeError, message.get())),
            [class @ (Val::Class(_) | Val::Module(_)), ref message @ ..] if message.len() < 2 => {
                self.new_exception(class, message)?
            }
            [exception] => exception,
            _ => return Err(unusual()),
        };
        match exception {
            Val::Object(Object::Exception(exception)) => Ok(Cause::Raised(exception.clone()).into()),
            Val::Object(Object::Instance(own)) if own.base().is_a(Class::Exception) => {
                Ok(Cause::RaisedOwn(exception).into())
            }
            _ => Err(unusual()),
        }
    }

    pub fn new_exception(&self, class: Val<'a>, arguments: &[Val<'a>]) -> Outcome<'a> {
        let (class, message) = match (class, arguments) {
            (Val::Module(class), _) if matches!(class.kind, ModuleKind::Class(base) if base.is_a(Class::Exception)) => {
                return self.instantiate(class, Arguments::plain(arguments));
            }
            (Val::Class(class), []) if class.is_a(Class::Exception) => (class, class.name().into()),
            (Val::Class(class), [Val::Str(message)]) if class.is_a(Class::Exception) => (class, message.get()),
            _ => return Err(unsure("this way to make an exception or an instance")),
        };
        // The classes of the system's errors add words of their own.
        let is_exact = !class.name().starts_with("Errno");
        Ok(self.make(Object::Exception(Exception { class, message, is_exact })))
    }

    /// `Exception#to_s`, for an instance of a class that Ruby code has defined.
    pub fn own_message(&self, instance: &'a Instance<'a>) -> Option<Val<'a>> {
        let given = instance.fields.get(Instance::MESSAGE).filter(|message| !message.is_nil());
        instance
            .base()
            .is_a(Class::Exception)
            .then(|| given.unwrap_or_else(|| self.make(instance.class.name.borrow().clone())))
    }

    pub(super) fn begin(&self, begin: &'a Begin, frame: &'a Frame<'a>) -> Outcome<'a> {
        let result = self.rescuing(begin, frame);
        match result.as_ref().map_err(|stop| &stop.cause) {
            _ if matches!(begin.ensure, Node::Nil) => {}
            Err(Cause::Unsure(_)) => {}
            Err(Cause::Host(_)) => return Err(unsure("`ensure` after an error from Puppet")),
            _ => _ = self.eval(&begin.ensure, frame)?,
        }
        result
    }

    fn rescuing(&self, begin: &'a Begin, frame: &'a Frame<'a>) -> Outcome<'a> {
        let stop = match self.eval(&begin.body, frame) {
            Ok(value) => return begin.otherwise.as_ref().map_or(Ok(value), |otherwise| self.eval(otherwise, frame)),
            Err(stop) if begin.rescues.is_empty() => return Err(stop),
            Err(stop) => stop,
        };
        let exception = match &stop.cause {
            Cause::Raised(exception) => self.make(Object::Exception(exception.clone())),
            Cause::RaisedOwn(exception) => *exception,
            Cause::Host(error) => {
                let class = match self.with_host(|host| host.exception_for(error)) {
                    "Kukla::Jump" => Class::Exception,
                    name => Class::named(name).ok_or_else(|| unsure("`rescue` of an error from Puppet"))?,
                };
                self.new_exception(Val::Class(class), &[])?
            }
            _ => return Err(stop),
        };
        let Some(rescue) = self.rescue_of(exception, begin, frame)? else { return Err(stop) };
        if let Cause::Host(_) = stop.cause {
            return Err(unsure("`rescue` of an error from Puppet"));
        }
        self.assign(&rescue.target, exception, frame)?;
        self.world.has_rescued.set(true);
        let outer = self.world.rescued.replace(Some(exception));
        let result = self.eval(&rescue.body, frame);
        self.world.rescued.set(outer);
        result
    }

    /// As in Ruby, a clause's classes are evaluated one by one, and only once something has been raised.
    fn rescue_of(&self, raised: Val<'a>, begin: &'a Begin, frame: &'a Frame<'a>) -> Outcome<'a, Option<&'a Rescue>> {
        for rescue in &begin.rescues {
            for node in rescue.classes.chunks(1) {
                for class in self.eval_list(node, frame)? {
                    if self.is_kind_of(raised, class)? {
                        return Ok(Some(rescue));
                    }
                }
            }
        }
        Ok(None)
    }
}
