//! The values that only the compiler looks inside (times, versions, URIs, objects, iterators), and values as text.

/// Makes a value whose rich JSON is its text.
macro_rules! rich_as_text {
    ($kind:ty, $name:literal) => {
        rich_as_text!($kind, $name, PartialEq::eq);
    };
    ($kind:ty, $name:literal, $is_same_key:path) => {
        impl kukla_model::value::Rich for $kind {
            fn type_name(&self) -> &str {
                $name
            }

            fn to_wire(&self) -> kukla_model::Value {
                kukla_model::Value::hash_of([("__ptype", $name.to_owned()), ("__pvalue", self.to_string())])
            }

            fn equals(&self, other: &dyn kukla_model::value::Rich) -> bool {
                (other as &dyn std::any::Any).downcast_ref::<Self>().is_some_and(|other| $is_same_key(self, other))
            }
        }

        impl From<$kind> for kukla_model::Value {
            fn from(value: $kind) -> Self {
                Self::rich(value)
            }
        }
    };
}

mod create;
mod equality;
mod format;
pub mod limits;
mod object;
mod operators;
mod plain;
mod reference;
pub mod secrets;
mod sequence;
mod signature;
mod text;
mod time;
pub mod types;
mod uri;
mod version;
mod version_range;

pub use create::{can_initialize, create, whole};
pub use equality::{compare_numbers, equal, identical};
pub use format::format;
pub use kukla_model::versioncmp::compare_versions;
pub use kukla_ruby::Random;
pub use object::{Instance, Object};
pub use operators::{arithmetic_rich, compare_rich, member, negate_rich, number, range_includes};
pub use plain::PlainValues;
pub use reference::{Reference, as_attribute, as_data, class_title, with_binaries};
pub use sequence::{Items, Sequence, is_iterable, iterate};
pub use signature::{Arity, Signature};
pub use text::{double_quoted, literal, quoted, text, write_text};
pub use time::{Timespan, Timestamp};
pub use uri::Uri;
pub use version::Version;
pub use version_range::VersionRange;
