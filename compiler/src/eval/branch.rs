//! `if`, `case` and selectors, and the matching that they share with `=~` and `in`.

use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

use super::Evaluator;
use crate::issue::Issue;
use crate::resolve::{Choice, Expr, If, Kind, Test};
use crate::types::Type;
use crate::values::{self, equal};
use crate::{Error, Result, bail};

impl Evaluator {
    pub(super) fn eval_if(
        &mut self,
        branch: &If,
        run: impl FnOnce(&mut Self, &[Expr]) -> Result<Value>,
    ) -> Result<Value> {
        self.keeping_match(|this| {
            let chosen = if this.eval(&branch.condition)?.is_truthy() { &branch.then } else { &branch.otherwise };
            run(this, chosen)
        })
    }

    pub(super) fn eval_choice(
        &mut self,
        choice: &Choice,
        run: impl FnOnce(&mut Self, &[Expr]) -> Result<Value>,
    ) -> Result<Value> {
        self.keeping_match(|this| {
            let subject = this.eval(&choice.subject)?;
            match this.choose(&subject, choice)?.and_then(|chosen| choice.outcomes.get(chosen)) {
                Some(outcome) => run(this, outcome),
                None if choice.must_match => {
                    let message = format!("no option of this selector matches {subject:?}, and it has no `default`");
                    Err(Error::new(message).because(Issue::NoOption(subject)))
                }
                None => Ok(Value::Undef),
            }
        })
    }

    /// The first option that matches, else the `default` one, wherever it stands.
    fn choose(&mut self, subject: &Value, choice: &Choice) -> Result<Option<usize>> {
        if self.hiera.secrets.has_stand_ins {
            self.note_choice(choice, subject);
        }
        for (test, outcome) in &choice.tests {
            let matched = match test {
                Test::Pattern(Expr { kind: Kind::Literal(pattern), .. }) => self.matches(subject, pattern)?,
                Test::Pattern(pattern) => {
                    let pattern = self.eval(pattern)?;
                    self.matches(subject, &pattern)?
                }
                Test::AnyPattern(patterns) => {
                    let patterns = self.eval(patterns)?;
                    self.matches_any(subject, patterns.as_array().unwrap_or_default())?
                }
                Test::Equal(equal, option) => equal(subject, &self.eval(option)?),
                Test::Text(regex, text_of) => self.match_regex(regex, &text_of(subject))?,
            };
            if matched {
                return Ok(Some(*outcome));
            }
        }
        Ok(choice.default)
    }

    fn matches_any<'a>(&mut self, subject: &Value, patterns: impl IntoIterator<Item = &'a Value>) -> Result<bool> {
        any(patterns, |pattern| self.matches(subject, pattern))
    }

    /// Whether a value fits an option of a `case`.
    fn matches(&mut self, subject: &Value, pattern: &Value) -> Result<bool> {
        Ok(match (pattern, subject) {
            (Value::Default, _) => true,
            (Value::Regex(regex), Value::String(text)) => self.match_regex(regex, text)?,
            (Value::Regex(_), _) => false,
            (Value::Array(patterns), Value::Array(items)) => {
                patterns.len() == items.len()
                    && !any(patterns.iter().zip(items.iter()), |(pattern, item)| Ok(!self.matches(item, pattern)?))?
            }
            (Value::Hash(patterns), Value::Hash(entries)) => !any(patterns.iter(), |(key, pattern)| {
                Ok(!self.matches(entries.get(key).unwrap_or(&Value::Undef), pattern)?)
            })?,
            (Value::Rich(_), _) => match pattern.as_rich::<Type>() {
                Some(expected) => expected.is_instance(subject),
                None => values::range_includes(pattern, subject).unwrap_or_else(|| equal(subject, pattern)),
            },
            _ => equal(subject, pattern),
        })
    }

    /// `subject =~ pattern`
    pub(super) fn match_operator(&mut self, subject: &Value, pattern: &Value) -> Result<bool> {
        let regex = match pattern {
            Value::Regex(regex) => regex.clone(),
            Value::String(source) => Regex::cached(source)?,
            _ if matches!(pattern.type_name(), "Type" | "SemVerRange") => return self.matches(subject, pattern),
            _ => bail!("the right side of a match must be a regex, a string or a type, not {}", pattern.type_name()),
        };
        match subject {
            Value::String(text) => self.match_regex(&regex, text),
            _ => bail!("the left side of a match with a regex must be a String, not {}", subject.type_name()),
        }
    }

    /// `needle in haystack`
    pub(super) fn is_in(&mut self, needle: &Value, haystack: &Value) -> Result<bool> {
        match haystack {
            Value::String(text) => self.is_in_text(needle, text),
            Value::Array(items) => self.is_among(needle, items.iter()),
            Value::Hash(entries) => self.is_among(needle, entries.keys()),
            Value::Binary(bytes) => Ok(match needle {
                Value::Binary(part) => memchr::memmem::find(bytes, part).is_some(),
                Value::String(part) => memchr::memmem::find(bytes, part.as_bytes()).is_some(),
                Value::Int(byte) => u8::try_from(*byte).is_ok_and(|byte| bytes.contains(&byte)),
                _ => false,
            }),
            _ if haystack.type_name() == "SemVerRange" => self.matches(needle, haystack),
            _ => Ok(false),
        }
    }

    fn is_in_text(&mut self, needle: &Value, text: &Str) -> Result<bool> {
        match needle {
            Value::String(part) => Ok(text.to_lowercase().contains(part.to_lowercase().as_str())),
            Value::Regex(regex) => self.match_regex(regex, text),
            _ => Ok(false),
        }
    }

    fn is_among<'a>(&mut self, needle: &Value, mut items: impl Iterator<Item = &'a Value>) -> Result<bool> {
        match needle.type_name() {
            "Regexp" | "Type" => any(items, |item| self.matches(item, needle)),
            "String" | "SemVer" => self.matches_any(needle, items),
            _ => Ok(items.any(|item| equal(item, needle))),
        }
    }
}

fn any<T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|outcome| !matches!(outcome, Ok(false))).unwrap_or(Ok(false))
}
