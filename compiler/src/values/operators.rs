//! What the language's operators mean for times, versions, URIs and objects.

use std::cmp::Ordering;

use kukla_model::Value;

use super::{Object, Timespan, Timestamp, Uri, Version, VersionRange};
use crate::{Error, Result};

/// An integer or a float, as a float.
pub fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(value) => Some(*value as f64),
        Value::Float(value) => Some(*value),
        _ => None,
    }
}

/// Orders two times or two versions. A time also compares with a number of seconds.
pub fn compare_rich(a: &Value, b: &Value) -> Option<Ordering> {
    fn same<T: Ord + kukla_model::value::Rich>(a: &Value, b: &Value) -> Option<Ordering> {
        Some(a.as_rich::<T>()?.cmp(b.as_rich()?))
    }
    let with_seconds = |time: &Value, seconds: &Value| match (Timespan::within(time)?, seconds) {
        (time, Value::Int(seconds)) => Some(time.whole_seconds().cmp(&i128::from(*seconds))),
        (time, seconds) => time.seconds().partial_cmp(&number(seconds)?),
    };
    same::<Timestamp>(a, b)
        .or_else(|| same::<Timespan>(a, b))
        .or_else(|| Some(a.as_rich::<Version>()?.precedence(b.as_rich()?)))
        .or_else(|| compare_huge(a, b))
        .or_else(|| compare_huge(b, a).map(Ordering::reverse))
        .or_else(|| with_seconds(a, b))
        .or_else(|| with_seconds(b, a).map(Ordering::reverse))
}

fn compare_huge(huge: &Value, other: &Value) -> Option<Ordering> {
    let huge = huge.as_huge_int()?;
    match other {
        Value::Int(_) => Some(Ordering::Greater),
        Value::Float(other) => (huge as f64).partial_cmp(other),
        _ => Some(huge.cmp(&other.as_huge_int()?)),
    }
}

/// One of `+ - * / %`, if an operand is a time or the left one is a URI.
pub fn arithmetic_rich(operator: char, a: &Value, b: &Value) -> Option<Result<Value>> {
    let result = if let Some(uri) = a.as_rich::<Uri>() {
        match (operator, b) {
            ('+', Value::String(text)) => Some(Uri::parse(text).and_then(|other| uri.join(&other)).map(Into::into)),
            ('+', _) => b.as_rich().map(|other| uri.join(other).map(Into::into)),
            _ => None,
        }
    } else {
        Timespan::within(a).or(Timespan::within(b))?;
        time_arithmetic(operator, a, b).map(Ok)
    };
    let refusal = || format!("cannot calculate {} {operator} {}", a.type_name(), b.type_name());
    Some(result.unwrap_or_else(|| Err(Error::new(refusal()))))
}

/// `None` for a combination that has no meaning, a division by zero, or a result out of range.
fn time_arithmetic(operator: char, a: &Value, b: &Value) -> Option<Value> {
    let span = |value: &Value| value.as_rich::<Timespan>().copied().or_else(|| Timespan::from_seconds(value));
    let signed = |span: Timespan| if operator == '-' { -span.nanoseconds() } else { span.nanoseconds() };
    match (operator, a.as_rich::<Timestamp>(), b.as_rich::<Timestamp>()) {
        ('-', Some(a), Some(b)) => Timespan::new(a.nanoseconds() - b.nanoseconds()).map(Into::into),
        ('+' | '-', Some(time), None) => Timestamp::new(time.nanoseconds() + signed(span(b)?)).map(Into::into),
        ('+', None, Some(time)) => Timestamp::new(time.nanoseconds() + span(a)?.nanoseconds()).map(Into::into),
        ('+' | '-', None, None) => Timespan::new(span(a)?.nanoseconds() + signed(span(b)?)).map(Into::into),
        ('*', None, None) if number(a).is_some() => time_arithmetic(operator, b, a),
        (_, None, None) => scale(operator, *a.as_rich()?, b),
        _ => None,
    }
}

fn scale(operator: char, span: Timespan, by: &Value) -> Option<Value> {
    let nanoseconds = span.nanoseconds();
    let floor_div = |a: i128, b: i128| (a * b.signum()).checked_div_euclid(b.abs());
    let scaled = match (operator, by) {
        ('*', Value::Int(factor)) => nanoseconds.checked_mul((*factor).into())?,
        ('*', Value::Float(factor)) => (nanoseconds as f64 * factor) as i128,
        ('/', Value::Int(divisor)) => floor_div(nanoseconds, (*divisor).into())?,
        ('/', Value::Float(divisor)) => (nanoseconds as f64 / divisor).floor() as i128,
        ('/', _) => {
            let ratio = nanoseconds as f64 / by.as_rich::<Timespan>()?.nanoseconds() as f64;
            return ratio.is_finite().then_some(ratio.into());
        }
        ('%', Value::Int(divisor)) => {
            let seconds = span.whole_seconds();
            let divisor = i128::from(*divisor);
            return i64::try_from(seconds - floor_div(seconds, divisor)? * divisor).ok().map(Into::into);
        }
        _ => return None,
    };
    Timespan::new(scaled).map(Into::into)
}

pub fn negate_rich(value: &Value) -> Option<Value> {
    Timespan::new(-value.as_rich::<Timespan>()?.nanoseconds()).map(Into::into)
}

/// Whether a `SemVerRange` includes a version, which may be a string. `None` if `range` is something else.
pub fn range_includes(range: &Value, version: &Value) -> Option<bool> {
    let range = range.as_rich::<VersionRange>()?;
    Some(match version {
        Value::String(text) => Version::parse(text).is_ok_and(|version| range.includes(&version)),
        other => other.as_rich().is_some_and(|version| range.includes(version)),
    })
}

/// What `$value.name` reads, if the value has such an attribute.
pub fn member(value: &Value, name: &str) -> Option<Value> {
    match (value, name) {
        (Value::Deferred(call), "name") => Some(call.name.clone().into()),
        (Value::Deferred(call), "arguments") => Some(call.argument_list().map(Vec::from).into()),
        _ => value.as_rich::<Uri>().map_or_else(|| value.as_rich::<Object>()?.attribute(name), |uri| uri.part(name)),
    }
}
