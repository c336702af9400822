//! A function of the legacy API, which runs as a method of the calling scope.

use kukla_model::Value;

use super::class::Class;
use super::eval::{Outcome, Vm, raise, unsure};
use super::function::is_plain;
use super::value::Val;
use super::{Failure, lower, run, tree};
use crate::Host;

pub struct LegacyFunction {
    pub(super) program: tree::Program,
    /// As Ruby counts it: `-n - 1` stands for at least `n`.
    pub(super) arity: i64,
    pub(super) is_rvalue: bool,
}

pub struct Returned {
    pub value: Value,
    /// The arguments, if the function may have changed them in place.
    pub changed: Option<Vec<Value>>,
}

impl LegacyFunction {
    /// Reads the file that should define the function of this name.
    pub fn parse(source: &str, name: &str, dialect: kukla_model::settings::Dialect) -> Result<Self, Failure> {
        Ok(lower::lower_legacy_function(source, name, dialect)?)
    }

    /// Whether it gives a value, rather than being a statement.
    pub fn is_rvalue(&self) -> bool {
        self.is_rvalue
    }

    pub fn call(&self, arguments: &[Value], host: &mut dyn Host) -> Result<Returned, Failure> {
        run(&self.program, host, |vm| {
            self.check_count(arguments.len())?;
            if vm.is_puppet_3() { self.as_in_three(vm, arguments) } else { self.as_since_four(vm, arguments) }
        })
    }

    fn check_count<'a>(&self, count: usize) -> Outcome<'a, ()> {
        let (least, is_exact) = if self.arity < 0 { (-(self.arity + 1), false) } else { (self.arity, true) };
        if count as i64 == least || count as i64 > least && !is_exact {
            return Ok(());
        }
        let expected = if is_exact { least.to_string() } else { format!("at least {least}") };
        Err(raise(Class::ArgumentError, format!("wrong number of arguments: expected {expected}, got {count}")))
    }

    /// The function gets the caller's very values.
    fn as_in_three<'a>(&self, vm: &Vm<'a>, arguments: &[Value]) -> Outcome<'a, Returned> {
        let given: Vec<_> = arguments.iter().map(|argument| vm.import(argument, false)).collect();
        let result = vm.run_block(vm.make(&given[..]))?;
        let value = vm.export(if self.is_rvalue { result } else { ignored(result) })?;
        let changed = vm.variables.ever_changed().then(|| given.iter().map(|&argument| vm.export(argument)).collect());
        let changed = changed.transpose()?;
        vm.write_back()?;
        Ok(Returned { value, changed })
    }

    /// Later versions convert the arguments and the result, which leaves plain data as it is.
    fn as_since_four<'a>(&self, vm: &Vm<'a>, arguments: &[Value]) -> Outcome<'a, Returned> {
        if !arguments.iter().all(is_plain) {
            return Err(unsure("an argument that is not plain data"));
        }
        let copies = arguments.iter().map(|argument| vm.import(&argument.unshared(), false));
        let result = vm.run_block(vm.make(copies.collect::<Vec<_>>()))?;
        let value = if self.is_rvalue { vm.export(result)? } else { Value::Undef };
        if !is_plain(&value) {
            return Err(unsure("a result that is not plain data"));
        }
        vm.write_back()?;
        Ok(Returned { value: value.unshared(), changed: None })
    }
}

/// A statement's last value reaches only Ruby code that calls it, and may be an object that Puppet has no form for.
fn ignored(result: Val<'_>) -> Val<'_> {
    if matches!(result, Val::Object(_) | Val::Class(_) | Val::Regex(_) | Val::Output) {
        Val::Bool(true)
    } else {
        result
    }
}
