//! Values for Ruby, in the format of its `Marshal`, which Ruby reads at native speed with no library to load.

use kukla_model::value::{RawText, Rich};
use kukla_model::{Map, Value};

use super::objects::Objects;
use super::{Foreign, MAX_DEPTH, MAX_MESSAGE, WorkerError};
use crate::format::Symbol;

const VERSION: [u8; 2] = [4, 8];
/// One instance variable, `E = true`, which marks the text before it as UTF-8.
const UTF_8: &[u8] = b"\x06:\x06ET";

/// An array of the items, after its length. Values that only the compiler understands are added to `handles`.
///
/// Two more items follow: all the arrays and hashes once more, and the number that the first has among `objects`.
pub fn message(items: &[Value], handles: &mut Vec<Value>, objects: &mut Objects) -> Result<Vec<u8>, WorkerError> {
    let mut encoder = Encoder::new(Vec::with_capacity(256), handles);
    encoder.out.extend([0; 4]);
    encoder.out.extend(VERSION);
    encoder.counted(b"[", items.len() + 2);
    for item in items {
        encoder.value(item, 1)?;
    }
    let written = std::mem::take(&mut encoder.written);
    encoder.counted(b"[", written.len());
    for (number, _) in written.values() {
        encoder.counted(b"@", *number);
    }
    let first = objects.give(written.into_values().map(|(_, value)| value).collect());
    encoder.integer(false, first.unsigned_abs());
    let mut out = encoder.out;
    if out.len() > MAX_MESSAGE {
        return Err(WorkerError::TooLarge);
    }
    let length = (out.len() - 4) as u32;
    out[..4].copy_from_slice(&length.to_le_bytes());
    Ok(out)
}

struct Encoder<'a> {
    out: Vec<u8>,
    handles: &'a mut Vec<Value>,
    /// How many objects have been written. Ruby numbers them as it reads.
    objects: usize,
    /// By address, the arrays and hashes with their numbers. One that comes again is the same object.
    written: Map<usize, (usize, Value)>,
}

impl<'a> Encoder<'a> {
    fn new(out: Vec<u8>, handles: &'a mut Vec<Value>) -> Self {
        Self { out, handles, objects: 1, written: Map::default() }
    }

    /// The number of the object that this value already is, or else `None` after counting it as a new one.
    fn number(&mut self, value: &Value) -> Option<usize> {
        if matches!(value, Value::Undef | Value::Bool(_) | Value::Default)
            || value.is_nil()
            || value.as_rich::<Symbol>().is_some()
        {
            return None;
        }
        let number = match value.address() {
            Some(address) => self.written.entry(address).or_insert_with(|| (self.objects, value.clone())).0,
            None => self.objects,
        };
        if number < self.objects {
            return Some(number);
        }
        // A `Binary` is a struct that holds a string.
        self.objects += if matches!(value, Value::Binary(_)) { 2 } else { 1 };
        None
    }

    fn document(&mut self, items: &[Value], depth: usize) -> Result<(), WorkerError> {
        self.out.extend(VERSION);
        self.array(items, depth)
    }

    fn array(&mut self, items: &[Value], depth: usize) -> Result<(), WorkerError> {
        self.counted(b"[", items.len());
        items.iter().try_for_each(|item| self.value(item, depth + 1))
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<(), WorkerError> {
        if depth > MAX_DEPTH || self.out.len() > MAX_MESSAGE {
            return Err(WorkerError::TooLarge);
        }
        if let Some(number) = self.number(value) {
            self.counted(b"@", number);
            return Ok(());
        }
        match value {
            Value::Undef => self.out.push(b'0'),
            Value::Bool(value) => self.out.push(if *value { b'T' } else { b'F' }),
            Value::Default => self.bytes(b":", b"default"),
            Value::Int(number) => self.integer(*number < 0, number.unsigned_abs()),
            Value::Float(number) => self.bytes(b"f", format!("{number:e}").to_ascii_lowercase().as_bytes()),
            Value::String(text) => self.text(b"I\"", text, b""),
            Value::Regex(regex) => self.text(b"I/", regex.source(), b"\0"),
            Value::Array(items) => self.array(items, depth)?,
            Value::Hash(entries) => {
                self.counted(b"{", entries.len());
                entries
                    .iter()
                    .flat_map(|(key, value)| [key, value])
                    .try_for_each(|item| self.value(item, depth + 1))?;
            }
            Value::Binary(bytes) => self.binary(bytes),
            Value::Sensitive(inner) => self.object(&["sensitive".into(), (**inner).clone()], depth)?,
            Value::Deferred(call) => {
                self.object(&["deferred".into(), call.name.clone().into(), call.arguments.clone().into()], depth)?;
            }
            Value::Rich(_) if value.is_nil() => self.out.push(b'0'),
            Value::Rich(rich) => self.rich(value, &**rich, depth)?,
        }
        Ok(())
    }

    fn rich(&mut self, value: &Value, rich: &dyn Rich, depth: usize) -> Result<(), WorkerError> {
        if value.as_rich::<Symbol>().is_some() {
            self.text(b"I:", &rich.to_string(), b"");
            return Ok(());
        }
        if let Some(foreign) = value.as_rich::<Foreign>() {
            return self.object(&["foreign".into(), foreign.id.into()], depth);
        }
        if let Some(number) = value.as_huge_int() {
            self.integer(false, number);
            return Ok(());
        }
        let id = self.handles.len();
        self.handles.push(value.clone());
        if let Some(raw) = value.as_rich::<RawText>() {
            self.bytes(b"I\"", &raw.bytes);
            self.out.extend(UTF_8);
            return Ok(());
        }
        let attributes = if rich.type_name() == "Type" { Value::Undef } else { rich.to_wire() };
        self.object(&["handle".into(), id.into(), rich.type_name().into(), rich.to_string().into(), attributes], depth)
    }

    /// Ruby passes the parts to `Kukla::Rich._load`, and takes what that returns.
    fn object(&mut self, parts: &[Value], depth: usize) -> Result<(), WorkerError> {
        let mut inner = Encoder::new(Vec::new(), self.handles);
        inner.document(parts, depth)?;
        let document = inner.out;
        self.bytes(b"u:", b"Kukla::Rich");
        self.bytes(b"", &document);
        Ok(())
    }

    /// A struct with one member.
    fn binary(&mut self, bytes: &[u8]) {
        self.bytes(b"S:", b"Puppet::Pops::Types::PBinaryType::Binary");
        self.counted(b"", 1);
        self.bytes(b":", b"binary_buffer");
        self.bytes(b"\"", bytes);
    }

    /// Any size may be written as a big number, in 16-bit words. Ruby makes it a small one where it fits.
    fn integer(&mut self, is_negative: bool, magnitude: u64) {
        self.counted(if is_negative { b"l-" } else { b"l+" }, 4);
        self.out.extend(magnitude.to_le_bytes());
    }

    fn text(&mut self, kind: &[u8], text: &str, options: &[u8]) {
        self.bytes(kind, text.as_bytes());
        self.out.extend(options);
        self.out.extend(UTF_8);
    }

    fn bytes(&mut self, kind: &[u8], bytes: &[u8]) {
        self.counted(kind, bytes.len());
        self.out.extend(bytes);
    }

    fn counted(&mut self, kind: &[u8], count: usize) {
        self.out.extend(kind);
        match count {
            0 => self.out.push(0),
            1..=122 => self.out.push(count as u8 + 5),
            _ => {
                self.out.push(4);
                self.out.extend((count as u32).to_le_bytes());
            }
        }
    }
}
