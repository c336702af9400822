//! The files in which Puppet Server keeps a CA.

use std::path::{Path, PathBuf};

use anyhow::Result;
use aws_lc_rs::digest;
use kukla_model::settings::Settings;
use kukla_system::disk;

const NOTICE: &str = "kukla keeps this CA in its database, so the other files here are out of date.\n\
    Before starting Puppet Server on this folder, stop kukla and run `kukla ca export`.\n";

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

    /// While this file exists, the folder alone would repeat serials and forget revocations.
    pub(super) fn notice(&self) -> PathBuf {
        self.root.join("KUKLA.txt")
    }

    /// Leaves the notice, and the CA's certificates where there are none. A read-only folder does not stop the master.
    pub(super) fn mark_as_taken(&self, bundle: &str) {
        let files = [(self.notice(), NOTICE), (self.bundle.clone(), bundle)];
        let mut missing = files.iter().filter(|(path, _)| !path.exists());
        if let Err(error) = missing.try_for_each(|(path, text)| disk::write(path, text, disk::PUBLIC)) {
            tracing::warn!("{error:#}");
        }
    }

    /// Changes whenever Puppet Server signs, revokes, cleans or takes a request.
    pub(super) fn digest(&self) -> Result<String> {
        let mut digest = digest::Context::new(&digest::SHA256);
        for path in [&self.bundle, &self.crl, &self.serial] {
            digest.update(disk::read(path)?.unwrap_or_default().as_bytes());
        }
        for path in pem_files(&self.signed)?.iter().chain(&pem_files(&self.requests)?) {
            digest.update(path.as_os_str().as_encoded_bytes());
        }
        Ok(hex::encode(digest.finish()))
    }
}

pub fn pem_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = disk::list(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "pem"));
    Ok(paths)
}
