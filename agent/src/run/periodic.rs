//! The agent: one run, or one every `runinterval`.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kukla_model::Str;
use kukla_model::report::Report;
use kukla_model::runs::{Ending, Order, Tally};
use kukla_model::settings::{RefreshMode, Settings};

use super::on_request::{Job, Listener, refusal};
use super::{Lock, MakeResolver, Run, check_enabled, signals};
use crate::client::{self, Client, Enrolment};
use crate::random;
use crate::transaction::Terminal;

pub struct Agent {
    pub settings: Settings,
    pub resolver: MakeResolver,
}

impl Agent {
    pub fn run_once(&self) -> Result<Report> {
        signals::watch()?;
        check_enabled(&self.settings)?;
        sleep(Instant::now(), self.splay(), None);
        self.wait_for_certificate(if self.settings.is_flag("waitforcert") {
            self.settings.waitforcert
        } else {
            Duration::ZERO
        })?;
        self.cycle(None)
    }

    /// Runs until a signal says to stop. Each run reads `puppet.conf` again, and none that fails ends the others.
    ///
    /// A run on request leaves the schedule alone, or nodes that were woken together would run together from then on.
    pub fn run_periodically(mut self) -> Result<()> {
        let pidfile = &self.settings.pidfile;
        let _pidfile = Lock::try_new(pidfile)?
            .with_context(|| format!("an agent is already running: see {}", pidfile.display()))?;
        signals::watch()?;
        self.wait_for_certificate(self.settings.waitforcert)?;
        let listener = Listener::start(&self.settings)?;
        let (mut since, mut interval) = (Instant::now(), self.splay());
        let mut node = self.settings.node_name_value.clone();
        loop {
            let job = sleep(since, interval, Some(&listener));
            if signals::stop_requested() {
                return Ok(());
            }
            signals::allow_stop();
            match self.settings.reloaded() {
                Ok(settings) => self.settings = settings,
                Err(error) => tracing::error!("Keeping the old settings: {error}"),
            }
            if job.is_none() {
                (since, interval) = (Instant::now(), self.settings.runinterval);
            }
            let ending = match self.attempt(job.as_ref().map(|job| &job.order)) {
                Ok(report) => {
                    node.clone_from(&report.host);
                    Ending::Ran { tally: Tally::from(&report), error: None }
                }
                Err(error) => {
                    tracing::error!("Skipping this run: {error:#}");
                    refusal(&format!("{error:#}"))
                }
            };
            listener.follow(&self.settings, &node);
            let teller = job.map(|job| job.end(ending));
            if signals::stop_requested() {
                teller.map(JoinHandle::join);
                return Ok(());
            }
            tracing::debug!("The next run is in {} s", interval.saturating_sub(since.elapsed()).as_secs());
        }
    }

    fn attempt(&self, order: Option<&Order>) -> Result<Report> {
        ensure!(order.is_none() || self.settings.wait_for_runs, "`wait_for_runs` is off on this node");
        check_enabled(&self.settings)?;
        self.wait_for_certificate(Duration::ZERO)?;
        let Some(order) = order else { return self.cycle(None) };
        tracing::info!("The master asks for a run{}", if order.noop { " with noop" } else { "" });
        let settings = if order.noop { self.settings.with("noop", "true")? } else { self.settings.clone() };
        Self { settings, resolver: self.resolver }.cycle(Some(order.job.clone()))
    }

    fn splay(&self) -> Duration {
        if !self.settings.splay {
            return Duration::ZERO;
        }
        let delay = self.settings.splaylimit.mul_f64(random::fraction());
        tracing::debug!("Sleeping for {} s (splay)", delay.as_secs());
        delay
    }

    fn wait_for_certificate(&self, interval: Duration) -> Result<()> {
        match self.settings.refresh_mode {
            RefreshMode::Push => Ok(()),
            RefreshMode::Pull => wait_for_certificate(&self.settings, interval),
        }
    }

    fn cycle(&self, job: Option<Str>) -> Result<Report> {
        let settings = &self.settings;
        let terminal = Terminal::new(settings);
        let mut run = Run::begin(settings, &terminal)?;
        run.report.job_id = job;
        let client = (settings.refresh_mode == RefreshMode::Pull).then(|| Client::new(settings)).transpose()?;
        let outcome = match &client {
            Some(client) => self.pull(&mut run, client),
            None => self.enforce_standing(&mut run, None),
        };
        if let Err(error) = outcome {
            run.fail(format!("{error:#}"));
        }
        run.report.server_used = client.as_ref().and_then(Client::server_used);
        let report = run.finish();
        terminal.summarize(&report);
        if let Some(Err(error)) = client.filter(|_| settings.report).map(|client| client.send_report(&report)) {
            tracing::error!("Could not send the report: {error:#}");
        }
        Ok(report)
    }
}

/// Until the interval is over, a signal comes, or the master has a job.
fn sleep(since: Instant, interval: Duration, listener: Option<&Listener>) -> Option<Job> {
    loop {
        if let Some(job) = listener.and_then(Listener::next_job) {
            return Some(job);
        }
        let rest = interval.saturating_sub(since.elapsed());
        if signals::take_waking() || rest.is_zero() {
            return None;
        }
        thread::park_timeout(rest);
    }
}

/// Asks every `interval` until `maxwaitforcert` has passed; with an interval of zero, just once.
pub fn wait_for_certificate(settings: &Settings, interval: Duration) -> Result<()> {
    let began = Instant::now();
    loop {
        let reason = match Lock::wait(&settings.ssl_lockfile, settings).and_then(|_lock| client::enrol(settings)) {
            Ok(Enrolment::Complete) => return Ok(()),
            Ok(Enrolment::Refused(error)) => return Err(error),
            Ok(Enrolment::Waiting(fingerprint)) => format!(
                "its request (SHA256 {fingerprint}) waits for `kukla ca sign {}` on the master",
                settings.certname
            ),
            Err(error) => format!("{error:#}"),
        };
        if interval.is_zero() || !settings.maxwaitforcert.allows(began.elapsed()) {
            bail!("this node has no certificate: {reason}");
        }
        tracing::info!("This node has no certificate: {reason}. Asking again in {} s", interval.as_secs());
        thread::sleep(interval);
    }
}
