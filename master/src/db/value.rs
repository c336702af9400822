//! What goes into a query and what comes out of one.

use std::borrow::Cow;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use kukla_model::Str;

/// A value of SQL. A boolean is 0 or 1, and a time is seconds since 1970.
#[derive(Clone, PartialEq)]
pub enum Param<'a> {
    Null,
    Int(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

macro_rules! param_from {
    ($($source:ty => |$value:ident| $param:expr;)*) => {
        $(impl<'a> From<$source> for Param<'a> {
            fn from($value: $source) -> Self {
                $param
            }
        })*
    };
}

param_from! {
    i64 => |number| Self::Int(number);
    i32 => |number| Self::Int(number.into());
    u32 => |number| Self::Int(number.into());
    usize => |count| Self::Int(i64::try_from(count).unwrap_or(i64::MAX));
    bool => |flag| Self::Int(flag.into());
    f64 => |number| Self::Real(number);
    Timestamp => |time| Self::Int(time.as_second());
    &'a str => |text| Self::Text(text.into());
    &'a String => |text| Self::Text(text.into());
    &'a Str => |text| Self::Text(text.as_str().into());
    String => |text| Self::Text(text.into());
    &'a [u8] => |bytes| Self::Bytes(bytes.into());
    Vec<u8> => |bytes| Self::Bytes(bytes.into());
}

impl<'a, T: Into<Param<'a>>> From<Option<T>> for Param<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

pub struct Row(pub(super) Vec<Param<'static>>);

impl Row {
    pub fn values(&self) -> &[Param<'static>] {
        &self.0
    }

    pub fn get<T: Column>(&self, index: usize) -> Result<T> {
        let value = self.0.get(index).and_then(T::read);
        value.ok_or_else(|| anyhow!("column {index} of a row is not a {}", std::any::type_name::<T>()))
    }

    /// Borrows text, where [`Self::get`] would copy it.
    pub fn text(&self, index: usize) -> Result<&str> {
        match self.0.get(index) {
            Some(Param::Text(text)) => Ok(text),
            _ => Err(anyhow!("column {index} of a row is not text")),
        }
    }

    pub fn bytes(&self, index: usize) -> Result<&[u8]> {
        match self.0.get(index) {
            Some(Param::Bytes(bytes)) => Ok(bytes),
            _ => Err(anyhow!("column {index} of a row is not bytes")),
        }
    }
}

/// What a column can be read as.
pub trait Column: Sized {
    fn read(value: &Param<'_>) -> Option<Self>;
}

macro_rules! column {
    ($($target:ty: $pattern:pat => $read:expr;)*) => {
        $(impl Column for $target {
            fn read(value: &Param<'_>) -> Option<Self> {
                if let $pattern = value { $read } else { None }
            }
        })*
    };
}

column! {
    i64: Param::Int(number) => Some(*number);
    usize: Param::Int(number) => Self::try_from(*number).ok();
    bool: Param::Int(number) => Some(*number != 0);
    f64: Param::Real(number) => Some(*number);
    Timestamp: Param::Int(seconds) => Self::from_second(*seconds).ok();
    String: Param::Text(text) => Some(text.as_ref().into());
    Str: Param::Text(text) => Some(text.as_ref().into());
    Vec<u8>: Param::Bytes(bytes) => Some(bytes.to_vec());
}

impl<T: Column> Column for Option<T> {
    fn read(value: &Param<'_>) -> Option<Self> {
        if *value == Param::Null { Some(None) } else { T::read(value).map(Some) }
    }
}
