//! The version of a catalog.

use std::time::Duration;

use kukla_model::Value;
use kukla_system::command::Command;

use super::Environment;
use crate::{Error, Result};

impl Environment {
    /// The deployment's name, what the `config_version` command prints, or else the time.
    pub fn catalog_version(&self) -> Result<Value> {
        match (self.deployed(), self.config_version()) {
            (Some(deployed), _) => Ok(deployed.version.clone().into()),
            (None, Some(line)) => run(line, self.settings().config_version_timeout),
            (None, None) => Ok(jiff::Timestamp::now().as_second().into()),
        }
    }
}

fn run(line: &str, timeout: Duration) -> Result<Value> {
    let failed = |reason: String| Error::new(format!("the config_version command `{line}` failed: {reason}"));
    // It keeps the whole environment, since git needs `HOME` to find its settings.
    let command = Command {
        environment: Vec::new(),
        timeout: Some(timeout).filter(|limit| !limit.is_zero()),
        ..Command::new(["/bin/sh", "-c", line])
    };
    let output = command.output().map_err(|error| failed(format!("{error:#}")))?;
    if output.code != 0 {
        return Err(failed(format!("it returned {}: {}", output.code, String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(output.text().trim().into())
}
