//! A function of the legacy API, which runs as a method of the calling scope.

use std::sync::Arc;

use kukla_model::Value;

use super::class::Class;
use super::eval::{Arguments, Outcome, Vm, raise, unsure};
use super::module::Definition;
use super::value::{Entries, Object, Val};
use super::{Failure, Returned, Script, methods, run};
use crate::Host;
use crate::question::TypeQuestion;

pub struct LegacyFunction {
    script: Arc<Script>,
    is_rvalue: bool,
}

/// What one call of `newfunction` says.
#[derive(Clone, Copy)]
pub struct Legacy<'a> {
    pub method: Definition<'a>,
    /// As Ruby counts it: `-n - 1` stands for at least `n`.
    pub arity: i64,
    pub is_rvalue: bool,
}

impl LegacyFunction {
    /// Runs the file that should define the function of this name.
    pub fn load(script: Arc<Script>, name: &str, host: &mut dyn Host) -> Result<Self, Failure> {
        let is_rvalue = run(&script.0, host, |vm| Ok(load(vm, name)?.is_rvalue))?;
        Ok(Self { script, is_rvalue })
    }

    /// Whether it gives a value, rather than being a statement.
    pub fn is_rvalue(&self) -> bool {
        self.is_rvalue
    }

    pub fn call(&self, name: &str, arguments: &[Value], host: &mut dyn Host) -> Result<Returned, Failure> {
        run(&self.script.0, host, |vm| {
            let function = load(vm, name)?;
            let run = if vm.is_puppet_3() { as_in_three } else { as_since_four };
            let (value, changed) = run(vm, function, arguments)?;
            vm.write_back()?;
            Ok(Returned { value: Some(value), changed, is_pure: vm.is_pure(), work: vm.work() })
        })
    }
}

impl<'a> Legacy<'a> {
    /// `list` is the one array that holds the arguments.
    pub fn call(self, vm: &Vm<'a>, scope: Val<'a>, list: Val<'a>) -> Outcome<'a> {
        let Val::Array(items) = list else { return Err(unsure("a legacy function's arguments that are no array")) };
        let count = vm.items(items).borrow().len() as i64;
        let (least, is_exact) = if self.arity < 0 { (-(self.arity + 1), false) } else { (self.arity, true) };
        if count < least || count > least && is_exact {
            let expected = if is_exact { least.to_string() } else { format!("at least {least}") };
            let message = format!("wrong number of arguments: expected {expected}, got {count}");
            return Err(raise(Class::ArgumentError, message));
        }
        vm.run_method(self.method, scope, Arguments::plain(&[list]))
    }
}

fn load<'a>(vm: &Vm<'a>, name: &str) -> Outcome<'a, Legacy<'a>> {
    vm.load(vm.program)?;
    vm.world.legacy_function(name).ok_or_else(|| unsure("no `newfunction` of this name"))
}

/// The result, and the arguments if they may have changed.
type Given = (Value, Option<Vec<Value>>);

/// The function gets the caller's very values.
fn as_in_three<'a>(vm: &Vm<'a>, function: Legacy<'a>, arguments: &[Value]) -> Outcome<'a, Given> {
    let given: Vec<_> = arguments.iter().map(|argument| vm.import(argument, false)).collect();
    let result = function.call(vm, vm.make(Object::Scope(None)), vm.make(&given[..]))?;
    Ok((vm.export(if function.is_rvalue { result } else { ignored(result) })?, vm.changed_arguments(&given)?))
}

/// Later versions copy and convert the arguments and the result.
fn as_since_four<'a>(vm: &Vm<'a>, function: Legacy<'a>, arguments: &[Value]) -> Outcome<'a, Given> {
    let given = arguments.iter().map(|argument| converted(vm, argument)).collect::<Outcome<'a, Vec<_>>>()?;
    let result = function.call(vm, vm.make(Object::Scope(None)), vm.make(given))?;
    Ok((function.converted(vm, result)?.into_unshared(), None))
}

impl<'a> Legacy<'a> {
    /// A result as Puppet has it since version 4.
    pub fn converted(self, vm: &Vm<'a>, result: Val<'a>) -> Outcome<'a, Value> {
        let is_undef = !self.is_rvalue || matches!(result, Val::Sym("undef"));
        if is_undef { Ok(Value::Undef) } else { vm.passing_references(|| vm.export_result(result)) }
    }
}

/// A reference becomes a resource. The values that become text are left to Ruby.
pub(super) fn converted<'a>(vm: &Vm<'a>, argument: &Value) -> Outcome<'a> {
    let unusual = || unsure(format!("an argument that is a {}", argument.type_name()));
    vm.nested(|| match argument {
        _ if is_plain(argument) => Ok(vm.import(&argument.unshared(), false)),
        Value::Array(items) => {
            Ok(vm.make(items.iter().map(|item| converted(vm, item)).collect::<Outcome<'a, Vec<_>>>()?))
        }
        Value::Hash(entries) if entries.keys().all(is_plain) => {
            let entries = entries.iter().map(|(key, value)| Ok((key.clone(), converted(vm, value)?)));
            Ok(vm.make(entries.collect::<Outcome<'a, Entries<'a>>>()?))
        }
        Value::Rich(rich) if rich.type_name() == "Type" => {
            let parts = vm.answer(TypeQuestion::Parts { subject: argument.clone() })?;
            let (type_name, title) = match parts.as_array().ok_or_else(unusual)? {
                [_] => return Ok(vm.import(argument, false)),
                [_, Value::String(type_name), Value::String(title)] => (type_name.as_str(), title.clone()),
                [kind, Value::Undef, Value::String(title)] if kind.as_str() == Some("Class") => {
                    ("Class", title.clone())
                }
                _ => return Err(unusual()),
            };
            let [type_name, title] = methods::capitalized_reference(type_name, title);
            let details = [("type", type_name.into()), ("title", title.into()), ("reference", argument.clone())];
            Ok(vm.make(Object::Resource(Value::hash_of(details))))
        }
        _ => Err(unusual()),
    })
}

fn is_plain(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_plain),
        Value::Hash(entries) => entries.iter().all(|(key, value)| is_plain(key) && is_plain(value)),
        Value::Regex(_) | Value::Binary(_) | Value::Rich(_) => false,
        _ => true,
    }
}

/// A statement's last value reaches only Ruby code that calls it, and may be an object that Puppet has no form for.
fn ignored(result: Val<'_>) -> Val<'_> {
    if matches!(result, Val::Object(_) | Val::Class(_) | Val::Module(_) | Val::Regex(_) | Val::Output) {
        Val::Bool(true)
    } else {
        result
    }
}
