//! One run at a time, and none while an operator has disabled the agent. The files are Puppet's.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use kukla_model::Value;
use kukla_model::settings::Settings;
use kukla_system::disk::{self, PUBLIC};

/// A file that holds our process id. The kernel's lock on it ends with the process, so it is never stale.
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    pub fn for_run(settings: &Settings) -> Result<Self> {
        Self::wait(&settings.agent_catalog_run_lockfile, settings)
    }

    /// Tries every `waitforlock` until `maxwaitforlock` has passed.
    pub(super) fn wait(path: &Path, settings: &Settings) -> Result<Self> {
        let began = Instant::now();
        loop {
            if let Some(lock) = Self::try_new(path)? {
                return Ok(lock);
            }
            if settings.waitforlock.is_zero() || !settings.maxwaitforlock.allows(began.elapsed()) {
                bail!("another run is in progress: {} is locked", path.display());
            }
            tracing::info!("Another run is in progress; trying again in {} s", settings.waitforlock.as_secs());
            std::thread::sleep(settings.waitforlock);
        }
    }

    /// `None` if another process has it.
    pub(super) fn try_new(path: &Path) -> Result<Option<Self>> {
        disk::create_parent(path)?;
        let file = take(path).with_context(|| format!("could not lock {}", path.display()))?;
        Ok(file.map(|_file| Self { path: path.into(), _file }))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Err(error) = disk::remove(&self.path) {
            tracing::warn!("{error:#}");
        }
    }
}

fn take(path: &Path) -> Result<Option<File>> {
    loop {
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true).mode(PUBLIC).custom_flags(nix::libc::O_NOFOLLOW);
        let mut file = options.open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            outcome => outcome?,
        }
        // The last holder removed the file between our opening and locking it.
        if file.metadata()?.nlink() == 0 {
            continue;
        }
        let mut owner = String::new();
        file.read_to_string(&mut owner)?;
        if is_puppet(&owner) {
            return Ok(None);
        }
        file.set_len(0)?;
        write!(file, "{}", std::process::id())?;
        return Ok(Some(file));
    }
}

/// Puppet takes no lock from the kernel: it only leaves its process id.
fn is_puppet(owner: &str) -> bool {
    let command =
        owner.trim().parse::<u32>().ok().and_then(|id| std::fs::read_to_string(format!("/proc/{id}/cmdline")).ok());
    command.is_some_and(|command| {
        command.split('\0').take(2).any(|word| word.ends_with("/puppet") || word.starts_with("puppet"))
    })
}

pub fn disable(settings: &Settings, reason: &str) -> Result<()> {
    let note = serde_json::json!({ "disabled_message": reason });
    disk::write(&settings.agent_disabled_lockfile, note.to_string(), PUBLIC)
}

pub fn enable(settings: &Settings) -> Result<()> {
    disk::remove(&settings.agent_disabled_lockfile).map(drop)
}

pub(crate) fn check_enabled(settings: &Settings) -> Result<()> {
    let Some(note) = disk::read(&settings.agent_disabled_lockfile)? else { return Ok(()) };
    let note = serde_json::from_str::<Value>(&note).unwrap_or_default();
    let reason = note.get("disabled_message").and_then(Value::as_str).unwrap_or("reason not specified");
    bail!("the agent is disabled ({reason}); `kukla agent --enable` lets it run again")
}
