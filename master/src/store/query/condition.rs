//! The conditions of a query. As in the SQL under PuppetDB, one on a missing value is neither true nor false.

use std::cell::OnceCell;

use anyhow::{Result, bail, ensure};
use kukla_model::{Set, Value};

use super::MAX_DEPTH;
use super::comparison::{Test, literal};
use super::entity::Entity;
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
            Self::Test(field, test) => test.passes(field, row.get(field)?.as_ref()),
            Self::Within(fields, query, rows) => {
                let rows = match rows.get() {
                    Some(rows) => rows,
                    None => search.rows(query).map(|found| rows.get_or_init(|| found.into_iter().collect()))?,
                };
                let own = fields.iter().map(|field| row.get(field)).collect::<Result<Option<Vec<_>>>>()?;
                Ok(own.map(|own| rows.contains(&own)))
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
