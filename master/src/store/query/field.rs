//! The name of a field, such as `certname` or `facts.disks."sd.a".partitions[0]`.

use anyhow::{Context, Result, bail, ensure};
use kukla_model::{Str, Value};

use super::entity::{Entity, ID, Kind};

#[derive(Clone, PartialEq)]
pub struct Field {
    /// As it was written.
    pub label: Str,
    pub root: &'static str,
    /// The root's place among its entity's fields.
    pub slot: usize,
    pub kind: Kind,
    pub form: Form,
    /// Keys or indices below the root.
    pub path: Vec<Str>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Form {
    Name,
    Dotted,
    /// Dotted, with an `[index]`.
    Indexed,
    /// `["fact", name]` or `["parameter", name]`.
    Lookup,
    /// Dotted, with `match()`. The path ends before that, and this is a pattern for whole paths.
    Matching(String),
    /// A time in `to_string`, with its format.
    Formatted(Str),
}

/// Between the steps of a path that a pattern is to match.
pub const PATH_SEPARATOR: &str = "#~";

impl Field {
    /// Reads dotted text, `["fact", name]`, `["parameter", name]` or `["function", "to_string", field, format]`.
    pub fn read(entity: Entity, operand: &Value) -> Result<Self> {
        let below = |root, name: &str| {
            let (label, path) = (format!("{root}.{name:?}").into(), vec![name.into()]);
            Ok(Self { label, form: Form::Lookup, path, ..Self::parse(entity, root)? })
        };
        let words: Option<Vec<_>> = operand.as_array().unwrap_or_default().iter().map(Value::as_str).collect();
        match (operand, &words.unwrap_or_default()[..], entity) {
            // It is a digest that covers hidden values, so it would let them be guessed.
            (Value::String(text), ..) if text == ID => bail!("`{ID}` is not a field"),
            (Value::String(text), ..) => Self::parse(entity, text),
            (_, ["fact", name], Entity::Nodes | Entity::Inventory) => below("facts", name),
            (_, ["parameter", name], Entity::Resources) => below("parameters", name),
            (_, ["function", "to_string", name, format], _) => {
                let field = Self::parse(entity, name)?;
                ensure!(field.kind == Kind::Time, "`to_string` is supported only for times");
                Ok(Self {
                    label: "to_string".into(),
                    kind: Kind::Text,
                    form: Form::Formatted((*format).into()),
                    ..field
                })
            }
            _ => bail!("a field must be a name, [\"fact\", name] in `nodes` or [\"parameter\", name] in `resources`"),
        }
    }

    pub fn parse(entity: Entity, text: &str) -> Result<Self> {
        let (name, mut rest) = text.split_at(text.find('.').unwrap_or(text.len()));
        let slot = entity.slot(name)?;
        let mut field = Self { label: text.into(), ..Self::at(entity, slot) };
        let has_parts = entity != Entity::Factsets && matches!(name, "facts" | "trusted" | "parameters" | "value");
        ensure!(rest.is_empty() || has_parts, "`{name}` has no parts, so `{text}` is not a field");
        let mut patterns: Vec<&str> = (name == "trusted").then_some(name).into_iter().collect();
        let mut is_matching = false;
        while !rest.is_empty() {
            is_matching |= rest.starts_with(".match(");
            let is_indexed = rest.starts_with('[') || field.form == Form::Indexed;
            field.form = if is_indexed { Form::Indexed } else { Form::Dotted };
            let (step, after) = step(rest).with_context(|| format!("`{text}` is not a dotted path"))?;
            field.path.extend((!is_matching).then(|| step.into()));
            patterns.push(step);
            rest = after;
        }
        if is_matching {
            ensure!(matches!(name, "facts" | "trusted"), "`match()` is supported only in facts: `{text}`");
            field.form = Form::Matching(patterns.join(PATH_SEPARATOR));
        }
        Ok(field)
    }

    pub fn at(entity: Entity, slot: usize) -> Self {
        let definition = &entity.fields()[slot];
        let (root, kind) = (definition.name, definition.kind);
        Self { label: root.into(), root, slot, kind, form: Form::Name, path: Vec::new() }
    }
}

/// The first step of a path, and what follows it.
fn step(path: &str) -> Option<(&str, &str)> {
    if let Some(quoted) = path.strip_prefix(".\"") {
        quoted.split_once('"')
    } else if let Some(pattern) = path.strip_prefix(".match(\"") {
        pattern.split_once("\")")
    } else if let Some(index) = path.strip_prefix('[') {
        index.split_once(']')
    } else {
        let bare = path.strip_prefix('.')?;
        Some(bare.split_at(bare.find(['.', '[']).unwrap_or(bare.len()))).filter(|(step, _)| !step.is_empty())
    }
}
