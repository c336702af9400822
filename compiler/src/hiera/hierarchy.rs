//! A layer's levels as they are for one node. They are worked out again only when a variable that they used changes.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use kukla_model::{Str, Value};

use super::Host;
use super::backend::Loaded;
use super::config::{self, Config, Places};
use super::interpolate::{ConfigScope, Dependency, Interpolator, scope_variable};
use super::layer::LayerId;
use crate::{Result, bail};

pub struct Hierarchy {
    pub levels: Vec<Level>,
    pub default_levels: Vec<Level>,
    dependencies: Vec<Dependency>,
}

pub struct Level {
    pub declared: Arc<config::Level>,
    pub datadir: PathBuf,
    pub options: Value,
    pub locations: Vec<Location>,
}

pub struct Location {
    /// As `hiera.yaml` has it.
    pub pattern: Str,
    pub address: Address,
    pub loaded: Loaded,
}

pub enum Address {
    Nowhere,
    Path(Str),
    Uri(Str),
}

impl Address {
    pub fn text(&self) -> Option<&Str> {
        match self {
            Self::Nowhere => None,
            Self::Path(text) | Self::Uri(text) => Some(text),
        }
    }
}

/// The hierarchy for the variables that the running code sees.
pub fn current(host: &mut impl Host, id: LayerId, config: &Config) -> Result<Arc<Hierarchy>> {
    let known = host.hiera_mut().layers.get_mut(id).and_then(|layer| layer.hierarchy.clone());
    let is_unchanged = |(name, value): &Dependency| scope_variable(host, name).unwrap_or_default() == *value;
    if let Some(hierarchy) = known.filter(|hierarchy| hierarchy.dependencies.iter().all(is_unchanged)) {
        return Ok(hierarchy);
    }
    let hierarchy = Arc::new(resolve(host, config)?);
    if let Some(layer) = host.hiera_mut().layers.get_mut(id) {
        layer.hierarchy = Some(Arc::clone(&hierarchy));
    }
    Ok(hierarchy)
}

fn resolve(host: &mut impl Host, config: &Config) -> Result<Hierarchy> {
    let mut interpolator = Interpolator { host, config: Some(ConfigScope::default()) };
    let mut resolve_all = |levels: &[Arc<config::Level>]| -> Result<Vec<Level>> {
        let levels = levels.iter().map(|level| {
            resolve_level(&mut interpolator, level, config.version).map_err(|error| match config.locate(&level.name) {
                Some(location) => error.related(location, "in this level of the hierarchy"),
                None => error,
            })
        });
        levels.collect()
    };
    let levels = resolve_all(&config.levels)?;
    let default_levels = resolve_all(&config.default_levels)?;
    Ok(Hierarchy { levels, default_levels, dependencies: interpolator.config.unwrap_or_default().dependencies })
}

fn resolve_level(
    interpolator: &mut Interpolator<impl Host>,
    declared: &Arc<config::Level>,
    version: i64,
) -> Result<Level> {
    interpolator.set_is_location(false);
    let datadir = join(&declared.root, &interpolator.string(&declared.datadir)?);
    let datadir = interpolator.host.environment().relocated(datadir).into_owned();
    let options = interpolator.value(&declared.options)?;
    let mut level = Level { declared: Arc::clone(declared), datadir, options, locations: Vec::new() };
    interpolator.set_is_location(version == 5);
    level.locations = match &declared.places {
        Places::Nowhere => vec![Location::new(&Str::new(), Address::Nowhere)],
        Places::Paths(patterns) => level.paths(interpolator, patterns)?,
        Places::Globs(patterns) => level.globs(interpolator, patterns)?,
        Places::Uris(patterns) => {
            let uris = patterns.iter().map(|uri| Ok(Location::new(uri, Address::Uri(interpolator.string(uri)?))));
            uris.collect::<Result<_>>()?
        }
        Places::Mapped { collection, variable, path } => level.mapped(interpolator, collection, variable, path)?,
    };
    Ok(level)
}

impl Level {
    /// What the last argument of `hiera` adds to a version 3 backend, where a custom `extension` does not apply.
    pub fn extra_paths(&self, host: &mut impl Host, patterns: &[Str]) -> Result<Vec<Location>> {
        let mut interpolator = Interpolator { host, config: Some(ConfigScope::default()) };
        let path = |pattern| self.path(&mut interpolator, pattern, &format!(".{}", self.declared.name));
        patterns.iter().map(path).collect()
    }

    fn paths(&self, interpolator: &mut Interpolator<impl Host>, patterns: &[Str]) -> Result<Vec<Location>> {
        patterns.iter().map(|pattern| self.path(interpolator, pattern, &self.declared.extension)).collect()
    }

    fn path(&self, interpolator: &mut Interpolator<impl Host>, pattern: &Str, extension: &str) -> Result<Location> {
        let mut path = interpolator.string(pattern)?;
        if !path.ends_with(extension) {
            path.push_str(extension);
        }
        Ok(Location::file(pattern, &interpolator.host.environment().relocated(join(&self.datadir, &path))))
    }

    fn globs(&self, interpolator: &mut Interpolator<impl Host>, patterns: &[Str]) -> Result<Vec<Location>> {
        let mut locations = Vec::new();
        for pattern in patterns {
            let glob = interpolator.string(pattern)?;
            let environment = interpolator.host.environment();
            let matches = environment.glob(&self.datadir, &glob)?;
            let files = matches.iter().filter(|path| environment.is_file(path));
            locations.extend(files.map(|file| Location::file(pattern, file)));
        }
        Ok(locations)
    }

    fn mapped(
        &self,
        interpolator: &mut Interpolator<impl Host>,
        collection: &str,
        name: &Str,
        path: &Str,
    ) -> Result<Vec<Location>> {
        let items = match interpolator.variable(collection)? {
            Value::Undef => Vec::new(),
            Value::String(text) => Vec::from_iter((!text.is_empty()).then(|| text.into())),
            Value::Array(items) => items.to_vec(),
            Value::Hash(entries) => {
                entries.iter().map(|(key, value)| Value::array([key.clone(), value.clone()])).collect()
            }
            other => bail!("`mapped_paths` expects `${collection}` to be a collection, got {}", other.type_name()),
        };
        let locations = items.into_iter().map(|item| {
            interpolator.config.get_or_insert_default().mapped = Some((name.clone(), item));
            let location = self.path(interpolator, path, "");
            interpolator.config.get_or_insert_default().mapped = None;
            location
        });
        locations.collect()
    }
}

impl Location {
    fn new(pattern: &Str, address: Address) -> Self {
        Self { pattern: pattern.clone(), address, loaded: Loaded::default() }
    }

    fn file(pattern: &Str, path: &Path) -> Self {
        Self::new(pattern, Address::Path(path.to_string_lossy().as_ref().into()))
    }
}

/// Ruby's `Pathname#+`, which resolves a leading `..` by name, and not through a symbolic link.
fn join(base: &Path, relative: &str) -> PathBuf {
    let mut joined = base.to_owned();
    let mut rest = Path::new(relative).components();
    loop {
        match rest.clone().next() {
            Some(Component::CurDir) => {}
            Some(Component::ParentDir) if joined.file_name().is_some() => {
                joined.pop();
            }
            None => return joined,
            Some(_) => return joined.join(rest),
        }
        rest.next();
    }
}
