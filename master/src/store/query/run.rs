//! Runs a query. The database does all that it can: then rows pass the remaining conditions, on their columns, on
//! their node's documents, and on each of that node's items.

use std::cell::RefCell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::rc::Rc;

use anyhow::Result;
use kukla_model::{Set, Str, Value};

use super::cell::{Cell, JsonRows};
use super::condition::Condition;
use super::entity::{Entity, ID, Kind, Source};
use super::facts::FactReader;
use super::field::Field;
use super::groups::Groups;
use super::items::Items;
use super::plan::{Column, Query};
use super::row::Row;
use super::select::{Layout, Select};
use super::{Answer, check_size, groups};
use crate::db::{self, Param};
use crate::store::index::Part;
use crate::store::{Audience, Store};

/// A query and its subqueries.
pub struct Search<'a> {
    pub store: &'a Store,
    pub audience: Audience,
    /// A node, and its catalog's JSON.
    pub last_catalog: RefCell<(Str, Rc<String>)>,
    is_index_whole: std::cell::Cell<bool>,
}

type Emit<'a> = dyn FnMut(&[Cell]) -> Result<()> + 'a;

/// A query whose conditions have been shared out.
struct Scan<'a> {
    search: &'a Search<'a>,
    query: &'a Query,
    select: Select,
    layout: Layout,
    on_columns: Vec<&'a Condition>,
    on_documents: Vec<&'a Condition>,
    on_items: Vec<&'a Condition>,
}

impl<'a> Search<'a> {
    pub fn new(store: &'a Store, audience: Audience) -> Self {
        Self { store, audience, last_catalog: RefCell::default(), is_index_whole: false.into() }
    }

    pub fn catch_up(&self, parts: &[Part]) -> Result<()> {
        if !self.is_index_whole.get() {
            self.is_index_whole.set(self.store.catch_up(parts)?);
        }
        Ok(())
    }

    pub fn json(&self, query: Query, wants_total: bool) -> Result<Answer> {
        let labels: Vec<_> = query.columns.iter().map(Column::label).collect();
        let mut rows = JsonRows::new(labels.iter().map(Str::as_str));
        let total = self.run(query, wants_total, &mut |cells| rows.add(cells))?;
        Ok(Answer { json: rows.finish(), total })
    }

    pub fn values(&self, query: Query) -> Result<Vec<Vec<Value>>> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        self.run(query, false, &mut |cells| {
            rows.push(values(cells)?);
            bytes += size(cells);
            check_size(rows.len(), bytes)
        })?;
        Ok(rows)
    }

    /// The values of a query's first column.
    pub fn set(&self, query: Query) -> Result<Set<Value>> {
        let mut set = Set::default();
        self.run(query.unordered(), false, &mut |cells| {
            set.extend(cells[0].value()?);
            check_size(set.len(), 0)
        })?;
        Ok(set)
    }

    /// Emits each row of the query's page. With `wants_total`, it returns how many rows all pages have.
    pub fn run(&self, mut query: Query, wants_total: bool, emit: &mut Emit<'_>) -> Result<usize> {
        self.catch_up(query.entity.parts())?;
        for condition in &mut query.conditions {
            condition.run_subqueries(self)?;
        }
        if query.entity == Entity::Resources && !query.has_few_nodes() {
            self.narrow(&mut query, Entity::Nodes, "certname", |field| field.root == "certname")?;
            let is_own = |field: &Field| !matches!(field.root, "certname" | "environment" | "node_state");
            if !query.has_few_nodes() {
                self.narrow(&mut query, Entity::DistinctResources, ID, is_own)?;
            }
        }
        let scan = Scan::new(self, &query)?;
        match scan.select.order(&query).filter(|_| !query.is_grouped()) {
            Some(order) => scan.page(&order, wants_total, emit),
            None => {
                let width = query.columns.len();
                let mut rows = if query.is_grouped() { scan.groups()? } else { scan.unsorted()? };
                let directions = || query.order_by.iter().map(|(_, direction)| *direction);
                rows.sort_by(|(_, left), (_, right)| groups::compare(left, right, directions()));
                for (cells, _) in rows.iter().skip(query.offset).take(query.limit) {
                    emit(&cells[..width])?;
                }
                Ok(rows.len())
            }
        }
    }

    /// A fleet has many more resources than nodes, or distinct resources. So a condition on either that the database
    /// cannot judge is tried on those first, and replaced by a list of the ones that pass.
    fn narrow(&self, query: &mut Query, entity: Entity, key: &str, is_own: impl Fn(&Field) -> bool) -> Result<()> {
        let is_own = |condition: &Condition| condition.fields().into_iter().all(&is_own);
        let mut trial = Select::new(self.store.database.dialect(), self.audience, query);
        if query.conditions.iter().any(|condition| is_own(condition) && !trial.take(condition)) {
            let mut inner = Query::read(entity, &[], 0)?;
            inner.columns = vec![Column::named(entity, key)?];
            inner.conditions = query.conditions.extract_if(.., |condition| is_own(condition)).collect();
            query.conditions.insert(0, Condition::one_of(query.entity, key, self.set(inner)?)?);
        }
        Ok(())
    }
}

/// The cells of a row, and the keys that it sorts by.
type Sortable = (Vec<Cell>, Vec<Value>);

impl<'a> Scan<'a> {
    fn new(search: &'a Search<'a>, query: &'a Query) -> Result<Self> {
        let entity = query.entity;
        let mut select = Select::new(search.store.database.dialect(), search.audience, query);
        let mut stages: [Vec<&Condition>; 3] = Default::default();
        for condition in query.conditions.iter().filter(|condition| !select.take(condition)) {
            let stage = |field: &Field| match entity.fields()[field.slot].source {
                Source::Column(_) => 0,
                Source::Facts(_) | Source::Made(..) => 1,
                Source::Item(_) => 2,
            };
            stages[condition.fields().into_iter().map(stage).max().unwrap_or(0)].push(condition);
        }
        let shown = || query.cells().filter_map(Column::field).chain(&query.group_by);
        let layout = Layout::new(entity, shown().chain(stages.iter().flatten().flat_map(|it| it.fields())));
        let is_of_report = |field: &Field| field.root.contains("report") || field.root == "cached_catalog_status";
        if entity == Entity::Nodes
            && shown().chain(query.conditions.iter().flat_map(Condition::fields)).any(is_of_report)
        {
            search.catch_up(&[Part::Catalogs, Part::LatestReports])?;
        }
        let [on_columns, on_documents, on_items] = stages;
        Ok(Self { search, query, select, layout, on_columns, on_documents, on_items })
    }

    /// Whether the rows that the database finds are those of the answer.
    fn is_exact(&self) -> bool {
        self.on_columns.is_empty() && self.on_documents.is_empty() && !self.query.entity.has_items()
    }

    fn page(&self, order: &str, wants_total: bool, emit: &mut Emit<'_>) -> Result<usize> {
        let Query { offset, limit, .. } = *self.query;
        let window = if self.is_exact() { 0..limit } else { offset..offset.saturating_add(limit) };
        let sql = self.select.rows(&self.layout, order, self.is_exact().then_some((offset, limit)));
        let mut count = 0;
        self.visit(&sql, &mut |row| {
            if window.contains(&count) {
                emit(&cells(row, self.query.columns.iter().map(Column::field))?)?;
            }
            count += 1;
            Ok(if count >= window.end && !wants_total { Break(()) } else { Continue(()) })
        })?;
        if wants_total && self.is_exact() && (offset > 0 || count == limit) {
            let total = self.search.store.database.read(|sql| sql.value(&self.select.total(), &self.select.params))?;
            count = total.unwrap_or(0);
        }
        Ok(count)
    }

    fn unsorted(&self) -> Result<Vec<Sortable>> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        self.visit_all(&mut |row| {
            let cells = cells(row, self.query.cells().map(Column::field))?;
            bytes += size(&cells);
            let keys = values(&cells[self.query.columns.len()..])?;
            rows.push((cells, keys));
            check_size(rows.len(), bytes)
        })?;
        Ok(rows)
    }

    fn groups(&self) -> Result<Vec<Sortable>> {
        let (query, mut rows) = (self.query, Vec::new());
        let is_filtered = self.on_columns.is_empty() && self.on_documents.is_empty() && self.on_items.is_empty();
        if let Some(statement) = self.select.groups(query).filter(|_| is_filtered) {
            let kind = |column: &Column| if let Column::Field(field) = column { field.kind } else { Kind::Number };
            for row in self.search.store.database.read(|sql| sql.rows(&statement, &self.select.params))? {
                let cells = row.values().iter().zip(query.cells()).map(|(it, of)| Cell::of_column(it, kind(of), &[]));
                rows.push(values(&cells.collect::<Result<Vec<_>>>()?)?);
            }
        } else {
            let (mut groups, mut count, mut bytes) = (Groups::new(query), 0, 0);
            self.visit_all(&mut |row| {
                let cells = cells(row, query.cells().map(Column::field).chain(query.group_by.iter().map(Some)))?;
                if groups.add(values(&cells)?) {
                    count += 1;
                    bytes += size(&cells);
                }
                check_size(count, bytes)
            })?;
            rows = groups.rows();
        }
        let sortable = |mut row: Vec<Value>| {
            let keys = row.split_off(query.columns.len());
            (row.into_iter().map(Cell::Value).collect(), keys)
        };
        Ok(rows.into_iter().map(sortable).collect())
    }

    fn visit_all(&self, visit: &mut dyn FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        self.visit(&self.select.rows(&self.layout, &self.select.usual_order(), None), &mut |row| {
            visit(row).map(Continue)
        })
    }

    fn visit(&self, statement: &str, visit: &mut dyn FnMut(&Row<'_>) -> Result<ControlFlow<()>>) -> Result<()> {
        let Self { search, layout, .. } = self;
        let (mut found, mut bytes) = (Vec::new(), 0);
        // Whatever needs the database again must wait until this connection is free.
        let is_streamed = layout.has_only_columns && !self.query.entity.has_items();
        search.store.database.read(|sql| {
            sql.each_row(statement, &self.select.params, &mut |columns| {
                let row = Row { search, layout, columns: &columns, facts: None, item: &[] };
                if !row.passes(&self.on_columns)? {
                    return Ok(Continue(()));
                } else if is_streamed {
                    return visit(&row);
                }
                bytes += columns
                    .values()
                    .iter()
                    .map(|it| if let Param::Bytes(it) = it { it.len() } else { 0 })
                    .sum::<usize>();
                found.push(columns);
                check_size(found.len(), bytes).map(Continue)
            })
        })?;
        let mut found: Vec<&db::Row> = found.iter().collect();
        if !self.on_documents.is_empty() {
            let (reader, mut kept) = (self.fact_reader(&found), Vec::new());
            for (at, &columns) in found.iter().enumerate() {
                if (Row { search, layout, columns, facts: Some((&reader, at)), item: &[] })
                    .passes(&self.on_documents)?
                {
                    kept.push(columns);
                }
            }
            found = kept;
        }
        let (reader, mut items) = (self.fact_reader(&found), Items::new(search, self.query)?);
        for (at, columns) in found.into_iter().enumerate() {
            let row = Row { search, layout, columns, facts: Some((&reader, at)), item: &[] };
            check_size(0, 0)?;
            for item in &items.of(&row)? {
                let row = Row { item, ..row };
                if row.passes(&self.on_items)? && visit(&row)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn fact_reader<'b>(&'b self, rows: &[&'b db::Row]) -> FactReader<'b> {
        FactReader::new(self.search, rows.iter().map(|row| row.text(0).unwrap_or_default()).collect())
    }
}

/// `count()` has no field, and counts every row.
fn cells<'a>(row: &Row<'_>, fields: impl Iterator<Item = Option<&'a Field>>) -> Result<Vec<Cell>> {
    fields.map(|field| field.map_or(Ok(Cell::Value(true.into())), |field| row.get(field))).collect()
}

fn values(cells: &[Cell]) -> Result<Vec<Value>> {
    cells.iter().map(|cell| Ok(cell.value()?.unwrap_or_default())).collect()
}

fn size(cells: &[Cell]) -> usize {
    cells.iter().map(|cell| if let Cell::Json(json) = cell { json.len() } else { 0 }).sum()
}
