//! Joins the compiler to the agent, which does not know it: for `apply`, `push`, `publish` and `Deferred` values.

pub mod deferred;
mod facts;
pub mod local;
pub mod publish;
pub mod push;
pub mod task;

use std::sync::Arc;

use anyhow::Result;
use kukla_compiler::classify::{Classification, Wanted, classify};
use kukla_compiler::loader::{Environment, Site};

/// Classifies a machine that is about to be changed. As in Puppet, the classifier outranks even `--environment`.
fn classify_machine(site: &Site, name: &str) -> Result<(Classification, Arc<Environment>)> {
    let settings = site.settings();
    let asked = &settings.environment;
    let classification = classify(settings, name, Wanted::Preferred(asked))?;
    let chosen = &classification.environment;
    if chosen != asked && settings.is_flag("environment") {
        tracing::warn!("the classifier puts {name} in the environment {chosen}, so {asked} is not used");
    }
    let environment = site.environment(chosen)?;
    Ok((classification, environment))
}
