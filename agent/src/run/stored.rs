//! Runs of a document that the node already has.

use anyhow::{Context, Result};
use kukla_model::report::{Level, Report};

use super::{Agent, Means, Run, signals};
use crate::client::Client;
use crate::documents::{Document, Documents, Origin, Slot};
use crate::facts;
use crate::files::ModuleFiles;
use crate::plugins::Plugins;
use crate::transaction::{FileServer, Terminal};

const NO_DOCUMENT: &str = "this node has no document";

impl Agent {
    /// Reports how the machine differs from its standing document, and changes nothing.
    pub fn test_document(&self) -> Result<Report> {
        let (_, document) = Documents::new(&self.settings).standing()?.context(NO_DOCUMENT)?;
        self.by_hand(&document, |run, means| {
            run.test(&document.catalog, means);
            Ok(())
        })
    }

    /// Applies an older document, and holds it against newer ones.
    pub fn restore_document(&self, slot: Slot) -> Result<Report> {
        let documents = Documents::new(&self.settings);
        let document = documents.read(slot)?.with_context(|| format!("there is no {} document", slot.name()))?;
        self.by_hand(&document, |run, means| {
            if !self.settings.noop {
                documents.write(Slot::Held, &document)?;
            }
            run.apply(&document.catalog, means);
            Ok(())
        })
    }

    fn by_hand(&self, document: &Document, work: impl FnOnce(&mut Run, &Means) -> Result<()>) -> Result<Report> {
        signals::watch()?;
        let terminal = Terminal::new(&self.settings);
        let mut run = Run::begin(&self.settings, &terminal)?;
        self.with_means(&mut run, document, None, work)?;
        let report = run.finish();
        terminal.summarize(&report);
        Ok(report)
    }

    pub(super) fn enforce_standing(&self, run: &mut Run, client: Option<&Client>) -> Result<()> {
        let (slot, document) = Documents::new(&self.settings).standing()?.context(NO_DOCUMENT)?;
        self.enforce_stored(run, slot, &document, client)
    }

    pub(super) fn enforce_stored(
        &self,
        run: &mut Run,
        slot: Slot,
        document: &Document,
        client: Option<&Client>,
    ) -> Result<()> {
        run.log(Level::Notice, format!("Using the {} document, saved at {:.0}", slot.name(), document.saved));
        if slot == Slot::Backup && !self.settings.noop {
            Documents::new(&self.settings).write(Slot::Current, document)?;
        }
        self.with_means(run, document, client, |run, means| match slot {
            Slot::Pending => run.enforce(document, means),
            _ => {
                run.check_again(&document.catalog, means);
                Ok(())
            }
        })
    }

    /// A document's files and plugins are where it came from.
    pub(super) fn with_means(
        &self,
        run: &mut Run,
        document: &Document,
        client: Option<&Client>,
        work: impl FnOnce(&mut Run, &Means) -> Result<()>,
    ) -> Result<()> {
        let settings = &self.settings;
        let mut own_client = None;
        let (files, plugins): (&dyn FileServer, _) = match &document.origin {
            Origin::Local { modulepath } => {
                (&ModuleFiles::new(modulepath.clone()).with_mounts(settings), Plugins::on_path(settings, modulepath))
            }
            Origin::Bundle { tree } => (&tree.files(), tree.plugins(settings)),
            Origin::Master => {
                let client = match client {
                    Some(client) => client,
                    None => own_client.insert(Client::new(settings)?),
                };
                client.set_environment(&document.catalog.environment);
                (client, Plugins::synced(settings))
            }
        };
        let facts = &run.timed("fact_generation", || facts::Gathering::begin(settings, &plugins))?.so_far();
        work(run, &Means { facts, plugins: &plugins, files, deferred: &*(self.resolver)(settings, facts, &plugins) })
    }
}
