//! A query in AST form, checked and ready to run.

use anyhow::{Context, Result, bail, ensure};
use kukla_model::{Str, Value};

use super::MAX_DEPTH;
use super::condition::Condition;
use super::entity::Entity;
use super::field::{Field, Form};
use super::select::FEW_NODES;

pub struct Query {
    pub entity: Entity,
    pub columns: Vec<Column>,
    /// Conditions that must all hold.
    pub conditions: Vec<Condition>,
    pub group_by: Vec<Field>,
    pub order_by: Vec<(Column, Direction)>,
    pub offset: usize,
    pub limit: usize,
    /// Whether rows that `order_by` does not part must still come in a fixed order.
    pub is_ordered: bool,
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

/// The operand of `limit` or `offset`.
pub fn count(operands: &[Value]) -> Result<usize> {
    match operands {
        [Value::Int(number)] if *number >= 0 => Ok(usize::try_from(*number)?),
        _ => bail!("`limit` and `offset` take one whole number that is not negative"),
    }
}

pub fn sort_key(key: &Value) -> Result<(&Value, Direction)> {
    Ok(match key.as_array().unwrap_or(std::slice::from_ref(key)) {
        [name] => (name, Direction::Ascending),
        [name, word] if word.as_str() == Some("asc") => (name, Direction::Ascending),
        [name, word] if word.as_str() == Some("desc") => (name, Direction::Descending),
        _ => bail!("`order_by` takes fields, each with \"asc\" or \"desc\" or alone"),
    })
}

impl Query {
    pub fn read(entity: Entity, clauses: &[Value], depth: usize) -> Result<Self> {
        let listed = (0..entity.fields().len()).filter(|&slot| entity.fields()[slot].is_listed);
        let columns = listed.map(|slot| Column::Field(Field::at(entity, slot))).collect();
        let (conditions, group_by, order_by) = Default::default();
        let mut query =
            Self { entity, columns, conditions, group_by, order_by, offset: 0, limit: usize::MAX, is_ordered: true };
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

    /// For a use in which the order matters only if it decides which rows there are.
    pub fn unordered(self) -> Self {
        Self { is_ordered: (self.offset, self.limit) != (0, usize::MAX), ..self }
    }

    /// The only values of a field that can match, if the query lists them.
    pub fn choices(&self, root: &str) -> Option<Vec<&Value>> {
        self.conditions.iter().filter_map(|condition| condition.choices(root)).min_by_key(Vec::len)
    }

    pub fn has_few_nodes(&self) -> bool {
        self.choices("certname").is_some_and(|names| names.len() <= FEW_NODES)
    }

    pub fn is_grouped(&self) -> bool {
        !self.group_by.is_empty() || self.columns.iter().any(|column| matches!(column, Column::Aggregate(..)))
    }

    /// The columns of the answer, and then those that it is sorted by.
    pub fn cells(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().chain(self.order_by.iter().map(|(column, _)| column))
    }

    fn add(&mut self, clause: &Value, depth: usize) -> Result<()> {
        match split(clause)? {
            ("limit", operands) => self.limit = count(operands)?,
            ("offset", operands) => self.offset = count(operands)?,
            ("group_by", fields) => {
                for field in fields {
                    let Column::Field(field) = self.column(field)? else { bail!("rows cannot be grouped by a total") };
                    self.group_by.push(field);
                }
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
        let (name, direction) = sort_key(key)?;
        Ok((self.column(name)?, direction))
    }

    /// One of the projection, by its label, or else any field.
    fn column(&self, name: &Value) -> Result<Column> {
        let label = match name.as_array() {
            Some([word, function, ..]) if word.as_str() == Some("function") => function,
            _ => name,
        };
        let projected = self.columns.iter().find(|column| label.as_str() == Some(&column.label())).cloned();
        projected.map_or_else(|| Column::read(self.entity, name), Ok)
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
    pub fn named(entity: Entity, name: &str) -> Result<Self> {
        Field::parse(entity, name).map(Self::Field)
    }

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
        let field = |operand| {
            let field = Field::read(entity, operand)?;
            ensure!(!matches!(field.form, Form::Matching(_)), "`match()` is supported only in conditions");
            Ok(field)
        };
        let (name, arguments) = match split(column) {
            Ok(("function", [Value::String(name), arguments @ ..])) if name != "to_string" => (name, arguments),
            _ => return field(column).map(Self::Field),
        };
        let function = match name.as_str() {
            "count" => Aggregate::Count,
            "sum" => Aggregate::Sum,
            "avg" => Aggregate::Avg,
            "min" => Aggregate::Min,
            "max" => Aggregate::Max,
            _ => bail!("the function `{name}` is not supported; count, sum, avg, min, max and to_string are"),
        };
        match arguments {
            [] if function == Aggregate::Count => Ok(Self::Aggregate(function, None)),
            [argument] => Ok(Self::Aggregate(function, Some(field(argument)?))),
            _ => bail!("the function `{name}` takes one field"),
        }
    }
}
