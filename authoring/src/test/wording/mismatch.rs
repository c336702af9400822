//! The ways in which one type falls short of another, as Puppet finds them.
//!
//! Puppet compares the type that it expects with the type that it infers from the value. It goes into collections, and
//! tries each member of a `Variant`. Complaints of one kind that all members share become one.

use kukla_compiler::types::{Member, Size, Tuple, Type};
use kukla_model::{Str, Value};

#[derive(Clone)]
pub struct Mismatch {
    pub path: Vec<Step>,
    pub fault: Fault,
}

#[derive(Clone, PartialEq)]
pub enum Step {
    Parameter(Str),
    Index(usize),
    Entry(Str),
    Key(Str),
    Variant(usize),
}

#[derive(Clone)]
pub enum Fault {
    Type { expected: Type, actual: Type },
    Pattern { expected: Type, actual: Type },
    Size { expected: Size, actual: Size },
    Count { expected: Size, actual: Size },
    MissingKey(Str),
    StrayKey(Str),
    MissingBlock,
    StrayBlock,
}

pub fn of_value(expected: &Type, value: &Value, path: &[Step]) -> Vec<Mismatch> {
    between(expected, &Type::infer(value), path)
}

/// The one complaint that stands for those of all the alternatives, if there is one.
pub fn merged(alternatives: &[Vec<Mismatch>]) -> Option<Mismatch> {
    let families: [fn(&Fault) -> bool; 4] = [
        |fault| matches!(fault, Fault::Size { .. } | Fault::Count { .. }),
        |fault| matches!(fault, Fault::MissingBlock),
        |fault| matches!(fault, Fault::StrayBlock),
        |fault| matches!(fault, Fault::Type { .. } | Fault::Pattern { .. }),
    ];
    let all = || alternatives.iter().flatten();
    let shared = families.into_iter().find_map(|is_member| {
        let family: Vec<_> = all().filter(|it| is_member(&it.fault)).collect();
        let (&first, rest) = family.split_first().filter(|_| family.len() == alternatives.len())?;
        rest.iter().try_fold(first.clone(), |sum, next| sum.joined(next))
    });
    shared.or_else(|| all().next().filter(|_| all().count() == 1).cloned())
}

impl Mismatch {
    fn joined(mut self, other: &Self) -> Option<Self> {
        if !self.place().eq(other.place()) {
            return None;
        }
        match (&mut self.fault, &other.fault) {
            (
                Fault::Type { expected, .. } | Fault::Pattern { expected, .. },
                Fault::Type { expected: more, .. } | Fault::Pattern { expected: more, .. },
            ) => *expected = Type::variant([expected.clone(), more.clone()]).normalized(),
            (
                Fault::Size { expected, .. } | Fault::Count { expected, .. },
                Fault::Size { expected: more, .. } | Fault::Count { expected: more, .. },
            ) => *expected = expected.hull(more),
            _ => {}
        }
        Some(self)
    }

    fn place(&self) -> impl Iterator<Item = &Step> {
        self.path.iter().filter(|step| !matches!(step, Step::Variant(_)))
    }
}

pub fn between(expected: &Type, actual: &Type, path: &[Step]) -> Vec<Mismatch> {
    Comparison { written: expected, actual, path }.with(&expected.normalized())
}

#[derive(Clone, Copy)]
struct Comparison<'a> {
    /// What a complaint names: the alias or the `Optional` around the type that is being compared.
    written: &'a Type,
    actual: &'a Type,
    path: &'a [Step],
}

impl Comparison<'_> {
    fn with(self, expected: &Type) -> Vec<Mismatch> {
        match (expected, self.actual) {
            (Type::Alias(alias), _) => match alias.target() {
                Some(target) => Comparison { written: expected, ..self }.with(target),
                None => self.wrong_type(self.actual),
            },
            (Type::Optional(None), _) | (Type::Optional(_), Type::Undef) => Vec::new(),
            (Type::Optional(Some(inner)), _) if matches!(self.written, Type::Alias(_)) => self.with(inner),
            (Type::Optional(Some(inner)), _) => Comparison { written: expected, ..self }.with(inner),
            (Type::Variant(members), _) => self.with_each(members),
            (Type::Enum { .. } | Type::Pattern(_), actual) => {
                self.only(Fault::Pattern { expected: self.written.normalized(), actual: actual.normalized() })
            }
            (Type::Array(element, size), Type::Tuple(items)) => self.sized(*size, items.length(), || {
                let element = element.as_deref().unwrap_or(&Type::Any);
                items
                    .types
                    .iter()
                    .enumerate()
                    .flat_map(|(at, item)| self.part(element, item, Step::Index(at)))
                    .collect()
            }),
            (Type::Array(_, size), Type::Array(element, length)) => {
                self.sized(*size, *length, || self.wrong_type(&Type::Array(element.clone(), Size::OPEN)))
            }
            (Type::Tuple(tuple), Type::Tuple(items)) if tuple != items => {
                self.sized(tuple.length(), items.length(), || self.with_items(tuple, items))
            }
            (Type::Tuple(tuple), Type::Array(_, length)) => self.sized(tuple.length(), *length, Vec::new),
            (Type::Hash(entry, size), Type::Struct(members)) => self.sized(*size, Size::of(members.len()), || {
                let (key, value) = entry.as_deref().map_or((&Type::Any, &Type::Any), |(key, value)| (key, value));
                let faults = members.iter().flat_map(|Member { name, value: actual, .. }| {
                    let of_key = self.part(key, &Type::Literal(name.clone()), Step::Key(name.clone()));
                    [of_key, self.part(value, actual, Step::Entry(name.clone()))].concat()
                });
                faults.collect()
            }),
            (Type::Hash(_, size), Type::Hash(entry, length)) => {
                self.sized(*size, *length, || self.wrong_type(&Type::Hash(entry.clone(), Size::OPEN)))
            }
            (Type::Struct(members), Type::Struct(given)) => self.with_members(members, given),
            (Type::Struct(members), Type::Hash(entry, length)) => {
                let required = members.iter().filter(|member| member.required).count();
                let size = Size::of(required).hull(&Size::of(members.len()));
                self.sized(size, *length, || self.wrong_type(&Type::Hash(entry.clone(), Size::OPEN)))
            }
            _ if expected.is_assignable_from(self.actual) => Vec::new(),
            _ => self.wrong_type(self.actual),
        }
    }

    fn with_each(self, members: &[Type]) -> Vec<Mismatch> {
        let undef = matches!(self.written, Type::Optional(_)).then_some(&Type::Undef);
        let attempt = |(at, member)| between(member, self.actual, &self.then(Step::Variant(at)));
        let alternatives: Vec<_> = undef.into_iter().chain(members).enumerate().map(attempt).collect();
        if alternatives.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        match merged(&alternatives) {
            Some(_) if matches!(self.written, Type::Alias(_)) => self.wrong_type(self.actual),
            Some(mut only) => {
                only.path.remove(self.path.len());
                vec![only]
            }
            None => alternatives.concat(),
        }
    }

    /// Here alone Puppet also complains of a string that an `Enum` or a `Pattern` takes.
    fn with_items(self, tuple: &Tuple, items: &Tuple) -> Vec<Mismatch> {
        let last = tuple.types.len().saturating_sub(1);
        let compare = |(at, item): (usize, _)| between(tuple.at(at), item, &self.then(Step::Index(at.min(last))));
        items.types.iter().enumerate().flat_map(compare).collect()
    }

    fn with_members(self, members: &[Member], given: &[Member]) -> Vec<Mismatch> {
        let mut mismatches = Vec::new();
        for Member { name, required, value } in members {
            match given.iter().find(|it| it.name == *name) {
                Some(found) => mismatches.extend(self.part(value, &found.value, Step::Entry(name.clone()))),
                None if *required => mismatches.extend(self.only(Fault::MissingKey(name.clone()))),
                None => {}
            }
        }
        for stray in given.iter().filter(|it| members.iter().all(|member| member.name != it.name)) {
            mismatches.extend(self.only(Fault::StrayKey(stray.name.clone())));
        }
        mismatches
    }

    fn part(self, expected: &Type, actual: &Type, step: Step) -> Vec<Mismatch> {
        if expected.is_assignable_from(actual) { Vec::new() } else { between(expected, actual, &self.then(step)) }
    }

    fn sized(self, expected: Size, actual: Size, inside: impl FnOnce() -> Vec<Mismatch>) -> Vec<Mismatch> {
        if expected.allows_all(&actual) { inside() } else { self.only(Fault::Size { expected, actual }) }
    }

    fn wrong_type(self, actual: &Type) -> Vec<Mismatch> {
        self.only(Fault::Type { expected: self.written.normalized(), actual: actual.normalized() })
    }

    fn only(self, fault: Fault) -> Vec<Mismatch> {
        vec![Mismatch { path: self.path.to_vec(), fault }]
    }

    fn then(self, step: Step) -> Vec<Step> {
        [self.path, &[step]].concat()
    }
}
