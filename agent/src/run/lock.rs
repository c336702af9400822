//! One run at a time. The file is Puppet's.

use std::ffi::CString;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use kukla_model::settings::Settings;
use kukla_system::disk::{self, PUBLIC};

/// A file that holds our process id. The kernel's lock on it ends with the process, so it is never stale.
pub struct Lock {
    path: PathBuf,
    file: File,
    _name: ProcessName,
}

/// Puppet deletes a lock unless its holder's name, as `ps` shows it, ends in `puppet`. This holds the name before.
struct ProcessName(CString);

impl ProcessName {
    /// The process is named by its first thread, which is the one that takes locks.
    fn that_puppet_respects() -> Result<Self> {
        let before = nix::sys::prctl::get_name()?;
        nix::sys::prctl::set_name(c"kukla-puppet")?;
        Ok(Self(before))
    }
}

impl Drop for ProcessName {
    fn drop(&mut self) {
        // The other name does no harm.
        let _ = nix::sys::prctl::set_name(&self.0);
    }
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
        let _name = ProcessName::that_puppet_respects()?;
        let file = take(path).with_context(|| format!("could not lock {}", path.display()))?;
        Ok(file.map(|file| Self { path: path.into(), file, _name }))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // If ours was deleted, the path may be another's lock.
        if self.file.metadata().is_ok_and(|file| file.nlink() > 0)
            && let Err(error) = disk::remove(&self.path)
        {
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
        // Puppet deletes a lock that it finds empty.
        if file.metadata()?.nlink() > 0 {
            return Ok(Some(file));
        }
    }
}

/// Puppet takes no lock from the kernel: it only leaves its process id.
fn is_puppet(owner: &str) -> bool {
    let command =
        owner.trim().parse::<u32>().ok().and_then(|id| std::fs::read_to_string(format!("/proc/{id}/cmdline")).ok());
    command.is_some_and(|command| {
        let mut words = command.split('\0').filter(|word| !word.starts_with('-')).take(2);
        words.any(|word| word.ends_with("/puppet") || word.starts_with("puppet"))
    })
}
