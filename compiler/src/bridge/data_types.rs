//! The data types that modules define with `Puppet::DataTypes`, and their implementations in Ruby.

use std::path::Path;
use std::sync::Arc;

use kukla_model::settings::Dialect;
use kukla_model::{Str, Value};
use kukla_ruby::worker::{Plugin, Request};

use super::{Compile, CompileHost, Lambda, decode, explain, outside};
use crate::loader::Environment;
use crate::source::Source;
use crate::syntax::ast::TypeAlias;
use crate::values::Object;
use crate::{Error, Result, bail, memo_table, syntax};

#[derive(Clone)]
pub struct DataType {
    /// The interface, as the alias of an `Object` type.
    pub alias: Arc<TypeAlias>,
    /// The file, if it gives the type methods of its own.
    pub implementation: Option<Str>,
}

memo_table!(DataTypes: Str => DataType);

/// The name is in lower case.
pub fn data_type(environment: &Environment, name: &str) -> Result<Option<DataType>> {
    let Some(path) = environment.ruby_data_type(name)? else { return Ok(None) };
    let describe = || {
        let reply = outside::request(environment, Request::DescribeDataType(Plugin { name, path: &path }));
        let (written, interface, is_implemented): (Str, Str, bool) =
            reply.and_then(|reply| decode(&reply)).map_err(|error| explain(error, &format!("data type `{name}`")))?;
        let file = Str::from(path.to_string_lossy().as_ref());
        let text = format!("type {written} = Object[{{ {interface}\n}}]");
        let program = syntax::parse(Source::new(format!("the interface in {file}"), text), Dialect::Seven)?;
        let alias = program.type_aliases.into_iter().next().ok_or_else(|| Error::new("a type was expected"))?;
        Ok(DataType { alias, implementation: is_implemented.then_some(file) })
    };
    environment.memo::<DataTypes>(name, describe).map(Some)
}

/// A new object, as its type's Ruby class makes it, where there is one.
pub fn implemented(compile: &mut impl Compile, made: Value) -> Result<Value> {
    let Some(object) = made.as_rich::<Object>().filter(|object| object.instance.is_none()) else { return Ok(made) };
    let (Some(name), Some(path)) = (&object.definition.name, &object.definition.implementation) else {
        return Ok(made);
    };
    let attributes =
        object.definition.parameters().map(|it| (it.name.clone(), Value::from(object.attribute(&it.name))));
    let data_type = Plugin { name, path: Path::new(path.as_str()) };
    let request = Request::Instantiate { data_type, attributes: Value::hash_of(attributes) };
    CompileHost::new(compile).request(request).map_err(|error| explain(error, &format!("data type `{name}`")))
}

/// Calls a function, or reads a derived attribute, of the object that is the first argument.
pub fn call_method<C: Compile>(
    compile: &mut C,
    name: &str,
    arguments: Vec<Value>,
    lambda: Option<&dyn Lambda<C>>,
) -> Result<Value> {
    let Some((object, rest)) =
        arguments.split_first().and_then(|(first, rest)| Some((first.as_rich::<Object>()?, rest)))
    else {
        bail!("`{name}` must be called on an object");
    };
    let subject = format!("`{name}` of {}", object.definition.name.as_deref().unwrap_or("an object"));
    if object.instance.is_none() {
        bail!("{subject} has no implementation in Ruby");
    }
    if !object.definition.takes(name, rest) {
        bail!("{subject} does not take these arguments");
    }
    let request = Request::CallMethod { name, arguments, lambda_arity: lambda.map(Lambda::arity) };
    CompileHost { compile, lambda }.request(request).map_err(|error| explain(error, &subject))
}
