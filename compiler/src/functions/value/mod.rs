//! The functions of Puppet that work on values alone, and declare nothing.

mod collections;
mod digests;
mod files;
mod navigation;
mod numbers;
mod ordering;
mod patterns;
mod scanf;
mod text;
mod traversal;
mod typing;

pub(crate) use ordering::versions as compare_versions;

use kukla_model::Value;

use super::{Builtin, Call};
use crate::types::Type;
use crate::values;
use crate::values::Reference;

pub(super) static ALL: &[&Builtin] = &[
    &collections::EMPTY,
    &collections::FLATTEN,
    &collections::GROUP_BY,
    &collections::INDEX,
    &collections::KEYS,
    &collections::LENGTH,
    &collections::PARTITION,
    &collections::SIZE,
    &collections::UNIQUE,
    &collections::VALUES,
    &digests::DIGEST,
    &digests::FQDN_RAND,
    &digests::MD5,
    &digests::SHA1,
    &digests::SHA256,
    &files::BINARY_FILE,
    &files::FILE,
    &files::FIND_FILE,
    &files::FIND_TEMPLATE,
    &files::GENERATE,
    &files::MODULE_DIRECTORY,
    &navigation::DIG,
    &navigation::GET,
    &numbers::ABS,
    &numbers::CEILING,
    &numbers::FLOOR,
    &numbers::ROUND,
    &ordering::COMPARE,
    &ordering::MAX,
    &ordering::MIN,
    &ordering::SORT,
    &ordering::VERSIONCMP,
    &patterns::MATCH,
    &patterns::REGSUBST,
    &patterns::SPLIT,
    &scanf::SCANF,
    &text::CAMELCASE,
    &text::CAPITALIZE,
    &text::CHOMP,
    &text::CHOP,
    &text::DOWNCASE,
    &text::JOIN,
    &text::LSTRIP,
    &text::RSTRIP,
    &text::SHELLQUOTE,
    &text::SPRINTF,
    &text::STRFTIME,
    &text::STRIP,
    &text::UPCASE,
    &traversal::REVERSE_EACH,
    &traversal::SLICE,
    &traversal::STEP,
    &traversal::TREE_EACH,
    &typing::ASSERT_TYPE,
    &typing::CONVERT_TO,
    &typing::NEW,
    &typing::TYPE,
    &typing::UNWRAP,
];

/// What Puppet's oldest functions see of an argument. Undef is an empty string, unless it is inside a collection.
fn legacy_argument(value: &Value) -> Value {
    if value.is_undef() { "".into() } else { simplified(value) }
}

/// Patterns, bytes, times, versions and references become text.
fn simplified(value: &Value) -> Value {
    match value {
        Value::Array(items) => Value::array(items.iter().map(simplified)),
        Value::Hash(entries) => Value::hash_of(entries.iter().map(|(key, value)| (simplified(key), simplified(value)))),
        Value::Regex(_) | Value::Binary(_) => values::text(value).into(),
        Value::Rich(_) if Type::Scalar.is_instance(value) => values::text(value).into(),
        _ => Type::of(value).and_then(Reference::to).map_or_else(|| value.clone(), |reference| reference.text().into()),
    }
}

fn is_puppet_8(call: &Call) -> bool {
    call.evaluator.environment().settings().compatibility == kukla_model::settings::Dialect::Eight
}
