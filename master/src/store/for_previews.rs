//! What the store gives to a compile that is not the master's.

use std::sync::Arc;

use anyhow::Result;
use kukla_compiler::redaction::Redactor;
use kukla_model::catalog::Resource;
use kukla_model::settings::Settings;
use kukla_model::{Map, Str, Value, oids};

use super::index::Part;
use super::{Store, packed};
use crate::fleet::{NodeRecord, SentFacts};
use crate::{ca, params, refusal};

impl Store {
    pub(crate) fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn nodes_with_facts(&self) -> Result<Vec<Str>> {
        Ok(self.nodes()?.into_iter().filter(|node| node.facts.is_some()).map(|node| node.name).collect())
    }

    /// The extensions are those of the certificate that the CA issued, or else of the one that came with the facts.
    pub fn record(&self, node: &str) -> Result<NodeRecord> {
        let stored = self.facts(node)?;
        let trusted = match ca::certified(&self.database, node)? {
            Some(subject) => Some(subject.trusted(&oids::Names::load(&self.settings.trusted_oid_mapping_file)?)),
            None => stored.as_ref().map(|facts| facts.trusted.clone()),
        };
        Ok(NodeRecord {
            facts: stored.map(|it| SentFacts { values: it.values, environment: it.environment, time: it.time }),
            extensions: trusted.map(|trusted| trusted.extensions),
            assignment: None,
        })
    }

    /// By node, for as many of the nodes after this name.
    pub(crate) fn exports_after(&self, node: &str, limit: usize) -> Result<Map<Str, Vec<Resource>>> {
        self.check_is_complete(None).map_err(|error| refusal!(CONFLICT, "{error}"))?;
        let query = "SELECT node, resources FROM exports
            WHERE node IN (SELECT DISTINCT node FROM exports WHERE node > $1 ORDER BY node LIMIT $2) ORDER BY node, type";
        let mut exports = Map::<Str, Vec<Resource>>::default();
        for row in self.database.read(|sql| sql.rows(query, params![node, limit]))? {
            exports.entry(row.get(0)?).or_default().extend(packed::read::<Vec<Resource>>(row.bytes(1)?)?);
        }
        Ok(exports)
    }

    /// Hides the secrets of the catalog that a node got last, even if that was only just now.
    pub(crate) fn current_redactor(&self, node: &str) -> Result<Redactor> {
        self.flush()?;
        let store = self.indexed()?;
        store.catch_up(&[Part::Catalogs])?;
        store.redactor(node)
    }

    /// As [`Self::search`], but never with a partial answer.
    pub(crate) fn search_whole(&self, query: &Value) -> Result<Value> {
        self.check_is_complete(None).map_err(|error| refusal!(CONFLICT, "{error}"))?;
        self.search(query)
    }
}
