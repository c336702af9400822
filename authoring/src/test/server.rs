//! Does the jobs of one Ruby process.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use kukla_compiler::bridge::{Exceptions, Guest};
use kukla_compiler::loader::Environment;
use kukla_model::catalog::Catalog;
use kukla_model::{Hash, Set, Str, Value};
use kukla_ruby::worker::WorkerError;

use super::catalogs::{self, Catalogs, Kept};
use super::environments::Environments;
use super::scenario::{Choices, Scenario};
use super::{agent, wording};

pub struct Server<'a> {
    pub guest: Guest,
    pub environments: &'a Environments,
    pub catalogs: Catalogs,
    /// Answers what Ruby asks outside any compile.
    pub home: Arc<Environment>,
    /// The resources that Ruby has been told of for its report of coverage.
    coverable: Set<Str>,
}

impl<'a> Server<'a> {
    /// Until the process leaves.
    pub fn serve(environments: &'a Environments, socket: UnixStream) -> Result<()> {
        let home = environments.plain(Choices::new())?;
        let guest = Guest::welcome(&home, socket)?;
        let mut server = Self { guest, environments, catalogs: Catalogs::default(), home, coverable: Set::default() };
        let exceptions = Exceptions { class: "Puppet::Error", message: &ToString::to_string };
        loop {
            let job = match server.guest.next_job(&server.home, &exceptions) {
                Err(WorkerError::Crashed(_)) => return Ok(()),
                job => job?,
            };
            let Some([Value::String(name), arguments @ ..]) = job.as_array() else { bail!(WorkerError::Garbled) };
            let answer = server.answer(name, arguments)?;
            server.guest.reply(answer)?;
        }
    }

    pub(super) fn answer(&mut self, name: &str, arguments: &[Value]) -> Result<Value> {
        match (name, arguments) {
            ("enter", [Value::Hash(choices)]) => self.enter(choices),
            ("compile", [Value::String(scenario), Value::String(part), module]) => {
                Ok(self.compile(&Scenario::parse(scenario)?, part, module.as_str()))
            }
            ("open", [Value::String(scenario)]) => self.open(&Scenario::parse(scenario)?),
            (_, [Value::Int(id), arguments @ ..]) => look_into(self.catalogs.get(*id)?, name, arguments),
            _ => bail!(WorkerError::Garbled),
        }
    }

    /// Takes the suite's own module path, and answers with the modules' `lib` folders.
    fn enter(&mut self, choices: &Hash) -> Result<Value> {
        let text = |value: &Value| value.as_str().map(String::from).context(WorkerError::Garbled);
        let choices = choices.iter().map(|(name, value)| Ok((text(name)?, text(value)?))).collect::<Result<_>>()?;
        // A compile will say what is wrong with them.
        if let Ok(environment) = self.environments.plain(choices) {
            self.home = environment;
        }
        Ok(Value::array(self.home.modules().iter().map(|module| format!("{}/lib", module.path.display()))))
    }

    fn compile(&mut self, scenario: &Scenario, part: &str, module: Option<&str>) -> Value {
        let outcome = self.environments.evaluate(scenario, &self.guest, |evaluator| {
            Ok((catalogs::compile(evaluator)?, Arc::clone(evaluator.environment())))
        });
        let (compiled, environment) = match outcome {
            Ok(outcome) => outcome,
            Err(error) => return Value::hash_of([("error", wording::of_compile(&error, &scenario.node))]),
        };
        let catalog = match part {
            "exports" => Catalog { resources: compiled.exports, edges: Vec::new(), ..compiled.catalog },
            _ => compiled.catalog,
        };
        let kept = Kept { catalog, environment, facts: scenario.facts.clone() };
        let coverable = Value::array(kept.coverable(module).filter(|name| self.coverable.insert(name.clone())));
        Value::hash_of([("id", self.catalogs.add(kept).into()), ("coverable", coverable)])
    }
}

fn look_into(kept: &Kept, question: &str, arguments: &[Value]) -> Result<Value> {
    let Catalog { resources, classes, tags, name, environment, .. } = &kept.catalog;
    Ok(match (question, arguments) {
        ("resource", [Value::String(type_name), Value::String(title)]) => {
            kept.find(type_name, title).map(|resource| kept.describe(resource)).into()
        }
        ("named", [Value::String(type_name), Value::String(name)]) => {
            kept.named(type_name, name).map(|resource| resource.title.clone()).into()
        }
        ("containers", [Value::String(reference)]) => Value::array(kept.containers(reference)),
        ("resources", []) => Value::array(resources.iter().map(|resource| kept.describe(resource))),
        ("keys", []) => Value::array(resources.iter().map(|it| Value::array([it.type_name.clone(), it.title.clone()]))),
        ("head", []) => Value::hash_of([
            ("classes", Value::array(classes.iter().cloned())),
            ("tags", Value::array(tags.iter().cloned())),
            ("name", name.clone().into()),
            ("environment", environment.clone().into()),
        ]),
        _ => agent::answer(kept, question, arguments)?,
    })
}
