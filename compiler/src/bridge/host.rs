//! Answers Ruby code from the compile that runs it.

use std::sync::Arc;

use kukla_model::Value;
use kukla_ruby::interpreter::Patch;
use kukla_ruby::question::{CallQuestion, EnvironmentQuestion, LogLevel, Question};
use kukla_ruby::worker::{Request, Session, WorkerError};
use kukla_ruby::{Host, HostError};

use super::block::RubyBlock;
use super::{Compile, Lambda, function, manifest, outside, types};
use crate::error::{Fault, Jump};
use crate::source::Source;
use crate::{Error, Result, bail, values};

pub struct CompileHost<'a, C> {
    pub compile: &'a mut C,
    /// The lambda that the running Ruby function was given.
    pub lambda: Option<&'a dyn Lambda<C>>,
}

/// The compiler's own error again, after its way through Ruby.
pub fn from_host(error: HostError) -> Error {
    error.downcast().map_or_else(|other| Error::new(other.to_string()), |own| *own)
}

impl<C: Compile> Host for CompileHost<'_, C> {
    fn variable(&mut self, name: &str) -> Option<Value> {
        self.compile.variable(name)
    }

    fn template_variable(&mut self, name: &str) -> Option<Value> {
        self.compile.template_variable(name)
    }

    fn facts_for_key(&mut self, variable: &str, key: &str) -> Option<Value> {
        self.compile.facts_for_key(variable, key)
    }

    fn answer(&mut self, question: Question) -> Result<Value, HostError> {
        Ok(self.reply_to(question)?)
    }

    fn patches(&self) -> Option<Arc<Vec<Patch>>> {
        super::scripts::patches(self.compile.environment())
    }

    fn exception_for(&self, error: &HostError) -> &'static str {
        match error.downcast_ref::<Error>().map(|error| (&error.jump, error.fault, &error.location)) {
            Some((Some(Jump::Break), ..)) => "StopIteration",
            Some((Some(_), ..)) => "Kukla::Jump",
            // An error that has a place has come through Puppet code, which wraps it.
            Some((None, Fault::Call, None)) => "ArgumentError",
            Some((None, Fault::Lookup, None)) => "Puppet::DataBinding::LookupError",
            _ => "Puppet::PreformattedError",
        }
    }
}

impl<'a, C: Compile> CompileHost<'a, C> {
    pub fn new(compile: &'a mut C) -> Self {
        Self { compile, lambda: None }
    }

    pub fn request(&mut self, request: Request) -> Result<Value, WorkerError> {
        self.session()?.request(request, self)
    }

    /// The compile's own worker, which it takes at first need.
    pub fn session(&mut self) -> Result<Arc<Session>, WorkerError> {
        let session = match &self.compile.ruby().session {
            Some(session) => Arc::clone(session),
            None => self.compile.environment().workers().session()?,
        };
        self.compile.environment().note_unseen_reads();
        let state = self.compile.ruby();
        state.session = Some(Arc::clone(&session));
        if !state.globals.is_empty() {
            let globals = std::mem::take(&mut state.globals);
            session.request(Request::SetGlobals(globals.into()), self)?;
        }
        Ok(session)
    }

    fn reply_to(&mut self, question: Question) -> Result<Value> {
        let lambda = self.lambda;
        match question {
            Question::At(place, inner) => {
                self.compile.at(place, |compile| CompileHost { compile, lambda }.reply_to(*inner))
            }
            Question::Scope(question) => self.compile.about_scope(question),
            Question::Call(question) => self.about_calls(question),
            Question::Type(question) => types::answer(self.compile, question),
            Question::Catalog(question) => self.compile.about_catalog(question),
            Question::Environment(EnvironmentQuestion::Log { level, text }) => {
                self.compile.log(level, values::text(&values::with_binaries(text)).into());
                Ok(Value::Undef)
            }
            Question::Environment(
                question @ (EnvironmentQuestion::Read { .. } | EnvironmentQuestion::Watch { .. }),
            ) => {
                let answer = outside::answer(self.compile.environment(), question)?;
                self.compile.ruby().memory.check_files()?;
                Ok(answer)
            }
            Question::Environment(question) => outside::answer(self.compile.environment(), question),
        }
    }

    fn about_calls(&mut self, question: CallQuestion) -> Result<Value> {
        let compile = &mut *self.compile;
        match question {
            CallQuestion::Function { name, arguments } => compile.call(&name, arguments, None),
            CallQuestion::Declare { type_name, titles, attributes } => {
                manifest::declare(compile, &type_name, &titles, &attributes)
            }
            CallQuestion::WithBlock { name, arguments, block, arity } => {
                compile.call(&name, arguments, Some(&RubyBlock { handle: block, arity, lambda: self.lambda }))
            }
            CallQuestion::WithLambda { name, arguments } => compile.call(&name, arguments, self.lambda),
            CallQuestion::InterpretedFiles => Ok(compile.ruby().memory.untold_files()),
            CallQuestion::Lambda { arguments } => match self.lambda {
                Some(lambda) => lambda.call(compile, arguments),
                None => bail!("a lambda was called after its function had returned"),
            },
            CallQuestion::ChooseSignature { name, arguments } => {
                let function = function::known(compile.environment(), &name)?;
                Ok(function.signatures.choose(&arguments, self.lambda.map(Lambda::arity).as_ref())?.into())
            }
            CallQuestion::CheckResult { name, choice, result } => {
                function::known(compile.environment(), &name)?.signatures.check_result(choice, &result)?;
                Ok(Value::Undef)
            }
            CallQuestion::SetGlobal { name, value } => {
                compile.ruby().globals.insert(name.into(), value);
                Ok(Value::Undef)
            }
            CallQuestion::HasFunction { name } => Ok(compile.has_function(&name)?.into()),
            CallQuestion::WarnOnce { key, text } => {
                if compile.ruby().warned.insert(key) {
                    compile.log(LogLevel::Warning, text.into());
                }
                Ok(Value::Undef)
            }
            CallQuestion::HasWorker => Ok(compile.ruby().session.is_some().into()),
            CallQuestion::Site => {
                let site = compile.call_site();
                Ok(Value::array([site.source.path.clone().into(), Value::from(site.line())]))
            }
            CallQuestion::Interpolate { value } => compile.interpolate(&value),
            CallQuestion::Evaluate { code, file } => compile.evaluate(Source::new(file, code.as_str())),
        }
    }
}
