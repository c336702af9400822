//! Versions 3 and 4 of `hiera.yaml`.

use std::path::Path;

use kukla_model::{Str, Value};

use super::{Config, Fields, Level, Places, with_distinct_names};
use crate::Result;
use crate::hiera::Merge;
use crate::hiera::backend::{Backend, Format};

/// Each backend becomes one level, which holds the whole hierarchy.
pub fn version_3(fields: Fields, codedir: &Path) -> Result<Config> {
    let backends = fields.text_or_texts("backends")?.unwrap_or_else(|| vec!["yaml".into()]);
    let mut known = vec!["version", "backends", "hierarchy", "logger", "merge_behavior", "deep_merge_options"];
    known.extend(backends.iter().map(Str::as_str));
    fields.allow_only(&known)?;
    let paths = fields.text_or_texts("hierarchy")?;
    let paths = paths.unwrap_or_else(|| vec!["nodes/%{::trusted.certname}".into(), "common".into()]);
    // Puppet 3's own backend is gone, and Puppet 7 passes over its name.
    let levels = backends
        .iter()
        .filter(|name| *name != "puppet")
        .map(|name| backend_level(fields, name, &paths, codedir))
        .collect::<Result<_>>()?;
    let levels = with_distinct_names(levels, fields)?;
    Ok(Config { version: 3, levels, hash_merge: hash_merge(fields)?, ..Config::default() })
}

fn backend_level(fields: Fields, name: &Str, paths: &[Str], codedir: &Path) -> Result<Level> {
    let backend = match Format::named(name) {
        Some(format) => Backend::File(format),
        None if name == "eyaml" => Backend::Eyaml,
        None => Backend::Custom(name.clone()),
    };
    let section = fields.mapping(name)?;
    let setting = |key| section.map_or(Ok(None), |section| section.text(key));
    let standard_datadir = || format!("{}/environments/%{{::environment}}/hieradata", codedir.display()).into();
    Ok(Level {
        name: name.clone(),
        backend,
        places: Places::Paths(paths.to_vec()),
        extension: setting("extension")?.map_or_else(|| extension(name), |given| format!(".{given}").into()),
        options: fields.get(name).cloned().unwrap_or_default(),
        // Hiera 3 reads a relative `datadir` from the working folder.
        ..Level::common(Path::new(""), setting("datadir")?.unwrap_or_else(standard_datadir))
    })
}

fn hash_merge(fields: Fields) -> Result<Option<Merge>> {
    let strategy = match fields.text("merge_behavior")?.as_deref() {
        None | Some("native") => return Ok(None),
        Some("deep") => "reverse_deep",
        Some("deeper") => "unconstrained_deep",
        Some(_) => return Err(fields.error("merge_behavior", "`merge_behavior` must be native, deep or deeper")),
    };
    let mut merge = fields.mapping("deep_merge_options")?.map(|options| options.entries.clone()).unwrap_or_default();
    merge.insert("strategy".into(), strategy.into());
    Merge::parse(&Value::from(merge)).map(Some).map_err(|error| fields.error("deep_merge_options", &error.message))
}

pub fn version_4(fields: Fields, root: &Path) -> Result<Config> {
    fields.allow_only(&["version", "datadir", "hierarchy"])?;
    let datadir = fields.text("datadir")?.unwrap_or_else(|| "data".into());
    let levels = match fields.mappings("hierarchy")? {
        Some(entries) => entries.into_iter().map(|entry| level_4(entry, root, &datadir)).collect::<Result<_>>()?,
        None => vec![Level::common(root, datadir)],
    };
    Ok(Config { version: 4, levels: with_distinct_names(levels, fields)?, ..Config::default() })
}

fn level_4(fields: Fields, root: &Path, datadir: &Str) -> Result<Level> {
    fields.allow_only(&["name", "backend", "datadir", "path", "paths"])?;
    let name = fields.required_text("name")?;
    let backend = fields.required_text("backend")?;
    let format =
        Format::named(&backend).ok_or_else(|| fields.error(&backend, format!("unknown backend `{backend}`")))?;
    let path = fields.text("path")?.unwrap_or_else(|| name.clone());
    Ok(Level {
        name,
        backend: Backend::File(format),
        places: Places::Paths(fields.texts("paths")?.unwrap_or_else(|| vec![path])),
        extension: extension(&backend),
        ..Level::common(root, fields.text("datadir")?.unwrap_or_else(|| datadir.clone()))
    })
}

fn extension(backend: &str) -> Str {
    if backend == "hocon" { ".conf".into() } else { format!(".{backend}").into() }
}
