//! Hiera 1's `hiera.yaml`. Each backend becomes one level, which holds the whole hierarchy.

use std::path::PathBuf;

use kukla_model::yaml::Foreign;
use kukla_model::{Str, Value};
use kukla_ruby::format;

use crate::Result;
use crate::hiera::Merge;
use crate::hiera::backend::{Backend, Format, load_yaml};
use crate::hiera::config::{Config, Fields, Level, Places};
use crate::loader::Environment;
use crate::source::Source;

/// Without the file, Hiera's defaults hold.
pub fn load(environment: &Environment) -> Result<Config> {
    let source = environment.settings().hiera_config.as_ref().map(|path| environment.read(path)).transpose()?.flatten();
    let source = source.unwrap_or_else(|| Source::new("hiera.yaml", ""));
    let document = load_yaml(environment, &source)?.value;
    let document = if document.is_truthy() { document } else { kukla_model::Hash::default().into() };
    let known = symbol_keys(&document);
    let fields = Fields::new(&known, &source)?;
    if document.get("version").is_some() {
        let error = fields.error("version", "Puppet 3 has Hiera 1, which reads no hiera.yaml with a `version`");
        return Err(error.help("for a later Hiera, set `compatibility = 7`"));
    }
    let list = |key, default: &str| match fields.get(key) {
        Some(items) => items.flattened().map(format::to_s).collect(),
        None => vec![Str::from(default)],
    };
    let hierarchy = list("hierarchy", "common");
    let backends = list("backends", "yaml");
    let levels = backends.iter().map(|name| Ok(level(fields, name, &hierarchy)?.into())).collect::<Result<_>>()?;
    Ok(Config { version: 1, levels, hash_merge: hash_merge(fields)?, source: Some(source), ..Config::default() })
}

/// Hiera sees only the keys that start with a colon. Here symbols become strings.
fn symbol_keys(value: &Value) -> Value {
    match (value, value.as_rich()) {
        (Value::Hash(entries), _) => {
            let known = entries.iter().filter(|(key, _)| key.as_str().is_none());
            Value::hash_of(known.map(|(key, value)| (symbol_keys(key), symbol_keys(value))))
        }
        (_, Some(Foreign::Symbol(name))) => name.clone().into(),
        _ => value.clone(),
    }
}

fn level(fields: Fields, given_name: &str, hierarchy: &[Str]) -> Result<Level> {
    let name = Str::from(given_name.to_lowercase());
    let section = fields.mapping(&name)?;
    let setting = |key, default: &str| -> Result<Str> {
        Ok(section.map_or(Ok(None), |section| section.text(key))?.unwrap_or_else(|| default.into()))
    };
    let (backend, extension) = match name.as_str() {
        "yaml" => (Backend::File(Format::Yaml), name.clone()),
        "json" => (Backend::File(Format::Json), name.clone()),
        "eyaml" => (Backend::Eyaml, setting("extension", "eyaml")?),
        "puppet" => (Backend::Classes(setting("datasource", "data")?), Str::new()),
        _ => (Backend::Custom(name.clone()), Str::new()),
    };
    Ok(Level {
        backend,
        // A relative `datadir` starts from the working folder.
        root: PathBuf::new(),
        datadir: setting("datadir", "/var/lib/hiera")?,
        places: Places::Paths(hierarchy.to_vec()),
        extension: format!(".{extension}").into(),
        options: fields.get(&name).cloned().unwrap_or_default(),
        name,
    })
}

/// With `deep`, the lower level wins wherever two values cannot be merged.
fn hash_merge(fields: Fields) -> Result<Option<Merge>> {
    let lower_wins = match fields.get("merge_behavior").and_then(Value::as_str) {
        Some("deep") => true,
        Some("deeper") => false,
        _ => return Ok(None),
    };
    let options = [("strategy", Value::from("unconstrained_deep")), ("preserve_unmergeables", lower_wins.into())];
    Merge::parse(&Value::hash_of(options)).map(Some)
}
