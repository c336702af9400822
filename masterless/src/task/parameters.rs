//! Holds a task's arguments against the types and defaults that it declares.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use kukla_agent::modules::fields;
use kukla_compiler::loader::Environment;
use kukla_compiler::node::Node;
use kukla_compiler::types::Type;
use kukla_compiler::{Options, with_evaluator};
use kukla_model::{Map, Str, Value};

use super::metadata::Metadata;

/// `text` is `key=value` pairs, or a JSON object.
pub fn checked(text: &str, metadata: &Metadata, environment: &Arc<Environment>) -> Result<Map<Str, Value>> {
    let types = types(metadata, environment)?;
    let is_json = text.trim_start().starts_with('{');
    let mut given = Map::<Str, Value>::default();
    for (name, value) in fields(text).context("could not read --args")?.as_hash().into_iter().flat_map(|it| it.iter()) {
        let name = name.as_str().unwrap_or_default();
        ensure!(!name.starts_with('_'), "the name `{name}` is reserved, like all that begin so");
        if metadata.parameters.is_some() && !types.contains_key(name) {
            let known: Vec<_> = types.keys().map(Str::as_str).collect();
            bail!(
                "it has no parameter `{name}`; it has {}",
                if known.is_empty() { "none".into() } else { known.join(", ") }
            );
        }
        given.insert(name.into(), if is_json { value.clone() } else { typed(value, types.get(name)) });
    }
    for ((name, parameter), expected) in metadata.parameters.iter().flatten().zip(types.values()) {
        if let Some(default) = parameter.default.as_ref().filter(|_| given.get(name).is_none_or(Value::is_undef)) {
            given.insert(name.clone(), default.clone());
        }
        match given.get(name) {
            None => ensure!(expected.is_instance(&Value::Undef), "it needs the parameter `{name}`, of type {expected}"),
            Some(value) if expected.is_instance(value) => {}
            Some(_) if parameter.sensitive => bail!("the parameter `{name}` expects {expected}"),
            Some(value) => bail!("the parameter `{name}` {}", expected.mismatch(value)),
        }
    }
    Ok(given)
}

/// A word is read as JSON where the type allows what that gives: `1.10` is a number, unless it must be a string.
fn typed(word: &Value, expected: Option<&Type>) -> Value {
    let parsed = word.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    parsed.filter(|parsed| expected.is_none_or(|it| it.is_instance(parsed))).unwrap_or_else(|| word.clone())
}

fn types(metadata: &Metadata, environment: &Arc<Environment>) -> Result<Map<Str, Type>> {
    let node = Node::local(&environment.settings().certname, kukla_model::Hash::default().into());
    let mut types = Map::default();
    for (name, parameter) in metadata.parameters.iter().flatten() {
        let text = parameter.type_text.as_deref().unwrap_or("Data");
        let parsed = with_evaluator(environment, &node, &Options::default(), |evaluator| evaluator.parse_type(text));
        match parsed {
            Ok(parsed) => types.insert(name.clone(), parsed),
            Err(error) => bail!("the type of its parameter `{name}` is wrong: {}", error.message),
        };
    }
    Ok(types)
}
