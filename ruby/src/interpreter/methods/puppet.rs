//! Puppet's API: the scope, the template around it, the Ruby DSL, and a few helpers.

use itertools::Itertools;
use kukla_model::Value;

use super::kernel::{exact, raise_own};
use super::{Call, Rows};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Outcome, Vm, unsure};
use crate::interpreter::tree::Role;
use crate::interpreter::value::{Entries, Object, Val};
use crate::question::{CallQuestion, CatalogQuestion, EnvironmentQuestion, LogLevel, Place, Question, ScopeQuestion};

pub const SCOPE: Rows = &[
    ("scope.lookupvar scope.[]", 2, |c| match c.optional(1) {
        None | Some(Val::Hash(_)) => c.vm.require_variable(&c.str(0)?),
        // Puppet reads the options only to say where an unknown name was used.
        Some(_) => c.sure(c.vm.variable(&c.str(0)?)),
    }),
    ("scope.exist?", 1, |c| c.give(c.vm.variable(&c.str(0)?).is_some())),
    ("scope.include?", 1, |c| c.give(c.vm.variable(&c.str(0)?).is_some_and(|value| !value.is_nil()))),
    ("scope.to_hash.[]", 1, |c| c.give(visible(c)?)),
    ("scope.to_hash.key? scope.to_hash.has_key? scope.to_hash.include?", 1, |c| c.give(visible(c)?.is_some())),
    ("scope.setvar scope.[]=", 2, |c| c.vm.set_variable(&c.str(0)?, c.argument(1)?).and_then(|()| c.argument(1))),
    ("scope.call_function", 2, call_named),
    // Stands for every `function_NAME`, with the name as its first argument.
    ("scope.function_", 2, |c| {
        let arguments = c.list(1)?;
        // From one legacy function to another, `undef` is not turned into `''`.
        let is_converted = c.vm.program.role == Role::LegacyFunction && !c.vm.is_puppet_3();
        c.sure((!is_converted || !arguments.iter().any(|it| matches!(it, Val::Nil | Val::Sym(_)))).then_some(()))?;
        call_named(c)
    }),
    ("scope.catalog.classes", 0, |c| ask(c, CatalogQuestion::Classes)),
    ("scope.catalog.tags", 0, |c| ask(c, CatalogQuestion::Tags)),
    ("scope.resource.title", 0, |c| Ok(c.vm.import(c.sure(own_resource(c)?.get("title"))?, true))),
    ("scope.resource.name", 0, |c| {
        let resource = own_resource(c)?;
        let name = resource.get("parameters").and_then(|parameters| parameters.get("name"));
        Ok(c.vm.import(c.sure(name.or(resource.get("title")).filter(|name| name.as_str().is_some()))?, true))
    }),
    ("scope.parent_module_name", 0, |c| {
        let parent = c.sure(c.vm.answer(ScopeQuestion::Parent)?.as_int().and_then(|number| number.try_into().ok()))?;
        let source = c.vm.answer(Question::At(Place::Numbered(parent), Box::new(CatalogQuestion::Source.into())))?;
        Ok(c.vm.import(c.sure(source.as_array().and_then(<[Value]>::last))?, true))
    }),
    ("scope.findresource", 1, find_resource),
    ("scope.find_resource_type", 1, |c| {
        let name = c.sure(Some(c.name(0)?).filter(|_| c.vm.is_puppet_3()))?;
        c.give(has_resource_type(c.vm, &name)?.then_some(Val::Output))
    }),
    ("scope.fail", 2, |c| match *c.arguments {
        [Val::Str(message)] => Err(exact(Class::PuppetError, message.get())),
        _ => raise_own(c),
    }),
    ("scope.debug Puppet.debug", 1, |c| log(c, LogLevel::Debug)),
    ("scope.info Puppet.info", 1, |c| log(c, LogLevel::Info)),
    ("scope.notice Puppet.notice", 1, |c| log(c, LogLevel::Notice)),
    ("scope.warning Puppet.warning", 1, |c| log(c, LogLevel::Warning)),
    ("Puppet::Util::Package.versioncmp", 2, |c| {
        let question = EnvironmentQuestion::CompareVersions { left: c.str(0)?, right: c.str(1)? };
        Ok(c.vm.import(&c.vm.answer(question)?, false))
    }),
    ("Puppet::Parser::Functions.function", 1, |c| {
        let name = c.sure(Some(c.name(0)?).filter(|_| c.vm.is_puppet_3()))?;
        let exists = c.vm.answer(CallQuestion::HasFunction { name: name.clone() })?.is_truthy();
        if exists { c.give(format!("function_{name}")) } else { c.give(false) }
    }),
    // Functions load when they are called.
    ("Puppet::Parser::Functions.autoloader.loadall", 0, |_| Ok(Val::Output)),
    ("Puppet::Parser::Functions.autoloader.load Puppet::Parser::Functions.autoloader.loaded?", 1, |c| {
        let exists = c.vm.answer(CallQuestion::HasFunction { name: c.name(0)? })?.is_truthy();
        c.sure(exists.then_some(Val::Output))
    }),
    ("Puppet.version", 0, |c| Ok(c.vm.import(&c.vm.answer(EnvironmentQuestion::PuppetVersion)?, true))),
];

pub const TEMPLATE: Rows = &[
    ("has_variable?", 1, |c| c.give(c.vm.variable(&c.name(0)?).is_some_and(|value| !value.is_nil()))),
    ("instance_variable_get", 1, |c| c.give(instance_variable(c)?)),
    ("instance_variable_defined?", 1, |c| c.give(instance_variable(c)?.is_some())),
    ("classes", 0, |c| ask(c, CatalogQuestion::Classes)),
    ("all_tags", 0, |c| ask(c, CatalogQuestion::Tags)),
    // In Puppet 3 tags are a set, which the interpreter lacks.
    ("all_tags.include?", 1, |c| has_tag(c, &c.vm.answer(CatalogQuestion::Tags)?)),
    ("tags.include?", 1, |c| has_tag(c, c.sure(own_resource(c)?.get("tags").filter(|_| c.vm.is_puppet_3()))?)),
];

pub const BODY: Rows = &[("create_resource", 3, |c| declare(c.vm, &c.name(0)?, &c.arguments[1..]))];

pub const HELPERS: Rows = &[
    ("Puppet::Util.respond_to?", 1, |c| {
        c.sure(matches!(&*c.name(0)?, "absolute_path?" | "deterministic_rand").then_some(Val::Bool(true)))
    }),
    ("Puppet::Util.absolute_path?", 2, |c| match (c.str(0)?, c.optional(1)) {
        (path, None | Some(Val::Sym("posix"))) if !path.contains('\n') => c.give(path.starts_with('/')),
        _ => Err(c.odd()),
    }),
];

/// An unknown variable is left to Ruby, since asking for one may warn.
pub const CLOSURE_SCOPE: Rows = &[("[] lookupvar", 1, |c| c.sure(c.vm.variable(&c.str(0)?)))];

pub const RESOURCE: Rows = &[
    ("[]", 1, |c| {
        let (Val::Object(Object::Resource(details)), name) = (c.this, c.name(0)?) else { return Err(c.odd()) };
        // Puppet has rules of its own for the name and the title.
        let is_key = ["name", "title"].contains(&&*name) || details.get("namevar") == Some(&name.clone().into());
        match details.get("parameters").and_then(|parameters| parameters.get(&name)) {
            Some(Value::Rich(_)) => Err(c.odd()),
            _ if is_key => Err(c.odd()),
            value => c.give(value.map(|value| c.vm.import(value, true))),
        }
    }),
    ("nil?", 0, |c| c.give(false)),
    ("!", 0, |c| c.give(false)),
];

/// In the Ruby DSL, a method that does not exist declares resources of that type, or else calls that function.
pub fn resource_or_function<'a>(vm: &Vm<'a>, name: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
    if has_resource_type(vm, name)? {
        return declare(vm, name, arguments);
    }
    match arguments {
        [Val::Array(list)] if vm.answer(CallQuestion::HasFunction { name: name.into() })?.is_truthy() => {
            call_function(vm, name, &vm.snapshot(list))
        }
        _ => Err(unsure(format!("this call of `{name}`"))),
    }
}

fn own_resource<'a>(c: &Call<'a, '_>) -> Outcome<'a, Value> {
    c.vm.answer(CatalogQuestion::OwnResource)
}

fn has_tag<'a>(c: &Call<'a, '_>, tags: &Value) -> Outcome<'a> {
    let wanted = c.str(0)?.into();
    c.give(tags.as_array().is_some_and(|tags| tags.contains(&wanted)))
}

fn has_resource_type<'a>(vm: &Vm<'a>, name: &str) -> Outcome<'a, bool> {
    Ok(vm.answer(CatalogQuestion::HasResourceType { name: name.into() })?.is_truthy())
}

fn declare<'a>(vm: &Vm<'a>, type_name: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
    let (titles, attributes) = match *arguments {
        [titles] | [titles, Val::Nil] => (titles, vm.make(Entries::default())),
        [titles, attributes @ Val::Hash(_)] => (titles, attributes),
        _ => return Err(unsure(format!("this declaration of `{type_name}`"))),
    };
    let (titles, attributes) = (vm.export(titles)?, vm.export(attributes)?);
    vm.call_out(CallQuestion::Declare { type_name: type_name.into(), titles, attributes })?;
    Ok(Val::Output)
}

/// For a reference such as `File[/a]`.
fn find_resource<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let reference = c.str(0)?;
    let parts = reference.strip_suffix(']').and_then(|reference| reference.split_once('['));
    let (type_name, title) =
        c.sure(parts.filter(|(name, _)| !name.is_empty() && !name.eq_ignore_ascii_case("class")))?;
    let type_name = kukla_model::catalog::capitalize_segments(&type_name.trim_start_matches(':').to_ascii_lowercase());
    let details = c.vm.answer(CatalogQuestion::Resource { type_name, title: title.into() })?;
    c.give((!details.is_undef()).then_some(Object::Resource(details)))
}

fn log<'a>(c: &Call<'a, '_>, level: LogLevel) -> Outcome<'a> {
    let text = c.str(0)?.into();
    if !matches!(level, LogLevel::Debug) || tracing::enabled!(tracing::Level::DEBUG) {
        c.vm.call_out(EnvironmentQuestion::Log { level, text })?;
    }
    Ok(Val::Nil)
}

/// A variable as `scope.to_hash` has it. An underscore could also find a name that has another sign there.
fn visible<'a>(c: &Call<'a, '_>) -> Outcome<'a, Option<Val<'a>>> {
    let name = c.sure(Some(c.str(0)?).filter(|name| !name.contains(':') && c.vm.program.role != Role::Body))?;
    let lexical = c.vm.variable(&name).filter(|value| !value.is_nil());
    if !c.vm.is_puppet_3() {
        return Ok(lexical);
    }
    let found = c.vm.fetch_instance_variable(&name);
    c.sure((found.is_none() || lexical.is_some() || !name.contains('_')).then_some(found))
}

fn instance_variable<'a>(c: &Call<'a, '_>) -> Outcome<'a, Option<Val<'a>>> {
    let name = c.name(0)?;
    let is_valid = |name: &&str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    c.vm.instance_variable_named(c.sure(name.strip_prefix('@').filter(is_valid))?)
}

fn call_named<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    c.sure(c.block.is_none().then_some(()))?;
    call_function(c.vm, &c.name(0)?, &c.list(1)?)
}

fn call_function<'a>(vm: &Vm<'a>, name: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
    let export = |&argument| if let Val::Sym("undef") = argument { Ok(Value::Undef) } else { vm.export(argument) };
    let arguments = arguments.iter().map(export).try_collect()?;
    Ok(vm.import(&vm.call_out(CallQuestion::Function { name: name.into(), arguments })?, false))
}

fn ask<'a>(c: &Call<'a, '_>, question: CatalogQuestion) -> Outcome<'a> {
    Ok(c.vm.import(&c.vm.answer(question)?, false))
}
