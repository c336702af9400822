//! The parts of nodes' facts and catalogs that queries have read, remembered until the node sends new ones.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use kukla_model::catalog::Resource;
use kukla_model::{Map, Str, Value};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::field::dig;
use crate::params;
use crate::store::{NodeState, Stamp, Store, depth, packed, resource};

/// About how many bytes each of the two generations may take.
const GENERATION_BYTES: usize = 32 << 20;
/// A larger excerpt is read each time, since a fleet's worth of them would push out everything else.
const MAX_EXCERPT_BYTES: usize = 16 << 10;
const ENTRY_BYTES: usize = 160;

/// When the young generation is full it becomes the old one, so what is not read again is forgotten.
#[derive(Default)]
pub struct Excerpts(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: Map<Key, Excerpt>,
    old: Map<Key, Excerpt>,
    bytes: usize,
}

type Key = (Str, Part);

/// The time of the document, and the part if it has it.
type Excerpt = (Timestamp, Option<Value>);

#[derive(PartialEq, Eq, Hash)]
enum Part {
    Fact(Vec<Str>),
    /// A type and a title.
    Resources(Option<Str>, Option<Str>),
}

/// One node's documents, while a query looks at it.
pub struct Documents<'a> {
    store: &'a Store,
    pub node: &'a NodeState,
    /// The JSON of its facts, and `$trusted`.
    facts: OnceCell<(Vec<u8>, Value)>,
}

#[derive(Deserialize)]
struct RawCatalog<'a> {
    #[serde(borrow)]
    resources: Vec<&'a RawValue>,
}

impl<'a> Documents<'a> {
    pub fn new(store: &'a Store, node: &'a NodeState) -> Self {
        Self { store, node, facts: OnceCell::new() }
    }

    /// As in PuppetDB, `trusted` is among the facts. It is the certificate's, whatever the node claims.
    pub fn fact(&self, path: &[Str]) -> Result<Option<Value>> {
        self.remembered(self.node.facts.as_ref(), Part::Fact(path.to_vec()), || {
            let (json, trusted) = self.facts()?;
            let Some((name, rest)) = path.split_first() else {
                let all: Map<Str, &RawValue> = packed::parse(json)?;
                let all = all.into_iter().filter_map(|(name, raw)| Some((Value::from(name), self.parse_fact(raw)?)));
                let mut all: kukla_model::Hash = all.collect();
                all.insert("trusted".into(), trusted.clone());
                return Ok(Some(all.into()));
            };
            if name == "trusted" {
                return Ok(dig(trusted, rest));
            }
            let all: HashMap<Cow<'_, str>, &RawValue> = packed::parse(json)?;
            let fact = all.get(name.as_str()).and_then(|raw| self.parse_fact(raw));
            Ok(fact.and_then(|fact| dig(&fact, rest)))
        })
    }

    /// An earlier release stored deeper facts than are taken now.
    fn parse_fact(&self, raw: &RawValue) -> Option<Value> {
        let fact = packed::parse(raw.get().as_bytes()).ok().filter(|fact| depth::fits(fact, depth::FACT));
        fact.or_else(|| self.leave_out("fact"))
    }

    fn leave_out<T>(&self, what: &str) -> Option<T> {
        tracing::warn!(node = %self.node.name, "a query left out a {what} that is nested too deeply");
        None
    }

    /// An array of the resources with this type and title, exported ones included, as rows.
    pub fn resources(&self, type_name: Option<&Str>, title: Option<&Str>) -> Result<Option<Value>> {
        self.remembered(self.node.catalog.as_ref(), Part::Resources(type_name.cloned(), title.cloned()), || {
            if !type_name.map_or(Ok(true), |type_name| self.may_have(type_name, title))? {
                return Ok(None);
            }
            let is_wanted = |it: &Resource| {
                type_name.is_none_or(|name| it.type_name == *name) && title.is_none_or(|title| it.title == *title)
            };
            let own = self.own_resources(type_name, title)?.into_iter().filter(|it| !it.exported);
            let all = own.map(resource::normalised).chain(self.store.exports_of_node(&self.node.name)?);
            Ok(Some(all.filter(is_wanted).map(row).collect::<Result<Vec<_>>>()?.into()))
        })
    }

    fn may_have(&self, type_name: &str, title: Option<&Str>) -> Result<bool> {
        let query = "SELECT digest FROM catalogs WHERE node = $1";
        let outline: Option<Vec<u8>> = self.store.database.read(|sql| sql.value(query, params![&self.node.name]))?;
        let key = resource::outline_key(type_name, title.map(Str::as_str));
        Ok(outline.is_some_and(|outline| outline.as_chunks().0.contains(&key)))
    }

    /// A resource's JSON begins with its type and title, so the others need not be parsed.
    fn own_resources(&self, type_name: Option<&Str>, title: Option<&Str>) -> Result<Vec<Resource>> {
        let Some(json) = self.store.catalog_json(&self.node.name)? else { return Ok(Vec::new()) };
        let prefix = match (type_name.map(|it| serde_json::json!(it)), title.map(|it| serde_json::json!(it))) {
            (Some(type_name), Some(title)) => format!(r#"{{"type":{type_name},"title":{title}"#),
            (Some(type_name), None) => format!(r#"{{"type":{type_name}"#),
            (None, _) => String::new(),
        };
        let texts = packed::parse::<RawCatalog<'_>>(&json)?.resources.into_iter().map(RawValue::get);
        let parse = |text: &str| {
            let mut resource: Resource = packed::parse(text.as_bytes()).ok().or_else(|| self.leave_out("resource"))?;
            let count = resource.parameters.len();
            resource.parameters.retain(|_, value| depth::fits(value, depth::PARAMETER));
            if resource.parameters.len() < count {
                self.leave_out::<()>("parameter");
            }
            Some(resource)
        };
        Ok(texts.filter(|text| text.starts_with(&prefix)).filter_map(parse).collect())
    }

    fn facts(&self) -> Result<&(Vec<u8>, Value)> {
        if let Some(facts) = self.facts.get() {
            return Ok(facts);
        }
        let query = "SELECT facts, trusted FROM facts WHERE node = $1";
        let facts = match self.store.database.read(|sql| sql.row(query, params![&self.node.name]))? {
            Some(row) => (packed::unpack(&row.get::<Vec<u8>>(0)?)?, packed::parse(row.text(1)?.as_bytes())?),
            None => (b"{}".to_vec(), Value::Undef),
        };
        Ok(self.facts.get_or_init(|| facts))
    }

    fn remembered(
        &self,
        source: Option<&Stamp>,
        part: Part,
        read: impl FnOnce() -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let Some(&Stamp { time, .. }) = source else { return Ok(None) };
        let (key, excerpts) = ((self.node.name.clone(), part), &self.store.excerpts.0);
        let mut generations = excerpts.lock();
        if let Some((_, value)) = generations.young.get(&key).filter(|(known, _)| *known == time) {
            return Ok(value.clone());
        }
        let old = generations.old.swap_remove(&key).filter(|(known, _)| *known == time);
        drop(generations);
        let value = old.map_or_else(read, |(_, value)| Ok(value))?;
        let bytes = ENTRY_BYTES + value.as_ref().map_or(0, weight);
        if bytes <= MAX_EXCERPT_BYTES {
            excerpts.lock().insert(key, (time, value.clone()), bytes);
        }
        Ok(value)
    }
}

impl Generations {
    fn insert(&mut self, key: Key, excerpt: Excerpt, bytes: usize) {
        if self.bytes + bytes > GENERATION_BYTES {
            *self = Self { old: std::mem::take(&mut self.young), ..Self::default() };
        }
        self.bytes += bytes;
        self.young.insert(key, excerpt);
    }
}

fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Hash(entries) => entries.iter().map(|(key, value)| weight(key) + weight(value)).sum(),
            _ => 0,
        }
}

fn row(mut resource: Resource) -> Result<Value> {
    resource::redact(&mut resource);
    let identity = digest(&SHA256, &serde_json::to_vec(&(&resource.type_name, &resource.title, &resource.parameters))?);
    Ok(Value::hash_of([
        ("resource", hex::encode(&identity.as_ref()[..20]).into()),
        ("type", resource.type_name.into()),
        ("title", resource.title.into()),
        ("tags", Value::array(resource.tags)),
        ("exported", resource.exported.into()),
        ("file", resource.file.into()),
        ("line", resource.line.into()),
        ("parameters", Value::hash_of(resource.parameters)),
    ]))
}
