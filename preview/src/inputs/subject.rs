//! One node in its environment, ready for a command's job.

use std::sync::Arc;

use anyhow::Result;
use kukla_compiler::error::Fault;
use kukla_compiler::loader::{Environment, Site};
use kukla_compiler::node::Node;
use kukla_compiler::{Compiled, Error, Options, StandIns, compile};

use super::{Classified, Fleet, missing_extensions, require_site};

pub struct Subject<'a> {
    fleet: &'a Fleet,
    environment: Arc<Environment>,
    node: Node,
    has_certificate: bool,
}

impl Fleet {
    /// Says on standard error what is known of the node.
    pub fn subject(&self, site: &Site, name: &str) -> Result<Subject<'_>> {
        let inputs = self.inputs(&self.find(name)?)?;
        tracing::info!("facts are from {}", inputs.origin);
        let Classified { node, environment } = inputs.classified(site.settings())?;
        let environment = site.environment(&environment)?;
        tracing::info!("{}", environment.describe_dialect());
        Ok(Subject { fleet: self, environment, node, has_certificate: inputs.has_certificate() })
    }
}

impl Subject<'_> {
    /// Runs a job that needs no manifest.
    pub fn run<T>(&self, job: impl FnOnce(&Arc<Environment>, &Node, Options) -> Result<T>) -> Result<T> {
        let outcome = job(&self.environment, &self.node, self.fleet.options());
        if let Some(warning) =
            missing_extensions(std::slice::from_ref(&self.environment), usize::from(!self.has_certificate))
        {
            tracing::warn!("{warning}");
        }
        outcome
    }

    /// Runs a job that compiles with the real secrets.
    pub fn compile<T>(&self, job: impl FnOnce(&Arc<Environment>, &Node, Options) -> Result<T>) -> Result<T> {
        require_site(&self.environment)?;
        self.run(job)
    }

    /// Runs a job that compiles for a person to see: with stand-ins, unless the code works only with the real secrets.
    pub fn preview<T>(&self, job: impl Fn(&Arc<Environment>, &Node, Options) -> Result<T>) -> Result<T> {
        let stand_ins = StandIns::default();
        let shown =
            self.compile(|code, node, options| job(code, node, Options { stand_ins: Some(&stand_ins), ..options }));
        if !stand_ins.were_used.get() {
            return shown;
        }
        let quiet = Options { messages: Some(&|_| {}), ..self.fleet.options() };
        if shown.is_err() {
            return match job(&self.environment, &self.node, quiet) {
                Err(error) if error.downcast_ref().is_some_and(lacks_key) => shown,
                real => real.inspect(|_| {
                    tracing::warn!("the code fails with stand-ins for encrypted values, so most values are hidden");
                }),
            };
        }
        tracing::info!("encrypted values are replaced by stand-ins");
        match compile(&self.environment, &self.node, quiet.clone()) {
            Err(error) if lacks_key(&error) => {}
            Err(error) => return Err(error.note("with stand-ins for the encrypted values, the code works").into()),
            Ok(real) => {
                let twin = compile(&self.environment, &self.node, Options { stand_ins: Some(&stand_ins), ..quiet })?;
                if shape(&real) != shape(&twin) {
                    tracing::warn!("a stand-in changes what the code does: the node's own catalog differs from this");
                }
            }
        }
        shown
    }
}

pub fn lacks_key(error: &Error) -> bool {
    matches!(error.fault, Fault::NoKey)
}

/// What is declared where, with which parameters.
fn shape(compiled: &Compiled) -> Vec<impl PartialEq> {
    let resources = compiled.catalog.resources.iter().chain(&compiled.exports);
    resources.map(|it| (&it.type_name, &it.file, it.line, Vec::from_iter(it.parameters.keys()))).collect()
}
