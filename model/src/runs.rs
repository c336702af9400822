//! Runs on request: what a master tells an agent that waits, and what the agent tells of its run.
//!
//! The agent keeps one request open. Each line of its answer is a [`Line`] as JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Str;
use crate::report::{Report, Status};

/// On each answer of a master that takes waiting requests. No other master is sent one.
pub const OFFER_HEADER: &str = "x-kukla-runs";
/// Both have a node's name after them.
pub const WAITING_ROUTE: &str = "/kukla/v1/waiting/";
pub const NEWS_ROUTE: &str = "/kukla/v1/run/";

/// Shorter than the time for which load balancers keep an idle connection.
pub const HEARTBEAT: Duration = Duration::from_secs(20);
/// An agent that has taken an order and then says nothing for this long counts as lost.
pub const LEASE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// At once, and at each heartbeat. The more agents wait, the more slowly they return after a restart.
    Alive {
        agents: u32,
    },
    Run(Order),
}

/// All that a master can ask of an agent.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub job: Str,
    /// False leaves it to the node's own setting.
    pub noop: bool,
}

#[derive(Serialize, Deserialize)]
pub struct News {
    pub job: Str,
    /// `None` while the run goes on, or waits for the one before it.
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The master adds the first failure from the stored report, which has no secrets.
    Ran { tally: Tally, error: Option<String> },
    /// The agent is disabled, or another run holds the lock.
    Refused(String),
}

/// How a run ended, in numbers of resources.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub total: usize,
    pub changed: usize,
    /// Those that noop left out of sync.
    pub pending: usize,
    pub failed: usize,
    pub skipped: usize,
    pub succeeded: bool,
}

impl From<&Report> for Tally {
    fn from(report: &Report) -> Self {
        let statuses = || report.resource_statuses.values();
        let has_fallen_back = report.cached_catalog_status.as_deref() == Some("on_failure");
        Self {
            total: statuses().count(),
            changed: statuses().filter(|it| it.changed).count(),
            pending: statuses().filter(|it| it.out_of_sync && !it.changed && !it.failed).count(),
            failed: statuses().filter(|it| it.has_failed()).count(),
            skipped: statuses().filter(|it| it.skipped).count(),
            succeeded: report.status != Status::Failed && !has_fallen_back,
        }
    }
}
