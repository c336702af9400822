//! A module's arguments, as a person types them and as the module reads them.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use kukla_model::{Map, Str, Value};
use kukla_ruby::format::to_s;
use serde_json::Value as Json;

#[derive(Clone, Debug, Default)]
pub struct Arguments(Map<Str, Value>);

impl Arguments {
    pub fn of(value: &Value) -> Result<Self> {
        let entry = |(key, value): (&Value, &Value)| {
            let name = key.unwrapped().as_str().context("the name of an argument must be a string")?;
            ensure!(!name.starts_with("_ansible_"), "the name `{name}` is reserved, like all that begin so");
            Ok((name.into(), value.clone()))
        };
        let hash = value.unwrapped().as_hash();
        let hash = hash.with_context(|| format!("the arguments must be a Hash, not {}", value.type_name()))?;
        hash.iter().map(entry).collect::<Result<_>>().map(Self)
    }

    pub fn to_value(&self) -> Value {
        Value::hash_of(self.0.clone())
    }

    pub(super) fn add_internal(&mut self, name: &str, value: Value) {
        self.0.insert(name.into(), value);
    }

    pub(super) fn rename(&mut self, old: &str, new: &str) {
        if let Some(value) = self.0.shift_remove(old) {
            self.0.insert(new.into(), value);
        }
    }

    /// JSON for a script's own text, with escapes for what would end a quotation there or be expanded in it.
    pub(super) fn embeddable_json(&self) -> Result<String> {
        let mut json = self.json()?.to_string();
        for character in "'$`#@".chars() {
            json = json.replace(character, &format!("\\u{:04x}", u32::from(character)));
        }
        Ok(json)
    }

    pub(super) fn json(&self) -> Result<Json> {
        plain(&self.to_value())
    }

    /// Text that a shell can source. What is undef is left out, so that `${name-default}` works.
    pub(super) fn pairs(&self) -> Result<String> {
        let pair = |(name, value): (&Str, &Value)| {
            ensure!(is_name(name), "`{name}` cannot be the name of a shell variable, so this module cannot take it");
            let text = match plain(value)? {
                Json::String(text) => text,
                other => other.to_string(),
            };
            ensure!(!text.contains('\0'), "the argument `{name}` holds a NUL, which a shell cannot read");
            Ok(format!("{name}='{}'", text.replace('\'', r"'\''")))
        };
        let set = self.0.iter().filter(|(_, value)| !value.unwrapped().is_undef());
        Ok(set.map(pair).collect::<Result<Vec<_>>>()?.join(" ") + "\n")
    }
}

/// `key=value` pairs with a shell's quoting, or a JSON object.
impl FromStr for Arguments {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::of(&fields(text)?)
    }
}

/// The hash that a JSON object or `key=value` pairs stand for. Arguments and answers are both written so.
pub fn fields(text: &str) -> Result<Value> {
    if text.trim_start().starts_with('{') {
        return serde_json::from_str(text).context("it is not valid JSON");
    }
    let words = shlex::split(&text.replace("\r\n", "\n")).context("a quote is not closed")?;
    let pair = |(position, word): (usize, &String)| match word.split_once('=') {
        Some((name, value)) if is_name(name) => Ok((Value::from(name), Value::from(value))),
        _ => bail!("word {position} is not `key=value`"),
    };
    Ok(Value::hash_of((1..).zip(&words).map(pair).collect::<Result<Vec<_>>>()?))
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// JSON without Puppet's type tags, and with secrets revealed.
fn plain(value: &Value) -> Result<Json> {
    Ok(match value {
        Value::Sensitive(inner) => plain(inner)?,
        Value::Array(items) => items.iter().map(plain).collect::<Result<_>>()?,
        Value::Hash(entries) => {
            let entry = |(key, value): (&Value, &Value)| Ok((to_s(key.unwrapped()).to_string(), plain(value)?));
            Json::Object(entries.iter().map(entry).collect::<Result<_>>()?)
        }
        Value::Undef | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => {
            serde_json::to_value(value)?
        }
        other => bail!("a module takes only plain data, not a {}", other.type_name()),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pairs(text: &str) -> Result<String> {
        text.parse::<Arguments>()?.pairs()
    }

    #[test]
    fn every_value_is_quoted_and_collections_are_json() {
        let text = pairs(r#"{"a": "it's $(here)", "n": 1, "on": true, "none": null, "list": [1, {"k": "v"}]}"#);
        assert_eq!(text.unwrap(), "a='it'\\''s $(here)' n='1' on='true' list='[1,{\"k\":\"v\"}]'\n");
    }

    #[test]
    fn what_a_shell_would_misread_is_refused() {
        for text in [r#"{"a;b": 1}"#, r#"{"": 1}"#, r#"{"a": "\u0000"}"#, "_ansible_check_mode=no", "word", "a='"] {
            assert!(pairs(text).is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn any_text_survives_the_quoting(value in "[^\\x00\\r]*") {
            let given = Value::hash_of([("key", value.as_str())]);
            prop_assert_eq!(fields(&Arguments::of(&given).unwrap().pairs().unwrap()).unwrap(), given);
        }
    }
}
