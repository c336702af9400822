//! A module's task, as Bolt's specification has it. All that can be checked is checked before any host is called.

mod files;
mod metadata;
mod parameters;
mod result;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kukla_agent::push::{Call, Execution, Host, Transport, Upload, execute};
use kukla_compiler::loader::Site;
use kukla_compiler::values::secrets::SecretTexts;
use kukla_model::settings::Settings;
use kukla_model::{Map, Str, Value};

use files::Location;
use metadata::{InputMethod, Metadata};

/// What the operator asks for.
pub struct Request {
    pub name: String,
    /// `key=value` pairs, or a JSON object.
    pub arguments: String,
    /// What the hosts have, besides `shell`.
    pub features: Vec<String>,
    /// A program for each file extension, which outranks a `#!` line.
    pub interpreters: Vec<(String, String)>,
    pub shows_secrets: bool,
}

pub struct Task {
    name: String,
    /// The program comes first.
    files: Vec<Upload>,
    interpreter: Vec<String>,
    input_method: InputMethod,
    parameters: Map<Str, Value>,
    /// `None` if they are to be shown.
    secrets: Option<SecretTexts>,
}

impl Task {
    pub fn prepare(settings: Arc<Settings>, request: &Request) -> Result<Self> {
        let environment = Site::once(settings.clone()).without_manifest().environment(&settings.environment)?;
        let location = Location::of(&request.name, &environment)?;
        let name = location.task_name();
        let metadata = Metadata::read(&location.metadata())?;
        ensure!(!settings.noop || metadata.supports_noop, "the task `{name}` does not support noop");
        let about = || format!("cannot run the task `{name}`");
        let implementation = metadata.implementation(&location, &request.features).with_context(about)?;
        let mut files = vec![location.program(&implementation.name).with_context(about)?];
        for file in implementation.files.iter().chain(&metadata.files) {
            files::add(&mut files, file, &environment).with_context(about)?;
        }
        let mut parameters = parameters::checked(&request.arguments, &metadata, &environment).with_context(about)?;
        let secrets = (!request.shows_secrets).then(|| metadata.secrets_in(&parameters));
        parameters.insert("_task".into(), name.as_str().into());
        if settings.noop {
            parameters.insert("_noop".into(), Value::Bool(true));
        }
        let task = Self {
            interpreter: interpreter(&files[0], &request.interpreters),
            input_method: implementation.input_method.or(metadata.input_method).unwrap_or(InputMethod::Both),
            name: name.clone(),
            files,
            parameters,
            secrets,
        };
        task.call("").with_context(about)?;
        Ok(task)
    }

    pub fn run(&self, transport: &Transport, host: &Host) -> Result<Execution> {
        let output = execute(transport, host, &self.files, |folder| self.call(folder))?;
        Ok(result::of(&output, &self.name, self.secrets.as_ref()))
    }

    fn call(&self, folder: &str) -> Result<Call> {
        ensure!(self.input_method != InputMethod::Powershell, "it takes its input as PowerShell's arguments");
        let mut parameters = self.parameters.clone();
        if self.files.len() > 1 {
            parameters.insert("_installdir".into(), folder.into());
        }
        let mut call = Call { words: self.interpreter.clone(), ..Call::default() };
        call.words.push(format!("{folder}/{}", self.files[0].path));
        if self.input_method != InputMethod::Environment {
            call.input = serde_json::to_string(&parameters)?;
        }
        if self.input_method != InputMethod::Stdin {
            call.environment = parameters.iter().map(|(name, value)| variable(name, value)).collect::<Result<_>>()?;
        }
        Ok(call)
    }
}

fn variable(name: &str, value: &Value) -> Result<(String, String)> {
    let is_fit = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    ensure!(is_fit, "`{name}` cannot be the name of an environment variable");
    let text = value.as_str().map_or_else(|| serde_json::to_string(value), |text| Ok(text.into()))?;
    ensure!(!text.contains('\0'), "the parameter `{name}` holds a NUL, which the environment cannot");
    Ok((format!("PT_{name}"), text))
}

/// A script runs by its `#!` line, and so even where temporary files may not be executed.
fn interpreter(program: &Upload, chosen: &[(String, String)]) -> Vec<String> {
    let extension = program.path.rsplit_once('.').map(|(_, extension)| extension);
    match chosen.iter().rfind(|(wanted, _)| Some(wanted.trim_start_matches('.')) == extension) {
        Some((_, interpreter)) => vec![interpreter.clone()],
        None => kukla_agent::script::interpreter(&program.content),
    }
}
