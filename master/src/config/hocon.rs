//! Reads HOCON into JSON values in which every scalar is text, since HOCON converts between scalars freely.
//!
//! Files are merged as they are added. Substitutions are resolved last, and only in the sections that are asked for.

use anyhow::{Context, Result, anyhow, bail, ensure};
use kukla_model::Map;
use pest::Parser;
use pest::iterators::Pair;
use serde_json::Value as Json;

/// Of nested brackets, and of substitutions that lead to others.
const MAX_DEPTH: usize = 32;
/// Of the values that one section may resolve to: substitutions can double them at each step.
const MAX_VALUES: usize = 1_000_000;

#[derive(pest_derive::Parser)]
#[grammar = "config/hocon.pest"]
struct Grammar;

#[derive(Default)]
pub struct Document(Map<String, Node>);

enum Node {
    Null,
    Text(String),
    /// Space between the parts of a value. It counts between texts only.
    Blank(String),
    Array(Vec<Node>),
    Object(Map<String, Node>),
    Joined(Vec<Node>),
    Substitution {
        path: Vec<String>,
        is_optional: bool,
    },
}

impl Document {
    pub fn add(&mut self, text: &str) -> Result<()> {
        check_depth(text)?;
        let mut pairs = Grammar::parse(Rule::file, text).map_err(|error| {
            let (pest::error::LineColLocation::Pos((line, column))
            | pest::error::LineColLocation::Span((line, column), _)) = error.line_col;
            anyhow!("line {line}, column {column} is not HOCON that kukla can read")
        })?;
        pairs.next().map_or(Ok(()), |fields| read_fields(fields, &mut self.0))
    }

    /// The value at a dotted path, or null.
    pub fn get(&self, path: &str) -> Result<Json> {
        let segments: Vec<_> = path.split('.').collect();
        let mut resolver = Resolver { document: self, values_left: MAX_VALUES };
        resolver.at(&segments, 0).with_context(|| format!("in `{path}`"))
    }
}

/// The parser recurses, so this comes first. Brackets in strings and comments are all but always balanced.
fn check_depth(text: &str) -> Result<()> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        depth = (depth + usize::from(b"{[".contains(&byte))).saturating_sub(usize::from(b"}]".contains(&byte)));
        ensure!(depth <= MAX_DEPTH, "brackets are nested more than {MAX_DEPTH} deep");
    }
    Ok(())
}

fn read_fields(fields: Pair<'_, Rule>, object: &mut Map<String, Node>) -> Result<()> {
    for field in fields.into_inner() {
        ensure!(field.as_rule() == Rule::field, "line {}: `include` is not supported", field.line_col().0);
        let mut parts = field.into_inner();
        let (path, value) = parts.next().zip(parts.next()).context("a field has no value")?;
        let nest = |inner, key| Node::Object(Map::from_iter([(key, inner)]));
        if let Node::Object(one) = read_path(path)?.into_iter().rev().fold(read(value)?, nest) {
            merge(object, one);
        }
    }
    Ok(())
}

fn merge(into: &mut Map<String, Node>, from: Map<String, Node>) {
    for (key, new) in from {
        match (into.get_mut(&key), new) {
            (Some(Node::Object(old)), Node::Object(new)) => merge(old, new),
            (Some(_), Node::Substitution { path, is_optional: true }) if std::env::var_os(path.join(".")).is_none() => {
            }
            (_, new) => drop(into.insert(key, new)),
        }
    }
}

fn read_path(path: Pair<'_, Rule>) -> Result<Vec<String>> {
    let segments: Vec<_> = path.into_inner().map(|segment| text_of(&segment)).collect::<Result<_>>()?;
    ensure!(segments.len() <= MAX_DEPTH, "a key has more than {MAX_DEPTH} parts");
    Ok(segments)
}

fn text_of(pair: &Pair<'_, Rule>) -> Result<String> {
    let text = pair.as_str();
    Ok(match pair.as_rule() {
        Rule::quoted => serde_json::from_str(text).with_context(|| format!("line {}", pair.line_col().0))?,
        Rule::long_string => text[3..text.len() - 3].into(),
        _ => text.into(),
    })
}

fn read(pair: Pair<'_, Rule>) -> Result<Node> {
    Ok(match pair.as_rule() {
        Rule::value => {
            let parts: Vec<_> = pair.into_inner().map(read).collect::<Result<_>>()?;
            <[Node; 1]>::try_from(parts).map_or_else(Node::Joined, |[only]| only)
        }
        Rule::array => Node::Array(pair.into_inner().map(read).collect::<Result<_>>()?),
        Rule::fields => {
            let mut object = Map::default();
            read_fields(pair, &mut object)?;
            Node::Object(object)
        }
        Rule::substitution => {
            let parts = pair.into_inner();
            let is_optional = parts.len() == 2;
            Node::Substitution { path: read_path(parts.last().context("a substitution has no path")?)?, is_optional }
        }
        Rule::blank => Node::Blank(pair.as_str().into()),
        Rule::bare if pair.as_str() == "null" => Node::Null,
        _ => Node::Text(text_of(&pair)?),
    })
}

struct Resolver<'a> {
    document: &'a Document,
    values_left: usize,
}

impl Resolver<'_> {
    fn at(&mut self, path: &[impl AsRef<str>], depth: usize) -> Result<Json> {
        let mut object = &self.document.0;
        for (index, segment) in path.iter().enumerate() {
            match object.get(segment.as_ref()) {
                Some(Node::Object(inner)) if index + 1 < path.len() => object = inner,
                Some(node) => {
                    let value = self.resolve(node, depth)?;
                    return Ok(path[index + 1..].iter().fold(&value, |value, key| &value[key.as_ref()]).clone());
                }
                None => break,
            }
        }
        Ok(Json::Null)
    }

    fn resolve(&mut self, node: &Node, depth: usize) -> Result<Json> {
        self.values_left = self.values_left.checked_sub(1).context("substitutions make it too large")?;
        Ok(match node {
            Node::Null => Json::Null,
            Node::Text(text) | Node::Blank(text) => text.as_str().into(),
            Node::Array(items) => items.iter().map(|item| self.resolve(item, depth)).collect::<Result<_>>()?,
            Node::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| Ok((key.clone(), self.resolve(value, depth)?)));
                Json::Object(fields.collect::<Result<_>>()?)
            }
            Node::Joined(parts) => parts.iter().try_fold(Json::Null, |joined, part| match (&joined, part) {
                (Json::Null | Json::Array(_) | Json::Object(_), Node::Blank(_)) => Ok(joined),
                _ => join(joined, self.resolve(part, depth)?),
            })?,
            Node::Substitution { path, is_optional } => {
                let name = path.join(".");
                ensure!(depth < MAX_DEPTH, "`${{{name}}}` refers to itself");
                match (self.at(path, depth + 1)?, std::env::var(&name)) {
                    (Json::Null, Ok(variable)) => variable.into(),
                    (Json::Null, Err(_)) if !is_optional => bail!("`${{{name}}}` is not set"),
                    (value, _) => value,
                }
            }
        })
    }
}

fn join(left: Json, right: Json) -> Result<Json> {
    Ok(match (left, right) {
        (Json::Null, only) | (only, Json::Null) => only,
        (Json::String(left), Json::String(right)) => (left + &right).into(),
        (Json::Array(left), Json::Array(right)) => [left, right].concat().into(),
        (Json::Object(mut left), Json::Object(right)) => {
            for (key, new) in right {
                let old = left.remove(&key).filter(|old| old.is_object() && new.is_object());
                left.insert(key, join(old.unwrap_or_default(), new)?);
            }
            left.into()
        }
        _ => bail!("values of different kinds stand on one line; a comma may be missing"),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn section(text: &str) -> Result<Json> {
        let mut document = Document::default();
        document.add(text)?;
        document.get("a")
    }

    #[test]
    fn objects_merge_and_values_join() {
        let text = "# note\r\na { path: /etc/x y // note\r\n list = [get, \"p\\u0075t\",\n 1\n] [2] }\n\
            a.deep.\"dotted.key\": ${b}/z, b: \"\"\"q\"\"\"\"\na.port = 1\na.port = ${?KUKLA_NO_SUCH_VARIABLE}";
        let expected =
            json!({"path": "/etc/x y", "list": ["get", "put", "1", "2"], "deep": {"dotted.key": "q\"/z"}, "port": "1"});
        assert_eq!(section(text).unwrap(), expected);
        assert_eq!(section(r#"{"a": {"on": true, "none": null}}"#).unwrap(), json!({"on": "true", "none": null}));
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        for (text, expected) in [
            ("a {\n include \"other\"\n}", "line 2: `include` is not supported"),
            ("a: ${a}", "refers to itself"),
            ("a: ${missing.key}", "`${missing.key}` is not set"),
            ("a {\n b: [", "line 2"),
            (&"a {".repeat(100), "nested more than"),
        ] {
            let error = format!("{:#}", section(text).unwrap_err());
            assert!(error.contains(expected), "{error}");
        }
    }

    proptest! {
        #[test]
        fn no_text_panics(text in r#"[ab{}\[\]:=,.$?"\\#é \n]{0,40}"#) {
            let _ = section(&text);
        }
    }
}
