//! Writes what is known of the nodes as files, from which a preview elsewhere gives the same result.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kukla_compiler::loader::Site;
use kukla_compiler::redaction::Redactor;
use kukla_compiler::{Options, StandIns, compile};
use kukla_master::fleet::{NodeRecord, SentFacts};
use kukla_master::store::{Answered, Assignment, StandIn, shared_settings};
use kukla_model::facts::Facts;
use kukla_model::settings::Settings;
use kukla_system::disk::{self, PRIVATE};

use super::master_data::WithoutSecrets;
use super::{Fleet, KnownNode, NodeInputs, require_site};
use crate::text::count;

const FACTS: &str = "facts";
const INVENTORY: &str = "inventory.json";

/// The folder of facts and the inventory, if this folder is an export.
pub fn parts_of(folder: &Path) -> Option<[PathBuf; 2]> {
    Some([FACTS, INVENTORY].map(|name| folder.join(name))).filter(|[facts, file]| facts.is_dir() && file.is_file())
}

impl Fleet {
    /// Fills a new folder, or replaces an earlier export. Returns the number of nodes.
    pub fn export(&self, folder: &Path) -> Result<usize> {
        let held = disk::list(folder)?;
        let is_free = held.is_empty() || parts_of(folder).is_some_and(|parts| held == parts);
        ensure!(is_free, "{} holds other files; name a new folder, or one that was exported to", folder.display());
        let batch = self.batch(&[])?;
        let source = self.master_data.source()?.context("there is no store here")?;
        let exports = self.settings.storeconfigs.then(|| source.exports()).transpose()?;
        let mut inventory = StandIn::default();
        inventory.exports = exports.map(|mut by_node| {
            for exports in by_node.values_mut() {
                let redactor = Redactor::new(&*exports);
                *exports = exports.iter().map(|export| redactor.resource(export)).collect();
            }
            by_node
        });
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let (site, staged) = (self.site()?.unversioned(), tempfile::TempDir::with_prefix_in(".facts-", folder)?);
        let mut outcomes = Vec::new();
        let export = |known: &KnownNode| self.export_node(known, &site, staged.path());
        batch.run(export, |known, outcome| outcomes.push((known.name.clone(), outcome)))?;
        let mut uncompiled = 0;
        for (name, outcome) in outcomes {
            let (NodeRecord { extensions, assignment, .. }, has_compiled) = outcome.with_context(|| name.clone())?;
            inventory.extensions.extend(extensions.map(|it| (name.clone(), it)));
            inventory.nodes.extend(assignment.map(|it| (name, it)));
            uncompiled += usize::from(!has_compiled);
        }
        if uncompiled > 0 {
            tracing::warn!("{} did not compile here, so their queries may be missing", count(uncompiled, "node"));
        }
        let has_code = |it: &&Arc<_>| require_site(it).is_ok();
        inventory.settings =
            shared_settings(&self.settings, site.loaded().iter().find(has_code).map(|it| it.dialect()));
        inventory.server_facts = self.master_data.server_facts().clone();
        let hide = |it: Answered| Answered { answer: Redactor::default().value(&it.answer), ..it };
        inventory.queries = self.master_data.answered().into_iter().map(hide).collect();
        inventory.queries.sort_by_cached_key(|it| kukla_compiler::values::literal(&it.query));
        disk::write(&folder.join(INVENTORY), inventory.into_json()?, PRIVATE)?;
        if folder.join(FACTS).exists() {
            std::fs::remove_dir_all(folder.join(FACTS))?;
        }
        std::fs::rename(staged.path(), folder.join(FACTS))?;
        Ok(batch.nodes.len())
    }

    /// Writes the facts, and gives the rest. Only a compile can tell which queries the node's code makes.
    fn export_node(&self, known: &KnownNode, site: &Site, folder: &Path) -> Result<(NodeRecord, bool)> {
        ensure!(!known.name.contains('/') && !known.name.starts_with('.'), "no file can have this name");
        let inputs = self.inputs(known)?;
        let record = inputs.record(&self.settings).without_secrets();
        let values = record.facts.as_ref().map(|facts| facts.values.clone()).unwrap_or_default();
        let facts = Facts { name: known.name.clone(), values: values.clone(), timestamp: None, expiration: None };
        disk::write_unsynced(
            &folder.join(format!("{}.json", known.name)),
            serde_json::to_vec_pretty(&facts)?,
            PRIVATE,
        )?;
        let mut shown = NodeInputs { assignment: record.assignment.clone(), ..inputs };
        shown.node.facts = values;
        let attempt = || {
            let classified = shown.classified(site.settings())?;
            let environment = site.environment(&classified.environment)?;
            require_site(&environment)?;
            let (inventory, stand_ins) = (Arc::new(WithoutSecrets(self.master_data.clone())), StandIns::default());
            let (inventory, stand_ins) = (Some(inventory as _), Some(&stand_ins));
            let options = Options { inventory, stand_ins, messages: Some(&|_| {}), ..Options::default() };
            anyhow::Ok(compile(&environment, &classified.node, options)?)
        };
        let has_compiled = attempt().is_ok();
        Ok((NodeRecord { facts: None, ..record }, has_compiled))
    }
}

impl NodeInputs {
    fn record(&self, settings: &Settings) -> NodeRecord {
        let assign = || {
            let mut trusted = self.node.trusted.clone();
            let classification = trusted.complete(settings).map_err(Into::into).and_then(|()| self.classify(settings));
            Assignment::of(classification, trusted.external)
        };
        let (values, environment) = (self.node.facts.clone(), self.asks_for.clone());
        NodeRecord {
            facts: Some(SentFacts { values, environment, time: Default::default() }),
            extensions: self.has_certificate().then(|| self.node.trusted.extensions.clone()),
            assignment: Some(self.assignment.clone().unwrap_or_else(assign)),
        }
    }
}
