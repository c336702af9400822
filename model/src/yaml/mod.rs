//! YAML as Ruby's Psych reads it: the first document only, with YAML 1.1 scalars, merge keys and symbols.

mod builder;
mod foreign;
mod leniency;
mod scalar;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use foreign::Foreign;
pub use scalar::is_plain_string;

use crate::{Str, Value};

/// How deep collections may nest, aliases included.
pub const MAX_DEPTH: usize = 200;

/// How much a document may grow when its aliases are written out, in bytes of memory.
pub const MAX_ALIAS_BYTES: usize = 128 << 20;

/// The message never quotes the document, which may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message} at line {line} column {column}")]
pub struct YamlError {
    pub message: String,
    /// Counted from 1, as is the column.
    pub line: usize,
    pub column: usize,
    /// In bytes from the start of the text.
    pub offset: usize,
}

/// A document's value, and where the keys of its outermost mapping are written.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub value: Value,
    /// In the order written, with repeats. The ranges are in bytes.
    pub keys: Vec<(Str, Range<usize>)>,
}

/// What becomes of the Ruby objects that are not plain data.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Objects {
    Refuse,
    /// Symbols, dates and times are kept, as keys too.
    Keep,
    Flatten,
}

/// Reads data as Puppet's safe loader does. Dates, times and `!ruby/object` are errors. A symbol is a string where it
/// is a key and a [`Foreign`] elsewhere. An empty document is `undef`.
pub fn load(text: &str) -> Result<Value, YamlError> {
    Ok(load_document(text)?.value)
}

/// As [`load`], with the places of the outermost keys.
pub fn load_document(text: &str) -> Result<Document, YamlError> {
    leniency::read(text, Objects::Refuse)
}

/// Reads data as Hiera 1 does: a symbol, date or time is a [`Foreign`], also where it is a key.
pub fn load_with_symbols(text: &str) -> Result<Document, YamlError> {
    leniency::read(text, Objects::Keep)
}

/// Reads what Puppet itself dumps, such as a facts file. A Ruby object is the hash of its fields; symbols, dates,
/// times and integers beyond 64 bits are strings.
pub fn load_dump(text: &str) -> Result<Value, YamlError> {
    Ok(leniency::read(text, Objects::Flatten)?.value)
}
