//! A test of one field. PuppetDB's operators mean different things on different kinds of field, and so do these.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};
use fancy_regex::Regex;
use kukla_compiler::values;
use kukla_model::{Set, Value};

use super::entity::Kind;
use super::field::{Field, Form, PATH_SEPARATOR};
use super::{cell, jsonb};
use crate::refusal;

pub enum Test {
    Equal(Value),
    OneOf(Set<Value>),
    /// With its pattern.
    Matches(Box<Regex>, String),
    /// A pattern for each step of a path. A number stands for itself.
    MatchesSteps(Vec<Result<Regex, i64>>),
    /// With its operator.
    Compares(Value, &'static str, fn(Ordering) -> bool),
    IsNull(bool),
}

impl Test {
    pub fn read(operator: &str, field: &Field, operand: &Value) -> Result<Self> {
        let compares = |operator, accepts| match (field.kind, &field.form, jsonb::number(operand)) {
            (Kind::Json, Form::Name | Form::Lookup, None) => bail!("`{}` can be ordered only by a number", field.label),
            _ => Ok(Self::Compares(literal(field, operand)?, operator, accepts)),
        };
        match (operator, operand) {
            ("=", _) => literal(field, operand).map(Self::Equal),
            ("<", _) => compares("<", Ordering::is_lt),
            ("<=", _) => compares("<=", Ordering::is_le),
            (">", _) => compares(">", Ordering::is_gt),
            (">=", _) => compares(">=", Ordering::is_ge),
            ("null?", Value::Bool(wanted)) => Ok(Self::IsNull(*wanted)),
            ("~", Value::String(pattern)) => {
                let pattern = match field.root {
                    "tag" => pattern.as_str().to_lowercase(),
                    _ if is_serialised(field) => jsonb::text(operand),
                    _ => pattern.to_string(),
                };
                Ok(Self::Matches(regex(field, &pattern)?.into(), pattern))
            }
            ("~>", Value::Array(steps)) if field.kind == Kind::Path => {
                let step = |step: &Value| match step {
                    Value::Int(index) => Ok(Err(*index)),
                    _ => regex(field, &values::text(step)).map(Ok),
                };
                steps.iter().map(step).collect::<Result<_>>().map(Self::MatchesSteps)
            }
            _ => {
                bail!("`{operator}` is not supported on `{}` with a value of type {}", field.label, operand.type_name())
            }
        }
    }

    /// `value` is `None` where the field is missing, and undef where it is JSON's null.
    pub fn passes(&self, field: &Field, value: Option<&Value>) -> Result<Option<bool>> {
        let verdict = match (self, value) {
            (Self::IsNull(wanted), None) if field.kind != Kind::Json => Some(*wanted),
            (Self::Matches(..), None) if field.kind != Kind::Json => Some(false),
            (Self::Equal(_), None) if field.form == Form::Dotted => Some(false),
            (_, None) | (Self::Matches(..), Some(Value::Undef)) => None,
            (Self::IsNull(wanted), Some(value)) => Some(value.is_undef() == *wanted),
            (_, Some(Value::Array(items))) if field.kind == Kind::List => {
                Some(items.iter().try_fold(false, |found, item| anyhow::Ok(found || self.accepts(field, item)?))?)
            }
            (_, Some(value)) => Some(self.accepts(field, value)?),
        };
        Ok(verdict.or((field.form == Form::Lookup).then_some(false)))
    }

    fn accepts(&self, field: &Field, value: &Value) -> Result<bool> {
        Ok(match self {
            Self::IsNull(wanted) => value.is_undef() == *wanted,
            Self::Equal(wanted) if field.form == Form::Dotted => jsonb::contains(value, wanted),
            Self::Equal(wanted) => jsonb::equal(value, wanted),
            Self::OneOf(choices) => choices.contains(value),
            Self::Compares(..) if field.root == "value" && jsonb::number(value).is_none() => false,
            Self::Compares(bound, _, accepts) => accepts(jsonb::order(value, bound)),
            Self::Matches(regex, _) => match value {
                Value::String(text) if !is_serialised(field) => is_match(regex, text)?,
                Value::Array(path) if field.kind == Kind::Path => is_match(regex, &path_text(path))?,
                _ => is_match(regex, &jsonb::text(value))?,
            },
            Self::MatchesSteps(patterns) => {
                let path = value.as_array().unwrap_or_default();
                for (pattern, step) in patterns.iter().zip(path) {
                    if !step_matches(pattern, step)? {
                        return Ok(false);
                    }
                }
                patterns.len() == path.len()
            }
        })
    }
}

/// PuppetDB keeps these as JSON, and so matches a pattern in quotes against a value in quotes.
pub fn is_serialised(field: &Field) -> bool {
    matches!((field.root, &field.form), ("old_value" | "new_value", _) | ("parameters", Form::Lookup))
}

pub fn step_matches(pattern: &Result<Regex, i64>, step: &Value) -> Result<bool> {
    match pattern {
        Ok(regex) => is_match(regex, &values::text(step)),
        Err(index) => Ok(step.as_int() == Some(*index)),
    }
}

pub fn path_text(path: &[Value]) -> String {
    path.iter().map(values::text).collect::<Vec<_>>().join(PATH_SEPARATOR)
}

pub fn regex(field: &Field, pattern: &str) -> Result<Regex> {
    let regex = Regex::new(&format!("(?s){pattern}")).ok();
    regex.with_context(|| format!("the pattern for `{}` is not a supported regular expression", field.root))
}

pub fn is_match(regex: &Regex, text: &str) -> Result<bool> {
    regex.is_match(text).map_err(|_| refusal!(BAD_REQUEST, "a regular expression took too long"))
}

/// A value to compare a field with, in the form that the field has.
pub fn literal(field: &Field, value: &Value) -> Result<Value> {
    match (field.kind, value) {
        (Kind::Time, Value::String(text)) => {
            let in_utc = |ending| format!("{text}{ending}").parse::<jiff::Timestamp>().ok();
            let time = ["", "Z", "T00:00Z"].into_iter().find_map(in_utc);
            time.map(cell::time).with_context(|| format!("`{}` must be compared with a time", field.label))
        }
        (Kind::List, Value::String(tag)) if field.root == "tag" => Ok(tag.to_lowercase().into()),
        (Kind::Json, _)
        | (Kind::Text | Kind::List, Value::String(_))
        | (Kind::Path, Value::Array(_))
        | (Kind::Boolean, Value::Bool(_))
        | (Kind::Number, Value::Int(_) | Value::Float(_)) => Ok(value.clone()),
        _ => bail!("`{}` cannot be compared with a value of type {}", field.label, value.type_name()),
    }
}
