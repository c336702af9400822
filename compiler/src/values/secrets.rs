//! What counts as a secret, and how text that a person reads is kept free of them.
//!
//! Code escapes and encodes what it is given, so no search finds every copy of a secret. What is encrypted is therefore
//! replaced by a stand-in before any code runs. The search is for the secrets that the code holds in the clear.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use aws_lc_rs::digest::{SHA256, digest};
use itertools::Itertools;
use kukla_model::{Str, Value};

use super::quoted;

pub const HIDDEN: &str = "[hidden]";
/// Shorter secrets would match by chance all over, so they are hidden only where they are a whole value.
const MIN_SEARCHED: usize = 4;
const STAND_IN_MARK: &str = "5ec2e7ed";
const STAND_IN_LENGTH: usize = 32;
pub const SECRET_ENDINGS: [&str; 13] = [
    "preshared_key",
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

/// Hexadecimal digits: no escaping changes them, and they pass for most keys and passwords.
pub fn stand_in(ciphertext: &[u8]) -> Str {
    format!("{:.STAND_IN_LENGTH$}", STAND_IN_MARK.to_owned() + &hex::encode(digest(&SHA256, ciphertext))).into()
}

pub fn holds_stand_in(value: &Value) -> bool {
    value.flattened().filter_map(Value::as_str).any(|text| text.contains(STAND_IN_MARK))
}

/// A switch such as `manage_password` is none, and neither is a path.
pub fn is_named_secret(name: &str, value: &Value) -> bool {
    let ends_with = |ending: &&str| {
        let start = name.len().checked_sub(ending.len());
        start.and_then(|start| name.get(start..)).is_some_and(|end| end.eq_ignore_ascii_case(ending))
    };
    let is_path = |text: &str| ["/etc/", "/usr/", "/var/"].iter().any(|it| text.starts_with(it));
    !matches!(value, Value::Bool(_) | Value::Undef)
        && SECRET_ENDINGS.iter().any(ends_with)
        && !value.as_str().is_some_and(is_path)
}

pub fn is_secret_entry(key: &Value, value: &Value) -> bool {
    key.as_str().is_some_and(|name| is_named_secret(name, value))
}

/// The texts to search for. The longest come first, since one may hold another.
#[derive(Default)]
pub struct SecretTexts(BTreeSet<(Reverse<usize>, Str)>);

impl SecretTexts {
    pub fn add_secret(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_text(text),
            Value::Int(_) | Value::Float(_) => self.add_text(&super::text(value)),
            Value::Sensitive(inner) => self.add_secret(inner),
            Value::Array(items) => items.iter().for_each(|item| self.add_secret(item)),
            Value::Hash(entries) => entries.values().for_each(|item| self.add_secret(item)),
            _ => self.add_within(value),
        }
    }

    /// Adds the value if its name makes it a secret, and otherwise the secrets in it.
    pub fn add_named(&mut self, name: &str, value: &Value) {
        if is_named_secret(name, value) { self.add_secret(value) } else { self.add_within(value) }
    }

    /// Escaping leaves a secret's words as they are, so each of those is searched for too.
    pub fn add_decrypted(&mut self, plain: &str) {
        let words = plain.split(|it: char| !it.is_alphanumeric()).filter(|word| word.len() >= MIN_SEARCHED);
        for part in plain.lines().chain(words) {
            self.add_text(part);
        }
    }

    pub fn add_text(&mut self, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            self.0.insert((Reverse(text.len()), text.into()));
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &Str> {
        self.0.iter().map(|(_, text)| text)
    }

    fn add_within(&mut self, value: &Value) {
        match value {
            Value::Sensitive(inner) => self.add_secret(inner),
            Value::Array(items) => items.iter().for_each(|item| self.add_within(item)),
            Value::Hash(entries) => {
                for (key, value) in entries.iter() {
                    self.add_named(key.as_str().unwrap_or_default(), value);
                }
            }
            Value::Deferred(call) => call.arguments.iter().for_each(|argument| self.add_within(argument)),
            _ => {}
        }
    }

    /// Also the way in which an error quotes each.
    pub fn with_quoted(mut self) -> Self {
        for text in self.0.iter().map(|(_, text)| quoted(text)).collect_vec() {
            self.add_text(&text);
        }
        self
    }

    pub fn hide(&self, text: &str) -> String {
        let mut shown = without_stand_ins(text);
        for (_, secret) in &self.0 {
            if *secret == text || secret.len() >= MIN_SEARCHED && shown.contains(secret.as_str()) {
                shown = shown.replace(secret.as_str(), HIDDEN);
            }
        }
        shown
    }

    /// For text that may hold a secret in any encoding: leaves only ordinary words that are part of none.
    pub fn leave_words(&self, text: &str) -> String {
        let is_ordinary = |word: &str| {
            let is_spelled = word.chars().all(char::is_alphabetic) && word.chars().skip(1).all(char::is_lowercase);
            is_spelled || word.len() < MIN_SEARCHED && word.chars().all(|it| it.is_ascii_digit())
        };
        let is_part = |word: &str| {
            let word = word.to_lowercase();
            word.len() > 2 && self.0.iter().any(|(_, secret)| secret.to_lowercase().contains(word.as_str()))
        };
        let (text, mut shown) = (self.hide(text), String::new());
        for (is_word, run) in &text.chars().chunk_by(|it| it.is_alphanumeric()) {
            let run: String = run.collect();
            shown += if is_word && (!is_ordinary(&run) || is_part(&run)) { HIDDEN } else { &run };
        }
        shown
    }
}

fn without_stand_ins(text: &str) -> String {
    // Setting up the search below costs more than this, for the short texts that most are.
    if !text.contains(STAND_IN_MARK) {
        return text.into();
    }
    let mut parts = text.split(STAND_IN_MARK);
    let mut shown = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.bytes().take(STAND_IN_LENGTH - STAND_IN_MARK.len()).take_while(u8::is_ascii_hexdigit);
        shown.extend([HIDDEN, &part[digits.count()..]]);
    }
    shown
}
