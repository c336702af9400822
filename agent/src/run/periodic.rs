//! The agent: one run, or one every `runinterval`.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use kukla_model::report::Report;
use kukla_model::settings::{RefreshMode, Settings};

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
        let woken = signals::watch()?;
        check_enabled(&self.settings)?;
        self.splay(&woken);
        self.wait_for_certificate(if self.settings.is_flag("waitforcert") {
            self.settings.waitforcert
        } else {
            Duration::ZERO
        })?;
        self.cycle()
    }

    /// Runs until a signal says to stop. Each run reads `puppet.conf` again, and none that fails ends the others.
    pub fn run_periodically(mut self) -> Result<()> {
        let pidfile = &self.settings.pidfile;
        let _pidfile = Lock::try_new(pidfile)?
            .with_context(|| format!("an agent is already running: see {}", pidfile.display()))?;
        let woken = signals::watch()?;
        self.wait_for_certificate(self.settings.waitforcert)?;
        self.splay(&woken);
        loop {
            let began = Instant::now();
            let outcome = check_enabled(&self.settings).and_then(|()| self.wait_for_certificate(Duration::ZERO));
            if let Err(error) = outcome.and_then(|()| self.cycle()) {
                tracing::error!("Skipping this run: {error:#}");
            }
            let rest = self.settings.runinterval.saturating_sub(began.elapsed());
            tracing::debug!("The next run is in {} s", rest.as_secs());
            if !signals::stop_requested() {
                woken.recv_timeout(rest).ok();
            }
            if signals::stop_requested() {
                return Ok(());
            }
            signals::allow_stop();
            match self.settings.reloaded() {
                Ok(settings) => self.settings = settings,
                Err(error) => tracing::error!("Keeping the old settings: {error}"),
            }
        }
    }

    fn splay(&self, woken: &Receiver<()>) {
        if self.settings.splay {
            let delay = self.settings.splaylimit.mul_f64(random::fraction());
            tracing::debug!("Sleeping for {} s (splay)", delay.as_secs());
            woken.recv_timeout(delay).ok();
        }
    }

    fn wait_for_certificate(&self, interval: Duration) -> Result<()> {
        match self.settings.refresh_mode {
            RefreshMode::Push => Ok(()),
            RefreshMode::Pull => wait_for_certificate(&self.settings, interval),
        }
    }

    fn cycle(&self) -> Result<Report> {
        let settings = &self.settings;
        let terminal = Terminal::new(settings);
        let mut run = Run::begin(settings, &terminal)?;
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
        std::thread::sleep(interval);
    }
}
