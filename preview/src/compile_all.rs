//! Compiles every known node, and keeps only whether it could.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use itertools::Itertools;
use kukla_agent::transaction::is_container;
use kukla_compiler::{Options, StandIns, compile};
use kukla_model::Str;
use serde::Serialize;

use crate::inputs::{Classified, Fleet, KnownNode, Warnings, lacks_key, missing_extensions, require_site};

#[derive(Serialize)]
pub struct Entry {
    pub node: Str,
    #[serde(flatten)]
    pub status: Status,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Status {
    Compiled { environment: Str, resources: usize },
    Failed { error: String },
}

pub fn compile_all(fleet: &Fleet) -> Result<Vec<Entry>> {
    let site = fleet.site()?.unversioned();
    let (warnings, uncertified) = (Warnings::default(), AtomicUsize::new(0));
    let attempt = |known: &KnownNode| -> Result<Status> {
        let inputs = fleet.inputs(known)?;
        uncertified.fetch_add(usize::from(!inputs.has_certificate()), Ordering::Relaxed);
        let Classified { node, environment } = inputs.classified(site.settings())?;
        let (code, messages) = (site.environment(&environment)?, |message: &_| warnings.note(message));
        require_site(&code)?;
        let stand_ins = StandIns::default();
        let options = Options { messages: Some(&messages), stand_ins: Some(&stand_ins), ..fleet.options() };
        let mut compiled = compile(&code, &node, options);
        if stand_ins.were_used.get() {
            match compile(&code, &node, Options { messages: Some(&|_| {}), ..fleet.options() }) {
                Err(error) if lacks_key(&error) => {}
                real => compiled = real,
            }
        }
        Ok(match compiled {
            Ok(compiled) => {
                let resources = compiled.catalog.resources.iter().filter(|it| !is_container(it)).count();
                Status::Compiled { environment, resources }
            }
            Err(error) => Status::Failed { error: error.to_string() },
        })
    };
    let mut entries = Vec::new();
    fleet.batch(&[])?.run(attempt, |known, status| {
        let status = status.unwrap_or_else(|error| Status::Failed { error: format!("{error:#}") });
        entries.push(Entry { node: known.name.clone(), status });
    })?;
    for dialect in site.loaded().iter().map(|environment| environment.describe_dialect()).sorted().dedup() {
        tracing::info!("{dialect}");
    }
    if let Some(warning) = missing_extensions(&site.loaded(), uncertified.into_inner()) {
        tracing::warn!("{warning}");
    }
    Ok(entries)
}

impl Entry {
    pub fn has_failed(&self) -> bool {
        matches!(self.status, Status::Failed { .. })
    }
}
