//! Asks for runs and follows them, through the database or through a master.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kukla_model::runs::LEASE;
use kukla_model::settings::Settings;
use kukla_model::{Map, Str};

use super::{INTERVAL, Progress, ROUTE, Request};
use crate::db::{self, Database};
use crate::remote::{self, Way};
use crate::state;

/// The version of the database that added the requests.
const SINCE_VERSION: usize = 5;
/// The larger and the older the job, the less often its progress is read.
const PAUSE_FOR_EACH_NODE: Duration = Duration::from_micros(100);
const LONGEST_EXTRA_PAUSE: Duration = Duration::from_secs(1);

pub struct Dispatcher {
    settings: Arc<Settings>,
    way: Way<Database>,
}

impl Dispatcher {
    pub fn open(settings: &Arc<Settings>, master: Option<&str>) -> Result<Self> {
        let way = Way::choose(settings, master, || state::open_existing(settings))?;
        if let Way::Local(database) = &way {
            let is_current = database.read(db::version)? >= SINCE_VERSION;
            ensure!(is_current, "the master is of an earlier release, which cannot wake agents; restart it");
        }
        Ok(Self { settings: settings.clone(), way })
    }

    /// How each node ended, in the request's order. `watch` hears of each change on the way.
    pub fn run(&self, request: &Request, mut watch: impl FnMut(&str, &Progress)) -> Result<Vec<Progress>> {
        let job = self.ask(request)?;
        let mut known = vec![Progress::Asked; request.nodes.len()];
        let least_pause = INTERVAL / 2 + PAUSE_FOR_EACH_NODE * u32::try_from(known.len())?;
        let began = Instant::now();
        let mut last_answer = began;
        while !known.iter().all(Progress::is_over) {
            std::thread::sleep(least_pause + LONGEST_EXTRA_PAUSE.min(began.elapsed() / 10));
            let mut latest = match self.progress(&job) {
                Ok(latest) => latest,
                // The runs go on while a master or the database restarts.
                Err(_) if last_answer.elapsed() < LEASE => continue,
                Err(error) => return Err(error).context("the runs may still be going on"),
            };
            last_answer = Instant::now();
            for (node, known) in request.nodes.iter().zip(&mut known) {
                let progress = latest.swap_remove(node).unwrap_or(Progress::Lost);
                if progress != *known {
                    watch(node, &progress);
                    *known = progress;
                }
            }
        }
        Ok(known)
    }

    fn ask(&self, request: &Request) -> Result<Str> {
        match &self.way {
            Way::Local(database) => database.write(|sql| super::ask(sql, request, &self.settings.certname)),
            Way::Master(master) => remote::post(&self.settings, master, ROUTE, request),
        }
    }

    fn progress(&self, job: &str) -> Result<Map<Str, Progress>> {
        match &self.way {
            Way::Local(database) => database.read(|sql| super::progress(sql, job)),
            Way::Master(master) => remote::post(&self.settings, master, &format!("{ROUTE}/progress"), &job),
        }
    }
}
