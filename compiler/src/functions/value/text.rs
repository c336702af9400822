//! Functions on strings.

use itertools::Itertools;
use kukla_model::Value;
use kukla_ruby::format;

use super::legacy_argument;
use crate::functions::{Builtin, Call, Signatures};
use crate::{Result, bail, values};

const ONE_OR_MANY: &[&str] = &["Variant[String, Numeric] $text", "Iterable[Variant[String, Numeric]] $texts"];
const NESTED: &[&str] = &["Variant[String, Numeric, Array, Hash] $text"];

/// Changes a string, or each string in a list.
fn each_string(call: &mut Call, change: fn(&str) -> Value) -> Result<Value> {
    let one = |value: Value| value.as_str().map(change).unwrap_or(value);
    Ok(match call.value(0) {
        Value::String(_) | Value::Int(_) | Value::Float(_) => one(call.take(0)),
        _ => Value::array(call.items(0)?.into_vec()?.into_iter().map(one)),
    })
}

/// Changes the strings at any depth, keys too.
fn nested_strings(value: &Value, change: fn(&str) -> String) -> Result<Value> {
    Ok(match value {
        Value::String(text) => change(text).into(),
        Value::Int(_) | Value::Float(_) => value.clone(),
        Value::Array(items) => {
            items.iter().map(|item| nested_strings(item, change)).collect::<Result<Vec<_>>>()?.into()
        }
        Value::Hash(entries) => {
            let changed = entries.iter().map(|(k, v)| Ok((nested_strings(k, change)?, nested_strings(v, change)?)));
            changed.collect::<Result<kukla_model::Hash>>()?.into()
        }
        other => bail!("cannot change the case of {}", other.type_name()),
    })
}

pub(super) static UPCASE: Builtin = Builtin {
    name: "upcase",
    signatures: Signatures::new(NESTED),
    summary: "Puts a string, or every string in an array or hash, in upper case.",
    example: ("upcase(['a', { 'b' => 'é' }])", "['A', { 'B' => 'É' }]"),
    run: |call| nested_strings(call.value(0), str::to_uppercase),
};

pub(super) static DOWNCASE: Builtin = Builtin {
    name: "downcase",
    signatures: Signatures::new(NESTED),
    summary: "Puts a string, or every string in an array or hash, in lower case.",
    example: ("downcase('RedHat')", "'redhat'"),
    run: |call| nested_strings(call.value(0), format::downcase),
};

pub(super) static CAPITALIZE: Builtin = Builtin {
    name: "capitalize",
    signatures: Signatures::new(ONE_OR_MANY),
    summary: "Puts the first letter in upper case and the rest in lower case.",
    example: ("capitalize('hELLO world')", "'Hello world'"),
    run: |call| each_string(call, |text| format::capitalize(text).into()),
};

pub(super) static CAMELCASE: Builtin = Builtin {
    name: "camelcase",
    signatures: Signatures::new(ONE_OR_MANY),
    summary: "Capitalises the words between underscores and joins them.",
    example: ("camelcase('max_open_files')", "'MaxOpenFiles'"),
    run: |call| each_string(call, |text| text.split('_').map(format::capitalize).collect::<String>().into()),
};

pub(super) static CHOMP: Builtin = Builtin {
    name: "chomp",
    signatures: Signatures::new(ONE_OR_MANY),
    summary: "Removes one line end from the end.",
    example: (r#"chomp("line\r\n")"#, "'line'"),
    run: |call| each_string(call, |text| format::chomp(text).into()),
};

pub(super) static CHOP: Builtin = Builtin {
    name: "chop",
    signatures: Signatures::new(ONE_OR_MANY),
    summary: "Removes the last character, counting CR LF as one.",
    example: ("chop('/srv/')", "'/srv'"),
    run: |call| each_string(call, |text| format::chop(text).into()),
};

pub(super) static STRIP: Builtin = Builtin {
    name: "strip",
    signatures: Signatures::new(ONE_OR_MANY),
    summary: "Removes white space from both ends.",
    example: ("strip([' a ', 'b '])", "['a', 'b']"),
    run: |call| each_string(call, |text| format::strip(text).into()),
};

pub(super) static LSTRIP: Builtin = Builtin {
    name: "lstrip",
    signatures: Signatures::new(ONE_OR_MANY),
    summary: "Removes white space from the start.",
    example: ("lstrip(' a ')", "'a '"),
    run: |call| each_string(call, |text| format::lstrip(text).into()),
};

pub(super) static RSTRIP: Builtin = Builtin {
    name: "rstrip",
    signatures: Signatures::new(ONE_OR_MANY),
    summary: "Removes white space from the end.",
    example: ("rstrip(' a ')", "' a'"),
    run: |call| each_string(call, |text| format::rstrip(text).into()),
};

pub(super) static JOIN: Builtin = Builtin {
    name: "join",
    signatures: Signatures::new(&["Array $items, String $separator?"]),
    summary: "Joins the items of an array, and of the arrays in it, into one string.",
    example: ("['a', [1, true]].join('-')", "'a-1-true'"),
    run: |call| Ok(joined(call.array(0)?, call.value(1).as_str().unwrap_or_default())?.into()),
};

/// Ruby's `Array#join`.
pub(super) fn joined(items: &[Value], separator: &str) -> Result<String> {
    let mut out = String::new();
    for (index, item) in items.iter().enumerate() {
        out += if index > 0 { separator } else { "" };
        match item {
            Value::Array(items) => out += &joined(items, separator)?,
            other => out += &format::to_s(other),
        }
        crate::values::limits::check_string(out.len())?;
    }
    Ok(out)
}

pub(super) static SPRINTF: Builtin = Builtin {
    name: "sprintf",
    signatures: Signatures::new(&["Optional[String] $format, Any *$values"]),
    summary: "Formats values as Ruby's `sprintf` does; `%<name>s` takes its value from a hash.",
    example: ("sprintf('%-4s%05.1f', 'ab', 2.5)", "'ab  002.5'"),
    run: |call| {
        let arguments = call.rest(1).iter().map(legacy_argument).collect_vec();
        Ok(format::sprintf(call.value(0).as_str().unwrap_or_default(), &arguments)?.into())
    },
};

pub(super) static SHELLQUOTE: Builtin = Builtin {
    name: "shellquote",
    signatures: Signatures::new(&["Any *$words"]),
    summary: "Quotes each word for a Bourne shell, and joins the words with spaces.",
    example: ("shellquote('echo', ['a b', '$HOME'])", r#"'echo "a b" \'$HOME\''"#),
    run: |call| {
        let arguments = call.arguments.iter().map(legacy_argument).collect_vec();
        let words = arguments.iter().flat_map(Value::flattened).map(|word| match word {
            Value::String(word) => Ok(shell_word(word)),
            other => bail!("`shellquote` takes strings, not {}", other.type_name()),
        });
        Ok(words.collect::<Result<Vec<_>>>()?.join(" ").into())
    },
};

fn shell_word(word: &str) -> String {
    const SPECIAL_IN_DOUBLE_QUOTES: [char; 5] = ['!', '"', '`', '$', '\\'];
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "@%_+=:,./-".contains(c)) {
        return word.into();
    }
    if word.contains(SPECIAL_IN_DOUBLE_QUOTES) && !word.contains('\'') {
        return format!("'{word}'");
    }
    let escaped =
        word.chars().flat_map(|c| SPECIAL_IN_DOUBLE_QUOTES.contains(&c).then_some('\\').into_iter().chain([c]));
    format!("\"{}\"", escaped.collect::<String>())
}

pub(super) static STRFTIME: Builtin = Builtin {
    name: "strftime",
    signatures: Signatures::new(&[
        "Timestamp $time, String $format, String $timezone?",
        "Timespan $span, String $format",
        "String $format, String $timezone?",
    ]),
    summary: "Formats a time, a length of time or, given neither, the present time.",
    example: ("Timestamp('2024-03-01T23:30:00').strftime('%F %R', '+02:00')", "'2024-03-02 01:30'"),
    run: |call| {
        let text = match (call.value(0).as_rich::<values::Timestamp>(), call.value(0).as_rich::<values::Timespan>()) {
            (Some(time), _) => time.format(call.str(1)?, call.value(2).as_str()),
            (_, Some(span)) => span.format(call.str(1)?),
            _ => values::Timestamp::now().format(call.str(0)?, call.value(1).as_str()),
        };
        Ok(text?.into())
    },
};
