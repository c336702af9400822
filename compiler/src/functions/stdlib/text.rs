//! Text and paths.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use itertools::Itertools;
use kukla_model::Value;
use kukla_ruby::format;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::arrays::items;
use super::decline;
use crate::Result;
use crate::functions::{Builtin, Call, Signatures};
use crate::values::limits;

pub static ALL: &[&Builtin] = &[
    &START_WITH,
    &END_WITH,
    &DOS2UNIX,
    &UNIX2DOS,
    &SWAPCASE,
    &REGEXPESCAPE,
    &URIESCAPE,
    &SHELL_ESCAPE,
    &SHELL_JOIN,
    &BASE64,
    &BASENAME,
    &DIRNAME,
    &EXTNAME,
];

static START_WITH: Builtin = Builtin {
    name: "stdlib::start_with",
    signatures: Signatures::new(&["String $text, Variant[String[1], Array[String[1], 1]] $parts"]),
    summary: "Whether a text starts with one of some others.",
    example: ("stdlib::start_with('abc', ['a', 'c'])", "true"),
    run: |call| {
        let text = call.str(0)?;
        Ok(items(call.value(1)).iter().filter_map(Value::as_str).any(|part| text.starts_with(part)).into())
    },
};

static END_WITH: Builtin = Builtin {
    name: "stdlib::end_with",
    signatures: Signatures::new(&["String $text, Variant[String[1], Array[String[1], 1]] $parts"]),
    summary: "Whether a text ends with one of some others.",
    example: ("stdlib::end_with('abc', ['a', 'c'])", "true"),
    run: |call| {
        let text = call.str(0)?;
        Ok(items(call.value(1)).iter().filter_map(Value::as_str).any(|part| text.ends_with(part)).into())
    },
};

static DOS2UNIX: Builtin = Builtin {
    name: "dos2unix",
    signatures: Signatures::new(&["String $text"]),
    summary: "Turns CR LF into LF.",
    example: (r#"dos2unix("a\r\n")"#, r#""a\n""#),
    run: |call| Ok(call.str(0)?.replace("\r\n", "\n").into()),
};

static UNIX2DOS: Builtin = Builtin {
    name: "unix2dos",
    signatures: Signatures::new(&["String $text"]),
    summary: "Ends each line with CR LF.",
    example: (r#"unix2dos("a\n")"#, r#""a\r\n""#),
    run: |call| {
        let lines = call.str(0)?.split_inclusive('\n');
        let ended = lines
            .flat_map(|line| line.strip_suffix('\n').map_or([line, ""], |line| [line.trim_end_matches('\r'), "\r\n"]));
        Ok(ended.collect::<String>().into())
    },
};

static SWAPCASE: Builtin = Builtin {
    name: "swapcase",
    signatures: Signatures::new(&["Variant[String, Array] $text"]),
    summary: "Swaps upper and lower case.",
    example: ("swapcase('aB')", "'Ab'"),
    run: |call| each_text(call, format::swapcase),
};

static REGEXPESCAPE: Builtin = Builtin {
    name: "regexpescape",
    signatures: Signatures::new(&["Variant[String, Array] $text"]),
    summary: "Escapes what is special in a regex.",
    example: ("regexpescape('a.b')", r"'a\.b'"),
    run: |call| each_text(call, format::regexp_escape),
};

static URIESCAPE: Builtin = Builtin {
    name: "uriescape",
    signatures: Signatures::new(&["Variant[String, Array] $text"]),
    summary: "Percent-encodes what a URI cannot hold.",
    example: ("uriescape('a b/c')", "'a%20b/c'"),
    run: |call| {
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
        each_text(call, |text| utf8_percent_encode(text, UNSAFE).to_string())
    },
};

static SHELL_ESCAPE: Builtin = Builtin {
    name: "shell_escape",
    signatures: Signatures::new(&["ScalarData $word"]),
    summary: "Escapes a word for a Bourne shell.",
    example: ("shell_escape('a b')", r"'a\ b'"),
    run: |call| Ok(shell_word(call.value(0))?.into()),
};

static SHELL_JOIN: Builtin = Builtin {
    name: "shell_join",
    signatures: Signatures::new(&["Array[ScalarData] $words"]),
    summary: "Escapes words for a Bourne shell and joins them.",
    example: ("shell_join(['ls', 'a b'])", r"'ls a\ b'"),
    run: |call| Ok(call.array(0)?.iter().map(shell_word).collect::<Result<Vec<_>>>()?.join(" ").into()),
};

static BASE64: Builtin = Builtin {
    name: "base64",
    signatures: Signatures::new(&[
        "Enum['encode', 'decode'] $action, String $text, Enum['default', 'strict', 'urlsafe'] $method?",
    ]),
    summary: "Encodes or decodes Base64. The default method writes lines of 60 characters.",
    example: ("base64('encode', 'hi', 'strict')", "'aGk='"),
    run: |call| {
        let (text, method) = (call.str(1)?, call.value(2).as_str().unwrap_or("default"));
        let engine = if method == "urlsafe" { &URL_SAFE } else { &STANDARD };
        let result = match (call.str(0)?, method) {
            ("encode", "default") => text.as_bytes().chunks(45).map(|line| engine.encode(line) + "\n").collect(),
            ("encode", _) => engine.encode(text),
            _ => {
                let bytes = engine.decode(if method == "default" { text.replace('\n', "") } else { text.to_owned() });
                // Ruby gives bytes, which only as ASCII behave as text does.
                bytes
                    .ok()
                    .filter(|bytes| bytes.is_ascii())
                    .and_then(|bytes| String::from_utf8(bytes).ok())
                    .ok_or_else(decline)?
            }
        };
        limits::check_string(result.len())?;
        Ok(result.into())
    },
};

static BASENAME: Builtin = Builtin {
    name: "basename",
    signatures: Signatures::new(&["String $path, String $suffix?"]),
    summary: "The last part of a path, without a suffix if one is given.",
    example: ("basename('/a/b.conf', '.conf')", "'b'"),
    run: |call| {
        let name = last_part(call.str(0)?);
        let stem = match call.value(1).as_str().unwrap_or_default() {
            suffix if suffix.contains('*') => return Err(decline()),
            suffix => name.strip_suffix(suffix).filter(|stem| !stem.is_empty()),
        };
        Ok(stem.unwrap_or(name).into())
    },
};

static DIRNAME: Builtin = Builtin {
    name: "dirname",
    signatures: Signatures::new(&["String[1] $path"]),
    summary: "A path without its last part.",
    example: ("dirname('/a/b/')", "'/a'"),
    run: |call| {
        let path = call.str(0)?;
        let relative = path.trim_start_matches('/');
        let root = if relative.len() < path.len() { "/" } else { "" };
        Ok(match relative.trim_end_matches('/').rsplit_once('/') {
            Some((parent, _)) => format!("{root}{}", parent.trim_end_matches('/')).into(),
            None if root.is_empty() => ".".into(),
            None => root.into(),
        })
    },
};

static EXTNAME: Builtin = Builtin {
    name: "stdlib::extname",
    signatures: Signatures::new(&["String $path"]),
    summary: "The extension of a file's name, with its dot.",
    example: ("stdlib::extname('a.tar.gz')", "'.gz'"),
    run: |call| {
        let name = last_part(call.str(0)?).trim_start_matches('.');
        Ok(name.rfind('.').and_then(|dot| name.get(dot..)).unwrap_or_default().into())
    },
};

fn last_part(path: &str) -> &str {
    let name = path.split('/').rfind(|part| !part.is_empty());
    name.unwrap_or(if path.is_empty() { "" } else { "/" })
}

/// Changes a text, or the texts among the items of an array.
fn each_text(call: &Call, change: impl Fn(&str) -> String) -> Result<Value> {
    let one = |value: &Value| {
        let Some(changed) = value.as_str().map(&change) else { return Ok(value.clone()) };
        limits::check_string(changed.len()).map(|()| changed.into())
    };
    match call.value(0) {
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
