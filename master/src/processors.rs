//! What is done with each report: the processors that the `reports` setting names.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kukla_compiler::bridge;
use kukla_compiler::node::Node;
use kukla_model::Value;
use kukla_model::report::{Level, Report};
use kukla_model::settings::Settings;
use kukla_ruby::format::{YamlLayout, to_yaml};
use kukla_system::terminal::printable;

use crate::Master;
use crate::outbound::{Credentials, Outbound, Trust};

const HTTP_TIMEOUT: Duration = Duration::from_secs(30);

pub fn http_client(settings: &Arc<Settings>) -> Outbound {
    let trust = if settings.report_include_system_store { Trust::SystemToo } else { Trust::PuppetCa };
    Outbound::new(settings, Credentials::HostCertificate, trust, HTTP_TIMEOUT)
}

impl Master {
    /// Returns the processors' names. Only a failure to store fails the report: as in Puppet, others are just logged.
    pub(crate) fn process_report(&self, mut report: Report) -> Result<Vec<&str>> {
        let names: Vec<_> =
            self.config.settings.reports.iter().map(|it| it.as_str()).filter(|it| *it != "none").collect();
        for event in report.resource_statuses.values_mut().flat_map(|status| &mut status.events) {
            for value in [&mut event.previous_value, &mut event.desired_value, &mut event.historical_value] {
                *value = std::mem::take(value).revived();
            }
        }
        for &name in &names {
            let outcome = match name {
                "store" => Ok(()),
                "log" => log(&report),
                "http" => self.post_report(&report),
                "puppetdb" => self.store.forward_report(&report),
                _ => self.process_in_ruby(name, &report),
            };
            if let Err(error) = outcome {
                tracing::error!(node = %report.host, "the report processor `{name}` failed: {error:#}");
            }
        }
        // Once a site has left PuppetDB, the store takes its place, as it does for exports and queries.
        if names.contains(&"store") || (names.contains(&"puppetdb") && !self.store.has_puppetdb()) {
            self.store.save_report(report, &self.code.loaded())?;
        }
        Ok(names)
    }

    /// A user and password in the URL become basic authentication, and stay out of errors.
    fn post_report(&self, report: &Report) -> Result<()> {
        let url = reqwest::Url::parse(&self.config.settings.reporturl).context("`reporturl` is not a URL")?;
        let yaml = to_yaml(&as_value(report)?, YamlLayout::default())?;
        let body = yaml.replacen("---", "--- !ruby/object:Puppet::Transaction::Report", 1);
        let request = self.report_client.get()?.post(url).header("Content-Type", "application/x-yaml");
        let status = request.body(body).send().map_err(reqwest::Error::without_url)?.status();
        ensure!(status.is_success(), "`reporturl` answered {status}");
        Ok(())
    }

    /// The processor is looked for in the run's environment, then in the master's, then among what is installed.
    fn process_in_ruby(&self, name: &str, report: &Report) -> Result<()> {
        let live = |name| anyhow::Ok(self.code.live(name)?.environment(name)?);
        let environment = match live(&report.environment) {
            Ok(own) if bridge::report_processor(&own, name).is_some() => own,
            _ => live(&self.config.settings.environment)?,
        };
        let node = || match self.store.facts(&report.host) {
            Ok(Some(last)) => Ok(Node { trusted: last.trusted, ..Node::local(&report.host, last.values) }),
            Ok(None) => Ok(Node::local(&report.host, Value::Undef)),
            Err(error) => Err(kukla_compiler::Error::new(format!("{error:#}"))),
        };
        Ok(bridge::process_report(&environment, name, &as_value(report)?, &node)?)
    }
}

fn log(report: &Report) -> Result<()> {
    for entry in &report.logs {
        let line = format!("//{}/{}: {}", report.host, entry.source, entry.message);
        // A node must not be able to forge a line of the master's log.
        let line = printable(&line).replace('\n', "\\n");
        match entry.level {
            Level::Debug => tracing::trace!("{line}"),
            Level::Info => tracing::debug!("{line}"),
            Level::Notice => tracing::info!("{line}"),
            Level::Warning => tracing::warn!("{line}"),
            Level::Err | Level::Alert | Level::Emerg | Level::Crit => tracing::error!("{line}"),
        }
    }
    Ok(())
}

fn as_value(report: &Report) -> Result<Value> {
    Ok(serde_json::from_value(serde_json::to_value(report)?)?)
}
