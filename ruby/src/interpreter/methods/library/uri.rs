//! `URI.parse`, for an address of the usual form, with a scheme and a host.

use std::fmt;
use std::sync::LazyLock;

use kukla_model::Str;
use kukla_model::regex::Regex;

use super::{Call, Instance, Rows};
use crate::interpreter::eval::Outcome;

pub struct Uri {
    scheme: Str,
    user_info: Option<Str>,
    host: Str,
    port: Option<u16>,
    path: Str,
    query: Option<Str>,
    fragment: Option<Str>,
}

/// Ruby has classes with rules of their own for these.
const SPECIAL_SCHEMES: [&str; 7] = ["file", "ftp", "ldap", "ldaps", "mailto", "ws", "wss"];

static USUAL_FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
    const PLAIN: &str = r"[\w.~!$&()*+,;=-]|%\h\h";
    let authority = format!(r"(?:((?:{PLAIN})+(?::(?:{PLAIN})+)?)@)?([\w.-]+)(?::([1-9]\d*))?");
    let rest = format!(r"((?:/(?:{PLAIN}|[:@/])*)?)(?:\?((?:{PLAIN}|[:@/?])*))?(?:#((?:{PLAIN}|[:@/?])*))?");
    Regex::new(&format!(r"\A([a-z][a-z0-9+.-]*)://{authority}{rest}\z")).ok()
});

pub const FUNCTIONS: Rows =
    &[("URI URI.parse", 1, |c| c.give(Instance::Uri(Box::new(c.sure(Uri::parse(&c.str(0)?))?))))];

pub const URI: Rows = &[
    ("scheme", 0, |c| c.give_frozen(Some(&this(c)?.scheme))),
    ("userinfo", 0, |c| c.give_frozen(this(c)?.user_info.as_deref())),
    ("user", 0, |c| c.give_frozen(this(c)?.user_info.as_ref().and_then(|both| both.split(':').next()))),
    ("password", 0, |c| c.give_frozen(this(c)?.user_info.as_ref().and_then(|both| both.split(':').nth(1)))),
    ("host hostname", 0, |c| c.give_frozen(Some(&this(c)?.host))),
    ("port", 0, |c| c.give(this(c)?.port.or(this(c)?.usual_port()).map(i64::from))),
    ("path", 0, |c| c.give_frozen(Some(&this(c)?.path))),
    ("query", 0, |c| c.give_frozen(this(c)?.query.as_deref())),
    ("fragment", 0, |c| c.give_frozen(this(c)?.fragment.as_deref())),
    ("request_uri", 0, |c| {
        let uri = this(c)?;
        c.require(uri.usual_port().is_some())?;
        let path = if uri.path.is_empty() { "/" } else { &uri.path };
        c.give(uri.query.as_ref().map_or_else(|| path.to_owned(), |query| format!("{path}?{query}")))
    }),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Uri> {
    if let Some(Instance::Uri(uri)) = c.this.as_library() { Ok(uri) } else { Err(c.odd()) }
}

impl Uri {
    fn parse(text: &str) -> Option<Self> {
        let groups = USUAL_FORM.as_ref()?.captures_at(text, 0).ok()??;
        let part = |number: usize| Some(Str::from(text.get(groups.get(number)?.clone()?)?));
        Some(Self {
            scheme: part(1).filter(|scheme| !SPECIAL_SCHEMES.contains(&scheme.as_str()))?,
            user_info: part(2),
            host: part(3)?,
            port: part(4).map(|port| port.parse()).transpose().ok()?,
            path: part(5)?,
            query: part(6),
            fragment: part(7),
        })
    }

    fn usual_port(&self) -> Option<u16> {
        match self.scheme.as_str() {
            "http" => Some(80),
            "https" => Some(443),
            _ => None,
        }
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://", self.scheme)?;
        if let Some(user_info) = &self.user_info {
            write!(f, "{user_info}@")?;
        }
        f.write_str(&self.host)?;
        if let Some(port) = self.port.filter(|&port| Some(port) != self.usual_port()) {
            write!(f, ":{port}")?;
        }
        f.write_str(&self.path)?;
        for (sign, part) in [('?', &self.query), ('#', &self.fragment)] {
            if let Some(part) = part {
                write!(f, "{sign}{part}")?;
            }
        }
        Ok(())
    }
}
