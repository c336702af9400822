//! The answer to a Hiera lookup, and how it was found.

use anyhow::Result;
use kukla_compiler::hiera::{Probe, Step, Trace};
use kukla_compiler::values;
use kukla_compiler::values::secrets::is_secret_entry;
use kukla_model::Value;
use kukla_model::value::REDACTED;
use kukla_preview::redaction::Redactor;
use kukla_ruby::format::{YamlLayout, to_yaml};
use serde_json::json;

use super::Format;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Hide,
    Show,
}

pub fn value(value: &Value, format: Format, secrets: Secrets) -> Result<String> {
    let data = as_data(value, secrets);
    Ok(match format {
        Format::Text => to_yaml(&data, YamlLayout::default())?,
        Format::Json => serde_json::to_string(&data)?,
    })
}

/// The value with text in place of whatever JSON and YAML have no form for.
fn as_data(value: &Value, secrets: Secrets) -> Value {
    match value {
        Value::Sensitive(inner) if secrets == Secrets::Show => as_data(inner, secrets),
        Value::Sensitive(_) => REDACTED.into(),
        Value::String(_) if secrets == Secrets::Hide => Redactor::default().value(value),
        Value::Array(items) => Value::array(items.iter().map(|item| as_data(item, secrets))),
        Value::Hash(entries) => Value::hash_of(entries.iter().map(|(key, value)| {
            let is_hidden = secrets == Secrets::Hide && is_secret_entry(key, value);
            (values::text(key), if is_hidden { REDACTED.into() } else { as_data(value, secrets) })
        })),
        Value::Undef | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => value.clone(),
        _ => values::text(value).into(),
    }
}

pub fn explanation(trace: &Trace) -> String {
    let mut lines = Vec::new();
    explain(trace, 0, &mut lines);
    lines.into_iter().map(|(depth, line)| format!("{}{line}\n", "  ".repeat(depth))).collect()
}

fn explain(trace: &Trace, depth: usize, lines: &mut Vec<(usize, String)>) {
    let origin = if trace.merge_is_from_options { ", from lookup_options" } else { "" };
    lines.push((depth, format!("Looking up `{}` (merge: {}{origin})", trace.key, trace.merge)));
    for level in trace.steps.chunk_by(|a, b| a.layer == b.layer && a.level == b.level) {
        lines.extend(level.first().map(|step| (depth + 1, format!("{} layer, level \"{}\"", step.layer, step.level))));
        for step in level {
            lines.push((depth + 2, step_line(step)));
            for inner in &step.lookups {
                explain(inner, depth + 3, lines);
            }
        }
    }
    lines.push((
        depth,
        trace.value.as_ref().map_or_else(|| "Not found".into(), |value| format!("Result: {}", shown(value))),
    ));
}

fn shown(value: &Value) -> String {
    if matches!(value, Value::Sensitive(_)) {
        REDACTED.into()
    } else {
        values::literal(&Redactor::default().value(value))
    }
}

fn step_line(step: &Step) -> String {
    let place = step.address.as_deref().unwrap_or("(a function)");
    let pattern = if place.ends_with(step.pattern.as_str()) { String::new() } else { format!(" ({})", step.pattern) };
    match &step.outcome {
        Probe::NoFile => format!("{place}{pattern}: no such file"),
        Probe::NoKey => format!("{place}{pattern}: no such key"),
        Probe::Found(value, location) => {
            let line = location.as_ref().map_or_else(String::new, |location| format!(":{}", location.line()));
            format!("{place}{line}{pattern}: found {}", shown(value))
        }
    }
}

pub fn explanation_json(trace: &Trace) -> serde_json::Value {
    json!({
        "key": trace.key,
        "merge": trace.merge.to_string(),
        "merge_from_lookup_options": trace.merge_is_from_options,
        "found": trace.value.is_some(),
        "value": trace.value.as_ref().map(|value| as_data(value, Secrets::Hide)),
        "steps": trace.steps.iter().map(step_json).collect::<Vec<_>>(),
    })
}

fn step_json(step: &Step) -> serde_json::Value {
    let (outcome, value, location) = match &step.outcome {
        Probe::NoFile => ("no_file", None, None),
        Probe::NoKey => ("no_key", None, None),
        Probe::Found(value, location) => ("found", Some(as_data(value, Secrets::Hide)), location.as_ref()),
    };
    json!({
        "layer": step.layer.to_string(),
        "level": step.level,
        "pattern": step.pattern,
        "location": step.address,
        "line": location.map(|location| location.line()),
        "outcome": outcome,
        "value": value,
        "lookups": step.lookups.iter().map(explanation_json).collect::<Vec<_>>(),
    })
}
