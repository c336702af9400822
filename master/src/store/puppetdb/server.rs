//! What a Puppet Server that has not been replaced yet knows of its nodes: its signed certificates, and its PuppetDB.

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;
use kukla_compiler::Compiled;
use kukla_model::catalog::{Catalog, Edge, Resource, reference};
use kukla_model::settings::Settings;
use kukla_model::value::Key;
use kukla_model::{Hash, Map, Str, Value, oids};
use kukla_system::disk;
use serde::Deserialize;
use serde_json::json;

use super::{ExportRow, PuppetDb, wire};
use crate::ca::pem_files;
use crate::fleet::{NodeRecord, SentFacts};
use crate::x509::{Certificate, check_name};

pub struct PuppetServer {
    settings: Arc<Settings>,
    puppetdb: Option<PuppetDb>,
    oids: oids::Names,
}

#[derive(Deserialize)]
struct Named {
    certname: Str,
}

#[derive(Deserialize)]
struct InventoryRow {
    certname: Str,
    environment: Option<Str>,
    timestamp: Timestamp,
    facts: Hash,
}

#[derive(Deserialize)]
struct CatalogRow {
    resources: Rows<Resource>,
    edges: Rows<EdgeRow>,
}

#[derive(Deserialize)]
struct Rows<T> {
    data: Option<Vec<T>>,
}

#[derive(Deserialize)]
struct EdgeRow {
    source_type: Str,
    source_title: Str,
    target_type: Str,
    target_title: Str,
    relationship: Str,
}

impl PuppetServer {
    /// `None` where these settings lead neither to certificates nor to a PuppetDB.
    pub fn find(settings: &Arc<Settings>) -> Result<Option<Self>> {
        let puppetdb = PuppetDb::configured(settings)?;
        if puppetdb.is_none() && !settings.signeddir.is_dir() {
            return Ok(None);
        }
        let oids = oids::Names::load(&settings.trusted_oid_mapping_file)?;
        Ok(Some(Self { settings: settings.clone(), puppetdb, oids }))
    }

    pub fn has_puppetdb(&self) -> bool {
        self.puppetdb.is_some()
    }

    /// Those that PuppetDB has facts of, by name.
    pub fn nodes(&self) -> Result<Vec<Str>> {
        let mut rows: Vec<Named> = self.puppetdb()?.ask(&json!(["from", "inventory", ["extract", "certname"]]))?;
        rows.sort_by(|a, b| a.certname.cmp(&b.certname));
        Ok(rows.into_iter().map(|row| row.certname).collect())
    }

    pub fn certified(&self) -> Result<Vec<Str>> {
        let files = pem_files(&self.settings.signeddir)?;
        Ok(files.iter().filter_map(|path| Some(path.file_stem()?.to_str()?.into())).collect())
    }

    /// Those of a node's signed certificate. A compile server that is not the CA has none.
    pub fn extensions(&self, node: &str) -> Result<Option<Hash>> {
        let path = self.settings.signeddir.join(format!("{node}.pem"));
        let Some(pem) = check_name(node).map_or(Ok(None), |()| disk::read(&path))? else { return Ok(None) };
        let certificate = Certificate::from_pem(&pem).with_context(|| path.display().to_string())?;
        Ok(Some(certificate.subject.trusted(&self.oids).extensions))
    }

    pub fn records(&self, nodes: &[Str]) -> Result<Vec<NodeRecord>> {
        let query = json!(["from", "inventory", ["in", "certname", ["array", nodes]]]);
        let rows: Vec<InventoryRow> = self.puppetdb()?.ask(&query)?;
        let mut rows: Map<Str, InventoryRow> = rows.into_iter().map(|row| (row.certname.clone(), row)).collect();
        let record = |node: &Str| {
            let mut record = NodeRecord { extensions: self.extensions(node)?, ..NodeRecord::default() };
            if let Some(InventoryRow { environment, timestamp, mut facts, .. }) = rows.swap_remove(node) {
                let trusted = facts.shift_remove(&Key("trusted"));
                record.extensions = record.extensions.or_else(|| trusted?.get("extensions")?.as_hash().cloned());
                let environment = environment.unwrap_or_else(|| self.settings.environment.clone());
                record.facts = Some(SentFacts { values: facts.into(), environment, time: timestamp });
            }
            Ok(record)
        };
        nodes.iter().map(record).collect()
    }

    pub fn exports(&self) -> Result<Map<Str, Vec<Resource>>> {
        let rows: Vec<ExportRow> = self.puppetdb()?.ask(&json!(["from", "resources", ["=", "exported", true]]))?;
        let mut exports = Map::<Str, Vec<Resource>>::default();
        for ExportRow { certname, resource } in rows {
            exports.entry(certname).or_default().push(resource);
        }
        exports.sort_unstable_keys();
        Ok(exports)
    }

    pub fn query(&self, query: &Value) -> Result<Value> {
        self.puppetdb()?.query(query)
    }

    /// The last one that the node got.
    pub fn catalog(&self, node: &str) -> Result<Compiled> {
        let mut rows: Vec<CatalogRow> = self.puppetdb()?.ask(&json!(["from", "catalogs", ["=", "certname", node]]))?;
        let CatalogRow { resources, edges } = rows.pop().context("PuppetDB has no catalog of this node")?;
        let containment = edges.data.into_iter().flatten().filter(|edge| edge.relationship == "contains").map(|it| {
            let [source, target] = [(it.source_type, it.source_title), (it.target_type, it.target_title)];
            Edge { source: reference(&source.0, &source.1), target: reference(&target.0, &target.1) }
        });
        Ok(sorted(resources.data.unwrap_or_default(), containment.collect()))
    }

    fn puppetdb(&self) -> Result<&PuppetDb> {
        self.puppetdb.as_ref().with_context(|| format!("{} has no puppetdb.conf", self.settings.confdir.display()))
    }
}

/// What [`PuppetServer::catalog`] would give, had this been stored.
pub fn as_in_puppetdb(compiled: &Compiled) -> Compiled {
    let mut resources = wire::resources(compiled);
    let named = |end: wire::Name| reference(end.type_name, end.title);
    let edges = wire::edges(&compiled.catalog.edges, &resources).into_iter().filter(|it| it.relationship == "contains");
    let containment = edges.map(|edge| Edge { source: named(edge.source), target: named(edge.target) }).collect();
    for resource in &mut resources {
        resource.sensitive_parameters.clear();
    }
    sorted(resources, containment)
}

/// PuppetDB keeps no order.
fn sorted(mut resources: Vec<Resource>, edges: Vec<Edge>) -> Compiled {
    resources.sort_by(|a, b| (&a.type_name, &a.title).cmp(&(&b.type_name, &b.title)));
    let (exports, resources) = resources.into_iter().partition(|resource| resource.exported);
    Compiled { catalog: Catalog { resources, edges, ..Catalog::default() }, exports, profile: None }
}
