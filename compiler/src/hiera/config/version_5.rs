//! Version 5 of `hiera.yaml`.

use std::path::Path;
use std::sync::Arc;

use kukla_model::{Str, Value};

use super::{Config, Fields, Level, Places, with_distinct_names};
use crate::Result;
use crate::hiera::LayerName;
use crate::hiera::backend::{Backend, Format};

const FUNCTION_KEYS: [&str; 5] = ["data_hash", "lookup_key", "data_dig", "hiera3_backend", "v4_data_hash"];
const PLACE_KEYS: [&str; 7] = ["path", "paths", "glob", "globs", "uri", "uris", "mapped_paths"];

/// What a level has where it says nothing.
struct Defaults {
    backend: Option<Backend>,
    datadir: Str,
    options: Value,
}

pub fn read(fields: Fields, root: &Path, layer: &LayerName) -> Result<Config> {
    fields.allow_only(&["version", "defaults", "hierarchy", "default_hierarchy", "plan_hierarchy"])?;
    if fields.get("default_hierarchy").is_some() && !matches!(layer, LayerName::Module(_)) {
        return Err(fields.error("default_hierarchy", "`default_hierarchy` is allowed only in a module"));
    }
    let defaults = defaults(fields)?;
    let hierarchy = |key| -> Result<Option<Vec<Arc<Level>>>> {
        let Some(entries) = fields.mappings(key)? else { return Ok(None) };
        if *layer != LayerName::Global && entries.iter().any(|entry| entry.get("hiera3_backend").is_some()) {
            return Err(fields.error("hiera3_backend", "`hiera3_backend` is allowed only in the global layer"));
        }
        let levels = entries.into_iter().map(|entry| level(entry, root, &defaults)).collect::<Result<_>>()?;
        with_distinct_names(levels, fields).map(Some)
    };
    let levels = match hierarchy("hierarchy")? {
        Some(levels) => levels,
        None => {
            let backend = defaults.backend.clone().ok_or_else(|| no_function(fields, "Common"))?;
            let common = Level::common(root, defaults.datadir.clone());
            vec![Level { backend, options: defaults.options.clone(), ..common }.into()]
        }
    };
    let default_levels = hierarchy("default_hierarchy")?.unwrap_or_default();
    Ok(Config { version: 5, levels, default_levels, ..Config::default() })
}

fn defaults(fields: Fields) -> Result<Defaults> {
    let Some(given) = fields.mapping("defaults")? else {
        let backend = Some(Backend::File(Format::Yaml));
        return Ok(Defaults { backend, datadir: "data".into(), options: Value::Undef });
    };
    given.allow_only(&["data_hash", "lookup_key", "data_dig", "datadir", "options"])?;
    Ok(Defaults {
        backend: backend(given)?,
        datadir: given.text("datadir")?.unwrap_or_else(|| "data".into()),
        options: options(given)?.unwrap_or_default(),
    })
}

fn level(fields: Fields, root: &Path, defaults: &Defaults) -> Result<Level> {
    fields.allow_only(&[&["name", "datadir", "options"][..], &FUNCTION_KEYS, &PLACE_KEYS].concat())?;
    let name = fields.required_text("name")?;
    Ok(Level {
        backend: backend(fields)?.or_else(|| defaults.backend.clone()).ok_or_else(|| no_function(fields, &name))?,
        places: places(fields)?,
        options: options(fields)?.unwrap_or_else(|| defaults.options.clone()),
        name,
        ..Level::common(root, fields.text("datadir")?.unwrap_or_else(|| defaults.datadir.clone()))
    })
}

fn no_function(fields: Fields, level: &str) -> crate::Error {
    fields.error(level, format!("the level `{level}` needs one of `data_hash`, `lookup_key` and `data_dig`"))
}

fn backend(fields: Fields) -> Result<Option<Backend>> {
    let Some(kind) = fields.one_of(&FUNCTION_KEYS)? else { return Ok(None) };
    let function = fields.required_text(kind)?;
    Ok(Some(match (kind, function.as_str()) {
        ("data_hash", name) => {
            let format = name.strip_suffix("_data").and_then(Format::named);
            format.map_or(Backend::DataHash(function), Backend::File)
        }
        ("lookup_key", "eyaml_lookup_key") | ("hiera3_backend", "eyaml") => Backend::Eyaml,
        ("lookup_key", _) => Backend::LookupKey(function),
        ("data_dig", _) => Backend::DataDig(function),
        ("v4_data_hash", _) => Backend::Parameterless(function),
        (_, name @ ("yaml" | "json" | "hocon")) => {
            return Err(fields.error(kind, format!("use `data_hash: {name}_data` in place of this `hiera3_backend`")));
        }
        _ => Backend::Custom(function),
    }))
}

fn places(fields: Fields) -> Result<Places> {
    let Some(key) = fields.one_of(&PLACE_KEYS)? else { return Ok(Places::Nowhere) };
    let texts =
        if key.ends_with('s') { fields.texts(key)?.unwrap_or_default() } else { vec![fields.required_text(key)?] };
    match (key, texts.as_slice()) {
        ("mapped_paths", [collection, variable, path]) => {
            Ok(Places::Mapped { collection: collection.clone(), variable: variable.clone(), path: path.clone() })
        }
        ("mapped_paths", _) => {
            Err(fields.error(key, "`mapped_paths` expects a variable, a name for its items and a path"))
        }
        (_, []) => Err(fields.error(key, format!("`{key}` cannot be empty"))),
        ("path" | "paths", _) => Ok(Places::Paths(texts)),
        ("glob" | "globs", _) => Ok(Places::Globs(texts)),
        _ => Ok(Places::Uris(texts)),
    }
}

fn options(fields: Fields) -> Result<Option<Value>> {
    let Some(options) = fields.mapping("options")? else { return Ok(None) };
    if let Some(key) = ["path", "uri"].into_iter().find(|key| options.get(key).is_some()) {
        return Err(fields.error("options", format!("the option `{key}` is reserved: Hiera sets it for each location")));
    }
    Ok(fields.get("options").cloned())
}
