//! Values from Ruby, as `shim/wire.rb` writes them.

use std::sync::Arc;

use kukla_model::Value;
use kukla_model::regex::Regex;
use kukla_model::value::{Deferred, Misuse, RawText};

use super::objects::Objects;
use super::{Foreign, MAX_DEPTH};
use crate::format::Symbol;

/// The items of a message, unless it is malformed.
pub fn message(bytes: &[u8], handles: &[Value], objects: &mut Objects, printed: &Misuse) -> Option<Vec<Value>> {
    let mut decoder = Decoder { rest: bytes.strip_prefix(b"a")?, handles, objects, printed };
    decoder.items(0).filter(|_| decoder.rest.is_empty())
}

struct Decoder<'a> {
    rest: &'a [u8],
    handles: &'a [Value],
    objects: &'a mut Objects,
    printed: &'a Misuse,
}

impl<'a> Decoder<'a> {
    fn value(&mut self, depth: usize) -> Option<Value> {
        let [kind] = self.take().filter(|_| depth <= MAX_DEPTH)?;
        Some(match kind {
            b'n' => Value::Undef,
            b'd' => Value::Default,
            b't' => true.into(),
            b'f' => false.into(),
            b'i' => i64::from_le_bytes(self.take()?).into(),
            b'u' => Value::unsigned(u64::from_le_bytes(self.take()?)),
            b'r' => f64::from_le_bytes(self.take()?).into(),
            b's' => {
                let bytes = self.bytes()?;
                str::from_utf8(bytes).map_or_else(|_| self.raw_text(bytes), Value::from)
            }
            b'y' => Value::rich(Symbol(String::from_utf8_lossy(self.bytes()?).as_ref().into())),
            b'a' => self.items(depth)?.into(),
            b'h' => {
                let mut items = self.items(depth)?.into_iter();
                Value::hash_of(std::iter::from_fn(|| Some((items.next()?, items.next()?))))
            }
            b'#' => {
                let number = i64::from_le_bytes(self.take()?);
                let value = self.rest.first().filter(|kind| b"ah".contains(kind)).and_then(|_| self.value(depth))?;
                self.objects.receive(number, value)
            }
            b'o' => {
                let parts = self.items(depth)?;
                self.object(&parts)?
            }
            _ => return None,
        })
    }

    /// The string that Ruby was given, if it is one.
    fn raw_text(&self, bytes: &[u8]) -> Value {
        let given = self.handles.iter().find(|value| value.as_rich().is_some_and(|raw: &RawText| *raw.bytes == bytes));
        given
            .cloned()
            .unwrap_or_else(|| Value::rich(RawText { bytes: Arc::new(bytes.to_vec()), printed: self.printed.clone() }))
    }

    fn object(&self, parts: &[Value]) -> Option<Value> {
        let (kind, parts) = parts.split_first()?;
        Some(match (kind.as_str()?, parts) {
            ("sensitive", [inner]) => Value::sensitive(inner.clone()),
            ("regexp", [Value::String(source)]) => Regex::new(source).ok()?.into(),
            ("binary", [Value::String(text)]) => Value::Binary(Arc::new(text.as_bytes().to_vec())),
            ("binary", [raw]) => Value::Binary(raw.as_rich::<RawText>()?.bytes.clone()),
            ("deferred", [Value::String(name), Value::Array(arguments)]) => Value::Deferred(Arc::new(Deferred::new(
                name.clone(),
                Some(arguments.to_vec()).filter(|list| !list.is_empty()),
            ))),
            ("handle", [Value::Int(id)]) => self.handles.get(usize::try_from(*id).ok()?)?.clone(),
            ("foreign", [Value::Int(id), Value::String(class), Value::String(text)]) => {
                Value::rich(Foreign { id: *id, class: class.clone(), text: text.clone() })
            }
            _ => return None,
        })
    }

    fn items(&mut self, depth: usize) -> Option<Vec<Value>> {
        (0..self.size()?).map(|_| self.value(depth + 1)).collect()
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let size = self.size()?;
        self.rest.split_off(..size)
    }

    fn size(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.take()?) as usize)
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.rest.split_off(..N)?.try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_message_that_promises_more_than_it_holds_is_refused(tail in "[ahsiort\\x00\\x01\\x02]{0,40}") {
            let bytes = [b"a\xff\xff\xff\xff", tail.as_bytes()].concat();
            prop_assert!(super::message(&bytes, &[], &mut Default::default(), &Default::default()).is_none());
        }
    }
}
