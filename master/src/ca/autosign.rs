//! Decides whether `autosign` accepts a request.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use anyhow::Result;
use kukla_model::settings::Autosign;
use kukla_system::command::Command;
use kukla_system::disk;

use crate::config::rules::is_in_domain;
use crate::x509::Request;

const POLICY_TIMEOUT: Duration = Duration::from_secs(60);

/// The file is read for each request, so an edit needs no restart. Any fault leaves the request waiting.
pub fn accepts(setting: &Autosign, request: &Request) -> bool {
    decide(setting, request).unwrap_or_else(|error| {
        tracing::error!(node = %request.subject.name, "autosign failed: {error:#}");
        false
    })
}

fn decide(setting: &Autosign, request: &Request) -> Result<bool> {
    let name = request.subject.name.as_str();
    match setting {
        Autosign::None => Ok(false),
        Autosign::All => Ok(true),
        Autosign::File(path) if path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0) => {
            let policy = Command::in_user_locale([&path.to_string_lossy(), name]);
            let input = Some(request.pem().into_bytes());
            let output = Command { input, timeout: Some(POLICY_TIMEOUT), ..policy }.output()?;
            tracing::debug!(node = name, "the autosign policy returned {}: {}", output.code, output.complaint());
            Ok(output.code == 0)
        }
        Autosign::File(path) => Ok(disk::read(path)?.is_some_and(|list| list.lines().any(|line| allows(line, name)))),
    }
}

fn allows(line: &str, name: &str) -> bool {
    match line.trim() {
        "*" => true,
        line if line.starts_with('#') => false,
        line => line.strip_prefix("*.").map_or(line == name, |domain| is_in_domain(name, domain)),
    }
}
