//! The walk of one lookup through layers, levels and locations.

use kukla_model::Value;
use kukla_model::settings::DataBinding;

use super::Host;
use super::backend::{Backend, custom};
use super::config::Config;
use super::hierarchy::{self, Level, Location};
use super::key::DottedKey;
use super::layer::{self, LayerId};
use super::options::{self, LOOKUP_OPTIONS};
use super::{Merge, Mode, backend, trace};
use crate::{Result, bail};

/// One key, sought in one layer.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub layer: LayerId<'a>,
    pub key: &'a DottedKey<'a>,
    pub merge: &'a Merge,
}

pub fn lookup(host: &mut impl Host, text: &str, merge: Option<&Merge>) -> Result<Option<Value>> {
    let key = DottedKey::parse(text)?;
    if key.root == LOOKUP_OPTIONS {
        return Ok(None);
    }
    refuse_recursion(host, text)?;
    let options = options::for_key(host, &key)?;
    let chosen = if merge.is_none() { options::merge(&options)? } else { None };
    let merge = merge.or(chosen.as_ref()).unwrap_or(&Merge::First);
    trace::note_merge(host, merge, chosen.is_some());
    let found = match dug(&key, in_layers(host, &key, merge)?)? {
        None => dug(&key, in_module_defaults(host, &key)?)?,
        found => found,
    };
    found.map(|value| options::convert(host, &options, text, value)).transpose()
}

pub fn refuse_recursion(host: &impl Host, name: &str) -> Result<()> {
    let in_progress = &host.hiera().in_progress;
    if in_progress.iter().any(|outer| outer == name) {
        bail!("recursive lookup: {} -> {name}", in_progress.join(" -> "));
    }
    Ok(())
}

fn dug(key: &DottedKey, root: Option<Value>) -> Result<Option<Value>> {
    root.map_or(Ok(None), |root| Ok(key.dig(&root)?.cloned()))
}

fn in_layers(host: &mut impl Host, key: &DottedKey, merge: &Merge) -> Result<Option<Value>> {
    if host.hiera().mode.global_only {
        return Search { layer: LayerId::Global, key, merge }.run(host);
    }
    let has_global = host.environment().settings().data_binding_terminus == DataBinding::Hiera;
    let global = (has_global || host.hiera().mode.legacy_call.is_some()).then_some(LayerId::Global);
    let layers = [global, Some(LayerId::Environment), key.module().map(LayerId::Module)];
    merge.fold(layers.into_iter(), |layer| layer.map_or(Ok(None), |layer| Search { layer, key, merge }.run(host)))
}

/// A `default_hierarchy` has its own `lookup_options`, and the caller's merge does not apply to it.
fn in_module_defaults(host: &mut impl Host, key: &DottedKey) -> Result<Option<Value>> {
    let Some(module) = key.module().filter(|_| !host.hiera().mode.global_only) else { return Ok(None) };
    let layer = LayerId::Module(module);
    if layer::config(host, layer)?.is_none_or(|config| config.default_levels.is_empty()) {
        return Ok(None);
    }
    let merge = options::merge(&options::for_default(host, module, key)?)?.unwrap_or_default();
    Search { layer, key, merge: &merge }.run_in_defaults(host)
}

impl Search<'_> {
    pub fn run(self, host: &mut impl Host) -> Result<Option<Value>> {
        match layer::config(host, self.layer)? {
            None => Ok(None),
            Some(config) if config.version == 3 => self.run_version_3(host, &config),
            Some(config) => {
                let hierarchy = hierarchy::current(host, self.layer, &config)?;
                self.in_levels(host, &hierarchy.levels)
            }
        }
    }

    pub fn run_in_defaults(self, host: &mut impl Host) -> Result<Option<Value>> {
        let Some(config) = layer::config(host, self.layer)? else { return Ok(None) };
        let hierarchy = hierarchy::current(host, self.layer, &config)?;
        self.in_levels(host, &hierarchy.default_levels)
    }

    fn in_levels(self, host: &mut impl Host, levels: &[Level]) -> Result<Option<Value>> {
        self.merge.fold(levels.iter(), |level| match &level.declared.backend {
            Backend::Custom(name) => custom::find(host, name, (level, levels), self.key, self.merge),
            _ => self.merge.fold(level.locations.iter(), |location| self.at(host, level, location)),
        })
    }

    fn at(self, host: &mut impl Host, level: &Level, location: &Location) -> Result<Option<Value>> {
        let place = backend::Place { layer: self.layer, level, location };
        let outcome = place.find(host, self.key)?;
        trace::note_step(host, || place.step(self.key, &outcome));
        Ok(outcome.into_value())
    }

    fn run_version_3(self, host: &mut impl Host, config: &Config) -> Result<Option<Value>> {
        let outer = host.hiera().mode.clone();
        let is_legacy_call = outer.legacy_call.is_some();
        let global_only = outer.global_only || !layer::environment_is_version_5(host)?;
        let merge = match (self.merge, &config.hash_merge) {
            (Merge::Hash, Some(merge)) if is_legacy_call => merge,
            (merge, _) => merge,
        };
        let found = super::switch_mode(host, Mode { in_version_3: true, global_only, ..outer }, |host| {
            let hierarchy = hierarchy::current(host, self.layer, config)?;
            let search = Search { merge, ..self };
            merge.fold(hierarchy.levels.iter(), |level| search.in_backend(host, level))
        })?;
        match (merge, &found) {
            (Merge::Hash | Merge::Deep(_), Some(value)) if is_legacy_call && value.as_hash().is_none() => {
                bail!("`{}` must be a Hash to be merged as one, got {}", self.key.text, value.type_name())
            }
            (Merge::Hash | Merge::Unique, Some(_)) if is_legacy_call && !self.key.segments.is_empty() => {
                bail!("a version 3 hiera.yaml cannot merge the dotted key `{}`", self.key.text)
            }
            _ => Ok(found),
        }
    }

    /// Searches a version 3 backend, from the levels that the last argument of `hiera` adds.
    fn in_backend(self, host: &mut impl Host, level: &Level) -> Result<Option<Value>> {
        if let Backend::Custom(name) = &level.declared.backend {
            return custom::find(host, name, (level, &[]), self.key, self.merge);
        }
        let extra = host.hiera().mode.legacy_call.clone();
        let extra = level.extra_paths(host, extra.as_deref().unwrap_or_default())?;
        let location = |index: usize| extra.get(index).or_else(|| level.locations.get(index - extra.len()));
        self.merge.fold(0..extra.len() + level.locations.len(), |index| {
            location(index).map_or(Ok(None), |location| self.at(host, level, location))
        })
    }
}
