//! What Ruby code can ask of its environment, inside a compile or not.

use std::path::{Path, PathBuf};

use kukla_model::{Value, oids, schema};
use kukla_ruby::question::{CallQuestion, CatalogQuestion, EnvironmentQuestion, LogLevel, Question};
use kukla_ruby::worker::{Request, WorkerError};
use kukla_ruby::{Host, HostError};

use crate::hiera::Deep;
use crate::loader::Environment;
use crate::node::Node;
use crate::source::Source;
use crate::{Error, Result, bail, memo_table, syntax, values};

memo_table!(SettingValues: () => Value);

/// The host of code that belongs to no compile: custom types and report processors.
pub struct EnvironmentHost<'a> {
    pub environment: &'a Environment,
    /// Finds the node that a report is from.
    pub node: Option<&'a dyn Fn() -> Result<Node>>,
}

impl Host for EnvironmentHost<'_> {
    fn variable(&mut self, _: &str) -> Option<Value> {
        None
    }

    fn template_variable(&mut self, _: &str) -> Option<Value> {
        None
    }

    fn answer(&mut self, question: Question) -> Result<Value, HostError> {
        match (question, self.node) {
            (Question::Environment(question), _) => Ok(answer(self.environment, question)?),
            (Question::Call(CallQuestion::InterpretedFiles), _) => Ok(Vec::<Value>::new().into()),
            (Question::Catalog(CatalogQuestion::NodeName), Some(node)) => Ok(node()?.name.into()),
            (Question::Catalog(CatalogQuestion::NodeFacts), Some(node)) => Ok(node()?.facts),
            (Question::Catalog(CatalogQuestion::NodeTrusted), Some(node)) => Ok(node()?.trusted.to_value()),
            _ => Err("this Ruby code runs outside any compile, so it has no variables, functions or catalog".into()),
        }
    }
}

impl EnvironmentHost<'_> {
    pub fn request(&mut self, request: Request) -> Result<Value, WorkerError> {
        if self.environment.is_inert() {
            return Err(WorkerError::Start(std::io::ErrorKind::PermissionDenied.into()));
        }
        // A type's description lists the files that it came from.
        if !matches!(request, Request::DescribeType(_)) {
            self.environment.note_unseen_reads();
        }
        self.environment.workers().any_session()?.request(request, self)
    }
}

/// A request that is part of no compile.
pub fn request(environment: &Environment, request: Request) -> Result<Value, WorkerError> {
    EnvironmentHost { environment, node: None }.request(request)
}

/// Ruby may keep what it is told, from one compile to the next.
pub fn answer(environment: &Environment, question: EnvironmentQuestion) -> Result<Value> {
    environment.sharing(|| reply(environment, question))
}

fn reply(environment: &Environment, question: EnvironmentQuestion) -> Result<Value> {
    use EnvironmentQuestion::*;
    // It is with these that a worker loads a file.
    if let Read { path } | Watch { path } = &question
        && path.ends_with(".rb")
        && let Ok((_, script)) = super::scripts::read(environment, Path::new(&**path))
    {
        script.note_worker();
    }
    Ok(match question {
        Settings => settings(environment)?,
        Setting { name } => Value::array(settings(environment)?.get(&name).cloned()),
        OwnSettings => {
            let settings = environment.settings();
            let password = settings.http_proxy_password.reveal();
            let more = [("run_mode", settings.role().name().into()), ("http_proxy_password", password.into())];
            Value::hash_of(settings.values().into_iter().chain(more))
        }
        OidNames => {
            let names = oids::Names::load(&environment.settings().trusted_oid_mapping_file);
            Value::hash_of(names.map_err(|error| Error::new(format!("{error:#}")))?.into_pairs())
        }
        CheckSyntax { code, file } => {
            syntax::parse(Source::new(file, code.as_str()), environment.dialect())?;
            Value::Undef
        }
        DeepMerge { options, higher, lower } => {
            let deep = Deep::parse("unconstrained_deep", options.as_hash().into_iter().flatten())?;
            deep.merge(&higher, &lower)?
        }
        Name => environment.name().into(),
        PuppetVersion => environment.settings().puppet_version().into(),
        Modules => {
            let modules = environment.modules().iter();
            Value::array(modules.map(|module| Value::array([module.name.clone().into(), path_value(&module.path)])))
        }
        Modulepath => Value::array(environment.modulepath().iter().map(|path| path_value(path))),
        ModulePath { name } => environment.module(&name).map(|module| path_value(&module.path)).into(),
        IsUnchangedCode { path } => {
            let is_code = is_code(environment, Path::new(&*path));
            if !is_code {
                environment.note_unseen_read(&path);
            }
            (is_code && environment.exists(&*path) && !environment.has_reported_change()).into()
        }
        IsHeld => environment.is_held().into(),
        IsFile { path } => environment.exists(&*path).then(|| environment.is_file(&*path)).into(),
        Bytes { path } => environment.read_bytes(&*path)?.map(Value::Binary).into(),
        Read { path } => match environment.read(path.as_str())? {
            Some(source) => source.text.as_str().into(),
            None => bail!("there is no file {path}"),
        },
        Watch { path } => environment.read_bytes(path.as_str())?.is_some().into(),
        FindFile { name } => found(environment.find_file(&name)),
        FindTemplate { name } => found(environment.find_template(&name)),
        BuiltinType { name } => schema::builtin(&name, environment.dialect()).map(attributes).into(),
        CompareVersions { left, right } => (crate::values::compare_versions(&left, &right) as i64).into(),
        Log { level, text } => {
            trace(level, &values::text(&text));
            Value::Undef
        }
    })
}

fn settings(environment: &Environment) -> Result<Value> {
    environment.memo::<SettingValues>(&(), || {
        let dropped = kukla_model::settings::dropped_by_puppet_7().map(|name| (name.into(), Value::Undef));
        Ok(Value::hash_of(dropped.chain(environment.setting_values())))
    })
}

/// The root of a classic site is its `confdir`, where programs keep their own files too.
fn is_code(environment: &Environment, path: &Path) -> bool {
    let root = Some(environment.root()).filter(|_| !environment.is_classic());
    environment.modulepath().iter().map(PathBuf::as_path).chain(root).any(|folder| path.starts_with(folder))
}

fn trace(level: LogLevel, text: &str) {
    match level {
        LogLevel::Debug | LogLevel::Info => tracing::debug!("{text}"),
        LogLevel::Notice => tracing::info!("{text}"),
        LogLevel::Warning => tracing::warn!("{text}"),
        LogLevel::Error => tracing::error!("{text}"),
    }
}

fn attributes(schema: &schema::Schema) -> Value {
    Value::hash_of([
        ("properties", Value::array(schema.properties.iter().cloned())),
        ("parameters", Value::array(schema.parameters.iter().cloned())),
        ("keys", Value::array(schema.key_attributes.iter().cloned())),
    ])
}

fn found(path: Option<PathBuf>) -> Value {
    path.as_deref().map(path_value).into()
}

fn path_value(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}
