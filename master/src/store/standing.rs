//! How each node is: what its last report says, and what the master knows besides.

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::Str;
use kukla_model::Value;
use kukla_model::catalog::Catalog;
use kukla_model::report::{Level, Log, Report};
use serde::{Deserialize, Serialize};

use super::reports::count_run;
use super::{Cause, Run, Store, nodes, packed};
use crate::db::{self, Row, Sql};
use crate::params;

/// The version of the database that added this file's tables. A command may read an older one.
const SINCE_VERSION: usize = 4;

/// The failed compile of a row of `nodes` after which the node has had no catalog and sent no report.
const UNANSWERED: &str = "FROM failed_compiles WHERE node = name AND received <= last_heard AND received > retired
    AND received > COALESCE(catalog_time, 0) AND received > COALESCE(report_time, 0) ORDER BY received DESC LIMIT 1";

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Failed,
    Disabled,
    Silent,
    Held,
    Cached,
    Pending,
    Corrected,
    Changed,
    Unchanged,
    Unreported,
}

#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub name: Str,
    pub state: State,
    /// Which of disabled, silent, held and cached are true of it besides.
    pub also: Vec<State>,
    pub environment: Str,
    pub last_heard: Timestamp,
    /// Its last report, or a compile that failed since.
    pub last_run: Option<Run>,
    pub disabled: Option<Disabled>,
}

#[derive(Serialize, Deserialize)]
pub struct Disabled {
    pub since: Timestamp,
    pub reason: Str,
}

/// The last run that went well, and what it was made from.
pub struct GoodRun {
    pub id: Str,
    pub received: Timestamp,
    pub facts: Value,
    pub catalog: Catalog,
}

impl Store {
    /// Of the nodes that are not retired: the most urgent first, and then by name.
    pub fn standings(&self) -> Result<Vec<Standing>> {
        let mut all = self.read_standings(None)?;
        all.sort_unstable_by(|left, right| (left.state, &left.name).cmp(&(right.state, &right.name)));
        Ok(all)
    }

    pub fn standing(&self, node: &str) -> Result<Option<Standing>> {
        Ok(self.read_standings(Some(node))?.pop())
    }

    /// It counts as the node's run until a report of that run takes its place. `error` is all that the node was told.
    pub fn save_failed_compile(&self, cause: Cause, begun: Report, error: String) -> Result<()> {
        let report = Report { logs: vec![Log::new(Level::Err, error)], ..begun };
        let (node, json) = (&report.host, serde_json::to_vec(&report)?);
        let run = Run { cause: Some(cause.summary()), ..Run::of(&report, &json) };
        self.database.write_buffered(|sql| {
            nodes::hear(sql, node, run.received)?;
            let insert = "INSERT INTO failed_compiles VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO NOTHING";
            let (summary, body) = (serde_json::to_string(&run)?, packed::pack(&json));
            sql.execute(insert, params![&run.id, node, run.received.as_microsecond(), summary, body])?;
            count_run(sql, &run)
        })
    }

    /// With no reason, the agent is enabled again.
    pub fn save_disabled(&self, node: &str, reason: Option<&str>) -> Result<()> {
        let now = Timestamp::now();
        self.database.write(|sql| {
            let Some(reason) = reason else { return note_enabled(sql, node) };
            nodes::hear(sql, node, now)?;
            let upsert = "INSERT INTO disabled_agents VALUES ($1, $2, $3) ON CONFLICT (node) DO UPDATE SET reason = $3";
            sql.execute(upsert, params![node, now.as_microsecond(), &nodes::label(reason)])?;
            Ok(())
        })
    }

    pub fn good_run(&self, node: &str) -> Result<Option<GoodRun>> {
        let query = "SELECT report, received, facts, catalog FROM good_runs WHERE node = $1";
        let row = self.database.read(|sql| if has_tables(sql)? { sql.row(query, params![node]) } else { Ok(None) })?;
        let Some(row) = row else { return Ok(None) };
        Ok(Some(GoodRun {
            id: row.get(0)?,
            received: Timestamp::from_microsecond(row.get(1)?)?,
            facts: packed::read(&row.get::<Vec<u8>>(2)?)?,
            catalog: packed::read(&row.get::<Vec<u8>>(3)?)?,
        }))
    }

    /// One that is still its node's last word stays.
    pub(super) fn expire_failed_compiles(&self, before: Timestamp) -> Result<()> {
        let delete = format!(
            "DELETE FROM failed_compiles WHERE received < $1
            AND id NOT IN (SELECT COALESCE((SELECT id {UNANSWERED}), '') FROM nodes)"
        );
        self.database.write(|sql| sql.execute(&delete, params![before.as_microsecond()]))?;
        Ok(())
    }

    fn read_standings(&self, node: Option<&str>) -> Result<Vec<Standing>> {
        self.flush()?;
        let rows = self.database.read(|sql| {
            let rest = match has_tables(sql)? {
                true => format!(
                    "COALESCE((SELECT summary {UNANSWERED}), report), since, reason
                    FROM nodes LEFT JOIN disabled_agents ON disabled_agents.node = name"
                ),
                false => "report, NULL, NULL FROM nodes".into(),
            };
            let query = format!(
                "SELECT name, last_heard, CASE WHEN facts_time > COALESCE(catalog_time, 0) THEN facts_environment
                ELSE catalog_environment END, {rest} WHERE retired < last_heard"
            );
            match node {
                Some(node) => sql.rows(&format!("{query} AND name = $1"), params![node]),
                None => sql.rows(&query, &[]),
            }
        })?;
        let silent_before = Timestamp::now().checked_sub(self.settings.silent_after).unwrap_or(Timestamp::MIN);
        rows.iter().map(|row| Standing::read(row, silent_before)).collect()
    }
}

pub(super) fn has_tables(sql: &mut dyn Sql) -> Result<bool> {
    Ok(db::version(sql)? >= SINCE_VERSION)
}

/// Removes the failed compile that a report tells of too, and returns it.
pub(super) fn take_failed_compile(sql: &mut dyn Sql, node: &str) -> Result<Option<Run>> {
    let query = format!("SELECT (SELECT summary {UNANSWERED}) FROM nodes WHERE name = $1");
    let Some(summary) = sql.value::<Option<String>>(&query, params![node])?.flatten() else { return Ok(None) };
    let run: Run = packed::parse(summary.as_bytes())?;
    sql.execute("DELETE FROM failed_compiles WHERE id = $1", params![&run.id])?;
    Ok(Some(run))
}

/// Copies the node's facts and catalog, if they came after its last report and so are this run's.
pub(super) fn keep_good_run(sql: &mut dyn Sql, node: &str, run: &Run) -> Result<()> {
    let copy = "INSERT INTO good_runs SELECT name, CAST($2 AS TEXT), CAST($3 AS BIGINT), facts.facts, catalogs.catalog
        FROM nodes JOIN facts ON facts.node = name JOIN catalogs ON catalogs.node = name
        WHERE name = $1 AND catalog_time > COALESCE(report_time, 0)
        ON CONFLICT (node) DO UPDATE SET report = excluded.report, received = excluded.received,
            facts = excluded.facts, catalog = excluded.catalog";
    sql.execute(copy, params![node, &run.id, run.received.as_microsecond()])?;
    Ok(())
}

pub(super) fn note_enabled(sql: &mut dyn Sql, node: &str) -> Result<()> {
    sql.execute("DELETE FROM disabled_agents WHERE node = $1", params![node])?;
    Ok(())
}

pub(super) fn forget(sql: &mut dyn Sql, node: &str) -> Result<()> {
    if has_tables(sql)? {
        sql.execute("DELETE FROM good_runs WHERE node = $1", params![node])?;
        note_enabled(sql, node)?;
    }
    Ok(())
}

impl Standing {
    pub fn cause(&self) -> Option<&Cause> {
        self.last_run.as_ref()?.cause.as_ref()
    }

    /// A node that asks for catalogs but has stopped reporting is silent too: nobody knows how it is.
    fn read(row: &Row, silent_before: Timestamp) -> Result<Self> {
        let last_heard = Timestamp::from_microsecond(row.get(1)?)?;
        let last_run: Option<Run> = row.text(3).ok().map(|json| packed::parse(json.as_bytes())).transpose()?;
        let disabled = match row.get::<Option<i64>>(4)? {
            Some(since) => Some(Disabled { since: Timestamp::from_microsecond(since)?, reason: row.get(5)? }),
            None => None,
        };
        let last_word = last_run.as_ref().filter(|_| disabled.is_none()).map_or(last_heard, |run| run.received);
        let mut also = Vec::from_iter(disabled.is_some().then_some(State::Disabled));
        also.extend((last_word < silent_before).then_some(State::Silent));
        also.extend(last_run.as_ref().and_then(Run::stored_catalog));
        let outcome = last_run.as_ref().map_or(State::Unreported, Run::outcome);
        let state = also.iter().copied().fold(outcome, State::min);
        also.retain(|other| *other != state);
        let environment = row.get::<Option<Str>>(2)?.or_else(|| Some(last_run.as_ref()?.environment.clone()));
        Ok(Self {
            name: row.get(0)?,
            state,
            also,
            environment: environment.unwrap_or_default(),
            last_heard,
            last_run,
            disabled,
        })
    }
}

impl State {
    pub const ALL: [Self; 10] = [
        Self::Failed,
        Self::Disabled,
        Self::Silent,
        Self::Held,
        Self::Cached,
        Self::Pending,
        Self::Corrected,
        Self::Changed,
        Self::Unchanged,
        Self::Unreported,
    ];
    /// The ways in which a run can end.
    pub const OUTCOMES: [Self; 5] = [Self::Failed, Self::Pending, Self::Corrected, Self::Changed, Self::Unchanged];

    pub fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Disabled => "disabled",
            Self::Silent => "silent",
            Self::Held => "held",
            Self::Cached => "cached",
            Self::Pending => "pending",
            Self::Corrected => "corrected",
            Self::Changed => "changed",
            Self::Unchanged => "unchanged",
            Self::Unreported => "unreported",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Failed => "Its last run or compile failed",
            Self::Disabled => "An operator has disabled its agent",
            Self::Silent => "It has not reported for silent_after",
            Self::Held => "It keeps to a restored document, and asks for no catalog",
            Self::Cached => "It ran on its stored catalog",
            Self::Pending => "A noop run left changes undone",
            Self::Corrected => "Its last run undid a change that was made behind its back",
            Self::Changed => "Its last run followed a new catalog",
            Self::Unchanged => "Its last run had nothing to do",
            Self::Unreported => "No report of it is stored",
        }
    }

    /// The states that a name stands for. `drifted` is pending and corrected together.
    pub fn named(name: &str) -> Vec<Self> {
        let is_meant = |state: &Self| {
            state.name() == name || name == "drifted" && matches!(state, Self::Pending | Self::Corrected)
        };
        Self::ALL.into_iter().filter(is_meant).collect()
    }
}
