//! What each format letter means for each kind of value that is no collection.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use itertools::Itertools;
use kukla_model::Value;
use kukla_ruby::format::{self as ruby, Separator};

use super::Format;
use crate::values::types::Type;
use crate::values::{self, Object, Timespan, Uri, double_quoted, literal, quoted};
use crate::{Error, Result};

const INTEGER_LETTERS: &str = "dxXobB";
const FLOAT_LETTERS: &str = "eEfgGaA";

impl Format {
    pub(super) fn scalar(&self, value: &Value) -> Result<String> {
        match value {
            Value::Undef => self.undef(),
            Value::Default => match self.letter {
                'd' | 's' | 'p' => self.padded(&self.marked("default")),
                'D' => self.padded(&self.marked("Default")),
                _ => Err(self.unfit("Default", "dDsp")),
            },
            Value::Bool(value) => self.boolean(*value),
            Value::Int(_) | Value::Float(_) => self.number(value),
            Value::String(text) => self.string(text),
            Value::Binary(bytes) => self.binary(bytes),
            Value::Regex(regex) => self.written(value, regex.source()),
            _ if value.as_rich::<Uri>().is_some() => self.written(value, &values::text(value)),
            _ if let Some(ty) = Type::of(value) => match self.letter {
                's' => self.sprintf('s', self.marked(&ty.to_string())),
                'p' => self.sprintf('s', ty.to_string()),
                _ => Err(self.unfit("Type", "sp")),
            },
            _ if matches!(value, Value::Deferred(_)) || value.as_rich::<Object>().is_some() => match self.letter {
                's' | 'p' => Ok(literal(value)),
                _ => Err(self.unfit("Object", "sp")),
            },
            _ => match Timespan::within(value) {
                Some(time) if self.is_numeric() => self.number(&time.seconds().into()),
                _ => self.sprintf(self.letter, value.clone()),
            },
        }
    }

    fn sprintf(&self, letter: char, value: impl Into<Value>) -> Result<String> {
        Ok(ruby::sprintf(&format!("%{}{}{letter}", self.flags, self.size), &[value.into()])?)
    }

    /// Applies only the width, the precision and the alignment.
    fn padded(&self, text: &str) -> Result<String> {
        let alignment = if self.flags.contains('-') { "-" } else { "" };
        Ok(ruby::sprintf(&format!("%{alignment}{}s", self.size), &[text.into()])?)
    }

    fn marked(&self, text: &str) -> String {
        if self.is_alternate() { format!("\"{text}\"") } else { text.into() }
    }

    fn is_numeric(&self) -> bool {
        INTEGER_LETTERS.contains(self.letter) || FLOAT_LETTERS.contains(self.letter)
    }

    fn undef(&self) -> Result<String> {
        let [plain, alternate] = match self.letter {
            'n' => ["nil", "null"],
            'u' => ["undef", "undefined"],
            'v' => ["n/a"; 2],
            'V' => ["N/A"; 2],
            's' => ["", "\"\""],
            'p' => ["undef", "\"undef\""],
            _ if self.is_numeric() => ["NaN"; 2],
            _ => return Err(self.unfit("Undef", "nudxXobBeEfgGaAvVsp")),
        };
        self.padded(if self.is_alternate() { alternate } else { plain })
    }

    fn boolean(&self, value: bool) -> Result<String> {
        let [no, yes] = match self.letter {
            's' | 'p' => return self.padded(&value.to_string()),
            't' => ["false", "true"],
            'T' => ["False", "True"],
            'y' => ["no", "yes"],
            'Y' => ["No", "Yes"],
            _ if self.is_numeric() => return self.number(&i64::from(value).into()),
            _ => return Err(self.unfit("Boolean", "tTyYdxXobBeEfgGaAsp")),
        };
        let word = if value { yes } else { no };
        self.padded(word.get(..1).filter(|_| self.is_alternate()).unwrap_or(word))
    }

    fn number(&self, value: &Value) -> Result<String> {
        match (self.letter, value) {
            ('s', _) => self.sprintf('s', self.marked(&values::text(value))),
            ('c', Value::Int(code)) => match u32::try_from(*code).ok().and_then(char::from_u32) {
                Some(character) => self.sprintf('s', self.marked(&character.to_string())),
                None => Err(Error::new(format!("{code} is not the number of a character"))),
            },
            (letter, Value::Float(value)) if INTEGER_LETTERS.contains(letter) => self.sprintf(letter, value.trunc()),
            (letter, _) if letter == 'p' || self.is_numeric() => self.sprintf(letter, value.clone()),
            _ => Err(self.unfit(value.type_name(), "dxXobBeEfgGaAsp")),
        }
    }

    fn string(&self, text: &str) -> Result<String> {
        let changed = match self.letter {
            's' => return self.sprintf('s', text),
            'p' => return self.padded(&if self.is_alternate() { double_quoted(text) } else { quoted(text) }),
            'c' => ruby::capitalize(text),
            'C' => ruby::split(text, Separator::Text("::"), 0)?.into_iter().map(ruby::capitalize).join("::"),
            'u' => text.to_uppercase(),
            'd' => ruby::downcase(text),
            't' => ruby::strip(text).into(),
            _ => return Err(self.unfit("String", "cCudspt")),
        };
        if self.is_alternate() { self.padded(&quoted(&changed)) } else { self.sprintf('s', changed) }
    }

    fn binary(&self, bytes: &[u8]) -> Result<String> {
        let text = match self.letter {
            's' if self.is_alternate() => return self.sprintf('s', escaped(bytes)),
            's' => String::from_utf8(bytes.into()).map_err(|_| Error::new("this Binary is not text in UTF-8"))?,
            'p' => return Ok(format!("Binary(\"{}\")", self.sprintf('s', BASE64_STANDARD.encode(bytes))?)),
            'b' => bytes.chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n").collect(),
            'B' => BASE64_STANDARD.encode(bytes),
            'u' => BASE64_URL_SAFE.encode(bytes),
            't' => "Binary".into(),
            'T' => "BINARY".into(),
            _ => return Err(self.unfit("Binary", "bButTsp")),
        };
        self.sprintf(if self.is_alternate() { 'p' } else { 's' }, text)
    }

    /// A value that has both a bare text and a form in Puppet code.
    fn written(&self, value: &Value, bare: &str) -> Result<String> {
        match self.letter {
            'p' => self.sprintf('s', literal(value)),
            's' => self.sprintf('s', if self.is_alternate() { quoted(bare) } else { bare.into() }),
            _ => Err(self.unfit(value.type_name(), "sp")),
        }
    }
}

/// In double quotes, as Ruby shows bytes.
fn escaped(bytes: &[u8]) -> String {
    let shown = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' | b'\t' | b'\n' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\x{byte:02X}"),
    });
    format!("\"{}\"", shown.collect::<String>())
}
