//! Tests of a value's type, most of them older than Puppet's type system.
//!
//! A `validate_*` function only accepts here. What it would refuse goes to Ruby, for the module's own error.

use kukla_model::Value;
use kukla_model::settings::Strict;
use kukla_ruby::format;

use super::arrays::items;
use super::facts::network;
use super::numbers::number;
use super::{decline, regex};
use crate::functions::{Builtin, Call, Signatures};
use crate::types::Type;
use crate::{Result, bail};

pub static ALL: &[&Builtin] = &[
    &IS_ARRAY,
    &IS_BOOL,
    &IS_HASH,
    &IS_STRING,
    &IS_FLOAT,
    &IS_INTEGER,
    &IS_NUMERIC,
    &IS_ABSOLUTE_PATH,
    &IS_A,
    &VALIDATE_ARRAY,
    &VALIDATE_BOOL,
    &VALIDATE_HASH,
    &VALIDATE_STRING,
    &VALIDATE_ABSOLUTE_PATH,
    &VALIDATE_IP_ADDRESS,
    &VALIDATE_RE,
    &VALIDATE_INTEGER,
    &VALIDATE_NUMERIC,
    &VALIDATE_LEGACY,
    &DEPRECATION,
    &TYPE_OF,
    &VALIDATE_SLENGTH,
];

static IS_ARRAY: Builtin = Builtin {
    name: "is_array",
    signatures: Signatures::new(&["Any $value"]),
    summary: "Whether a value is an array.",
    example: ("is_array([])", "true"),
    run: |call| Ok(call.value(0).as_array().is_some().into()),
};

static IS_BOOL: Builtin = Builtin {
    name: "is_bool",
    signatures: Signatures::new(&["Any $value"]),
    summary: "Whether a value is a boolean.",
    example: ("is_bool(false)", "true"),
    run: |call| Ok(call.value(0).as_bool().is_some().into()),
};

static IS_HASH: Builtin = Builtin {
    name: "is_hash",
    signatures: Signatures::new(&["Any $value"]),
    summary: "Whether a value is a hash.",
    example: ("is_hash({})", "true"),
    run: |call| Ok(call.value(0).as_hash().is_some().into()),
};

static IS_STRING: Builtin = Builtin {
    name: "is_string",
    signatures: Signatures::new(&["NotUndef $value"]),
    summary: "Whether a value is a string that is not a number as Ruby writes one.",
    example: ("is_string('12')", "false"),
    run: |call| {
        let Some(text) = call.value(0).as_str() else { return Ok(false.into()) };
        let whole = format::to_i(text, 10).ok_or_else(decline)?;
        Ok((text != whole.to_string() && text != format::float_to_s(format::to_f(text))).into())
    },
};

static IS_FLOAT: Builtin = Builtin {
    name: "is_float",
    signatures: Signatures::new(&["Any $value"]),
    summary: "Whether a value is a float, or one as Ruby writes it.",
    example: ("is_float('1.5')", "true"),
    run: |call| {
        Ok(match call.value(0) {
            Value::String(text) => (*text == format::float_to_s(format::to_f(text))).into(),
            other => matches!(other, Value::Float(_)).into(),
        })
    },
};

static IS_INTEGER: Builtin = Builtin {
    name: "is_integer",
    signatures: Signatures::new(&["Any $value"]),
    summary: "Whether a value is an integer, or a decimal one as text.",
    example: ("is_integer('012')", "false"),
    run: |call| Ok((call.value(0).as_int().is_some() || is_text_like(call.value(0), r"^-?([1-9]\d*|0)$")?).into()),
};

static IS_NUMERIC: Builtin = Builtin {
    name: "is_numeric",
    signatures: Signatures::new(&["Any $value"]),
    summary: "Whether a value is a number, or a decimal one as text.",
    example: ("is_numeric('-1.5')", "true"),
    run: |call| {
        let is_number = matches!(call.value(0), Value::Int(_) | Value::Float(_));
        Ok((is_number || is_text_like(call.value(0), r"^-?([1-9]\d*|0)(\.\d+)?([eE]-?\d+)?$")?).into())
    },
};

static IS_ABSOLUTE_PATH: Builtin = Builtin {
    name: "is_absolute_path",
    signatures: Signatures::new(&["String $path"]),
    summary: "Whether a path is absolute on Unix or on Windows.",
    example: ("is_absolute_path('C:/a')", "true"),
    run: |call| Ok(is_absolute(call.value(0))?.into()),
};

static IS_A: Builtin = Builtin {
    name: "is_a",
    signatures: Signatures::new(&["Any $value, Type $type"]),
    summary: "Whether a value is of a type.",
    example: ("is_a(1, Numeric)", "true"),
    run: |call| Ok(Type::of(call.value(1)).is_some_and(|wanted| wanted.is_instance(call.value(0))).into()),
};

static TYPE_OF: Builtin = Builtin {
    name: "type_of",
    signatures: Signatures::new(&["Data $value"]),
    summary: "The most exact type of a value.",
    example: ("type_of(1)", "Integer[1, 1]"),
    run: |call| Ok(Type::infer(call.value(0)).into()),
};

static VALIDATE_ARRAY: Builtin = Builtin {
    name: "validate_array",
    signatures: Signatures::new(&["Array $value, Array *$more"]),
    summary: "Fails unless all its arguments are arrays.",
    example: ("validate_array([])", "undef"),
    run: |_| Ok(Value::Undef),
};

static VALIDATE_BOOL: Builtin = Builtin {
    name: "validate_bool",
    signatures: Signatures::new(&["Boolean $value, Boolean *$more"]),
    summary: "Fails unless all its arguments are booleans.",
    example: ("validate_bool(true)", "undef"),
    run: |_| Ok(Value::Undef),
};

static VALIDATE_HASH: Builtin = Builtin {
    name: "validate_hash",
    signatures: Signatures::new(&["Hash $value, Hash *$more"]),
    summary: "Fails unless all its arguments are hashes.",
    example: ("validate_hash({})", "undef"),
    run: |_| Ok(Value::Undef),
};

static VALIDATE_STRING: Builtin = Builtin {
    name: "validate_string",
    signatures: Signatures::new(&["Optional[String] $value, Optional[String] *$more"]),
    summary: "Fails unless all its arguments are strings or undef.",
    example: ("validate_string('a', undef)", "undef"),
    run: |_| Ok(Value::Undef),
};

static VALIDATE_ABSOLUTE_PATH: Builtin = Builtin {
    name: "validate_absolute_path",
    signatures: Signatures::new(&["Any $path, Any *$more"]),
    summary: "Fails unless all the paths are absolute.",
    example: ("validate_absolute_path('/a', ['/b'])", "undef"),
    run: |call| accept_all(call.rest(0).iter().flat_map(items), is_absolute),
};

static VALIDATE_IP_ADDRESS: Builtin = Builtin {
    name: "validate_ip_address",
    signatures: Signatures::new(&["String $address, String *$more"]),
    summary: "Fails unless all its arguments are IP addresses or networks.",
    example: ("validate_ip_address('::1')", "undef"),
    run: |call| accept_all(call.rest(0), |text| Ok(network(text.as_str().unwrap_or_default())?.is_some())),
};

static VALIDATE_RE: Builtin = Builtin {
    name: "validate_re",
    signatures: Signatures::new(&["String $text, Variant[String, Array[String]] $patterns, Any $message?"]),
    summary: "Fails unless a text matches one of some regexes.",
    example: ("validate_re('on', ['^on$', '^off$'])", "undef"),
    run: |call| {
        for pattern in items(call.value(1)).iter().filter_map(Value::as_str) {
            if is_text_like(call.value(0), pattern)? {
                return Ok(Value::Undef);
            }
        }
        Err(decline())
    },
};

static VALIDATE_INTEGER: Builtin = Builtin {
    name: "validate_integer",
    signatures: Signatures::new(&["Any $value, Optional[Integer] $most?, Integer $least?"]),
    summary: "Fails unless a value, or each item of it, is an integer within bounds.",
    example: ("validate_integer('12', 20, 10)", "undef"),
    run: |call| {
        accept_within(call, |value| {
            value.as_int().or_else(|| format::parse_integer(value.as_str()?, None)).map(|n| n as f64)
        })
    },
};

static VALIDATE_NUMERIC: Builtin = Builtin {
    name: "validate_numeric",
    signatures: Signatures::new(&["Any $value, Optional[Numeric] $most?, Numeric $least?"]),
    summary: "Fails unless a value, or each item of it, is a number within bounds.",
    example: ("validate_numeric('1.5', 2)", "undef"),
    run: |call| accept_within(call, number),
};

static VALIDATE_SLENGTH: Builtin = Builtin {
    name: "validate_slength",
    signatures: Signatures::new(&["Variant[String, Array[String]] $text, Integer[1] $most, Integer[0] $least?"]),
    summary: "Fails unless the length of a text, or of each of several, is within bounds.",
    example: ("validate_slength('abc', 3)", "undef"),
    run: |call| accept_within(call, |text| Some(text.as_str()?.chars().count() as f64)),
};

static VALIDATE_LEGACY: Builtin = Builtin {
    name: "validate_legacy",
    signatures: Signatures::new(&["Variant[Type, String] $type, String $function, Any $value, Any *$more"]),
    summary: "Fails unless a value is of a type or passes an older `validate_*` function.",
    example: ("validate_legacy(String, 'validate_string', 'a')", "undef"),
    run: |call| {
        let wanted = match call.value(0).clone() {
            Value::String(text) => call.evaluator.parse_type(&text).map_err(|_| decline())?,
            other => Type::of(&other).ok_or_else(decline)?.clone(),
        };
        let function = call.str(1)?;
        let is_known = function.starts_with("validate_") && ALL.iter().any(|builtin| builtin.name == function);
        if is_known && wanted.is_instance(call.value(2)) { Ok(Value::Undef) } else { Err(decline()) }
    },
};

static DEPRECATION: Builtin = Builtin {
    name: "deprecation",
    signatures: Signatures::new(&["String $key, String $message"]),
    summary: "Warns of something deprecated, or fails, as the `strict` setting says.",
    example: ("deprecation('old', 'use the new one')", "undef"),
    run: |call| {
        match call.evaluator.environment().settings().strict {
            Strict::Off => {}
            Strict::Warning => call.evaluator.warn(call.str(1)?.to_owned()),
            Strict::Error => bail!("deprecation. {}. {}", call.str(0)?, call.str(1)?),
        }
        Ok(Value::Undef)
    },
};

fn is_text_like(value: &Value, pattern: &str) -> Result<bool> {
    value.as_str().map_or(Ok(false), |text| Ok(regex(pattern)?.is_match(text)?))
}

fn is_absolute(path: &Value) -> Result<bool> {
    const POSIX_OR_WINDOWS: &str = r"^(/|[A-Za-z]:[\\/]|[\\/]{2}[^\\/]+[\\/][^\\/])";
    Ok(path.as_str().is_some_and(|path| path.starts_with('/')) || is_text_like(path, POSIX_OR_WINDOWS)?)
}

fn accept_all<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    is_valid: impl Fn(&Value) -> Result<bool>,
) -> Result<Value> {
    for value in values {
        if !is_valid(value)? {
            return Err(decline());
        }
    }
    Ok(Value::Undef)
}

fn accept_within(call: &Call, read: fn(&Value) -> Option<f64>) -> Result<Value> {
    let bounds = number(call.value(2)).unwrap_or(f64::MIN)..=number(call.value(1)).unwrap_or(f64::MAX);
    if bounds.is_empty() || matches!(call.rest(1), [Value::Undef]) {
        return Err(decline());
    }
    accept_all(items(call.value(0)), |value| Ok(read(value).is_some_and(|number| bounds.contains(&number))))
}
