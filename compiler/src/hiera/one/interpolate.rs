//! `%{...}` in Hiera 1. It holds a variable's name as it stands, `scope('name')` or `hiera('key')`.
//!
//! No error here quotes the text around the braces, which may have been decrypted.

use kukla_model::yaml::Foreign;
use kukla_model::{Hash, Str, Value};
use kukla_ruby::{format, undef};

use crate::hiera::interpolate::BYTES_PER_EXPRESSION;
use crate::hiera::{Host, Merge, trace};
use crate::{Result, bail};

/// Values for the variables that the scope lacks.
type Fallbacks<'a> = &'a [(&'a str, &'a str)];

/// Interpolates the strings at any depth. Hiera 1 turns what is not plain data into `nil`, except in a key.
pub fn interpolate_all(host: &mut impl Host, value: &Value) -> Result<Value> {
    Ok(match value {
        Value::String(text) => interpolate(host, text, &[])?.into(),
        Value::Array(items) => items.iter().map(|item| interpolate_all(host, item)).collect::<Result<Vec<_>>>()?.into(),
        Value::Hash(entries) => {
            let mut interpolated = Hash::default();
            for (key, value) in entries.iter() {
                let key = if key.as_str().is_some() { interpolate_all(host, key)? } else { key.clone() };
                interpolated.insert(key, interpolate_all(host, value)?);
            }
            interpolated.into()
        }
        Value::Rich(_) if !matches!(value.as_rich(), Some(Foreign::BigInteger(_))) => Value::Undef,
        _ => value.clone(),
    })
}

pub fn interpolate(host: &mut impl Host, text: &Str, fallbacks: Fallbacks) -> Result<Str> {
    if !text.contains("%{") {
        return Ok(text.clone());
    }
    host.hiera_mut().budget.enter()?;
    let result = replace_each(host, text, fallbacks);
    host.hiera_mut().budget.leave();
    result
}

fn replace_each(host: &mut impl Host, text: &str, fallbacks: Fallbacks) -> Result<Str> {
    let mut output = Str::new();
    let mut rest = text;
    while let Some((before, expression, after)) = next_expression(rest) {
        let replacement = replacement(host, expression, fallbacks)?;
        host.hiera_mut().budget.spend(before.len() + replacement.len())?;
        output.push_str(before);
        output.push_str(&replacement);
        rest = after;
    }
    output.push_str(rest);
    Ok(output)
}

fn next_expression(text: &str) -> Option<(&str, &str, &str)> {
    let (before, opened) = text.split_once("%{")?;
    let (expression, after) = opened.split_once('}')?;
    Some((before, expression, after))
}

/// Where a value holds a `%{...}` itself, Hiera 1 gives that one's value alone, without the text around it.
fn replacement(host: &mut impl Host, expression: &str, fallbacks: Fallbacks) -> Result<Str> {
    let mut value = evaluate(host, expression, fallbacks)?;
    let mut seen = Vec::new();
    while let Some(inner) = value.as_str().and_then(leading_expression).map(str::to_owned) {
        if inner == expression || seen.contains(&inner) {
            bail!("recursive interpolation of `{expression}` in Hiera data");
        }
        value = evaluate(host, &inner, fallbacks)?;
        seen.push(inner);
    }
    Ok(format::to_s(&value))
}

/// The first method call, or else the first variable.
fn leading_expression(mut text: &str) -> Option<&str> {
    let (_, first, _) = next_expression(text)?;
    while let Some((_, expression, after)) = next_expression(text) {
        if method_call(expression).is_some() {
            return Some(expression);
        }
        text = after;
    }
    Some(first)
}

fn method_call(expression: &str) -> Option<(&str, &str)> {
    const QUOTES: [char; 2] = ['"', '\''];
    let (method, quoted) = expression.strip_suffix(')')?.split_once('(')?;
    let argument = quoted.strip_prefix(QUOTES)?.strip_suffix(QUOTES)?;
    (matches!(method, "hiera" | "scope") && !argument.contains(QUOTES)).then_some((method, argument))
}

fn evaluate(host: &mut impl Host, expression: &str, fallbacks: Fallbacks) -> Result<Value> {
    host.hiera_mut().budget.spend(BYTES_PER_EXPRESSION)?;
    let name = match method_call(expression) {
        Some(("hiera", key)) => {
            let found = trace::traced(host, key, |host| super::find(host, key, &Merge::First, None))?;
            return found.map_or(Ok(Value::Undef), |found| super::exported(&found));
        }
        Some((_, name)) => name,
        None => expression,
    };
    let fallback = || fallbacks.iter().find(|(known, _)| *known == name).map(|(_, value)| *value).into();
    Ok(variable(host, name)?.map_or_else(fallback, |value| undef::to_ruby(&value)))
}

/// An empty string counts as not set.
pub fn variable(host: &impl Host, name: &str) -> Result<Option<Value>> {
    let found = match name {
        "calling_class" => host.current_class().map(Value::from),
        "calling_module" => return variable(host, "module_name"),
        "module_name" | "caller_module_name" => host.variable(name).filter(|module| !module.is_undef()),
        _ => match host.variable(name) {
            None if host.environment().settings().strict_variables => {
                bail!("unknown variable `${name}` in Hiera's data or hierarchy")
            }
            found => found,
        },
    };
    Ok(found.filter(|value| value.as_str() != Some("") && !value.is_nil()))
}
