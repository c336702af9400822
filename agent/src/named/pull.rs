//! Pulls a node's configurations, and makes one document of them.
//!
//! The last good document of each name stays in `$vardir/configurations`. It spares a download while the checksum is the
//! same, and its time is the oldest that the node accepts.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use kukla_model::publication::{self, CHECKSUM, DOCUMENT, FILES};
use kukla_model::report::Level;
use kukla_model::settings::Settings;
use kukla_model::{Map, Str};
use kukla_system::disk::{self, PRIVATE};

use super::merge::{Partial, merge};
use super::{MAX_CHECKSUM, MAX_DOCUMENT, Statement, read_at_most, sha256};
use crate::bundle::{Listing, Store, Tree};
use crate::client::Client;
use crate::disk::if_exists;
use crate::documents::{Document, Documents, Origin};
use crate::repository;
use crate::run::Run;

struct Puller<'a, 'c> {
    settings: &'a Settings,
    client: &'a Client<'c>,
}

/// The union of `configuration_names`, with its files and modules in place.
pub fn pull(settings: &Settings, client: &Client, run: &mut Run) -> Result<Document> {
    let puller = Puller { settings, client };
    let partial = |name| puller.partial(name, run).with_context(|| format!("the configuration `{name}`"));
    let partials = settings.configuration_names.iter().unique().map(partial).collect::<Result<Vec<_>>>()?;
    let mut bundle = merge(&partials)?;
    bundle.catalog.name = settings.node_name_value.clone();
    let tree = puller.install(&bundle.listing, &partials)?;
    client.set_environment(&bundle.catalog.environment);
    if settings.configuration_share.is_none() || settings.module_server.is_some() {
        repository::fetch(&bundle.catalog, &tree.plugins(settings).library, client, settings, run)?;
    }
    Ok(Document::new(bundle.catalog, Origin::Bundle { tree }))
}

impl Puller<'_, '_> {
    fn partial(&self, name: &Str, run: &mut Run) -> Result<Partial> {
        let settings = self.settings;
        let path = publication::folder(&settings.vardir, name)?.join(DOCUMENT);
        let checksum = publication::checksum_in(&read_at_most(MAX_CHECKSUM, self.open(name, CHECKSUM)?)?);
        let kept = if_exists(fs::read(&path))?.unwrap_or_default();
        let known = Statement::verified(&kept, name, settings);
        if sha256(&kept) == checksum {
            return Ok(Partial { name: name.clone(), bundle: known?.into_bundle(settings)?, checksum });
        }
        let document = read_at_most(MAX_DOCUMENT, self.open(name, DOCUMENT)?)?;
        ensure!(sha256(&document) == checksum, "it does not match its checksum");
        let statement = Statement::verified(&document, name, settings)?;
        let (offered, oldest) = (statement.published, known.map(|known| known.published).unwrap_or_default());
        ensure!(offered >= oldest, "it was published at {offered}, and this node already has one from {oldest}");
        let bundle = statement.into_bundle(settings)?;
        disk::write(&path, document, PRIVATE)?;
        run.log(Level::Info, format!("Downloaded the configuration `{name}`, published at {offered:.0}"));
        Ok(Partial { name: name.clone(), bundle, checksum })
    }

    /// The signed listing has each file's checksum, so the files need no signatures of their own.
    fn install(&self, listing: &Listing, partials: &[Partial]) -> Result<Tree> {
        let owners = partials.iter().flat_map(|it| it.bundle.listing.blobs().map(|blob| (blob, &it.name)));
        let owners: Map<_, _> = owners.collect();
        let store = Store::new(self.settings);
        let mut installation = store.begin(listing)?;
        for blob in installation.missing() {
            let name = owners.get(&blob).context("a file belongs to no configuration")?;
            let content = self.open(name, &format!("{FILES}/{}", blob.sha256));
            let received = content.and_then(|mut content| installation.receive(&blob, &mut content));
            received.with_context(|| format!("the configuration `{name}`"))?;
        }
        let tree = installation.finish()?;
        store.prune(&Documents::new(self.settings), &[&tree])?;
        Ok(tree)
    }

    fn open(&self, name: &str, file: &str) -> Result<Box<dyn Read>> {
        ensure!(publication::is_part(file), "`{file}` is not part of a configuration");
        Ok(match &self.settings.configuration_share {
            Some(share) => Box::new(open_shared(&publication::folder(share, name)?.join(file))?),
            None => Box::new(self.client.configuration(name, file)?),
        })
    }
}

/// Opening a pipe would wait for ever.
fn open_shared(path: &Path) -> Result<File> {
    let open = || {
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        Ok(File::open(path)?)
    };
    open().with_context(|| format!("could not read {}", path.display()))
}
