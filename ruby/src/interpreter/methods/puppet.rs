//! Puppet's API: what a template has beside its scope, and the Ruby DSL.

use kukla_model::Value;

use super::scope::{has_resource_type, import_answer};
use super::{Call, Rows};
use crate::interpreter::eval::{Outcome, Vm, unsure};
use crate::interpreter::value::{Entries, Val};
use crate::question::{CallQuestion, CatalogQuestion};

pub const TEMPLATE: Rows = &[
    // These spare making the hash.
    ("scope.to_hash.[]", 1, |c| c.give(visible(c)?)),
    ("scope.to_hash.key? scope.to_hash.has_key? scope.to_hash.include?", 1, |c| c.give(visible(c)?.is_some())),
    ("has_variable?", 1, |c| c.give(c.vm.variable(&c.name(0)?).is_some_and(|value| !value.is_nil()))),
    ("instance_variable_get", 1, |c| c.give(instance_variable(c)?)),
    ("instance_variable_defined?", 1, |c| c.give(instance_variable(c)?.is_some())),
    ("instance_variables", 0, |c| c.give(c.vm.instance_variable_names()?)),
    ("classes", 0, |c| import_answer(c, CatalogQuestion::Classes)),
    ("all_tags", 0, |c| import_answer(c, CatalogQuestion::Tags)),
    // In Puppet 3 tags are a set, which the interpreter lacks.
    ("all_tags.include?", 1, |c| has_tag(c, &c.vm.answer(CatalogQuestion::Tags)?)),
    ("tags.include?", 1, |c| has_tag(c, c.sure(own_resource(c)?.get("tags").filter(|_| c.vm.is_puppet_3()))?)),
];

pub const BODY: Rows = &[("create_resource", 3, |c| declare(c.vm, &c.name(0)?, &c.arguments[1..]))];

/// In the Ruby DSL, a method that does not exist declares resources of that type, or else calls that function.
pub fn resource_or_function<'a>(vm: &Vm<'a>, name: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
    if has_resource_type(vm, name)? {
        return declare(vm, name, arguments);
    }
    match arguments {
        [Val::Array(list)] if vm.answer(CallQuestion::HasFunction { name: name.into() })?.is_truthy() => {
            vm.call_function(None, name, &vm.snapshot(list))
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

/// A variable as `scope.to_hash` has it. An underscore could also find a name that has another sign there.
fn visible<'a>(c: &Call<'a, '_>) -> Outcome<'a, Option<Val<'a>>> {
    let name = c.sure(Some(c.str(0)?).filter(|name| !name.contains(':')))?;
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
