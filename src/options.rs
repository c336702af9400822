//! Options that several commands share.

use std::path::PathBuf;

use anyhow::Result;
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
