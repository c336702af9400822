//! `to_s` and `inspect`.

use std::fmt::Write;
use std::sync::LazyLock;

use kukla_model::regex::Regex;
use kukla_model::value::REDACTED;
use kukla_model::{Str, Value};

use super::{Symbol, float_to_s};

pub fn to_s(value: &Value) -> Str {
    match value {
        Value::Undef => Str::new(),
        Value::Default => "default".into(),
        Value::String(text) => text.clone(),
        Value::Regex(regex) => regex_to_s(regex.source(), "").into(),
        Value::Sensitive(_) => REDACTED.into(),
        Value::Binary(_) | Value::Rich(_) => opaque_text(value).into(),
        _ => inspect(value).into(),
    }
}

pub fn inspect(value: &Value) -> String {
    let mut out = String::new();
    write_inspected(&mut out, value);
    out
}

fn write_inspected(out: &mut String, value: &Value) {
    match value {
        Value::Undef => out.push_str("nil"),
        Value::Default => out.push_str(":default"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Value::Int(value) => out.push_str(&value.to_string()),
        Value::Float(value) => out.push_str(&float_to_s(*value)),
        Value::String(text) => out.push_str(&inspect_str(text)),
        Value::Regex(regex) => out.push_str(&inspect_regex(regex.source(), "")),
        Value::Sensitive(_) => out.extend(["#<", REDACTED, ">"]),
        Value::Array(items) => write_list(out, ['[', ']'], items.iter(), write_inspected),
        Value::Hash(entries) => write_list(out, ['{', '}'], entries.iter(), |out, (key, value)| {
            write_inspected(out, key);
            out.push_str("=>");
            write_inspected(out, value);
        }),
        _ => match value.as_rich() {
            Some(Symbol(name)) if is_bare_symbol(name) => out.extend([":", name]),
            Some(Symbol(name)) => out.extend([":", &inspect_str(name)]),
            None if value.is_nil() => out.push_str("nil"),
            None => out.push_str(&opaque_text(value)),
        },
    }
}

fn opaque_text(value: &Value) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine};
    match value {
        Value::Binary(bytes) => BASE64_STANDARD.encode(&**bytes),
        Value::Rich(value) => value.to_string(),
        Value::Deferred(call) => format!("Deferred({{'name' => '{}'}})", call.name),
        other => other.type_name().to_owned(),
    }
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

fn is_bare_symbol(name: &str) -> bool {
    const OPERATORS: &str = "+ - * / % ** == === != =~ !~ ! < <= > >= <=> << >> & | ^ ~ +@ -@ [] []= `";
    let variable = ["@@", "@", "$"].iter().find_map(|sigil| name.strip_prefix(sigil));
    let word = variable.or_else(|| name.strip_suffix(['?', '!', '='])).unwrap_or(name);
    let is_word = word.starts_with(|c: char| !c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii());
    is_word || OPERATORS.split(' ').any(|operator| operator == name)
}

/// A string in double quotes, with Ruby's escapes.
pub fn inspect_str(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '#' if chars.as_str().starts_with(['{', '$', '@']) => out.push_str("\\#"),
            '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[c as usize - 7])]),
            '\x1b' => out.push_str("\\e"),
            _ if is_printable(c) => out.push(c),
            '\0'..='\u{ffff}' => out.push_str(&format!("\\u{:04X}", u32::from(c))),
            _ => out.push_str(&format!("\\u{{{:X}}}", u32::from(c))),
        }
    }
    out.push('"');
    out
}

fn is_printable(c: char) -> bool {
    static PRINTABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("[[:print:]]").ok());
    match c {
        '\0'..='\u{377}' => !c.is_control() || c == '\u{85}',
        _ => PRINTABLE.as_ref().is_some_and(|regex| regex.is_match(c.encode_utf8(&mut [0; 4])).unwrap_or(false)),
    }
}

/// `/source/flags`, where `flags` are some of `mix`, in that order.
pub fn inspect_regex(source: &str, flags: &str) -> String {
    format!("/{}/{flags}", with_escaped_slashes(source))
}

/// `(?flags-others:source)`, the form in which one pattern is put inside another.
pub fn regex_to_s(source: &str, flags: &str) -> String {
    let (source, flags) = unwrapped(source, flags).unwrap_or_else(|| (source, flags.to_owned()));
    let (on, off): (String, String) = "mix".chars().partition(|&flag| flags.contains(flag));
    format!("(?{on}{}{off}:{})", if off.is_empty() { "" } else { "-" }, with_escaped_slashes(source))
}

/// Ruby folds the options of a group that spans the whole pattern into its own.
fn unwrapped<'s>(source: &'s str, flags: &str) -> Option<(&'s str, String)> {
    let inside = source.strip_prefix("(?")?;
    let rest = inside.trim_start_matches(['m', 'i', 'x', '-']);
    let options = &inside[..inside.len() - rest.len()];
    let (on, off) = options.split_once('-').unwrap_or((options, ""));
    let flags: String = flags.chars().chain(on.chars()).filter(|&flag| !off.contains(flag)).collect();
    match rest.strip_prefix(')') {
        Some(rest) if rest.starts_with("(?") => unwrapped(rest, &flags),
        Some(rest) => Some((rest, flags)),
        None => Some((rest.strip_prefix(':')?.strip_suffix(')').filter(|body| Regex::new(body).is_ok())?, flags)),
    }
}

fn with_escaped_slashes(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => out.extend(std::iter::once(c).chain(chars.next())),
            '/' => out.push_str("\\/"),
            _ if c.is_ascii_control() && !matches!(c, '\t'..='\r') => {
                let _ = write!(out, "\\x{:02X}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
    out
}
