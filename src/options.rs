//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use kukla_master::deploy::Code;
use kukla_master::fleet::{Filter, Question, Records, Term};
use kukla_master::remote;
use kukla_master::store::Store;
use kukla_model::Str;
use kukla_model::settings::{Dialect, Settings};
use kukla_preview::inputs::{Asked, Fleet, Given, parse_override};
use kukla_preview::structure::Selection;
use kukla_system::batches::Batches;

use crate::views::Format;

/// What is known of the nodes.
#[derive(Clone, clap::Args)]
pub struct NodeOptions {
    #[command(flatten)]
    files: FileOptions,
    #[command(flatten)]
    source: SourceOptions,
}

#[derive(Clone, clap::Args)]
pub struct FileOptions {
    /// Facts as JSON or YAML, bare or as `{name, values}`, a folder of such files named after their nodes, or what
    /// `node export` wrote; by default, the master's store, then PuppetDB, then this machine
    #[arg(long, value_name = "PATH")]
    facts: Option<PathBuf>,
    /// Set a fact; dots dig into it, as in os.family=RedHat
    #[arg(long = "fact", value_name = "NAME=VALUE", value_parser = parse_override)]
    overrides: Vec<(String, String)>,
    /// Certificate extensions, classification, exported resources and query results, in place of the master's
    #[arg(long, value_name = "FILE")]
    inventory: Option<PathBuf>,
}

#[derive(Clone, clap::Args)]
pub struct SourceOptions {
    /// Ask a running master what it knows of the nodes
    #[arg(long, value_name = "HOST[:PORT]")]
    master: Option<String>,
    /// What `ca reader` made; by default, this machine's certificate, which must then be an administrator's
    #[arg(long, value_name = "FILE", requires = "master")]
    credential: Option<PathBuf>,
}

impl NodeOptions {
    pub fn open(self, settings: Settings) -> Result<Fleet> {
        Fleet::open(settings, self.into())
    }

    /// Takes out a master that is to be asked as an administrator, with nothing that only a compile here can use.
    pub fn take_master(&mut self) -> Option<String> {
        self.source.master.take_if(|_| self.source.credential.is_none() && self.files.inventory.is_none())
    }
}

impl From<NodeOptions> for Given {
    fn from(NodeOptions { files, source }: NodeOptions) -> Self {
        Self { source: source.into(), ..files.into() }
    }
}

impl From<FileOptions> for Given {
    fn from(FileOptions { facts, overrides, inventory }: FileOptions) -> Self {
        Self { facts, overrides, inventory, source: Asked::ThisMachine }
    }
}

impl From<SourceOptions> for Asked {
    fn from(SourceOptions { master, credential }: SourceOptions) -> Self {
        master.map_or(Self::ThisMachine, |address| Self::Master { address, credential })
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
    pub fn master(&self) -> Option<&str> {
        self.master.as_deref()
    }

    /// The nodes that a term finds, by name. It is an error if there are none.
    pub fn names(&self, settings: &Arc<Settings>, term: Term) -> Result<Vec<Str>> {
        let none = match &term {
            Term::Name(pattern) => format!("no node's name matches `{pattern}`"),
            _ => "the query finds no node".into(),
        };
        let found = self.ask(settings, &Filter { states: Vec::new(), terms: vec![term] })?;
        ensure!(!found.is_empty(), none);
        Ok(found.into_iter().map(|node| node.name).sorted().collect())
    }

    pub fn ask<Q: Question>(&self, settings: &Arc<Settings>, question: &Q) -> Result<Q::Answer> {
        let store = &match remote::Way::choose(settings, self.master.as_deref(), || Store::open_existing(settings))? {
            remote::Way::Local(store) => store,
            remote::Way::Master(master) => return remote::ask(settings, &master, question),
        };
        let code = &Code::of_command(store);
        question.answer(&Records { store, code, server_facts: &kukla_agent::facts::of_server() })
    }
}

/// How a command goes through many machines, and tells how they fared.
#[derive(Clone, clap::Args)]
pub struct RolloutOptions {
    /// Go in batches of this size, and stop after a batch with failures
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZeroUsize>,
    /// How many may fail before the batches stop
    #[arg(long, value_name = "N", default_value = "0", requires = "batch_size")]
    max_failures: usize,
    /// Exit with 2 for changes, 4 for failures, and 6 for both
    #[arg(long)]
    detailed_exitcodes: bool,
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
}

impl RolloutOptions {
    pub fn batches(&self) -> Batches {
        Batches { size: self.batch_size, max_failures: self.max_failures }
    }

    pub fn exit_code(&self, detailed_codes: impl Iterator<Item = u8>) -> ExitCode {
        let code = detailed_codes.fold(0, |all, code| all | code);
        if self.detailed_exitcodes { code } else { u8::from(code >= 4) }.into()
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
