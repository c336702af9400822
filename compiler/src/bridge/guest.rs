//! A Ruby program that has loaded the shim by itself, and that takes the lead: it runs modules' code in its own
//! process, and comes back with a job whenever it needs more than the shim's questions.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use kukla_model::Value;
use kukla_ruby::question::Question;
use kukla_ruby::worker::{Session, WorkerError};
use kukla_ruby::{Host, HostError};

use super::outside::EnvironmentHost;
use super::{Compile, CompileHost, from_host};
use crate::Error;
use crate::loader::Environment;

#[derive(Clone)]
pub struct Guest(Arc<Session>);

/// How the guest is told of an error: as `class.new(message)`.
pub struct Exceptions<'a> {
    pub class: &'static str,
    pub message: &'a dyn Fn(&Error) -> String,
}

struct Worded<'a, H>(H, &'a Exceptions<'a>);

impl Guest {
    /// Sends the shim.
    pub fn welcome(environment: &Environment, socket: UnixStream) -> Result<Self, WorkerError> {
        Ok(Self(Arc::new(environment.workers().guest(socket)?)))
    }

    /// Answers questions about the environment until there is a job.
    pub fn next_job(&self, environment: &Environment, exceptions: &Exceptions) -> Result<Value, WorkerError> {
        self.0.listen(&mut Worded(EnvironmentHost { environment, node: None }, exceptions))
    }

    /// Likewise inside a compile, whose worker the guest must be.
    pub fn next_job_in(&self, compile: &mut impl Compile, exceptions: &Exceptions) -> Result<Value, WorkerError> {
        self.0.listen(&mut Worded(CompileHost::new(compile), exceptions))
    }

    pub fn reply(&self, value: Value) -> Result<(), WorkerError> {
        self.0.reply(value)
    }

    /// Makes it the worker of a compile that has none yet.
    pub fn work_for(&self, compile: &mut impl Compile) {
        compile.ruby().session = Some(Arc::clone(&self.0));
    }
}

impl<H: Host> Host for Worded<'_, H> {
    fn variable(&mut self, name: &str) -> Option<Value> {
        self.0.variable(name)
    }

    fn template_variable(&mut self, name: &str) -> Option<Value> {
        self.0.template_variable(name)
    }

    fn answer(&mut self, question: Question) -> Result<Value, HostError> {
        self.0.answer(question).map_err(|error| (self.1.message)(&from_host(error)).into())
    }

    fn exception_for(&self, _: &HostError) -> &'static str {
        self.1.class
    }
}
