//! Reads the files that people write.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

/// The text of a file with no byte order mark, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.with_context(|| format!("could not read {}", path.display()))?,
    };
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        anyhow!("{}:{line} is not UTF-8 text; save the file with that encoding", path.display())
    })?;
    Ok(Some(text.trim_start_matches('\u{feff}').to_owned()))
}

pub fn require(path: &Path) -> Result<String> {
    read(path)?.with_context(|| format!("{} does not exist", path.display()))
}
