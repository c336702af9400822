//! The Rust types of arguments. Each stands for a Puppet type, and checks and converts a value in one step.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use kukla_model::regex::Regex;
use kukla_model::value::Deferred;
use kukla_model::{Hash, Value};

use crate::types::{Bounds, Size, Type};
use crate::values::{self, Items, Timespan, Timestamp};

pub trait Argument<'a>: Sized {
    /// Asked only for an error or the reference.
    fn ty() -> Type;

    /// `Some` for exactly the instances of that type.
    fn read(value: &'a Value) -> Option<Self>;
}

macro_rules! arguments {
    ($($kind:ty: $ty:expr, $read:expr;)+) => {$(
        impl<'a> Argument<'a> for $kind {
            fn ty() -> Type {
                $ty
            }

            #[inline]
            fn read(value: &'a Value) -> Option<Self> {
                let read: fn(&'a Value) -> Option<Self> = $read;
                read(value)
            }
        }
    )+};
}

arguments! {
    &'a Value: Type::Any, Some;
    &'a str: Type::STRING, Value::as_str;
    &'a kukla_model::value::RawText: Type::STRING, Value::as_rich;
    bool: Type::Boolean(None), Value::as_bool;
    i64: Type::INTEGER, Value::as_int;
    &'a [Value]: Type::ARRAY, Value::as_array;
    &'a Hash: Type::HASH, Value::as_hash;
    &'a Type: Type::Type(None), Type::of;
    &'a Regex: Type::Regexp(None), |value| if let Value::Regex(regex) = value { Some(regex) } else { None };
    &'a Deferred: Type::Deferred, |value| if let Value::Deferred(call) = value { Some(call) } else { None };
    &'a Timestamp: Type::Timestamp(Arc::new(Bounds::OPEN)), Value::as_rich;
    &'a Timespan: Type::Timespan(Arc::new(Bounds::OPEN)), Value::as_rich;
    Items: Type::Iterable(None), values::iterate;
    Iterable<'a>: Type::Iterable(None), |value| Some(Iterable { value, items: values::iterate(value)? });
    Never: Type::variant([]), |_| None;
}

/// For a function that needs the value as well as its items.
pub struct Iterable<'a> {
    pub value: &'a Value,
    pub items: Items,
}

/// Defines arguments that stay values, for the Puppet types that Rust has no type for.
macro_rules! instances {
    ($($(#[$doc:meta])* $name:ident = $ty:expr;)+) => {$(
        $(#[$doc])*
        pub struct $name<'a>(&'a kukla_model::Value);

        impl<'a> $crate::functions::arguments::Argument<'a> for $name<'a> {
            fn ty() -> $crate::types::Type {
                $ty
            }

            fn read(value: &'a kukla_model::Value) -> Option<Self> {
                static TYPE: std::sync::LazyLock<$crate::types::Type> = std::sync::LazyLock::new(|| $ty);
                TYPE.is_instance(value).then_some(Self(value))
            }
        }

        impl std::ops::Deref for $name<'_> {
            type Target = kukla_model::Value;

            fn deref(&self) -> &kukla_model::Value {
                self.0
            }
        }
    )+};
}

instances! {
    Undef = Type::Undef;
    Numeric = Type::Numeric;
    ScalarData = Type::ScalarData;
    Binary = Type::Binary;
    Collection = Type::Collection(Size::OPEN);
    SemVer = Type::SemVer(Arc::default());
    EmptyString = Type::String(Size::EMPTY);
}

/// Defines an argument that is one of some words.
macro_rules! choices {
    ($name:ident { $($choice:ident = $word:literal),+ $(,)? }) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $name {
            $($choice),+
        }

        impl $crate::functions::arguments::Argument<'_> for $name {
            fn ty() -> $crate::types::Type {
                $crate::types::Type::enumeration([$($word.into()),+], false)
            }

            fn read(value: &kukla_model::Value) -> Option<Self> {
                match value.as_str()? {
                    $($word => Some(Self::$choice),)+
                    _ => None,
                }
            }
        }
    };
}

pub struct AtLeast<const LEAST: u32>(pub u64);

impl<const LEAST: u32> Argument<'_> for AtLeast<LEAST> {
    fn ty() -> Type {
        Type::Integer(Bounds { from: Some(LEAST.into()), to: None })
    }

    fn read(value: &Value) -> Option<Self> {
        u64::try_from(value.as_int()?).ok().filter(|number| *number >= LEAST.into()).map(Self)
    }
}

/// A string or an array.
pub struct NonEmpty<T>(pub T);

impl<'a, T: Argument<'a>> Argument<'a> for NonEmpty<T> {
    fn ty() -> Type {
        fn non_empty(ty: &Type) -> Type {
            const SOME: Size = Size { from: Some(1), to: None };
            match ty {
                Type::String(_) => Type::String(SOME),
                Type::Array(element, _) => Type::Array(element.clone(), SOME),
                Type::Variant(members) => Type::variant(members.iter().map(non_empty)),
                other => other.clone(),
            }
        }
        non_empty(&T::ty())
    }

    fn read(value: &'a Value) -> Option<Self> {
        let is_empty = value.as_str() == Some("") || value.as_array().is_some_and(<[_]>::is_empty);
        if is_empty { None } else { T::read(value).map(Self) }
    }
}

/// Puppet's `Optional`, which takes undef. A parameter that may be left out is an `Option`.
pub struct Optional<T>(pub Option<T>);

impl<'a, T: Argument<'a>> Argument<'a> for Optional<T> {
    fn ty() -> Type {
        Type::Optional(Some(Arc::new(T::ty())))
    }

    fn read(value: &'a Value) -> Option<Self> {
        if value.is_undef() { Some(Self(None)) } else { T::read(value).map(|given| Self(Some(given))) }
    }
}

pub struct Sensitive<T>(PhantomData<T>);

impl<'a, T: Argument<'a>> Argument<'a> for Sensitive<T> {
    fn ty() -> Type {
        Type::Sensitive(Some(T::ty()).filter(|inner| *inner != Type::Any).map(Arc::new))
    }

    fn read(value: &'a Value) -> Option<Self> {
        let Value::Sensitive(secret) = value else { return None };
        T::read(secret).map(|_| Self(PhantomData))
    }
}

/// A value of one of some types.
pub struct Variant<'a, A, B, C = Never, D = Never>(&'a Value, PhantomData<(A, B, C, D)>);

pub enum Never {}

impl<'a, A: Argument<'a>, B: Argument<'a>, C: Argument<'a>, D: Argument<'a>> Argument<'a> for Variant<'a, A, B, C, D> {
    fn ty() -> Type {
        Type::variant([A::ty(), B::ty(), C::ty(), D::ty()])
    }

    fn read(value: &'a Value) -> Option<Self> {
        (is::<A>(value) || is::<B>(value) || is::<C>(value) || is::<D>(value)).then_some(Self(value, PhantomData))
    }
}

impl<A, B, C, D> Deref for Variant<'_, A, B, C, D> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0
    }
}

pub struct ArrayOf<'a, T>(&'a [Value], PhantomData<T>);

impl<'a, T: Argument<'a>> ArrayOf<'a, T> {
    pub fn new(items: &'a [Value]) -> Option<Self> {
        items.iter().all(is::<T>).then_some(Self(items, PhantomData))
    }

    /// The items, converted.
    pub fn each(&self) -> impl Iterator<Item = T> + use<'a, T> {
        self.0.iter().filter_map(T::read)
    }
}

impl<'a, T: Argument<'a>> Argument<'a> for ArrayOf<'a, T> {
    fn ty() -> Type {
        Type::array(T::ty(), Size::OPEN)
    }

    fn read(value: &'a Value) -> Option<Self> {
        Self::new(value.as_array()?)
    }
}

impl<T> Clone for ArrayOf<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ArrayOf<'_, T> {}

impl<T> Deref for ArrayOf<'_, T> {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.0
    }
}

/// An array, or one item in its place.
pub struct OneOrMany<'a, T>(ArrayOf<'a, T>);

impl<'a, T: Argument<'a>> Argument<'a> for OneOrMany<'a, T> {
    fn ty() -> Type {
        Type::variant([T::ty(), ArrayOf::<T>::ty()])
    }

    fn read(value: &'a Value) -> Option<Self> {
        ArrayOf::new(items(value)).map(Self)
    }
}

impl<'a, T> Deref for OneOrMany<'a, T> {
    type Target = ArrayOf<'a, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

pub struct HashOf<'a, K, V>(&'a Hash, PhantomData<(K, V)>);

impl<'a, K: Argument<'a>, V: Argument<'a>> Argument<'a> for HashOf<'a, K, V> {
    fn ty() -> Type {
        Type::hash(K::ty(), V::ty(), Size::OPEN)
    }

    fn read(value: &'a Value) -> Option<Self> {
        let entries = value.as_hash()?;
        entries.iter().all(|(key, value)| is::<K>(key) && is::<V>(value)).then_some(Self(entries, PhantomData))
    }
}

impl<K, V> Deref for HashOf<'_, K, V> {
    type Target = Hash;

    fn deref(&self) -> &Hash {
        self.0
    }
}

fn is<'a, T: Argument<'a>>(value: &'a Value) -> bool {
    T::read(value).is_some()
}

/// The items of an array. Any other value is its own only item.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap_or(std::slice::from_ref(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees<'a, T: Argument<'a>>(samples: &'a [Value]) {
        assert!(samples.iter().any(is::<T>), "no sample is a {}", T::ty());
        for sample in samples {
            assert_eq!(is::<T>(sample), T::ty().is_instance(sample), "{sample:?} as {}", T::ty());
        }
    }

    #[test]
    fn an_argument_reads_exactly_the_instances_of_its_type() {
        let mut samples = vec![Value::Undef, "".into(), "a".into(), (-1).into(), 0.into(), 1.into(), 1.5.into()];
        samples.extend([true.into(), Type::Any.into(), Value::sensitive("a".into()), Vec::new().into()]);
        for item in samples.clone() {
            samples.extend([vec![item.clone()].into(), Value::hash_of([(item.clone(), item)])]);
        }
        agrees::<&Type>(&samples);
        agrees::<Items>(&samples);
        agrees::<AtLeast<1>>(&samples);
        agrees::<Optional<bool>>(&samples);
        agrees::<Sensitive<&str>>(&samples);
        agrees::<Variant<i64, &str, &Hash>>(&samples);
        agrees::<NonEmpty<OneOrMany<NonEmpty<&str>>>>(&samples);
        agrees::<NonEmpty<Variant<&str, i64, ArrayOf<ScalarData>>>>(&samples);
        agrees::<HashOf<&str, Optional<&str>>>(&samples);
    }
}
