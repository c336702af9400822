//! An environment's classes and modules, as Puppet Server lists them for classifiers. No code runs.

use std::ops::Range;
use std::path::Path;

use kukla_model::{Hash, Value};

use super::{Entry, Environment, Module};
use crate::Result;
use crate::source::Source;
use crate::syntax::ast::{Class, Expr, ExprKind, Parameter};
use crate::types::Type;

impl Environment {
    /// Each manifest with its classes, or with the error that it has.
    pub fn list_classes(&self) -> Result<Value> {
        let main = if let Entry::Path(path) = self.entry() { Some(path.clone()) } else { None };
        let mut files = Vec::new();
        for place in main.into_iter().chain(self.modules().iter().map(|module| module.path.join("manifests"))) {
            if self.is_file(&place) {
                files.push(place);
            } else {
                files.extend(self.disk.glob_files(&place, "**/*.pp")?);
            }
        }
        files.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        files.dedup();
        let files = Value::array(files.iter().map(|file| self.describe_manifest(file)));
        Ok(Value::hash_of([("files", files), ("name", self.name().into())]))
    }

    pub fn list_modules(&self) -> Value {
        let modules = Value::array(self.modules().iter().map(|module| self.describe_module(module)));
        Value::hash_of([("modules", modules), ("name", self.name().into())])
    }

    fn describe_manifest(&self, file: &Path) -> Value {
        let contents = match self.syntax_tree(file) {
            Ok(program) => {
                let classes = program.iter().flat_map(|program| &program.classes);
                ("classes", Value::array(classes.map(|class| describe_class(class))))
            }
            Err(error) => ("error", error.to_string().into()),
        };
        Value::hash_of([contents, ("path", file.to_string_lossy().as_ref().into())])
    }

    fn describe_module(&self, module: &Module) -> Value {
        let metadata = self.metadata(&module.name).unwrap_or_default();
        let name = metadata.get("name").and_then(Value::as_str).map(|name| name.replace('-', "/"));
        let name = name.map_or_else(|| Value::from(module.name.clone()), Value::from);
        Value::hash_of([("name", name), ("version", metadata.get("version").cloned().into())])
    }
}

fn describe_class(class: &Class) -> Value {
    let parameters = class.parameters.iter().map(|parameter| describe_parameter(parameter, &class.location.source));
    Value::hash_of([("name", class.name.clone().into()), ("params", Value::array(parameters))])
}

fn describe_parameter(parameter: &Parameter, source: &Source) -> Value {
    let (default, declared) = (parameter.default.as_ref(), parameter.type_expr.as_ref());
    let fields = [
        ("default_literal", default.and_then(json_literal).filter(|value| !value.is_undef())),
        ("default_source", default.map(|default| default_text(default, source).into())),
        ("name", Some(parameter.name.clone().into())),
        ("type", declared.map(|declared| type_text(declared, source).into())),
    ];
    Value::hash_of(fields.into_iter().filter_map(|(name, value)| Some((name, value?))))
}

fn text<'a>(expr: &Expr, source: &'a Source) -> &'a str {
    source.text.get(expr.span.range()).unwrap_or_default()
}

/// The tree leaves out the parentheses at either end of an expression.
fn default_text<'a>(expr: &Expr, source: &'a Source) -> &'a str {
    let (text, Range { mut start, mut end }) = (source.text.as_str(), expr.span.range());
    let written = start;
    while let Some(before) = text.get(..start).and_then(|before| before.trim_end().strip_suffix('(')) {
        start = before.len();
    }
    let is_open = |part: &str| part.matches('(').count() > part.matches(')').count();
    let may_be_open =
        start < written || matches!(expr.kind, ExprKind::Binary(_) | ExprKind::Not(_) | ExprKind::Negate(_));
    while may_be_open
        && text.get(start..end).is_some_and(is_open)
        && let Some(after) = text.get(end..).and_then(|after| after.trim_start().strip_prefix(')'))
    {
        end = text.len() - after.len();
    }
    text.get(start..end).unwrap_or_default()
}

/// To Puppet's parser, a negative number is an operation.
fn json_literal(expr: &Expr) -> Option<Value> {
    match &expr.kind {
        ExprKind::Literal(Value::Default | Value::Regex(_)) => None,
        ExprKind::Literal(value) => Some(value.clone()),
        ExprKind::Word(word) => Some(word.clone().into()),
        ExprKind::Array(items) => items.iter().map(json_literal).collect::<Option<Vec<_>>>().map(Value::from),
        ExprKind::Hash(entries) => {
            let key = |key| json_literal(key).filter(|key| key.as_str().is_some());
            let entries = entries.iter().map(|(name, value)| Some((key(name)?, json_literal(value)?)));
            entries.collect::<Option<Hash>>().map(Value::from)
        }
        _ => None,
    }
}

fn type_text(expr: &Expr, source: &Source) -> String {
    let printed = type_part(expr, source).and_then(|value| Some(Type::of(&value)?.to_string()));
    printed.unwrap_or_else(|| text(expr, source).into())
}

/// Aliases are not loaded, so each is a `TypeReference`.
fn type_part(expr: &Expr, source: &Source) -> Option<Value> {
    let part = |expr| type_part(expr, source);
    Some(match &expr.kind {
        ExprKind::TypeName(name) => Type::builtin(name).unwrap_or_else(|| Type::unresolved(name)).into(),
        ExprKind::Access(access) => match Type::of(&part(&access.target)?)? {
            Type::Unresolved(_) => Type::unresolved(text(expr, source)).into(),
            target => target.parameterize(&access.keys.iter().map(part).collect::<Option<Vec<_>>>()?).ok()?.into(),
        },
        ExprKind::Negate(number) => match part(number)? {
            Value::Int(number) => number.checked_neg()?.into(),
            Value::Float(number) => (-number).into(),
            _ => return None,
        },
        ExprKind::Array(items) => items.iter().map(part).collect::<Option<Vec<_>>>()?.into(),
        ExprKind::Hash(entries) => {
            entries.iter().map(|(key, value)| Some((part(key)?, part(value)?))).collect::<Option<Hash>>()?.into()
        }
        ExprKind::Literal(value) => value.clone(),
        _ => json_literal(expr)?,
    })
}
