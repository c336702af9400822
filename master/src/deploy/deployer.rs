//! A command's way to deployments: through the database, or through a master.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kukla_model::Str;
use kukla_model::settings::Settings;
use nix::unistd::{User, getuid};
use serde::de::DeserializeOwned;

use super::tree::PIECE_BYTES;
use super::{INTERVAL, Offer, Operation, Pieces, Proposal, ROUTE, Shown, State, Status, Tree, records, steps};
use crate::remote::{self, Way};
use crate::store::Store;

/// How long a deployment is followed while its master or its database does not answer.
const OUTAGE: Duration = Duration::from_secs(300);

pub struct Deployer {
    settings: Arc<Settings>,
    way: Way<Arc<Store>>,
}

impl Deployer {
    pub fn open(settings: &Arc<Settings>, master: Option<&str>) -> Result<Self> {
        let way = Way::choose(settings, master, || Store::open_existing(settings))?;
        if let Way::Local(store) = &way {
            let is_current = store.database().read(records::has_tables)?;
            ensure!(is_current, "the master is of an earlier release, which has no deployments; restart it");
        }
        Ok(Self { settings: settings.clone(), way })
    }

    pub fn ask<O: Operation>(&self, operation: &O) -> Result<O::Answer> {
        match &self.way {
            Way::Local(store) => operation.perform(store, &self.local_name()),
            Way::Master(master) => remote::post(&self.settings, master, &format!("{ROUTE}/{}", O::NAME), operation),
        }
    }

    /// The live deployment, if it has this very tree and none is in progress.
    pub fn serving(&self, proposal: &Proposal) -> Result<Option<Shown>> {
        let all = self.ask(&Status { environment: Some(proposal.environment.clone()), number: None })?;
        let current = all.into_iter().find(|shown| shown.deployment.ended.is_none());
        Ok(current.filter(|Shown { deployment, .. }| {
            deployment.state == State::Live && deployment.code.as_ref().is_some_and(|code| code.tree == proposal.tree)
        }))
    }

    /// Sends what the database lacks of a tree.
    pub fn upload(&self, tree: &Tree) -> Result<()> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        tree.each_piece(self.ask(&Offer(tree.listing.clone()))?, |piece| {
            batch.push(BASE64_STANDARD.encode(&piece));
            bytes += piece.len();
            if bytes >= PIECE_BYTES {
                bytes = 0;
                self.ask(&Pieces(std::mem::take(&mut batch)))?;
            }
            Ok(())
        })?;
        self.ask(&Pieces(batch))
    }

    /// A master runs the check itself, since it has the keys, the classifier and the modules outside the tree.
    pub fn check<T: DeserializeOwned>(&self, proposal: &Proposal, here: impl FnOnce() -> Result<T>) -> Result<T> {
        match &self.way {
            Way::Local(_) => here(),
            Way::Master(master) => remote::post(&self.settings, master, &format!("{ROUTE}/check"), proposal),
        }
    }

    /// Waits for the end of a deployment, and of the runs that take its canaries back. `watch` is shown each look.
    pub fn follow(&self, environment: &Str, number: usize, mut watch: impl FnMut(&Shown)) -> Result<Shown> {
        let status = Status { environment: Some(environment.clone()), number: Some(number) };
        let mut last_answer = Instant::now();
        loop {
            match self.look(&status) {
                Ok(shown) if !shown.deployment.state.is_in_progress() && !shown.is_returning => return Ok(shown),
                Ok(shown) => {
                    watch(&shown);
                    last_answer = Instant::now();
                }
                Err(_) if last_answer.elapsed() < OUTAGE => {}
                Err(error) => return Err(error).context("the deployment goes on; `kukla deploy status` shows it"),
            }
            std::thread::sleep(INTERVAL / 2);
        }
    }

    /// With the database at hand, it also takes the next step, as no master may be running.
    fn look(&self, status: &Status) -> Result<Shown> {
        let shown = self.ask(status)?.pop().context("the deployment is no longer on record")?;
        if let Way::Local(store) = &self.way {
            steps::advance(store, &shown.deployment)?;
        }
        Ok(shown)
    }

    /// Whoever can write to the database has the CA's key, and so is an administrator.
    fn local_name(&self) -> String {
        let account = || Some(User::from_uid(getuid()).ok()??.name);
        let user = std::env::var("SUDO_USER").ok().or_else(account).unwrap_or_else(|| getuid().to_string());
        format!("{user} on {}", self.settings.certname)
    }
}
