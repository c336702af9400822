//! Defining methods, making instances, and their variables.

use kukla_model::Value;

use super::{Arguments, Frame, Outcome, Vm, unsure};
use crate::Store;
use crate::interpreter::class::Class;
use crate::interpreter::methods;
use crate::interpreter::module::{
    Definition, Implementation, Instance, Module, ModuleKind, Visibility, search_classes_of,
};
use crate::interpreter::tree::Def;
use crate::interpreter::value::{Api, Object, Val};

/// Ruby calls these by itself, in more places than the interpreter does.
const IMPLICIT: [&str; 8] = [
    "method_missing",
    "const_missing",
    "method_added",
    "singleton_method_added",
    "initialize_copy",
    "to_ary",
    "to_str",
    "coerce",
];

impl<'a> Vm<'a> {
    pub(super) fn def(&self, def: &'a Def, frame: &'a Frame<'a>) -> Outcome<'a> {
        let nesting = frame.nesting.ok_or_else(|| unsure("a method outside a file"))?;
        let (owner, visibility) = match (&def.owner, nesting.definee) {
            (Some(owner), _) => (self.singleton_of(self.eval(owner, frame)?)?, Visibility::Public),
            (None, Some(definee)) if frame.running().is_none() => (definee, nesting.visibility.get()),
            (None, Some(definee)) => (definee, Visibility::Public),
            (None, None) => (self.singleton_of(frame.this)?, Visibility::Public),
        };
        self.define(Definition { name: &def.name, body: Implementation::Code(&def.code, nesting), visibility, owner })
    }

    pub fn define(&self, method: Definition<'a>) -> Outcome<'a> {
        let Definition { name, owner, .. } = method;
        let hides_builtin = || match owner.name.borrow().as_str() {
            "" => {
                std::ptr::eq(owner, self.root()) && (methods::function(name).is_some() || methods::is_of_object(name))
            }
            // The singleton of a module that is built in has that module's name.
            path => owner.kind == ModuleKind::Builtin && methods::function(&format!("{path}.{name}")).is_some(),
        };
        if IMPLICIT.contains(&name) || hides_builtin() {
            return Err(unsure(format!("this definition of `{name}`")));
        }
        self.spend(3);
        if method.visibility == Visibility::ModuleFunction {
            let owner = self.singleton_of(Val::Module(owner))?;
            self.define(Definition { visibility: Visibility::Public, owner, ..method })?;
        }
        owner.methods.borrow_mut().push(method);
        Ok(Val::Sym(name))
    }

    pub fn alias(&self, owner: &'a Module<'a>, new: &'a str, old: &str) -> Outcome<'a> {
        let method = owner.method(old).ok_or_else(|| unsure(format!("an alias of `{old}`")))?;
        self.define(Definition { name: new, owner, ..method })
    }

    pub fn singleton_of(&self, value: Val<'a>) -> Outcome<'a, &'a Module<'a>> {
        Ok(match (value, value.as_instance()) {
            (Val::Module(module), _) if module.kind == ModuleKind::Builtin => {
                if !self.is_program() && !module.name.borrow().starts_with("Puppet") {
                    return Err(unsure(format!("a change to `{}`", module.name.borrow())));
                }
                let named = || Module { name: module.name.clone(), kind: module.kind, ..Module::default() };
                module.singleton.get_or_init(|| self.module(named()))
            }
            (Val::Module(Module { singleton, .. }), _) | (_, Some(Instance { singleton, .. })) => {
                singleton.get_or_init(|| self.module(Module::default()))
            }
            _ => return Err(unsure(format!("a method for one {}", value.class_name()))),
        })
    }

    /// A method that Ruby code has given to the value's classes.
    pub fn defined_method(&self, value: Val<'a>, name: &str) -> Option<Definition<'a>> {
        search_classes_of(value, &mut |class| class.own_method(name))
    }

    pub(super) fn instantiate(&self, class: &'a Module<'a>, arguments: Arguments<'a, '_>) -> Outcome<'a> {
        self.spend(8);
        let instance = self.make(Object::Instance(Instance::new(class)));
        match class.method("initialize") {
            Some(initialize) => self.run_method(initialize, instance, arguments)?,
            None => self.initialize_builtin(instance, arguments)?,
        };
        Ok(instance)
    }

    pub(super) fn initialize_builtin(&self, this: Val<'a>, arguments: Arguments<'a, '_>) -> Outcome<'a> {
        let unusual = || unsure("these arguments of `new`");
        let instance @ Instance { class, fields, .. } = this.as_instance().ok_or_else(unusual)?;
        match (class.kind, arguments.values) {
            (ModuleKind::Function, _) => return Err(unusual()),
            (_, []) => {}
            (ModuleKind::Struct { takes_keywords: true }, [Val::Hash(given)]) => {
                for [key, value] in self.pairs(given) {
                    let member = class.members.iter().find(|member| key.as_name().is_some_and(|key| key == **member));
                    fields.set(member.ok_or_else(unusual)?, value);
                }
            }
            (ModuleKind::Struct { takes_keywords: false }, values)
                if values.len() <= class.members.len() && !arguments.has_keywords =>
            {
                for (member, value) in class.members.iter().zip(values) {
                    fields.set(member, *value);
                }
            }
            (_, [message @ (Val::Str(_) | Val::Nil)]) if instance.base().is_a(Class::Exception) => {
                fields.set(Instance::MESSAGE, *message);
            }
            _ => return Err(unusual()),
        }
        Ok(Val::Nil)
    }

    /// The name has its `@`.
    pub fn field(&self, this: Val<'a>, name: &str) -> Outcome<'a, Option<Val<'a>>> {
        match (this, this.as_instance()) {
            (_, Some(instance)) if instance.class.kind == ModuleKind::Function => {
                self.recall(Store::Function, name.into())
            }
            (_, Some(instance)) => Ok(instance.fields.get(name)),
            (Val::Module(module), _) if module.kind != ModuleKind::Builtin => match module.fields.get(name) {
                None if self.may_be_scratch() => {
                    let scratch = self.world.scratch.borrow();
                    let found = scratch.iter().find(|(owner, known, _)| std::ptr::eq(*owner, module) && *known == name);
                    found.map(|&(.., value)| Some(value)).ok_or_else(|| unsure(format!("the state in `{name}`")))
                }
                found => Ok(found),
            },
            _ => Err(unsure(format!("the variable `{name}` of {}", this.class_name()))),
        }
    }

    pub fn set_field(&self, this: Val<'a>, name: &'a str, value: Val<'a>) -> Outcome<'a> {
        match (this, this.as_instance()) {
            (_, Some(instance)) if instance.class.kind == ModuleKind::Function => {
                self.keep(Store::Function, name.into(), value)?;
            }
            (_, Some(instance)) => {
                self.will_change(this)?;
                instance.fields.set(name, value);
            }
            (Val::Module(module), _)
                if module.kind != ModuleKind::Builtin && module.fields.get(name).is_none() && self.may_be_scratch() =>
            {
                self.note_impure();
                let mut scratch = self.world.scratch.borrow_mut();
                scratch.retain(|(owner, known, _)| !std::ptr::eq(*owner, module) || *known != name);
                scratch.push((module, name, value));
            }
            (Val::Module(module), _) if module.kind != ModuleKind::Builtin => {
                self.will_last(value)?;
                module.fields.set(name, value);
            }
            _ => return Err(unsure(format!("the variable `{name}` of {}", this.class_name()))),
        }
        Ok(value)
    }

    fn may_be_scratch(&self) -> bool {
        self.world.has_module_state.get() && !self.world.is_loading() && !self.is_program()
    }

    /// The module that has a class variable, or else that would get it.
    pub(super) fn class_variable_holder(&self, name: &str, frame: &'a Frame<'a>) -> Outcome<'a> {
        let nestings = std::iter::successors(frame.nesting, |nesting| nesting.outer);
        let module = nestings.map(|nesting| nesting.module).find(|module| !module.name.borrow().is_empty());
        let module = module.ok_or_else(|| unsure(format!("the variable `{name}` outside a class")))?;
        Ok(Val::Module(module.search(&mut |it| it.fields.get(name).map(|_| it)).unwrap_or(module)))
    }

    /// `is_a?`, where the class is a value.
    pub fn is_kind_of(&self, value: Val<'a>, class: Val<'a>) -> Outcome<'a, bool> {
        match class {
            Val::Class(class) => self.is_a(value, class),
            Val::Module(module) if module.kind != ModuleKind::Builtin && !matches!(value, Val::Output) => {
                Ok(search_classes_of(value, &mut |own| std::ptr::eq(own, module).then_some(())).is_some())
            }
            Val::Module(module)
                if *module.name.borrow() == "Puppet::Resource"
                    && (value.class().is_some() || matches!(value, Val::Object(Object::Resource(_)))) =>
            {
                Ok(value.class().is_none())
            }
            Val::Module(module) => Err(unsure(format!("the class `{}`", module.name.borrow()))),
            _ => Err(unsure("a class that is none")),
        }
    }

    pub(super) fn instance_equal(
        &self,
        this: Val<'a>,
        instance: &'a Instance<'a>,
        other: Val<'a>,
    ) -> Outcome<'a, bool> {
        if let Some(method) = self.defined_method(this, "==") {
            return Ok(self.run_method(method, this, Arguments::plain(&[other]))?.is_truthy());
        }
        match other.as_instance() {
            Some(other) if std::ptr::eq(instance, other) => Ok(true),
            _ if instance.is_comparable() => Ok(self.compare(this, other)?.is_some_and(std::cmp::Ordering::is_eq)),
            Some(other) if !std::ptr::eq(instance.class, other.class) => Ok(false),
            Some(other) if !instance.class.members.is_empty() => {
                self.equal(self.make(instance.members()), self.make(other.members()))
            }
            Some(_) if instance.base() != Class::Object => Err(unsure("a comparison of exceptions")),
            _ => Ok(false),
        }
    }

    /// What stands for a value in a set: two have equal keys if they are `eql?`.
    pub fn member_key(&self, value: Val<'a>) -> Outcome<'a, Value> {
        if self.defined_method(value, "hash").is_none() {
            return self.export(value);
        }
        let Val::Object(Object::Api(Api::HashCode(code))) = self.call_own(value, "hash", &[], None)? else {
            return Err(unsure("a `hash` that is computed"));
        };
        let known = self.world.members.borrow().get(code).cloned().unwrap_or_default();
        let mut position = 0;
        while position < known.len() && !self.call_own(value, "eql?", &[known[position]], None)?.is_truthy() {
            position += 1;
        }
        if position == known.len() {
            self.world.members.borrow_mut().entry(code.clone()).or_default().push(value);
        }
        Ok(Value::array([Value::Default, "an instance".into(), code.clone(), position.into()]))
    }
}
