//! A scope, and what it leads to: the compiler, the catalog so far and its resources.

use ecow::eco_format;
use itertools::Itertools;
use kukla_model::catalog::capitalize_segments;
use kukla_model::{Str, Value};

use super::reflection::block_value;
use super::{ANY, Call, Rows};
use crate::interpreter::class::Class;
use crate::interpreter::eval::{Outcome, Vm, exact, unsure};
use crate::interpreter::value::{Api, Object, Val};
use crate::question::{CallQuestion, CatalogQuestion, EnvironmentQuestion, LogLevel, Place, Question, ScopeQuestion};

pub const SCOPE: Rows = &[
    ("lookupvar []", 2, |c| match c.optional(1) {
        None | Some(Val::Hash(_)) => c.vm.require_variable(&variable_name(c)?),
        // Puppet reads the options only to say where an unknown name was used.
        Some(_) => c.sure(c.vm.variable(&variable_name(c)?)),
    }),
    ("exist?", 1, |c| c.give(c.vm.variable(&variable_name(c)?).is_some())),
    ("include?", 1, |c| c.give(c.vm.variable(&variable_name(c)?).is_some_and(|value| !value.is_nil()))),
    ("setvar []=", 2, |c| c.vm.set_variable(place(c)?, &c.str(0)?, c.argument(1)?).and_then(|()| c.argument(1))),
    ("to_hash", 0, |c| {
        c.vm.write_back()?;
        let variables = c.vm.import(&ask(c, ScopeQuestion::Variables)?, true);
        c.give(c.vm.entries(c.as_table(variables)?).borrow().clone())
    }),
    ("facts", 0, |c| c.sure(c.vm.variable("::facts").filter(|_| !c.vm.is_puppet_3()))),
    ("host", 0, |c| import_answer(c, CatalogQuestion::NodeName)),
    ("call_function", 2, |c| call_at(c, place(c)?, &c.name(0)?, &c.vm.to_array(c.argument(1)?, c.frame)?)),
    ("resource", 0, |c| c.give(Object::Resource(ask(c, CatalogQuestion::OwnResource)?))),
    ("source", 0, |c| c.give(Object::Api(Api::Source(ask(c, CatalogQuestion::Source)?)))),
    ("parent_module_name", 0, |c| {
        let parent = c.sure(ask(c, ScopeQuestion::Parent)?.as_int().and_then(|number| number.try_into().ok()))?;
        let source = c.vm.answer(at(Some(Place::Numbered(parent)), CatalogQuestion::Source))?;
        Ok(c.vm.import(c.sure(source.as_array().and_then(<[Value]>::last))?, true))
    }),
    ("find_global_scope", 0, global_scope),
    ("with_global_scope", 0, |c| c.sure(c.optional_block())?.on(global_scope(c)?)),
    ("compiler", 0, |c| c.give(Object::Api(Api::Compiler))),
    ("find_resource_type", 1, |c| {
        let name = c.sure(Some(c.name(0)?).filter(|_| c.vm.is_puppet_3()))?;
        c.give(has_resource_type(c.vm, &name)?.then_some(Val::Output))
    }),
    ("fail", 2, |c| match *c.arguments {
        [Val::Str(message)] => Err(exact(Class::PuppetError, message.get())),
        [] => Err(c.odd()),
        _ => Err(c.vm.raised(c.arguments)?),
    }),
    ("debug info notice warning err", ANY, log),
    ("respond_to?", 1, |c| {
        c.require(matches!(&*c.name(0)?, "call_function" | "lookupvar" | "[]" | "exist?" | "include?" | "to_hash"))?;
        c.give(true)
    }),
];

/// For a scope and the compiler alike.
pub const COMPILE: Rows = &[
    ("catalog", 0, |c| c.give(Object::Api(Api::Catalog))),
    ("environment", 0, |c| c.give(Object::Api(Api::Environment))),
    ("findresource", 2, find_resource),
];

pub const COMPILER: Rows = &[("topscope", 0, |c| c.give(Object::Scope(Some(Place::Top))))];

pub const ENVIRONMENT: Rows = &[("name to_s", 0, |c| {
    let name = c.vm.answer(EnvironmentQuestion::Name)?;
    let name = c.sure(name.as_str())?;
    if c.method.name == "name" { Ok(c.vm.symbol(name)) } else { c.give(name) }
})];

pub const CATALOG: Rows = &[
    ("resource", 2, find_resource),
    ("classes", 0, |c| import_answer(c, CatalogQuestion::Classes)),
    // In Puppet 3 they are a set.
    ("tags", 0, |c| if c.vm.is_puppet_3() { Err(c.odd()) } else { import_answer(c, CatalogQuestion::Tags) }),
];

/// The definition whose code runs in a scope.
pub const SOURCE: Rows = &[("type name module_name", 0, |c| {
    let Val::Object(Object::Api(Api::Source(source))) = c.this else { return Err(c.odd()) };
    let Some([Value::String(kind), name, module]) = source.as_array() else { return Err(c.odd()) };
    match c.method.name {
        "type" => Ok(c.vm.symbol(kind)),
        "name" => Ok(c.vm.import(name, true)),
        _ => Ok(c.vm.import(c.sure(Some(module).filter(|module| module.as_str() != Some("")))?, true)),
    }
})];

pub const RESOURCE: Rows = &[
    ("[]", 1, |c| {
        let name = c.name(0)?;
        // Puppet has rules of its own for the name and the title.
        if ["name", "title"].contains(&&*name) || detail(c, "namevar")?.as_str() == Some(&name) {
            return Err(c.odd());
        }
        c.give(detail(c, "parameters")?.get(&name).map(|value| attribute(c, value)).transpose()?)
    }),
    ("type title", 0, |c| Ok(c.vm.import(detail(c, c.method.name)?, true))),
    ("name", 0, |c| {
        let name = detail(c, "parameters")?.get("name").or(detail(c, "title").ok());
        Ok(c.vm.import(c.sure(name.filter(|name| name.as_str().is_some()))?, true))
    }),
    ("ref to_s", 0, |c| {
        let [type_name, title] = [detail(c, "type")?, detail(c, "title")?].map(Value::as_str);
        c.give(format!("{}[{}]", c.sure(type_name)?, c.sure(title)?))
    }),
    ("to_hash", 0, |c| {
        let parameters = c.sure(detail(c, "parameters")?.as_hash().filter(|_| !c.vm.is_puppet_3()))?;
        let given = parameters.iter().filter(|(_, value)| !value.is_undef());
        let pairs = [(detail(c, "namevar")?, detail(c, "title")?)].into_iter().chain(given);
        super::hash::collect(
            c,
            pairs.map(|(name, value)| Ok([c.vm.symbol(c.sure(name.as_str())?), attribute(c, value)?])),
        )
    }),
];

pub const FUNCTIONS: Rows = &[
    ("Puppet.debug Puppet.info Puppet.notice Puppet.warning Puppet.err", ANY, log),
    ("Puppet::Resource.type_and_title", 2, |c| type_and_title(c).and_then(|parts| c.give_all(parts))),
    // What these find is only ever passed to `findresource`, for which its name does as well.
    ("Puppet::Pops::Evaluator::Runtime3ResourceSupport.find_resource_type_or_class", 2, |c| {
        let name = c.str(1)?;
        c.sure(has_resource_type(c.vm, &name)?.then_some(()))?;
        c.give(Object::Api(Api::ResourceType(name)))
    }),
];

fn place<'a>(c: &Call<'a, '_>) -> Outcome<'a, Option<Place>> {
    if let Val::Object(Object::Scope(place)) = c.this { Ok(*place) } else { Err(c.odd()) }
}

pub fn at(place: Option<Place>, question: impl Into<Question>) -> Question {
    match place {
        Some(place) => Question::At(place, Box::new(question.into())),
        None => question.into(),
    }
}

fn ask<'a>(c: &Call<'a, '_>, question: impl Into<Question>) -> Outcome<'a, Value> {
    c.vm.answer(at(place(c)?, question))
}

pub fn import_answer<'a>(c: &Call<'a, '_>, question: impl Into<Question>) -> Outcome<'a> {
    Ok(c.vm.import(&c.vm.answer(question)?, false))
}

fn global_scope<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    if let Some(Place::Top) = place(c)? { Ok(c.this) } else { c.give(Object::Scope(Some(Place::Global))) }
}

/// The name by which the running scope knows a variable of the receiver.
fn variable_name<'a>(c: &Call<'a, '_>) -> Outcome<'a, Str> {
    match (place(c)?, c.str(0)?) {
        (None, name) => Ok(name),
        (Some(_), name) if name.contains("::") => Ok(name),
        (Some(Place::Top), name) => Ok(eco_format!("::{name}")),
        _ => Err(c.odd()),
    }
}

/// Calls a Puppet function. The only block that it can be given is the running function's own lambda.
pub fn call_at<'a>(c: &Call<'a, '_>, place: Option<Place>, name: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
    match c.block.map(|_| block_value(c)).transpose()? {
        None => c.vm.call_function(place, name, arguments),
        Some(Val::Object(Object::Api(Api::Lambda(_)))) => {
            let question = CallQuestion::WithLambda { name: name.into(), arguments: export_all(c.vm, arguments)? };
            Ok(c.vm.import(&c.vm.call_out(question)?, false))
        }
        Some(_) => Err(unsure("a Ruby block that is passed to a Puppet function")),
    }
}

impl<'a> Vm<'a> {
    pub fn call_function(&self, place: Option<Place>, name: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
        let question = CallQuestion::Function { name: name.into(), arguments: export_all(self, arguments)? };
        Ok(self.import(&self.call_out(at(place, question))?, false))
    }
}

fn export_all<'a>(vm: &Vm<'a>, arguments: &[Val<'a>]) -> Outcome<'a, Vec<Value>> {
    let export = |&argument| if let Val::Sym("undef") = argument { Ok(Value::Undef) } else { vm.export(argument) };
    vm.passing_references(|| arguments.iter().map(export).try_collect())
}

pub fn has_resource_type<'a>(vm: &Vm<'a>, name: &str) -> Outcome<'a, bool> {
    Ok(vm.answer(CatalogQuestion::HasResourceType { name: name.into() })?.is_truthy())
}

/// From a reference such as `File[/a]`, or from its two parts.
fn type_and_title<'a>(c: &Call<'a, '_>) -> Outcome<'a, [Str; 2]> {
    let (type_name, title) = match *c.arguments {
        [Val::Object(Object::Api(Api::ResourceType(name))), Val::Str(title)] => (name.clone(), title.get()),
        [_, Val::Str(title)] => (c.name(0)?, title.get()),
        [_] | [_, Val::Nil] => {
            let reference = c.str(0)?;
            let (type_name, title) = c.sure(reference.strip_suffix(']').and_then(|inner| inner.split_once('[')))?;
            (type_name.into(), title.into())
        }
        _ => return Err(c.odd()),
    };
    c.require(!type_name.is_empty() && !type_name.contains(['[', ']']))?;
    Ok(capitalized_reference(&type_name, title))
}

/// The type and the title as a resource has them.
pub fn capitalized_reference(type_name: &str, title: Str) -> [Str; 2] {
    let capitalized = |name: &str| capitalize_segments(&name.trim_start_matches(':').to_ascii_lowercase());
    let type_name = capitalized(type_name);
    let title = if type_name == "Class" && title != "main" { capitalized(&title) } else { title };
    [type_name, title]
}

fn find_resource<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let [type_name, title] = type_and_title(c)?;
    let details = c.vm.answer(CatalogQuestion::Resource { type_name, title: title.into() })?;
    c.give((!details.is_undef()).then_some(Object::Resource(details)))
}

fn detail<'a>(c: &Call<'a, '_>, name: &str) -> Outcome<'a, &'a Value> {
    if let Val::Object(Object::Resource(details)) = c.this { c.sure(details.get(name)) } else { Err(c.odd()) }
}

/// Ruby code sees the references in an attribute as resources, which the interpreter does not make.
fn attribute<'a>(c: &Call<'a, '_>, value: &Value) -> Outcome<'a> {
    fn holds_rich(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(holds_rich),
            Value::Hash(entries) => entries.values().any(holds_rich),
            _ => matches!(value, Value::Rich(_)),
        }
    }
    if holds_rich(value) { Err(c.odd()) } else { Ok(c.vm.import(value, true)) }
}

fn log<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let level = match c.method.name.trim_start_matches("Puppet.") {
        "debug" => LogLevel::Debug,
        "info" => LogLevel::Info,
        "notice" => LogLevel::Notice,
        "warning" => LogLevel::Warning,
        _ => LogLevel::Error,
    };
    let block = c.optional_block();
    if !matches!(level, LogLevel::Debug) || tracing::enabled!(tracing::Level::DEBUG) {
        let text = block.map_or_else(|| c.vm.join(c.arguments, " "), |block| c.vm.text(block.call(&[])?))?;
        c.vm.call_out(EnvironmentQuestion::Log { level, text: text.into() })?;
    }
    Ok(Val::Nil)
}
