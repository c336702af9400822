//! A catalog together with the files, plugins and modules that it needs, so that it can be applied with no master.
//!
//! A bundle names each file by its SHA-256 and holds no content, so only what a node lacks has to travel. [`Contents`]
//! gathers the files where the code is, and [`Store`] lays them out on the node as `modules/` and `library/`.

mod gather;
mod store;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use aws_lc_rs::digest::{SHA256, digest};
use kukla_model::catalog::Catalog;
use serde::{Deserialize, Serialize};

pub use gather::Contents;
pub use store::{Installation, Store, Tree};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    pub catalog: Catalog,
    pub listing: Listing,
}

/// A tree of files, by their paths inside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    format: u32,
    entries: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Entry {
    File { content: Blob, mode: u32 },
    Directory { mode: u32 },
    Link { destination: String },
}

/// The content of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blob {
    pub sha256: String,
    pub size: u64,
}

impl Bundle {
    /// It changes with the desired state or a file, but not with the time or the id of the compile.
    pub fn checksum(&self) -> Result<String> {
        let Catalog { resources, edges, environment, .. } = &self.catalog;
        checksum(&(resources, edges, environment, &self.listing))
    }
}

impl Default for Listing {
    fn default() -> Self {
        Self { format: FORMAT, entries: BTreeMap::new() }
    }
}

impl Listing {
    /// The content of each file.
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.entries
            .values()
            .filter_map(|entry| if let Entry::File { content, .. } = entry { Some(content) } else { None })
    }

    /// A path at which the two have different things.
    pub fn disagreement<'a>(&self, other: &'a Self) -> Option<&'a str> {
        let differs = |(path, entry): &(&String, &Entry)| self.entries.get(*path).is_some_and(|ours| ours != *entry);
        other.entries.iter().find(differs).map(|(path, _)| path.as_str())
    }

    pub fn extend(&mut self, other: &Self) -> Result<()> {
        other.check()?;
        self.entries.extend(other.entries.clone());
        Ok(())
    }

    /// Refuses a listing of another format, and one with an entry that would be written outside its tree.
    fn check(&self) -> Result<()> {
        let format = self.format;
        ensure!(format == FORMAT, "the bundle has format {format}, and this version of kukla reads only {FORMAT}");
        for path in self.entries.keys() {
            let is_inside = path.split('/').all(|name| !matches!(name, "" | "." | ".."));
            ensure!(is_inside, "the bundle's entry `{path}` would leave its folder");
            let mut above = Path::new(path).ancestors().skip(1).filter_map(|folder| self.entries.get(folder.to_str()?));
            let is_in_folders = above.all(|entry| matches!(entry, Entry::Directory { .. }));
            ensure!(is_in_folders, "the bundle's entry `{path}` lies under a link or a file");
        }
        Ok(())
    }
}

fn checksum(value: &impl Serialize) -> Result<String> {
    Ok(hex::encode(digest(&SHA256, &serde_json::to_vec(value)?)))
}
