//! The starter site, which `init` writes and `demo` serves.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

macro_rules! files {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../../fixtures/starter/", $name)))),+] };
}

pub const FILES: &[(&str, &str)] = files![
    "puppet.conf",
    "manifests/site.pp",
    "manifests/nodes/web.pp",
    "modules/motd/manifests/init.pp",
    "modules/motd/templates/motd.epp",
    "modules/motd/files/rules",
];

/// Writes nothing if any of the files is there already.
pub fn write(folder: &Path) -> Result<()> {
    if let Some(path) = FILES.iter().map(|(name, _)| folder.join(name)).find(|path| path.symlink_metadata().is_ok()) {
        bail!("{} exists already; choose an empty folder", path.display());
    }
    FILES.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("could not write {}", path.display()))
    })
}

/// How to serve the site in a folder, and enrol a node with it.
pub fn next_steps(folder: &str) -> String {
    let host = kukla_system::host::HostName::get().full().to_lowercase();
    format!(
        "On the master:\n    kukla master --confdir {folder}\n    \
         kukla ca key --confdir {folder}    # prints a KEY for one node\n\
         On a node:\n    kukla agent --test --server {host} --registration_key KEY"
    )
}
