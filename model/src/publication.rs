//! The layout of what is published, which is the same in a master's `publishdir` and on a share.
//!
//! ```text
//! configurations/NAME/document.json
//! configurations/NAME/checksum
//! configurations/NAME/files/SHA256
//! modules/Name_Version.zip
//! modules/Name_Version.zip.checksum
//! ```

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub const DOCUMENT: &str = "document.json";
pub const CHECKSUM: &str = "checksum";
pub const FILES: &str = "files";
/// The folder of module archives.
pub const MODULES: &str = "modules";

/// A master serves a configuration's folder at `ROUTE/NAME/`.
pub const ROUTE: &str = "kukla/v1/configurations";
/// The file server's mount for the master's own modules in any language.
pub const LIBRARY_MOUNT: &str = "kukla_library";
/// The file server's mount for module archives.
pub const ARCHIVE_MOUNT: &str = "kukla_archives";

const MAX_NAME: usize = 128;

/// A name is one segment of a path and of a URL, and the name of a node in a manifest.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    ensure!(
        is_plain && name.len() <= MAX_NAME && name.starts_with(|first: char| first.is_ascii_alphanumeric()),
        "`{name}` cannot name a configuration: use up to {MAX_NAME} letters, digits and `_-.`, a letter or digit first"
    );
    Ok(())
}

/// The folder of one configuration.
pub fn folder(root: &Path, name: &str) -> Result<PathBuf> {
    check_name(name)?;
    Ok(root.join("configurations").join(name))
}

/// Whether a configuration's folder may have such a file.
pub fn is_part(file: &str) -> bool {
    match file.split_once('/') {
        Some((folder, sha256)) => folder == FILES && sha256.len() == 64 && hex::decode(sha256).is_ok(),
        None => matches!(file, DOCUMENT | CHECKSUM),
    }
}

/// The SHA-256 in a checksum file, which other tools write in upper case or follow with a file's name.
pub fn checksum_in(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    text.trim_start_matches('\u{feff}').split_whitespace().next().unwrap_or_default().to_ascii_lowercase()
}
