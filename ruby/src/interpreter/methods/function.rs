//! Puppet's API for defining functions and Hiera backends.

use itertools::Itertools;
use kukla_model::Value;

use super::reflection::{block_value, method_from_block, with_body};
use super::scope::{call_at, import_answer};
use super::{ANY, Call, Rows};
use crate::interpreter::eval::{Cause, Outcome, Vm, unsure};
use crate::interpreter::function::{Description, Dispatch, Injected, NOT_FOUND};
use crate::interpreter::legacy::{self, Legacy};
use crate::interpreter::module::{Module, ModuleKind};
use crate::interpreter::tree::Role;
use crate::interpreter::value::{Api, Entries, Object, Val};
use crate::question::{CallQuestion, EnvironmentQuestion, Place};
use crate::{Kept, Store};

/// The functions of Puppet's own that the legacy API has heard of.
const CORE: &str = "alert assert_type binary_file break contain create_resources crit debug defined dig digest each \
    emerg epp err fail file filter find_file fqdn_rand generate hiera hiera_array hiera_hash hiera_include include info \
    inline_epp inline_template lest lookup map match md5 new next notice realize reduce regsubst require return \
    reverse_each scanf sha1 sha256 shellquote slice split sprintf step strftime tag tagged template then type versioncmp \
    warning with";

pub const FUNCTIONS: Rows = &[
    ("Puppet::Functions.create_function", 2, |c| {
        c.sure(matches!(c.optional(1), None | Some(Val::Object(Object::Api(Api::FunctionBase)))).then_some(()))?;
        with_body(c, c.vm.module(Module { name: c.name(0)?.into(), kind: ModuleKind::Function, ..Module::default() }))
    }),
    ("Puppet::Parser::Functions.newfunction", 2, |c| {
        let [arity, kind, _] = c.options(1, ["arity", "type", "doc"])?;
        c.sure(matches!(kind, None | Some(Val::Sym("rvalue" | "statement"))).then_some(()))?;
        c.vm.world.legacy.borrow_mut().push(Legacy {
            method: method_from_block(c, c.vm.root())?,
            arity: arity.map_or(Ok(-1), |arity| c.as_int(arity))?,
            is_rvalue: matches!(kind, Some(Val::Sym("rvalue"))),
        });
        Ok(Val::Output)
    }),
    ("Puppet::Parser::Functions.function", 1, |c| {
        let name = c.name(0)?;
        let exists = match c.vm.is_puppet_3() {
            _ if CORE.split(' ').any(|core| core == name) && !c.vm.is_puppet_3() => true,
            _ if c.vm.program.role == Role::Function && find_legacy(c.vm, &name)?.is_some() => true,
            true => c.vm.answer(CallQuestion::HasFunction { name: name.clone() })?.is_truthy(),
            false => return Err(c.odd()),
        };
        if exists { c.give(format!("function_{name}")) } else { c.give(false) }
    }),
    // Functions load when they are called.
    ("Puppet::Parser::Functions.autoloader.loadall", 0, |_| Ok(Val::Output)),
    ("Puppet::Parser::Functions.autoloader.load Puppet::Parser::Functions.autoloader.loaded?", 1, |c| {
        let exists = c.vm.answer(CallQuestion::HasFunction { name: c.name(0)? })?.is_truthy();
        c.sure(exists.then_some(Val::Output))
    }),
];

pub const CONSTANTS: Rows = &[("Puppet::Functions::Function Puppet::Functions::InternalFunction", 0, |c| {
    c.give(Object::Api(Api::FunctionBase))
})];

/// In the block of `create_function`. The signatures are read once, so later calls pass over them.
pub const CLASS: Rows = &[
    ("dispatch argument_mismatch", 1, |c| {
        let (method, is_mismatch) = (c.name(0)?, c.method.name != "dispatch");
        declare(c, |description| description.signatures.push(Dispatch { method, is_mismatch, ..Dispatch::default() }))
    }),
    ("local_types", 0, |c| declare(c, |_| ())),
    ("dispatcher", 0, |c| c.give(Object::Api(Api::Dispatcher))),
];

/// In the blocks of `dispatch` and `local_types`.
pub const DECLARATION: Rows = &[
    ("param required_param optional_param repeated_param optional_repeated_param required_repeated_param", 2, |c| {
        let (kind, parameter) = (c.method.name, (c.name(1)?, c.str(0)?));
        edit(c, |dispatch| {
            dispatch.parameters.push(parameter);
            dispatch.required += usize::from(kind == "param" || kind.starts_with("required"));
            dispatch.repeats |= kind.contains("repeated");
        })
    }),
    ("block_param required_block_param optional_block_param", 2, |c| {
        let block = if c.arguments.len() == 2 { c.str(0)? } else { "Callable".into() };
        edit(c, |dispatch| {
            (dispatch.block, dispatch.needs_block) = (Some(block), !c.method.name.starts_with("optional"))
        })
    }),
    ("return_type", 1, |c| c.str(0).and_then(|text| edit(c, |dispatch| dispatch.returns = Some(text)))),
    ("scope_param cache_param", 0, |c| {
        let injected = if c.method.name == "scope_param" { Injected::Scope } else { Injected::Cache };
        edit(c, |dispatch| dispatch.injected.push((dispatch.parameters.len(), injected)))
    }),
    ("type", 1, |c| {
        c.sure(c.vm.world.description.borrow_mut().as_mut())?.local_types.push(c.str(0)?);
        Ok(Val::Output)
    }),
];

pub const INSTANCE: Rows = &[
    ("closure_scope", 0, |c| c.give(Object::Scope(Some(Place::Top)))),
    ("call_function", ANY, |c| call_at(c, Some(Place::Top), &c.name(0)?, &c.arguments[1..])),
    ("call_function_with_scope", ANY, |c| match c.argument(0)? {
        Val::Object(Object::Scope(place)) => call_at(c, *place, &c.name(1)?, &c.arguments[2..]),
        _ => Err(c.odd()),
    }),
];

/// What a function that overrides `call` passes its arguments to.
pub const DISPATCHER: Rows = &[("dispatch", 3, |c| {
    let (function, scope, given) = (c.argument(0)?, c.argument(1)?, c.list(2)?);
    let description = c.sure(c.vm.world.function.borrow().clone())?;
    let name = c.sure(function.as_instance())?.class.name.borrow().clone();
    // Only `Any` takes a scope.
    let export = |&argument| {
        if let Val::Object(Object::Scope(_)) = argument { Ok(Value::Default) } else { c.vm.export(argument) }
    };
    let arguments = given.iter().map(export).try_collect()?;
    let choice = c.vm.answer(CallQuestion::ChooseSignature { name: name.clone(), arguments })?;
    let choice = c.sure(choice.as_int().and_then(|choice| usize::try_from(choice).ok()))?;
    let dispatch = c.sure(description.signatures.get(choice))?;
    let result = dispatch.invoke(c.vm, function, scope, &given, c.block.map(|_| block_value(c)).transpose()?)?;
    if dispatch.returns.is_some() {
        c.vm.answer(CallQuestion::CheckResult { name, choice, result: c.vm.export(result)? })?;
    }
    Ok(result)
})];

/// What `cache_param` gives.
pub const CACHE: Rows = &[("retrieve", 1, |c| {
    c.sure(c.argument(0)?.as_instance().filter(|owner| owner.class.kind == ModuleKind::Function))?;
    match c.vm.recall(Store::Function, Value::Default)? {
        Some(cache) => Ok(cache),
        None => c.vm.keep(Store::Function, Value::Default, c.vm.make(Entries::default())),
    }
})];

/// `Puppet::LookupContext`
pub const CONTEXT: Rows = &[
    ("not_found", 0, |_| Err(Cause::Thrown(Val::Sym(NOT_FOUND), Val::Nil).into())),
    ("explain", 0, |c| block_value(c).map(|_| Val::Nil)),
    ("interpolate", 1, |c| {
        let value = c.vm.export(c.argument(0)?)?;
        c.vm.write_back()?;
        let result = import_answer(c, CallQuestion::Interpolate { value })?;
        c.vm.check_kept()?;
        Ok(result)
    }),
    ("cache", 2, |c| c.vm.keep(Store::Cache, c.vm.export(c.argument(0)?)?, c.argument(1)?)),
    ("cache_all", 1, |c| {
        for [key, value] in c.vm.pairs(c.as_table(c.argument(0)?)?) {
            c.vm.keep(Store::Cache, c.vm.export(key)?, value)?;
        }
        Ok(Val::Nil)
    }),
    ("cache_has_key", 1, |c| c.give(cached(c)?.is_some())),
    ("cached_value", 1, |c| c.give(cached(c)?)),
    ("cached_file_data", 1, cached_file_data),
    ("environment_name module_name", 0, |c| {
        let Val::Object(Object::Foreign(Value::Rich(context))) = c.this else { return Err(c.odd()) };
        c.vm.note_impure();
        Ok(c.vm.import(c.sure(context.to_wire().get(c.method.name))?, false))
    }),
];

/// `function_NAME`. A module's legacy function is a method like any other, and the rest are the compiler's.
pub fn call_legacy<'a>(vm: &Vm<'a>, scope: Val<'a>, name: &str, list: Val<'a>) -> Outcome<'a> {
    let (Val::Object(Object::Scope(place)), Val::Array(items)) = (scope, list) else {
        return Err(unsure(format!("this call of `function_{name}`")));
    };
    let found = if vm.program.role == Role::Function { find_legacy(vm, name)? } else { None };
    let Some(function) = found else { return vm.call_function(*place, name, &vm.snapshot(items)) };
    let result = function.call(vm, scope, list)?;
    if vm.is_puppet_3() { Ok(result) } else { legacy::converted(vm, &function.converted(vm, result)?) }
}

fn find_legacy<'a>(vm: &Vm<'a>, name: &str) -> Outcome<'a, Option<Legacy<'a>>> {
    if vm.world.legacy_function(name).is_none()
        && let Some(script) = vm.find_script(&format!("puppet/parser/functions/{name}.rb"))?
    {
        vm.load_script(script)?;
    }
    Ok(vm.world.legacy_function(name))
}

fn declare<'a>(c: &Call<'a, '_>, begin: impl FnOnce(&mut Description)) -> Outcome<'a> {
    let block = block_value(c)?;
    if c.vm.world.description.borrow_mut().as_mut().map(begin).is_some() {
        c.vm.call_block_on(block, c.vm.make(Object::Api(Api::Declaration)), None, &[])?;
    }
    Ok(Val::Output)
}

fn edit<'a>(c: &Call<'a, '_>, change: impl FnOnce(&mut Dispatch)) -> Outcome<'a> {
    let mut description = c.vm.world.description.borrow_mut();
    change(c.sure(description.as_mut().and_then(|description| description.signatures.last_mut()))?);
    Ok(Val::Output)
}

fn cached<'a>(c: &Call<'a, '_>) -> Outcome<'a, Option<Val<'a>>> {
    match c.argument(0)? {
        Val::Output if c.vm.world.searched.borrow().is_some() => Ok(None),
        key => c.vm.recall(Store::Cache, c.vm.export(key)?),
    }
}

/// The data is shared, so a change to it needs Ruby. It outlasts the compile only if its key holds all that made it.
fn cached_file_data<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (vm, path, block) = (c.vm, c.str(0)?, c.optional_block());
    let inputs = if block.is_some() { vm.inputs_of(block_value(c)?)? } else { Some(Value::Undef) };
    let key = inputs.map(|inputs| Value::array([path.clone().into(), vm.program.file.path.clone().into(), inputs]));
    if let Some(Kept::Value(known)) = key.as_ref().map(|key| vm.with_host(|host| host.kept(Store::Files, key))) {
        return Ok(vm.import(&known, true));
    }
    let key_in_compile = Value::array([path.clone()]);
    if let Some(known) = vm.recall(Store::Function, key_in_compile.clone())? {
        vm.seal(known)?;
        return Ok(known);
    }
    let content = import_answer(c, EnvironmentQuestion::Read { path })?;
    let was_impure = vm.variables.is_impure.replace(false);
    let data = block.map_or(Ok(content), |block| block.on(content));
    let is_pure = vm.is_pure() && vm.recalled_nothing();
    vm.variables.is_impure.update(|is_impure| was_impure || is_impure);
    let data = data?;
    if !vm.is_data(data)? {
        return Err(unsure("a file's data that is not plain"));
    }
    if let Some(key) = key.filter(|_| is_pure) {
        let value = vm.export(data)?;
        vm.with_host(|host| host.keep(Store::Files, key, Kept::Value(value)));
    } else {
        vm.keep(Store::Function, key_in_compile, data)?;
    }
    vm.seal(data)?;
    Ok(data)
}
