//! Puppet's type system. A [`Type`] is an immutable tree; each question about it has a file of its own.

mod alias;
mod assignable;
mod bounds;
mod display;
mod infer;
mod instance;
mod limits;
mod mismatch;
mod normalize;
mod object;
mod parameters;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::Arc;

use kukla_model::regex::Regex;
use kukla_model::{Str, Value};

pub use alias::Alias;
pub use bounds::{Bounds, Size};
pub use object::{Attribute, AttributeKind, ObjectType};

use crate::values::{Timespan, Timestamp, VersionRange};

/// A type, cheap to clone. `==` compares how two types are written; [`Type::is_equivalent`] compares what they mean.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Any,
    /// The element type of an empty collection, which fits everywhere.
    Unit,
    Undef,
    Default,
    Scalar,
    ScalarData,
    Data,
    RichData,
    RichDataKey,
    Numeric,
    Binary,
    Boolean(Option<bool>),
    Integer(Bounds<i64>),
    Float(Bounds<f64>),
    String(Size),
    /// The type of exactly one string.
    Literal(Str),
    /// The choices are sorted and distinct.
    Enum {
        choices: Arc<[Str]>,
        ignore_case: bool,
    },
    Pattern(Arc<[Regex]>),
    Regexp(Option<Regex>),
    Collection(Size),
    /// No element type means `Any`.
    Array(Inner, Size),
    /// No key and value types mean `Any`.
    Hash(Option<Arc<(Type, Type)>>, Size),
    Tuple(Tuple),
    Struct(Arc<[Member]>),
    Variant(Arc<[Type]>),
    Optional(Inner),
    NotUndef(Inner),
    Sensitive(Inner),
    Iterable(Inner),
    Iterator(Inner),
    Type(Inner),
    /// Whatever the type's `new` takes, ahead of these further arguments.
    Init(Inner, Arc<[Value]>),
    Callable(Option<Arc<Callable>>),
    Timestamp(Arc<Bounds<Timestamp>>),
    Timespan(Arc<Bounds<Timespan>>),
    SemVer(Arc<[VersionRange]>),
    SemVerRange,
    /// What each named part of the URI must match.
    Uri(Option<Value>),
    Object(Option<Arc<ObjectType>>),
    Deferred,
    /// What the error's kind and issue code must match.
    Error(Arc<[Value]>),
    TypeSet,
    Runtime(Option<(Str, Str)>),
    CatalogEntry,
    /// The name is in lower case.
    Class(Option<Str>),
    /// The type's name is capitalised: `Apache::Vhost`.
    Resource {
        type_name: Option<Str>,
        title: Option<Str>,
    },
    Alias(Arc<Alias>),
    /// An unknown name in the definition of an alias. It has no instances.
    Unresolved(Str),
}

/// The one parameter of a type such as `Optional`, if it has been given.
pub type Inner = Option<Arc<Type>>;

/// The last type repeats, as far as the size allows.
#[derive(Clone, Debug, PartialEq)]
pub struct Tuple {
    pub types: Arc<[Type]>,
    pub size: Size,
}

/// An entry of a `Struct`.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Str,
    pub required: bool,
    pub value: Type,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Callable {
    pub parameters: Tuple,
    pub block: Option<Type>,
    pub result: Option<Type>,
}

impl Type {
    pub const INTEGER: Self = Self::Integer(Bounds::OPEN);
    pub const FLOAT: Self = Self::Float(Bounds::OPEN);
    pub const STRING: Self = Self::String(Size::OPEN);
    pub const ARRAY: Self = Self::Array(None, Size::OPEN);
    pub const HASH: Self = Self::Hash(None, Size::OPEN);

    /// The type that Puppet itself has under this name, in any letter case.
    pub fn builtin(name: &str) -> Option<Self> {
        let mut buffer = [0; "puppet::lookupcontext".len()];
        let lower = buffer.get_mut(..name.len())?;
        lower.copy_from_slice(name.as_bytes());
        lower.make_ascii_lowercase();
        Some(match &*lower {
            b"any" => Self::Any,
            b"array" => Self::ARRAY,
            b"binary" => Self::Binary,
            b"boolean" => Self::Boolean(None),
            b"callable" => Self::Callable(None),
            b"catalogentry" => Self::CatalogEntry,
            b"class" => Self::Class(None),
            b"collection" => Self::Collection(Size::OPEN),
            b"data" => Self::Data,
            b"default" => Self::Default,
            b"deferred" => Self::Deferred,
            b"enum" => Self::enumeration([], false),
            b"error" => Self::Error(Arc::default()),
            b"float" => Self::FLOAT,
            b"hash" => Self::HASH,
            b"init" => Self::Init(None, Arc::default()),
            b"integer" => Self::INTEGER,
            b"iterable" => Self::Iterable(None),
            b"iterator" => Self::Iterator(None),
            b"notundef" => Self::NotUndef(None),
            b"numeric" => Self::Numeric,
            b"object" => Self::Object(None),
            b"optional" => Self::Optional(None),
            b"pattern" => Self::Pattern(Arc::default()),
            b"puppet::lookupcontext" => Self::Runtime(Some(("ruby".into(), "Puppet::LookupContext".into()))),
            b"regexp" => Self::Regexp(None),
            b"resource" => Self::Resource { type_name: None, title: None },
            b"puppet::lookupkey" => Self::Alias(Alias::of("Puppet::LookupKey", Self::RichDataKey)),
            b"puppet::lookupvalue" => Self::Alias(Alias::of("Puppet::LookupValue", Self::RichData)),
            b"richdata" => Self::RichData,
            b"richdatakey" => Self::RichDataKey,
            b"runtime" => Self::Runtime(None),
            b"scalar" => Self::Scalar,
            b"scalardata" => Self::ScalarData,
            b"semver" => Self::SemVer(Arc::default()),
            b"semverrange" => Self::SemVerRange,
            b"sensitive" => Self::Sensitive(None),
            b"string" => Self::STRING,
            b"struct" => Self::Struct(Arc::default()),
            b"timespan" => Self::Timespan(Arc::new(Bounds::OPEN)),
            b"timestamp" => Self::Timestamp(Arc::new(Bounds::OPEN)),
            b"tuple" => Self::tuple([]),
            b"type" => Self::Type(None),
            b"typeset" => Self::TypeSet,
            b"undef" => Self::Undef,
            b"uri" => Self::Uri(None),
            b"variant" => Self::Variant(Arc::default()),
            _ => return None,
        })
    }

    /// The names of the common built-in types, to suggest for a misspelling.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        "Any Array Binary Boolean Callable Collection Data Default Deferred Enum Float Hash Integer Iterable NotUndef \
         Numeric Optional Pattern Regexp Resource RichData Scalar ScalarData SemVer SemVerRange Sensitive String \
         Struct Timespan Timestamp Tuple Type Undef URI Variant"
            .split(' ')
    }

    pub fn unresolved(name: &str) -> Self {
        Self::Unresolved(name.into())
    }

    /// The type that a value is, if it is one. For the type that a value has, see [`Type::infer`].
    pub fn of(value: &Value) -> Option<&Self> {
        value.as_rich()
    }

    pub fn array(element: Self, size: Size) -> Self {
        let element = if size == Size::EMPTY { Self::Unit } else { element };
        Self::Array(element.unless_any(), size)
    }

    pub fn hash(key: Self, value: Self, size: Size) -> Self {
        let entry = if size == Size::EMPTY { (Self::Unit, Self::Unit) } else { (key, value) };
        Self::Hash((entry != (Self::Any, Self::Any)).then(|| Arc::new(entry)), size)
    }

    pub fn tuple(types: impl IntoIterator<Item = Self>) -> Self {
        Self::Tuple(Tuple { types: types.into_iter().collect(), size: Size::OPEN })
    }

    pub fn enumeration(choices: impl IntoIterator<Item = Str>, ignore_case: bool) -> Self {
        let mut choices: Vec<_> = choices.into_iter().collect();
        choices.sort_unstable();
        choices.dedup();
        Self::Enum { choices: choices.into(), ignore_case }
    }

    /// Flattens nested variants and drops repeats. A variant of one type is that type.
    pub fn variant(types: impl IntoIterator<Item = Self>) -> Self {
        let mut distinct = kukla_model::Set::default();
        for ty in types {
            match ty {
                Self::Variant(members) => distinct.extend(members.iter().cloned()),
                other => distinct.extend([other]),
            }
        }
        match distinct.first() {
            Some(only) if distinct.len() == 1 => only.clone(),
            _ => Self::Variant(distinct.into_iter().collect()),
        }
    }

    /// What an alias stands for, through any number of aliases; any other type is itself.
    pub fn resolved(&self) -> &Self {
        let mut current = self;
        while let Self::Alias(alias) = current
            && let Some(target) = alias.target()
        {
            current = target;
        }
        current
    }

    fn boxed(self) -> Inner {
        Some(Arc::new(self))
    }

    fn unless_any(self) -> Inner {
        if self == Self::Any { None } else { self.boxed() }
    }
}

impl Eq for Type {}

/// Covers the parameters that tell inferred types and references apart, so that sets of them stay fast.
impl std::hash::Hash for Type {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Literal(name) | Self::Class(Some(name)) | Self::Resource { title: Some(name), .. } => {
                name.hash(state)
            }
            Self::Integer(bounds) => bounds.from.hash(state),
            Self::Float(bounds) => bounds.from.map(|from| (from + 0.0).to_bits()).hash(state),
            Self::Tuple(tuple) => tuple.types.hash(state),
            Self::Struct(members) => {
                for member in members.iter() {
                    (&member.name, &member.value).hash(state);
                }
            }
            Self::Type(inner) => inner.hash(state),
            _ => {}
        }
    }
}

impl From<Type> for Value {
    fn from(ty: Type) -> Self {
        Self::rich(ty)
    }
}

impl Tuple {
    /// How many items an instance may have.
    pub fn length(&self) -> Size {
        if self.size.is_open() && !self.types.is_empty() { Size::of(self.types.len()) } else { self.size }
    }

    pub fn at(&self, index: usize) -> &Type {
        self.types.get(index).or(self.types.last()).unwrap_or(&Type::Any)
    }
}

fn or_any(inner: &Inner) -> &Type {
    inner.as_deref().unwrap_or(&Type::Any)
}

fn entry_types(entry: &Option<Arc<(Type, Type)>>) -> (&Type, &Type) {
    entry.as_deref().map_or((&Type::Any, &Type::Any), |(key, value)| (key, value))
}
