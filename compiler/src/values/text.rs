//! Values as text: as interpolation writes them, and as Puppet code would.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use kukla_model::value::REDACTED;
use kukla_model::{Str, Value};
use kukla_ruby::format;

use super::{Timespan, Timestamp, Uri, Version, VersionRange, object};
use crate::values::types::Type;

/// What `"${value}"` gives.
pub fn text(value: &Value) -> Str {
    if let Value::String(text) = value {
        return text.clone();
    }
    let mut text = String::new();
    write_text(&mut text, value);
    text.into()
}

pub fn write_text(out: &mut String, value: &Value) {
    match value {
        Value::String(text) => out.push_str(text),
        Value::Undef => {}
        Value::Default => out.push_str("default"),
        Value::Bool(value) => write_display(out, value),
        Value::Int(value) => write_display(out, value),
        Value::Rich(value) => write_display(out, value),
        Value::Float(value) => out.push_str(&format::float_to_s(*value)),
        Value::Regex(regex) => out.push_str(&format::inspect_regex(regex.source(), "")),
        Value::Binary(bytes) => BASE64_STANDARD.encode_string(&**bytes, out),
        Value::Sensitive(_) => out.push_str(REDACTED),
        Value::Deferred(_) => out.push_str(&literal(value)),
        Value::Array(items) => write_list(out, ['[', ']'], items.iter(), write_text),
        Value::Hash(entries) => write_list(out, ['{', '}'], entries.iter(), |out, (key, value)| {
            write_text(out, key);
            out.push_str(" => ");
            write_text(out, value);
        }),
    }
}

fn write_display(out: &mut String, value: &impl std::fmt::Display) {
    // Writing to a string cannot fail.
    let _ = write!(out, "{value}");
}

fn write_list<T>(out: &mut String, ends: [char; 2], items: impl Iterator<Item = T>, write: impl Fn(&mut String, T)) {
    out.push(ends[0]);
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write(out, item);
    }
    out.push(ends[1]);
}

/// The value as it is written among the parameters of a type or an object, with its strings quoted.
pub fn literal(value: &Value) -> String {
    if let Some((name, attributes)) = object::constructor(value) {
        return format!("{name}({})", literal(&attributes));
    }
    match value {
        Value::Undef => "undef".into(),
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(literal).join(", ")),
        Value::Hash(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{} => {}", literal(key), literal(value)));
            format!("{{{}}}", { entries }.join(", "))
        }
        Value::Sensitive(_) | Value::Binary(_) => format!("Instance of {}", Type::infer_reduced(value)),
        _ if let Some(ty) = Type::of(value) => ty.brief(),
        _ if let Some(uri) = value.as_rich::<Uri>() => format!("URI({})", quoted(&uri.to_string())),
        _ if is_written_as_string(value) => quoted(&text(value)),
        _ => text(value).into(),
    }
}

fn is_written_as_string(value: &Value) -> bool {
    value.as_rich::<Timestamp>().is_some()
        || value.as_rich::<Timespan>().is_some()
        || value.as_rich::<Version>().is_some()
        || value.as_rich::<VersionRange>().is_some()
}

/// In single quotes, unless the text has control characters. A backslash is taken to escape what follows it already.
pub fn quoted(text: &str) -> String {
    if text.chars().any(|c| c < ' ') {
        return double_quoted(text);
    }
    let mut out = String::from("'");
    let mut escaped = false;
    for c in text.chars() {
        if c == '\'' && !escaped {
            out.push('\\');
        }
        escaped = c == '\\' && !escaped;
        out.push(c);
    }
    out + "'"
}

pub fn double_quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '\t' | '\n' | '\r' => out.extend(c.escape_default()),
            '"' | '$' | '\\' => out.extend(['\\', c]),
            _ if c < ' ' => out += &format!("\\u{{{:X}}}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out + "\""
}
