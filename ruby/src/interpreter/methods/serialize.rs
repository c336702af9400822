//! JSON, YAML and shell words.

use itertools::Itertools;
use kukla_model::Value;

use super::{Call, Rows};
use crate::format::{self, JsonLayout, YamlLayout};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;
use crate::undef;

pub const OBJECT: Rows =
    &[("to_json to_pson", 0, |c| json(c, c.this, JsonLayout::COMPACT)), ("to_yaml", 1, |c| yaml(c, c.this, 0))];

pub const STRING: Rows = &[("shellescape", 0, |c| c.give(shell_word(c, &c.text()?)))];

pub const ARRAY: Rows = &[("shelljoin", 0, |c| shell_words(c, c.items()?))];

pub const FUNCTIONS: Rows = &[
    ("JSON.generate", 2, |c| json(c, c.argument(0)?, JsonLayout::COMPACT)),
    ("JSON.dump", 1, |c| json(c, c.argument(0)?, JsonLayout::COMPACT)),
    ("JSON.pretty_generate", 2, |c| json(c, c.argument(0)?, JsonLayout::PRETTY)),
    ("JSON.parse", 1, |c| {
        let parsed = serde_json::from_str(&c.str(0)?).ok().filter(is_read_alike);
        let parsed = c.sure(parsed)?;
        Ok(c.vm.import(&if c.vm.is_puppet_3() { undef::from_ruby(&parsed) } else { parsed }, false))
    }),
    ("YAML.dump", 2, |c| yaml(c, c.argument(0)?, 1)),
    ("Shellwords.escape Shellwords.shellescape", 1, |c| c.give(shell_word(c, &c.vm.text(c.argument(0)?)?))),
    ("Shellwords.join Shellwords.shelljoin", 1, |c| shell_words(c, c.list(0)?)),
];

fn json<'a>(c: &Call<'a, '_>, value: Val<'a>, layout: JsonLayout<'_>) -> Outcome<'a> {
    let [indent] = c.options(1, ["indent"])?;
    let indent = indent.map_or(Ok(layout.indent.into()), |indent| c.as_str(indent))?;
    c.give(format::to_json(&c.vm.data(value)?, JsonLayout { indent: &indent, ..layout })?)
}

fn yaml<'a>(c: &Call<'a, '_>, value: Val<'a>, options_at: usize) -> Outcome<'a> {
    let number = |option: Option<Val<'a>>| {
        option.map(|given| c.sure(c.as_int(given)?.try_into().ok().filter(|&number| number >= -1))).transpose()
    };
    let [line_width, indentation] = c.options(options_at, ["line_width", "indentation"])?.map(number);
    c.give(format::to_yaml(&c.vm.data(value)?, YamlLayout { line_width: line_width?, indentation: indentation? })?)
}

/// A huge integer and `-0` arrive here as floats, and in Ruby as integers.
fn is_read_alike(value: &Value) -> bool {
    match value {
        Value::Float(number) => number.abs() < 9e18 && number.to_bits() != (-0f64).to_bits(),
        Value::Array(items) => items.iter().all(is_read_alike),
        Value::Hash(entries) => entries.values().all(is_read_alike),
        Value::Rich(_) => false,
        _ => true,
    }
}

fn shell_word(call: &Call<'_, '_>, text: &str) -> String {
    let plain = if call.vm.is_puppet_3() { "_-.,:/@" } else { "_-.,:+/@" };
    let mut word = String::from(if text.is_empty() { "''" } else { "" });
    for c in text.chars() {
        match c {
            '\n' => word.push_str("'\n'"),
            _ if c.is_ascii_alphanumeric() || plain.contains(c) => word.push(c),
            _ => word.extend(['\\', c]),
        }
    }
    word
}

fn shell_words<'a>(c: &Call<'a, '_>, items: Vec<Val<'a>>) -> Outcome<'a> {
    let words: Vec<_> = items.into_iter().map(|item| c.vm.text(item).map(|text| shell_word(c, &text))).try_collect()?;
    c.give(words.join(" "))
}
