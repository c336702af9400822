//! Hides secrets from what a person or a pull request is shown.
//!
//! A secret is a `Sensitive` value, decrypted Hiera data, or a value under a name such as `password`. Code copies
//! secrets into templates and commands, so their text is also hidden wherever else it turns up.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use kukla_compiler::loader::Environment;
use kukla_compiler::{hiera, values};
use kukla_model::catalog::Resource;
use kukla_model::value::{Deferred, REDACTED};
use kukla_model::{Str, Value};

use crate::structure::is_set;

pub const HIDDEN: &str = "[hidden]";
/// Shorter secrets would match by chance all over, so they are hidden only where they are a whole value.
const MIN_SEARCHED: usize = 4;
const SECRET_ENDINGS: [&str; 12] = [
    "password",
    "passwords",
    "password_hash",
    "passwd",
    "passphrase",
    "_pass",
    "secret",
    "secret_key",
    "private_key",
    "access_key",
    "api_key",
    "token",
];

pub struct Redactor {
    /// The longest first, since one may hold another.
    secrets: Vec<Str>,
}

impl Redactor {
    pub fn new<'a>(
        resources: impl IntoIterator<Item = &'a Resource>,
        environments: impl IntoIterator<Item = &'a Arc<Environment>>,
    ) -> Self {
        let mut secrets = Vec::new();
        for plain in environments.into_iter().flat_map(|environment| hiera::decrypted(environment)) {
            // A template may indent each line of a key.
            secrets.extend(plain.lines().map(|line| Str::from(line.trim())));
        }
        for resource in resources {
            for (name, value) in &resource.parameters {
                gather(value, is_secret(resource, name, value), &mut secrets);
            }
        }
        secrets.retain(|secret| !secret.trim().is_empty());
        secrets.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        Self { secrets: secrets.into_iter().dedup().collect() }
    }

    pub fn text(&self, text: &str) -> String {
        let is_there =
            |secret: &&Str| *secret == text || secret.len() >= MIN_SEARCHED && text.contains(secret.as_str());
        self.secrets.iter().filter(is_there).fold(text.to_owned(), |text, secret| text.replace(secret.as_str(), HIDDEN))
    }

    /// A parameter's value without the secrets in it, or what to show in its place if all of it is secret.
    pub fn parameter(&self, resource: &Resource, name: &str) -> Result<Value, &'static str> {
        let value = resource.parameters.get(name).unwrap_or(&Value::Undef);
        let hides_content = name == "content" && is_set(resource, "show_diff", false);
        match value {
            _ if resource.sensitive_parameters.iter().any(|secret| secret == name) => Err(REDACTED),
            _ if hides_content || is_secret(resource, name, value) => Err(HIDDEN),
            _ => Ok(self.value(value)),
        }
    }

    /// The same as Puppet code.
    pub fn literal(&self, resource: &Resource, name: &str) -> String {
        self.parameter(resource, name).map_or_else(String::from, |value| values::literal(&value))
    }

    fn value(&self, value: &Value) -> Value {
        match value {
            Value::Sensitive(_) => HIDDEN.into(),
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => Value::array(items.iter().map(|item| self.value(item))),
            Value::Hash(entries) => Value::hash_of(entries.iter().map(|(key, value)| {
                (self.value(key), if is_secret_entry(key, value) { HIDDEN.into() } else { self.value(value) })
            })),
            Value::Deferred(call) => {
                let arguments = call.argument_list().map(|list| list.iter().map(|item| self.value(item)).collect());
                Value::Deferred(Arc::new(Deferred::new(call.name.clone(), arguments)))
            }
            Value::Rich(_) => {
                let plain = values::literal(value);
                Some(self.text(&plain)).filter(|redacted| *redacted != plain).map_or_else(|| value.clone(), Value::from)
            }
            _ => value.clone(),
        }
    }
}

fn is_secret(resource: &Resource, name: &str, value: &Value) -> bool {
    resource.sensitive_parameters.iter().any(|secret| secret == name)
        || name == "value" && is_set(resource, "secret", true)
        || is_named_secret(name, value)
}

fn is_secret_entry(key: &Value, value: &Value) -> bool {
    key.as_str().is_some_and(|name| is_named_secret(name, value))
}

/// A switch such as `manage_password` is none, and neither is a path.
fn is_named_secret(name: &str, value: &Value) -> bool {
    let ends_with = |ending: &&str| {
        let start = name.len().checked_sub(ending.len());
        start.and_then(|start| name.get(start..)).is_some_and(|end| end.eq_ignore_ascii_case(ending))
    };
    let is_path = value.as_str().is_some_and(|text| ["/etc/", "/usr/", "/var/"].iter().any(|it| text.starts_with(it)));
    !matches!(value, Value::Bool(_) | Value::Undef) && !is_path && SECRET_ENDINGS.iter().any(ends_with)
}

fn gather(value: &Value, is_secret: bool, secrets: &mut Vec<Str>) {
    match value {
        Value::String(text) if is_secret => secrets.push(text.trim().into()),
        Value::Sensitive(inner) => gather(inner, true, secrets),
        Value::Array(items) => items.iter().for_each(|item| gather(item, is_secret, secrets)),
        Value::Hash(entries) => {
            entries.iter().for_each(|(key, value)| gather(value, is_secret || is_secret_entry(key, value), secrets));
        }
        Value::Deferred(call) => call.arguments.iter().for_each(|argument| gather(argument, false, secrets)),
        _ => {}
    }
}
