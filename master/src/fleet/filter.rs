//! Finds nodes by their state, name, facts, classes or resources, or by a query.

use anyhow::Result;
use kukla_model::catalog::{capitalize_segments, split_reference};
use kukla_model::{Set, Str, Value};
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Question, Records};
use crate::store::{Standing, State, Store};
use crate::{refusal, refuse};

const MAX_TERMS: usize = 32;

/// A node must have one of the states, if any is given, one of the names, and all of the other terms.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub states: Vec<State>,
    pub terms: Vec<Term>,
}

/// Each is written as a person would. `*` and `?` are wildcards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Term {
    /// With no wildcard, a part of the name or of the environment.
    Name(String),
    Environment(String),
    /// `PATH=VALUE` or `PATH!=VALUE`. A value in double quotes is JSON, and has no wildcards.
    Fact(String),
    Class(String),
    /// `Type[title]`
    Resource(String),
    /// PQL, or the AST form, whose rows have a `certname`.
    Query(String),
    /// The start of the key of a failure's cause.
    Cause(String),
}

impl Question for Filter {
    const NAME: &str = "nodes";
    type Answer = Vec<Standing>;

    fn answer(&self, records: &Records<'_>) -> Result<Vec<Standing>> {
        self.apply(records.store)
    }
}

impl Filter {
    pub fn apply(&self, store: &Store) -> Result<Vec<Standing>> {
        if self.terms.len() > MAX_TERMS {
            refuse!(BAD_REQUEST, "a search may have {MAX_TERMS} terms");
        }
        let mut nodes = store.standings()?;
        nodes.retain(|node| self.states.is_empty() || self.states.contains(&node.state));
        let mut names = Vec::new();
        for term in &self.terms {
            match term {
                Term::Name(name) => names.push((Term::finder(name)?, !has_wildcard(name))),
                Term::Environment(name) => {
                    let pattern = regex(&whole(name))?;
                    nodes.retain(|node| pattern.is_match(&node.environment));
                }
                Term::Cause(key) => {
                    nodes.retain(|node| node.cause().is_some_and(|cause| cause.key.starts_with(key.as_str())))
                }
                Term::Fact(test) => {
                    let Some((path, value)) = split_fact(test) else {
                        refuse!(BAD_REQUEST, "`{test}` is not NAME=VALUE")
                    };
                    let found = with_fact(store, path.trim_end_matches('!').trim(), value.trim())?;
                    nodes.retain(|node| found.contains(&node.name) != path.ends_with('!'));
                }
                Term::Class(name) => keep(&mut nodes, &with_resource(store, "Class", name)?),
                Term::Resource(reference) => {
                    let (type_name, title) = split_reference(reference).unwrap_or((reference, "*"));
                    keep(&mut nodes, &with_resource(store, type_name, title.trim_matches(['\'', '"']))?);
                }
                Term::Query(query) => keep(&mut nodes, &certnames(&store.search(&query.as_str().into())?)?),
            }
        }
        if !names.is_empty() {
            nodes.retain(|node| {
                names
                    .iter()
                    .any(|(name, is_part)| name.is_match(&node.name) || *is_part && name.is_match(&node.environment))
            });
        }
        Ok(nodes)
    }
}

impl Term {
    /// Reads what is typed into a search box: one query, or terms with spaces between them.
    pub fn all_in(search: &str) -> Vec<Self> {
        let search = search.trim();
        let entity = search.split(['[', '{']).next().unwrap_or_default().trim_end();
        let is_entity = entity.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
        if is_entity && (entity.is_empty() && !search.is_empty() || search.ends_with('}')) {
            return vec![Self::Query(search.into())];
        }
        words(search).map(Self::parse).collect()
    }

    pub fn parse(word: &str) -> Self {
        match word.split_once(':').filter(|(_, rest)| !rest.starts_with(':')) {
            Some(("env" | "environment", name)) => Self::Environment(name.into()),
            Some(("class", name)) => Self::Class(name.into()),
            Some(("cause", key)) => Self::Cause(key.into()),
            Some(("fact", test)) => Self::Fact(test.into()),
            Some(("resource", reference)) => Self::Resource(reference.into()),
            _ if split_reference(word).is_some_and(|(type_name, _)| !type_name.contains('=')) => {
                Self::Resource(word.into())
            }
            _ if word.contains('=') => Self::Fact(word.into()),
            _ if word.contains("::") => Self::Class(word.into()),
            _ => Self::Name(word.into()),
        }
    }

    /// Finds a text in either case: as a whole if it has a wildcard, and otherwise anywhere.
    pub fn finder(text: &str) -> Result<Regex> {
        regex(&if has_wildcard(text) { whole(text) } else { regex::escape(text) })
    }
}

/// The field of `inventory` that holds a fact.
pub fn fact_field(path: &str) -> String {
    let path = path.strip_prefix("facts.").unwrap_or(path);
    if path.split('.').next() == Some("trusted") { path.into() } else { format!("facts.{path}") }
}

/// Spaces in brackets or in double quotes part nothing.
fn words(search: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    let is_gap = move |character: char| {
        match character {
            '"' if !is_escaped => is_quoted = !is_quoted,
            '[' if !is_quoted => depth += 1,
            ']' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
        character.is_whitespace() && depth == 0 && !is_quoted
    };
    search.split(is_gap).filter(|word| !word.is_empty())
}

/// At the first `=` that is not in a quoted key.
fn split_fact(test: &str) -> Option<(&str, &str)> {
    let mut is_quoted = false;
    test.split_once(|character| {
        is_quoted ^= character == '"';
        character == '=' && !is_quoted
    })
}

fn with_fact(store: &Store, path: &str, wanted: &str) -> Result<Set<Str>> {
    let field = fact_field(path);
    let quoted = serde_json::from_str::<String>(wanted).ok();
    if quoted.is_none() && has_wildcard(wanted) {
        let pattern = regex(&whole(wanted))?;
        let rows = ask(store, json!(["from", "inventory", ["extract", ["certname", field]]]))?;
        let is_found = |row: &&Value| {
            let mut values = row.get(&field).into_iter().flat_map(Value::flattened).filter(|value| !value.is_undef());
            values.any(|value| pattern.is_match(&kukla_compiler::values::text(value)))
        };
        return certnames(&Value::array(rows.as_array().unwrap_or_default().iter().filter(is_found).cloned()));
    }
    let text = quoted.as_deref().unwrap_or(wanted);
    let mut any = vec![json!("or"), json!(["=", field, text])];
    let typed = serde_json::from_str::<serde_json::Value>(text).ok().filter(|it| it.is_number() || it.is_boolean());
    any.extend(typed.map(|value| json!(["=", field, value])));
    certnames(&ask(store, json!(["from", "inventory", ["extract", ["certname"], any]]))?)
}

fn with_resource(store: &Store, type_name: &str, title: &str) -> Result<Set<Str>> {
    let type_name = capitalize_segments(type_name);
    let by_title = match type_name == "Class" {
        true if has_wildcard(title) => json!(["~", "title", format!("(?i){}", whole(title))]),
        true => json!(["=", "title", capitalize_segments(title.trim_start_matches("::"))]),
        false if has_wildcard(title) => json!(["~", "title", whole(title)]),
        false => json!(["=", "title", title]),
    };
    let test = json!(["and", ["=", "type", type_name], by_title]);
    certnames(&ask(store, json!(["from", "resources", ["extract", ["certname"], test, ["group_by", "certname"]]]))?)
}

fn ask(store: &Store, query: serde_json::Value) -> Result<Value> {
    store.search(&serde_json::from_value(query)?)
}

fn certnames(rows: &Value) -> Result<Set<Str>> {
    let name = |row: &Value| row.get("certname").and_then(Value::as_str).map(Str::from);
    let names: Option<_> = rows.as_array().unwrap_or_default().iter().map(name).collect();
    names.ok_or_else(|| refusal!(BAD_REQUEST, "a query finds nodes only if its rows have a `certname`"))
}

fn keep(nodes: &mut Vec<Standing>, found: &Set<Str>) {
    nodes.retain(|node| found.contains(&node.name));
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// The regular expression for a text with wildcards.
fn whole(text: &str) -> String {
    let parts = text.split('*').map(|part| part.split('?').map(regex::escape).collect::<Vec<_>>().join("."));
    format!("^{}$", parts.collect::<Vec<_>>().join(".*"))
}

fn regex(pattern: &str) -> Result<Regex> {
    let built = RegexBuilder::new(pattern).case_insensitive(true).dot_matches_new_line(true).build();
    built.map_err(|_| refusal!(BAD_REQUEST, "the search is too long"))
}

#[cfg(test)]
mod tests {
    use super::Term::{self, *};

    #[test]
    fn a_search_is_one_query_or_a_list_of_terms() {
        let terms = Term::all_in(r#" web* env:test Exec[echo a=b] os.name="Red \" Hat" role::db disks[0]=sda "#);
        let expected = [
            Name("web*".into()),
            Environment("test".into()),
            Resource("Exec[echo a=b]".into()),
            Fact(r#"os.name="Red \" Hat""#.into()),
            Class("role::db".into()),
            Fact("disks[0]=sda".into()),
        ];
        assert_eq!(terms, expected);
        for query in ["nodes { certname = 'a' }", "inventory[certname] {}", r#"["from", "nodes"]"#] {
            assert_eq!(Term::all_in(query), [Query(query.into())]);
        }
        assert_eq!(Term::all_in(" "), []);
    }
}
