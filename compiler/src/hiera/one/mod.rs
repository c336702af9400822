//! Hiera 1, which Puppet 3 uses. It has one layer, no `lookup_options` and no dotted keys.
//!
//! Each backend walks the whole hierarchy in turn. Within this module undef stands for Ruby's `nil`.

mod classes;
mod config;
mod interpolate;

use std::sync::Arc;

use kukla_model::settings::DataBinding;
use kukla_model::yaml::Foreign;
use kukla_model::{Hash, Set, Str, Value};
use kukla_ruby::format::{self, Symbol};

pub use config::load;

use super::backend::{self, Backend, BackendQuery, Data, Format};
use super::class::Searched;
use super::config::{Config, Level, Places};
use super::layer::{self, LayerId};
use super::merge::Deep;
use super::{Host, LayerName, Merge, Probe, Step, trace};
use crate::{Result, bail};
use interpolate::{interpolate, interpolate_all};

/// What the `hiera` functions give: the data's value, or else the default with its `%{...}` replaced.
pub fn hiera(
    host: &mut impl Host,
    key: &str,
    merge: &Merge,
    default: Option<&Value>,
    top_levels: Option<&Value>,
) -> Result<Value> {
    let top_levels = top_levels.filter(|levels| levels.is_truthy() && !levels.is_nil());
    let found = host.timed(key, |host| trace::traced(host, key, |host| find(host, key, merge, top_levels)))?;
    match (found, default.filter(|default| !default.is_nil())) {
        (Some(value), _) => exported(&value),
        (None, Some(Value::String(text))) => Ok(interpolate(host, text, &[])?.into()),
        (None, Some(default)) => Ok(default.clone()),
        (None, None) => Err(super::no_value(host, &[key])),
    }
}

/// A lookup for a class's parameter, or for a person.
pub fn lookup(host: &mut impl Host, key: &str, merge: Option<&Merge>) -> Result<Option<Value>> {
    if host.environment().settings().data_binding_terminus != DataBinding::Hiera {
        return Ok(None);
    }
    find(host, key, merge.unwrap_or(&Merge::First), None)?.as_ref().map(exported).transpose()
}

/// Never gives `Some(Value::Undef)`: a null ends the search of its own backend only.
fn find(host: &mut impl Host, key: &str, merge: &Merge, top_levels: Option<&Value>) -> Result<Option<Value>> {
    let Some(config) = layer::config(host, LayerId::Global)? else { return Ok(None) };
    trace::note_merge(host, merge, false);
    let search = Search { key, merge, config: &config, top_levels };
    let mut answer = None;
    for level in &config.levels {
        let found = match &level.backend {
            Backend::Classes(namespace) => search.in_classes(host, level, namespace)?,
            Backend::Custom(name) => search.in_custom(host, name)?,
            _ => search.in_files(host, level)?,
        };
        if let Some(found) = found.filter(|found| !found.is_undef())
            && search.add(&mut answer, found)?
        {
            break;
        }
    }
    Ok(match (merge, answer) {
        (Merge::Unique, Some(all)) => {
            Some(Value::array(all.flattened().filter(|item| !item.is_undef()).cloned().collect::<Set<_>>()))
        }
        (_, answer) => answer,
    })
}

#[derive(Clone, Copy)]
struct Search<'a> {
    key: &'a str,
    merge: &'a Merge,
    config: &'a Config,
    /// The last argument of `hiera`.
    top_levels: Option<&'a Value>,
}

impl Search<'_> {
    fn in_custom(self, host: &mut impl Host, backend: &str) -> Result<Option<Value>> {
        let query = BackendQuery {
            backend,
            config: self.config.source.as_ref().map(|source| source.path.clone()).into(),
            key: self.key,
            top_levels: self.top_levels.cloned().into(),
            resolution: match self.merge {
                Merge::First => "priority".into(),
                Merge::Unique => "array".into(),
                Merge::Hash | Merge::Deep(_) => "hash".into(),
            },
        };
        backend::custom::ask(host, query)
    }

    fn in_files(self, host: &mut impl Host, level: &Level) -> Result<Option<Value>> {
        let datadir = interpolate(host, &level.datadir, &[])?;
        let top_levels = self.top_levels.into_iter().flat_map(Value::flattened).map(format::to_s);
        let mut answer = None;
        for pattern in top_levels.chain(hierarchy(level).iter().cloned()) {
            let source = interpolate(host, &pattern, &[])?;
            // A variable that is not set leaves a part of the name empty.
            if source.split('/').any(str::is_empty) {
                continue;
            }
            let path = Str::from([datadir.trim_end_matches('/'), "/", &source, &level.extension].concat());
            let format = if let Backend::File(format) = level.backend { format } else { Format::Yaml };
            let data = backend::hash_file(host.environment(), &path, format)?;
            let outcome = data.as_ref().map_or(Ok(Probe::NoFile), |data| self.in_file(host, level, data))?;
            let is_encrypted = || {
                let entry = data.as_ref().and_then(|data| data.entry(self.key));
                matches!(level.backend, Backend::Eyaml) && entry.is_some_and(|it| backend::has_ciphertext(&it.value))
            };
            trace::note_step(host, || (step(level, pattern, path, &outcome), is_encrypted()));
            if let Some(found) = outcome.into_value()
                && self.add(&mut answer, found)?
            {
                break;
            }
        }
        Ok(answer)
    }

    fn in_file(self, host: &mut impl Host, level: &Level, data: &Arc<Data>) -> Result<Probe> {
        let entry = data.entry(self.key);
        match (&mut host.hiera_mut().searched, entry) {
            (Some(Searched::Data(searched)), None) => searched.push(Arc::clone(data)),
            // A null makes a miss that has not seen the lower levels.
            (Some(searched), Some(_)) => *searched = Searched::Opaque,
            _ => {}
        }
        let Some(entry) = entry else { return Ok(Probe::NoKey) };
        let value = resolve(host, level, &entry.value).map_err(|error| data.blame(error, self.key, entry))?;
        Ok(Probe::Found(value, data.locate(entry)))
    }

    /// Adds what a lower level has to the answer so far, and tells whether that ends the search.
    fn add(self, answer: &mut Option<Value>, lower: Value) -> Result<bool> {
        let deep = match (self.merge, &self.config.hash_merge) {
            (Merge::Deep(deep), _) | (_, Some(Merge::Deep(deep))) => Some(&**deep),
            _ => None,
        };
        *answer = Some(match (self.merge, answer.take(), &lower) {
            (Merge::First, ..) => lower,
            (Merge::Unique, higher, Value::Array(_) | Value::String(_)) => {
                Value::array(higher.iter().flat_map(Value::flattened).chain(lower.flattened()).cloned())
            }
            (Merge::Unique, ..) => {
                bail!("`{}` must be an Array or a String to be merged, got {}", self.key, lower.type_name())
            }
            (_, higher, _) => self.merge_hashes(higher, lower, deep)?,
        });
        Ok(matches!(self.merge, Merge::First))
    }

    fn merge_hashes(self, higher: Option<Value>, lower: Value, deep: Option<&Deep>) -> Result<Value> {
        let Value::Hash(entries) = &lower else {
            bail!("`{}` must be a Hash to be merged as one, got {}", self.key, lower.type_name());
        };
        match (higher, deep) {
            (None, _) => Ok(lower),
            (Some(higher), Some(deep)) => deep.merge(&higher, &lower),
            (Some(higher), None) => {
                let both = entries.iter().chain(higher.as_hash().into_iter().flatten());
                Ok(Value::hash_of(both.map(|(key, value)| (key.clone(), value.clone()))))
            }
        }
    }
}

fn resolve(host: &mut impl Host, level: &Level, value: &Value) -> Result<Value> {
    match level.backend {
        Backend::Eyaml => {
            let options = interpolate_all(host, &level.options)?;
            let plain = backend::decrypt_value(host, value, &options)?;
            interpolate_all(host, &plain)
        }
        _ => interpolate_all(host, value),
    }
}

fn hierarchy(level: &Level) -> &[Str] {
    if let Places::Paths(patterns) = &level.places { patterns } else { &[] }
}

fn step(level: &Level, pattern: Str, address: Str, outcome: &Probe) -> Step {
    Step {
        layer: LayerName::Global,
        level: level.name.clone(),
        pattern,
        address: Some(address),
        outcome: outcome.clone(),
        lookups: Vec::new(),
    }
}

/// A value as Puppet code gets it. It is a copy, since that code may assign to its elements.
fn exported(value: &Value) -> Result<Value> {
    Ok(match (value, value.as_rich()) {
        (Value::Undef, _) => Value::nil(),
        (Value::Array(items), _) => items.iter().map(exported).collect::<Result<Vec<_>>>()?.into(),
        (Value::Hash(entries), _) => {
            let entries = entries.iter().map(|(key, value)| Ok((exported(key)?, exported(value)?)));
            entries.collect::<Result<Hash>>()?.into()
        }
        (_, Some(Foreign::Symbol(name))) => Value::rich(Symbol(name.clone())),
        (_, Some(Foreign::BigInteger(_))) => bail!("Hiera data holds an integer that does not fit in 64 bits"),
        (_, Some(Foreign::Time(_))) => bail!("Hiera data holds a date as a key; quote it to make it a string"),
        _ => value.clone(),
    })
}
