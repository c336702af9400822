//! Text and paths.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use itertools::Itertools;
use kukla_ruby::format;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::decline;
use crate::functions::prelude::*;
use crate::values::limits;

builtins!(
    /// Whether a text starts with one of some others.
    #[example("stdlib::start_with('abc', ['a', 'c'])", "true")]
    #[name = "stdlib::start_with"]
    fn start_with(text: &str, parts: NonEmpty<OneOrMany<NonEmpty<&str>>>) -> bool {
        parts.0.each().any(|part| text.starts_with(part.0))
    }

    /// Whether a text ends with one of some others.
    #[example("stdlib::end_with('abc', ['a', 'c'])", "true")]
    #[name = "stdlib::end_with"]
    fn end_with(text: &str, parts: NonEmpty<OneOrMany<NonEmpty<&str>>>) -> bool {
        parts.0.each().any(|part| text.ends_with(part.0))
    }

    /// Turns CR LF into LF.
    #[example(r#"dos2unix("a\r\n")"#, r#""a\n""#)]
    fn dos2unix(text: &str) -> String {
        text.replace("\r\n", "\n")
    }

    /// Ends each line with CR LF.
    #[example(r#"unix2dos("a\n")"#, r#""a\r\n""#)]
    fn unix2dos(text: &str) -> String {
        let lines = text.split_inclusive('\n');
        lines
            .flat_map(|line| line.strip_suffix('\n').map_or([line, ""], |line| [line.trim_end_matches('\r'), "\r\n"]))
            .collect()
    }

    /// Swaps upper and lower case.
    #[example("swapcase('aB')", "'Ab'")]
    fn swapcase(text: Variant<&str, &[Value]>) -> Result<Value> {
        each_text(&text, format::swapcase)
    }

    /// Escapes what is special in a regex.
    #[example("regexpescape('a.b')", r"'a\.b'")]
    fn regexpescape(text: Variant<&str, &[Value]>) -> Result<Value> {
        each_text(&text, format::regexp_escape)
    }

    /// Percent-encodes what a URI cannot hold.
    #[example("uriescape('a b/c')", "'a%20b/c'")]
    fn uriescape(text: Variant<&str, &[Value]>) -> Result<Value> {
        const UNSAFE: &AsciiSet = &CONTROLS
            .add(b' ')
            .add(b'"')
            .add(b'#')
            .add(b'%')
            .add(b'<')
            .add(b'>')
            .add(b'\\')
            .add(b'^')
            .add(b'`')
            .add(b'{')
            .add(b'|')
            .add(b'}');
        each_text(&text, |text| utf8_percent_encode(text, UNSAFE).to_string())
    }

    /// Escapes a word for a Bourne shell.
    #[example("shell_escape('a b')", r"'a\ b'")]
    fn shell_escape(word: ScalarData) -> Result<String> {
        shell_word(&word)
    }

    /// Escapes words for a Bourne shell and joins them.
    #[example("shell_join(['ls', 'a b'])", r"'ls a\ b'")]
    fn shell_join(words: ArrayOf<ScalarData>) -> Result<String> {
        Ok(words.iter().map(shell_word).collect::<Result<Vec<_>>>()?.join(" "))
    }

    /// Encodes or decodes Base64. The default method writes lines of 60 characters.
    #[example("base64('encode', 'hi', 'strict')", "'aGk='")]
    fn base64(action: Action, text: &str, method: Option<Method>) -> Result<String> {
        let method = method.unwrap_or(Method::Lines);
        let engine = if method == Method::UrlSafe { &URL_SAFE } else { &STANDARD };
        let result = match (action, method) {
            (Action::Encode, Method::Lines) => {
                text.as_bytes().chunks(45).map(|line| engine.encode(line) + "\n").collect()
            }
            (Action::Encode, _) => engine.encode(text),
            (Action::Decode, _) => {
                let bytes =
                    engine.decode(if method == Method::Lines { text.replace('\n', "") } else { text.to_owned() });
                // Ruby gives bytes, which only as ASCII behave as text does.
                let ascii = bytes.ok().filter(|bytes| bytes.is_ascii());
                ascii.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(decline)?
            }
        };
        limits::check_string(result.len())?;
        Ok(result)
    }

    /// The last part of a path, without a suffix if one is given.
    #[example("basename('/a/b.conf', '.conf')", "'b'")]
    fn basename(path: &str, suffix: Option<&str>) -> Result<Value> {
        let name = last_part(path);
        let stem = match suffix.unwrap_or_default() {
            suffix if suffix.contains('*') => return Err(decline()),
            suffix => name.strip_suffix(suffix).filter(|stem| !stem.is_empty()),
        };
        Ok(stem.unwrap_or(name).into())
    }

    /// A path without its last part.
    #[example("dirname('/a/b/')", "'/a'")]
    fn dirname(path: NonEmpty<&str>) -> Value {
        let relative = path.0.trim_start_matches('/');
        let root = if relative.len() < path.0.len() { "/" } else { "" };
        match relative.trim_end_matches('/').rsplit_once('/') {
            Some((parent, _)) => format!("{root}{}", parent.trim_end_matches('/')).into(),
            None if root.is_empty() => ".".into(),
            None => root.into(),
        }
    }

    /// The extension of a file's name, with its dot.
    #[example("stdlib::extname('a.tar.gz')", "'.gz'")]
    #[name = "stdlib::extname"]
    fn extname(path: &str) -> Value {
        let name = last_part(path).trim_start_matches('.');
        name.rfind('.').and_then(|dot| name.get(dot..)).unwrap_or_default().into()
    }
);

choices!(Action { Encode = "encode", Decode = "decode" });
choices!(Method { Lines = "default", Strict = "strict", UrlSafe = "urlsafe" });

fn last_part(path: &str) -> &str {
    let name = path.split('/').rfind(|part| !part.is_empty());
    name.unwrap_or(if path.is_empty() { "" } else { "/" })
}

/// Changes a text, or the texts among the items of an array.
fn each_text(texts: &Value, change: impl Fn(&str) -> String) -> Result<Value> {
    let one = |value: &Value| {
        let Some(changed) = value.as_str().map(&change) else { return Ok(value.clone()) };
        limits::check_string(changed.len()).map(|()| changed.into())
    };
    match texts {
        Value::Array(all) => Ok(all.iter().map(one).try_collect::<_, Vec<_>, _>()?.into()),
        text => one(text),
    }
}

fn shell_word(word: &Value) -> Result<String> {
    let text = format::to_s(word);
    let mut escaped = String::from(if text.is_empty() { "''" } else { "" });
    for c in text.chars() {
        match c {
            '\n' => escaped.push_str("'\n'"),
            _ if c.is_ascii_alphanumeric() || "_-.,:+/@".contains(c) => escaped.push(c),
            _ => escaped.extend(['\\', c]),
        }
    }
    limits::check_string(escaped.len()).map(|()| escaped)
}
