//! A query in AST form, checked and ready to run.

use anyhow::{Context, Result, bail, ensure};
use kukla_model::{Str, Value};

use super::MAX_DEPTH;
use super::condition::Condition;
use super::entity::Entity;
use super::field::Field;

pub struct Query {
    pub entity: Entity,
    pub columns: Vec<Column>,
    /// Conditions that must all hold.
    pub conditions: Vec<Condition>,
    pub group_by: Vec<Field>,
    pub order_by: Vec<(Column, Direction)>,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Clone)]
pub enum Column {
    Field(Field),
    Aggregate(Aggregate, Option<Field>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    Sum,
    Avg,
    Min,
    Max,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    Descending,
}

/// The operator and operands of a form such as `["=", "certname", "web1"]`.
pub fn split(form: &Value) -> Result<(&str, &[Value])> {
    match form.as_array() {
        Some([Value::String(operator), operands @ ..]) => Ok((operator, operands)),
        _ => bail!("expected an array that starts with an operator, found {}", form.type_name()),
    }
}

/// Reads `["from", entity, clauses...]`, or the older `["extract", fields, ["select_entity", condition]]`.
pub fn query(form: &Value, depth: usize) -> Result<Query> {
    ensure!(depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} levels deep");
    match split(form)? {
        ("from", [Value::String(entity), clauses @ ..]) => Query::read(Entity::named(entity)?, clauses, depth),
        ("extract", [columns, source]) => {
            let (operator, clauses) = split(source)?;
            let entity = operator.strip_prefix("select_").context("this `extract` needs a `select_` subquery")?;
            let mut query = Query::read(Entity::named(entity)?, clauses, depth)?;
            query.project(columns)?;
            Ok(query)
        }
        _ => bail!("a query must be PQL, or an array that starts with \"from\" and an entity"),
    }
}

impl Query {
    pub fn read(entity: Entity, clauses: &[Value], depth: usize) -> Result<Self> {
        let columns = entity.all_fields().map(Column::Field).collect();
        let (conditions, group_by, order_by) = Default::default();
        let mut query = Self { entity, columns, conditions, group_by, order_by, offset: 0, limit: usize::MAX };
        for clause in clauses {
            match split(clause)? {
                ("extract", [columns, inner @ ..]) => {
                    query.project(columns)?;
                    inner.iter().try_for_each(|clause| query.add(clause, depth))?;
                }
                _ => query.add(clause, depth)?,
            }
        }
        query.check_grouping()?;
        Ok(query)
    }

    pub fn is_grouped(&self) -> bool {
        !self.group_by.is_empty() || self.columns.iter().any(|column| matches!(column, Column::Aggregate(..)))
    }

    /// The columns of the answer, and then those that it is sorted by.
    pub fn cells(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().chain(self.order_by.iter().map(|(column, _)| column))
    }

    fn add(&mut self, clause: &Value, depth: usize) -> Result<()> {
        let count = |operands: &[Value]| match operands {
            [Value::Int(number)] if *number >= 0 => Ok(usize::try_from(*number)?),
            _ => bail!("`limit` and `offset` take one whole number that is not negative"),
        };
        match split(clause)? {
            ("limit", operands) => self.limit = count(operands)?,
            ("offset", operands) => self.offset = count(operands)?,
            ("group_by", fields) => {
                self.group_by = fields.iter().map(|field| Field::read(self.entity, field)).collect::<Result<_>>()?
            }
            ("order_by", [Value::Array(keys)]) => {
                self.order_by = keys.iter().map(|key| self.ordering(key)).collect::<Result<_>>()?
            }
            _ => self.conditions.extend(Condition::read(self.entity, clause, depth + 1)?.conjuncts()),
        }
        Ok(())
    }

    fn project(&mut self, columns: &Value) -> Result<()> {
        let columns = match columns.as_array() {
            Some([]) => return Ok(()),
            Some(list) if list[0].as_str() != Some("function") => list,
            _ => std::slice::from_ref(columns),
        };
        self.columns = columns.iter().map(|column| Column::read(self.entity, column)).collect::<Result<_>>()?;
        Ok(())
    }

    fn ordering(&self, key: &Value) -> Result<(Column, Direction)> {
        let (name, direction) = match key.as_array().unwrap_or(std::slice::from_ref(key)) {
            [name] => (name, Direction::Ascending),
            [name, word] if word.as_str() == Some("asc") => (name, Direction::Ascending),
            [name, word] if word.as_str() == Some("desc") => (name, Direction::Descending),
            _ => bail!("`order_by` takes fields, each with \"asc\" or \"desc\" or alone"),
        };
        let projected = self.columns.iter().find(|column| name.as_str() == Some(&column.label())).cloned();
        Ok((projected.map_or_else(|| Field::read(self.entity, name).map(Column::Field), Ok)?, direction))
    }

    fn check_grouping(&self) -> Result<()> {
        for column in self.cells().filter(|_| self.is_grouped()) {
            if let Column::Field(field) = column {
                ensure!(self.group_by.contains(field), "`{}` must be in `group by` or in a function", field.label);
            }
        }
        Ok(())
    }
}

impl Column {
    pub fn label(&self) -> Str {
        match self {
            Self::Field(field) => field.label.clone(),
            Self::Aggregate(function, _) => format!("{function:?}").to_lowercase().into(),
        }
    }

    pub fn field(&self) -> Option<&Field> {
        match self {
            Self::Field(field) => Some(field),
            Self::Aggregate(_, field) => field.as_ref(),
        }
    }

    fn read(entity: Entity, column: &Value) -> Result<Self> {
        let Ok(("function", [Value::String(name), arguments @ ..])) = split(column) else {
            return Field::read(entity, column).map(Self::Field);
        };
        let function = match name.as_str() {
            "count" => Aggregate::Count,
            "sum" => Aggregate::Sum,
            "avg" => Aggregate::Avg,
            "min" => Aggregate::Min,
            "max" => Aggregate::Max,
            _ => bail!("the function `{name}` is not supported; count, sum, avg, min and max are"),
        };
        match arguments {
            [] if function == Aggregate::Count => Ok(Self::Aggregate(function, None)),
            [field] => Ok(Self::Aggregate(function, Some(Field::read(entity, field)?))),
            _ => bail!("the function `{name}` takes one field"),
        }
    }
}
