//! `extlookup`, which reads CSV files.

use std::sync::Arc;

use kukla_model::regex::Regex;
use kukla_model::{Map, Str};
use kukla_ruby::format::{self, Occurrences};
use kukla_ruby::undef;

use crate::functions::prelude::*;
use crate::memo_table;
use crate::values::limits;

/// The cells after the key, for the first row that has it.
type Table = Map<Str, Vec<Str>>;

memo_table!(Tables: Str => Arc<Table>);

builtins!(
    /// A key's row in the CSV files that `$extlookup_precedence` lists: a string, or an array for several cells.
    #[example("extlookup('absent', 'fallback')", "'fallback'")]
    fn extlookup(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        first_file: Option<&Value>,
    ) -> Result<Value> {
        let setting = |name| evaluator.variable(name).filter(|value| !value.is_undef() && !value.is_nil());
        let folder = format::to_s(&setting("::extlookup_datadir").unwrap_or_default());
        let precedence = setting("::extlookup_precedence").unwrap_or_else(|| Vec::new().into());
        let Some(precedence) = ArrayOf::<&str>::read(&precedence) else {
            bail!("`$extlookup_precedence` must be an array of strings");
        };
        let first_file = first_file.map(format::to_s).filter(|name| !name.is_empty());
        for name in first_file.into_iter().chain(precedence.each().map(|pattern| file_name(evaluator, pattern))) {
            let table = table(evaluator, &format!("{folder}/{name}.csv"))?;
            match table.as_ref().and_then(|table| table.get(key)).map(Vec::as_slice) {
                None | Some([]) => {}
                Some([cell]) => return expand(evaluator, cell),
                Some(cells) => {
                    return cells
                        .iter()
                        .map(|cell| expand(evaluator, cell))
                        .collect::<Result<Vec<_>>>()
                        .map(Value::from);
                }
            }
        }
        let default = default.filter(|default| default.is_truthy() && !default.is_nil());
        default
            .cloned()
            .ok_or_else(|| Error::new(format!("no match found for '{key}' in any data file during extlookup()")))
    }
);

/// The text before the first `%{name}`, that name, and the text after it.
fn next_variable(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("%{").find_map(|(start, opener)| {
        let (before, opened) = text.split_at(start);
        let (name, after) = opened.strip_prefix(opener)?.split_once('}')?;
        (!name.is_empty() && !name.contains('\n')).then_some((before, name, after))
    })
}

/// Only the top scope's variables count here.
fn file_name(evaluator: &Evaluator, mut pattern: &str) -> Str {
    let mut name = Str::new();
    while let Some((before, variable, after)) = next_variable(pattern) {
        let value = evaluator.variable(&format!("::{}", variable.strip_prefix("::").unwrap_or(variable)));
        name.push_str(before);
        name.push_str(&value.map(|value| format::to_s(&undef::to_ruby(&value))).unwrap_or_default());
        pattern = after;
    }
    name + pattern
}

/// Replaces variables until none is left. Each value is a replacement as `regsubst` takes it, so backslashes count.
fn expand(evaluator: &Evaluator, cell: &str) -> Result<Value> {
    const MAX_ROUNDS: usize = 1000;
    let mut text = cell.to_owned();
    for _ in 0..MAX_ROUNDS {
        let Some((_, name, _)) = next_variable(&text) else { return Ok(text.into()) };
        let Some(Value::String(value)) = evaluator.variable(name) else {
            bail!("a row for `extlookup` uses `${name}`, which is not set to a string");
        };
        let pattern = Regex::cached(&format::regexp_escape(&format!("%{{{name}}}")))?;
        text = format::gsub(&text, &pattern, &value, Occurrences::All)?;
        limits::check_string(text.len())?;
    }
    bail!("the variables in a row for `extlookup` refer to each other without end")
}

fn table(evaluator: &Evaluator, path: &str) -> Result<Option<Arc<Table>>> {
    let Some(source) = evaluator.environment().read(path)? else { return Ok(None) };
    let parse = || {
        let mut table = Table::default();
        for row in
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(source.text.as_bytes()).records()
        {
            let row = row.map_err(|error| Error::new(format!("invalid CSV in {path}: {error}")))?;
            let mut cells = row.iter().map(Str::from);
            table.entry(cells.next().unwrap_or_default()).or_insert_with(|| cells.collect());
        }
        Ok(Arc::new(table))
    };
    evaluator.environment().memo::<Tables>(path, parse).map(Some)
}
