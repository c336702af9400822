//! Arrays and hashes as strings, on one line or, with the `#` flag, indented over several.

use itertools::Itertools;
use kukla_model::{Hash, Value};

use super::{Format, Formats};
use crate::Result;
use crate::values::literal;
use crate::values::object::constructor;
use crate::values::types::Type;

/// How wide an array among an object's attributes may be on one line.
const LINE: usize = 100;

#[derive(Clone, Copy, Default)]
pub(super) struct Indentation {
    level: usize,
    /// Inside an array, where a nested collection may start a line of its own.
    in_array: bool,
    is_on: bool,
}

impl Indentation {
    fn padding(self) -> String {
        "  ".repeat(self.level)
    }

    /// An object with each attribute on a line of its own, if the value is one and is to be indented.
    pub fn object(self, format: &Format, value: &Value) -> Option<String> {
        (constructor(value).is_some() && (self.is_on || format.is_alternate())).then(|| self.spread(value))
    }

    /// Like `literal`, with a line for each entry of a hash, and of an array that is long or holds more than scalars.
    fn spread(self, value: &Value) -> String {
        let inner = Self { level: self.level + 1, ..self };
        let lines = |lines: Vec<String>| {
            format!("{}\n{}", lines.iter().map(|line| format!("\n{}{line}", inner.padding())).join(","), self.padding())
        };
        match value {
            _ if let Some((name, attributes)) = constructor(value) => format!("{name}({})", self.spread(&attributes)),
            Value::Hash(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{} => {}", literal(key), inner.spread(value)));
                format!("{{{}}}", lines(entries.collect()))
            }
            Value::Array(items) if items.iter().map(short_width).sum::<usize>() + 2 * self.level >= LINE => {
                format!("[{}]", lines(items.iter().map(|item| inner.spread(item)).collect()))
            }
            _ => literal(value),
        }
    }

    fn opening(self, format: &Format) -> String {
        if self.in_array && (self.is_on || format.is_alternate()) {
            format!("\n{}", self.padding())
        } else {
            String::new()
        }
    }
}

impl Formats {
    pub(super) fn array(&self, format: &Format, items: &[Value], indentation: Indentation) -> Result<String> {
        if !"asp".contains(format.letter) {
            return Err(format.unfit("Array", "asp"));
        }
        let inner = Indentation { level: indentation.level + 1, in_array: true, is_on: format.is_alternate() };
        let texts: Vec<_> = items.iter().map(|item| self.element(format, item, inner)).try_collect()?;
        let is_too_wide = inner.is_on && format.width().is_some_and(|width| widest_run(items, &texts) > width);
        let [open, close] = format.delimiters(["[", "]"]);
        let mut out = indentation.opening(format) + open;
        let mut previous = None;
        for (item, text) in items.iter().zip(texts) {
            let breaks = !is_collection(item) && (is_too_wide || (inner.is_on && previous.is_some_and(is_collection)));
            if previous.replace(item).is_none() {
                out += if breaks { " " } else { "" };
            } else {
                out += format.separator.as_deref().unwrap_or(", ");
                if breaks {
                    out.truncate(if out.ends_with('\n') { out.len() } else { out.trim_ascii_end().len() });
                    out += &format!("\n{}", inner.padding());
                }
            }
            if out.ends_with(' ') && text.starts_with('\n') {
                out.truncate(out.trim_ascii_end().len());
            }
            out += &text;
        }
        Ok(out + close)
    }

    pub(super) fn hash(&self, format: &Format, entries: &Hash, indentation: Indentation) -> Result<String> {
        if !"hsp".contains(format.letter) {
            return Err(format.unfit("Hash", "hasp"));
        }
        let inner = Indentation { level: indentation.level + 1, ..Indentation::default() };
        let arrow = format.separator2.as_deref().unwrap_or(" => ");
        let texts = entries.iter().map(|(key, value)| {
            Ok(format!("{}{arrow}{}", self.element(format, key, inner)?, self.element(format, value, inner)?))
        });
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let separator = format.separator.as_deref().unwrap_or(", ");
        let body = if format.is_alternate() {
            let separator = if separator.ends_with('\n') { separator } else { separator.trim_ascii_end() };
            let lines = texts.iter().map(|text| inner.padding() + text).join(&format!("{separator}\n"));
            format!("\n{lines}\n{}", indentation.padding())
        } else {
            texts.join(separator)
        };
        let [open, close] = format.delimiters(["{", "}"]);
        Ok(format!("{}{open}{body}{close}", indentation.opening(format)))
    }

    /// A nested collection or object is formatted like the outer one, and anything else by the formats for elements.
    fn element(&self, outer: &Format, value: &Value, indentation: Indentation) -> Result<String> {
        let is_object = Type::of(value).is_none() && Type::Object(None).is_instance(value);
        match &outer.elements {
            _ if is_collection(value) || is_object => self.convert(value, indentation),
            Some(formats) => formats.convert(value, indentation),
            None => Self::for_elements().convert(value, indentation),
        }
    }
}

fn short_width(value: &Value) -> usize {
    let text = literal(value);
    if value.is_undef() || Type::ScalarData.is_instance(value) || text.len() == "[]".len() { text.len() } else { LINE }
}

fn is_collection(value: &Value) -> bool {
    matches!(value, Value::Array(_) | Value::Hash(_))
}

/// The most characters that neighbouring items take which are not collections.
fn widest_run(items: &[Value], texts: &[String]) -> usize {
    let widths = items.iter().zip(texts).scan(0, |run, (item, text)| {
        *run = if is_collection(item) { 0 } else { *run + text.chars().count() };
        Some(*run)
    });
    widths.max().unwrap_or(0)
}
