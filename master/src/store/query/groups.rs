//! Groups and sorts rows, where the database cannot.

use std::cmp::Ordering;

use kukla_model::{Map, Value};

use super::jsonb;
use super::plan::{Aggregate, Column, Direction, Query};

pub struct Groups<'a> {
    query: &'a Query,
    /// One for each of the query's cells, by the values that are grouped by.
    tallies: Map<Vec<Value>, Vec<Tally>>,
}

/// Of the values of one cell that are not missing.
#[derive(Clone, Default)]
struct Tally {
    count: usize,
    /// The first, the least or the greatest.
    chosen: Value,
    numbers: usize,
    sum: f64,
    whole_sum: i64,
    has_fraction: bool,
}

impl<'a> Groups<'a> {
    pub fn new(query: &'a Query) -> Self {
        let only = query.group_by.is_empty().then(|| (Vec::new(), vec![Tally::default(); query.cells().count()]));
        Self { query, tallies: only.into_iter().collect() }
    }

    /// A row has the query's cells, and then the fields that it is grouped by. Returns whether it began a group.
    pub fn add(&mut self, mut row: Vec<Value>) -> bool {
        let (width, before) = (row.len() - self.query.group_by.len(), self.tallies.len());
        let tallies = self.tallies.entry(row.split_off(width)).or_insert_with(|| vec![Tally::default(); width]);
        for ((tally, value), column) in tallies.iter_mut().zip(row).zip(self.query.cells()) {
            if !value.is_undef() {
                tally.add(value, column);
            }
        }
        self.tallies.len() > before
    }

    pub fn rows(self) -> Vec<Vec<Value>> {
        let row =
            |tallies: Vec<Tally>| tallies.into_iter().zip(self.query.cells()).map(|(it, of)| it.value(of)).collect();
        self.tallies.into_values().map(row).collect()
    }
}

impl Tally {
    fn add(&mut self, value: Value, column: &Column) {
        self.count += 1;
        if let Some(number) = jsonb::number(&value) {
            self.numbers += 1;
            self.sum += number;
            match value.as_int().and_then(|whole| whole.checked_add(self.whole_sum)) {
                Some(sum) => self.whole_sum = sum,
                None => self.has_fraction = true,
            }
        }
        let is_better = match column {
            Column::Aggregate(Aggregate::Min, _) => order(&value, &self.chosen).is_lt(),
            Column::Aggregate(Aggregate::Max, _) => order(&value, &self.chosen).is_gt(),
            _ => false,
        };
        if self.count == 1 || is_better {
            self.chosen = value;
        }
    }

    fn value(self, column: &Column) -> Value {
        match column {
            Column::Field(_) | Column::Aggregate(Aggregate::Min | Aggregate::Max, _) => self.chosen,
            Column::Aggregate(Aggregate::Count, _) => self.count.into(),
            _ if self.numbers == 0 => Value::Undef,
            Column::Aggregate(Aggregate::Avg, _) => (self.sum / self.numbers as f64).into(),
            _ if self.has_fraction => self.sum.into(),
            _ => self.whole_sum.into(),
        }
    }
}

/// Missing values sort last.
fn order(left: &Value, right: &Value) -> Ordering {
    left.is_undef().cmp(&right.is_undef()).then_with(|| jsonb::order(left, right))
}

/// Compares the keys of two rows.
pub fn compare(left: &[Value], right: &[Value], directions: impl Iterator<Item = Direction>) -> Ordering {
    let mut orders = left.iter().zip(right).zip(directions).map(|((left, right), direction)| match direction {
        Direction::Ascending => order(left, right),
        Direction::Descending => order(right, left),
    });
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
