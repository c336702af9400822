//! Tests of a value's type, most of them older than Puppet's type system.
//!
//! A `validate_*` function only accepts here. What it would refuse goes to Ruby, for the module's own error.

use kukla_model::settings::Strict;
use kukla_ruby::format;

use super::facts::network;
use super::numbers::number;
use super::{decline, regex};
use crate::functions::prelude::*;
use crate::functions::value::spelled_type;
use crate::types::Bounds;

builtins!(
    /// Whether a value is an array.
    #[example("is_array([])", "true")]
    fn is_array(value: &Value) -> bool {
        value.as_array().is_some()
    }

    /// Whether a value is a boolean.
    #[example("is_bool(false)", "true")]
    fn is_bool(value: &Value) -> bool {
        value.as_bool().is_some()
    }

    /// Whether a value is a hash.
    #[example("is_hash({})", "true")]
    fn is_hash(value: &Value) -> bool {
        value.as_hash().is_some()
    }

    /// Whether a value is a string that is not a number as Ruby writes one.
    #[example("is_string('12')", "false")]
    fn is_string(value: NotUndef) -> Result<bool> {
        let Some(text) = value.as_str() else { return Ok(false) };
        let whole = format::to_i(text, 10).ok_or_else(decline)?;
        Ok(text != whole.to_string() && !is_float(&value))
    }

    /// Whether a value is a float, or one as Ruby writes it.
    #[example("is_float('1.5')", "true")]
    fn is_float(value: &Value) -> bool {
        match value {
            Value::String(text) => *text == format::float_to_s(format::to_f(text)),
            other => matches!(other, Value::Float(_)),
        }
    }

    /// Whether a value is an integer, or a decimal one as text.
    #[example("is_integer('012')", "false")]
    fn is_integer(value: &Value) -> Result<bool> {
        Ok(value.as_int().is_some() || is_text_like(value, r"^-?([1-9]\d*|0)$")?)
    }

    /// Whether a value is a number, or a decimal one as text.
    #[example("is_numeric('-1.5')", "true")]
    fn is_numeric(value: &Value) -> Result<bool> {
        Ok(Type::Numeric.is_instance(value) || is_text_like(value, r"^-?([1-9]\d*|0)(\.\d+)?([eE]-?\d+)?$")?)
    }

    /// Whether a path is absolute on Unix or on Windows.
    #[example("is_absolute_path('C:/a')", "true")]
    fn is_absolute_path(path: &str) -> Result<bool> {
        const POSIX_OR_WINDOWS: &str = r"^(/|[A-Za-z]:[\\/]|[\\/]{2}[^\\/]+[\\/][^\\/])";
        Ok(path.starts_with('/') || regex(POSIX_OR_WINDOWS)?.is_match(path)?)
    }

    /// Whether a value is of a type.
    #[example("is_a(1, Numeric)", "true")]
    fn is_a(value: &Value, r#type: &Type) -> bool {
        r#type.is_instance(value)
    }

    /// The most exact type of a value.
    #[example("type_of(1)", "Integer[1, 1]")]
    fn type_of(value: Data) -> Type {
        Type::infer(&value)
    }

    /// Fails unless all its arguments are arrays.
    #[example("validate_array([])", "undef")]
    fn validate_array(_values: Rest<&[Value], 1>) {}

    /// Fails unless all its arguments are booleans.
    #[example("validate_bool(true)", "undef")]
    fn validate_bool(_values: Rest<bool, 1>) {}

    /// Fails unless all its arguments are hashes.
    #[example("validate_hash({})", "undef")]
    fn validate_hash(_values: Rest<&Hash, 1>) {}

    /// Fails unless all its arguments are strings or undef.
    #[example("validate_string('a', undef)", "undef")]
    fn validate_string(_values: Rest<Optional<&str>, 1>) {}

    /// Fails unless all the paths are absolute.
    #[example("validate_absolute_path('/a', ['/b'])", "undef")]
    fn validate_absolute_path(paths: Rest<OneOrMany<&str>, 1>) -> Result<()> {
        accept_all(paths.each().flat_map(|paths| paths.each()), is_absolute_path)
    }

    /// Fails unless all its arguments are IP addresses or networks.
    #[example("validate_ip_address('::1')", "undef")]
    fn validate_ip_address(addresses: Rest<&str, 1>) -> Result<()> {
        accept_all(addresses.each(), |text| Ok(network(text)?.is_some()))
    }

    /// Fails unless a text matches one of some regexes.
    #[example("validate_re('on', ['^on$', '^off$'])", "undef")]
    fn validate_re(text: &str, patterns: OneOrMany<&str>, _message: Option<&Value>) -> Result<()> {
        for pattern in patterns.each() {
            if regex(pattern)?.is_match(text)? {
                return Ok(());
            }
        }
        Err(decline())
    }

    /// Fails unless a value, or each item of it, is an integer within bounds.
    #[example("validate_integer('12', 20, 10)", "undef")]
    fn validate_integer(value: &Value, most: Option<Optional<i64>>, least: Option<i64>) -> Result<()> {
        let read = |value: &Value| value.as_int().or_else(|| format::parse_integer(value.as_str()?, None));
        accept_within(value, most.map(|most| most.0), least, read)
    }

    /// Fails unless a value, or each item of it, is a number within bounds.
    #[example("validate_numeric('1.5', 2)", "undef")]
    fn validate_numeric(value: &Value, most: Option<Optional<Numeric>>, least: Option<Numeric>) -> Result<()> {
        let most = most.map(|most| most.0.as_deref().and_then(number));
        accept_within(value, most, least.as_deref().and_then(number), number)
    }

    /// Fails unless the length of a text, or of each of several, is within bounds.
    #[example("validate_slength('abc', 3)", "undef")]
    fn validate_slength(text: Variant<&str, ArrayOf<&str>>, most: AtLeast<1>, least: Option<AtLeast<0>>) -> Result<()> {
        let length = |text: &Value| Some(text.as_str()?.chars().count() as u64);
        accept_within(&text, Some(Some(most.0)), least.map(|least| least.0), length)
    }

    /// Fails unless a value is of a type or passes an older `validate_*` function.
    #[example("validate_legacy(String, 'validate_string', 'a')", "undef")]
    fn validate_legacy(
        evaluator: &mut Evaluator,
        r#type: Variant<&Type, &str>,
        function: &str,
        value: &Value,
        _more: Rest<&Value>,
    ) -> Result<()> {
        let wanted = spelled_type(evaluator, &r#type).map_err(|_| decline())?;
        let is_known = function.starts_with("validate_") && ALL.iter().any(|builtin| builtin.name == function);
        if is_known && wanted.is_instance(value) { Ok(()) } else { Err(decline()) }
    }

    /// Warns of something deprecated, or fails, as the `strict` setting says.
    #[example("deprecation('old', 'use the new one')", "undef")]
    fn deprecation(evaluator: &mut Evaluator, key: &str, message: &str) -> Result<()> {
        match evaluator.environment().settings().strict {
            Strict::Off => {}
            Strict::Warning => evaluator.warn(message.to_owned()),
            Strict::Error => bail!("deprecation. {key}. {message}"),
        }
        Ok(())
    }
);

instances! {
    NotUndef = Type::NotUndef(None);
}

fn is_text_like(value: &Value, pattern: &str) -> Result<bool> {
    value.as_str().map_or(Ok(false), |text| Ok(regex(pattern)?.is_match(text)?))
}

fn accept_all<T>(values: impl IntoIterator<Item = T>, is_valid: impl Fn(T) -> Result<bool>) -> Result<()> {
    for value in values {
        if !is_valid(value)? {
            return Err(decline());
        }
    }
    Ok(())
}

/// The upper bound may be undef only where a lower one follows it.
fn accept_within<N: PartialOrd + Copy>(
    value: &Value,
    most: Option<Option<N>>,
    least: Option<N>,
    read: fn(&Value) -> Option<N>,
) -> Result<()> {
    if matches!((most, least), (Some(None), None)) {
        return Err(decline());
    }
    let bounds = Bounds::new(least, most.flatten()).map_err(|_| decline())?;
    accept_all(items(value), |item| Ok(read(item).is_some_and(|number| bounds.contains(number))))
}
