//! Psych's `to_yaml`: Psych's choice of styles and anchors, laid out by a port of the same libyaml.

use std::sync::Arc;

use itertools::Itertools;
use kukla_model::{Map, Value};
use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::{FormatError, Symbol, float_to_s, to_s};

/// The options of `to_yaml`, under their Ruby names.
#[derive(Clone, Copy, Default)]
pub struct YamlLayout {
    /// -1 means no limit.
    pub line_width: Option<i32>,
    pub indentation: Option<i32>,
}

pub fn to_yaml(value: &Value, layout: YamlLayout) -> Result<String, FormatError> {
    let mut anchors = Anchors::default();
    anchors.find(value);
    let mut out = Vec::new();
    let mut writer = Writer { emitter: Emitter::new(), anchors, layout, astral: Vec::new() };
    writer.emitter.set_output(&mut out);
    writer.emitter.set_unicode(true);
    writer.emitter.set_indent(layout.indentation.unwrap_or(2));
    writer.emitter.set_width(layout.line_width.unwrap_or(0));
    writer.emit(Event::stream_start(Encoding::Utf8))?;
    writer.emit(Event::document_start(None, &[], false))?;
    writer.value(value)?;
    writer.emit(Event::document_end(true))?;
    writer.emit(Event::stream_end())?;
    let astral = std::mem::take(&mut writer.astral);
    drop(writer);
    restore(String::from_utf8(out).map_err(FormatError::new)?, &astral)
}

/// libyaml escapes a character beyond U+FFFF, and its port does not. So each is replaced by a pair that the port does
/// escape, and that is as long both before and after, so that lines break in the same places.
const STAND_IN: &str = "\u{fffe}\u{1}";
const WRITTEN_STAND_IN: &str = r"\uFFFE\x01";

fn is_astral(character: char) -> bool {
    character > '\u{ffff}'
}

fn restore(text: String, astral: &[char]) -> Result<String, FormatError> {
    if astral.is_empty() {
        return Ok(text);
    }
    if text.matches(WRITTEN_STAND_IN).count() != astral.len() {
        return Err(FormatError::new("writing this text beyond U+FFFF as YAML is not supported"));
    }
    let escapes = astral.iter().map(|&character| format!("\\U{:08X}", u32::from(character)));
    Ok(text.split(WRITTEN_STAND_IN).map(String::from).interleave(escapes).collect())
}

/// Psych writes an array or a hash that occurs twice as an alias, numbered in the order of the repeats.
#[derive(Default)]
struct Anchors {
    is_written: Map<*const (), bool>,
    names: Map<*const (), String>,
}

impl Anchors {
    fn find(&mut self, value: &Value) {
        let Some(identity) = identity(value) else { return };
        if self.is_written.insert(identity, false).is_some() {
            let name = (self.names.len() + 1).to_string();
            self.names.entry(identity).or_insert(name);
        } else {
            for child in children(value) {
                self.find(child);
            }
        }
    }
}

fn identity(value: &Value) -> Option<*const ()> {
    match value {
        Value::Array(items) => Some(Arc::as_ptr(items).cast()),
        Value::Hash(entries) => Some(Arc::as_ptr(entries).cast()),
        _ => None,
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let entries = value.as_hash().into_iter().flatten().flat_map(|(key, value)| [key, value]);
    value.as_array().into_iter().flatten().chain(entries)
}

struct Writer<'w> {
    emitter: Emitter<'w>,
    anchors: Anchors,
    layout: YamlLayout,
    astral: Vec<char>,
}

impl Writer<'_> {
    fn emit(&mut self, event: Event) -> Result<(), FormatError> {
        self.emitter.emit(event).map_err(FormatError::new)
    }

    fn value(&mut self, value: &Value) -> Result<(), FormatError> {
        let Some(identity) = identity(value) else { return self.scalar(value).and_then(|event| self.emit(event)) };
        let anchor = self.anchors.names.get(&identity).map(String::as_str);
        if let (Some(true), Some(name)) = (self.anchors.is_written.insert(identity, true), anchor) {
            return self.emit(Event::alias(name));
        }
        let (start, end) = match value {
            Value::Array(_) => (Event::sequence_start(anchor, None, true, SequenceStyle::Block), Event::sequence_end()),
            _ => (Event::mapping_start(anchor, None, true, MappingStyle::Block), Event::mapping_end()),
        };
        self.emit(start)?;
        children(value).try_for_each(|child| self.value(child))?;
        self.emit(end)
    }

    fn scalar(&mut self, value: &Value) -> Result<Event, FormatError> {
        let plain = |text: &str| Event::scalar(None, None, text, true, false, ScalarStyle::Any);
        let tagged = |tag, text, style| Event::scalar(None, Some(tag), text, false, false, style);
        Ok(match (value, value.as_rich()) {
            (Value::Undef | Value::Bool(_) | Value::Int(_), _) => plain(&to_s(value)),
            (Value::Float(number), _) => plain(&float_to_s(*number).replace("Infinity", ".inf").replace("NaN", ".nan")),
            (Value::Default, _) => plain(":default"),
            (Value::String(text), _) if text == "<<" => {
                tagged("tag:yaml.org,2002:str", text, ScalarStyle::SingleQuoted)
            }
            (Value::String(text), _) if text.contains(is_astral) => {
                self.astral.extend(text.chars().filter(|&character| is_astral(character)));
                Event::scalar(None, None, &text.as_str().replace(is_astral, STAND_IN), true, true, self.style(text))
            }
            (Value::String(text), _) => Event::scalar(None, None, text, true, true, self.style(text)),
            (_, Some(Symbol(name))) if !name.is_empty() => plain(&format!(":{name}")),
            _ => return Err(FormatError::new(format!("writing a {} as YAML is not supported", value.type_name()))),
        })
    }

    fn style(&self, text: &str) -> ScalarStyle {
        let width = self.layout.line_width.and_then(|width| usize::try_from(width).ok());
        let last = text.strip_suffix('\n').unwrap_or(text);
        let mut chars = text.chars();
        if last.strip_suffix('\n').unwrap_or(last).contains('\n') {
            ScalarStyle::Literal
        } else if text == "y" || text == "n" {
            ScalarStyle::DoubleQuoted
        } else if width.is_some_and(|width| text.chars().count() > width) {
            ScalarStyle::Folded
        } else if text.ends_with("\n\n")
            || chars.next().is_some_and(|c| !c.is_alphanumeric() && c != '_') && !chars.as_str().contains('"')
        {
            ScalarStyle::DoubleQuoted
        } else if reads_as_other(text) || looks_like_bad_octal(text) {
            ScalarStyle::SingleQuoted
        } else {
            ScalarStyle::Plain
        }
    }
}

fn reads_as_other(text: &str) -> bool {
    !kukla_model::yaml::is_plain_string(text)
}

fn looks_like_bad_octal(text: &str) -> bool {
    text.starts_with('0') && text.trim_start_matches(|c: char| c.is_digit(8)).starts_with(['8', '9'])
}
