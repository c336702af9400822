//! A catalog as PSON: JSON whose strings are bytes, with no rich data.

use anyhow::Result;
use bstr::ByteSlice;
use bytes::Bytes;
use kukla_compiler::values;
use kukla_model::Value;
use kukla_model::catalog::{Catalog, Kind, Resource};

use crate::refuse;

/// Takes a catalog's rich JSON. What a Puppet 3 agent would misread, or would show though it is secret, is an error.
pub fn catalog(json: &[u8]) -> Result<Bytes> {
    let mut pson = Vec::with_capacity(json.len() + 128);
    pson.extend(br#"{"document_type":"Catalog","data":"#);
    // Inside a string the quotes would be escaped.
    if json.contains_str(r#""__ptype":"#) || json.contains_str(r#""sensitive_parameters":"#) {
        for resource in &serde_json::from_slice::<Catalog>(json)?.resources {
            check(resource)?;
        }
        write(&serde_json::from_slice::<Value>(json)?.revived(), &mut pson)?;
    } else {
        pson.extend(json);
    }
    pson.extend(br#","metadata":{"api_version":1}}"#);
    Ok(pson.into())
}

fn check(resource: &Resource) -> Result<()> {
    // An agent does nothing with the parameters of a container, except keep them.
    let is_container = matches!(resource.kind, Kind::Class | Kind::DefinedType) || resource.type_name == "Class";
    let is_refused = |value: &Value| match value {
        Value::Sensitive(_) | Value::Deferred(_) => true,
        Value::Default | Value::Regex(_) | Value::Rich(_) => !is_container,
        _ => false,
    };
    for (name, value) in &resource.parameters {
        let secret = resource.sensitive_parameters.contains(name).then_some("Sensitive");
        if let Some(kind) = secret.or_else(|| find(value, &is_refused).map(Value::type_name)) {
            let reference = resource.reference();
            refuse!(BAD_REQUEST, "`{name}` of {reference} holds a {kind} value, which a Puppet 3 agent cannot take");
        }
    }
    Ok(())
}

fn find<'a>(value: &'a Value, is_wanted: &impl Fn(&Value) -> bool) -> Option<&'a Value> {
    match value {
        Value::Array(items) => items.iter().find_map(|item| find(item, is_wanted)),
        Value::Hash(entries) => entries.iter().flat_map(<[_; 2]>::from).find_map(|item| find(item, is_wanted)),
        other => is_wanted(other).then_some(other),
    }
}

fn write(value: &Value, pson: &mut Vec<u8>) -> Result<()> {
    match value {
        Value::Undef | Value::Bool(_) | Value::Int(_) | Value::Float(_) => serde_json::to_writer(pson, value)?,
        Value::Array(items) => {
            pson.push(b'[');
            for (index, item) in items.iter().enumerate() {
                pson.extend((index > 0).then_some(b','));
                write(item, pson)?;
            }
            pson.push(b']');
        }
        Value::Hash(entries) => {
            pson.push(b'{');
            for (index, (key, item)) in entries.iter().enumerate() {
                pson.extend((index > 0).then_some(b','));
                write_string(values::text(key).as_bytes(), pson);
                pson.push(b':');
                write(item, pson)?;
            }
            pson.push(b'}');
        }
        Value::Binary(bytes) => write_string(bytes, pson),
        other => write_string(values::text(other).as_bytes(), pson),
    }
    Ok(())
}

fn write_string(bytes: &[u8], pson: &mut Vec<u8>) {
    pson.push(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => pson.extend([b'\\', byte]),
            ..0x20 => pson.extend(format!("\\u{byte:04x}").bytes()),
            _ => pson.push(byte),
        }
    }
    pson.push(b'"');
}
