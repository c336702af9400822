//! Data files, each parsed once per environment.
//!
//! An error names the file and line but shows none of its text, because data files hold secrets.

use std::ops::Range;
use std::sync::Arc;

use kukla_model::names::split_last;
use kukla_model::settings::Dialect;
use kukla_model::yaml::{self, Document, Foreign};
use kukla_model::{Map, Set, Str, Value, json};

use super::differences::by_key;
use crate::hiera::Host;
use crate::hiera::interpolate::is_literal;
use crate::loader::Environment;
use crate::source::{Location, Source, Span};
use crate::trace;
use crate::{Error, Result, bail, memo_table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Yaml,
    Json,
    Hocon,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Yaml, Self::Json, Self::Hocon].into_iter().find(|format| format.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Hocon => "hocon",
        }
    }

    /// Reads text that comes from no file.
    pub fn parse(self, text: &str) -> Result<Value> {
        match self {
            Self::Yaml => yaml::load(text).map_err(|error| Error::new(format!("invalid YAML: {error}"))),
            Self::Json => json::load(text).map_err(|error| Error::new(format!("invalid JSON: {error}"))),
            Self::Hocon => super::hocon::parse(text),
        }
    }
}

/// The keys of one location.
#[derive(Clone, Default)]
pub struct Data {
    whole: Value,
    entries: Map<Str, Entry>,
    /// The keys that the environment's counterpart has otherwise, or alone, or not at all.
    differing: Set<Str>,
    /// What comes before the last `::` of each key.
    pub namespaces: Set<Str>,
    source: Option<Arc<Source>>,
}

#[derive(Clone)]
pub struct Entry {
    pub value: Value,
    /// Nothing in it is interpolated.
    pub is_literal: bool,
    /// What it holds that Hiera refuses to give out.
    fault: Option<&'static str>,
    span: Option<Span>,
}

impl Data {
    pub fn new(whole: Value, source: Option<Arc<Source>>, keys: &[(Str, Range<usize>)]) -> Self {
        let entries = whole.as_hash().into_iter().flatten().filter_map(|(key, value)| {
            let fault = fault(value);
            Some((
                key.as_str()?.into(),
                Entry { value: value.clone(), is_literal: is_literal(value), fault, span: None },
            ))
        });
        let mut entries: Map<Str, Entry> = entries.collect();
        for (key, range) in keys {
            if let Some(entry) = entries.get_mut(key) {
                entry.span = Some(Span::new(range.start, range.end));
            }
        }
        let namespaces = entries.keys().filter_map(namespace).collect();
        Self { whole, entries, differing: Set::default(), namespaces, source }
    }

    pub(super) fn differing_in(&self, differing: Set<Str>) -> Self {
        let namespaces = self.keys().chain(&differing).filter_map(namespace).collect();
        Self { differing, namespaces, ..self.clone() }
    }

    #[inline]
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        trace::note_if(!self.differing.is_empty() && self.differing.contains(key));
        self.entries.get(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Str> {
        self.entries.keys()
    }

    /// An empty YAML file counts as one.
    pub(super) fn is_hash(&self, format: Format) -> bool {
        self.whole.as_hash().is_some() || format == Format::Yaml && !self.whole.is_truthy()
    }

    pub fn locate(&self, entry: &Entry) -> Option<Location> {
        Some(self.source.as_ref()?.at(entry.span?))
    }

    /// Says which entry an error came from.
    #[cold]
    pub fn blame(&self, error: Error, key: &str, entry: &Entry) -> Error {
        const MAX_NOTES: usize = 10;
        let place =
            self.locate(entry).map(|at| at.to_string()).or_else(|| Some(self.source.as_ref()?.path.to_string()));
        match place.filter(|_| error.notes.len() < MAX_NOTES) {
            Some(place) => error.note(format!("in the value of `{key}` at {place}")),
            None => error,
        }
    }
}

impl Entry {
    pub fn check(&self) -> Result<()> {
        let Some(fault) = self.fault else { return Ok(()) };
        Err(Error::new(format!("Hiera data holds {fault}")).help("quote it to make it a string"))
    }
}

fn namespace(key: &Str) -> Option<Str> {
    Some(split_last(key)?.0.into())
}

/// The first part of a value that YAML allows and Hiera does not.
pub fn fault(value: &Value) -> Option<&'static str> {
    match (value, value.as_rich()) {
        (Value::Array(items), _) => items.iter().find_map(fault),
        (Value::Hash(entries), _) => entries.iter().find_map(|(key, value)| match key {
            Value::String(_) | Value::Int(_) | Value::Float(_) => fault(value),
            _ => Some("a key that is neither a string nor a number (such as a bare `on`, `no` or `null`)"),
        }),
        (_, Some(Foreign::Symbol(_))) => Some("a Ruby symbol (a word that starts with a colon)"),
        (_, Some(Foreign::BigInteger(_))) => Some("an integer that does not fit in 64 bits"),
        _ => None,
    }
}

/// All that a file holds, or None if it does not exist.
pub fn data_file(environment: &Environment, path: &str, format: Format) -> Result<Option<Value>> {
    Ok(cached(environment, path, format)?.map(|data| data.whole.clone()))
}

/// A file as a location of a hierarchy, where it must hold a hash or nothing.
pub fn load(host: &mut impl Host, path: &str, format: Format) -> Result<Option<Arc<Data>>> {
    let data = by_key(host.environment(), path, format)?;
    if data.as_ref().is_some_and(|data| !data.is_hash(format)) {
        if format != Format::Yaml {
            bail!("{path} does not hold a hash");
        }
        host.doubt(|| format!("{path} does not hold a hash"))?;
    }
    Ok(data)
}

/// The same for Hiera 1, where anything else is always an error.
pub fn hash_file(environment: &Environment, path: &str, format: Format) -> Result<Option<Arc<Data>>> {
    match by_key(environment, path, format)? {
        Some(data) if !data.is_hash(format) => bail!("{path} does not hold a hash"),
        data => Ok(data),
    }
}

memo_table!(DataFiles: (Format, Str) => Option<Arc<Data>>);

pub(super) fn cached(environment: &Environment, path: &str, format: Format) -> Result<Option<Arc<Data>>> {
    let parse = || {
        let Some(source) = environment.read(path)? else { return Ok(None) };
        let document = match format {
            Format::Yaml => load_yaml(environment, &source)?,
            _ => {
                let value = format.parse(&source.text).map_err(|error| error.note(format!("in {path}")))?;
                Document { value, keys: Vec::new() }
            }
        };
        Ok(Some(Arc::new(Data::new(document.value, Some(source), &document.keys))))
    };
    environment.keeper_of(path.as_ref()).memo::<DataFiles>(&(format, Str::from(path)), parse)
}

pub fn load_yaml(environment: &Environment, source: &Source) -> Result<Document> {
    let load = if environment.dialect() == Dialect::Three { yaml::load_with_symbols } else { yaml::load_document };
    load(&source.text).map_err(|error| {
        Error::new(format!("invalid YAML in {}:{}:{}: {}", source.path, error.line, error.column, error.message))
    })
}
