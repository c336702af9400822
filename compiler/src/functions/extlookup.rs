//! Puppet 3's `extlookup`, which reads CSV files. Only classic sites have it.

use std::sync::Arc;

use kukla_model::{Map, Str, Value};
use kukla_ruby::format;

use crate::eval::Evaluator;
use crate::values::limits;
use crate::{Error, Result, bail, memo_table};

/// The cells after the key, for the first row that has it.
type Table = Map<Str, Vec<Str>>;

memo_table!(Tables: Str => Arc<Table>);

pub static EXTLOOKUP: &super::Builtin = &ALL[0];

builtins!(
    /// In a classic site, a key's row in the CSV files that `$extlookup_precedence` lists.
    #[example("extlookup('absent', 'fallback')", "'fallback'")]
    fn extlookup(
        evaluator: &mut Evaluator,
        key: &str,
        default: Option<&Value>,
        first_file: Option<&Value>,
    ) -> Result<Value> {
        let folder = format::to_s(&evaluator.variable("::extlookup_datadir").unwrap_or_default());
        let precedence = evaluator.variable("::extlookup_precedence").unwrap_or_default();
        for name in first_file.into_iter().chain(precedence.flattened()).filter_map(Value::as_str) {
            let table = table(evaluator, &format!("{folder}/{}.csv", expand(evaluator, name)?))?;
            match table.as_ref().and_then(|table| table.get(key)).map(Vec::as_slice) {
                None | Some([]) => {}
                Some([cell]) => return expand(evaluator, cell).map(Value::from),
                Some(cells) => {
                    return cells
                        .iter()
                        .map(|cell| expand(evaluator, cell))
                        .collect::<Result<Vec<_>>>()
                        .map(Value::array);
                }
            }
        }
        match default {
            Some(Value::Undef) => Ok("".into()),
            Some(default) => Ok(default.clone()),
            None => bail!("no match found for '{key}' in any data file during extlookup()"),
        }
    }
);

/// Replaces each `%{name}` by that variable.
fn expand(evaluator: &Evaluator, text: &str) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, opened)) = rest.split_once("%{")
        && let Some((name, after)) = opened.split_once('}')
    {
        expanded.extend([before, &format::to_s(&evaluator.variable(name).unwrap_or_default())]);
        limits::check_string(expanded.len())?;
        rest = after;
    }
    Ok(expanded + rest)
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
