//! Options that several commands share.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use kukla_compiler::loader::Site;
use kukla_master::fleet::{Question, Records};
use kukla_master::remote;
use kukla_master::store::Store;
use kukla_model::settings::{Dialect, Settings};
use kukla_preview::inputs::{Fleet, Given, parse_override};
use kukla_preview::structure::Selection;

#[derive(Clone, clap::Args)]
pub struct NodeOptions {
    /// Facts as JSON or YAML, bare or as `{name, values}`, or a folder of such files named after their nodes; by
    /// default, the master's store, then this machine
    #[arg(long, value_name = "PATH")]
    facts: Option<PathBuf>,
    /// Set a fact; dots dig into it, as in os.family=RedHat
    #[arg(long = "fact", value_name = "NAME=VALUE", value_parser = parse_override)]
    overrides: Vec<(String, String)>,
    /// Certificate extensions, exported resources and query results, in place of the store's
    #[arg(long, value_name = "FILE")]
    inventory: Option<PathBuf>,
}

impl NodeOptions {
    pub fn open(self, settings: Settings) -> Result<Fleet> {
        Fleet::open(settings, Given { facts: self.facts, overrides: self.overrides, inventory: self.inventory })
    }
}

/// Whose store a question about the fleet goes to.
#[derive(Clone, clap::Args)]
pub struct StoreOptions {
    /// Ask a running master, with this machine's certificate, which must be an administrator's
    #[arg(long, value_name = "HOST[:PORT]")]
    master: Option<String>,
}

impl StoreOptions {
    pub fn ask<Q: Question>(&self, settings: &Arc<Settings>, question: &Q) -> Result<Q::Answer> {
        if let Some(master) = &self.master {
            return remote::ask(settings, master, question);
        }
        let none =
            || format!("{} has no store yet; `--master HOST` asks a master elsewhere", settings.confdir.display());
        let store = &Store::open_existing(settings)?.with_context(none)?;
        let site = &Site::once(settings.clone());
        question.answer(&Records { store, site, server_facts: &kukla_agent::facts::of_server() })
    }
}

#[derive(Clone, clap::Args)]
pub struct Filters {
    /// Only resources of this type
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<String>,
    /// Only what is in this class or in its namespace
    #[arg(long = "class", value_name = "CLASS")]
    classes: Vec<String>,
    /// Only resources with this tag
    #[arg(long = "tag", value_name = "TAG")]
    tagged: Vec<String>,
}

impl From<Filters> for Selection {
    fn from(Filters { types, classes, tagged }: Filters) -> Self {
        Self { types, classes, tagged }
    }
}

/// A version of Puppet that a site can move to.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Upgrade {
    #[value(name = "7")]
    Seven,
    #[value(name = "8")]
    Eight,
}

impl From<Upgrade> for Dialect {
    fn from(upgrade: Upgrade) -> Self {
        match upgrade {
            Upgrade::Seven => Self::Seven,
            Upgrade::Eight => Self::Eight,
        }
    }
}
