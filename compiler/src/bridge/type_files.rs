//! Runs the file of a custom type to ask about the type: in process if the answer will be exact, else in a worker.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use kukla_model::settings::{Dialect, RubyMode};
use kukla_model::{Set, Str, Value};
use kukla_ruby::interpreter::{Patch, Script, run_program};
use kukla_ruby::question::Question;
use kukla_ruby::worker::{Plugin, Request, WorkerError, shim_sources};
use kukla_ruby::{Host, HostError};

use super::outside::{self, EnvironmentHost};
use super::{explain, guard, scripts};
use crate::loader::Environment;
use crate::{Error, Result};

static SHIM: LazyLock<Vec<Arc<Script>>> = LazyLock::new(|| {
    let parts = shim_sources().filter(|(name, _)| matches!(*name, "type_declarations" | "type_description"));
    parts.map(|(name, text)| Script::parse(&format!("/<kukla>/{name}.rb"), text, Dialect::Seven).into()).collect()
});

pub struct TypeFile<'a> {
    pub environment: &'a Environment,
    pub name: &'a str,
    pub path: &'a Path,
}

impl TypeFile<'_> {
    /// The description, and the modules' files that were loaded for it, the type's own first.
    pub fn describe(&self) -> Result<(Value, Vec<Str>)> {
        self.in_process_or("kukla_description", None, || {
            let reply = outside::request(self.environment, Request::DescribeType(self.plugin()))?;
            let Some([description, files]) = reply.as_array() else { return Err(WorkerError::Garbled) };
            Ok((description.clone(), files.parts().filter_map(Value::as_str).map(Str::from).collect()))
        })
    }

    /// The attributes by name, unless no pattern matches.
    pub fn parse_title(&self, title: &Str) -> Result<Value> {
        let parsed = self.in_process_or("kukla_parse_title", Some(title.clone().into()), || {
            let request = Request::ParseTitle { resource_type: self.plugin(), title };
            Ok((outside::request(self.environment, request)?, Vec::new()))
        });
        Ok(parsed?.0)
    }

    pub fn explain(&self, error: WorkerError) -> Error {
        explain(error, &format!("resource type `{}`", self.name))
    }

    fn plugin(&self) -> Plugin<'_> {
        Plugin { name: self.name, path: self.path }
    }

    fn in_process_or(
        &self,
        method: &str,
        argument: Option<Value>,
        in_worker: impl FnOnce() -> Result<(Value, Vec<Str>), WorkerError>,
    ) -> Result<(Value, Vec<Str>)> {
        let mode = self.environment.settings().ruby_mode;
        let may_interpret = mode != RubyMode::Worker && !self.environment.is_inert();
        let ours = if may_interpret { self.in_process(method, argument) } else { None };
        match ours {
            Some(ours) if mode == RubyMode::Auto => Ok(ours),
            _ => {
                let theirs = in_worker().map_err(|error| self.explain(error))?;
                if let Some(difference) = ours.and_then(|ours| guard::difference(&ours.0, &theirs.0)) {
                    let message = format!("the type `{}` differs between the process and a Ruby worker", self.name);
                    return Err(Error::new(message).note(difference));
                }
                Ok(theirs)
            }
        }
    }

    fn in_process(&self, method: &str, argument: Option<Value>) -> Option<(Value, Vec<Str>)> {
        let path = std::path::absolute(self.path).ok()?;
        let mut arguments = vec![self.name.into(), path.to_str()?.into(), method.into()];
        arguments.extend(argument);
        let outside = EnvironmentHost { environment: self.environment, node: None };
        let mut host = LoadingHost { outside, files: Set::default() };
        match run_program(&SHIM, "Kukla::TypeDescription", "ask", &arguments, &mut host) {
            Ok(answer) => Some((answer, host.files.into_iter().collect())),
            Err(failure) => {
                let place = failure.inner.unwrap_or_default();
                tracing::debug!("the type `{}` needs a Ruby worker for {}, at {place}", self.name, failure.fault);
                None
            }
        }
    }
}

struct LoadingHost<'a> {
    outside: EnvironmentHost<'a>,
    files: Set<Str>,
}

impl Host for LoadingHost<'_> {
    fn variable(&mut self, _: &str) -> Option<Value> {
        None
    }

    fn template_variable(&mut self, _: &str) -> Option<Value> {
        None
    }

    fn answer(&mut self, question: Question) -> Result<Value, HostError> {
        self.outside.answer(question)
    }

    fn find_script(&mut self, file: &str) -> Option<Arc<Script>> {
        let script = scripts::find(self.outside.environment, file)?;
        self.files.insert(script.path().clone());
        Some(script)
    }

    fn patches(&self) -> Option<Arc<Vec<Patch>>> {
        scripts::patches(self.outside.environment)
    }
}
