//! The figures that Prometheus collects.

use std::time::Duration;

use anyhow::Result;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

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

    pub fn render(&self) -> Result<String> {
        let mut page = String::new();
        text::encode(&mut page, &self.registry)?;
        Ok(page)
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
