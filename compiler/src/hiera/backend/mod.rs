//! What reads a location: one of the built-in file formats, eyaml, or a function of the site's.

mod context;
pub mod custom;
mod differences;
mod eyaml;
mod file;
mod hocon;
mod pkcs7;

use std::sync::{Arc, OnceLock};

use kukla_model::{Str, Value};

pub use context::{LookupContext, not_found};
pub use custom::BackendQuery;
pub use eyaml::{decrypt_value, decrypted, eyaml_lookup_key, has_ciphertext};
pub use file::{Data, Format, data_file, fault, hash_file, load_yaml};

use super::class::Searched;
use super::hierarchy::{Address, Level, Location};
use super::key::DottedKey;
use super::layer::LayerId;
use super::{Probe, Step, interpolate};
use crate::error::Jump;
use crate::hiera::Host;
use crate::{Error, Result, bail};
use context::Memory;
use file::Entry;

#[derive(Clone)]
pub enum Backend {
    File(Format),
    Eyaml,
    /// These three name a function, which is called as the key of the same name in `hiera.yaml` says.
    DataHash(Str),
    LookupKey(Str),
    DataDig(Str),
    /// Puppet 4's data function, which gives a hash and takes nothing.
    Parameterless(Str),
    /// Hiera 1's `puppet` backend, with the namespace of its classes.
    Classes(Str),
    /// A backend of Hiera 1 or 3 that is written in Ruby. It walks the hierarchy itself.
    Custom(Str),
}

/// What a location has given so far in this compile.
#[derive(Default)]
pub struct Loaded {
    /// None for a file that does not exist.
    data: OnceLock<Option<Arc<Data>>>,
    context: OnceLock<LookupContext>,
    answers: Memory,
}

impl Loaded {
    pub fn keys(&self) -> impl Iterator<Item = &Str> {
        self.data.get().into_iter().flatten().flat_map(|data| data.keys())
    }
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub layer: LayerId<'a>,
    pub level: &'a Level,
    pub location: &'a Location,
}

impl<'a> Place<'a> {
    /// The value of the key's root here, interpolated.
    pub fn find(self, host: &mut impl Host, key: &DottedKey) -> Result<Probe> {
        let Some(data) = self.data(host, key)? else { return Ok(Probe::NoFile) };
        match (&mut host.hiera_mut().searched, &self.level.declared.backend) {
            (Some(searched), Backend::LookupKey(_) | Backend::DataDig(_)) => *searched = Searched::Opaque,
            (Some(Searched::Data(searched)), _) => searched.push(Arc::clone(data)),
            _ => {}
        }
        let found = match &self.level.declared.backend {
            Backend::LookupKey(function) => self.ask(host, key, function, key.root.into())?,
            Backend::DataDig(function) => {
                self.ask(host, key, function, key.to_array())?.map(|value| key.bury(value)).transpose()?
            }
            _ => {
                let Some(entry) = data.entry(key.root) else { return Ok(Probe::NoKey) };
                let value = self.resolve(host, key, entry).map_err(|error| data.blame(error, key.root, entry))?;
                return Ok(Probe::Found(value, data.locate(entry)));
            }
        };
        Ok(found.map_or(Probe::NoKey, |value| Probe::Found(value, None)))
    }

    /// What the trace shows of this place, and whether that was decrypted.
    pub fn step(self, key: &DottedKey, outcome: &Probe) -> (Step, bool) {
        let step = Step {
            layer: self.layer.name(),
            level: self.level.declared.name.clone(),
            pattern: self.location.pattern.clone(),
            address: self.location.address.text().cloned(),
            outcome: outcome.clone(),
            lookups: Vec::new(),
        };
        let entry = || self.location.loaded.data.get()?.as_ref()?.entry(key.root);
        let is_eyaml = matches!(self.level.declared.backend, Backend::Eyaml);
        (step, is_eyaml && entry().is_some_and(|entry| has_ciphertext(&entry.value)))
    }

    fn resolve(self, host: &mut impl Host, key: &DottedKey, entry: &Entry) -> Result<Value> {
        entry.check()?;
        match self.level.declared.backend {
            Backend::Eyaml => self
                .once(host, key.text, key.root.into(), |host| {
                    eyaml::reveal(host, &entry.value, &self.level.options).map(Some)
                })
                .map(Option::unwrap_or_default),
            // Puppet's interpolation copies, even where it has nothing to replace.
            _ if entry.is_literal => Ok(entry.value.unshared()),
            _ => in_progress(host, key.text, |host| interpolate(host, &entry.value)),
        }
    }

    /// The location's hash, which is empty for a function that answers key by key. None if its file is missing.
    #[inline]
    fn data(self, host: &mut impl Host, key: &DottedKey) -> Result<Option<&'a Arc<Data>>> {
        let slot = &self.location.loaded.data;
        if slot.get().is_none() {
            let data = in_progress(host, key.text, |host| self.load(host))?;
            slot.get_or_init(|| data);
        }
        Ok(slot.get().and_then(Option::as_ref))
    }

    fn load(self, host: &mut impl Host) -> Result<Option<Arc<Data>>> {
        let (function, arguments) = match (&self.level.declared.backend, &self.location.address) {
            (Backend::File(format), Address::Path(path)) => return file::load(host, path, *format),
            (Backend::Eyaml, Address::Path(path)) => return file::load(host, path, Format::Yaml),
            (Backend::File(_) | Backend::Eyaml, _) => {
                bail!("the Hiera level `{}` reads files, so it needs a path or a glob", self.level.declared.name)
            }
            (_, Address::Path(path)) if !host.environment().exists(path.as_str()) => return Ok(None),
            (Backend::LookupKey(_) | Backend::DataDig(_) | Backend::Classes(_) | Backend::Custom(_), _) => {
                return Ok(Some(Arc::default()));
            }
            (Backend::DataHash(function), _) => (function, vec![self.options(), self.context(host)]),
            (Backend::Parameterless(function), _) => (function, Vec::new()),
        };
        match self.call(host, function, arguments)? {
            None => Ok(Some(Arc::default())),
            Some(hash @ Value::Hash(_)) => Ok(Some(Arc::new(Data::new(hash, None, &[])))),
            Some(other) => bail!("the data function `{function}` must return a Hash, got {}", other.type_name()),
        }
    }

    fn ask(self, host: &mut impl Host, key: &DottedKey, function: &str, question: Value) -> Result<Option<Value>> {
        self.once(host, key.text, question.clone(), |host| {
            let arguments = vec![question, self.options(), self.context(host)];
            self.call(host, function, arguments)
        })
    }

    /// An answer holds for the rest of the compile. A miss is asked again.
    fn once<H: Host>(
        self,
        host: &mut H,
        key: &str,
        question: Value,
        answer: impl FnOnce(&mut H) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let answers = &self.location.loaded.answers;
        if let Some(known) = answers.lock().get(&question) {
            return Ok(Some(known.clone()));
        }
        let found = in_progress(host, key, answer)?;
        answers.lock().extend(found.clone().map(|value| (question, value)));
        Ok(found)
    }

    fn call(self, host: &mut impl Host, function: &str, arguments: Vec<Value>) -> Result<Option<Value>> {
        let note = |error: Error| error.note(format!("in the Hiera level `{}`", self.level.declared.name));
        match host.call_function(function, arguments) {
            Err(error) if matches!(error.jump, Some(Jump::NotFound)) => Ok(None),
            result => result.map(Some).map_err(note),
        }
    }

    fn options(self) -> Value {
        let mut options = self.level.options.as_hash().cloned().unwrap_or_default();
        options.extend(match &self.location.address {
            Address::Nowhere => None,
            Address::Path(path) => Some(("path".into(), path.clone().into())),
            Address::Uri(uri) => Some(("uri".into(), uri.clone().into())),
        });
        options.into()
    }

    fn context(self, host: &impl Host) -> Value {
        let module = if let LayerId::Module(name) = self.layer { Some(name.into()) } else { None };
        let new = || LookupContext::new(host.environment().name().into(), module);
        Value::rich(self.location.loaded.context.get_or_init(new).clone())
    }
}

/// Marks a key as being resolved, so that a lookup of it from within is refused.
fn in_progress<H: Host, T>(host: &mut H, key: &str, run: impl FnOnce(&mut H) -> T) -> T {
    host.hiera_mut().in_progress.push(key.into());
    let result = run(host);
    host.hiera_mut().in_progress.pop();
    result
}
