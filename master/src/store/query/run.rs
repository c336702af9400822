//! Finds the rows of a query, and groups, sorts and pages them.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use kukla_model::{Map, Str, Value};

use super::MAX_ROWS;
use super::comparison::Test;
use super::condition::Condition;
use super::entity::{Entity, Kind};
use super::excerpts::Documents;
use super::field::{Field, dig};
use super::jsonb;
use super::plan::{Aggregate, Column, Direction, Query};
use crate::store::{NodeState, Store};

/// A query and its subqueries, which all see the same nodes.
pub struct Search<'a> {
    store: &'a Store,
    nodes: Vec<NodeState>,
}

pub struct Row<'a> {
    entity: Entity,
    documents: &'a Documents<'a>,
    /// The fields of one fact or one resource.
    item: &'a Value,
}

impl<'a> Search<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        Ok(Self { store, nodes: store.nodes()? })
    }

    pub fn rows(&self, query: &Query) -> Result<Vec<Vec<Value>>> {
        let mut rows = self.matches(query)?;
        if query.is_grouped() {
            rows = grouped(query, rows);
        }
        let width = query.columns.len();
        rows.sort_by(|left, right| {
            let keys = left.iter().zip(right).skip(width).zip(&query.order_by);
            let mut orders = keys.map(|((left, right), (_, direction))| match direction {
                Direction::Ascending => order(left, right),
                Direction::Descending => order(right, left),
            });
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        rows.iter_mut().for_each(|row| row.truncate(width));
        Ok(rows.into_iter().skip(query.offset).take(query.limit).collect())
    }

    /// Each row has the query's cells, and then the fields that it is grouped by.
    fn matches(&self, query: &Query) -> Result<Vec<Vec<Value>>> {
        let entity = query.entity;
        let fields: Vec<_> = query.cells().map(Column::field).chain(query.group_by.iter().map(Some)).collect();
        let (early, late): (Vec<_>, Vec<_>) = query.conditions.iter().partition(|it| it.reads_only(is_of_node));
        let is_streamed = query.order_by.is_empty() && !query.is_grouped();
        let enough = if is_streamed { query.offset.saturating_add(query.limit) } else { usize::MAX };
        let mut rows = Vec::new();
        for node in self.nodes.iter().filter(|node| entity == Entity::Nodes || entity.source(node).is_some()) {
            let documents = &Documents::new(self.store, node);
            if rows.len() >= enough {
                break;
            } else if !self.all_hold(&early, &Row { entity, documents, item: &Value::Undef })? {
                continue;
            }
            let items = items(query, documents)?;
            for item in items.as_array().unwrap_or(std::slice::from_ref(&items)) {
                let row = Row { entity, documents, item };
                if self.all_hold(&late, &row)? {
                    let cell =
                        |field: &Option<&Field>| field.map_or(Ok(true.into()), |field| row.get(field).map(Value::from));
                    rows.push(fields.iter().map(cell).collect::<Result<_>>()?);
                }
            }
            ensure!(rows.len() <= MAX_ROWS, "it matches more than {MAX_ROWS} rows");
        }
        Ok(rows)
    }

    fn all_hold(&self, conditions: &[&Condition], row: &Row<'_>) -> Result<bool> {
        for condition in conditions {
            if condition.holds(self, row)? != Some(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// An array of a node's facts or resources that may match. Where a node is one row, it is undef.
fn items(query: &Query, documents: &Documents<'_>) -> Result<Value> {
    let pinned = |root: &str| {
        query.conditions.iter().find_map(|condition| match condition {
            Condition::Test(field, Test::Equal(Value::String(text))) if field.root == root => Some(text),
            _ => None,
        })
    };
    let fact = |name: Value, value: Value| Value::hash_of([("name", name), ("value", value)]);
    Ok(match (query.entity, pinned("name")) {
        (Entity::Nodes | Entity::Inventory, _) => Value::Undef,
        (Entity::Resources, _) => {
            documents.resources(pinned("type"), pinned("title"))?.unwrap_or_else(|| Vec::new().into())
        }
        (Entity::Facts, Some(name)) => {
            let value = documents.fact(std::slice::from_ref(name))?;
            Value::array(value.map(|value| fact(name.clone().into(), value)))
        }
        (Entity::Facts, None) => {
            let all = documents.fact(&[])?.unwrap_or_default();
            Value::array(all.as_hash().into_iter().flatten().map(|(name, value)| fact(name.clone(), value.clone())))
        }
    })
}

fn is_of_node(field: &Field) -> bool {
    matches!(field.root, "certname" | "environment")
}

impl Row<'_> {
    /// `None` where the field is missing. Only JSON can be present and null.
    pub fn get(&self, field: &Field) -> Result<Option<Value>> {
        let value = match (field.root, self.item.get(field.root)) {
            (_, Some(value)) => dig(value, &field.path),
            ("facts", _) => self.documents.fact(&field.path)?,
            ("trusted", _) => self.documents.fact(&[&[Str::from("trusted")], &field.path[..]].concat())?,
            (root, _) => Some(self.entity.of_node(self.documents.node, root)?),
        };
        Ok(value.filter(|value| field.kind == Kind::Json || !value.is_undef()))
    }
}

fn grouped(query: &Query, rows: Vec<Vec<Value>>) -> Vec<Vec<Value>> {
    let mut groups = Map::<Vec<Value>, Vec<Vec<Value>>>::default();
    if query.group_by.is_empty() {
        groups.insert(Vec::new(), Vec::new());
    }
    let width = query.cells().count();
    for mut row in rows {
        groups.entry(row.split_off(width)).or_default().push(row);
    }
    let summary = |rows: Vec<Vec<Value>>| {
        let cell = |(at, column): (usize, &Column)| {
            let mut values = rows.iter().map(|row| &row[at]).filter(|value| !value.is_undef());
            match column {
                Column::Field(_) => values.next().cloned().into(),
                Column::Aggregate(function, _) => aggregate(*function, values.collect()),
            }
        };
        query.cells().enumerate().map(cell).collect()
    };
    groups.into_values().map(summary).collect()
}

fn aggregate(function: Aggregate, values: Vec<&Value>) -> Value {
    let numbers: Vec<_> = values.iter().filter_map(|value| jsonb::number(value)).collect();
    let sum = numbers.iter().sum::<f64>();
    match function {
        Aggregate::Count => values.len().into(),
        Aggregate::Min => values.into_iter().min_by(|left, right| order(left, right)).cloned().into(),
        Aggregate::Max => values.into_iter().max_by(|left, right| order(left, right)).cloned().into(),
        _ if numbers.is_empty() => Value::Undef,
        Aggregate::Avg => (sum / numbers.len() as f64).into(),
        Aggregate::Sum => {
            let whole = values.iter().try_fold(0_i64, |total, value| total.checked_add(value.as_int()?));
            whole.map_or(sum.into(), Value::from)
        }
    }
}

/// Missing values sort last.
fn order(left: &Value, right: &Value) -> Ordering {
    left.is_undef().cmp(&right.is_undef()).then_with(|| jsonb::order(left, right))
}
