//! Functions on strings.

use std::sync::Arc;

use itertools::Itertools;
use kukla_model::value::RawText;
use kukla_ruby::format;

use super::legacy_argument;
use crate::functions::prelude::*;
use crate::values::{self, Timespan, Timestamp};

builtins!(
    /// Puts a string, or every string in an array or hash, in upper case.
    #[example("upcase(['a', { 'b' => 'é' }])", "['A', { 'B' => 'É' }]")]
    fn upcase(text: Nested) -> Result<Value> {
        nested_strings(&text, str::to_uppercase)
    }

    /// Puts a string, or every string in an array or hash, in lower case.
    #[example("downcase('RedHat')", "'redhat'")]
    fn downcase(text: Nested) -> Result<Value> {
        nested_strings(&text, format::downcase)
    }

    /// Puts the first letter in upper case and the rest in lower case.
    #[example("capitalize('hELLO world')", "'Hello world'")]
    fn capitalize(text: Texts) -> Result<Value> {
        each_string(&text, |text| format::capitalize(text).into())
    }

    /// Capitalises the words between underscores and joins them.
    #[example("camelcase('max_open_files')", "'MaxOpenFiles'")]
    fn camelcase(text: Texts) -> Result<Value> {
        each_string(&text, |text| text.split('_').map(format::capitalize).collect::<String>().into())
    }

    /// Removes one line end from the end.
    #[example(r#"chomp("line\r\n")"#, "'line'")]
    fn chomp(text: Texts) -> Result<Value> {
        each_string(&text, |text| format::chomp(text).into())
    }

    /// Removes the last character, counting CR LF as one.
    #[example("chop('/srv/')", "'/srv'")]
    fn chop(text: Texts) -> Result<Value> {
        each_string(&text, |text| format::chop(text).into())
    }

    /// Removes white space from both ends.
    #[example("strip([' a ', 'b '])", "['a', 'b']")]
    fn strip(text: Texts) -> Result<Value> {
        each_string(&text, |text| format::strip(text).into())
    }

    /// Removes white space from the start.
    #[example("lstrip(' a ')", "'a '")]
    fn lstrip(text: Texts) -> Result<Value> {
        each_string(&text, |text| format::lstrip(text).into())
    }

    /// Removes white space from the end.
    #[example("rstrip(' a ')", "' a'")]
    fn rstrip(text: Texts) -> Result<Value> {
        each_string(&text, |text| format::rstrip(text).into())
    }

    /// Joins the items of an array, and of the arrays in it, into one string.
    #[example("['a', [1, true]].join('-')", "'a-1-true'")]
    fn join(items: &[Value], separator: Option<&str>) -> Result<String> {
        joined(items, separator.unwrap_or_default())
    }

    /// Formats values as Ruby's `sprintf` does; `%<name>s` takes its value from a hash.
    #[example("sprintf('%-4s%05.1f', 'ab', 2.5)", "'ab  002.5'")]
    fn sprintf(format: Optional<&str>, values: Rest<&Value>) -> Result<String> {
        Ok(format::sprintf(format.0.unwrap_or_default(), &values.iter().map(legacy_argument).collect_vec())?)
    }

    /// Quotes each word for a Bourne shell, and joins the words with spaces.
    #[example("shellquote('echo', ['a b', '$HOME'])", r#"'echo "a b" \'$HOME\''"#)]
    fn shellquote(words: Rest<&Value>) -> Result<String> {
        shell_words(&words.iter().map(legacy_argument).collect_vec())
    }

    /// Formats a time, a length of time or, given neither, the present time.
    #[example("Timestamp('2024-03-01T23:30:00').strftime('%F %R', '+02:00')", "'2024-03-02 01:30'")]
    fn strftime(time: &Timestamp, format: &str, timezone: Option<&str>) -> Result<String> {
        time.format(format, timezone)
    }

    #[overload]
    fn strftime_span(span: &Timespan, format: &str) -> Result<String> {
        span.format(format)
    }

    #[overload]
    fn strftime_now(format: &str, timezone: Option<&str>) -> Result<String> {
        Timestamp::now().format(format, timezone)
    }
);

type Nested<'a> = Variant<'a, &'a str, Numeric<'a>, &'a [Value], &'a Hash>;

instances! {
    Texts = {
        let text = Type::variant([Type::STRING, Type::Numeric]);
        Type::variant([text.clone(), Type::Iterable(Some(Arc::new(text)))])
    };
}

/// Changes a string, or each string in a list.
fn each_string(texts: &Value, change: fn(&str) -> Value) -> Result<Value> {
    let one = |value: Value| match value.as_rich::<RawText>() {
        Some(raw) => change(&raw.to_string()),
        None => value.as_str().map(change).unwrap_or(value),
    };
    let is_one = matches!(texts, Value::String(_) | Value::Int(_));
    Ok(match if is_one { None } else { values::iterate(texts) } {
        Some(items) => Value::array(items.into_vec()?.into_iter().map(one)),
        None => one(texts.clone()),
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
            changed.collect::<Result<Hash>>()?.into()
        }
        other => bail!("cannot change the case of {}", other.type_name()),
    })
}

/// Ruby's `Array#join`.
pub fn joined(items: &[Value], separator: &str) -> Result<String> {
    let mut out = String::new();
    for (index, item) in items.iter().enumerate() {
        out += if index > 0 { separator } else { "" };
        match item {
            Value::Array(items) => out += &joined(items, separator)?,
            other => out += &format::to_s(other),
        }
        values::limits::check_string(out.len())?;
    }
    Ok(out)
}

pub fn shell_words(words: &[Value]) -> Result<String> {
    let words = words.iter().flat_map(Value::flattened).map(|word| match word {
        Value::String(word) => Ok(shell_word(word)),
        other => bail!("`shellquote` takes strings, not {}", other.type_name()),
    });
    Ok(words.collect::<Result<Vec<_>>>()?.join(" "))
}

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
