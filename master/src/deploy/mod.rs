//! Deployments: an environment's code in the database, tried on canaries and then served to every node at once.
//!
//! A `tree` is stored by its content. An administrator's `operations` begin and end a deployment, and any master takes
//! the `steps` between, so no process must survive. Each request asks the database which code is its own (`serving`),
//! so one commit switches all masters.

mod canaries;
mod deployer;
mod operations;
mod records;
mod serving;
mod shelf;
mod steps;
mod storage;
mod tree;

use std::time::Duration;

use jiff::Timestamp;
use kukla_model::Str;
use serde::{Deserialize, Serialize};

pub use canaries::{Canary, Change, Verdict};
pub use deployer::Deployer;
pub use operations::{Abort, Begin, Operation, Plan, Proposal, Rollback, Shown, Status};
pub(crate) use operations::{Offer, Pieces};
pub use serving::Code;
pub(crate) use serving::Need;
pub use tree::Tree;

/// For administrators.
pub const ROUTE: &str = "/kukla/v1/deployments";
/// How often a master looks for a deployment in progress.
pub const INTERVAL: Duration = Duration::from_millis(200);
/// The number that stands for an environment's own folder.
pub const IN_PLACE: usize = 0;
/// How long a run may still fetch the files of code that is served no more. It is the agents' usual `runtimeout`.
const GRACE: Duration = Duration::from_secs(3600);
const VERSION_PREFIX: &str = "deployment-";

#[derive(Clone, Serialize, Deserialize)]
pub struct Deployment {
    pub environment: Str,
    /// Each environment counts its own.
    pub number: usize,
    pub state: State,
    /// The folder or the revision, as it was named.
    pub source: String,
    pub code: Option<StoredCode>,
    /// The deployment that was live when this one began.
    pub base: usize,
    pub begun: Act,
    pub ended: Option<Act>,
    /// Why it was halted.
    pub reason: Option<String>,
    /// What was overruled with `--force`.
    pub forced: Vec<String>,
    /// What going back to `base` does not undo on a node that has applied it.
    pub lasting: Vec<String>,
    /// Those that have canaries.
    pub changes: Vec<Change>,
    pub canaries: Vec<Canary>,
    pub canary_timeout: Duration,
    /// When the canaries were first served it.
    pub tried: Option<Timestamp>,
    /// The runs that take the canaries back to `base`.
    pub return_job: Option<Str>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Act {
    pub time: Timestamp,
    /// `None` for what a master does by itself.
    pub by: Option<Str>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredCode {
    /// The digest of its listing.
    pub tree: Str,
    pub commit: Option<Str>,
    pub is_classic: bool,
    /// From those of the base.
    pub changes_plugins: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The masters are unpacking it.
    Preparing,
    /// Only its canaries get it.
    Trying,
    Live,
    Replaced,
    Halted,
    Aborted,
    RolledBack,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Preparing => "preparing",
            Self::Trying => "trying",
            Self::Live => "live",
            Self::Replaced => "replaced",
            Self::Halted => "halted",
            Self::Aborted => "aborted",
            Self::RolledBack => "rolled_back",
        }
    }

    pub fn is_in_progress(self) -> bool {
        matches!(self, Self::Preparing | Self::Trying)
    }

    /// Whether every node was meant to get it, and nobody has taken that back.
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Live | Self::Replaced)
    }
}

/// `deployment 7`
pub fn label(number: usize) -> String {
    if number == IN_PLACE { "the files in place".into() } else { format!("deployment {number}") }
}

/// The version of a deployment's catalogs, which every agent repeats in its report.
fn version(number: usize, code: &StoredCode) -> Str {
    let commit = code.commit.as_ref().map(|commit| format!("-{commit}")).unwrap_or_default();
    format!("{VERSION_PREFIX}{number}{commit}").into()
}

pub(crate) fn number_in(version: &str) -> Option<usize> {
    version.strip_prefix(VERSION_PREFIX)?.split('-').next()?.parse::<u32>().ok()?.try_into().ok()
}
