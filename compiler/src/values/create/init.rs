//! What `Init[T]` matches: whatever has the form of arguments for `T.new`, even if the conversion would then fail.

use kukla_model::Value;
use kukla_model::regex::Regex;

use crate::values::types::Type;

const INTEGER: &str = r"\A[+-]?\s*(?:\d+|0[xX]\h+|0[bB][01]+)\z";
const NUMBER: &str = r"\A[+-]?\s*(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]-?\d+)?|0[xX]\h+|0[0-7]+|0[bB][01]+)\z";

pub fn can_initialize(target: &Type, value: &Value, further: &[Value]) -> bool {
    let takes = |arguments: &[Value]| has_form(target, arguments);
    target.is_instance(value)
        || takes(&[std::slice::from_ref(value), further].concat())
        || (further.is_empty() && value.as_array().is_some_and(takes))
}

fn has_form(target: &Type, arguments: &[Value]) -> bool {
    let fits = |pattern, text| Regex::cached(pattern).and_then(|regex| regex.is_match(text)).unwrap_or(false);
    let with_first = |first: Value| super::create(target, &[&[first], &arguments[1..]].concat()).is_ok();
    match (target.resolved(), arguments) {
        (Type::Integer(_), [Value::String(text), ..]) => fits(INTEGER, text) && with_first(0.into()),
        (Type::Float(_) | Type::Numeric, [Value::String(text), ..]) => fits(NUMBER, text) && with_first(0.into()),
        (Type::Integer(_), [Value::Float(_), ..]) => with_first(0.into()),
        (Type::Regexp(_) | Type::Binary, [Value::String(_), ..]) => with_first("".into()),
        (Type::Uri(_) | Type::SemVerRange, [Value::String(text)]) => !text.is_empty(),
        (Type::Timestamp(_) | Type::Timespan(_), _) => {
            has_time_form(target, &super::positional(arguments, &["string", "format", "timezone"]))
        }
        (Type::Hash(..) | Type::Struct(_), [_]) | (Type::String(_), [_] | [_, Value::String(_) | Value::Hash(_)]) => {
            true
        }
        _ => super::create(target, arguments).is_ok(),
    }
}

fn has_time_form(target: &Type, arguments: &[Value]) -> bool {
    let is_format = |format: &Value| {
        *format == Value::Default || format.flattened().all(|one| one.as_str().is_some_and(|text| text.len() > 1))
    };
    match (target.resolved(), arguments) {
        (_, [Value::Int(_) | Value::Float(_)]) => true,
        (_, [Value::String(text)]) => !text.is_empty(),
        (_, [Value::String(text), format]) | (Type::Timestamp(_), [Value::String(text), format, Value::String(_)]) => {
            !text.is_empty() && is_format(format)
        }
        _ => super::create(target, arguments).is_ok(),
    }
}
