//! The facts of the nodes that a query looks at: of many nodes from the index, and of a few from their documents.

use std::cell::RefCell;
use std::ops::ControlFlow::Continue;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;
use kukla_compiler::redaction::{HIDDEN, Redactor};
use kukla_compiler::values::secrets::{SECRET_ENDINGS, is_named_secret};
use kukla_model::{Map, Str, Value};
use regex::Regex;

use super::run::Search;
use crate::db::{Param, Sql};
use crate::params;
use crate::store::index::Part;
use crate::store::index::facts::{Document, LONG, MAX_DEPTH, SPLIT, key};
use crate::store::packed::{self, Verbatim};
use crate::store::{Audience, json};

/// Reading this many documents costs about as much as one fact of every node.
const FEW: usize = 64;

pub struct FactReader<'a> {
    search: &'a Search<'a>,
    nodes: Vec<&'a str>,
    by_path: RefCell<Map<Vec<Str>, OfNodes>>,
    documents: RefCell<Option<Batch>>,
}

/// The number of a run of nodes, and their documents.
type Batch = (usize, Map<Str, Rc<Document>>);

/// A fact's JSON, or `None` where only the document has it. A node that lacks the fact has no entry.
type OfNodes = Map<Str, Option<Str>>;

impl<'a> FactReader<'a> {
    pub fn new(search: &'a Search<'a>, nodes: Vec<&'a str>) -> Self {
        Self { search, nodes, by_path: RefCell::default(), documents: RefCell::default() }
    }

    /// The JSON at a path in the facts of the node with this place.
    pub fn get(&self, node: usize, path: &[Str]) -> Result<Option<Str>> {
        let Some((name, below)) = path.split_first() else {
            let entries = self.entries(node)?;
            let entries: Vec<_> =
                entries.iter().map(|(name, json)| format!("{}:{json}", serde_json::json!(name))).collect();
            return Ok(Some(format!("{{{}}}", entries.join(",")).into()));
        };
        let mut found = None;
        if self.nodes.len() > FEW && key(path).is_some() {
            match self.indexed(node, path)? {
                Some(json) => found = json,
                None => return Ok(None),
            }
        }
        if found.is_none() {
            found = self.document(node)?.and_then(|document| Some(json::dig(document.get(name)?, below)?.into()));
        }
        found.map_or(Ok(None), |json| self.shown(path, json))
    }

    pub fn entries(&self, node: usize) -> Result<Vec<(Str, Str)>> {
        let Some(document) = self.document(node)? else { return Ok(Vec::new()) };
        let is_plain = !self.may_hide(&document.facts) && !self.may_hide(&document.trusted);
        let mut entries = Vec::new();
        for (name, json) in document.entries() {
            let (name, json) = (Str::from(name.as_ref()), Str::from(json));
            let json = if is_plain { Some(json) } else { self.shown(std::slice::from_ref(&name), json)? };
            entries.extend(json.map(|json| (name, json)));
        }
        Ok(entries)
    }

    fn indexed(&self, node: usize, path: &[Str]) -> Result<Option<Option<Str>>> {
        let mut by_path = self.by_path.borrow_mut();
        if !by_path.contains_key(path) {
            self.search.catch_up(&[Part::Facts])?;
            // A query may name any number of facts.
            if by_path.len() == FEW {
                return Ok(Some(None));
            }
            by_path.insert(path.into(), self.search.store.database.read(|sql| read_index(sql, path))?);
        }
        Ok(by_path[path].get(self.nodes[node]).cloned())
    }

    fn document(&self, node: usize) -> Result<Option<Rc<Document>>> {
        let (mut documents, run) = (self.documents.borrow_mut(), node / FEW);
        if documents.as_ref().is_none_or(|(known, _)| *known != run) {
            let database = &self.search.store.database;
            let query =
                format!("SELECT facts, trusted, node FROM facts WHERE node IN ({})", database.dialect().texts(1));
            let names = serde_json::to_string(&self.nodes.chunks(FEW).nth(run))?;
            let rows = database.read(|sql| sql.rows(&query, params![names]))?;
            let read = rows.iter().map(|row| Ok((row.get(2)?, Rc::new(Document::read(row)?))));
            *documents = Some((run, read.collect::<Result<_>>()?));
        }
        Ok(documents.as_ref().and_then(|(_, documents)| documents.get(self.nodes[node]).cloned()))
    }

    /// A person is not shown what is under a key that names a secret.
    fn shown(&self, path: &[Str], json: Str) -> Result<Option<Str>> {
        let is_secret_name = |step: &Str| is_named_secret(step, &Value::Int(0));
        let Some((name, above)) = path.split_last().filter(|_| self.search.audience == Audience::Person) else {
            return Ok(Some(json));
        };
        if above.iter().any(is_secret_name) {
            return Ok(None);
        } else if !is_secret_name(name) && !self.may_hide(&json) {
            return Ok(Some(json));
        }
        let value = packed::parse(json.as_bytes())?;
        let value = if is_named_secret(name, &value) { HIDDEN.into() } else { Redactor::default().value(&value) };
        Ok(Some(serde_json::to_string(&Verbatim(&value))?.into()))
    }

    fn may_hide(&self, json: &str) -> bool {
        static KEY: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(&format!("(?i-u)(?:{})\":", SECRET_ENDINGS.join("|"))).ok());
        self.search.audience == Audience::Person
            && json.starts_with(['{', '['])
            && KEY.as_ref().is_none_or(|key| key.is_match(json))
    }
}

/// Of the rows on the way to a path, a node has at most one that is not split.
fn read_index(sql: &mut dyn Sql, path: &[Str]) -> Result<OfNodes> {
    let depths = 1..=path.len().min(MAX_DEPTH);
    let select = |depth| {
        let filter = if depth < path.len() { format!("AND value <> '{SPLIT}'") } else { String::new() };
        format!("SELECT depth, node, value FROM indexed_facts WHERE depth = {depth} AND path = ${depth} {filter}")
    };
    let query = depths.clone().map(select).collect::<Vec<_>>().join(" UNION ALL ");
    let keys: Vec<_> = depths.map(|depth| Param::from(key(&path[..depth]))).collect();
    let mut found = OfNodes::default();
    sql.each_row(&query, &keys, &mut |row| {
        let json = row.text(2)?;
        if json == SPLIT || json == LONG {
            found.insert(row.get(1)?, None);
        } else if let Some(json) = json::dig(json, path.get(row.get::<usize>(0)?..).unwrap_or_default()) {
            found.insert(row.get(1)?, Some(json.into()));
        }
        Ok(Continue(()))
    })?;
    Ok(found)
}

/// Visits each value below a path that is no array and no hash.
pub fn each_leaf(path: &mut Vec<Value>, json: &str, visit: &mut dyn FnMut(&[Value], &str)) {
    if !json.starts_with(['{', '[']) {
        return visit(path, json);
    }
    let entries = json::entries(json).map(|(key, json)| (Value::from(key.as_ref()), json));
    for (step, json) in entries.chain(json::items(json).enumerate().map(|(index, json)| (index.into(), json))) {
        path.push(step);
        each_leaf(path, json, visit);
        path.pop();
    }
}
