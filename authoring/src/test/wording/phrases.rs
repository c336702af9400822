//! Puppet's words for a mismatch.

use std::fmt;

use itertools::Itertools;
use kukla_compiler::types::{Size, Type};

use super::mismatch::{Fault, Mismatch, Step};

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in &self.path {
            match step {
                Step::Parameter(name) => write!(f, "parameter '{name}' ")?,
                Step::Index(index) => write!(f, "index {index} ")?,
                Step::Entry(key) => write!(f, "entry '{key}' ")?,
                Step::Key(key) => write!(f, "key of entry '{key}' ")?,
                Step::Variant(index) => write!(f, "variant {index} ")?,
            }
        }
        match &self.fault {
            Fault::Type { expected, actual } => f.write_str(&wrong_type(expected, actual)),
            Fault::Pattern { expected, actual } => f.write_str(&no_match(expected, actual)),
            Fault::Size { expected, actual } => {
                write!(f, "expects size to be {}, got {}", amount(*expected, "0"), amount(*actual, "0"))
            }
            Fault::Count { expected, actual } => {
                let is_one = matches!((expected.from.unwrap_or(0), expected.to), (0 | 1, Some(1)) | (1, None));
                let noun = if is_one { "argument" } else { "arguments" };
                write!(f, "expects {} {noun}, got {}", amount(*expected, "no"), amount(*actual, "none"))
            }
            Fault::MissingKey(key) => write!(f, "expects a value for key '{key}'"),
            Fault::StrayKey(key) => write!(f, "unrecognized key '{key}'"),
            Fault::MissingBlock => f.write_str("expects a block"),
            Fault::StrayBlock => f.write_str("does not expect a block"),
        }
    }
}

fn wrong_type(expected: &Type, actual: &Type) -> String {
    let (is_optional, expected) = without_undef(expected);
    let choices = if let Type::Variant(members) = expected { members } else { std::slice::from_ref(expected) };
    let is_detailed =
        choices.iter().any(|choice| is_akin(choice, actual) || widened(choice).is_assignable_from(actual));
    let (mut names, got): (Vec<_>, _) = if is_detailed {
        let general = actual.generalized();
        let is_near = |choice: &Type| is_akin(choice.resolved(), actual) || choice.is_assignable_from(&general);
        let got = if choices.iter().any(is_near) { actual.expanded() } else { family(actual).into() };
        (choices.iter().map(Type::expanded).collect(), got)
    } else {
        (choices.iter().map(short_name).unique().collect(), short_name(actual))
    };
    if is_optional {
        names.insert(0, "Undef".into());
    }
    let wanted = match &names[..] {
        [only] if only.starts_with(['A', 'E', 'I', 'O', 'U', 'Y']) => format!("an {only} value"),
        [only] => format!("a {only} value"),
        [first, second] => format!("a value of type {first} or {second}"),
        [others @ .., last] => format!("a value of type {}, or {last}", others.join(", ")),
        [] => "a Variant value".into(),
    };
    format!("expects {wanted}, got {got}")
}

fn no_match(expected: &Type, actual: &Type) -> String {
    let (is_optional, expected) = without_undef(expected);
    let undef = if is_optional { "an undef value or " } else { "" };
    let got = if let Type::Literal(text) = actual { format!("'{text}'") } else { short_name(actual) };
    format!("expects {undef}a match for {}, got {got}", expected.expanded())
}

fn amount(size: Size, zero: &str) -> String {
    match (size.from.unwrap_or(0), size.to) {
        (0, Some(0)) => zero.into(),
        (0, None) => "unlimited".into(),
        (0, Some(most)) => format!("at most {most}"),
        (least, None) => format!("at least {least}"),
        (least, Some(most)) if least == most => least.to_string(),
        (least, Some(most)) => format!("between {least} and {most}"),
    }
}

fn without_undef(ty: &Type) -> (bool, &Type) {
    if let Type::Optional(Some(inner)) = ty { (true, inner) } else { (false, ty) }
}

/// Whether their names alone would not tell them apart.
fn is_akin(expected: &Type, actual: &Type) -> bool {
    family(expected) == family(actual)
        || matches!(
            (expected, actual),
            (Type::Alias(_), _) | (Type::Struct(_), Type::Hash(..)) | (Type::Tuple(_), Type::Array(..))
        )
}

/// The same type without any parameters.
fn widened(ty: &Type) -> Type {
    Type::builtin(family(ty)).unwrap_or_else(|| ty.clone())
}

fn family(ty: &Type) -> &str {
    if let Type::Resource { .. } = ty { "Resource" } else { ty.name() }
}

fn short_name(ty: &Type) -> String {
    match ty {
        Type::Optional(Some(inner))
        | Type::NotUndef(Some(inner))
        | Type::Sensitive(Some(inner))
        | Type::Iterable(Some(inner))
        | Type::Iterator(Some(inner))
        | Type::Type(Some(inner))
            if **inner != Type::Any =>
        {
            format!("{}[{}]", ty.name(), family(inner))
        }
        _ => family(ty).into(),
    }
}
