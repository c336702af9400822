//! `Puppet::LookupContext`, which a backend function gets as its last argument.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use kukla_model::value::Rich;
use kukla_model::{Hash, Str, Value};
use parking_lot::{Mutex, MutexGuard};

use crate::error::Jump;
use crate::hiera::Host;
use crate::hiera::interpolate;
use crate::{Error, Result, bail};

const TYPE_NAME: &str = "Puppet::LookupContext";

/// It belongs to one location in one compile.
#[derive(Clone)]
pub struct LookupContext {
    /// By this Ruby code finds the cache that it keeps on its own side.
    id: i64,
    environment: Str,
    module: Option<Str>,
    cache: Arc<Memory>,
    files: Arc<Memory>,
}

/// A hash that only its own compile changes. Values must be shareable between threads, hence the lock.
#[derive(Default)]
pub struct Memory(Mutex<Hash>);

impl Memory {
    pub fn lock(&self) -> MutexGuard<'_, Hash> {
        self.0.lock()
    }
}

/// How a backend function says that it has no value for the key.
pub fn not_found() -> Error {
    Error::jump(Jump::NotFound, "`not_found` was called outside a Hiera backend")
}

impl LookupContext {
    pub(super) fn new(environment: Str, module: Option<Str>) -> Self {
        static NEXT_ID: AtomicI64 = AtomicI64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, environment, module, cache: Arc::default(), files: Arc::default() }
    }

    pub fn id(&self) -> i64 {
        self.id
    }

    /// Runs `$context.name(arguments)`.
    pub fn call_method<H: Host>(
        &self,
        host: &mut H,
        name: &str,
        arguments: &[Value],
        block: Option<H::Block<'_>>,
    ) -> Result<Value> {
        Ok(match (name, arguments) {
            ("not_found", []) => return Err(not_found()),
            ("interpolate", [value]) => interpolate(host, value)?,
            ("environment_name", []) => self.environment.clone().into(),
            ("module_name", []) => self.module.clone().into(),
            ("explain", []) => Value::Undef,
            ("cache", [key, value]) => {
                self.cache.lock().insert(key.clone(), value.clone());
                value.clone()
            }
            ("cache_all", [Value::Hash(entries)]) => {
                self.cache.lock().extend(Hash::clone(entries));
                Value::Undef
            }
            ("cache_has_key", [key]) => self.cache.lock().contains_key(key).into(),
            ("cached_value", [key]) => self.cache.lock().get(key).cloned().unwrap_or_default(),
            ("cached_entries", []) => self.cached_entries(host, block)?,
            ("cached_file_data", [Value::String(path)]) => self.cached_file_data(host, path, block)?,
            _ => bail!("{TYPE_NAME} has no method `{name}` that takes these arguments"),
        })
    }

    fn cached_entries<H: Host>(&self, host: &mut H, block: Option<H::Block<'_>>) -> Result<Value> {
        let pairs = self.cache.lock().clone().into_iter().map(|(key, value)| vec![key, value]);
        let Some(block) = block else { return Ok(Value::array(pairs)) };
        for pair in pairs {
            let arguments = if H::arity(&block).contains(&2) { pair } else { vec![pair.into()] };
            host.call_block(&block, arguments)?;
        }
        Ok(Value::Undef)
    }

    fn cached_file_data<H: Host>(&self, host: &mut H, path: &Str, block: Option<H::Block<'_>>) -> Result<Value> {
        let key = Value::from(path.clone());
        if let Some(known) = self.files.lock().get(&key) {
            return Ok(known.clone());
        }
        let Some(source) = host.environment().read(path.as_str())? else { bail!("{path} does not exist") };
        let content = Value::from(source.text.as_str());
        let data = match block {
            Some(block) => host.call_block(&block, vec![content])?,
            None => content,
        };
        self.files.lock().insert(key, data.clone());
        Ok(data)
    }
}

impl Rich for LookupContext {
    fn type_name(&self) -> &str {
        TYPE_NAME
    }

    fn to_wire(&self) -> Value {
        Value::hash_of([
            ("__ptype", Value::from(TYPE_NAME)),
            ("id", self.id.into()),
            ("environment_name", self.environment.clone().into()),
            ("module_name", self.module.clone().into()),
        ])
    }

    fn equals(&self, other: &dyn Rich) -> bool {
        self.to_wire() == other.to_wire()
    }
}

impl fmt::Display for LookupContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TYPE_NAME)
    }
}
