//! The simplest way to write a type, which is how an alias keeps and prints its definition.

use itertools::Itertools;
use kukla_model::Str;
use kukla_model::regex::Regex;

use super::{Bounds, Inner, Member, Size, Tuple, Type, or_any};

impl Type {
    pub fn normalized(&self) -> Self {
        let inner = |inner: &Inner| inner.as_ref().and_then(|inner| inner.normalized().boxed());
        match self {
            // Puppet forgets the size here, so an alias of `Array[Any, 1]` takes an empty array.
            Self::Array(None, _) => Self::ARRAY,
            Self::Collection(_) => Self::Collection(Size::OPEN),
            Self::Array(element, size) => Self::Array(inner(element), *size),
            Self::Hash(Some(entry), size) => Self::hash(entry.0.normalized(), entry.1.normalized(), *size),
            Self::Tuple(tuple) => {
                Self::Tuple(Tuple { types: tuple.types.iter().map(Self::normalized).collect(), ..*tuple })
            }
            Self::Struct(members) => Self::Struct(
                members.iter().map(|member| Member { value: member.value.normalized(), ..member.clone() }).collect(),
            ),
            Self::Variant(members) if !members.is_empty() => union(members.iter().map(Self::normalized).collect()),
            Self::Optional(Some(ty)) => match ty.normalized() {
                Self::NotUndef(ty) => Self::Optional(ty).normalized(),
                ty if ty.accepts_undef() => ty,
                ty => Self::Optional(ty.boxed()),
            },
            Self::NotUndef(Some(ty)) => match ty.normalized() {
                Self::Optional(ty) => Self::NotUndef(ty).normalized(),
                ty if ty.accepts_undef() => Self::NotUndef(ty.boxed()),
                ty => ty,
            },
            Self::Type(ty) => Self::Type(inner(ty)),
            other => other.clone(),
        }
    }

    pub(super) fn pattern(patterns: impl Iterator<Item = Regex>) -> Self {
        Self::Pattern(patterns.unique_by(|pattern| Str::from(pattern.source())).collect())
    }

    /// The strings of a type that has a fixed number of them.
    pub(super) fn exact_strings(&self) -> Option<&[Str]> {
        match self {
            Self::Literal(text) => Some(std::slice::from_ref(text)),
            Self::Enum { choices, ignore_case: false } if !choices.is_empty() => Some(choices),
            _ => None,
        }
    }
}

fn union(members: Vec<Type>) -> Type {
    if members.len() > 1 && members.iter().any(|member| matches!(member, Type::Undef | Type::Optional(_))) {
        let defined = members.into_iter().filter_map(|member| match member {
            Type::Undef | Type::Optional(None) => None,
            Type::Optional(inner) => Some(or_any(&inner).clone()),
            other => Some(other),
        });
        return Type::Optional(Type::variant(defined).boxed()).normalized();
    }
    let mut members = match Type::variant(members) {
        Type::Variant(members) => members.to_vec(),
        only => return only,
    };
    let strings = take_several(&mut members, |ty| ty.exact_strings().map(<[Str]>::to_vec));
    members.extend(strings.map(|strings| Type::enumeration(strings.concat(), false)));
    let caseless = take_several(&mut members, |ty| match ty {
        Type::Enum { choices, ignore_case: true } => Some(choices.clone()),
        _ => None,
    });
    members.extend(caseless.map(|all| Type::enumeration(all.concat().iter().map(Str::to_lowercase), true)));
    let patterns = take_several(&mut members, |ty| if let Type::Pattern(all) = ty { Some(all.to_vec()) } else { None });
    members.extend(patterns.map(|patterns| Type::pattern(patterns.into_iter().flatten())));
    let integers = take_several(&mut members, |ty| if let Type::Integer(range) = ty { Some(*range) } else { None });
    let touches = |a: &Size, b: &Size| a.to.zip(b.from).is_some_and(|(end, start)| end.checked_add(1) == Some(start));
    members.splice(..0, merge_ranges(integers, |a, b| touches(a, b) || touches(b, a)).map(Type::Integer));
    let floats = take_several(&mut members, |ty| if let Type::Float(range) = ty { Some(*range) } else { None });
    members.splice(..0, merge_ranges(floats, |_, _| false).map(Type::Float));
    Type::variant(members)
}

/// Removes the members of one kind, if there are at least two to merge.
fn take_several<T>(members: &mut Vec<Type>, pick: impl Fn(&Type) -> Option<T>) -> Option<Vec<T>> {
    let picked: Vec<_> = members.iter().filter_map(&pick).collect();
    (picked.len() > 1).then(|| {
        members.retain(|member| pick(member).is_none());
        picked
    })
}

fn merge_ranges<T: Copy + PartialOrd>(
    ranges: Option<Vec<Bounds<T>>>,
    are_adjacent: impl Fn(&Bounds<T>, &Bounds<T>) -> bool,
) -> impl Iterator<Item = Bounds<T>> {
    let mut ranges = ranges.unwrap_or_default();
    std::iter::from_fn(move || {
        let mut merged = ranges.pop()?;
        ranges.retain(|range| {
            let joins = merged.overlaps(range) || are_adjacent(&merged, range);
            if joins {
                merged = merged.hull(range);
            }
            !joins
        });
        Some(merged)
    })
}
