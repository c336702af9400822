//! Escapes for shells, URIs, HTML and XML.

use std::fmt::Write;

use itertools::Itertools;

use super::bytes::is_utf_8;
use super::{Call, Rows};
use crate::interpreter::eval::Outcome;
use crate::interpreter::value::Val;

/// What a URI may hold beside letters and digits.
const IN_URI: &str = "-_.!~*'();/?:@&=+$,[]";

const IN_HTML: [(char, &str); 5] = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
const IN_XML: [(char, &str); 5] = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")];

pub const FUNCTIONS: Rows = &[
    ("Shellwords.escape Shellwords.shellescape", 1, |c| c.give(shell_word(c, &c.vm.text(c.argument(0)?)?))),
    ("Shellwords.join Shellwords.shelljoin", 1, |c| shell_line(c, c.list(0)?)),
    ("Shellwords.split Shellwords.shellsplit Shellwords.shellwords", 1, |c| c.give(c.sure(shell_words(&c.str(0)?))?)),
    ("URI::DEFAULT_PARSER.escape", 1, |c| c.give(percent_encoded(&c.str(0)?, IN_URI))),
    ("URI.escape URI.encode", 1, |c| {
        c.require(c.vm.is_puppet_3())?;
        c.give(percent_encoded(&c.str(0)?, IN_URI))
    }),
    ("URI::DEFAULT_PARSER.unescape Puppet::Util.uri_unescape", 1, |c| c.give(c.sure(percent_decoded(&c.str(0)?))?)),
    ("URI.decode_www_form_component CGI.unescape", 1, |c| {
        c.give(c.sure(percent_decoded(&str::replace(&c.str(0)?, '+', " ")))?)
    }),
    ("URI.encode_www_form_component", 1, |c| c.give(form_part(c, c.argument(0)?)?)),
    ("URI.encode_www_form", 1, |c| {
        let pairs = c.vm.elements(c.argument(0)?, c.frame)?;
        c.give(pairs.into_iter().map(|pair| form_field(c, pair)).try_collect::<_, Vec<_>, _>()?.join("&"))
    }),
    // Rubies differ on these two signs.
    ("CGI.escape", 1, |c| {
        c.require(!c.str(0)?.contains(['*', '~']))?;
        c.give(form_part(c, c.argument(0)?)?)
    }),
    ("ERB::Util.url_encode ERB::Util.u", 1, |c| c.give(percent_encoded(&c.vm.text(c.argument(0)?)?, "-_.~"))),
    ("ERB::Util.html_escape ERB::Util.h", 1, |c| c.give(with_entities(&c.vm.text(c.argument(0)?)?, &IN_HTML))),
    ("CGI.escapeHTML CGI.escape_html", 1, |c| c.give(with_entities(&c.str(0)?, &IN_HTML))),
];

pub const STRING: Rows = &[
    ("shellescape", 0, |c| c.give(shell_word(c, &c.text()?))),
    ("shellsplit", 0, |c| c.give(c.sure(shell_words(&c.text()?))?)),
    ("encode", 1, |c| match c.argument(0)? {
        Val::Str(encoding) if is_utf_8(&encoding.get()) => c.give(c.text()?),
        _ => match c.options(0, ["xml"])? {
            [Some(Val::Sym("text"))] => c.give(with_entities(&c.text()?, &IN_XML[..3])),
            [Some(Val::Sym("attr"))] => c.give(format!("\"{}\"", with_entities(&c.text()?, &IN_XML))),
            _ => Err(c.odd()),
        },
    }),
];

pub const ARRAY: Rows = &[("shelljoin", 0, |c| shell_line(c, c.items()?))];

fn shell_word(call: &Call<'_, '_>, text: &str) -> String {
    let plain = if call.vm.is_puppet_3() { "_-.,:/@" } else { "_-.,:+/@" };
    let mut word = String::from(if text.is_empty() { "''" } else { "" });
    for c in text.chars() {
        match c {
            '\n' => word.push_str("'\n'"),
            _ if c.is_ascii_alphanumeric() || plain.contains(c) => word.push(c),
            _ => word.extend(['\\', c]),
        }
    }
    word
}

fn shell_line<'a>(c: &Call<'a, '_>, items: Vec<Val<'a>>) -> Outcome<'a> {
    let words: Vec<_> = items.into_iter().map(|item| c.vm.text(item).map(|text| shell_word(c, &text))).try_collect()?;
    c.give(words.join(" "))
}

/// None for an open quote, and for a backslash at the end of a line.
fn shell_words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote, mut rest) = (Vec::new(), None::<String>, None, line.chars());
    while let Some(c) = rest.next() {
        if quote.is_none() && (c.is_ascii_whitespace() || c == '\x0b') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            ('\\', None | Some('"')) => {
                let escaped = rest.next().filter(|&next| next != '\n')?;
                if quote.is_some() && !"$`\"\\".contains(escaped) {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ => word.push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

fn percent_encoded(text: &str, kept: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte) {
            encoded.push(byte.into());
        } else {
            _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

/// None for a stray `%`, and for bytes that are not UTF-8.
fn percent_decoded(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.extend(hex::decode(digits).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

fn form_part<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a, String> {
    Ok(percent_encoded(&c.vm.text(value)?, "*-._ ").replace(' ', "+"))
}

fn form_field<'a>(c: &Call<'a, '_>, pair: Val<'a>) -> Outcome<'a, String> {
    let [name, value] = c.sure(<[_; 2]>::try_from(c.as_list(pair)?).ok())?;
    let name = form_part(c, name)?;
    let field =
        |value: Val<'a>| c.require(!value.is_nil()).and_then(|()| Ok(format!("{name}={}", form_part(c, value)?)));
    match value {
        Val::Nil => Ok(name),
        Val::Array(list) => Ok(c.vm.snapshot(list).into_iter().map(field).try_collect::<_, Vec<_>, _>()?.join("&")),
        _ => field(value),
    }
}

fn with_entities(text: &str, entities: &[(char, &str)]) -> String {
    entities.iter().fold(text.to_owned(), |text, (sign, entity)| text.replace(*sign, entity))
}
