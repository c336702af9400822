//! The files that tell monitoring tools about the last run, in Puppet's formats.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;

use anyhow::Result;
use kukla_model::catalog::{Catalog, Kind};
use kukla_model::report::Report;
use kukla_model::settings::{Role, Settings};
use kukla_model::{Map, Str, Value};
use kukla_system::disk::{self, PUBLIC};
use serde_json::json;

use super::yaml;

/// For the owner and the group, as Puppet has it.
const RESTRICTED: u32 = 0o640;

pub(super) fn save(settings: &Settings, report: &Report) -> Result<()> {
    if let Some(folder) = settings.lastrunfile.parent() {
        DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    }
    disk::write_unsynced(&settings.lastrunfile, yaml::dump("---", &summary(settings, report))?, PUBLIC)?;
    if settings.report {
        let text = yaml::dump("--- !ruby/object:Puppet::Transaction::Report", report)?;
        disk::write_unsynced(&settings.lastrunreport, text, RESTRICTED)?;
    }
    Ok(())
}

fn summary(settings: &Settings, report: &Report) -> serde_json::Value {
    let mut summary = json!({
        "version": { "config": report.configuration_version, "puppet": report.puppet_version },
        "application": {
            "run_mode": if settings.role() == Role::Agent { "agent" } else { "user" },
            "initial_environment": settings.environment,
            "converged_environment": report.environment,
        },
    });
    for metric in report.metrics.values() {
        summary[&*metric.name] =
            json!(metric.values.iter().map(|(name, _, value)| (name, value)).collect::<Map<_, _>>());
    }
    summary["time"]["last_run"] = jiff::Timestamp::now().as_second().into();
    summary
}

/// The environment that the agent's last run ended in, if it began in the same one as this run.
pub(super) fn last_environment(settings: &Settings) -> Option<Str> {
    let summary = kukla_model::yaml::load(&disk::read(&settings.lastrunfile).ok()??).ok()?;
    let field = |name| summary.get("application")?.get(name).and_then(Value::as_str);
    let is_comparable = field("run_mode")? == "agent" && field("initial_environment")? == settings.environment;
    field("converged_environment").filter(|_| is_comparable).map(Str::from)
}

/// Lists the classes and resources: always for the agent, and for `apply` if a flag asks.
pub(super) fn catalog_summary(settings: &Settings, catalog: &Catalog) -> Result<()> {
    let is_wanted = settings.role() == Role::Agent || settings.is_flag("write_catalog_summary");
    if !settings.write_catalog_summary || !is_wanted {
        return Ok(());
    }
    let is_container = |kind, name: &str| {
        matches!(kind, Kind::Class | Kind::DefinedType) || matches!(name, "Class" | "Stage" | "Node")
    };
    let managed = catalog.resources.iter().filter(|resource| !is_container(resource.kind, &resource.type_name));
    let resources: String = managed.map(|it| format!("{}[{}]\n", it.type_name.to_lowercase(), it.title)).collect();
    disk::write_unsynced(&settings.classfile, catalog.classes.join("\n") + "\n", RESTRICTED)?;
    disk::write_unsynced(&settings.resourcefile, resources, RESTRICTED)
}
