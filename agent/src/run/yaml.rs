//! Writes block YAML straight from `Serialize`, by giving serde's JSON writer another layout.
//!
//! A report has some fifty scalars for each resource. Through a tree of values and libyaml, saving it would take
//! longer than the run.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};

/// YAML finds the end of a longer key only if a `?` marks its start.
const MAX_SIMPLE_KEY: usize = 1000;

pub(super) fn dump(header: &str, data: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut text = header.as_bytes().to_vec();
    data.serialize(&mut serde_json::Serializer::with_formatter(&mut text, Block::default()))?;
    text.push(b'\n');
    Ok(text)
}

#[derive(Default)]
struct Block {
    depth: usize,
    /// The innermost list or hash has had no entry yet.
    is_empty: bool,
    is_key: bool,
    /// The string being written, with the escapes that YAML shares with JSON.
    string: Vec<u8>,
}

impl Block {
    fn open(&mut self) -> io::Result<()> {
        (self.depth, self.is_empty) = (self.depth + 1, true);
        Ok(())
    }

    fn close<W: ?Sized + Write>(&mut self, out: &mut W, empty: &[u8]) -> io::Result<()> {
        self.depth -= 1;
        if std::mem::take(&mut self.is_empty) { out.write_all(empty) } else { Ok(()) }
    }

    fn new_line<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.is_empty = false;
        out.write_all(b"\n")?;
        (1..self.depth).try_for_each(|_| out.write_all(b"  "))
    }

    fn write_string_as_scalar<W: ?Sized + Write>(&self, out: &mut W) -> io::Result<()> {
        let is_word = self.string.first().is_some_and(u8::is_ascii_alphabetic)
            && self.string.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        let is_plain = is_word && str::from_utf8(&self.string).is_ok_and(kukla_model::yaml::is_plain_string);
        let quote: &[u8] = if is_plain { b"" } else { b"\"" };
        [quote, &self.string, quote].iter().try_for_each(|part| out.write_all(part))
    }
}

/// A scalar follows a `-` or a `:`, after a space.
macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W, value: $type) -> io::Result<()> {
            write!(out, " {value}")
        }
    )*};
}

impl Formatter for Block {
    scalars!(write_bool(bool), write_i32(i32), write_i64(i64), write_u32(u32), write_u64(u64));

    fn write_null<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        Ok(())
    }

    /// Ruby reads a number as a float only if it has a point.
    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        write!(out, " {value}{}", if value.fract() == 0.0 { ".0" } else { "" })
    }

    fn begin_string<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.string.clear();
        Ok(())
    }

    /// JSON lets some characters through that YAML forbids, or takes for line ends.
    fn write_string_fragment<W: ?Sized + Write>(&mut self, _: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7f) {
            return self.string.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|character| match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                write!(self.string, "\\u{:04x}", u32::from(character))
            }
            _ => write!(self.string, "{character}"),
        })
    }

    fn write_char_escape<W: ?Sized + Write>(&mut self, _: &mut W, escape: CharEscape) -> io::Result<()> {
        CompactFormatter.write_char_escape(&mut self.string, escape)
    }

    fn end_string<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        let is_long_key = self.is_key && self.string.len() > MAX_SIMPLE_KEY;
        out.write_all(if is_long_key {
            b"? "
        } else if self.is_key {
            b""
        } else {
            b" "
        })?;
        self.write_string_as_scalar(out)?;
        if is_long_key { self.new_line(out) } else { Ok(()) }
    }

    fn begin_array<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.open()
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, _: bool) -> io::Result<()> {
        self.new_line(out)?;
        out.write_all(b"-")
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b" []")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.open()
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, _: bool) -> io::Result<()> {
        self.is_key = true;
        self.new_line(out)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.is_key = false;
        out.write_all(b":")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b" {}")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    fn round_trip(data: &serde_json::Value) -> serde_json::Value {
        let text = String::from_utf8(super::dump("---", data).unwrap()).unwrap();
        json!(kukla_model::yaml::load(&text).unwrap())
    }

    #[test]
    fn what_is_written_reads_back_the_same() {
        let data = json!({
            "status": "changed", "yes": "no", "File[/a: b]": [[], {}, [1, [2.0, 1e-7]], {"a": null, "b": true}],
            "k".repeat(2000): {"text": ["0644", "", "é\u{85}\u{7f}\u{2028}\n\"\\\u{1}"]},
        });
        assert_eq!(round_trip(&data), data);
        assert!(super::dump("---", &data).unwrap().starts_with(b"---\nstatus: changed\n"));
    }

    proptest::proptest! {
        #[test]
        fn any_text_survives(text in "(?s).*") {
            let data = json!({ "key": text, format!("k{text}"): 1 });
            proptest::prop_assert_eq!(round_trip(&data), data);
        }
    }
}
