//! Runs on request. A request is a row for each node, so whichever master the node waits at can wake it.
//!
//! A row lapses at `expires`: first unless a master takes it for an agent that waits there, then unless that agent goes
//! on saying that it runs. An order is given once at most. Times are the database's, since masters' clocks may differ.

mod dispatcher;
mod waiting;

use std::time::Duration;

use anyhow::Result;
use kukla_model::runs::{LEASE, News, Order};
use kukla_model::{Map, Set, Str};
use serde::{Deserialize, Serialize};

pub use dispatcher::Dispatcher;
pub use kukla_model::runs::{Ending, Tally};
pub(crate) use waiting::Waiting;

use crate::db::{Database, Sql};
use crate::params;

/// For administrators.
pub const ROUTE: &str = "/kukla/v1/runs";
/// How often a master at which agents wait looks for requests.
pub const INTERVAL: Duration = Duration::from_millis(200);
/// How long a master may take to commit a row that it took just before it lapsed.
const MARGIN: Duration = Duration::from_millis(300);
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

const RUN: &str = "run";
const NOOP: &str = "noop";
/// The master takes it, and does not wake the agent.
const ROLL_CALL: &str = "roll call";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub nodes: Vec<Str>,
    pub noop: bool,
    /// How long a node that is not waiting has to connect.
    pub patience: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Asked,
    NotWaiting,
    Running,
    /// The agent was woken, and has fallen silent.
    Lost,
    Ended(Ending),
}

impl Progress {
    pub fn is_over(&self) -> bool {
        !matches!(self, Self::Asked | Self::Running)
    }

    /// A node that never began says nothing about the code. One that is lost may have been cut off by it.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Lost | Self::Ended(Ending::Ran { tally: Tally { succeeded: false, .. }, .. }))
    }
}

/// Returns the job's id, which the reports of its runs have as `job_id`.
pub fn ask(sql: &mut dyn Sql, request: &Request, asked_by: &str) -> Result<Str> {
    add(sql, if request.noop { NOOP } else { RUN }, &request.nodes, request.patience, asked_by)
}

pub fn progress(sql: &mut dyn Sql, job: &str) -> Result<Map<Str, Progress>> {
    let now = sql.dialect().now();
    let query = format!("SELECT node, taken, {now} - expires, ending FROM run_requests WHERE job = $1");
    let mut nodes = Map::default();
    for row in sql.rows(&query, params![job])? {
        let has_lapsed = row.get::<i64>(2)? > milliseconds(MARGIN).into();
        let progress = match (row.get(1)?, has_lapsed, row.get::<Option<String>>(3)?) {
            (_, _, Some(ending)) => Progress::Ended(serde_json::from_str(&ending)?),
            (false, false, None) => Progress::Asked,
            (false, true, None) => Progress::NotWaiting,
            (true, false, None) => Progress::Running,
            (true, true, None) => Progress::Lost,
        };
        nodes.insert(row.get(0)?, progress);
    }
    Ok(nodes)
}

/// Takes back the runs that have not begun.
pub fn withdraw(sql: &mut dyn Sql, job: &str) -> Result<()> {
    let update = format!("UPDATE run_requests SET expires = {} - $2 WHERE job = $1 AND taken = 0", sql.dialect().now());
    sql.execute(&update, params![job, milliseconds(MARGIN * 2)])?;
    Ok(())
}

/// Those of the nodes that wait at some master. Finding out takes up to a second.
pub fn waiting(database: &Database, nodes: &[Str]) -> Result<Set<Str>> {
    let job = database.write_buffered(|sql| add(sql, ROLL_CALL, nodes, INTERVAL * 3, ""))?;
    loop {
        let mut nodes = database.read(|sql| progress(sql, &job))?;
        if !nodes.values().any(|progress| *progress == Progress::Asked) {
            nodes.retain(|_, progress| *progress == Progress::Running);
            return Ok(nodes.into_keys().collect());
        }
        std::thread::sleep(INTERVAL / 4);
    }
}

fn add(sql: &mut dyn Sql, kind: &str, nodes: &[Str], patience: Duration, asked_by: &str) -> Result<Str> {
    let job = Str::from(uuid::Uuid::new_v4().to_string());
    let (now, names) = (sql.dialect().now(), sql.dialect().texts(2));
    let forget = format!("DELETE FROM run_requests WHERE taken IN (0, 1) AND expires < {now} - $1");
    let insert = format!(
        "WITH names (name) AS ({names})
        INSERT INTO run_requests SELECT DISTINCT $1, name, $3, $4, 0, {now} + $5, CAST(NULL AS TEXT) FROM names"
    );
    sql.execute(&forget, params![milliseconds(KEPT_FOR)])?;
    sql.execute(&insert, params![&job, serde_json::to_string(nodes)?, kind, asked_by, milliseconds(patience)])?;
    Ok(job)
}

/// Takes the open requests for the nodes that can be woken here, and gives their orders.
pub(crate) fn take(database: &Database, can_wake: impl Fn(&str) -> Result<bool>) -> Result<Vec<(Str, Order)>> {
    let (now, names) = (database.dialect().now(), database.dialect().texts(2));
    let open = format!("SELECT job, kind, asked_by, node FROM run_requests WHERE taken = 0 AND expires > {now}");
    let mut jobs = Map::<[Str; 3], Vec<Str>>::default();
    for row in database.read(|sql| sql.rows(&open, &[]))? {
        if can_wake(row.text(3)?)? {
            jobs.entry([row.get(0)?, row.get(1)?, row.get(2)?]).or_default().push(row.get(3)?);
        }
    }
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let take = format!(
        "UPDATE run_requests SET taken = 1, expires = {now} + $3
        WHERE job = $1 AND node IN ({names}) AND taken = 0 AND expires > {now} RETURNING node"
    );
    database.write_buffered(|sql| {
        let mut orders = Vec::new();
        for ([job, kind, asked_by], nodes) in &jobs {
            let nodes: Vec<Str> =
                sql.column(&take, params![job, serde_json::to_string(nodes)?, milliseconds(LEASE)])?;
            if kind != ROLL_CALL {
                tracing::info!(%job, %kind, %asked_by, nodes = nodes.len(), "waking agents");
                orders.extend(nodes.into_iter().map(|node| (node, Order { job: job.clone(), noop: kind == NOOP })));
            }
        }
        Ok(orders)
    })
}

pub(crate) fn hear(database: &Database, node: &str, news: &News) -> Result<()> {
    let update = format!(
        "UPDATE run_requests SET expires = {} + $3, ending = $4
        WHERE job = $1 AND node = $2 AND taken = 1 AND ending IS NULL",
        database.dialect().now()
    );
    let ending = news.ending.as_ref().map(serde_json::to_string).transpose()?;
    database.write_buffered(|sql| sql.execute(&update, params![&news.job, node, milliseconds(LEASE), ending]))?;
    Ok(())
}

fn milliseconds(time: Duration) -> u32 {
    time.as_millis().try_into().unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::Location;

    #[test]
    fn an_order_is_given_once_and_only_its_own_node_can_end_it() {
        let folder = tempfile::tempdir().unwrap();
        let database = &Database::open(Location::File(folder.path().join("kukla.sqlite3"))).unwrap();
        let nodes = ["ends", "freezes", "absent", "ends"].map(Str::from).into();
        let request = Request { nodes, noop: true, patience: KEPT_FOR };
        let job = &database.write(|sql| ask(sql, &request, "admin")).unwrap();
        let orders = take(database, |node| Ok(node != "absent")).unwrap();
        assert!(orders.len() == 2 && orders.iter().all(|(_, order)| order.noop && order.job == *job));
        assert!(take(database, |node| Ok(node != "absent")).unwrap().is_empty());

        let ending = Ending::Refused("disabled".into());
        for node in ["ends", "absent"] {
            hear(database, node, &News { job: job.clone(), ending: Some(ending.clone()) }).unwrap();
        }
        hear(database, "ends", &News { job: job.clone(), ending: None }).unwrap();
        let states =
            || ["ends", "freezes", "absent"].map(|node| database.read(|sql| progress(sql, job)).unwrap()[node].clone());
        assert_eq!(states(), [Progress::Ended(ending.clone()), Progress::Running, Progress::Asked]);

        database.write(|sql| withdraw(sql, job)).unwrap();
        assert!(take(database, |_| Ok(true)).unwrap().is_empty());
        database.write(|sql| sql.execute("UPDATE run_requests SET expires = 0 WHERE taken = 1", &[])).unwrap();
        assert_eq!(states(), [Progress::Ended(ending), Progress::Lost, Progress::NotWaiting]);
    }
}
