//! `URI` values, by RFC 3986. A browser's parser would not do: it refuses relative references and rewrites the rest.

use std::fmt;
use std::sync::LazyLock;

use kukla_model::{Str, Value};
use regex::Regex;

use crate::{Error, Result, bail};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uri {
    scheme: Option<Str>,
    userinfo: Option<Str>,
    host: Option<Str>,
    port: Option<i64>,
    path: Str,
    query: Option<Str>,
    fragment: Option<Str>,
}

rich_as_text!(Uri, "URI");

const PARTS: [&str; 8] = ["scheme", "userinfo", "host", "port", "path", "query", "fragment", "opaque"];

static GRAMMAR: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    let plain = r"[-A-Za-z0-9._~!$&'()*+,;=]|%[0-9A-Fa-f]{2}";
    Regex::new(&format!(
        r"(?x) \A (?: (?<scheme> [A-Za-z][-A-Za-z0-9+.]* ) : )?
        (?: // (?: (?<userinfo> (?:{plain}|:)* ) @ )?
            (?<host> \[ [0-9A-Fa-f:.]+ \] | (?:{plain})* ) (?: : (?<port> [0-9]* ) )? (?<rooted> / (?:{plain}|[:@/])* )?
          | (?<path> (?:{plain}|[:@/])* ) )
        (?: \? (?<query> [[:ascii:]&&[^\#]]* ) )? (?: \# (?<fragment> (?:{plain}|[:@/?])* ) )? \z"
    ))
});

impl Uri {
    pub fn parse(text: &str) -> Result<Self> {
        // The text may hold a password, so the error leaves it out.
        let found = GRAMMAR.as_ref().ok().and_then(|grammar| grammar.captures(text));
        let found = found.ok_or_else(|| Error::new("this text is not a valid URI"))?;
        let part = |name| found.name(name).map(|part| Str::from(part.as_str()));
        let mut uri = Self {
            scheme: part("scheme").map(|scheme| scheme.to_ascii_lowercase()),
            userinfo: part("userinfo"),
            host: part("host"),
            port: part("port").and_then(|port| port.parse().ok()),
            path: part("rooted").or_else(|| part("path")).unwrap_or_default(),
            query: part("query").map(|query| query.replace(" ", "%20")),
            fragment: part("fragment"),
        };
        uri.port = uri.port.filter(|port| Some(*port) != uri.default_port());
        Ok(uri)
    }

    pub fn from_parts(parts: &Value) -> Result<Self> {
        let part = |name| parts.get(name).and_then(Value::as_str).map(Str::from);
        let uri = Self {
            scheme: part("scheme"),
            userinfo: part("userinfo"),
            host: part("host"),
            port: parts.get("port").and_then(Value::as_int),
            path: part("opaque").or_else(|| part("path")).unwrap_or_default(),
            query: part("query"),
            fragment: part("fragment"),
        };
        if uri.host.is_some() && !uri.path.is_empty() && !uri.path.starts_with('/') {
            bail!("the path of a URI with a host must start with `/`");
        }
        Self::parse(&uri.to_string())
    }

    pub fn is_part(name: &Value) -> bool {
        name.as_str().is_some_and(|name| PARTS.contains(&name))
    }

    /// `None` if URIs have no such part; undef if this one lacks it.
    pub fn part(&self, name: &str) -> Option<Value> {
        let is_opaque = self.scheme.is_some() && self.host.is_none() && !self.path.starts_with('/');
        Some(match name {
            "scheme" => self.scheme.clone().into(),
            "userinfo" => self.userinfo.clone().into(),
            "host" => self.host.clone().filter(|host| !host.is_empty() || self.has_scheme("file")).into(),
            "port" => self.port.or(self.default_port()).into(),
            "path" | "query" if is_opaque => Value::Undef,
            "path" => self.path.clone().into(),
            "query" => self.query.clone().into(),
            "fragment" => self.fragment.clone().into(),
            "opaque" => is_opaque.then(|| itertools::join([&self.path].into_iter().chain(&self.query), "?")).into(),
            _ => return None,
        })
    }

    /// The parameters of this URI's most exact type.
    pub fn type_parameters(&self) -> Option<Value> {
        let parts = PARTS.into_iter().filter_map(|name| {
            let part = if name == "port" { self.port.into() } else { self.part(name)? };
            Some((name, super::text(&part))).filter(|(_, text)| !text.is_empty())
        });
        Some(Value::hash_of(parts)).filter(|parts| parts.as_hash().is_some_and(|parts| !parts.is_empty()))
    }

    /// Resolves a reference against this URI.
    pub fn join(&self, reference: &Self) -> Result<Self> {
        if reference.scheme.is_some() {
            return Ok(reference.clone());
        }
        if self.scheme.is_none() {
            bail!("cannot add two relative URIs");
        }
        let base = if reference.host.is_some() { reference } else { self };
        let query = reference.query.clone().or_else(|| base.query.clone().filter(|_| reference.path.is_empty()));
        let path = match reference.path.as_str() {
            "" => base.path.clone(),
            path if path.starts_with('/') => without_dots(path),
            path => without_dots(&format!("{}/{path}", self.path.rsplit_once('/').unwrap_or_default().0)),
        };
        Ok(Self { scheme: self.scheme.clone(), path, query, fragment: reference.fragment.clone(), ..base.clone() })
    }

    fn has_scheme(&self, scheme: &str) -> bool {
        self.scheme.as_deref() == Some(scheme)
    }

    fn default_port(&self) -> Option<i64> {
        let known =
            [("http", 80), ("https", 443), ("ws", 80), ("wss", 443), ("ftp", 21), ("ldap", 389), ("ldaps", 636)];
        known.into_iter().find(|(scheme, _)| self.has_scheme(scheme)).map(|(_, port)| port)
    }
}

fn without_dots(path: &str) -> Str {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => {
                kept.pop();
            }
            _ => kept.push(segment),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("/{}", kept.join("/")).into()
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(scheme) = &self.scheme {
            write!(f, "{scheme}:")?;
        }
        if self.host.as_ref().is_some_and(|host| !host.is_empty()) || self.has_scheme("file") {
            f.write_str("//")?;
        }
        if let Some(userinfo) = &self.userinfo {
            write!(f, "{userinfo}@")?;
        }
        f.write_str(self.host.as_deref().unwrap_or_default())?;
        if let Some(port) = &self.port {
            write!(f, ":{port}")?;
        }
        f.write_str(&self.path)?;
        if let Some(query) = &self.query {
            write!(f, "?{query}")?;
        }
        if let Some(fragment) = &self.fragment {
            write!(f, "#{fragment}")?;
        }
        Ok(())
    }
}
