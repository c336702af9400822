//! A test of one field. PuppetDB's operators mean different things on different kinds of field, and so do these.

use std::cmp::Ordering;

use anyhow::{Context, Result, anyhow, bail};
use fancy_regex::Regex;
use kukla_model::{Set, Value};

use super::entity::{self, Kind};
use super::field::{Field, Form};
use super::jsonb;

pub enum Test {
    Equal(Value),
    OneOf(Set<Value>),
    Matches(Box<Regex>),
    Compares(Value, fn(Ordering) -> bool),
    IsNull(bool),
}

impl Test {
    pub fn read(operator: &str, field: &Field, operand: &Value) -> Result<Self> {
        let compares = |accepts| match (field.kind, field.form, jsonb::number(operand)) {
            (Kind::Json, Form::Name | Form::Lookup, None) => bail!("`{}` can be ordered only by a number", field.label),
            _ => Ok(Self::Compares(literal(field, operand)?, accepts)),
        };
        match (operator, operand) {
            ("=", _) => literal(field, operand).map(Self::Equal),
            ("<", _) => compares(Ordering::is_lt),
            ("<=", _) => compares(Ordering::is_le),
            (">", _) => compares(Ordering::is_gt),
            (">=", _) => compares(Ordering::is_ge),
            ("null?", Value::Bool(wanted)) => Ok(Self::IsNull(*wanted)),
            ("~", Value::String(pattern)) => match Regex::new(&format!("(?s){pattern}")) {
                Ok(regex) => Ok(Self::Matches(regex.into())),
                Err(_) => bail!("the pattern for `{}` is not a supported regular expression", field.label),
            },
            _ => bail!("`{operator}` is not supported with a value of type {}", operand.type_name()),
        }
    }

    /// `value` is `None` where the field is missing, and undef where it is JSON's null.
    pub fn passes(&self, field: &Field, value: Option<&Value>) -> Result<Option<bool>> {
        let verdict = match (self, value) {
            (Self::IsNull(wanted), None) if field.kind != Kind::Json => Some(*wanted),
            (Self::Equal(_), None) if field.form == Form::Dotted => Some(false),
            (_, None) | (Self::Matches(_), Some(Value::Undef)) => None,
            (_, Some(Value::Array(tags))) if field.kind == Kind::Tags => {
                Some(tags.iter().try_fold(false, |found, tag| anyhow::Ok(found || self.accepts(field, tag)?))?)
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
            Self::Compares(bound, accepts) => accepts(jsonb::order(value, bound)),
            Self::Matches(regex) => match value.as_str() {
                Some(text) => regex.is_match(text),
                None if (field.root, field.form) == ("parameters", Form::Lookup) => Ok(false),
                None => regex.is_match(jsonb::text(value).as_str()),
            }
            .map_err(|_| anyhow!("a regular expression took too long"))?,
        })
    }
}

/// A value to compare a field with, in the form that the field has.
pub fn literal(field: &Field, value: &Value) -> Result<Value> {
    match (field.kind, value) {
        (Kind::Time, Value::String(text)) => {
            let in_utc = |ending| format!("{text}{ending}").parse::<jiff::Timestamp>().ok();
            let time = ["", "Z", "T00:00Z"].into_iter().find_map(in_utc);
            time.map(entity::time).with_context(|| format!("`{}` must be compared with a time", field.label))
        }
        (Kind::Tags, Value::String(tag)) => Ok(tag.to_lowercase().into()),
        (Kind::Json, _)
        | (Kind::Text, Value::String(_))
        | (Kind::Boolean, Value::Bool(_))
        | (Kind::Number, Value::Int(_) | Value::Float(_)) => Ok(value.clone()),
        _ => bail!("`{}` cannot be compared with a value of type {}", field.label, value.type_name()),
    }
}
