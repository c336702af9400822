//! Keeps the modules that a catalog needs, and the node's search path lacks, in `$vardir/modules`.
//!
//! Each has a folder with `files/` and `source.json`, which appears in one step. It is fetched again only when what the
//! master offers has changed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use kukla_model::catalog::Catalog;
use kukla_model::publication::{ARCHIVE_MOUNT, LIBRARY_MOUNT, checksum_in};
use kukla_model::report::Level;
use kukla_model::settings::Settings;
use kukla_system::disk::{self, PRIVATE};
use serde_json::json;

use super::archive::{self, MAX_SIZE};
use crate::disk::if_exists;
use crate::modules::Library;
use crate::named::{MAX_CHECKSUM, read_at_most, sha256};
use crate::providers::Attributes;
use crate::run::Run;
use crate::transaction::{Content, FileServer, Query};

const FORMAT: u32 = 1;
const FILES: &str = "files";
const SOURCE: &str = "source.json";

/// What a master has.
struct Shelf<'a> {
    files: &'a dyn FileServer,
    /// `puppet://` and the module server, if there is one.
    server: String,
    /// File names with their SHA-256.
    library: Vec<(String, String)>,
    archives: Vec<(String, String)>,
}

/// The file on a master that holds a module.
struct Offer<'a> {
    mount: &'static str,
    file: &'a str,
    sha256: String,
}

/// The folder with the files of a module that was fetched.
pub fn installed(vardir: &Path, name: &str) -> PathBuf {
    home(vardir, name).join(FILES)
}

fn home(vardir: &Path, name: &str) -> PathBuf {
    vardir.join("modules").join(name)
}

/// A module that the master lacks too is left to its resource, which may yet find it in ansible-core.
pub fn fetch(
    catalog: &Catalog,
    library: &Library,
    files: &dyn FileServer,
    settings: &Settings,
    run: &mut Run,
) -> Result<()> {
    let resources = catalog.resources.iter().filter(|resource| resource.type_name == "Ansible_module");
    let names = resources.map(|resource| Attributes::of(resource).name("module")).unique();
    let lacking = names.filter(|name| matches!(library.find_own(name), Ok(None))).collect_vec();
    if lacking.is_empty() {
        return Ok(());
    }
    let shelf = match Shelf::list(files, settings) {
        Ok(shelf) => shelf,
        Err(error) => {
            run.log(Level::Warning, format!("Could not ask for modules, so those at hand are used: {error:#}"));
            return Ok(());
        }
    };
    for name in lacking {
        let update = shelf.update(&name, &home(&settings.vardir, &name));
        if let Some(file) = update.with_context(|| format!("could not fetch the module `{name}`"))? {
            run.log(Level::Info, format!("Fetched the module `{name}` as {file}"));
        }
    }
    Ok(())
}

impl<'a> Shelf<'a> {
    fn list(files: &'a dyn FileServer, settings: &Settings) -> Result<Self> {
        let server = format!("puppet://{}", settings.module_server.as_deref().unwrap_or_default());
        let query = Query { depth: Some(1), follow_links: true, ..Query::default() };
        let list = |mount| -> Result<_> {
            let entries = files.list(&format!("{server}/{mount}"), &query)?.into_iter();
            let files = entries.filter_map(|entry| match entry.content {
                Content::File { checksum } => Some((entry.relative_path, checksum.strip_prefix("{sha256}")?.into())),
                _ => None,
            });
            Ok(files.collect())
        };
        Ok(Self { library: list(LIBRARY_MOUNT)?, archives: list(ARCHIVE_MOUNT)?, files, server })
    }

    /// Returns the file that was fetched, if any was.
    fn update(&self, name: &str, home: &Path) -> Result<Option<&str>> {
        let Some(offer) = self.offer(name)? else { return remove(home).map(|()| None) };
        let source = json!({"format": FORMAT, "file": offer.file, "sha256": offer.sha256}).to_string();
        if disk::read(&home.join(SOURCE))?.as_ref() == Some(&source) {
            return Ok(None);
        }
        let staging = kukla_system::temporary::folder_in(disk::create_parent(home)?)?;
        self.download(&offer, name, &staging.path().join(FILES)).with_context(|| offer.file.to_owned())?;
        disk::write(&staging.path().join(SOURCE), source, PRIVATE)?;
        remove(home)?;
        fs::rename(staging.keep(), home)?;
        Ok(Some(offer.file))
    }

    /// The master's own search path comes first, and then the highest version in the repository.
    fn offer(&self, name: &str) -> Result<Option<Offer<'_>>> {
        if let Some((file, sha256)) = self.library.iter().find(|(file, _)| Library::is_module(file.as_ref(), name)) {
            return Ok(Some(Offer { mount: LIBRARY_MOUNT, file, sha256: sha256.clone() }));
        }
        let versions = self.archives.iter().filter_map(|(file, _)| Some((archive::version_of(file, name)?, file)));
        let Some((_, file)) = versions.max() else { return Ok(None) };
        let checksum = self.read(ARCHIVE_MOUNT, &format!("{file}.checksum"), MAX_CHECKSUM);
        let checksum = checksum.with_context(|| format!("{file} has no checksum"))?;
        Ok(Some(Offer { mount: ARCHIVE_MOUNT, file, sha256: checksum_in(&checksum) }))
    }

    fn download(&self, offer: &Offer, name: &str, folder: &Path) -> Result<()> {
        let bytes = self.read(offer.mount, offer.file, MAX_SIZE)?;
        ensure!(sha256(&bytes) == offer.sha256, "it does not match its checksum");
        match offer.mount {
            ARCHIVE_MOUNT => archive::unpack(&bytes, folder)?,
            _ => disk::write(&folder.join(offer.file), bytes, 0o755)?,
        }
        ensure!(Library::find_in(folder, name).is_some(), "it has no file called `{name}` at its top");
        Ok(())
    }

    fn read(&self, mount: &str, file: &str, limit: u64) -> Result<Vec<u8>> {
        read_at_most(limit, self.files.open(&format!("{}/{mount}/{file}", self.server))?)
    }
}

/// The record goes first, so that half a module never passes for a whole one.
fn remove(home: &Path) -> Result<()> {
    disk::remove(&home.join(SOURCE))?;
    if_exists(fs::remove_dir_all(home))?;
    Ok(())
}
