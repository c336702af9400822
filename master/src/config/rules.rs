//! The rules of `auth.conf`. The first that matches a request decides it, and with no match it is refused.

use std::net::{IpAddr, Ipv4Addr};

use anyhow::{Context, Result, bail, ensure};
use fancy_regex::Regex;
use kukla_model::{Str, oids, runs};

use super::grantee::Grantee;
use super::hocon::{self, Document};
use super::section::Section;
use crate::x509::Subject;

pub const RENEWAL: &str = "/puppet-ca/v1/certificate_renewal";
/// With a node's name after it.
pub const DISABLED: &str = "/kukla/v1/disabled/";
/// These need `pp_cli_auth`, whatever the rules say.
pub const FOR_ADMINISTRATORS: &[&str] = &[crate::deploy::ROUTE, crate::fleet::ROUTE, crate::runs::ROUTE];
/// Whoever may send a node's reports may use these for it.
pub const LIKE_REPORTS: [&str; 3] = [DISABLED, runs::WAITING_ROUTE, runs::NEWS_ROUTE];

const METHODS: [&str; 5] = ["get", "post", "put", "delete", "head"];

pub struct Rules(Vec<Rule>);

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub method: &'a str,
    /// Decoded, with no empty or dot segments.
    pub path: &'a str,
    pub query: &'a str,
    /// Who showed a certificate that is valid now.
    pub caller: Option<&'a Subject>,
    pub address: IpAddr,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Allowed,
    DeniedBy(Str),
    NoRule,
}

struct Rule {
    name: Str,
    order: u16,
    path: PathPattern,
    /// Empty for any.
    methods: Vec<String>,
    query: Vec<(String, Vec<String>)>,
    is_public: bool,
    allow: Vec<Grantee>,
    deny: Vec<Grantee>,
}

enum PathPattern {
    Prefix(String),
    Regex(Box<Regex>),
}

impl Attempt<'_> {
    pub fn is_query(&self) -> bool {
        self.path.starts_with("/pdb/")
    }
}

impl PathPattern {
    fn text(&self) -> &str {
        match self {
            Self::Prefix(prefix) => prefix,
            Self::Regex(regex) => regex.as_str(),
        }
    }
}

impl Rules {
    pub fn defaults(names: &oids::Names) -> Result<Self> {
        let document = Document::merged([hocon::parse(include_str!("default_auth.conf"))?])?;
        Self::read(Section(document.get("authorization")), names)
    }

    pub(super) fn read(section: Section<'_>, names: &oids::Names) -> Result<Self> {
        section.allow_only(&["version", "rules", "allow-header-cert-info"])?;
        ensure!(section.text("version")? == Some("1"), "`version` must be 1");
        if section.flag("allow-header-cert-info")? == Some(true) {
            bail!("`allow-header-cert-info` is not supported: pass TLS through the proxy instead of ending it there");
        }
        let read = |rule: Section<'_>| {
            let name = rule.text("name")?.context("a rule has no `name`")?;
            Rule::read(name, rule, names).with_context(|| format!("in the rule `{name}`"))
        };
        let mut rules: Vec<Rule> = section.inner("rules").items().map(read).collect::<Result<_>>()?;
        rules.sort_by(|a, b| (a.order, &a.name).cmp(&(b.order, &b.name)));
        Ok(Self(rules))
    }

    /// Whether the rule that decides on renewal allows nobody, as with Puppet Server 7's file.
    pub fn forbid_renewal(&self) -> bool {
        let attempt =
            Attempt { method: "post", path: RENEWAL, query: "", caller: None, address: Ipv4Addr::UNSPECIFIED.into() };
        let deciding = self.0.iter().find(|rule| !matches!(rule.judge(&attempt), Ok(None)));
        deciding.is_none_or(|rule| !rule.is_public && rule.allow.is_empty())
    }

    pub fn judge(&self, attempt: &Attempt<'_>) -> Verdict {
        for rule in &self.0 {
            match rule.judge(attempt) {
                Ok(None) => {}
                // Puppet Server had no such route, so a broad rule was never meant to open it.
                Ok(Some(true)) if attempt.is_query() && !rule.path.text().contains("pdb") => {}
                Ok(Some(true)) => return Verdict::Allowed,
                // A regex that gave up must not let a later rule decide.
                Ok(Some(false)) | Err(_) => return Verdict::DeniedBy(rule.name.clone()),
            }
        }
        Verdict::NoRule
    }
}

impl Rule {
    fn read(name: &str, rule: Section<'_>, names: &oids::Names) -> Result<Self> {
        rule.allow_only(&["name", "sort-order", "match-request", "allow", "deny", "allow-unauthenticated"])?;
        let request = rule.inner("match-request");
        request.allow_only(&["path", "type", "method", "query-params"])?;
        let path = request.text("path")?.context("`match-request` has no `path`")?;
        let path = match request.text("type")?.map(str::to_lowercase).as_deref() {
            Some("path") => PathPattern::Prefix(path.into()),
            Some("regex") => PathPattern::Regex(Regex::new(path).context("`path` is not a supported regex")?.into()),
            _ => bail!("`type` must be `path` or `regex`"),
        };
        let methods: Vec<_> = request.inner("method").texts()?.iter().map(|method| method.to_lowercase()).collect();
        if let Some(other) = methods.iter().find(|method| !METHODS.contains(&method.as_str())) {
            bail!("`method` cannot be `{other}`");
        }
        let query = request.inner("query-params").entries().map(|(key, values)| Ok((key.into(), values.texts()?)));
        let grantees = |key| rule.inner(key).items().map(|item| Grantee::read(item, names)).collect::<Result<Vec<_>>>();
        let is_public = rule.flag("allow-unauthenticated")? == Some(true);
        ensure!(
            !is_public || !(rule.has("allow") || rule.has("deny")),
            "`allow-unauthenticated` cannot stand beside `allow` or `deny`"
        );
        Ok(Self {
            name: name.into(),
            order: rule.parsed("sort-order")?.context("there is no `sort-order`")?,
            path,
            methods,
            query: query.collect::<Result<_>>()?,
            is_public,
            allow: grantees("allow")?,
            deny: grantees("deny")?,
        })
    }

    /// Whether the attempt is allowed, if this rule is about it.
    fn judge(&self, attempt: &Attempt<'_>) -> Result<Option<bool>> {
        let has_method =
            self.methods.is_empty() || self.methods.iter().any(|it| it.eq_ignore_ascii_case(attempt.method));
        let has_parameter = |(key, values): &(String, Vec<String>)| {
            form_urlencoded::parse(attempt.query.as_bytes()).any(|(k, v)| k == *key && values.iter().any(|it| *it == v))
        };
        if !has_method || !self.query.iter().all(has_parameter) {
            return Ok(None);
        }
        let captures: Vec<&str> = match &self.path {
            PathPattern::Prefix(prefix) if attempt.path.starts_with(prefix) => Vec::new(),
            PathPattern::Prefix(_) => return Ok(None),
            PathPattern::Regex(regex) => match regex.captures(attempt.path)? {
                Some(found) => found.iter().map(|group| group.map_or("", |group| group.as_str())).collect(),
                None => return Ok(None),
            },
        };
        let Some(caller) = attempt.caller.filter(|_| !self.is_public) else { return Ok(Some(self.is_public)) };
        let is_among =
            |list: &[Grantee]| list.iter().try_fold(false, |found, it| Ok(found || it.is(caller, &captures)?));
        is_among(&self.deny).and_then(|is_denied| Ok(Some(!is_denied && is_among(&self.allow)?)))
    }
}

/// Whether `*.domain` covers a name. As in Puppet Server, it covers any depth, and the domain itself.
pub fn is_in_domain(name: &str, domain: &str) -> bool {
    let mut labels = name.rsplit('.');
    domain.rsplit('.').all(|wanted| labels.next().is_some_and(|label| label.eq_ignore_ascii_case(wanted)))
}
