//! The files in which Puppet Server keeps a CA.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use aws_lc_rs::digest;
use kukla_model::settings::Settings;
use kukla_system::disk;

const NOTICE: &str = "kukla keeps this CA in its database, and keeps these files current.\n\
    While this file exists, kukla does not start on a database that lacks the CA.\n";

pub struct Cadir {
    pub root: PathBuf,
    pub(super) bundle: PathBuf,
    pub(super) private_key: PathBuf,
    pub(super) public_key: PathBuf,
    pub(super) crl: PathBuf,
    pub(super) inventory: PathBuf,
    pub(super) serial: PathBuf,
    pub(super) signed: PathBuf,
    pub(super) requests: PathBuf,
}

impl Cadir {
    pub fn configured(settings: &Settings) -> Self {
        Self {
            root: settings.cadir.clone(),
            bundle: settings.cacert.clone(),
            private_key: settings.cakey.clone(),
            public_key: settings.capub.clone(),
            crl: settings.cacrl.clone(),
            inventory: settings.cert_inventory.clone(),
            serial: settings.serial.clone(),
            signed: settings.signeddir.clone(),
            requests: settings.csrdir.clone(),
        }
    }

    /// A folder with the usual file names.
    pub fn at(root: &Path) -> Result<Self> {
        let root = std::path::absolute(root)?;
        Ok(Self {
            bundle: root.join("ca_crt.pem"),
            private_key: root.join("ca_key.pem"),
            public_key: root.join("ca_pub.pem"),
            crl: root.join("ca_crl.pem"),
            inventory: root.join("inventory.txt"),
            serial: root.join("serial"),
            signed: root.join("signed"),
            requests: root.join("requests"),
            root,
        })
    }

    /// Says that a database holds more than the folder does: registration keys, and the store.
    pub(super) fn notice(&self) -> PathBuf {
        self.root.join("KUKLA.txt")
    }

    /// A read-only folder does not stop the master.
    pub(super) fn mark_as_taken(&self) {
        if let Err(error) = self.put(&self.notice(), NOTICE) {
            tracing::warn!("{error:#}");
        }
    }

    /// Changes whenever anyone signs, revokes, cleans or takes a request.
    pub(super) fn digest(&self) -> Result<String> {
        let mut digest = digest::Context::new(&digest::SHA256);
        for path in [&self.bundle, &self.crl, &self.serial] {
            digest.update(disk::read(path)?.unwrap_or_default().as_bytes());
        }
        for folder in [&self.signed, &self.requests].into_iter().filter_map(|path| path.metadata().ok()) {
            digest.update(format!(" {} {} {}", folder.ino(), folder.mtime(), folder.mtime_nsec()).as_bytes());
        }
        Ok(hex::encode(digest.finish()))
    }
}

pub fn pem_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = disk::list(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "pem"));
    Ok(paths)
}
