//! Hiera: finds the value of a key in the site's data.
//!
//! A key is sought in three layers: global, the environment, and the module that the key names. Each layer's
//! `hiera.yaml` ([`config`]) lists levels, which a node's variables turn into locations ([`hierarchy`]), which a
//! [`backend`] reads. What they hold is [`interpolate`]d and [`merge`]d, as the data's own [`options`] say.
//! Puppet 3 has a simpler Hiera, in [`one`].
//!
//! Every class parameter is looked up and most are not found, so a miss is what must be cheap. Files are parsed once
//! per environment and a hierarchy is resolved once per compile. After that a miss is one probe of a hash per file,
//! and most of a [`class`]'s parameters need not even that.

mod backend;
mod class;
mod config;
mod hierarchy;
mod holdings;
mod host;
mod interpolate;
mod key;
mod layer;
mod merge;
pub mod one;
mod options;
mod search;
mod secrets;
mod trace;

use std::sync::Arc;

use itertools::Itertools;
use kukla_model::settings::Dialect;
use kukla_model::value::Key;
use kukla_model::{Hash, Str, Value};

pub use backend::decrypted;
pub use backend::{BackendQuery, Format, LookupContext, data_file, eyaml_lookup_key, fault, not_found};
pub use class::ClassData;
pub use holdings::{Holdings, holdings};
pub use host::Host;
pub use interpolate::interpolate;
pub use key::DottedKey;
pub use layer::LayerName;
pub use merge::{Deep, Merge};
pub use trace::{Probe, Step, Trace, explain};

use crate::error::Fault;
use crate::issue::{Issue, Sought};
use crate::{Error, Result};

/// What one compile knows about its data.
#[derive(Default)]
pub struct State {
    layers: layer::Layers,
    options: options::Cache,
    mode: Mode,
    /// The keys and variables being resolved, outermost first.
    in_progress: Vec<Str>,
    budget: interpolate::Budget,
    tracer: Option<trace::Tracer>,
    /// Noted only while a class asks for it.
    searched: Option<class::Searched>,
    pub secrets: secrets::Secrets,
}

/// How the running lookup behaves. The lookups that it causes inherit this.
#[derive(Clone, Default)]
pub struct Mode {
    /// Values that win over the data and over variables.
    overrides: Option<Arc<Hash>>,
    /// Values for the keys and variables that are not found.
    defaults: Option<Arc<Hash>>,
    /// Set by the `hiera*` functions: the levels to put on top of a version 3 hierarchy.
    legacy_call: Option<Arc<[Str]>>,
    /// A site with no version 5 data in its environment keeps Hiera 3's habit of knowing one layer.
    global_only: bool,
    /// While a version 3 layer is searched, `calling_class` and its kin are variables.
    in_version_3: bool,
}

impl Mode {
    pub fn with_values(overrides: Option<Arc<Hash>>, defaults: Option<Arc<Hash>>) -> Self {
        Self { overrides, defaults, ..Self::default() }
    }

    pub fn legacy(top_levels: Arc<[Str]>) -> Self {
        Self { legacy_call: Some(top_levels), ..Self::default() }
    }

    fn override_of(&self, name: &str) -> Option<Value> {
        self.overrides.as_ref()?.get(&Key(name)).cloned()
    }

    fn default_of(&self, name: &str) -> Option<Value> {
        self.defaults.as_ref()?.get(&Key(name)).cloned()
    }
}

/// Looks one key up. Without a `merge`, the key's `lookup_options` choose it.
fn lookup(host: &mut impl Host, key: &str, merge: Option<&Merge>) -> Result<Option<Value>> {
    let search = if host.environment().dialect() == Dialect::Three { one::lookup } else { search::lookup };
    trace::traced(host, key, |host| search(host, key, merge))
}

/// The value of the first key that has one, for a function call.
pub fn first_of(host: &mut impl Host, keys: &[&str], merge: Option<&Merge>, mut mode: Mode) -> Result<Option<Value>> {
    mode.global_only = mode.legacy_call.is_some() && !layer::environment_is_version_5(host)?;
    mode.global_only |= host.hiera().mode.global_only;
    mode.legacy_call = mode.legacy_call.or_else(|| host.hiera().mode.legacy_call.clone());
    switch_mode(host, mode, |host| {
        for key in keys {
            let found = match host.hiera().mode.override_of(key) {
                None => host.timed(key, |host| lookup(host, key, merge))?,
                overridden => overridden,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(keys.iter().find_map(|key| host.hiera().mode.default_of(key)))
    })
}

/// The error for keys that were not found, with the nearest one among the files read.
#[cold]
pub fn no_value(host: &impl Host, keys: &[&str]) -> Error {
    let hierarchies = host.hiera().layers.loaded().filter_map(|layer| layer.hierarchy.as_ref());
    let locations = hierarchies.flat_map(|hierarchy| &hierarchy.levels).flat_map(|level| &level.locations);
    Error::new(format!("Hiera has no value for `{}`", keys.join("` or `")))
        .of_kind(Fault::Lookup)
        .because(keys.iter().exactly_one().ok().map(|&key| Issue::NotFound(Sought::HieraKey, key.into())))
        .suggest(keys.first().copied().unwrap_or_default(), locations.flat_map(|location| location.loaded.keys()))
}

fn switch_mode<H: Host, T>(host: &mut H, mode: Mode, run: impl FnOnce(&mut H) -> T) -> T {
    let outer = std::mem::replace(&mut host.hiera_mut().mode, mode);
    let result = run(host);
    host.hiera_mut().mode = outer;
    result
}
