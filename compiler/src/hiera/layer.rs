//! The three layers, and where each one's configuration comes from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use kukla_model::settings::Dialect;
use kukla_model::{Map, Str};

use super::Host;
use super::backend::{Format, data_file};
use super::config::Config;
use super::hierarchy::Hierarchy;
use crate::loader::Environment;
use crate::{Result, bail, memo_table};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LayerName {
    Global,
    Environment,
    Module(Str),
}

impl fmt::Display for LayerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global => f.write_str("global"),
            Self::Environment => f.write_str("environment"),
            Self::Module(name) => write!(f, "module {name}"),
        }
    }
}

/// Names a layer without allocating.
#[derive(Clone, Copy)]
pub enum LayerId<'a> {
    Global,
    Environment,
    Module(&'a str),
}

/// The layers that this compile has asked for.
#[derive(Default)]
pub struct Layers {
    global: Option<Layer>,
    environment: Option<Layer>,
    modules: Map<Str, Layer>,
}

pub struct Layer {
    /// None where the layer has no data.
    pub config: Option<Arc<Config>>,
    pub hierarchy: Option<Arc<Hierarchy>>,
}

impl Layers {
    pub fn get_mut(&mut self, id: LayerId) -> Option<&mut Layer> {
        match id {
            LayerId::Global => self.global.as_mut(),
            LayerId::Environment => self.environment.as_mut(),
            LayerId::Module(name) => self.modules.get_mut(name),
        }
    }

    pub fn loaded(&self) -> impl Iterator<Item = &Layer> {
        self.global.iter().chain(&self.environment).chain(self.modules.values())
    }
}

impl LayerId<'_> {
    pub fn name(self) -> LayerName {
        match self {
            Self::Global => LayerName::Global,
            Self::Environment => LayerName::Environment,
            Self::Module(name) => LayerName::Module(name.into()),
        }
    }
}

memo_table!(Configs: LayerName => Option<Arc<Config>>);

/// The configuration of a layer, if it has data.
pub fn config(host: &mut impl Host, id: LayerId) -> Result<Option<Arc<Config>>> {
    if let Some(layer) = host.hiera_mut().layers.get_mut(id) {
        return Ok(layer.config.clone());
    }
    let name = id.name();
    let environment = host.environment();
    let cached = environment.memo::<Configs>(&name, || {
        let config = load(environment, &name)?;
        for level in config.iter().flat_map(|config| &config.levels) {
            environment.include_in_deployment(level.fixed_datadir());
        }
        Ok(config.map(Arc::new))
    });
    let mut config = cached.map_err(|error| match host.call_site() {
        site if error.location.is_some() && site.span.end > 0 => error.related(site, "read for this lookup"),
        _ => error,
    })?;
    if name != LayerName::Global && config.take_if(|config| config.version == 3).is_some() {
        host.doubt(|| format!("the hiera.yaml of the {name} layer is ignored: it has no `version: 5`"))?;
    }
    let layers = &mut host.hiera_mut().layers;
    let layer = Layer { config: config.clone(), hierarchy: None };
    match name {
        LayerName::Global => layers.global = Some(layer),
        LayerName::Environment => layers.environment = Some(layer),
        LayerName::Module(name) => layers.modules.extend([(name, layer)]),
    }
    Ok(config)
}

pub fn environment_is_version_5(host: &mut impl Host) -> Result<bool> {
    Ok(config(host, LayerId::Environment)?.is_some_and(|config| config.version == 5))
}

pub fn load(environment: &Environment, layer: &LayerName) -> Result<Option<Config>> {
    if environment.dialect() == Dialect::Three {
        return (*layer == LayerName::Global).then(|| super::one::load(environment)).transpose();
    }
    let settings = environment.settings();
    let (path, provider, function) = match layer {
        LayerName::Global => {
            let Some(path) = settings.hiera_config.clone() else { return Ok(None) };
            (path, Some("hiera".into()), Str::new())
        }
        LayerName::Environment if environment.is_classic() || environment.own_folder().is_none() => return Ok(None),
        LayerName::Environment => {
            (environment.root().join("hiera.yaml"), environment.data_provider(), "environment::data".into())
        }
        LayerName::Module(name) => {
            let Some(module) = environment.module(name) else { return Ok(None) };
            (module.path.join("hiera.yaml"), module_provider(environment, &module.path), format!("{name}::data").into())
        }
    };
    let root = path.parent().unwrap_or(Path::new(""));
    let source = environment.read(&path)?;
    let config = source.map(|source| Config::parse(environment, &source, root, layer)).transpose()?;
    // Puppet 4 chose a layer's data by a provider's name, which still counts where there is no version 5 file.
    match (config, provider.as_deref()) {
        (Some(config), _) if config.version == 5 => Ok(Some(config)),
        (config, None) => Ok(config),
        (_, Some("none")) => Ok(None),
        (config, Some("hiera")) => {
            Ok(config.or_else(|| environment.exists(root.join("data/common.yaml")).then(|| Config::standard(root))))
        }
        (_, Some("function")) => Ok(Some(Config::from_function(root, function))),
        (_, Some(other)) => bail!("the {layer} layer names the unknown data provider `{other}`"),
    }
}

/// A metadata.json that cannot be read names no provider, as in Puppet.
fn module_provider(environment: &Environment, module: &Path) -> Option<Str> {
    let metadata = data_file(environment, module.join("metadata.json").to_str()?, Format::Json).ok()??;
    metadata.get("data_provider")?.as_str().map(Str::from)
}
