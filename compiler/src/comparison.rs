//! `ruby_mode = compare`: a node is compiled with its Ruby in process and again with all of it in a worker.
//!
//! Each call thus runs both ways with its effects happening once in each catalog. The calls' results are compared, and
//! then the catalogs, which show the effects.

use std::sync::Arc;

use kukla_model::Value;
use kukla_model::catalog::Resource;
use kukla_model::settings::RubyMode;

use crate::bridge::{Calls, Guard, difference};
use crate::catalog::Compiled;
use crate::compile::{Options, build, run};
use crate::loader::Environment;
use crate::node::Node;
use crate::{Error, Result};

/// A compile with the calls that it made.
struct Record {
    compiled: Result<Compiled>,
    calls: Calls,
}

/// Does nothing in the other modes. A compile that fails both ways passes, so that its own error is shown.
pub fn compare_if_asked(environment: &Arc<Environment>, node: &Node, options: &Options) -> Result<()> {
    if environment.settings().ruby_mode != RubyMode::Compare {
        return Ok(());
    }
    let record = |wants_worker| {
        let (compiled, mut evaluator) = run(environment, node, options, &mut |evaluator| {
            evaluator.ruby.guard = Guard { wants_worker, calls: Some(Calls::default()) };
            build(evaluator)
        })?;
        Ok::<_, Error>(Record { compiled, calls: evaluator.ruby.guard.calls.take().unwrap_or_default() })
    };
    let (in_process, mut in_worker) = (record(false)?, record(true)?);
    let mut outcome = in_process.compare(&in_worker);
    if outcome.is_err() {
        let again = record(true)?;
        if in_worker.compare(&again).is_err() {
            tracing::warn!("{}: a part of its Ruby cannot be compared, since it differs in each compile", node.name);
            in_worker.calls.keep_repeated(&again.calls);
            outcome = in_process.calls.compare(&in_worker.calls);
        }
    }
    let calls = outcome.map_err(|error| error.help("this is a fault of kukla; `ruby_mode = worker` avoids it"))?;
    tracing::info!("{}: {calls} calls of Ruby agree in process and in a worker", node.name);
    Ok(())
}

impl Record {
    fn compare(&self, in_worker: &Self) -> Result<usize> {
        let calls = self.calls.compare(&in_worker.calls)?;
        let difference = match (&self.compiled, &in_worker.compiled) {
            (Ok(ours), Ok(theirs)) => catalogs_differ(ours, theirs),
            (Ok(_), Err(_)) => Some("it fails only in a worker".into()),
            (Err(_), Ok(_)) => Some("it fails only in process".into()),
            (Err(_), Err(_)) => None,
        };
        match difference {
            Some(difference) => {
                Err(Error::new("the compile differs between the process and a Ruby worker").note(difference))
            }
            None => Ok(calls),
        }
    }
}

fn catalogs_differ(ours: &Compiled, theirs: &Compiled) -> Option<String> {
    let [own, other] = [ours, theirs].map(|it| Vec::from_iter(it.catalog.resources.iter().chain(&it.exports)));
    let first = own.iter().zip(&other).zip(1..).find_map(|((a, b), number)| {
        Some(format!("resource {number}, a {}: {}", a.type_name, resources_differ(a, b)?))
    });
    let is_rest_same = own.len() == other.len()
        && ours.catalog.edges == theirs.catalog.edges
        && ours.catalog.classes == theirs.catalog.classes;
    first.or_else(|| (!is_rest_same).then(|| "the resources, edges or classes are not the same".into()))
}

fn resources_differ(ours: &Resource, theirs: &Resource) -> Option<String> {
    let mut names = ours.parameters.keys().chain(theirs.parameters.keys());
    let in_parameter = names.find_map(|name| {
        let [a, b] = [ours, theirs].map(|resource| resource.parameters.get(name).unwrap_or(&Value::Undef));
        Some(format!("`{name}`: {}", difference(a, b)?))
    });
    in_parameter.or_else(|| (ours != theirs).then(|| "its title, tags or place".into()))
}
