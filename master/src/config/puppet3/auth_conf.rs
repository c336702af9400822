//! Puppet 3's `auth.conf`. Its rules are about indirections, so they judge old URLs and new ones alike.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use kukla_model::Str;
use kukla_model::regex::Regex;
use kukla_system::disk;
use parking_lot::Mutex;

use super::{AccessList, Client};
use crate::config::rules::{Attempt, Verdict};
use crate::indirection::{ENVIRONMENTS, Indirection, OLD_ENVIRONMENTS};
use crate::watched::Version;

const METHODS: [&str; 4] = ["find", "search", "save", "destroy"];

pub struct AuthConf {
    path: PathBuf,
    loaded: Mutex<(Option<Version>, Arc<[Rule]>)>,
}

struct Rule {
    /// The file and the line.
    place: Str,
    /// As written, without the `~` of a regex.
    path: String,
    /// `None` where the path is a prefix.
    regex: Option<Regex>,
    /// Either is empty for any.
    methods: Vec<String>,
    environments: Vec<String>,
    needs_certificate: bool,
    access: AccessList,
}

/// A request in Puppet 3's terms.
struct Question<'a> {
    method: &'a str,
    path: &'a str,
    /// `None` if the URL has none. The body may yet name one.
    environment: Option<&'a str>,
    client: Client<'a>,
}

impl AuthConf {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), loaded: Mutex::new((Version::of(path), read(path)?)) })
    }

    /// Puppet 4 and 5 kept the format, but for paths with a prefix.
    pub fn is_of_puppet_3(text: &str) -> bool {
        let mut paths = text.lines().filter(|line| line.trim_start().starts_with("path"));
        !paths.any(|line| line.contains("puppet/v3") || line.contains("puppet-ca/v1"))
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for rule in self.loaded.lock().1.iter() {
            let is_about_strangers = !rule.needs_certificate && rule.access.has_names();
            let strangers = is_about_strangers
                .then_some("a name admits only clients with a certificate, since DNS is not asked; use `allow_ip`");
            warnings
                .extend(rule.access.warning().into_iter().chain(strangers).map(|it| format!("{}: {it}", rule.place)));
        }
        warnings
    }

    /// `None` for a route that Puppet 3 did not have.
    pub fn judge(&self, attempt: &Attempt<'_>) -> Result<Option<Verdict>> {
        let Some((path, methods)) = in_old_terms(attempt) else { return Ok(None) };
        let mut parameters = form_urlencoded::parse(attempt.query.as_bytes());
        let environment = parameters.find(|(name, value)| name == "environment" && !value.is_empty());
        let environment = environment.as_ref().map(|(_, value)| &**value);
        let client = Client { name: attempt.caller.map(|caller| caller.name.as_str()), address: attempt.address };
        let rules = self.rules()?;
        let mut verdict = Verdict::NoRule;
        for method in methods {
            verdict = decide(&rules, &Question { method, path: &path, environment, client });
            if verdict == Verdict::Allowed {
                break;
            }
        }
        Ok(Some(verdict))
    }

    /// As in Puppet 3, an edit needs no restart. If the file has gone, what it last said stands.
    fn rules(&self) -> Result<Arc<[Rule]>> {
        let version = Version::of(&self.path);
        let mut loaded = self.loaded.lock();
        if version.is_some() && version != loaded.0 {
            *loaded = (version, read(&self.path)?);
        }
        Ok(loaded.1.clone())
    }
}

/// The path that rules see, and the methods of which one must be allowed.
fn in_old_terms(attempt: &Attempt<'_>) -> Option<(String, &'static [&'static str])> {
    if attempt.path == ENVIRONMENTS {
        return Some((OLD_ENVIRONMENTS.into(), &["find"]));
    }
    let (indirection, key) = Indirection::of_route(attempt.path)?;
    let methods: &[&str] = match attempt.method {
        "PUT" => &["save"],
        "DELETE" => &["destroy"],
        _ if indirection.searches.is_some() => &["search"],
        // An agent asks whether a backup is there before it sends one.
        "HEAD" if indirection.name == "file_bucket_file" => &["save", "find"],
        _ => &["find"],
    };
    Some((format!("/{}/{key}", indirection.searches.unwrap_or(indirection.name)), methods))
}

fn decide(rules: &[Rule], question: &Question<'_>) -> Verdict {
    for rule in rules {
        match rule.judge(question) {
            Ok(None) => {}
            Ok(Some(true)) => return Verdict::Allowed,
            Ok(Some(false)) | Err(_) => return Verdict::DeniedBy(rule.place.clone()),
        }
    }
    Verdict::NoRule
}

fn read(path: &Path) -> Result<Arc<[Rule]>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut rules = parse(&disk::require(path)?, &name).with_context(|| path.display().to_string())?;
    for default in parse(include_str!("default_auth.conf"), "Puppet 3's defaults")? {
        if rules.iter().all(|rule| rule.path != default.path) {
            rules.push(default);
        }
    }
    Ok(rules.into())
}

fn parse(text: &str, file: &str) -> Result<Vec<Rule>> {
    let mut rules: Vec<Rule> = Vec::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (word, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let outcome = match (word, rules.last_mut()) {
            ("path", _) => Rule::new(format!("{file}:{number}").into(), value.trim()).map(|rule| rules.push(rule)),
            (_, Some(rule)) => rule.add(word, value.split('#').next().unwrap_or_default().trim()),
            (_, None) => bail!("line {number}: `{word}` comes before any `path`"),
        };
        outcome.with_context(|| format!("line {number}"))?;
    }
    Ok(rules)
}

impl Rule {
    fn new(place: Str, written: &str) -> Result<Self> {
        let (path, regex) = match written.split_whitespace().collect::<Vec<_>>()[..] {
            ["~", source] => (source, Some(Regex::new(source)?)),
            [prefix] if prefix.starts_with('/') => (prefix, None),
            _ => bail!("expected `path /prefix` or `path ~ regex`"),
        };
        let (methods, environments, access) = Default::default();
        Ok(Self { place, path: path.into(), regex, methods, environments, needs_certificate: true, access })
    }

    fn add(&mut self, word: &str, value: &str) -> Result<()> {
        ensure!(!value.is_empty(), "`{word}` has no value");
        let items = value.trim_end_matches(',').split(',').map(|item| item.trim().to_owned());
        match word {
            "method" => self.methods.extend(items),
            "environment" => self.environments.extend(items),
            "auth" | "authenticated" => {
                self.needs_certificate = match value {
                    "yes" | "on" | "true" => true,
                    "no" | "off" | "false" | "any" | "all" => false,
                    _ => bail!("`{word}` must be yes, no or any, not `{value}`"),
                }
            }
            _ => self.access.add(word, value)?,
        }
        match self.methods.iter().find(|method| !METHODS.contains(&method.as_str())) {
            Some(other) => bail!("`method` must be find, search, save or destroy, not `{other}`"),
            None => Ok(()),
        }
    }

    /// Whether the request is allowed, if this rule is about it.
    fn judge(&self, question: &Question<'_>) -> Result<Option<bool>> {
        let has = |list: &[String], item: &str| list.is_empty() || list.iter().any(|it| it == item);
        if !has(&self.methods, question.method)
            || question.environment.is_some_and(|name| !has(&self.environments, name))
            || self.needs_certificate && question.client.name.is_none()
        {
            return Ok(None);
        }
        let path = question.path;
        let captures: Vec<&str> = match &self.regex {
            None if path.starts_with(&self.path) => Vec::new(),
            None => return Ok(None),
            Some(regex) => match regex.captures_at(path, 0)? {
                Some(groups) => groups.iter().map(|it| it.clone().and_then(|it| path.get(it)).unwrap_or("")).collect(),
                None => return Ok(None),
            },
        };
        let is_admitted = self.access.admits(question.client, &captures)?;
        // A request that could be for any environment must be allowed in all of them.
        let is_partial = question.environment.is_none() && !self.environments.is_empty();
        Ok((!(is_admitted && is_partial)).then_some(is_admitted))
    }
}
