//! Functions that search strings with regular expressions.

use std::sync::Arc;

use kukla_model::regex::Regex;
use kukla_model::settings::Dialect;
use kukla_ruby::format::{self, Occurrences, Separator};

use crate::functions::prelude::*;

builtins!(
    /// Gives the first match of a pattern and its groups, or undef; for an array, that for each string.
    #[example(r"'eth10'.match(/([a-z]+)(\d+)/)", "['eth10', 'eth', '10']")]
    #[name = "match"]
    fn match_text(text: Variant<&str, ArrayOf<&str>>, pattern: &Value) -> Result<Value> {
        each_text(&text, &|text| first_match(text, pattern))
    }

    /// Splits a string at each match of a regular expression, dropping empty fields at the end.
    #[example("'a.b:c'.split('[.:]')", "['a', 'b', 'c']")]
    fn split(environment: &Environment, text: Variant<&str, Sensitive<&str>>, pattern: Pattern) -> Result<Value> {
        check_secrets(environment, &text)?;
        let pattern = regex(&pattern)?;
        each_text(&text, &|text| Ok(Value::array(format::split(text, Separator::Regex(&pattern), 0)?)))
    }

    /// Replaces the first match, or with the flag `G` all; a string pattern also takes the flags `E`, `I` and `M`.
    #[example(r"regsubst('10.0.3.7', '^(\d+)\.(\d+).*', '\2.\1')", "'0.10'")]
    fn regsubst(
        environment: &Environment,
        text: Variant<Text, ArrayOf<Text>>,
        pattern: Pattern,
        replacement: Variant<&str, HashOf<&str, &str>>,
        flags: Option<Optional<&str>>,
        _encoding: Option<Encoding>,
    ) -> Result<Value> {
        check_secrets(environment, &text)?;
        substitute(&text, &pattern, &replacement, flags.and_then(|flags| flags.0).unwrap_or_default())
    }
);

type Text<'a> = Variant<'a, &'a str, Sensitive<&'a Value>>;

instances! {
    Pattern = Type::variant([Type::STRING, Type::Regexp(None), Type::Type(Some(Arc::new(Type::Regexp(None))))]);
}

choices!(Encoding { None = "N", Euc = "E", ShiftJis = "S", Utf8 = "U" });

pub fn substitute(texts: &Value, pattern: &Value, replacement: &Value, flags: &str) -> Result<Value> {
    let pattern = flagged(pattern, flags)?;
    let which = if flags.contains('G') { Occurrences::All } else { Occurrences::First };
    each_text(texts, &|text| {
        Ok(Value::from(match replacement {
            Value::String(replacement) => format::gsub(text, &pattern, replacement, which)?,
            table => format::replace_with(text, &pattern, which, |out, groups| -> Result<()> {
                let matched = groups.into_iter().flatten().next().and_then(|whole| text.get(whole));
                out.extend(matched.and_then(|matched| table.get(matched)?.as_str()));
                Ok(())
            })?,
        }))
    })
}

fn first_match(text: &str, pattern: &Value) -> Result<Value> {
    let alternatives: Vec<Value> = match (pattern, Type::of(pattern).map(Type::resolved)) {
        (Value::Array(patterns), _) => patterns.to_vec(),
        (_, Some(Type::Pattern(patterns))) => patterns.iter().cloned().map(Into::into).collect(),
        (_, Some(Type::Variant(members))) => members.iter().cloned().map(Into::into).collect(),
        (_, Some(Type::Regexp(None))) => bail!("`match` needs a Regexp type that has a pattern"),
        _ => {
            let groups = regex(pattern)?.captures_at(text, 0)?;
            return Ok(groups.map(|groups| Value::array(groups.into_iter().map(|group| text.get(group?)))).into());
        }
    };
    let mut results = alternatives.iter().map(|pattern| first_match(text, pattern));
    results.find(|result| !matches!(result, Ok(Value::Undef))).unwrap_or(Ok(Value::Undef))
}

pub fn regex(pattern: &Value) -> Result<Regex> {
    match (pattern, Type::of(pattern).map(Type::resolved)) {
        (Value::Regex(regex), _) | (_, Some(Type::Regexp(Some(regex)))) => Ok(regex.clone()),
        (Value::String(source), _) => Ok(Regex::cached(source)?),
        (_, Some(Type::Regexp(None))) => Ok(Regex::cached("")?),
        _ => bail!("expected a regular expression, got {}", pattern.type_name()),
    }
}

/// Applies a function to a string or to each in an array. What comes from a secret is a secret.
fn each_text(value: &Value, apply: &dyn Fn(&str) -> Result<Value>) -> Result<Value> {
    match value {
        Value::String(text) => apply(text),
        Value::Sensitive(secret) => each_text(secret, apply).map(Value::sensitive),
        Value::Array(items) => Ok(items.iter().map(|item| each_text(item, apply)).collect::<Result<Vec<_>>>()?.into()),
        other => bail!("expected a String, got {}", other.type_name()),
    }
}

fn check_secrets(environment: &Environment, texts: &Value) -> Result<()> {
    if texts.flattened().any(|text| matches!(text, Value::Sensitive(_))) && environment.dialect() != Dialect::Eight {
        bail!("this function takes a Sensitive value only with `compatibility = 8`");
    }
    Ok(())
}

fn flagged(pattern: &Value, flags: &str) -> Result<Regex> {
    match (pattern, Type::of(pattern)) {
        (Value::String(source), _) if flags.contains(['E', 'I', 'M']) && flags.chars().all(|c| "GEIM".contains(c)) => {
            let options = [('E', 'x'), ('I', 'i'), ('M', 'm')].into_iter().filter(|(flag, _)| flags.contains(*flag));
            Ok(Regex::cached(&format!("(?{}){source}", options.map(|(_, option)| option).collect::<String>()))?)
        }
        _ if !flags.chars().all(|flag| flag == 'G') => {
            bail!("`regsubst` takes the flag G, and for a pattern that is a string E, I and M, but got '{flags}'")
        }
        // Puppet looks for the pattern of a Regexp type as plain text.
        (_, Some(Type::Regexp(Some(regex)))) => Ok(Regex::cached(&format::regexp_escape(regex.source()))?),
        _ => regex(pattern),
    }
}
