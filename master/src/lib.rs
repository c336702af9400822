//! Serves catalogs, files and certificates over TLS.
//!
//! `server` accepts connections, and `routes` authorises each request and turns it into a call. Everything below
//! those two is synchronous, and runs off the I/O threads by way of `queue`.

pub mod ca;
mod catalog;
mod client;
pub mod config;
mod dashboard;
pub mod db;
pub mod deploy;
mod fact_reads;
mod files;
pub mod fleet;
mod identity;
mod indirection;
mod metrics;
mod node_files;
mod outbound;
mod plain;
mod processors;
mod queue;
mod refusal;
pub mod remote;
mod routes;
pub mod runs;
mod server;
pub mod state;
pub mod store;
mod tls;
mod watched;
pub mod x509;

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use kukla_compiler::STACK_SIZE;
use kukla_compiler::loader::Site;
use kukla_model::allowance::Memory;
use kukla_model::settings::{Dialect, Settings};
use kukla_model::{Map, Str, Value};
use kukla_system::command::Command;

pub use server::serve;

use ca::Authority;
use config::Config;
use db::Database;
use queue::Queue;

/// Strangers can send certificate requests, so those get few threads, and never the ones that serve nodes.
const ENROLMENT_THREADS: usize = 4;
const ENROLMENT_QUEUE: usize = 1024;
const ENROLMENT_STACK: usize = 2 << 20;
/// A report processor that hangs must hold up only reports.
const REPORT_THREADS: usize = 8;
const REPORT_QUEUE: usize = 512;
const QUERY_THREADS: usize = 4;
const QUERY_QUEUE: usize = 256;
const MEGABYTES_FOR_EACH_SLOT: usize = 64;

/// The file in `vardir` that remembers the dialects that were inferred.
const DIALECTS: &str = "dialects.json";

/// All that requests share.
pub struct Master {
    config: Arc<Config>,
    database: Arc<Database>,
    /// `None` where the CA is off.
    authority: Option<Arc<Authority>>,
    foreign_revocations: Option<tls::RevocationFile>,
    code: Arc<deploy::Code>,
    /// Checks a deployment that is proposed on its standard input.
    checker: Command,
    is_puppet_3: OnceLock<bool>,
    puppet_version: &'static str,
    store: Arc<store::Store>,
    server_facts: Map<Str, Value>,
    checksums: files::Checksums,
    memory: Arc<Memory>,
    compiles: Queue,
    enrolments: Queue,
    reports: Queue,
    queries: Queue,
    waiting: Arc<runs::Waiting<Arc<routes::Peer>>>,
    report_client: outbound::Outbound,
    metrics: metrics::Metrics,
}

impl Master {
    /// Opens the database and the CA, making or taking over either as needed. `checker` is a command's words.
    pub fn open(config: Config, server_facts: Map<Str, Value>, checker: Vec<String>) -> Result<Self> {
        let config = Arc::new(config);
        let settings = &config.settings;
        let site = Site::new(settings.clone()).remembering_dialects_in(settings.vardir.join(DIALECTS));
        let puppet_version = announce_dialect(&site);
        let is_puppet_3 = OnceLock::new();
        let ask = || *is_puppet_3.get_or_init(|| speaks_puppet_3(&site, &config));
        config.check_unused_auth_conf(ask)?;
        for warning in config.warnings.iter().chain(&files::check_mounts(settings, ask)?) {
            tracing::warn!("{warning}");
        }
        let database = state::open_or_move(settings)?;
        let authority = config.ca.is_enabled.then(|| Authority::open_or_create(&config, &database)).transpose()?;
        if let Some(authority) = &authority {
            authority.skip_serials()?;
        }
        let store = Arc::new(store::Store::new(database.clone(), settings)?);
        store.await_puppetdb()?;
        state::settle(settings, &database)?;
        Ok(Self {
            authority: authority.map(Arc::new),
            foreign_revocations: tls::RevocationFile::new(&config),
            code: deploy::Code::of_master(database.clone(), site),
            checker: Command { environment: Vec::new(), ..Command::in_user_locale(checker) },
            is_puppet_3,
            puppet_version,
            store,
            server_facts,
            checksums: files::Checksums::default(),
            memory: shared_memory(settings),
            compiles: Queue::new("compile", settings.compile_slots(), settings.compile_queue, STACK_SIZE),
            enrolments: Queue::new("enrolment", ENROLMENT_THREADS, ENROLMENT_QUEUE, ENROLMENT_STACK),
            reports: Queue::new("report", REPORT_THREADS, REPORT_QUEUE, STACK_SIZE),
            queries: Queue::new("query", QUERY_THREADS, QUERY_QUEUE, STACK_SIZE),
            waiting: runs::Waiting::new(settings)?,
            report_client: processors::http_client(settings),
            metrics: metrics::Metrics::default(),
            config,
            database,
        })
    }

    /// Whether Puppet 3's rules hold for the whole site, so that asking for another environment does not lift them.
    fn is_puppet_3(&self) -> bool {
        *self.is_puppet_3.get_or_init(|| {
            let site = self.code.live(&self.config.settings.environment);
            speaks_puppet_3(site.as_ref().unwrap_or(self.code.in_place()), &self.config)
        })
    }
}

fn shared_memory(settings: &Settings) -> Arc<Memory> {
    let each = settings.max_request_memory;
    let total = match settings.max_total_memory {
        0 => each.saturating_mul(2).max(settings.compile_slots().saturating_mul(MEGABYTES_FOR_EACH_SLOT)),
        total => total,
    };
    // A node never gets more than half, and must not be told to come back for it.
    Memory::new(total.saturating_mul(1 << 20), each.min(total / 2).saturating_mul(1 << 20))
}

/// Returns the version of Puppet to report. The code is forgotten again, since a deployment may be yet to come.
fn announce_dialect(site: &Site) -> &'static str {
    let settings = site.settings();
    let environment = site.environment(&settings.environment);
    site.flush(None);
    match environment {
        Ok(environment) => {
            tracing::info!("{}", environment.describe_dialect());
            if let Some(error) = environment.refusal() {
                tracing::warn!("no catalog can be compiled: {error}");
            }
            environment.settings().puppet_version()
        }
        Err(error) => {
            tracing::warn!("{error}");
            settings.puppet_version()
        }
    }
}

fn speaks_puppet_3(site: &Site, config: &Config) -> bool {
    config.auth_conf.is_some()
        || site.environment(&config.settings.environment).is_ok_and(|it| it.dialect() == Dialect::Three)
}
