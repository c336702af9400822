//! `JSON.generate` and `JSON.pretty_generate`.

use kukla_model::Value;

use super::{FormatError, check_size, float_to_s, to_s};

/// The default `max_nesting` of Ruby's generator.
const DEPTH_LIMIT: usize = 100;

/// The generator's options, under their Ruby names.
#[derive(Clone, Copy)]
pub struct JsonLayout<'a> {
    pub indent: &'a str,
    pub space: &'a str,
    pub space_before: &'a str,
    pub object_nl: &'a str,
    pub array_nl: &'a str,
}

impl JsonLayout<'_> {
    pub const COMPACT: Self = Self { indent: "", space: "", space_before: "", object_nl: "", array_nl: "" };
    pub const PRETTY: Self = Self { indent: "  ", space: " ", space_before: "", object_nl: "\n", array_nl: "\n" };
}

/// As in Ruby, a key or a value that JSON has no form for is written as its `to_s`.
pub fn to_json(value: &Value, layout: JsonLayout<'_>) -> Result<String, FormatError> {
    let mut writer = Writer { out: String::new(), layout };
    writer.value(value, 0)?;
    Ok(writer.out)
}

struct Writer<'a> {
    out: String,
    layout: JsonLayout<'a>,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), FormatError> {
        let JsonLayout { space, space_before, object_nl, array_nl, .. } = self.layout;
        match value {
            Value::Undef => self.out.push_str("null"),
            Value::Bool(_) | Value::Int(_) => self.out.push_str(&to_s(value)),
            Value::Float(number) if number.is_finite() => self.out.push_str(&float_to_s(*number)),
            Value::Float(number) => return Err(FormatError::new(format!("JSON has no {}", float_to_s(*number)))),
            Value::Array(_) | Value::Hash(_) if depth == DEPTH_LIMIT => {
                return Err(FormatError::new("JSON may nest 100 deep at most"));
            }
            Value::Array(items) => {
                self.out.extend(["[", array_nl]);
                for (index, item) in items.iter().enumerate() {
                    self.out.extend(if index > 0 { [",", array_nl] } else { ["", ""] });
                    self.indent(depth + 1);
                    self.value(item, depth + 1)?;
                }
                self.close(array_nl, depth, ']');
            }
            Value::Hash(entries) => {
                self.out.push('{');
                for (index, (key, item)) in entries.iter().enumerate() {
                    self.out.extend([if index > 0 { "," } else { "" }, object_nl]);
                    self.indent(depth + 1);
                    self.string(key)?;
                    self.out.extend([space_before, ":", space]);
                    self.value(item, depth + 1)?;
                }
                self.close(object_nl, depth, '}');
            }
            other => self.string(other)?,
        }
        check_size(self.out.len())
    }

    fn string(&mut self, value: &Value) -> Result<(), FormatError> {
        self.out.push_str(&serde_json::to_string(to_s(value).as_str()).map_err(FormatError::new)?);
        Ok(())
    }

    fn indent(&mut self, depth: usize) {
        self.out.extend(std::iter::repeat_n(self.layout.indent, depth));
    }

    fn close(&mut self, newline: &str, depth: usize, bracket: char) {
        self.out.push_str(newline);
        self.indent(if newline.is_empty() { 0 } else { depth });
        self.out.push(bracket);
    }
}
