//! JSON. A text that does not parse is left to Ruby, for its own error.

use kukla_model::Value;
use kukla_model::settings::Dialect;

use super::{Call, Rows, files};
use crate::format::{self, JsonLayout, Symbol};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

/// The default `max_nesting` of Ruby's parser.
const DEPTH_LIMIT: usize = 100;

pub const OBJECT: Rows = &[("to_json to_pson", 0, |c| generate(c, c.this, JsonLayout::COMPACT))];

pub const FUNCTIONS: Rows = &[
    ("JSON.generate", 2, |c| generate(c, c.argument(0)?, JsonLayout::COMPACT)),
    ("JSON.dump Puppet::Util::Json.dump", 1, |c| generate(c, c.argument(0)?, JsonLayout::COMPACT)),
    ("JSON.pretty_generate", 2, |c| generate(c, c.argument(0)?, JsonLayout::PRETTY)),
    ("JSON.parse", 2, |c| match (parse(c, &c.str(0)?)?, c.options(1, ["symbolize_names"])?) {
        (parsed, [Some(Val::Bool(true))]) => c.give_data(&with_symbol_keys(&parsed)),
        (parsed, [None | Some(Val::Nil | Val::Bool(false))]) => c.give_data(&parsed),
        _ => Err(c.odd()),
    }),
    ("Puppet::Util::Json.load", 1, |c| c.give_data(&parse(c, &c.str(0)?)?)),
    ("JSON.load_file Puppet::Util::Json.load_file", 1, |c| c.give_data(&parse(c, &files::text(c, c.argument(0)?)?)?)),
    // These make objects of the classes that a text names.
    ("JSON.load PSON.load PSON.parse", 1, |c| {
        let (text, exists) = (c.str(0)?, c.method.name == "JSON.load" || c.vm.program.dialect != Dialect::Eight);
        c.require(exists && !text.contains("json_class") && text.trim_start().starts_with(['[', '{']))?;
        c.give_data(&parse(c, &text)?)
    }),
];

fn generate<'a>(c: &Call<'a, '_>, value: Val<'a>, usual: JsonLayout<'_>) -> Outcome<'a> {
    let names = ["indent", "space", "space_before", "object_nl", "array_nl"];
    let given = if c.optional(1).is_some_and(Val::is_nil) { [None; 5] } else { c.options(1, names)? };
    let text = |index: usize, usual: &str| given[index].map_or(Ok(usual.into()), |given| c.as_str(given));
    let layout = JsonLayout {
        indent: &text(0, usual.indent)?,
        space: &text(1, usual.space)?,
        space_before: &text(2, usual.space_before)?,
        object_nl: &text(3, usual.object_nl)?,
        array_nl: &text(4, usual.array_nl)?,
    };
    c.give(format::to_json(&c.vm.data(value)?, layout)?)
}

fn parse<'a>(c: &Call<'a, '_>, text: &str) -> Outcome<'a, Value> {
    c.vm.reserve(text.len() / 4)?;
    c.sure(kukla_model::json::load(text).ok().filter(|value| is_read_alike(value, 0)))
}

/// Whether it has no huge integer, and nests no deeper than Ruby allows.
fn is_read_alike(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth < DEPTH_LIMIT && items.iter().all(|item| is_read_alike(item, depth + 1)),
        Value::Hash(entries) => depth < DEPTH_LIMIT && entries.values().all(|item| is_read_alike(item, depth + 1)),
        Value::Rich(_) => false,
        _ => true,
    }
}

fn with_symbol_keys(value: &Value) -> Value {
    let symbol = |key: &Value| Symbol::value(key.as_str().unwrap_or_default());
    match value {
        Value::Array(items) => Value::array(items.iter().map(with_symbol_keys)),
        Value::Hash(entries) => Value::hash_of(entries.iter().map(|(key, item)| (symbol(key), with_symbol_keys(item)))),
        _ => value.clone(),
    }
}
