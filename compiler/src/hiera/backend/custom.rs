//! The custom backends of Hiera 1 and 3.

use kukla_model::Value;

use super::{Backend, in_progress};
use crate::Result;
use crate::hiera::class::Searched;
use crate::hiera::hierarchy::Level;
use crate::hiera::key::DottedKey;
use crate::hiera::layer::{self, LayerId};
use crate::hiera::{Host, LayerName, Merge, Probe, Step, trace};

/// The arguments of a backend's `lookup`.
pub struct BackendQuery<'a> {
    pub backend: &'a str,
    /// The path of a `hiera.yaml` before version 5, or else each level's backend, paths and options.
    pub config: Value,
    pub key: &'a str,
    /// The last argument of `hiera`.
    pub top_levels: Value,
    /// `priority`, `array`, `hash`, or the options of a merge.
    pub resolution: Value,
}

pub fn ask(host: &mut impl Host, query: BackendQuery) -> Result<Option<Value>> {
    if let Some(searched) = &mut host.hiera_mut().searched {
        *searched = Searched::Opaque;
    }
    let backend = query.backend;
    let found = in_progress(host, query.key, |host| host.ask_backend(query))?;
    trace::note_step(host, || {
        let outcome = found.clone().map_or(Probe::NoKey, |value| Probe::Found(value, None));
        let (layer, level) = (LayerName::Global, backend.into());
        (Step { layer, level, pattern: "".into(), address: None, outcome, lookups: Vec::new() }, false)
    });
    Ok(found)
}

/// Puppet asks once for each of the level's locations, and merges the answers, which are all the same.
pub fn find(
    host: &mut impl Host,
    backend: &str,
    (level, all): (&Level, &[Level]),
    key: &DottedKey,
    merge: &Merge,
) -> Result<Option<Value>> {
    let config = layer::config(host, LayerId::Global)?.unwrap_or_default();
    let legacy_call = host.hiera().mode.legacy_call.clone();
    let has_merge_behavior = legacy_call.is_some() && config.hash_merge.is_some();
    let query = BackendQuery {
        backend,
        config: match &config.source {
            Some(source) if config.version == 3 => source.path.clone().into(),
            _ => Value::array(all.iter().filter_map(describe)),
        },
        key: key.text,
        top_levels: legacy_call.filter(|levels| !levels.is_empty()).map(|it| Value::array(it.iter().cloned())).into(),
        resolution: match merge {
            Merge::First => Value::Undef,
            Merge::Unique => "array".into(),
            Merge::Hash => Value::hash_of([("behavior", "native")]),
            Merge::Deep(_) if has_merge_behavior => "hash".into(),
            Merge::Deep(deep) => deep.in_hiera_3(),
        },
    };
    let found = ask(host, query)?.map(|value| key.bury(value)).transpose()?;
    merge.fold(0..level.locations.len().max(1), |_| Ok(found.clone()))
}

fn describe(level: &Level) -> Option<Value> {
    let Backend::Custom(backend) = &level.declared.backend else { return None };
    let located = level.locations.iter().filter(|location| location.address.text().is_some());
    let paths = Value::array(located.map(|location| location.pattern.clone()));
    let datadir = Value::from(level.datadir.to_string_lossy().as_ref());
    Some(Value::array([backend.clone().into(), paths, datadir, level.options.clone()]))
}
