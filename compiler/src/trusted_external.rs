//! `$trusted['external']`: what the site's own commands say about a node.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use kukla_model::settings::Settings;
use kukla_model::{Hash, Value};
use kukla_system::command::Command;
use kukla_system::disk;

use crate::node::Trusted;
use crate::{Error, Result, bail};

const TIMEOUT: Duration = Duration::from_secs(120);

impl Trusted {
    /// Runs `trusted_external_command`, unless there is none or its answer is here already.
    pub fn complete(&mut self, settings: &Settings) -> Result<()> {
        if let (None, Some(command)) = (&self.external, &settings.trusted_external_command) {
            let found = if command.is_dir() { ask_all(command, &self.certname) } else { ask(command, &self.certname) };
            let explain =
                |error| Error::new(format!("`trusted_external_command` failed for {}: {error}", self.certname));
            self.external = Some(found.map_err(explain)?);
        }
        Ok(())
    }
}

/// Each program of a folder answers under its name without the extension.
fn ask_all(folder: &Path, certname: &str) -> Result<Value> {
    let mut answers = Hash::default();
    for path in disk::list(folder).map_err(|error| Error::new(format!("{error:#}")))? {
        if !path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0) {
            continue;
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        if answers.insert(name.as_ref().into(), ask(&path, certname)?).is_some() {
            bail!("more than one of its programs is named `{name}`");
        }
    }
    Ok(answers.into())
}

/// An error goes to the node, which must not see what the program printed.
fn ask(program: &Path, certname: &str) -> Result<Value> {
    if certname.starts_with('-') {
        bail!("the program would take that name for an option");
    }
    let command = Command { timeout: Some(TIMEOUT), ..Command::new([&*program.to_string_lossy(), certname]) };
    let output = command.output().map_err(|error| Error::new(format!("{error:#}")))?;
    if output.code != 0 {
        tracing::error!(
            node = certname,
            "{} said: {}",
            program.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        );
        bail!("{} returned {}", program.display(), output.code);
    }
    serde_json::from_slice(&output.stdout).map_err(|_| Error::new(format!("{} did not print JSON", program.display())))
}
