//! Between a compile and the Ruby code of its modules: functions, templates, custom types and report processors.

mod block;
mod commands;
mod compile;
mod custom_types;
mod data_types;
mod function;
mod guard;
mod guest;
mod hiera_plugins;
mod host;
mod in_process;
mod interpreted;
mod legacy;
mod manifest;
mod misses;
mod outside;
mod results;
mod scripts;
mod signature;
mod template;
mod type_cache;
mod type_files;
mod types;

use std::path::PathBuf;
use std::sync::Arc;

use kukla_model::{Hash, Str, Value};
use kukla_ruby::worker::{Author, Plugin, Request, Session, WorkerError};

pub use commands::Commands;
pub use compile::{Code, Compile, Lambda, Scopes};
pub use custom_types::{is_added_by_provider, parse_title, type_schema};
pub use data_types::{call_method, data_type, implemented};
pub use function::{call_function, choose_signature, result_type};
pub use guard::{Calls, Guard, difference};
pub use guest::{Exceptions, Guest};
pub use hiera_plugins::{ask_backend, decrypt};
pub use legacy::gives_value;
pub use manifest::run_ruby_body;
pub use scripts::companion_function;
pub use template::Erb;

use crate::issue::Issue;
use crate::loader::Environment;
use crate::node::Node;
use crate::profile::Cost;
use crate::{Error, Result};
use host::{CompileHost, from_host};

/// What one compile keeps about Ruby.
#[derive(Default)]
pub struct State {
    pub guard: Guard,
    pub commands: Commands,
    /// The keys of the warnings that are given only once.
    warned: kukla_model::Set<Str>,
    session: Option<Arc<Session>>,
    memory: in_process::Memory,
    /// The global variables that interpreted code has set, and that the worker has not heard of yet.
    globals: Hash,
    /// The templates so far that define methods, and whether each was sure to run in the worker.
    definers: Vec<(Arc<Erb>, bool)>,
    /// The templates that the worker has begun and not ended.
    waiting: Vec<Arc<crate::source::Source>>,
}

impl State {
    pub fn worker_cost(&self) -> Cost {
        let cost = |session: &Arc<Session>| Cost { cpu: session.cpu(), round_trips: session.round_trips() };
        self.session.as_ref().map(cost).unwrap_or_default()
    }

    pub fn printed_raw_text(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.raw_text_printed.happened())
    }
}

/// The resource defaults of the running scope, where a function has replaced its `lookupdefaults`.
pub fn computed_defaults(compile: &mut impl Compile, type_name: Str) -> Result<Value> {
    let request = Request::ComputeDefaults { scope: compile.scope_number(), type_name: &type_name };
    CompileHost::new(compile).request(request).map_err(|error| explain(error, "a scope's `lookupdefaults`"))
}

/// The file of a module's report processor.
pub fn report_processor(environment: &Environment, name: &str) -> Option<PathBuf> {
    let mut paths = environment.libs().map(|(_, lib)| PathBuf::from(format!("{lib}/puppet/reports/{name}.rb")));
    paths.find(|path| environment.is_file(path))
}

/// Gives a report, as plain data, to a module's processor, or else to one that is installed beside Puppet's own.
pub fn process_report(
    environment: &Environment,
    name: &str,
    report: &Value,
    node: &dyn Fn() -> Result<Node>,
) -> Result<()> {
    let path = report_processor(environment, name).unwrap_or_else(|| format!("puppet/reports/{name}.rb").into());
    let request = Request::ProcessReport { processor: Plugin { name, path: &path }, report: report.clone() };
    let reply = outside::EnvironmentHost { environment, node: Some(node) }.request(request);
    reply.map_err(|error| explain(error, &format!("report processor `{name}`")))?;
    Ok(())
}

fn explain(error: WorkerError, subject: &str) -> Error {
    match error {
        WorkerError::Host(error) => from_host(error),
        WorkerError::NoRuby => {
            Error::unsupported(format!("{subject} needs Ruby, but {error}")).help("install Ruby 2.7 or later")
        }
        WorkerError::TimedOut(_) => {
            Error::unsupported(format!("{subject}: {error}")).help("`ruby_timeout` sets the limit")
        }
        WorkerError::Raised { message, origin, author } => {
            let error = Error::new(format!("{subject}: {message}")).because(match author {
                Author::Code => Some(Issue::Said(message)),
                Author::Shim => None,
                Author::Unsupported => Some(Issue::Unsupported),
            });
            match origin {
                Some(origin) => error.note(format!("raised at {origin}")),
                None => error,
            }
        }
        _ => Error::unsupported(format!("{subject}: {error}")),
    }
}

/// Reads what a worker sent as one of our own structures.
fn decode<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T, WorkerError> {
    serde_json::to_value(value).and_then(serde_json::from_value).map_err(|_| WorkerError::Garbled)
}
