//! Writes a configuration where nodes pull it from.
//!
//! The files go first, then the document, then its checksum, each in one step, so a node never applies half of one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use kukla_model::catalog::Catalog;
use kukla_model::checksum::Kind;
use kukla_model::publication::{self, CHECKSUM, DOCUMENT, FILES};
use kukla_model::settings::Settings;
use kukla_model::{Set, Value};
use kukla_system::disk::{self, PRIVATE, PUBLIC, Replacement};

use super::{Content, MAX_DOCUMENT, Reader, Sealed, Statement, read_at_most, sha256, signature};
use crate::bundle::{Blob, Bundle, Contents};
use crate::checksum;

pub struct Publication<'a> {
    pub name: &'a str,
    pub catalog: Catalog,
    pub contents: Contents,
    pub destination: Destination,
    /// Signs afresh even what has not changed.
    pub is_forced: bool,
}

pub enum Destination {
    /// `publishdir`, which only the master reads.
    Master,
    /// A folder that anyone may read, and the nodes that may know its secrets.
    Share { root: PathBuf, readers: Vec<Reader> },
}

pub struct Published {
    pub checksum: String,
    pub is_new: bool,
    /// How many nodes it is encrypted to, if it is.
    pub readers: Option<usize>,
}

/// The document that is in place.
struct Earlier {
    document: Vec<u8>,
    published: Timestamp,
    /// Whether it has the signer and the readers that a new one would.
    has_same_keys: bool,
    /// `None` if another publisher encrypted it.
    bundle: Option<Bundle>,
}

impl Publication<'_> {
    pub fn write(self, settings: &Settings) -> Result<Published> {
        let (root, mode, nodes) = match &self.destination {
            Destination::Master => (&settings.publishdir, PRIVATE, None),
            Destination::Share { root, readers } => (root, PUBLIC, has_secrets(&self.catalog).then_some(readers)),
        };
        let (name, folder) = (self.name, publication::folder(root, self.name)?);
        // The publisher is a reader too, to tell next time whether anything has changed.
        let own = [Reader::this_machine(settings)?];
        let readers = nodes.map(|nodes| [nodes.as_slice(), &own].concat());
        let earlier = Earlier::read(&folder, name, readers.as_deref(), settings).ok();
        let bundle = Bundle { catalog: self.catalog, listing: self.contents.listing.clone() };
        let document = match &earlier {
            Some(earlier) if !self.is_forced && earlier.is_as_good_as(&bundle)? => earlier.document.clone(),
            _ => signed(name, &bundle, readers.as_deref(), earlier.as_ref(), settings)?,
        };

        let files = folder.join(FILES);
        fs::create_dir_all(&files).with_context(|| format!("could not create {}", files.display()))?;
        bundle.listing.blobs().try_for_each(|blob| store(&self.contents, blob, &files, mode))?;
        let checksum = sha256(&document);
        disk::write(&folder.join(DOCUMENT), &document, mode)?;
        disk::write(&folder.join(CHECKSUM), format!("{checksum}\n"), mode)?;
        let is_new = earlier.as_ref().is_none_or(|earlier| earlier.document != document);
        if is_new {
            // A node may be in the middle of pulling the one that was replaced.
            prune(&files, earlier.and_then(|earlier| earlier.bundle).iter().chain([&bundle]))?;
        }
        Ok(Published { checksum, is_new, readers: nodes.map(Vec::len) })
    }
}

impl Earlier {
    fn read(folder: &Path, name: &str, readers: Option<&[Reader]>, settings: &Settings) -> Result<Self> {
        let document = read_at_most(MAX_DOCUMENT, File::open(folder.join(DOCUMENT))?)?;
        let statement = Statement::verified(&document, name, settings)?;
        let has_same_readers = match &statement.content {
            Content::Plain(_) => readers.is_none(),
            Content::Sealed(sealed) => readers.is_some_and(|readers| sealed.is_for(readers)),
        };
        Ok(Self {
            has_same_keys: has_same_readers && signature::is_ours(&document, settings)?,
            published: statement.published,
            bundle: statement.into_bundle(settings).ok(),
            document,
        })
    }

    fn is_as_good_as(&self, bundle: &Bundle) -> Result<bool> {
        let checksum = self.bundle.as_ref().map(Bundle::checksum).transpose()?;
        Ok(self.has_same_keys && checksum == Some(bundle.checksum()?))
    }
}

fn signed(
    name: &str,
    bundle: &Bundle,
    readers: Option<&[Reader]>,
    earlier: Option<&Earlier>,
    settings: &Settings,
) -> Result<Vec<u8>> {
    let content = match readers {
        Some(readers) => Content::Sealed(Sealed::new(name, serde_json::to_vec(bundle)?, readers)?),
        None => Content::Plain(bundle.clone().into()),
    };
    // Nodes refuse what is older than they have, so the time must advance even if the clock was set back.
    let soonest = earlier.map(|it| it.published.checked_add(SignedDuration::from_nanos(1))).transpose()?;
    let published = Timestamp::now().max(soonest.unwrap_or_default());
    let statement = serde_json::value::to_raw_value(&Statement { name: name.into(), published, content })?;
    let document = signature::sign(&statement, settings)?;
    ensure!(document.len() as u64 <= MAX_DOCUMENT, "the document would be larger than {MAX_DOCUMENT} bytes");
    signature::verify(&document, settings).context("no node would accept the document")?;
    Ok(document)
}

fn store(contents: &Contents, blob: &Blob, files: &Path, mode: u32) -> Result<()> {
    let path = files.join(&blob.sha256);
    if Kind::Sha256.of_file(&path).is_ok_and(|actual| actual == blob.sha256) {
        return Ok(());
    }
    let write = || {
        let replacement = Replacement::beside(&path, mode)?;
        let actual = checksum::copy("sha256", &mut contents.open(blob)?, &mut replacement.file())?;
        ensure!(actual == Some(format!("{{sha256}}{}", blob.sha256)), "its source changed meanwhile");
        replacement.commit(&path)
    };
    write().with_context(|| format!("could not write {}", path.display()))
}

fn prune<'a>(files: &Path, keep: impl Iterator<Item = &'a Bundle>) -> Result<()> {
    let needed: Set<_> = keep.flat_map(|bundle| bundle.listing.blobs()).map(|blob| files.join(&blob.sha256)).collect();
    disk::list(files)?.iter().filter(|path| !needed.contains(*path)).try_for_each(|path| disk::remove(path).map(drop))
}

fn has_secrets(catalog: &Catalog) -> bool {
    let mut resources = catalog.resources.iter();
    catalog.holds_secrets
        || resources.any(|it| !it.sensitive_parameters.is_empty() || it.parameters.values().any(holds_secret))
}

fn holds_secret(value: &Value) -> bool {
    let mut rest = vec![value.clone()];
    while let Some(value) = rest.pop() {
        match value {
            Value::Sensitive(_) => return true,
            Value::Array(items) => rest.extend(items.iter().cloned()),
            Value::Hash(entries) => rest.extend(entries.iter().flat_map(|(key, value)| [key.clone(), value.clone()])),
            Value::Deferred(call) => rest.extend(call.arguments.iter().cloned()),
            Value::Rich(value) => rest.push(value.to_wire()),
            _ => {}
        }
    }
    false
}
