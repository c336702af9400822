//! Waits at the master for orders to run. Whatever goes wrong here, the periodic runs go on, so it is logged quietly.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender, TrySendError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use anyhow::Result;
use kukla_model::Str;
use kukla_model::runs::{Ending, HEARTBEAT, LEASE, Line, News, Order};
use kukla_model::settings::{RefreshMode, Settings};

use super::signals;
use crate::client::waiting::{self, Lines};
use crate::random;

const MAX_JOBS: usize = 8;
const MAX_REASON: usize = 400;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// What a master is given for each agent's handshake, when all return after its restart.
const RETURN_OF_ONE: Duration = Duration::from_millis(10);
const LONGEST_RETURN: Duration = Duration::from_secs(600);

/// The side of the thread that makes the runs, which is unparked when an order comes.
pub(super) struct Listener {
    identities: Sender<Identity>,
    jobs: Receiver<Job>,
}

/// As whom, and where, the agent waits.
struct Identity {
    settings: Settings,
    node: Str,
}

/// An order that was taken. The master hears that it is in hand until it is ended or dropped.
pub(super) struct Job {
    pub order: Order,
    ending: Sender<Ending>,
    teller: JoinHandle<()>,
}

struct Waiter {
    identity: Arc<Identity>,
    identities: Receiver<Identity>,
    jobs: SyncSender<Job>,
    runner: Thread,
    /// How many agents wait at the master, as it last said.
    crowd: u32,
}

impl Listener {
    pub fn start(settings: &Settings) -> Result<Self> {
        let identity = Arc::new(Identity { settings: settings.clone(), node: settings.node_name_value.clone() });
        let (identity_sender, identities) = mpsc::channel();
        let (jobs, job_receiver) = mpsc::sync_channel(MAX_JOBS);
        let waiter = Waiter { identity, identities, jobs, runner: thread::current(), crowd: 0 };
        thread::Builder::new().name("waiting".into()).spawn(move || waiter.keep_waiting())?;
        Ok(Self { identities: identity_sender, jobs: job_receiver })
    }

    /// After a run, whose settings and name may be new, and whose master may be.
    pub fn follow(&self, settings: &Settings, node: &Str) {
        // The other thread lives as long as this sender.
        let _ = self.identities.send(Identity { settings: settings.clone(), node: node.clone() });
    }

    pub fn next_job(&self) -> Option<Job> {
        self.jobs.try_recv().ok()
    }
}

impl Identity {
    fn is_willing(&self) -> bool {
        self.settings.wait_for_runs && self.settings.refresh_mode == RefreshMode::Pull
    }

    fn waits_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.settings, &other.settings);
        self.is_willing()
            && self.node == other.node
            && (&ours.server, ours.serverport) == (&theirs.server, theirs.serverport)
            && ours.server_list == theirs.server_list
            && (ours.use_srv_records, &ours.srv_domain) == (theirs.use_srv_records, &theirs.srv_domain)
    }
}

impl Waiter {
    fn keep_waiting(mut self) {
        let mut pause = FIRST_PAUSE;
        loop {
            let began = Instant::now();
            let was_welcome = self.wait().unwrap_or_else(|error| {
                tracing::trace!("Not waiting for requests to run: {error:#}");
                true
            });
            if began.elapsed() > HEARTBEAT * 3 {
                pause = FIRST_PAUSE;
            }
            // Agents that lose their master together must not return together.
            let spread = (RETURN_OF_ONE * self.crowd).clamp(pause, LONGEST_RETURN);
            let rest = if was_welcome { pause / 2 + spread.mul_f64(random::fraction()) } else { Duration::MAX };
            match self.identities.recv_timeout(rest) {
                Ok(identity) => self.identity = identity.into(),
                Err(RecvTimeoutError::Timeout) => pause = LONGEST_PAUSE.min(pause * 2),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Takes orders for as long as one request lasts. False if it is of no use to try again before the next run.
    fn wait(&mut self) -> Result<bool> {
        self.catch_up();
        let identity = self.identity.clone();
        if !identity.is_willing() {
            return Ok(false);
        }
        let Some(mut lines) = Lines::wait(&identity.settings, &identity.node)? else { return Ok(false) };
        tracing::debug!("Waiting for requests to run");
        while let Some(line) = lines.read()? {
            self.catch_up();
            match line {
                Line::Alive { agents } => self.crowd = agents,
                Line::Run(order) => self.hand_over(Job::take(order, identity.clone())?),
            }
            if !self.identity.waits_like(&identity) {
                break;
            }
        }
        Ok(true)
    }

    fn catch_up(&mut self) {
        if let Some(latest) = self.identities.try_iter().last() {
            self.identity = latest.into();
        }
    }

    fn hand_over(&self, job: Job) {
        if let Err(TrySendError::Full(job)) = self.jobs.try_send(job) {
            job.end(refusal("too many runs were asked of the agent at once"));
        }
        self.runner.unpark();
    }
}

impl Job {
    fn take(order: Order, identity: Arc<Identity>) -> Result<Self> {
        let (ending, endings) = mpsc::channel();
        let job = order.job.clone();
        let teller =
            thread::Builder::new().name("news".into()).spawn(move || keep_telling(job, &identity, &endings))?;
        Ok(Self { order, ending, teller })
    }

    /// Returns the thread that tells the master, for a process that is about to end.
    pub fn end(self, ending: Ending) -> JoinHandle<()> {
        // That thread ends only after this.
        let _ = self.ending.send(ending);
        self.teller
    }
}

pub(super) fn refusal(reason: &str) -> Ending {
    Ending::Refused(reason.chars().take(MAX_REASON).collect())
}

fn keep_telling(job: Str, identity: &Identity, endings: &Receiver<Ending>) {
    let mut news = News { job, ending: None };
    let tell = |news: &News| {
        let told = waiting::tell(&identity.settings, &identity.node, news);
        told.inspect_err(|error| tracing::trace!("The master was not told of the run: {error:#}")).is_ok()
    };
    while news.ending.is_none() {
        match endings.recv_timeout(LEASE / 4) {
            Ok(ending) => news.ending = Some(ending),
            Err(RecvTimeoutError::Timeout) => _ = tell(&news),
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
    let mut pause = FIRST_PAUSE;
    while !tell(&news) && pause < LEASE && !signals::stop_requested() {
        thread::sleep(pause.mul_f64(0.5 + random::fraction() / 2.0));
        pause *= 2;
    }
}
