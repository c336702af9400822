//! A function of the modern API. Each call runs its file again, which defines its class, and calls one method.

use std::ops::RangeInclusive;
use std::sync::Arc;

use kukla_model::{Hash, Str, Value};
use serde::Deserialize;

use super::class::Class;
use super::eval::{Cause, Outcome, Vm, exact, unsure};
use super::module::{Implementation, Instance, Module, ModuleKind};
use super::tree::Target;
use super::value::{Api, Object, Val};
use super::{Failure, Script, run};
use crate::Host;

/// What a Hiera backend throws when it has nothing.
pub(super) const NOT_FOUND: &str = "no_such_key";

pub struct Function {
    script: Arc<Script>,
    description: Arc<Description>,
}

/// A function's signatures, with their types as text. `shim/functions.rb` gives the same.
#[derive(Default, Deserialize)]
pub struct Description {
    pub signatures: Vec<Dispatch>,
    /// Each is `Name = Type`.
    pub local_types: Vec<Str>,
    /// Whether it overrides `call`, and so may change its arguments before they are matched.
    pub dispatches_itself: bool,
}

/// One `dispatch` block.
#[derive(Default, Deserialize)]
pub struct Dispatch {
    pub parameters: Vec<(Str, Str)>,
    pub required: usize,
    /// Whether the last parameter takes any number of arguments.
    pub repeats: bool,
    pub block: Option<Str>,
    pub needs_block: bool,
    pub returns: Option<Str>,
    #[serde(skip)]
    pub(super) method: Str,
    /// What the method takes beside the arguments, each after so many of those.
    #[serde(skip)]
    pub(super) injected: Vec<(usize, Injected)>,
    /// The method words an error.
    #[serde(skip)]
    pub(super) is_mismatch: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Injected {
    Scope,
    Cache,
}

pub struct Invocation<'a> {
    /// The signature that fits, unless the function chooses for itself.
    pub choice: Option<usize>,
    pub arguments: &'a [Value],
    pub lambda_arity: Option<RangeInclusive<usize>>,
}

pub struct Returned {
    /// None from a Hiera backend that has found nothing.
    pub value: Option<Value>,
    /// The arguments, if the function may have changed them in place.
    pub changed: Option<Vec<Value>>,
    /// It read nothing but its arguments and watched files, and found nothing in its cache under its first argument.
    pub is_pure: bool,
    /// In the units of the interpreter's limit.
    pub work: usize,
}

impl Function {
    /// Runs the file that should define the function of this name.
    pub fn load(script: Arc<Script>, name: &str, host: &mut dyn Host) -> Result<Self, Failure> {
        let description = run(&script.0, host, |vm| {
            vm.world.description.replace(Some(Description::default()));
            let class = load_class(vm)?;
            if *class.name.borrow() != name || class.method("initialize").is_some() {
                return Err(unsure("a function of another name, or one with `initialize`"));
            }
            let mut description = vm.world.description.take().unwrap_or_default();
            description.dispatches_itself = class.method("call").is_some();
            if description.signatures.is_empty() {
                description.signatures.push(dispatch_by_name(class, name.rsplit(':').next().unwrap_or(name))?);
            }
            Ok(description)
        })?;
        Ok(Self { script, description: Arc::new(description) })
    }

    pub fn description(&self) -> &Description {
        &self.description
    }

    pub fn call(&self, invocation: &Invocation, host: &mut dyn Host) -> Result<Returned, Failure> {
        run(&self.script.0, host, |vm| {
            let given: Vec<_> = invocation.arguments.iter().map(|argument| vm.import(argument, false)).collect();
            let value = self.invoke(vm, invocation, &given)?.map(|result| vm.export_result(result)).transpose()?;
            let changed = vm.changed_arguments(&given)?;
            vm.write_back()?;
            let is_pure = vm.is_pure() && vm.recalled_only(invocation.arguments.first());
            Ok(Returned { value, changed, is_pure, work: vm.work() })
        })
    }

    /// For a Hiera backend that only looks its key up in hashes: those hashes. It has no key that they all lack.
    ///
    /// The call is made with a key that is in no hash, and that cannot be used in any other way.
    pub fn searched_hashes(&self, invocation: &Invocation, host: &mut dyn Host) -> Option<Vec<Arc<Hash>>> {
        let search = run(&self.script.0, host, |vm| {
            vm.world.searched.replace(Some(Vec::new()));
            let others = invocation.arguments.iter().skip(1).map(|argument| vm.import(argument, true));
            let given: Vec<_> = [Val::Output].into_iter().chain(others).collect();
            let is_sure = self.invoke(vm, invocation, &given)?.is_none() && vm.is_pure() && vm.recalled_only(None);
            Ok(vm.world.searched.take().filter(|_| is_sure && !vm.world.has_rescued.get()))
        });
        search.ok()?
    }

    fn invoke<'a>(&self, vm: &Vm<'a>, invocation: &Invocation, given: &[Val<'a>]) -> Outcome<'a, Option<Val<'a>>> {
        let function = vm.make(Object::Instance(Instance::new(load_class(vm)?)));
        if let [key @ .., options, context] = invocation.arguments
            && context.type_name() == "Puppet::LookupContext"
        {
            vm.world.is_backend.set(true);
            vm.world.lookup_key.replace(key.first().cloned());
            vm.world.location.replace(options.get("path").cloned());
        }
        let block = invocation.lambda_arity.clone().map(|arity| vm.make(Object::Api(Api::Lambda(arity))));
        let scope = vm.make(Object::Scope(None));
        vm.world.catches.borrow_mut().push(Val::Sym(NOT_FOUND));
        let result = match invocation.choice.and_then(|choice| self.description.signatures.get(choice)) {
            Some(dispatch) => dispatch.invoke(vm, function, scope, given, block),
            None => {
                vm.world.function.replace(Some(Arc::clone(&self.description)));
                vm.call_own(function, "call", &[&[scope], given].concat(), block)
            }
        };
        match result {
            Err(stop) if matches!(stop.cause, Cause::Thrown(Val::Sym(NOT_FOUND), _)) => Ok(None),
            result => result.map(Some),
        }
    }
}

impl Dispatch {
    pub(super) fn invoke<'a>(
        &self,
        vm: &Vm<'a>,
        function: Val<'a>,
        scope: Val<'a>,
        given: &[Val<'a>],
        block: Option<Val<'a>>,
    ) -> Outcome<'a> {
        let mut arguments = given.to_vec();
        for &(position, injected) in self.injected.iter().rev() {
            let value = if let Injected::Scope = injected { scope } else { vm.make(Object::Api(Api::Cache)) };
            arguments.insert(position.min(given.len()), value);
        }
        let result = vm.call_own(function, &self.method, &arguments, block)?;
        if self.is_mismatch { Err(exact(Class::ArgumentError, vm.text(result)?)) } else { Ok(result) }
    }
}

fn load_class<'a>(vm: &Vm<'a>) -> Outcome<'a, &'a Module<'a>> {
    match vm.load(vm.program)? {
        Val::Module(class) if class.kind == ModuleKind::Function => Ok(class),
        _ => Err(unsure("a file that does not end with `create_function`")),
    }
}

/// Without a `dispatch`, the method that is named like the function takes values of any type.
fn dispatch_by_name<'a>(class: &'a Module<'a>, method: &str) -> Outcome<'a, Dispatch> {
    let unusual = || unsure("no `dispatch`, and no usual method of the function's name");
    let Some(Implementation::Code(code, _)) = class.method(method).map(|found| found.body) else {
        return Err(unusual());
    };
    let list = &code.parameters;
    if !list.trailing.is_empty() || list.takes_keywords() {
        return Err(unusual());
    }
    let targets = list.leading.iter().chain(list.optional.iter().map(|(target, _)| target)).chain(&list.rest);
    let name =
        |target: &Target| if let Target::Local(slot) = target { code.locals[slot.index].clone() } else { Str::new() };
    Ok(Dispatch {
        parameters: targets.map(|target| (name(target), "Any".into())).collect(),
        required: list.leading.len(),
        repeats: list.rest.is_some(),
        method: method.into(),
        ..Dispatch::default()
    })
}

impl<'a> Vm<'a> {
    /// Puppet converts the symbols in a result, as it does `:undef`.
    pub(super) fn export_result(&self, result: Val<'a>) -> Outcome<'a, Value> {
        fn has_symbol(value: &Value) -> bool {
            match value {
                Value::Array(items) => items.iter().any(has_symbol),
                Value::Hash(entries) => entries.iter().any(|(key, value)| has_symbol(key) || has_symbol(value)),
                Value::Sensitive(inner) => has_symbol(inner),
                _ => value.as_rich::<crate::format::Symbol>().is_some(),
            }
        }
        let value = self.export(result)?;
        if has_symbol(&value) { Err(unsure("a result that holds a symbol")) } else { Ok(value) }
    }

    pub(super) fn changed_arguments(&self, given: &[Val<'a>]) -> Outcome<'a, Option<Vec<Value>>> {
        self.variables.ever_changed().then(|| given.iter().map(|&argument| self.export(argument)).collect()).transpose()
    }
}
