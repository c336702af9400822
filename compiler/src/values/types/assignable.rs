//! Whether every instance of one type is an instance of another.
//!
//! Aliases may recurse, so a question that comes up again while it is being answered is taken to hold.

use std::sync::{Arc, LazyLock};

use super::instance::{is_choice, matches_any, part_matches};
use super::{Bounds, Callable, Inner, Member, Size, Tuple, Type, entry_types, or_any};

impl Type {
    pub fn is_assignable_from(&self, other: &Self) -> bool {
        Comparison::default().accepts(self, other)
    }

    /// Puppet's `==` on types.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        self == other || (self.is_assignable_from(other) && other.is_assignable_from(self))
    }

    pub(super) fn accepts_undef(&self) -> bool {
        self.is_assignable_from(&Self::Undef)
    }

    /// What an alias stands for, whether it is a site's or one of Puppet's own.
    pub(super) fn definition(&self) -> Option<&Self> {
        static DATA: LazyLock<Type> =
            LazyLock::new(|| nested(Type::STRING, Type::Data, ["ScalarData", "Undef"].as_slice()));
        static RICH_DATA_KEY: LazyLock<Type> = LazyLock::new(|| Type::variant([Type::STRING, Type::Numeric]));
        static RICH_DATA: LazyLock<Type> = LazyLock::new(|| {
            let leaves = [
                "Scalar",
                "SemVerRange",
                "Binary",
                "Sensitive",
                "Type",
                "TypeSet",
                "URI",
                "Object",
                "Undef",
                "Default",
            ];
            nested(Type::RichDataKey, Type::RichData, &leaves)
        });
        match self {
            Self::Alias(alias) => alias.target(),
            Self::Data => Some(&DATA),
            Self::RichData => Some(&RICH_DATA),
            Self::RichDataKey => Some(&RICH_DATA_KEY),
            _ => None,
        }
    }

    /// The type of what iterating over an instance gives, if instances can be iterated over.
    fn element(&self) -> Option<Self> {
        let pair = |key: Self, value: Self| Self::tuple([key, value]);
        Some(match self {
            Self::String(_) | Self::Literal(_) | Self::Enum { .. } => Self::String(Size::of(1)),
            Self::Integer(_) => Self::INTEGER,
            Self::Collection(_) => Self::Any,
            Self::Array(inner, _) | Self::Iterable(inner) | Self::Iterator(inner) => or_any(inner).clone(),
            Self::Hash(None, _) => pair(Self::Unit, Self::Unit),
            Self::Hash(Some(entry), _) => pair(entry.0.clone(), entry.1.clone()),
            Self::Tuple(tuple) => Self::variant(tuple.types.iter().cloned()),
            Self::Struct(members) => pair(
                Self::variant(members.iter().map(|member| Self::Literal(member.name.clone()))),
                Self::variant(members.iter().map(|member| member.value.clone())),
            ),
            Self::Type(Some(inner)) => match **inner {
                Self::Enum { .. } | Self::Integer(Bounds { from: Some(_), to: Some(_) }) => (**inner).clone(),
                _ => return None,
            },
            _ => return None,
        })
    }
}

fn nested(key: Type, itself: Type, leaves: &[&str]) -> Type {
    let collections = [Type::hash(key, itself.clone(), Size::OPEN), Type::array(itself, Size::OPEN)];
    Type::variant(leaves.iter().filter_map(|name| Type::builtin(name)).chain(collections))
}

#[derive(Default)]
struct Comparison {
    /// The questions about aliases that are being answered.
    assumed: Vec<(Type, Type)>,
}

impl Comparison {
    fn accepts(&mut self, target: &Type, source: &Type) -> bool {
        if let (None, None) = (target.definition(), source.definition()) {
            return self.accepts_each(target, source);
        }
        if target == source || self.assumed.iter().any(|(a, b)| a == target && b == source) {
            return true;
        }
        self.assumed.push((target.clone(), source.clone()));
        let answer = self.accepts(target.definition().unwrap_or(target), source.definition().unwrap_or(source));
        self.assumed.pop();
        answer
    }

    /// Takes apart a source that is a union.
    fn accepts_each(&mut self, target: &Type, source: &Type) -> bool {
        match (target, source) {
            (Type::Any | Type::Unit, _) | (_, Type::Unit) => true,
            (Type::Variant(members), Type::Variant(_)) if members.is_empty() => true,
            (Type::NotUndef(None), Type::Variant(members)) if members.is_empty() => true,
            (_, Type::Variant(members)) => {
                !members.is_empty() && members.iter().all(|member| self.accepts(target, member))
            }
            (_, Type::Optional(inner)) => {
                self.accepts(target, &Type::Undef) && inner.as_ref().is_none_or(|inner| self.accepts(target, inner))
            }
            (_, Type::NotUndef(Some(inner))) if !inner.accepts_undef() => self.accepts(target, inner),
            _ => self.accepts_single(target, source),
        }
    }

    fn accepts_single(&mut self, target: &Type, source: &Type) -> bool {
        match (target, source) {
            (Type::Variant(members), _) => members.iter().any(|member| self.accepts(member, source)),
            (Type::Optional(_), Type::Undef) => true,
            (Type::Optional(inner), _) => self.accepts(or_any(inner), source),
            (Type::NotUndef(inner), _) => !source.accepts_undef() && self.accepts(or_any(inner), source),
            (Type::Type(a), Type::Type(b)) => self.accepts_parameter(a, b),
            (Type::Sensitive(a), Type::Sensitive(b)) | (Type::Iterator(a), Type::Iterator(b)) => {
                self.accepts(or_any(a), or_any(b))
            }
            (Type::Iterable(inner), _) => source.element().is_some_and(|item| self.accepts(or_any(inner), &item)),
            (Type::Init(a, _), Type::Init(b, _)) => self.accepts_parameter(a, b),
            (Type::Init(inner, _), _) => self.accepts(inner.as_deref().unwrap_or(&Type::RichData), source),
            (Type::Callable(None), Type::Callable(_)) => true,
            (Type::Callable(Some(a)), Type::Callable(Some(b))) => self.accepts_callable(a, b),
            (Type::Collection(size), _) => length(source).is_some_and(|length| size.allows_all(&length)),
            (Type::Array(element, size), _) => self.array_accepts(or_any(element), size, source),
            (Type::Hash(entry, size), _) => self.hash_accepts(entry, size, source),
            (Type::Tuple(tuple), Type::Tuple(other)) => self.accepts_tuple(tuple, other),
            (Type::Tuple(tuple), Type::Array(element, size)) => {
                let used = size.to.and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
                tuple.length().allows_all(size)
                    && tuple.types.iter().take(used).all(|ty| self.accepts(ty, or_any(element)))
            }
            (Type::Struct(members), _) => self.struct_accepts(members, source),
            (Type::String(_) | Type::Literal(_) | Type::Enum { .. } | Type::Pattern(_), _) => {
                text_accepts(target, source)
            }
            _ => leaf_accepts(target, source),
        }
    }

    fn accepts_parameter(&mut self, target: &Inner, source: &Inner) -> bool {
        target.as_ref().is_none_or(|target| source.as_ref().is_some_and(|source| self.accepts(target, source)))
    }

    fn array_accepts(&mut self, element: &Type, size: &Size, source: &Type) -> bool {
        let elements_fit = match source {
            Type::Array(other, _) => self.accepts(element, or_any(other)),
            Type::Tuple(tuple) => tuple.types.iter().all(|other| self.accepts(element, other)),
            _ => false,
        };
        elements_fit && length(source).is_some_and(|length| size.allows_all(&length))
    }

    fn hash_accepts(&mut self, entry: &Option<Arc<(Type, Type)>>, size: &Size, source: &Type) -> bool {
        let (key, value) = entry_types(entry);
        let entries_fit = match source {
            Type::Hash(other, _) => {
                let (other_key, other_value) = entry_types(other);
                self.accepts(key, other_key) && self.accepts(value, other_value)
            }
            Type::Struct(members) => members
                .iter()
                .all(|member| key.is_instance(&member.name.clone().into()) && self.accepts(value, &member.value)),
            _ => false,
        };
        entries_fit && length(source).is_some_and(|length| size.allows_all(&length))
    }

    fn accepts_tuple(&mut self, target: &Tuple, source: &Tuple) -> bool {
        target.length().allows_all(&source.length())
            && (target.types.is_empty() || !source.types.is_empty() || target.length().allows(0))
            && source.types.iter().enumerate().all(|(index, ty)| self.accepts(target.at(index), ty))
    }

    fn struct_accepts(&mut self, members: &[Member], source: &Type) -> bool {
        match source {
            Type::Struct(others) => {
                others.iter().all(|other| members.iter().any(|member| member.name == other.name))
                    && members.iter().all(|member| match others.iter().find(|other| other.name == member.name) {
                        Some(other) => {
                            (other.required || !member.required) && self.accepts(&member.value, &other.value)
                        }
                        None => !member.required,
                    })
            }
            Type::Hash(entry, size) => {
                let (key, value) = entry_types(entry);
                let mut required = members.iter().filter(|member| member.required);
                Size::of(required.clone().count()).hull(&Size::of(members.len())).allows_all(size)
                    && required.all(|member| self.accepts(&member.value, value) && self.accepts(&Type::STRING, key))
            }
            _ => false,
        }
    }

    /// What is called must take at least what the caller may pass, so parameters and blocks compare in reverse.
    fn accepts_callable(&mut self, target: &Callable, source: &Callable) -> bool {
        let block = |callable: &Callable| callable.block.clone().unwrap_or(Type::Undef);
        target.result.as_ref().is_none_or(|result| self.accepts(result, source.result.as_ref().unwrap_or(&Type::Any)))
            && self.accepts_tuple(&source.parameters, &target.parameters)
            && self.accepts(&block(source), &block(target))
    }
}

fn length(collection: &Type) -> Option<Size> {
    match collection {
        Type::Collection(size) | Type::Array(_, size) | Type::Hash(_, size) => Some(*size),
        Type::Tuple(tuple) if tuple.size.is_open() => Some(Size::of(tuple.types.len())),
        Type::Tuple(tuple) => Some(tuple.size),
        Type::Struct(members) => Some(Size::of(members.len())),
        _ => None,
    }
}

fn text_accepts(target: &Type, source: &Type) -> bool {
    let (known, known_ignores_case) = match source {
        Type::Literal(text) => (std::slice::from_ref(text), false),
        Type::Enum { choices, ignore_case } => (&**choices, *ignore_case),
        Type::String(_) | Type::Pattern(_) => (&[][..], false),
        _ => return false,
    };
    match (target, source) {
        (Type::String(size), Type::String(other)) => size.allows_all(other),
        (Type::String(size), _) if known.is_empty() => size.allows_all(&Size::OPEN),
        (Type::String(size), _) => known.iter().all(|text| size.allows(text.chars().count())),
        (Type::Enum { choices, .. }, _) if choices.is_empty() => true,
        (Type::Pattern(patterns), _) if patterns.is_empty() => true,
        (Type::Pattern(a), Type::Pattern(b)) => a.len() == b.len() && a.iter().all(|pattern| b.contains(pattern)),
        _ if known.is_empty() => false,
        (Type::Pattern(patterns), _) => known.iter().all(|text| matches_any(patterns, text)),
        (Type::Enum { choices, ignore_case }, _) => {
            (*ignore_case || !known_ignores_case) && known.iter().all(|text| is_choice(choices, *ignore_case, text))
        }
        (Type::Literal(text), _) => !known_ignores_case && known == std::slice::from_ref(text),
        _ => false,
    }
}

/// The types that hold no other type.
fn leaf_accepts(target: &Type, source: &Type) -> bool {
    match (target, source) {
        (Type::Scalar, Type::Regexp(_) | Type::SemVer(_) | Type::SemVerRange | Type::Timespan(_))
        | (Type::Scalar, Type::Timestamp(_))
        | (Type::Scalar | Type::ScalarData, Type::ScalarData | Type::Boolean(_) | Type::Numeric)
        | (Type::Scalar | Type::ScalarData | Type::Numeric, Type::Integer(_) | Type::Float(_))
        | (Type::Boolean(None), Type::Boolean(_))
        | (Type::Regexp(None), Type::Regexp(_))
        | (Type::Uri(None), Type::Uri(_))
        | (Type::Runtime(None), Type::Runtime(_))
        | (Type::Object(None), Type::Object(_) | Type::Deferred | Type::Error(_))
        | (Type::CatalogEntry | Type::Class(None), Type::Class(_))
        | (Type::CatalogEntry | Type::Resource { type_name: None, .. }, Type::Resource { .. }) => true,
        (Type::Scalar | Type::ScalarData, _) => target == source || text_accepts(&Type::STRING, source),
        (Type::Integer(a), Type::Integer(b)) => a.covers(b),
        (Type::Float(a), Type::Float(b)) => a.covers(b),
        (Type::Timestamp(a), Type::Timestamp(b)) => a.covers(b),
        (Type::Timespan(a), Type::Timespan(b)) => a.covers(b),
        (Type::SemVer(a), Type::SemVer(b)) => {
            a.is_empty() || (!b.is_empty() && b.iter().all(|inner| a.iter().any(|outer| outer.covers(inner))))
        }
        (Type::Uri(Some(a)), Type::Uri(Some(b))) => a.as_hash().zip(b.as_hash()).is_some_and(|(a, b)| {
            a.iter().all(|(name, wanted)| b.get(name).is_some_and(|part| part_matches(wanted, part)))
        }),
        (Type::Error(a), Type::Error(b)) => a.len() <= b.len() && a.iter().zip(&**b).all(|(a, b)| part_matches(a, b)),
        (Type::Object(Some(a)), Type::Object(Some(b))) => b.lineage().any(|ancestor| ancestor == &**a),
        (Type::Resource { type_name: Some(a), title }, Type::Resource { type_name: Some(b), title: other }) => {
            a.eq_ignore_ascii_case(b) && (title.is_none() || title == other)
        }
        _ => target == source,
    }
}
