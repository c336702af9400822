//! What can be queried, the fields of each, and where in the database they are.

use anyhow::{Context, Result};

use super::made::{self, Maker};
use crate::store::index::Part;
use Kind::{Boolean, Json, List, Number, Path, Text, Time};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entity {
    Nodes,
    Inventory,
    Factsets,
    Facts,
    FactContents,
    FactPaths,
    FactNames,
    Catalogs,
    Resources,
    Edges,
    Reports,
    Events,
    Environments,
    Producers,
    /// Resources without their nodes. It has no name in queries.
    DistinctResources,
}

const NAMES: [(&str, Entity); 14] = [
    ("nodes", Entity::Nodes),
    ("inventory", Entity::Inventory),
    ("factsets", Entity::Factsets),
    ("facts", Entity::Facts),
    ("fact_contents", Entity::FactContents),
    ("fact_paths", Entity::FactPaths),
    ("fact_names", Entity::FactNames),
    ("catalogs", Entity::Catalogs),
    ("resources", Entity::Resources),
    ("edges", Entity::Edges),
    ("reports", Entity::Reports),
    ("events", Entity::Events),
    ("environments", Entity::Environments),
    ("producers", Entity::Producers),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    /// In SQL, a condition.
    Boolean,
    /// In SQL, milliseconds since 1970.
    Time,
    /// Of texts. A condition holds if it holds for any of them.
    List,
    /// Of keys and indices.
    Path,
    Json,
}

pub struct Definition {
    pub name: &'static str,
    pub kind: Kind,
    pub source: Source,
    /// Whether a query with no projection gives it.
    pub is_listed: bool,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// An expression of SQL.
    Column(&'static str),
    /// A part of one of the many rows that a node gives.
    Item(usize),
    /// The node's facts, below this path.
    Facts(&'static [&'static str]),
    /// Made from the node's name and these expressions.
    Made(Maker, &'static [&'static str]),
}

const fn column(name: &'static str, kind: Kind, sql: &'static str) -> Definition {
    Definition { name, kind, source: Source::Column(sql), is_listed: true }
}

const fn from(name: &'static str, kind: Kind, source: Source) -> Definition {
    Definition { name, kind, source, is_listed: true }
}

const fn unlisted(definition: Definition) -> Definition {
    Definition { is_listed: false, ..definition }
}

const NODE: Definition = column("certname", Text, "n.name");
const FACTS_ENVIRONMENT: Definition = column("environment", Text, "n.facts_environment");
const FACTS_TIME: Definition = column("timestamp", Time, "n.facts_time / 1000");
const CATALOG_ENVIRONMENT: Definition = column("environment", Text, "n.catalog_environment");
/// A retired node has no facts and no catalog.
const ACTIVE: Definition = unlisted(column("node_state", Text, "CAST('active' AS TEXT)"));
const REPORT_STATE: Definition = unlisted(column(
    "node_state",
    Text,
    "CASE WHEN r.node IN (SELECT name FROM nodes WHERE retired < last_heard) THEN 'active' ELSE 'inactive' END",
));
/// As in PuppetDB's open edition.
const CORRECTIVE: Definition = column("corrective_change", Boolean, "CAST(NULL AS BOOLEAN)");
const REPORT_DOCUMENT: &[&str] = &["r.redacted_logs", "r.id", "(SELECT report FROM reports WHERE id = r.id)"];

/// `certname` is first wherever it is.
const NODES: &[Definition] = &[
    NODE,
    column("deactivated", Time, "CASE WHEN n.retired >= n.last_heard THEN n.retired / 1000 END"),
    column("expired", Time, "CAST(NULL AS BIGINT)"),
    column("facts_timestamp", Time, "n.facts_time / 1000"),
    column("facts_environment", Text, "n.facts_environment"),
    column("catalog_timestamp", Time, "n.catalog_time / 1000"),
    column("catalog_environment", Text, "n.catalog_environment"),
    column("report_timestamp", Time, "l.end_time"),
    column("report_environment", Text, "l.environment"),
    column("latest_report_hash", Text, "l.id"),
    column("latest_report_status", Text, "l.status"),
    column("latest_report_job_id", Text, "l.job_id"),
    column("latest_report_noop", Boolean, "l.noop = 1"),
    column("latest_report_noop_pending", Boolean, "l.noop_pending = 1"),
    column("latest_report_corrective_change", Boolean, "l.corrective_change = 1"),
    column("cached_catalog_status", Text, "l.cached_catalog_status"),
    unlisted(column("node_state", Text, "CASE WHEN n.retired < n.last_heard THEN 'active' ELSE 'inactive' END")),
    unlisted(from("facts", Json, Source::Facts(&[]))),
];
const INVENTORY: &[Definition] = &[
    NODE,
    FACTS_TIME,
    FACTS_ENVIRONMENT,
    from("facts", Json, Source::Facts(&[])),
    from("trusted", Json, Source::Facts(&["trusted"])),
    ACTIVE,
];
const FACTSETS: &[Definition] = &[
    NODE,
    FACTS_TIME,
    FACTS_ENVIRONMENT,
    column("producer_timestamp", Time, "n.facts_time / 1000"),
    column("producer", Text, "n.facts_producer"),
    from("hash", Text, Source::Made(made::factset_hash, &[])),
    from("facts", Json, Source::Made(made::factset, &[])),
    ACTIVE,
];
const FACT_NAME: Definition = from("name", Text, Source::Item(0));
const FACT_VALUE: Definition = from("value", Json, Source::Item(1));
const FACT_PATH: Definition = from("path", Path, Source::Item(2));
const FACTS: &[Definition] = &[NODE, FACTS_ENVIRONMENT, FACT_NAME, FACT_VALUE, ACTIVE];
const FACT_CONTENTS: &[Definition] = &[NODE, FACTS_ENVIRONMENT, FACT_NAME, FACT_PATH, FACT_VALUE, ACTIVE];
const FACT_PATHS: &[Definition] =
    &[FACT_NAME, FACT_PATH, from("type", Text, Source::Item(1)), unlisted(from("depth", Number, Source::Item(3)))];
const CATALOGS: &[Definition] = &[
    NODE,
    CATALOG_ENVIRONMENT,
    from("version", Text, Source::Made(made::catalog_version, &[])),
    from("catalog_uuid", Text, Source::Made(made::catalog_uuid, &[])),
    from("code_id", Text, Source::Made(made::code_id, &[])),
    column("transaction_uuid", Text, "n.catalog_transaction"),
    column("job_id", Text, "CAST(NULL AS TEXT)"),
    column("producer_timestamp", Time, "n.catalog_time / 1000"),
    column("producer", Text, "n.catalog_producer"),
    from("hash", Text, Source::Made(made::catalog_hash, &[])),
    from("resources", Json, Source::Made(made::resources, &[])),
    from("edges", Json, Source::Made(made::edges, &[])),
    ACTIVE,
];
const RESOURCES: &[Definition] = &[
    column("certname", Text, "m.node"),
    CATALOG_ENVIRONMENT,
    column("resource", Text, "r.hash"),
    column("type", Text, "r.type"),
    column("title", Text, "r.title"),
    column("tags", List, "r.tags"),
    column("exported", Boolean, "r.exported = 1"),
    column("file", Text, "r.file"),
    column("line", Number, "r.line"),
    column("parameters", Json, "r.parameters"),
    unlisted(column("tag", List, "r.tags")),
    unlisted(column(ID, Number, "r.id")),
    ACTIVE,
];
const EDGES: &[Definition] = &[
    NODE,
    from("relationship", Text, Source::Item(0)),
    from("source_type", Text, Source::Item(1)),
    from("source_title", Text, Source::Item(2)),
    from("target_type", Text, Source::Item(3)),
    from("target_title", Text, Source::Item(4)),
    ACTIVE,
];
const REPORTS: &[Definition] = &[
    column("certname", Text, "r.node"),
    column("hash", Text, "r.id"),
    column("environment", Text, "r.environment"),
    column("status", Text, "r.status"),
    column("noop", Boolean, "r.noop = 1"),
    column("noop_pending", Boolean, "r.noop_pending = 1"),
    CORRECTIVE,
    column("start_time", Time, "r.start_time"),
    column("end_time", Time, "r.end_time"),
    column("receive_time", Time, "r.received"),
    column("producer_timestamp", Time, "r.received"),
    column("producer", Text, "r.producer"),
    column("puppet_version", Text, "r.puppet_version"),
    column("report_format", Number, "r.report_format"),
    column("configuration_version", Text, "r.configuration_version"),
    column("transaction_uuid", Text, "r.transaction_uuid"),
    column("catalog_uuid", Text, "r.catalog_uuid"),
    column("code_id", Text, "r.code_id"),
    column("job_id", Text, "r.job_id"),
    column("cached_catalog_status", Text, "r.cached_catalog_status"),
    column("type", Text, "CAST('agent' AS TEXT)"),
    from("metrics", Json, Source::Made(made::metrics, REPORT_DOCUMENT)),
    from("logs", Json, Source::Made(made::logs, REPORT_DOCUMENT)),
    from("resource_events", Json, Source::Made(made::events, &["r.id", "r.events"])),
    unlisted(column("latest_report?", Boolean, "r.id IN (SELECT id FROM latest_reports)")),
    REPORT_STATE,
];
const EVENTS: &[Definition] = &[
    column("certname", Text, "r.node"),
    column("report", Text, "r.id"),
    column("environment", Text, "r.environment"),
    column("configuration_version", Text, "r.configuration_version"),
    column("run_start_time", Time, "r.start_time"),
    column("run_end_time", Time, "r.end_time"),
    column("report_receive_time", Time, "r.received"),
    column("status", Text, "e.status"),
    column("timestamp", Time, "e.time"),
    column("resource_type", Text, "e.resource_type"),
    column("resource_title", Text, "e.resource_title"),
    column("property", Text, "e.property"),
    column("name", Text, "e.name"),
    column("old_value", Text, "e.old_value"),
    column("new_value", Text, "e.new_value"),
    column("message", Text, "e.message"),
    column("file", Text, "e.file"),
    column("line", Number, "e.line"),
    column("containment_path", List, "e.containment_path"),
    column("containing_class", Text, "e.containing_class"),
    CORRECTIVE,
    unlisted(column("latest_report?", Boolean, "e.report IN (SELECT id FROM latest_reports WHERE events > 0)")),
    unlisted(column(ID, Text, "e.report || ' ' || CAST(e.position AS TEXT)")),
    REPORT_STATE,
];
const NAME_ALONE: &[Definition] = &[column("name", Text, "x.name")];

/// The field that tells a row from every other.
pub const ID: &str = "_id";

impl Entity {
    pub fn named(name: &str) -> Result<Self> {
        let name = name.replace('-', "_");
        NAMES.iter().find(|(known, _)| *known == name).map(|(_, entity)| *entity).with_context(|| {
            format!("`{name}` is not supported; the entities are {}", NAMES.map(|(name, _)| name).join(", "))
        })
    }

    pub fn fields(self) -> &'static [Definition] {
        match self {
            Self::Nodes => NODES,
            Self::Inventory => INVENTORY,
            Self::Factsets => FACTSETS,
            Self::Facts => FACTS,
            Self::FactContents => FACT_CONTENTS,
            Self::FactPaths => FACT_PATHS,
            Self::Catalogs => CATALOGS,
            Self::Resources | Self::DistinctResources => RESOURCES,
            Self::Edges => EDGES,
            Self::Reports => REPORTS,
            Self::Events => EVENTS,
            Self::FactNames | Self::Environments | Self::Producers => NAME_ALONE,
        }
    }

    pub fn has(self, name: &str) -> bool {
        self.fields().iter().any(|field| field.name == name)
    }

    /// The place of a field among them.
    pub fn slot(self, name: &str) -> Result<usize> {
        self.fields().iter().position(|field| field.name == name).with_context(|| {
            let names: Vec<_> = self.fields().iter().filter(|field| field.is_listed).map(|field| field.name).collect();
            format!("`{name}` is not a supported field here; those are {}", names.join(", "))
        })
    }

    /// Whether a row of the database gives many rows of the answer.
    pub fn has_items(self) -> bool {
        matches!(self, Self::Facts | Self::FactContents | Self::FactPaths | Self::Edges)
    }

    /// The parts of the index that it is read from, besides those of single fields.
    pub fn parts(self) -> &'static [Part] {
        match self {
            Self::Nodes => &[],
            Self::Catalogs | Self::Resources | Self::DistinctResources | Self::Edges => &[Part::Catalogs],
            // Reports hide the secrets that catalogs have.
            Self::Reports | Self::Events => &[Part::Catalogs, Part::LatestReports, Part::Reports],
            Self::Environments | Self::Producers => &[Part::Catalogs, Part::LatestReports],
            _ => &[Part::Facts],
        }
    }

    /// The fields that an implicit subquery compares: these, and the other entity's.
    pub fn link(self, other: Self) -> Option<(&'static [&'static str], &'static [&'static str])> {
        let link: (&[_], &[_]) = match (self, other) {
            (Self::Environments, _) => (&["name"], &["environment"]),
            (_, Self::Environments) => (&["environment"], &["name"]),
            (Self::Producers, _) => (&["name"], &["producer"]),
            (_, Self::Producers) => (&["producer"], &["name"]),
            (Self::Facts, Self::FactContents) | (Self::FactContents, Self::Facts) => {
                (&["certname", "name"], &["certname", "name"])
            }
            (Self::FactPaths, Self::Facts) => (&["name"], &["name"]),
            (Self::FactPaths, Self::FactContents) => (&["path"], &["path"]),
            (Self::Reports, Self::Events) => (&["hash"], &["report"]),
            (Self::Events, Self::Reports) => (&["report"], &["hash"]),
            _ => (&["certname"], &["certname"]),
        };
        (self.has(link.0[0]) && other.has(link.1[0])).then_some(link)
    }
}
