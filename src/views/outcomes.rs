//! The closing table of `push` and `run`.

use anyhow::Result;
use kukla_model::runs::Tally;
use kukla_system::terminal::printable;
use serde::Serialize;

use super::Format;
use crate::output;

/// How one machine fared.
#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub result: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Tally>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Row {
    pub fn ran(name: String, tally: Tally) -> Self {
        let result = match tally {
            Tally { succeeded: false, .. } => "failed",
            Tally { changed: 1.., .. } => "changed",
            Tally { pending: 1.., .. } => "would change",
            _ => "unchanged",
        };
        Self { name, result, resources: Some(tally), error: None }
    }

    pub fn without_run(name: String, result: &'static str, error: &str) -> Self {
        Self { name, result, resources: None, error: Some(error.into()) }
    }

    pub fn not_tried(name: String) -> Self {
        Self::without_run(name, "not tried", "an earlier batch had failures")
    }

    /// 2 for changes, plus 4 for anything but success.
    pub fn detailed_code(&self) -> u8 {
        self.resources.map_or(4, |tally| 2 * u8::from(tally.changed > 0) + 4 * u8::from(!tally.succeeded))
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
    let mut lines =
        vec![format!("{heading:width$}  {:12}  Resources  Changed  Would change  Failed  Skipped", "Result")];
    for row in rows {
        lines.push(format!("{:width$}  {:12}  {}", row.name, row.result, row.details()).trim_end().into());
    }
    Ok(output::print(&lines.join("\n"))?)
}
