//! A row of an answer, whose fields are worked out as they are read.

use anyhow::{Context, Result};
use jiff::Timestamp;
use kukla_model::{Str, Value};

use super::cell::Cell;
use super::condition::Condition;
use super::entity::Source;
use super::facts::{FactReader, each_leaf};
use super::field::{Field, Form};
use super::run::Search;
use super::select::Layout;
use super::time_format;
use crate::db::{self, Param};
use crate::store::json;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub search: &'a Search<'a>,
    pub layout: &'a Layout,
    pub columns: &'a db::Row,
    /// With the place of this row's node. It is absent while the database is still sending rows.
    pub facts: Option<(&'a FactReader<'a>, usize)>,
    pub item: &'a [Cell],
}

impl Row<'_> {
    pub fn get(&self, field: &Field) -> Result<Cell> {
        let columns = &self.columns.values()[self.layout.starts[field.slot]..];
        Ok(match (self.layout.entity.fields()[field.slot].source, &field.form, &columns[0]) {
            (Source::Column(_), Form::Formatted(format), Param::Int(milliseconds)) => {
                Cell::Value(time_format::format(Timestamp::from_millisecond(*milliseconds)?, format).into())
            }
            (Source::Column(_), _, column) => Cell::of_column(column, field.kind, &field.path)?,
            (Source::Item(at), ..) => match &self.item[at] {
                Cell::Json(json) if !field.path.is_empty() => Cell::of_json(json::dig(json, &field.path)),
                cell => cell.clone(),
            },
            (Source::Facts([]), ..) => self.fact(&field.path)?.map_or(Cell::Missing, Cell::Json),
            (Source::Facts(_), ..) => self.fact(&self.fact_path(field))?.map_or(Cell::Missing, Cell::Json),
            (Source::Made(make, _), ..) => make(self, columns)?,
        })
    }

    pub fn passes(&self, conditions: &[&Condition]) -> Result<bool> {
        for condition in conditions {
            if condition.holds(self)? != Some(true) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn node(&self) -> Result<&str> {
        self.columns.text(0)
    }

    pub fn fact(&self, path: &[Str]) -> Result<Option<Str>> {
        let (reader, node) = self.facts.context("facts were read too early")?;
        reader.get(node, path)
    }

    pub fn all_facts(&self) -> Result<Vec<(Str, Str)>> {
        let (reader, node) = self.facts.context("facts were read too early")?;
        reader.entries(node)
    }

    /// The plain values in a field of facts, with their paths.
    pub fn leaves(&self, field: &Field) -> Result<Vec<(Vec<Value>, Cell)>> {
        let (path, mut leaves) = (self.fact_path(field), Vec::new());
        if let Some(json) = self.fact(&path)? {
            let mut path = path.into_iter().map(Value::from).collect();
            each_leaf(&mut path, &json, &mut |path, json| leaves.push((path.into(), Cell::Json(json.into()))));
        }
        Ok(leaves)
    }

    fn fact_path(&self, field: &Field) -> Vec<Str> {
        let Source::Facts(above) = self.layout.entity.fields()[field.slot].source else { return Vec::new() };
        above.iter().copied().map(Str::from).chain(field.path.iter().cloned()).collect()
    }
}
