//! A `TypeSet` is a way to write several aliases, which know each other by their short names.

use std::sync::Arc;

use kukla_model::{Map, Str, Value};

use super::definitions::type_name;
use crate::source::Span;
use crate::syntax::ast::{Access, Amendment, Expr, ExprKind, TypeAlias};
use crate::{Error, Result};

/// What the first segment of a name, in lower case, stands for inside the set.
type ShortNames = Map<Str, Str>;

/// Moves the types of a set to its `members`. Any other alias stays as it is.
pub fn unpack(mut alias: TypeAlias) -> Result<TypeAlias> {
    let ExprKind::Access(access) = &mut alias.definition.kind else { return Ok(alias) };
    let ("TypeSet", [Expr { kind: ExprKind::Hash(entries), .. }]) = (word(&access.target), &mut *access.keys) else {
        return Ok(alias);
    };
    if !entries.iter().any(|(key, _)| word(key) == "pcore_version") {
        return Err(Error::new("a TypeSet needs a `pcore_version`").at(alias.location));
    }
    let (types, references) = (take_section(entries, "types"), take_section(entries, "references"));
    let mut names = ShortNames::default();
    for (key, _) in &types {
        names.insert(Str::from(word(key)).to_ascii_lowercase(), ecow::eco_format!("{}::{}", alias.name, word(key)));
    }
    for (key, reference) in &references {
        let ExprKind::Hash(details) = &reference.kind else { continue };
        for (_, target) in details.iter().filter(|(detail, _)| word(detail) == "name") {
            names.insert(Str::from(word(key)).to_ascii_lowercase(), word(target).into());
        }
    }
    for (key, written) in types {
        let mut definition = as_type(written);
        qualify(&mut definition, &names);
        let location = alias.location.source.at(key.span.to(definition.span));
        let name = ecow::eco_format!("{}::{}", alias.name, word(&key));
        alias.members.push(Arc::new(TypeAlias { name, definition, members: Vec::new(), location }));
    }
    Ok(alias)
}

/// The text of a name, quoted or not.
fn word(expr: &Expr) -> &str {
    match &expr.kind {
        ExprKind::Word(text) | ExprKind::TypeName(text) | ExprKind::Literal(Value::String(text)) => text,
        _ => "",
    }
}

fn take_section(entries: &mut [(Expr, Expr)], name: &str) -> Vec<(Expr, Expr)> {
    match entries.iter_mut().find(|(key, _)| word(key) == name) {
        Some((_, Expr { kind: ExprKind::Hash(section), .. })) => std::mem::take(section),
        _ => Vec::new(),
    }
}

/// A hash stands for an `Object` type, and so does `Parent { ... }`, which reads like resource defaults.
fn as_type(written: Expr) -> Expr {
    let span = written.span;
    let entry = |key: Str, span: Span, value| (Expr { kind: ExprKind::Word(key), span }, value);
    let entries = match written.kind {
        ExprKind::Hash(entries) => entries,
        ExprKind::Defaults(body) => {
            let Amendment { target, attributes } = *body;
            let parent = (word(&target) != "Object").then(|| entry("parent".into(), span, target));
            attributes
                .into_iter()
                .map(|it| entry(it.name.unwrap_or_default(), it.span, it.value))
                .chain(parent)
                .collect()
        }
        kind => return Expr { kind, span },
    };
    let keys = vec![Expr { kind: ExprKind::Hash(entries), span }];
    Expr { kind: ExprKind::Access(Box::new(Access { target: type_name("Object", span), keys })), span }
}

fn qualify(expr: &mut Expr, names: &ShortNames) {
    let parts: Vec<&mut Expr> = match &mut expr.kind {
        ExprKind::TypeName(name) => {
            let (first, rest) = name.split_at(name.find("::").unwrap_or(name.len()));
            if let Some(full) = names.get(&*first.to_ascii_lowercase()) {
                *name = ecow::eco_format!("{full}{rest}");
            }
            return;
        }
        ExprKind::Array(items) => items.iter_mut().collect(),
        ExprKind::Hash(entries) => entries.iter_mut().flat_map(|(key, value)| [key, value]).collect(),
        ExprKind::Access(access) => std::iter::once(&mut access.target).chain(&mut access.keys).collect(),
        _ => return,
    };
    for part in parts {
        qualify(part, names);
    }
}
