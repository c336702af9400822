//! `scanf`. Each piece of the format becomes a regular expression that is tried at the start of what is left.

use kukla_model::regex::Regex;
use kukla_ruby::format;

use crate::functions::prelude::*;

builtins!(
    /// Reads values from a string by a format, as C's `scanf` does, as far as the string fits it.
    #[example("scanf('web-01', '%[a-z]-%s')", "['web', '01']")]
    fn scanf(evaluator: &mut Evaluator, text: &str, format: &str, then: Option<Lambda<1>>) -> Result<Value> {
        through(evaluator, then.as_deref(), scan(text, format)?.into())
    }
);

const PIECE: &str = r"(\s*)%(\*?)(\d*)(\[\[:\w+:\]\]|\[[^\]]*\]|[%diuXxofFeEgGscaA])|[^%\s]+";
const FLOAT: &str = r"[-+]?(?:\d+(?![\d.])|\d*\.\d*(?:[eE][-+]?\d+)?)";

fn scan(mut text: &str, format: &str) -> Result<Vec<Value>> {
    let pieces = Regex::cached(PIECE)?;
    let mut values = Vec::new();
    for groups in pieces.matches(format) {
        let groups = groups?;
        let group =
            |index: usize| groups.get(index).cloned().flatten().and_then(|range| format.get(range)).unwrap_or("");
        let conversion = group(4);
        let width = group(3).parse().ok();
        if !conversion.starts_with('[') && (conversion != "c" || !group(1).is_empty()) {
            text = text.trim_ascii_start();
        }
        let pattern = if conversion.is_empty() { format::regexp_escape(group(0)) } else { pattern(conversion, width) };
        let Some(length) = match_length(&pattern, text, width)? else { break };
        let (field, rest) = text.split_at(length);
        if group(2).is_empty() && !matches!(conversion, "" | "%") {
            values
                .push(convert(conversion, field).ok_or_else(|| Error::new("`scanf` read a number that is too large"))?);
        }
        text = rest;
    }
    Ok(values)
}

fn pattern(conversion: &str, width: Option<usize>) -> String {
    match conversion {
        "i" if width.is_some() => r"[-+]?(?:0[0-7]+|0[Xx]\h+|[1-9]\d*)|\d".into(),
        "i" => r"[-+]?(?:0[0-7]+|0[Xx]\h+|[1-9]\d*)".into(),
        "d" | "u" => r"[-+]?\d+".into(),
        "x" | "X" => r"[-+]?(?:0[Xx])?\h+".into(),
        "o" => "[-+]?[0-7]+".into(),
        "s" => r"\S+".into(),
        "c" => if width.is_some() { ".+" } else { "." }.into(),
        "%" => "%".into(),
        set if set.starts_with('[') => format!("{set}+"),
        _ if width.is_some() => format!(r"(?={FLOAT})\S+"),
        _ => FLOAT.into(),
    }
}

fn match_length(pattern: &str, text: &str, width: Option<usize>) -> Result<Option<usize>> {
    let end = width.and_then(|width| text.char_indices().nth(width)).map_or(text.len(), |(end, _)| end);
    let groups = Regex::cached(&format!(r"\A(?m:{pattern})"))?.captures_at(text.split_at(end).0, 0)?;
    Ok(groups.and_then(|groups| Some(groups.into_iter().next()??.end)))
}

fn convert(conversion: &str, field: &str) -> Option<Value> {
    match conversion {
        "i" => format::parse_integer(field, None).map(Into::into),
        "d" | "u" => format::to_i(field, 10).map(Into::into),
        "x" | "X" => format::to_i(field, 16).map(Into::into),
        "o" => format::to_i(field, 8).map(Into::into),
        _ if conversion.starts_with(['s', 'c', '[']) => Some(field.into()),
        _ => Some(format::to_f(field).into()),
    }
}
