//! One format: `%`, flags, a width, a precision and a letter, and for a collection its separators.

use kukla_model::{Str, Value};

use super::Formats;
use crate::{Error, Result, bail};

const DELIMITERS: [[&str; 2]; 5] = [["[", "]"], ["{", "}"], ["(", ")"], ["<", ">"], ["|", "|"]];

#[derive(Clone, Default)]
pub(super) struct Format {
    pub flags: Str,
    /// The width and the precision, as written.
    pub size: Str,
    pub letter: char,
    pub separator: Option<Str>,
    pub separator2: Option<Str>,
    pub elements: Option<Formats>,
}

impl Format {
    pub fn plain(letter: char) -> Self {
        Self { letter, ..Self::default() }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let parsed = || {
            let mut rest = text.strip_prefix('%')?.chars();
            let letter = rest.next_back().filter(char::is_ascii_alphabetic)?;
            let size = rest.as_str().trim_start_matches(|c| " [+#0{<(|-".contains(c));
            let flags = rest.as_str().strip_suffix(size)?;
            let (width, precision) = size.split_once('.').unwrap_or((size, "0"));
            let is_valid = !precision.is_empty()
                && width.bytes().chain(precision.bytes()).all(|byte| byte.is_ascii_digit())
                && itertools::Itertools::all_unique(&mut flags.chars())
                && DELIMITERS.iter().filter(|[open, _]| flags.contains(open)).count() <= 1;
            is_valid.then(|| Self { flags: flags.into(), size: size.into(), ..Self::plain(letter) })
        };
        parsed().ok_or_else(|| Error::new(format!("'{text}' is not a format such as '%-8.2f'")))
    }

    /// From a string, or from a hash that also says how to write a collection's elements.
    pub fn from_value(value: &Value) -> Result<Self> {
        let Value::String(text) = value.get("format").unwrap_or(value) else {
            bail!("each format must be a string, or a hash that has one under 'format'");
        };
        let mut format = Self::parse(text)?;
        for (key, value) in value.as_hash().into_iter().flatten() {
            match (key.as_str(), value) {
                (Some("format"), _) => {}
                (Some("separator"), Value::String(text)) => format.separator = Some(text.clone()),
                (Some("separator2"), Value::String(text)) => format.separator2 = Some(text.clone()),
                (Some("string_formats"), Value::Hash(entries))
                    if entries.values().all(|one| one.as_str().is_some()) =>
                {
                    format.elements = Some(Formats::parse(entries)?);
                }
                _ => bail!("a format cannot have {} as {}", value.type_name(), crate::values::literal(key)),
            }
        }
        Ok(format)
    }

    pub fn is_alternate(&self) -> bool {
        self.flags.contains('#')
    }

    pub fn width(&self) -> Option<usize> {
        self.size.split('.').next()?.parse().ok()
    }

    pub fn delimiters(&self, usual: [&'static str; 2]) -> [&'static str; 2] {
        let chosen = DELIMITERS.into_iter().find(|[open, _]| self.flags.contains(open));
        chosen.unwrap_or(if self.flags.contains(' ') { ["", ""] } else { usual })
    }

    pub fn unfit(&self, value: &str, letters: &str) -> Error {
        Error::new(format!("the format %{} does not apply to {value}, which takes one of '{letters}'", self.letter))
    }
}
