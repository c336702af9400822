//! Between a compile and the Ruby code of its modules: functions, templates, custom types and report processors.

mod block;
mod custom_types;
mod function;
mod host;
mod outside;
mod signature;
mod type_cache;

use std::sync::{Arc, OnceLock};

use kukla_model::{Str, Value};
use kukla_ruby::worker::{Config, Pool, Session, WorkerError};

pub use block::RubyBlock;
pub use custom_types::{parse_title, type_schema};
pub use function::call_function;
pub use host::{CompileHost, from_host};

use crate::eval::Evaluator;
use crate::loader::Environment;
use crate::{Error, Result};
use outside::EnvironmentHost;

/// What one compile keeps about Ruby.
#[derive(Default)]
pub struct State {
    session: Option<Arc<Session>>,
}

/// Renders an ERB template in a worker. `path` is `None` for an inline template.
pub fn render_template(evaluator: &mut Evaluator, text: &str, path: Option<&str>) -> Result<Str> {
    let subject = || path.map_or_else(|| "an inline template".into(), |path| format!("template `{path}`"));
    let rendered = session(evaluator).and_then(|session| session.render(text, path, &mut CompileHost::new(evaluator)));
    rendered.map_err(|error| explain(error, &subject()))
}

/// The resource defaults of the running scope, where a function has replaced its `lookupdefaults`.
pub fn computed_defaults(evaluator: &mut Evaluator, type_name: Str) -> Result<Value> {
    let arguments = [evaluator.scope_number().into(), type_name.into()];
    let found = session(evaluator)
        .and_then(|session| session.request("compute_defaults", arguments, &mut CompileHost::new(evaluator)));
    found.map_err(|error| explain(error, "a scope's `lookupdefaults`"))
}

/// Gives a report, as plain data, to a module's processor. The result is whether any module has one of that name.
pub fn process_report(environment: &Environment, name: &str, report: &Value) -> Result<bool> {
    let Some(path) = find_in_libs(environment, &format!("puppet/reports/{name}.rb")) else { return Ok(false) };
    let outcome = request_alone(environment, "process_report", [name.into(), path.into(), report.clone()]);
    outcome.map(|_| true).map_err(|error| explain(error, &format!("report processor `{name}`")))
}

/// For code that is likely to need Ruby soon.
pub fn warm_up(environment: &Environment) {
    pool(environment).warm_up();
}

/// The compile's own worker, which it takes at first need.
fn session(evaluator: &mut Evaluator) -> Result<Arc<Session>, WorkerError> {
    if let Some(session) = &evaluator.ruby.session {
        return Ok(Arc::clone(session));
    }
    let session = pool(evaluator.environment()).session()?;
    Ok(Arc::clone(evaluator.ruby.session.insert(session)))
}

/// A request that is part of no compile.
fn request_alone(
    environment: &Environment,
    name: &str,
    arguments: impl IntoIterator<Item = Value>,
) -> Result<Value, WorkerError> {
    pool(environment).any_session()?.request(name, arguments, &mut EnvironmentHost(environment))
}

/// The pool is a part of the environment, so a change to the environment's code ends its workers.
#[derive(Default)]
struct Workers(OnceLock<Arc<Pool>>);

fn pool(environment: &Environment) -> &Arc<Pool> {
    environment.part::<Workers>().0.get_or_init(|| {
        let settings = environment.settings();
        Arc::new(Pool::new(Config {
            environment: environment.name().into(),
            libs: libs(environment).map(|(_, lib)| lib).collect(),
            puppet_version: settings.puppet_version().into(),
            classic: environment.is_classic(),
            time_limit: settings.ruby_timeout,
        }))
    })
}

/// Each module's name and `lib` folder. The environment's own comes last, with an empty name.
fn libs(environment: &Environment) -> impl Iterator<Item = (&str, Str)> {
    let modules = environment.modules().iter().map(|module| (module.name.as_str(), &*module.path));
    let roots = modules.chain([("", environment.root())]);
    roots.map(|(name, root)| (name, ecow::eco_format!("{}/lib", root.display())))
}

fn find_in_libs(environment: &Environment, file: &str) -> Option<String> {
    libs(environment).map(|(_, lib)| format!("{lib}/{file}")).find(|path| environment.is_file(path))
}

fn explain(error: WorkerError, subject: &str) -> Error {
    match error {
        WorkerError::Host(error) => from_host(error),
        WorkerError::NoRuby => {
            Error::new(format!("{subject} needs Ruby, but {error}")).help("install Ruby 2.7 or later")
        }
        WorkerError::TimedOut(_) => Error::new(format!("{subject}: {error}")).help("`ruby_timeout` sets the limit"),
        WorkerError::Raised { message, origin: Some(origin) } => {
            Error::new(format!("{subject}: {message}")).note(format!("raised at {origin}"))
        }
        _ => Error::new(format!("{subject}: {error}")),
    }
}

/// Reads what a worker sent as one of our own structures.
fn decode<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T, WorkerError> {
    serde_json::to_value(value).and_then(serde_json::from_value).map_err(|_| WorkerError::Garbled)
}
