//! A catalog for an agent that does not take rich JSON. As in Puppet, what JSON cannot say becomes text.

use kukla_compiler::values;
use kukla_model::Value;
use kukla_model::catalog::Catalog;

pub fn flatten(catalog: &mut Catalog) {
    for resource in &mut catalog.resources {
        for (name, value) in &mut resource.parameters {
            if !is_plain(value) {
                let (node, kind) = (&catalog.name, &resource.type_name);
                tracing::warn!(%node, "`{name}` of a {kind} holds rich data, which is sent as text to this agent");
                *value = stringified(value);
            }
        }
    }
}

pub fn stringified(value: &Value) -> Value {
    match value {
        plain if is_plain(plain) => plain.clone(),
        Value::Array(items) => Value::array(items.iter().map(stringified)),
        Value::Hash(entries) => {
            Value::hash_of(entries.iter().map(|(key, value)| (values::text(key), stringified(value))))
        }
        rich => values::text(rich).into(),
    }
}

fn is_plain(value: &Value) -> bool {
    match value {
        Value::Undef | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => true,
        Value::Array(items) => items.iter().all(is_plain),
        Value::Hash(entries) => entries.iter().all(|(key, value)| key.as_str().is_some() && is_plain(value)),
        _ => false,
    }
}
