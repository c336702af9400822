//! Compiles every known node, and keeps only whether it could.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use kukla_agent::transaction::is_container;
use kukla_compiler::loader::Site;
use kukla_compiler::{Options, compile};
use kukla_model::Str;
use serde::Serialize;

use crate::subject::{Classified, Fleet, Known, Warnings, missing_extensions};
use crate::veil::Veil;
use crate::views::count;

#[derive(Serialize)]
pub struct Entry {
    node: Str,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Compiled { environment: Str, resources: usize },
    Failed { error: String },
}

pub fn take(fleet: &Fleet) -> Result<Vec<Entry>> {
    let site = Site::once(fleet.settings.clone()).unversioned();
    let (warnings, uncertified) = (Warnings::default(), AtomicUsize::new(0));
    let attempt = |known: &Known| -> Result<Outcome> {
        let subject = fleet.subject(known)?;
        uncertified.fetch_add(usize::from(!subject.has_certificate()), Ordering::Relaxed);
        let Classified { node, environment } = subject.classified(&fleet.settings)?;
        let (code, messages) = (site.environment(&environment)?, |message: &_| warnings.note(message));
        Ok(match compile(&code, &node, Options { messages: Some(&messages), ..fleet.options() }) {
            Ok(compiled) => {
                let resources = compiled.catalog.resources.iter().filter(|it| !is_container(it)).count();
                Outcome::Compiled { environment, resources }
            }
            Err(error) => Outcome::Failed { error: Veil::new([], [&code]).text(&error.to_string()) },
        })
    };
    let mut entries = Vec::new();
    fleet.batch(&[])?.run(attempt, |known, outcome| {
        let outcome = outcome.unwrap_or_else(|error| Outcome::Failed { error: format!("{error:#}") });
        entries.push(Entry { node: known.name.clone(), outcome });
    })?;
    missing_extensions(&site.loaded(), uncertified.into_inner()).iter().for_each(|it| tracing::warn!("{it}"));
    Ok(entries)
}

impl Entry {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed { .. })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Outcome::Compiled { environment, resources } => {
                write!(f, "ok      {} in {environment}: {}", self.node, count(*resources, "resource"))
            }
            Outcome::Failed { error } => write!(f, "FAILED  {}: {error}", self.node),
        }
    }
}
