//! The store, its queries, report processors and the dashboard.

pub mod api;
pub mod browser;
mod cluster;
mod connections;
mod dashboard;
mod exports;
mod failures;
mod fleet;
mod puppetdb;
mod reports;

use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use crate::support::{Caller, Site};

/// A site that signs every request and stores exports, with more settings if `settings` has any.
pub fn site(settings: &str, manifest: &str) -> Site {
    let conf = format!("[server]\nautosign = true\nstoreconfigs = true\ncertname = localhost\n{settings}");
    Site::for_puppet_7(&[("puppet.conf", &conf), ("manifests/site.pp", manifest)])
}

/// A report with one event, whose message is also logged.
pub fn report(node: &str, status: &str, message: &str) -> Value {
    // PuppetDB discards old events and reports.
    let (time, is_failed) = (jiff::Timestamp::now(), status == "failed");
    let event = json!({
        "property": "mode", "message": message, "time": time, "status": if is_failed { "failure" } else { "success" },
    });
    json!({
        "host": node, "time": time, "status": status, "environment": "production", "puppet_version": "7.23.0",
        "report_format": 12, "configuration_version": 1, "transaction_completed": true,
        "logs": [{"level": "notice", "source": "Puppet", "message": message, "time": time}],
        "metrics": {"time": {"name": "time", "values": [["total", "Total", 1.5]]}},
        "resource_statuses": {"File[/etc/motd]": {
            "resource": "File[/etc/motd]", "resource_type": "File", "title": "/etc/motd", "time": time,
            "failed": is_failed, "events": [event],
        }},
    })
}

pub fn send(node: &Caller, report: &Value) {
    let host = report["host"].as_str().unwrap();
    node.send(&format!("PUT /puppet/v3/report/{host}?environment=production"), report).is(200);
}

/// A catalog's resources of one type.
pub fn resources(catalog: &Value, type_name: &str) -> Vec<Value> {
    catalog["resources"].as_array().unwrap().iter().filter(|it| it["type"] == type_name).cloned().collect()
}

/// `None` where the master refused, or died before it had answered.
pub fn acknowledged(request: RequestBuilder) -> Option<String> {
    request.header("Connection", "close").send().ok()?.error_for_status().ok()?.text().ok()
}
