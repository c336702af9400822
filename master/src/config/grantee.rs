//! Whom an `allow` or `deny` of `auth.conf` names.

use anyhow::{Context, Result, bail, ensure};
use fancy_regex::Regex;
use kukla_model::oids;

use super::rules::is_in_domain;
use super::section::Section;
use crate::x509::{AltName, Subject};

pub enum Grantee {
    Anyone,
    Name(String),
    Domain(String),
    Regex(Box<Regex>),
    /// A name with `$1` in it, to be filled from the rule's path.
    Template(String),
    /// All of the conditions must hold.
    Extensions(Vec<Condition>),
}

/// One of the values must be there.
pub enum Condition {
    Extension { oid: String, values: Vec<String> },
    AltNames(Vec<AltName>),
}

impl Grantee {
    pub fn read(entry: Section<'_>, names: &oids::Names) -> Result<Self> {
        if let Some(name) = entry.0.as_str() {
            return Self::named(name);
        }
        entry.allow_only(&["certname", "extensions"])?;
        match (entry.text("certname")?, entry.inner("extensions").0.is_object()) {
            (Some(name), false) => Self::named(name),
            (None, true) => {
                let conditions =
                    entry.inner("extensions").entries().map(|(key, value)| Condition::read(key, value, names));
                conditions.collect::<Result<_>>().map(Self::Extensions)
            }
            _ => bail!("an entry of `allow` or `deny` needs either `certname` or `extensions`"),
        }
    }

    fn named(name: &str) -> Result<Self> {
        Ok(if name == "*" {
            Self::Anyone
        } else if let Some(domain) = name.strip_prefix("*.").filter(|domain| !domain.contains(['*', '$'])) {
            Self::Domain(domain.into())
        } else if has_backreference(name) {
            ensure!(
                !name.contains(['*', '/']),
                "`{name}` mixes a pattern with a backreference, which is not supported"
            );
            Self::Template(name.into())
        } else if let Some(pattern) = name.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            Self::Regex(Regex::new(pattern).with_context(|| format!("`{name}` is not a supported regex"))?.into())
        } else {
            ensure!(!name.contains(['*', '/', ' ', ',']), "`{name}` is not a name, a `*.domain` or a `/regex/`");
            Self::Name(name.into())
        })
    }

    /// Alternative names count too, as in Puppet Server, but never for `$1`: a node's catalog is its own.
    pub fn is(&self, caller: &Subject, captures: &[&str]) -> Result<bool> {
        let mut names = caller.alt_names.iter().filter_map(AltName::as_dns).chain([caller.name.as_str()]);
        Ok(match self {
            Self::Anyone => true,
            Self::Name(wanted) => names.any(|name| name.eq_ignore_ascii_case(wanted)),
            Self::Domain(domain) => names.any(|name| is_in_domain(name, domain)),
            Self::Regex(regex) => {
                names.map(|name| regex.is_match(name)).find(|it| !matches!(it, Ok(false))).unwrap_or(Ok(false))?
            }
            Self::Template(template) => filled(template, captures)?.eq_ignore_ascii_case(&caller.name),
            Self::Extensions(conditions) => conditions.iter().all(|condition| condition.holds(caller)),
        })
    }
}

pub(super) fn has_backreference(name: &str) -> bool {
    name.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

pub(super) fn filled(template: &str, captures: &[&str]) -> Result<String> {
    let mut pieces = template.split('$');
    let mut name = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let group: usize = piece[..piece.len() - rest.len()].parse()?;
        name.extend([*captures.get(group).context("the rule's path has no such group")?, rest]);
    }
    Ok(name)
}

impl Condition {
    fn read(key: &str, value: Section<'_>, names: &oids::Names) -> Result<Self> {
        if key != "subject-alt-name" {
            let values = value.texts().with_context(|| format!("in the extension `{key}`"))?;
            return Ok(Self::Extension { oid: names.oid(key).into(), values });
        }
        value.allow_only(&["dns-name", "ip"])?;
        let wanted = [value.inner("dns-name").texts()?, value.inner("ip").texts()?].concat();
        Ok(Self::AltNames(wanted.iter().map(|name| AltName::parse(name)).collect()))
    }

    fn holds(&self, caller: &Subject) -> bool {
        match self {
            Self::AltNames(wanted) => caller.alt_names.iter().any(|name| wanted.contains(name)),
            Self::Extension { oid, values } => {
                caller.extensions.iter().any(|it| it.oid == *oid && values.iter().any(|value| *value == *it.text()))
            }
        }
    }
}
