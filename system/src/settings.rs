//! Reads and changes this machine's `puppet.conf`.

use std::fs;
use std::os::unix::fs::{MetadataExt, fchown};

use anyhow::{Result, anyhow, ensure};
use kukla_model::Str;
use kukla_model::settings::{self, Host, Role, Settings, SettingsError};

use crate::disk::{self, PUBLIC, Replacement};
use crate::host::HostName;

/// The settings, with the defaults of this machine and this user.
pub fn load_settings(
    role: Role,
    flags: impl IntoIterator<Item = (impl Into<Str>, impl Into<String>)>,
) -> Result<Settings, SettingsError> {
    let from_ansible = std::env::var("ANSIBLE_KEEP_REMOTE_FILES").ok().map(|text| {
        let is_on = ["1", "y", "yes", "on", "t", "true"].contains(&text.trim().to_ascii_lowercase().as_str());
        (Str::from("keep_remote_files"), is_on.to_string())
    });
    let flags = flags.into_iter().map(|(name, value)| (name.into(), value.into()));
    Settings::load(this_host(), role, from_ansible.into_iter().chain(flags))
}

/// Sets a setting in `puppet.conf`, or with no value removes it. A value that kukla could not load is refused.
pub fn change_setting(
    role: Role,
    flags: Vec<(String, String)>,
    section: &str,
    name: &str,
    value: Option<&str>,
) -> Result<()> {
    let path = Settings::file(this_host(), role, flags.clone())?;
    if let Some(value) = value {
        ensure!(!value.contains(['\n', '\r']), "the value of a setting must be one line");
        load_settings(role, [(name.to_owned(), value.to_owned())].into_iter().chain(flags))?;
    }
    let old = disk::read(&path)?.unwrap_or_default();
    let new = settings::with_setting(&old, section, name, value);
    let new = new.map_err(|(line, why)| anyhow!("{}:{line}: {why}", path.display()))?;
    if new == old {
        return Ok(());
    }
    let Ok(file) = fs::metadata(&path) else { return disk::write(&path, new, PUBLIC) };
    let target = fs::canonicalize(&path)?;
    let replacement = Replacement::beside(&target, file.mode())?;
    fchown(replacement.file(), Some(file.uid()), Some(file.gid()))?;
    fs::write(replacement.path(), new)?;
    replacement.commit(&target)
}

fn this_host() -> Host {
    let name = HostName::get();
    Host {
        name: name.full(),
        domain: name.domain.clone().unwrap_or_default(),
        home: std::env::home_dir().unwrap_or_default(),
        is_root: nix::unistd::geteuid().is_root(),
    }
}
