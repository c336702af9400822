//! What went wrong in some nodes' runs, for a deployment to judge its canaries by.

use anyhow::Result;
use jiff::Timestamp;
use kukla_model::{Set, Str};

use super::reports::all_runs;
use super::{Cause, KnownSecrets, Run, Stage, Store, packed};
use crate::params;

#[derive(Default)]
pub struct Faults {
    /// Each resource's true name, which is not to be shown, and the cause without its secrets.
    pub failures: Vec<(Option<Str>, Cause)>,
    pub skipped: Set<Str>,
}

impl Store {
    /// Oldest first.
    pub(crate) fn runs_since(&self, nodes: &[&Str], time: Timestamp) -> Result<Vec<(Str, Run)>> {
        let rows = self.database.read(|sql| {
            let test = format!("node IN ({}) AND received > $2", sql.dialect().texts(1));
            let query = format!(
                "SELECT node, summary FROM {} ORDER BY received",
                all_runs(sql, "node, received, summary", &test)?
            );
            sql.rows(&query, params![serde_json::to_string(nodes)?, time.as_microsecond()])
        })?;
        rows.iter().map(|row| Ok((row.get(0)?, packed::parse(row.text(1)?.as_bytes())?))).collect()
    }

    pub(crate) fn faults(&self, run: &Run) -> Result<Faults> {
        let summary =
            || Faults { failures: Vec::from_iter(run.cause.clone().map(|it| (None, it))), ..Faults::default() };
        // The report then tells of a stored catalog.
        if run.cause.as_ref().is_some_and(|cause| cause.stage == Stage::Compile) {
            return Ok(summary());
        }
        let Some((_, report)) = self.report(&run.id)? else { return Ok(summary()) };
        let skipped = report.resource_statuses.iter().filter(|(_, status)| status.skipped);
        let mut faults = Faults { failures: Vec::new(), skipped: skipped.map(|(name, _)| name.clone()).collect() };
        if run.cause.is_some() {
            let mut catalog = self.catalog_with_secrets(&report.host);
            catalog.holds_secrets |= run.holds_secrets;
            let redaction = KnownSecrets::new(catalog, &[]).and_possible(None);
            let failure = |cause: Cause| (cause.resource.clone(), redaction.cause(cause).summary());
            faults.failures = Cause::all_in(&report).map(failure).collect();
        }
        Ok(faults)
    }
}
