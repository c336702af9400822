//! What can be queried, and the fields of each.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use kukla_model::Value;

use super::field::{Field, Form};
use crate::store::{NodeState, Run, Stamp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entity {
    Nodes,
    Inventory,
    Facts,
    Resources,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    Boolean,
    Time,
    /// A condition holds if it holds for any of them.
    Tags,
    Json,
}

type Fields = &'static [(&'static str, Kind)];

#[rustfmt::skip]
const NODES: Fields = &[
    ("certname", Kind::Text), ("deactivated", Kind::Time), ("expired", Kind::Time),
    ("facts_timestamp", Kind::Time), ("facts_environment", Kind::Text),
    ("catalog_timestamp", Kind::Time), ("catalog_environment", Kind::Text),
    ("report_timestamp", Kind::Time), ("report_environment", Kind::Text),
    ("latest_report_hash", Kind::Text), ("latest_report_status", Kind::Text), ("latest_report_job_id", Kind::Text),
    ("latest_report_noop", Kind::Boolean), ("latest_report_noop_pending", Kind::Boolean),
    ("latest_report_corrective_change", Kind::Boolean), ("cached_catalog_status", Kind::Text),
];
#[rustfmt::skip]
const INVENTORY: Fields = &[
    ("certname", Kind::Text), ("timestamp", Kind::Time), ("environment", Kind::Text), ("facts", Kind::Json),
    ("trusted", Kind::Json),
];
const FACTS: Fields =
    &[("certname", Kind::Text), ("environment", Kind::Text), ("name", Kind::Text), ("value", Kind::Json)];
#[rustfmt::skip]
const RESOURCES: Fields = &[
    ("certname", Kind::Text), ("environment", Kind::Text), ("resource", Kind::Text), ("type", Kind::Text),
    ("title", Kind::Text), ("tags", Kind::Tags), ("exported", Kind::Boolean), ("file", Kind::Text),
    ("line", Kind::Number), ("parameters", Kind::Json),
];

impl Entity {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "nodes" => Self::Nodes,
            "inventory" => Self::Inventory,
            "facts" => Self::Facts,
            "resources" => Self::Resources,
            _ => bail!("`{name}` is not supported: only nodes, inventory, facts and resources can be queried"),
        })
    }

    pub fn field(self, name: &str) -> Result<(&'static str, Kind)> {
        let name = if name == "tag" && self == Self::Resources { "tags" } else { name };
        self.fields().iter().copied().find(|(known, _)| *known == name).with_context(|| {
            let names: Vec<_> = self.fields().iter().map(|(known, _)| *known).collect();
            format!("`{name}` is not a supported field here; those are {}", names.join(", "))
        })
    }

    /// Those of a query with no projection.
    pub fn all_fields(self) -> impl Iterator<Item = Field> {
        self.fields().iter().map(|&(root, kind)| Field {
            label: root.into(),
            root,
            kind,
            form: Form::Name,
            path: Vec::new(),
        })
    }

    /// The document that a node's rows come from.
    pub fn source(self, node: &NodeState) -> Option<&Stamp> {
        if self == Self::Resources { node.catalog.as_ref() } else { node.facts.as_ref() }
    }

    /// A field that is the same in all of a node's rows, and needs none of its documents.
    pub fn of_node(self, node: &NodeState, root: &str) -> Result<Value> {
        let environment = |stamp: Option<&Stamp>| stamp.map(|stamp| stamp.environment.clone()).into();
        Ok(match root {
            "certname" => node.name.clone().into(),
            "deactivated" | "expired" => Value::Undef,
            "environment" => environment(self.source(node)),
            "facts_environment" => environment(node.facts.as_ref()),
            "catalog_environment" => environment(node.catalog.as_ref()),
            "timestamp" | "facts_timestamp" => node.facts.as_ref().map(|stamp| time(stamp.time)).into(),
            "catalog_timestamp" => node.catalog.as_ref().map(|stamp| time(stamp.time)).into(),
            _ => node.last_run()?.map(|run| of_run(run, root)).into(),
        })
    }

    fn fields(self) -> Fields {
        [NODES, INVENTORY, FACTS, RESOURCES][self as usize]
    }
}

fn of_run(run: Run, root: &str) -> Value {
    match root {
        "report_timestamp" => time(run.received),
        "report_environment" => run.environment.into(),
        "latest_report_hash" => run.id.into(),
        "latest_report_status" => format!("{:?}", run.status).to_lowercase().into(),
        "latest_report_job_id" => run.job_id.into(),
        "latest_report_noop" => run.noop.into(),
        "latest_report_noop_pending" => run.noop_pending.into(),
        "latest_report_corrective_change" => run.corrective.into(),
        _ => run.cached_catalog_status.into(),
    }
}

/// As PuppetDB writes one. Such texts sort as their times do.
pub fn time(time: Timestamp) -> Value {
    format!("{time:.3}").into()
}
