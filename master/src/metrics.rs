//! The figures that Prometheus collects.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use kukla_system::disk;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::Master;
use crate::store::State;
use crate::x509::{Certificate, RevocationList};

const SECONDS_PER_DAY: f64 = 86_400.0;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Metrics {
    registry: Registry,
    requests: Family<Answer, Counter>,
    request_seconds: Family<Route, Histogram, fn() -> Histogram>,
    pub compile_seconds: Histogram,
    pub compile_failures: Counter,
    pub compile_queue: Gauge,
    pub request_memory: Gauge,
    pub connections: Gauge,
    pub waiting_agents: Gauge,
    pub handshake_failures: Counter,
}

/// A route is its pattern, never a path: clients must not be able to make new series.
#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Route {
    route: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answer {
    route: String,
    status: u16,
}

type Label = [(&'static str, &'static str); 1];

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("kukla");
        let by_route = Family::new_with_constructor(seconds as fn() -> Histogram);
        Self {
            requests: add(&mut registry, "requests", "Requests answered", Family::default()),
            request_seconds: add(&mut registry, "request_seconds", "Time until an answer began", by_route),
            compile_seconds: add(&mut registry, "compile_seconds", "Time to compile a catalog", seconds()),
            compile_failures: add(&mut registry, "compile_failures", "Compiles that failed", Counter::default()),
            compile_queue: add(&mut registry, "compile_queue", "Compiles running or waiting", Gauge::default()),
            request_memory: add(&mut registry, "request_memory_bytes", "Memory that requests hold", Gauge::default()),
            connections: add(&mut registry, "connections", "Open connections", Gauge::default()),
            waiting_agents: add(&mut registry, "waiting_agents", "Agents that wait for a run", Gauge::default()),
            handshake_failures: add(&mut registry, "handshake_failures", "Failed TLS handshakes", Counter::default()),
            registry,
        }
    }
}

impl Metrics {
    pub fn count_request(&self, route: &str, status: u16, time: Duration) {
        self.requests.get_or_create(&Answer { route: route.into(), status }).inc();
        self.request_seconds.get_or_create(&Route { route: route.into() }).observe(time.as_secs_f64());
    }
}

impl Master {
    /// Figures that cannot be read are left out, so that none is ever stale.
    pub(crate) fn render_metrics(&self) -> Result<String> {
        let mut page = String::new();
        text::encode_registry(&mut page, &self.metrics.registry)?;
        let mut stored = Registry::with_prefix("kukla");
        if let Err(error) = self.count_nodes(&mut stored).and_then(|()| self.count_certificates(&mut stored)) {
            tracing::warn!("the metrics lack the nodes or the certificates: {error:#}");
        }
        text::encode(&mut page, &stored)?;
        Ok(page)
    }

    fn count_nodes(&self, registry: &mut Registry) -> Result<()> {
        let standings = self.store.standings()?;
        let nodes = add(registry, "nodes", "Nodes in each state", Family::<Label, Gauge>::default());
        for state in State::ALL {
            let count = standings.iter().filter(|node| node.state == state).count();
            nodes.get_or_create(&[("state", state.name())]).set(count.try_into()?);
        }
        Ok(())
    }

    fn count_certificates(&self, registry: &mut Registry) -> Result<()> {
        let (settings, now) = (&self.config.settings, Timestamp::now());
        let help = "Days until the first certificate of each kind expires";
        let days = add(registry, "certificate_expiry_days", help, Family::<Label, Gauge<f64, AtomicU64>>::default());
        let set = |kind, first: Option<Timestamp>| {
            if let Some(end) = first {
                let left = (end.as_second() - now.as_second()) as f64 / SECONDS_PER_DAY;
                days.get_or_create(&[("certificate", kind)]).set((left * 100.0).round() / 100.0);
            }
        };
        let first_in = |pem: &str| anyhow::Ok(Certificate::all_in(pem)?.iter().map(|it| it.not_after).min());
        let own = self.config.listener.certificate.as_ref().unwrap_or(&settings.hostcert);
        set("master", first_in(&disk::read(own)?.unwrap_or_default())?);
        let Some(authority) = &self.authority else {
            set("ca", first_in(&disk::read(&settings.localcacert)?.unwrap_or_default())?);
            return Ok(());
        };
        set("ca", first_in(authority.bundle())?);
        set("crl", RevocationList::all_in(&authority.revocations()?.pem)?.iter().filter_map(|it| it.next_update).min());
        let holders = authority.holders()?;
        let of_nodes = holders.iter().filter(|holder| !holder.is_revoked && holder.name != settings.certname);
        let (expired, valid): (Vec<_>, Vec<_>) = of_nodes.map(|holder| holder.not_after).partition(|end| *end < now);
        set("node", valid.first().copied());
        for (name, help, count) in [
            ("certificate_requests", "Certificate requests that wait to be signed", authority.count_waiting()?),
            ("certificates_expired", "Nodes whose certificate has expired", expired.len()),
        ] {
            add(registry, name, help, Gauge::<i64>::default()).set(count.try_into()?);
        }
        Ok(())
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// From a millisecond to half a minute.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 2.0, 16))
}
