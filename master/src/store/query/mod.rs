//! Answers `puppetdb_query` from the store.
//!
//! PQL is translated to the AST form (`pql`), which is checked and becomes a `Query` (`plan`). That is run over the
//! nodes in memory (`run`, `condition`). Facts and catalogs are stored whole, so the parts of them that queries read
//! are remembered until their node sends new ones (`excerpts`): a query that was asked before unpacks almost nothing.

mod comparison;
mod condition;
mod entity;
mod excerpts;
mod field;
mod jsonb;
mod plan;
mod pql;
mod run;

use anyhow::{Result, bail};
use kukla_model::Value;

pub use excerpts::Excerpts;

use super::Store;

/// How deeply conditions and subqueries may nest.
const MAX_DEPTH: usize = 64;
/// The most rows that a query or a subquery may match.
const MAX_ROWS: usize = 1_000_000;

pub fn answer(store: &Store, query: &Value) -> Result<Value> {
    let query = match query {
        Value::String(text) if text.trim_start().starts_with('[') => match serde_json::from_str(text) {
            Ok(ast) => plan::query(&ast, 0)?,
            Err(error) => bail!("it starts like JSON, but is not: {error}"),
        },
        Value::String(text) => plan::query(&pql::translate(text)?, 0)?,
        ast => plan::query(ast, 0)?,
    };
    let rows = run::Search::new(store)?.rows(&query)?;
    let labels: Vec<_> = query.columns.iter().map(plan::Column::label).collect();
    Ok(Value::array(rows.into_iter().map(|row| Value::hash_of(labels.iter().cloned().zip(row)))))
}
