//! No run happens while an operator has disabled the agent. The file is Puppet's.

use std::time::Duration;

use anyhow::{Result, bail};
use kukla_model::Value;
use kukla_model::settings::{RefreshMode, Settings};
use kukla_system::deadline::Deadline;
use kukla_system::disk::{self, PUBLIC};

use crate::client::Client;

/// An operator who disables the agent may do so because the master is away.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn disable(settings: &Settings, reason: &str) -> Result<()> {
    let note = serde_json::json!({ "disabled_message": reason });
    disk::write(&settings.agent_disabled_lockfile, note.to_string(), PUBLIC)?;
    tell_master(settings, Some(reason));
    Ok(())
}

pub fn enable(settings: &Settings) -> Result<()> {
    disk::remove(&settings.agent_disabled_lockfile)?;
    tell_master(settings, None);
    Ok(())
}

pub(crate) fn check_enabled(settings: &Settings) -> Result<()> {
    let Some(note) = disk::read(&settings.agent_disabled_lockfile)? else { return Ok(()) };
    let note = serde_json::from_str::<Value>(&note).unwrap_or_default();
    let reason = note.get("disabled_message").and_then(Value::as_str).unwrap_or("reason not specified");
    tell_master(settings, Some(reason));
    bail!("the agent is disabled ({reason}); `kukla agent --enable` lets it run again")
}

/// It is no report, which other masters would take for a run that went well.
fn tell_master(settings: &Settings, reason: Option<&str>) {
    if settings.refresh_mode == RefreshMode::Pull && settings.report && settings.hostcert.exists() {
        let _deadline = Deadline::anew(PATIENCE);
        let mut hasty = settings.clone();
        hasty.http_connect_timeout = PATIENCE;
        hasty.http_read_timeout = PATIENCE;
        if let Err(error) = Client::new(&hasty).and_then(|client| client.send_disabled(reason)) {
            tracing::debug!("The master was not told whether the agent is disabled: {error:#}");
        }
    }
}
