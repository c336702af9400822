//! Deployments as rows.

use anyhow::{Context, Result};
use jiff::Timestamp;
use kukla_model::{Map, Set, Str};

use super::{Deployment, GRACE, IN_PLACE, State, storage};
use crate::db::{self, Database, Param, Sql};
use crate::params;
use crate::store::packed;

/// The version of the database that added the deployments. A command may read an older one.
const SINCE_VERSION: usize = 5;
/// Of each environment.
const RECORDS_KEPT: usize = 100;
/// How many rollbacks in a row have their code.
const ROLLBACKS_KEPT: usize = 10;

pub fn has_tables(sql: &mut dyn Sql) -> Result<bool> {
    Ok(db::version(sql)? >= SINCE_VERSION)
}

/// Every change begins with this. Returns the time.
pub fn lock(sql: &mut dyn Sql) -> Result<Timestamp> {
    sql.execute("UPDATE deployment_lock SET turns = turns + 1", &[])?;
    now(sql)
}

/// By the database's clock, since those of the masters may differ.
pub fn now(sql: &mut dyn Sql) -> Result<Timestamp> {
    let query = format!("SELECT {}", sql.dialect().now());
    Ok(Timestamp::from_millisecond(sql.value(&query, &[])?.context("the database tells no time")?)?)
}

pub fn find(sql: &mut dyn Sql, environment: &str, number: usize) -> Result<Option<Deployment>> {
    Ok(select(sql, "environment = $1 AND number = $2", params![environment, number])?.pop())
}

pub fn live(sql: &mut dyn Sql, environment: &str) -> Result<Option<Deployment>> {
    Ok(select(sql, "environment = $1 AND state = 'live'", params![environment])?.pop())
}

/// Each environment has one at most.
pub fn in_progress(sql: &mut dyn Sql) -> Result<Vec<Deployment>> {
    select(sql, "state IN ('preparing', 'trying')", &[])
}

/// Newest first.
pub fn all_of(sql: &mut dyn Sql, environment: &str) -> Result<Vec<Deployment>> {
    select(sql, "environment = $1", params![environment])
}

pub fn last_number(sql: &mut dyn Sql, environment: &str) -> Result<usize> {
    let query = "SELECT MAX(number) FROM deployments WHERE environment = $1";
    Ok(sql.value::<Option<usize>>(query, params![environment])?.flatten().unwrap_or(IN_PLACE))
}

/// Those that have had a deployment, each with the number of the one that is live.
pub fn environments(sql: &mut dyn Sql) -> Result<Map<Str, usize>> {
    let rows =
        sql.rows("SELECT environment, number FROM deployments WHERE state = 'live' ORDER BY environment", &[])?;
    rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect()
}

pub fn save(sql: &mut dyn Sql, deployment: &Deployment) -> Result<()> {
    let Deployment { environment, number, state, ended, code, .. } = deployment;
    let (ended, code) = (ended.as_ref().map(|act| act.time), code.as_ref().map(serde_json::to_string).transpose()?);
    let upsert = "INSERT INTO deployments VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (environment, number)
        DO UPDATE SET state = excluded.state, ended = excluded.ended, record = excluded.record";
    sql.execute(upsert, params![environment, *number, state.name(), ended, code, serde_json::to_string(deployment)?])?;
    Ok(())
}

/// The nodes whose last catalog is of this deployment.
pub fn holders(sql: &mut dyn Sql, deployment: &Deployment) -> Result<Set<Str>> {
    let query = "SELECT node FROM node_code WHERE environment = $1 AND catalog = $2
        AND NOT EXISTS (SELECT 1 FROM nodes WHERE name = node AND (retired >= last_heard OR catalog_environment <> $1))";
    Ok(sql.column(query, params![&deployment.environment, deployment.number])?.into_iter().collect())
}

/// Forgets old deployments, and the code that neither a rollback nor a run can need.
pub fn expire(database: &Database) -> Result<()> {
    if database.read(|sql| sql.row("SELECT 1 FROM code_trees LIMIT 1", &[]))?.is_none() {
        return Ok(());
    }
    database.write_in_bulk(|sql| {
        let (ended_before, mut trees) = (lock(sql)? - GRACE, Set::default());
        for (environment, live) in environments(sql)? {
            let all = all_of(sql, &environment)?;
            let base = |number: &usize| all.iter().find(|it| it.number == *number).map(|it| it.base);
            let chain: Set<_> = std::iter::successors(Some(live), base).take(ROLLBACKS_KEPT + 1).collect();
            for (age, deployment) in all.iter().enumerate() {
                let is_recent = deployment.ended.as_ref().is_none_or(|act| act.time > ended_before);
                if is_recent || chain.contains(&deployment.number) {
                    trees.extend(deployment.code.as_ref().map(|code| code.tree.clone()));
                } else if age >= RECORDS_KEPT && deployment.number != IN_PLACE {
                    let delete = "DELETE FROM deployments WHERE environment = $1 AND number = $2";
                    sql.execute(delete, params![&environment, deployment.number])?;
                }
            }
        }
        let gone = "DELETE FROM node_code WHERE node IN (SELECT name FROM nodes WHERE retired >= last_heard)
            AND NOT EXISTS (SELECT 1 FROM deployments WHERE state = $1)";
        sql.execute(gone, params![State::Trying.name()])?;
        storage::keep_only(sql, &trees)
    })
}

fn select(sql: &mut dyn Sql, test: &str, params: &[Param<'_>]) -> Result<Vec<Deployment>> {
    let rows = sql.rows(&format!("SELECT record FROM deployments WHERE {test} ORDER BY number DESC"), params)?;
    rows.iter().map(|row| packed::parse(row.text(0)?.as_bytes())).collect()
}
