//! The closing table of `push` and `run`.

use anyhow::Result;
use kukla_agent::push::Execution;
use kukla_model::Str;
use kukla_model::report::Level;
use kukla_model::runs::Tally;
use kukla_system::terminal::printable;
use serde::Serialize;

use super::Format;
use crate::output;

/// How one machine fared.
#[derive(Default, Serialize)]
pub struct Row {
    pub name: String,
    pub result: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Tally>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(flatten)]
    pub execution: Option<Execution>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
}

/// A line of a run's log.
#[derive(Serialize)]
pub struct Message {
    pub level: Level,
    pub source: Str,
    pub message: String,
}

impl Row {
    pub fn ran(name: String, tally: Tally) -> Self {
        let result = match tally {
            Tally { succeeded: false, .. } => "failed",
            Tally { changed: 1.., .. } => "changed",
            Tally { pending: 1.., .. } => "would change",
            _ => "unchanged",
        };
        Self { name, result, resources: Some(tally), ..Self::default() }
    }

    pub fn executed(name: String, execution: Execution) -> Self {
        let error = execution.error.clone();
        let result = if error.is_some() { "failed" } else { "succeeded" };
        Self { name, result, error, execution: Some(execution), ..Self::default() }
    }

    pub fn without_run(name: String, result: &'static str, error: &str) -> Self {
        Self { name, result, error: Some(error.into()), ..Self::default() }
    }

    pub fn not_tried(name: String) -> Self {
        Self::without_run(name, "not tried", "an earlier batch had failures")
    }

    /// 2 for changes, plus 4 for anything but success.
    pub fn detailed_code(&self) -> u8 {
        match self.resources {
            Some(tally) => 2 * u8::from(tally.changed > 0) + 4 * u8::from(!tally.succeeded),
            None => 4 * u8::from(self.error.is_some()),
        }
    }

    fn details(&self) -> String {
        let error = printable(self.error.as_deref().unwrap_or_default().lines().next().unwrap_or_default());
        match self.resources {
            Some(Tally { total, changed, pending, failed, skipped, .. }) => {
                format!("{total:9}  {changed:7}  {pending:12}  {failed:6}  {skipped:7}  {error}")
            }
            None => error.into(),
        }
    }
}

/// `heading` is that of the names.
pub fn print(format: Format, heading: &str, rows: &[Row]) -> Result<()> {
    if format == Format::Json {
        return Ok(output::print(&serde_json::to_string_pretty(rows)?)?);
    }
    let width = rows.iter().map(|row| row.name.len()).fold(heading.len(), usize::max);
    let has_counts = rows.iter().any(|row| row.resources.is_some());
    let counts = if has_counts { "        Resources  Changed  Would change  Failed  Skipped" } else { "" };
    let mut lines = vec![format!("{heading:width$}  Result{counts}")];
    for row in rows {
        lines.push(format!("{:width$}  {:12}  {}", row.name, row.result, row.details()).trim_end().into());
    }
    Ok(output::print(&lines.join("\n"))?)
}
