//! The `allow` and `deny` lines of one rule of `auth.conf`, or of one mount of `fileserver.conf`.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use kukla_model::regex::Regex;

use crate::config::grantee::{filled, has_backreference};
use crate::config::rules::is_in_domain;

#[derive(Clone, Copy)]
pub struct Client<'a> {
    /// The name in its certificate. Alternative names do not count.
    pub name: Option<&'a str>,
    pub address: IpAddr,
}

/// Admits nobody until it is told to.
#[derive(Default)]
pub struct AccessList {
    /// `allow *`, which outranks every `deny`.
    is_open: bool,
    entries: Vec<Entry>,
}

struct Entry {
    pattern: Pattern,
    denies: bool,
}

enum Pattern {
    Address(IpAddr),
    Network(IpNet),
    Name(String),
    /// A name with `$1` in it.
    Template(String),
    Domain(String),
    Regex(Regex),
}

impl AccessList {
    /// Takes a line such as `allow a, b`.
    pub fn add(&mut self, word: &str, list: &str) -> Result<()> {
        for text in list.trim_end_matches(',').split(',').map(str::trim) {
            let pattern = match (word, text) {
                ("allow", "*") => {
                    self.is_open = true;
                    continue;
                }
                ("allow" | "deny", _) => Pattern::of_names(text)?,
                ("allow_ip" | "deny_ip", _) => Pattern::of_addresses(text)
                    .with_context(|| format!("`{text}` is not an address, nor a network like 10.1.0.0/16 or 10.1.*"))?,
                _ => bail!("`{word}` is not supported"),
            };
            self.entries.push(Entry { pattern, denies: word.starts_with("deny") });
        }
        Ok(())
    }

    /// Of the entries that cover the client, the most exact decides, wherever it is written.
    pub fn admits(&self, client: Client<'_>, captures: &[&str]) -> Result<bool> {
        if self.is_open {
            return Ok(true);
        }
        let mut deciding: Option<&Entry> = None;
        for entry in &self.entries {
            if entry.covers(client, captures)? && deciding.is_none_or(|other| entry.rank() > other.rank()) {
                deciding = Some(entry);
            }
        }
        Ok(deciding.is_some_and(|entry| !entry.denies))
    }

    pub fn is_empty(&self) -> bool {
        !self.is_open && self.entries.is_empty()
    }

    pub fn has_names(&self) -> bool {
        !self.is_open && self.entries.iter().any(|it| !matches!(it.pattern, Pattern::Address(_) | Pattern::Network(_)))
    }

    pub fn warning(&self) -> Option<&'static str> {
        let is_futile = self.is_open && self.entries.iter().any(|entry| entry.denies);
        is_futile.then_some("`deny` has no effect beside `allow *`, as in Puppet 3")
    }
}

impl Entry {
    fn covers(&self, client: Client<'_>, captures: &[&str]) -> Result<bool> {
        Ok(match (&self.pattern, client.name) {
            (Pattern::Address(address), _) => *address == client.address.to_canonical(),
            (Pattern::Network(network), _) => network.contains(&client.address.to_canonical()),
            // Puppet 3 asked DNS for a stranger's name. We do not, so it could be any that is denied.
            (_, None) => self.denies,
            (Pattern::Name(wanted), Some(name)) => wanted.eq_ignore_ascii_case(name),
            (Pattern::Template(template), Some(name)) => filled(template, captures)?.eq_ignore_ascii_case(name),
            (Pattern::Domain(domain), Some(name)) => is_in_domain(name, domain),
            (Pattern::Regex(regex), Some(name)) => regex.is_match(name)?,
        })
    }

    /// Puppet 3 gives a regex no rank against a domain, so there the one that denies wins.
    fn rank(&self) -> (u8, usize, bool) {
        let (kind, length) = match &self.pattern {
            Pattern::Address(_) => (3, 0),
            Pattern::Name(_) | Pattern::Template(_) => (2, 0),
            Pattern::Network(network) => (1, network.prefix_len().into()),
            Pattern::Domain(domain) => (0, domain.split('.').count()),
            Pattern::Regex(_) => (0, if self.denies { usize::MAX } else { 0 }),
        };
        (kind, length, self.denies)
    }
}

impl Pattern {
    fn of_names(text: &str) -> Result<Self> {
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte))
        };
        if is_name(text) {
            Ok(Self::Name(text.into()))
        } else if let Some(domain) = text.strip_prefix("*.").filter(|domain| is_name(domain)) {
            Ok(Self::Domain(domain.into()))
        } else if has_backreference(text) {
            ensure!(is_name(&text.replace('$', "")), "`{text}` mixes a pattern with `$1`, which is not supported");
            Ok(Self::Template(text.into()))
        } else if let Some(source) = text.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            Ok(Self::Regex(Regex::cached(source)?))
        } else if Self::of_addresses(text).is_some() {
            bail!("`{text}` is not a name; write `allow_ip` or `deny_ip` for addresses")
        } else {
            bail!("`{text}` is not a name, a `*.domain` or a `/regex/`")
        }
    }

    fn of_addresses(text: &str) -> Option<Self> {
        let Some(start) = text.strip_suffix(".*") else {
            return text.parse().map(Self::Address).or_else(|_| text.parse().map(Self::Network)).ok();
        };
        let given = start.split('.').count();
        let address: Ipv4Addr = format!("{start}{}", ".0".repeat(4_usize.checked_sub(given)?)).parse().ok()?;
        IpNet::new(address.into(), u8::try_from(8 * given).ok()?).ok().map(Self::Network)
    }
}
