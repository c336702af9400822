//! What Ruby code can ask of the compile that runs it.

use kukla_model::{Str, Value, catalog};
use kukla_ruby::{Host, HostError, worker};

use super::{RubyBlock, decode, function, outside};
use crate::error::{Fault, Jump};
use crate::eval::{Block, Evaluator, Level};
use crate::types::Type;
use crate::values::Reference;
use crate::{Error, Result, bail, values};

pub struct CompileHost<'a> {
    pub(super) evaluator: &'a mut Evaluator,
    /// The lambda that the running Ruby function was given.
    pub(super) lambda: Option<Block<'a>>,
}

/// The compiler's own error again, after its way through Ruby.
pub fn from_host(error: HostError) -> Error {
    error.downcast().map_or_else(|other| Error::new(other.to_string()), |own| *own)
}

impl<'a> CompileHost<'a> {
    pub fn new(evaluator: &'a mut Evaluator) -> Self {
        Self { evaluator, lambda: None }
    }
}

impl Host for CompileHost<'_> {
    fn variable(&mut self, name: &str) -> Option<Value> {
        self.evaluator.variable(name)
    }

    fn require_variable(&mut self, name: &str) -> Result<Value, HostError> {
        Ok(self.evaluator.require_variable(name)?)
    }

    fn set_variable(&mut self, name: &str, value: Value) -> Result<(), HostError> {
        Ok(self.evaluator.set_variable(name, value)?)
    }

    fn replace_variable(&mut self, name: &str, value: Value) {
        self.evaluator.replace_variable(name, value);
    }

    fn call_function(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value, HostError> {
        Ok(self.evaluator.call_function(name, arguments)?)
    }

    fn answer(&mut self, question: &str, arguments: &[Value]) -> Result<Value, HostError> {
        Ok(self.about_calls(question, arguments)?)
    }

    fn exception_for(&self, error: &HostError) -> &'static str {
        match error.downcast_ref::<Error>().map(|error| (&error.jump, error.fault, &error.location)) {
            Some((Some(Jump::Break), ..)) => "StopIteration",
            Some((Some(_), ..)) => "Kukla::Jump",
            // An error that has a place has come through Puppet code, which wraps it.
            Some((None, Fault::Call, None)) => "ArgumentError",
            Some((None, Fault::Lookup, None)) => "Puppet::DataBinding::LookupError",
            _ => "Puppet::PreformattedError",
        }
    }
}

/// Each of these passes the questions that are not its own on to the next.
impl CompileHost<'_> {
    fn about_calls(&mut self, question: &str, arguments: &[Value]) -> Result<Value> {
        let (evaluator, lambda) = (&mut *self.evaluator, self.lambda);
        match (question, arguments) {
            ("at_top" | "at_global", [Value::String(inner), arguments @ ..]) => {
                let answer = |evaluator: &mut Evaluator| {
                    worker::answer(&mut CompileHost { evaluator, lambda }, inner, arguments).map_err(from_host)
                };
                if question == "at_top" { evaluator.in_top_scope(answer) } else { evaluator.in_global_scope(answer) }
            }
            ("at_scope", [Value::Int(number), Value::String(inner), arguments @ ..]) => evaluator
                .in_numbered_scope(*number, |evaluator| {
                    worker::answer(&mut CompileHost { evaluator, lambda }, inner, arguments).map_err(from_host)
                }),
            ("open_locals", []) => Ok(Value::array(evaluator.open_locals())),
            ("close_locals", [Value::Int(start), outer]) => {
                evaluator.close_locals(*start as usize, outer.as_int().map(|outer| outer as usize));
                Ok(Value::Undef)
            }
            ("call_block", [Value::Array(arguments)]) => {
                let Some(lambda) = lambda else { bail!("a lambda was called after its function had returned") };
                evaluator.call_block(&lambda, arguments.iter().cloned())
            }
            ("call_with_block", [Value::String(name), Value::Array(arguments), handle, Value::Int(arity)]) => {
                let block = RubyBlock { handle: handle.clone(), arity: *arity, lambda };
                evaluator.call_with_block(name, arguments.to_vec(), Some(Block::Ruby(&block)))
            }
            ("choose_signature", [Value::String(name), Value::Array(arguments)]) => {
                Ok(function::known(evaluator, name)?.signatures.choose(arguments, lambda)?.into())
            }
            ("check_result", [Value::String(name), Value::Int(choice), result]) => {
                function::known(evaluator, name)?.signatures.check_result(*choice as usize, result)?;
                Ok(Value::Undef)
            }
            ("interpolate", [value]) => crate::hiera::interpolate(evaluator, value),
            ("has_function", [Value::String(name)]) => Ok(evaluator.function_exists(name)?.into()),
            ("call_site", []) => {
                let site = evaluator.call_site();
                Ok(Value::array([site.source.path.clone().into(), Value::from(site.line())]))
            }
            ("log", [Value::String(level), text]) => {
                evaluator.log(log_level(level), values::text(text));
                Ok(Value::Undef)
            }
            _ => self.about_types(question, arguments),
        }
    }

    fn about_types(&mut self, question: &str, arguments: &[Value]) -> Result<Value> {
        Ok(match (question, arguments) {
            ("parse_type", [Value::String(text)]) => Value::rich(self.evaluator.parse_type(text)?),
            ("type_parts", [value]) => type_parts(as_type(value)?),
            ("type_assignable", [wide, narrow]) => as_type(wide)?.is_assignable_from(as_type(narrow)?).into(),
            ("type_mismatch", [expected, value]) => {
                let expected = as_type(expected)?;
                (!expected.is_instance(value)).then(|| expected.mismatch(value)).into()
            }
            ("rich_data", [value]) => decode(value).map_err(|error| Error::new(error.to_string()))?,
            ("iterate", [value]) => match values::iterate(value) {
                Some(items) => bounded(items)?,
                None => bail!("{} cannot be iterated over", value.type_name()),
            },
            ("reference", [Value::String(kind), title]) => reference(kind, title.as_str()),
            _ => self.about_the_catalog(question, arguments)?,
        })
    }

    fn about_the_catalog(&mut self, question: &str, arguments: &[Value]) -> Result<Value> {
        let evaluator = &mut *self.evaluator;
        Ok(match (question, arguments) {
            ("variables", []) => Value::hash_of(evaluator.visible_variables()),
            ("own_variables", []) => Value::hash_of(evaluator.own_variables()),
            ("parent_scope", []) => evaluator.parent_scope_number().into(),
            ("class_scope", [Value::String(name)]) => evaluator.class_scope_number(name).into(),
            ("set_attribute", [Value::String(reference), Value::String(name), value]) => {
                evaluator.set_attribute(reference, name, value.clone()).map(|()| Value::Undef)?
            }
            ("tag", [Value::String(reference), tags]) => evaluator.add_tags(reference, tags).map(|()| Value::Undef)?,
            ("set_default", [Value::String(kind), Value::String(name), value]) => {
                evaluator.set_default(kind, name, value.clone()).map(|()| Value::Undef)?
            }
            ("compute_defaults", []) => evaluator.let_ruby_compute_defaults().into(),
            ("definition", [Value::String(kind), Value::String(name)]) => evaluator.definition_details(kind, name)?,
            ("has_resource_type", [Value::String(name)]) => evaluator.has_resource_type(name)?.into(),
            ("resource", [Value::String(kind), title]) => {
                evaluator.resource_details(&catalog::reference(kind, &values::text(title)))?
            }
            ("resources", []) => Value::array(evaluator.resource_names().map(Value::array)),
            ("own_resource", []) => evaluator.container_details(),
            ("source", []) => evaluator.source_details(),
            ("defaults", [Value::String(kind)]) => evaluator.visible_defaults(kind)?,
            ("classes", []) => Value::array(evaluator.class_names().cloned()),
            ("catalog_tags", []) => Value::array(evaluator.catalog_tags()),
            ("node_classes", []) => Value::array(evaluator.node().classes.keys().cloned()),
            ("node_name", []) => evaluator.node().name.clone().into(),
            ("node_parameters", []) => Value::hash_of(evaluator.node().parameters.clone()),
            _ => outside::answer(evaluator.environment(), question, arguments)?,
        })
    }
}

/// An iterator reaches Ruby as an array.
fn bounded(items: impl Iterator<Item = Value>) -> Result<Value> {
    const MAX_ITEMS: usize = 1_000_000;
    let items: Vec<_> = items.take(MAX_ITEMS + 1).collect();
    if items.len() > MAX_ITEMS {
        bail!("Ruby code cannot iterate over more than {MAX_ITEMS} items");
    }
    Ok(items.into())
}

fn as_type(value: &Value) -> Result<&Type> {
    Type::of(value).ok_or_else(|| Error::new(format!("a type was expected, not {}", value.type_name())))
}

/// What a `Puppet::Resource` is in Puppet code.
fn reference(kind: &Str, title: Option<&str>) -> Value {
    let title = title.filter(|title| !title.is_empty()).map(Str::from);
    let target = match title {
        name if kind == "Class" => Type::Class(name.map(|name| name.to_ascii_lowercase())),
        title => Type::Resource { type_name: Some(kind.clone()), title },
    };
    Reference::to(&target).map_or_else(|| Value::rich(target), Value::rich)
}

/// The `X` of the Ruby class `PXType`, then for a resource its type and its title.
fn type_parts(subject: &Type) -> Value {
    match subject {
        Type::Resource { type_name, title } => {
            Value::array([Some("Resource".into()), type_name.clone(), title.clone()])
        }
        Type::Class(name) => Value::array([Some("Class".into()), None, name.clone()]),
        Type::Alias(_) => Value::array(["TypeAlias"]),
        other => Value::array([other.name()]),
    }
}

pub(super) fn log_level(name: &str) -> Level {
    match name {
        "debug" => Level::Debug,
        "info" => Level::Info,
        "notice" => Level::Notice,
        "warning" => Level::Warning,
        _ => Level::Error,
    }
}
