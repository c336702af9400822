//! The conditions of a query. As in the SQL under PuppetDB, one on a missing value is neither true nor false.

use std::cell::OnceCell;
use std::cmp::Ordering;

use anyhow::{Context, Result, anyhow, bail, ensure};
use fancy_regex::Regex;
use kukla_model::{Set, Value};

use super::MAX_DEPTH;
use super::entity::{self, Entity, Kind};
use super::field::Field;
use super::plan::{self, Column, Query, split};
use super::run::{Row, Search};

pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    Test(Field, Test),
    /// The subquery runs when it is first needed.
    Within(Vec<Field>, Box<Query>, OnceCell<Set<Vec<Value>>>),
}

pub enum Test {
    Equal(Value),
    OneOf(Set<Value>),
    Matches(Box<Regex>),
    Compares(Value, fn(Ordering) -> bool),
    IsNull(bool),
}

impl Condition {
    pub fn read(entity: Entity, form: &Value, depth: usize) -> Result<Self> {
        ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} levels deep");
        let each = |forms: &[Value]| forms.iter().map(|it| Self::read(entity, it, depth + 1)).collect::<Result<_>>();
        Ok(match split(form)? {
            ("and", forms @ [_, ..]) => Self::All(each(forms)?),
            ("or", forms @ [_, ..]) => Self::Any(each(forms)?),
            ("not", [form]) => Self::Not(Self::read(entity, form, depth + 1)?.into()),
            ("in", [fields, source]) => Self::membership(entity, fields, source, depth)?,
            ("subquery", [Value::String(other), clauses @ ..]) => {
                let mut query = Query::read(Entity::named(other)?, clauses, depth + 1)?;
                query.columns = vec![Column::Field(Field::parse(query.entity, "certname")?)];
                Self::Within(vec![Field::parse(entity, "certname")?], query.into(), OnceCell::new())
            }
            ("=", [field, wanted]) if asks_for_active_nodes(field, wanted) => Self::All(Vec::new()),
            (operator, [field, operand]) => {
                let field = Field::read(entity, field)?;
                let test = Test::read(operator, &field, operand)?;
                Self::Test(field, test)
            }
            (operator, operands) => bail!("`{operator}` with {} operands is not supported", operands.len()),
        })
    }

    pub fn conjuncts(self) -> Vec<Self> {
        match self {
            Self::All(parts) => parts.into_iter().flat_map(Self::conjuncts).collect(),
            other => vec![other],
        }
    }

    /// Whether it reads only fields that pass a test.
    pub fn reads_only(&self, is_allowed: fn(&Field) -> bool) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().all(|part| part.reads_only(is_allowed)),
            Self::Not(inner) => inner.reads_only(is_allowed),
            Self::Test(field, _) => is_allowed(field),
            Self::Within(fields, ..) => fields.iter().all(is_allowed),
        }
    }

    pub fn holds(&self, search: &Search<'_>, row: &Row<'_>) -> Result<Option<bool>> {
        match self {
            Self::All(parts) | Self::Any(parts) => {
                let decisive = matches!(self, Self::Any(_));
                let mut verdict = Some(!decisive);
                for part in parts {
                    match part.holds(search, row)? {
                        Some(found) if found == decisive => return Ok(Some(decisive)),
                        Some(_) => {}
                        None => verdict = None,
                    }
                }
                Ok(verdict)
            }
            Self::Not(inner) => Ok(inner.holds(search, row)?.map(|found| !found)),
            Self::Test(field, test) => match (row.get(field)?, field.kind) {
                (Value::Array(tags), Kind::Tags) => {
                    let verdicts = tags.iter().map(|tag| test.passes(tag, Kind::Text)).collect::<Result<Vec<_>>>()?;
                    Ok(Some(verdicts.contains(&Some(true))))
                }
                (value, kind) => test.passes(&value, kind),
            },
            Self::Within(fields, query, rows) => {
                let rows = match rows.get() {
                    Some(rows) => rows,
                    None => search.rows(query).map(|found| rows.get_or_init(|| found.into_iter().collect()))?,
                };
                Ok(Some(rows.contains(&fields.iter().map(|field| row.get(field)).collect::<Result<Vec<_>>>()?)))
            }
        }
    }

    fn membership(entity: Entity, fields: &Value, source: &Value, depth: usize) -> Result<Self> {
        let fields = match (Field::read(entity, fields), fields.as_array()) {
            (Err(_), Some(list)) => list.iter().map(|field| Field::read(entity, field)).collect::<Result<_>>()?,
            (field, _) => vec![field?],
        };
        if let ("array", [Value::Array(choices)]) = split(source)? {
            let [field] = &fields[..] else { bail!("only one field can be looked for in an array") };
            let choices = choices.iter().map(|choice| literal(field, choice)).collect::<Result<_>>()?;
            return Ok(Self::Test(field.clone(), Test::OneOf(choices)));
        }
        let query = plan::query(source, depth + 1)?;
        let (wanted, given) = (fields.len(), query.columns.len());
        ensure!(wanted == given, "`in` compares {wanted} fields with a subquery that gives {given}");
        Ok(Self::Within(fields, query.into(), OnceCell::new()))
    }
}

/// Retired nodes are in no answer, so this is always true.
fn asks_for_active_nodes(field: &Value, wanted: &Value) -> bool {
    (field.as_str(), wanted.as_str()) == (Some("node_state"), Some("active"))
        || (*field == Value::array(["node", "active"]) && *wanted == Value::Bool(true))
}

impl Test {
    fn read(operator: &str, field: &Field, operand: &Value) -> Result<Self> {
        let compares = |accepts| Ok(Self::Compares(literal(field, operand)?, accepts));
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

    fn passes(&self, value: &Value, kind: Kind) -> Result<Option<bool>> {
        Ok(match (self, value) {
            (Self::IsNull(wanted), _) => Some(value.is_undef() == *wanted),
            (Self::Equal(_), Value::Undef) if kind == Kind::Json => Some(false),
            (_, Value::Undef) => None,
            (Self::Equal(wanted), _) => Some(value == wanted || compare(value, wanted) == Some(Ordering::Equal)),
            (Self::OneOf(choices), _) => Some(choices.contains(value)),
            (Self::Compares(bound, accepts), _) => Some(compare(value, bound).is_some_and(accepts)),
            (Self::Matches(regex), Value::String(text)) => {
                Some(regex.is_match(text.as_str()).map_err(|_| anyhow!("a regular expression took too long"))?)
            }
            (Self::Matches(_), _) => Some(false),
        })
    }
}

/// A value to compare a field with, in the form that the field has.
fn literal(field: &Field, value: &Value) -> Result<Value> {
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

/// Numbers compare with numbers, and text with text.
pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        _ => number(left)?.partial_cmp(&number(right)?),
    }
}

pub fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}
