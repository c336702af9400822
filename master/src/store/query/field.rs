//! The name of a field, such as `certname` or `facts.disks."sd.a".partitions[0]`.

use anyhow::{Context, Result, bail, ensure};
use kukla_model::{Str, Value};

use super::entity::{Entity, Kind};

#[derive(Clone, PartialEq)]
pub struct Field {
    /// As it was written.
    pub label: Str,
    pub root: &'static str,
    pub kind: Kind,
    pub form: Form,
    /// Keys or indices below the root.
    pub path: Vec<Str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Name,
    Dotted,
    /// Dotted, with an `[index]`.
    Indexed,
    /// `["fact", name]` or `["parameter", name]`.
    Lookup,
}

impl Field {
    /// Reads dotted text, `["fact", name]` or `["parameter", name]`.
    pub fn read(entity: Entity, operand: &Value) -> Result<Self> {
        let below = |root, name: &Str| Self {
            label: format!("{root}.{name:?}").into(),
            root,
            kind: Kind::Json,
            form: Form::Lookup,
            path: vec![name.clone()],
        };
        match (operand, operand.as_array().unwrap_or_default(), entity) {
            (Value::String(text), ..) => Self::parse(entity, text),
            (_, [Value::String(word), Value::String(name)], Entity::Nodes) if word == "fact" => {
                Ok(below("facts", name))
            }
            (_, [Value::String(word), Value::String(name)], Entity::Resources) if word == "parameter" => {
                Ok(below("parameters", name))
            }
            _ => bail!("a field must be a name, [\"fact\", name] in `nodes` or [\"parameter\", name] in `resources`"),
        }
    }

    pub fn parse(entity: Entity, text: &str) -> Result<Self> {
        let (name, mut rest) = text.split_at(text.find('.').unwrap_or(text.len()));
        let (root, kind) = entity.field(name)?;
        ensure!(rest.is_empty() || kind == Kind::Json, "`{root}` has no parts, so `{text}` is not a field");
        ensure!(!rest.contains(".match("), "`match()` in a field is not supported: `{text}`");
        let (mut form, mut path) = (if rest.is_empty() { Form::Name } else { Form::Dotted }, Vec::new());
        while !rest.is_empty() {
            if rest.starts_with('[') {
                form = Form::Indexed;
            }
            let (step, after) = step(rest).with_context(|| format!("`{text}` is not a dotted path"))?;
            path.push(step.into());
            rest = after;
        }
        Ok(Self { label: text.into(), root, kind, form, path })
    }
}

/// The first step of a path, and what follows it.
fn step(path: &str) -> Option<(&str, &str)> {
    if let Some(quoted) = path.strip_prefix(".\"") {
        quoted.split_once('"')
    } else if let Some(index) = path.strip_prefix('[') {
        index.split_once(']')
    } else {
        let bare = path.strip_prefix('.')?;
        Some(bare.split_at(bare.find(['.', '[']).unwrap_or(bare.len()))).filter(|(step, _)| !step.is_empty())
    }
}

pub fn dig(value: &Value, path: &[Str]) -> Option<Value> {
    let inner = path.iter().try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    });
    inner.cloned()
}
