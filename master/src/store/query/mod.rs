//! PuppetDB's queries, for `puppetdb_query`, for commands and pages, and for the API.
//!
//! PQL is translated to the AST form (`pql`), which is checked and becomes a `Query` (`plan`). As much of that as
//! possible becomes SQL on the index (`select`), and `run` does the rest.

mod cell;
mod comparison;
mod condition;
mod entity;
mod event_counts;
mod facts;
mod field;
mod groups;
mod items;
mod jsonb;
mod made;
mod plan;
mod pql;
mod row;
mod run;
mod select;
mod time_format;

use anyhow::{Context, Result};
use kukla_model::{Str, Value, allowance};

pub use event_counts::Summary;

use super::{Audience, Store};
use crate::{refusal, refuse};
use condition::Condition;
use plan::Query;
use run::Search;

/// How deeply conditions and subqueries may nest.
const MAX_DEPTH: usize = 64;
/// The most rows that are held at once, to be sorted or given to code.
const MAX_ROWS: usize = 1_000_000;
const MAX_BYTES: usize = 512 << 20;

/// A query that came through the API.
#[derive(Default)]
pub struct Request {
    /// In the AST form, from `from` on.
    pub query: Value,
    /// Clauses: `order_by`, `limit` and `offset`.
    pub paging: Vec<Value>,
    pub includes_retired: bool,
    pub wants_total: bool,
    /// Of the events between these times, only each property's last counts.
    pub distinct_between: Option<[Str; 2]>,
    /// Events are counted, and not listed.
    pub summary: Option<Summary>,
}

pub struct Answer {
    /// An array of hashes.
    pub json: Vec<u8>,
    /// The rows of all pages, if the request wants that.
    pub total: usize,
}

/// The AST form of a query in any form.
pub fn translate(query: &Value) -> Result<Value> {
    let ast = match query {
        Value::String(text) if text.trim_start().starts_with('[') => {
            serde_json::from_str(text).context("it starts like JSON, but is not")
        }
        Value::String(text) => pql::translate(text),
        ast => Ok(ast.clone()),
    };
    ast.map_err(bad_query)
}

impl Store {
    pub fn answer(&self, request: &Request) -> Result<Answer> {
        let search = self.begin_search(Audience::Person)?;
        let query = |paging: &[Value]| {
            let mut query = read(&request.query, paging, request.includes_retired)?;
            if let Some(times) = &request.distinct_between {
                query.conditions.extend(event_counts::last_between(&search, times)?);
            }
            Ok(query)
        };
        match &request.summary {
            Some(summary) => event_counts::answer(&search, &|| query(&[]), summary, &request.paging),
            None => search.json(query(&request.paging)?, request.wants_total),
        }
    }

    /// An array of hashes.
    pub(super) fn rows(&self, query: &Value, audience: Audience) -> Result<Value> {
        let query = read(&translate(query)?, &[], false)?;
        let labels: Vec<_> = query.columns.iter().map(plan::Column::label).collect();
        let rows = self.begin_search(audience)?.values(query)?;
        Ok(Value::array(rows.into_iter().map(|row| Value::hash_of(labels.iter().cloned().zip(row)))))
    }

    fn begin_search(&self, audience: Audience) -> Result<Search<'_>> {
        self.flush()?;
        Ok(Search::new(self.indexed()?, audience))
    }
}

fn read(ast: &Value, paging: &[Value], includes_retired: bool) -> Result<Query> {
    let ast = ast.as_array().map_or_else(|| ast.clone(), |clauses| [clauses, paging].concat().into());
    let mut query = plan::query(&ast, 0).map_err(bad_query)?;
    let names_state = query.conditions.iter().flat_map(Condition::fields).any(|field| field.root == "node_state");
    if !includes_retired && !names_state && query.entity.has("node_state") {
        query.conditions.push(Condition::node_state(query.entity, "active")?);
    }
    Ok(query)
}

fn bad_query(error: anyhow::Error) -> anyhow::Error {
    refusal!(BAD_REQUEST, "{error:#}")
}

/// Also ends a query whose request has used too much memory, or whose client has left.
fn check_size(rows: usize, bytes: usize) -> Result<()> {
    if rows > MAX_ROWS {
        refuse!(BAD_REQUEST, "it matches more than {MAX_ROWS} rows");
    } else if bytes > MAX_BYTES {
        refuse!(BAD_REQUEST, "its answer is larger than {} MB; ask for it in pages", MAX_BYTES >> 20);
    }
    Ok(allowance::check()?)
}
