//! The end of a push that is being configured. It talks on standard input and output.

use std::cell::Cell;
use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kukla_model::report::{Level, Log, ResourceStatus};
use kukla_model::settings::{RefreshMode, Role, Settings};
use serde::de::DeserializeOwned;

use super::protocol::{self, GREETING, Reply};
use super::{Event, Purpose, Request, Tally};
use crate::bundle::{Bundle, Listing, Store, Tree};
use crate::documents::{Document, Documents, Origin};
use crate::facts;
use crate::run::{self, MakeResolver, Means, Run};
use crate::transaction::Observer;

const HEARTBEAT: Duration = Duration::from_millis(500);
/// How long a run may take to end after its `runtimeout`.
const WINDING_UP: Duration = Duration::from_secs(60);

/// Serves one push. A fault of the run is told to the other end, so an error means that it has gone.
pub fn serve(resolver: MakeResolver, start_log: fn(&Settings)) -> Result<()> {
    writeln!(io::stdout(), "{GREETING}")?;
    let controller = &Controller::default();
    let tally = receive().and_then(|(request, plugins): (Request, Listing)| {
        let settings = &settings_for(&request)?;
        start_log(settings);
        show_life(settings.runtimeout)?;
        Target { settings, purpose: request.purpose, store: Store::new(settings), controller, resolver }.run(&plugins)
    });
    send(&tally.map_or_else(|error| Reply::Failed(format!("{error:#}")), Reply::Done))
}

/// A run that is stuck where `runtimeout` cannot end it falls silent, and is then given up.
fn show_life(runtimeout: Duration) -> Result<()> {
    let began = Instant::now();
    let is_stuck = move || !runtimeout.is_zero() && began.elapsed() > runtimeout.saturating_add(WINDING_UP);
    thread::Builder::new().name("heartbeat".into()).spawn(move || {
        thread::sleep(HEARTBEAT);
        while !is_stuck() && send(&Reply::Alive).is_ok() {
            thread::sleep(HEARTBEAT);
        }
    })?;
    Ok(())
}

/// The node's own settings decide whether it takes the push. The run then goes by the name that it was given.
fn settings_for(request: &Request) -> Result<Settings> {
    let settings = kukla_system::load_settings(Role::Agent, request.settings.clone())?;
    let is_standing = request.purpose == Purpose::Standing;
    if is_standing && !settings.noop && !request.force {
        ensure!(
            !pulls(&settings),
            "this node pulls its configuration, which would undo the push; --force pushes anyway"
        );
        run::check_enabled(&settings).context("only --force pushes to this node")?;
    }
    let settings = settings.with("certname", &request.node)?;
    Ok(if is_standing { settings } else { settings.with("write_catalog_summary", "false")? })
}

/// `pull` is the default even where there is no agent, so it takes some sign that the node has a master.
fn pulls(settings: &Settings) -> bool {
    let has_pulled = || Documents::new(settings).applied().is_some_and(|document| document.origin == Origin::Master);
    settings.refresh_mode == RefreshMode::Pull
        && (settings.is_given("refresh_mode") || settings.hostcert.exists() || has_pulled())
}

struct Target<'a> {
    settings: &'a Settings,
    purpose: Purpose,
    store: Store,
    controller: &'a Controller,
    resolver: MakeResolver,
}

impl Target<'_> {
    fn run(&self, plugins: &Listing) -> Result<Tally> {
        run::watch_signals()?;
        let mut run = Run::begin(self.settings, self.controller)?;
        let plugins = self.install(plugins)?;
        let outcome = self.converse(&mut run, &plugins);
        // The plugins stay, because the next push needs them before it can ask for facts.
        if !self.settings.keep_remote_files
            && let Err(error) = self.store.prune(&Documents::new(self.settings), &[&plugins])
        {
            run.log(Level::Warning, format!("{error:#}"));
        }
        outcome.map(|()| Tally::from(&run.finish()))
    }

    fn converse(&self, run: &mut Run, plugin_tree: &Tree) -> Result<()> {
        let settings = self.settings;
        let mut plugins = plugin_tree.plugins(settings);
        let facts = &run.timed("fact_generation", || facts::gather(settings, &plugins))?;
        send(&Reply::Facts(facts.clone()))?;
        let Bundle { catalog, listing } = run.timed("config_retrieval", receive)?;
        let tree = self.install(&listing)?;
        if settings.keep_remote_files {
            run.log(Level::Notice, format!("The files of this push are kept in {}", tree.0.display()));
        }
        if tree != *plugin_tree {
            plugins = tree.plugins(settings);
            plugins.know_facts(facts.clone());
        }
        let deferred = &*(self.resolver)(settings, facts, &plugins);
        let means = &Means { facts, plugins: &plugins, files: &tree.files(), deferred };
        match self.purpose {
            Purpose::Standing => run.enforce(&Document::new(catalog, Origin::Bundle { tree }), means)?,
            Purpose::AdHoc => run.apply(&catalog, means),
        }
        Ok(())
    }

    fn install(&self, listing: &Listing) -> Result<Tree> {
        let mut installation = self.store.begin(listing)?;
        let missing = installation.missing();
        if !missing.is_empty() {
            send(&Reply::Missing(missing.clone()))?;
        }
        for blob in &missing {
            installation.receive(blob, &mut io::stdin().lock())?;
        }
        installation.finish()
    }
}

fn send(reply: &Reply) -> Result<()> {
    protocol::send(&mut io::stdout().lock(), reply)
}

fn receive<T: DeserializeOwned>() -> Result<T> {
    protocol::receive(&mut io::stdin().lock())?.context("the push was given up")
}

/// Streams the run to the other end. Once that has gone, the run stops after the resource at hand.
#[derive(Default)]
struct Controller {
    has_gone: Cell<bool>,
}

impl Controller {
    fn tell(&self, event: Event) {
        if send(&Reply::Event(event)).is_err() {
            self.has_gone.set(true);
        }
    }
}

impl Observer for Controller {
    fn log(&self, log: &Log) {
        self.tell(Event::Log(log.clone()));
    }

    fn started(&self, reference: &str, done: usize, total: usize) {
        self.tell(Event::Started { resource: reference.into(), done, total });
    }

    fn tested(&self, reference: &str, in_sync: bool) {
        self.tell(Event::Tested { resource: reference.into(), in_sync });
    }

    fn finished(&self, status: &ResourceStatus) {
        if status.changed || status.failed {
            self.tell(Event::Set { resource: status.resource.clone(), failed: status.failed });
        }
    }

    fn stop_requested(&self) -> bool {
        self.has_gone.get()
    }
}
