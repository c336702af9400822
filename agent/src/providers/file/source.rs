//! A file's `source`: a path on this machine, a `puppet:` URL, or a web address.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kukla_model::Str;
use reqwest::StatusCode;
use reqwest::blocking::Response;

use super::{Ensure, File};
use crate::transaction::{Content, Metadata, Query, System};
use crate::{checksum, files};

#[derive(Clone)]
pub struct Found {
    pub source: Str,
    pub metadata: Metadata,
}

enum Place<'a> {
    Local(&'a Path),
    Master,
    Web,
}

/// The sources without trailing slashes, if they are of known kinds.
pub fn all_checked(sources: &[Str]) -> Result<Vec<Str>> {
    let checked = |source: &Str| {
        place(source)?;
        Ok(if source == "/" { source.clone() } else { source.trim_end_matches('/').into() })
    };
    sources.iter().map(checked).collect()
}

fn place(source: &str) -> Result<Place<'_>> {
    Ok(match source.split_once(":/").filter(|_| !source.starts_with('/')) {
        Some(("puppet", _)) => Place::Master,
        Some(("http" | "https", _)) => Place::Web,
        Some(("file", _)) => {
            let rest = source.trim_start_matches("file:");
            let after_host = rest.strip_prefix("//").and_then(|rest| rest.get(rest.find('/')?..));
            Place::Local(Path::new(after_host.unwrap_or(rest)))
        }
        None if source.starts_with('/') => Place::Local(Path::new(source)),
        _ => bail!("the source `{}` is neither an absolute path nor a file, puppet, http or https URL", shown(source)),
    })
}

/// A source without the password that a web address may hold.
pub fn shown(source: &str) -> String {
    let url = url::Url::parse(source).ok().filter(|url| url.password().is_some());
    url.and_then(|mut url| url.set_password(None).ok().map(|()| url.into())).unwrap_or_else(|| source.into())
}

pub fn list(source: &str, query: &Query, system: &System) -> Result<Vec<Metadata>> {
    let listing = match place(source)? {
        Place::Local(path) => files::list(path, query),
        Place::Master => system.context.files.list(source, query),
        Place::Web => ask_web(source, query, system),
    };
    listing.with_context(|| format!("could not look at {}", shown(source)))
}

pub fn open(source: &str, system: &System) -> Result<Box<dyn Read>> {
    Ok(match place(source)? {
        Place::Local(path) => Box::new(files::open(path)?),
        Place::Master => system.context.files.open(source)?,
        Place::Web => {
            let response = web(system)?.get(source).send().and_then(Response::error_for_status);
            Box::new(response.map_err(reqwest::Error::without_url)?)
        }
    })
}

fn first(sources: &[Str], query: &Query, system: &System) -> Result<Found> {
    for source in sources {
        if let Some(metadata) = list(source, query, system)?.into_iter().next() {
            return Ok(Found { source: source.clone(), metadata });
        }
    }
    bail!("could not find the source {}", sources.iter().map(|source| shown(source)).collect::<Vec<_>>().join(" or "))
}

/// The content of the first of the sources that exists.
pub fn read_first(sources: &[Str], system: &System) -> Result<Vec<u8>> {
    let found = first(sources, &Query { follow_links: true, ..Query::default() }, system)?;
    let mut content = Vec::new();
    found.download(None, &mut content, system)?;
    Ok(content)
}

impl Found {
    pub fn checksum(&self) -> Option<&str> {
        if let Content::File { checksum } = &self.metadata.content { Some(checksum) } else { None }
    }

    /// Copies the content, and fails unless it has the given checksum or else the one that the source announced.
    pub fn download(&self, checksum: Option<&str>, to: &mut dyn std::io::Write, system: &System) -> Result<()> {
        let expected = checksum.or(self.checksum()).unwrap_or_default();
        let checksum_type = checksum::split(expected).map_or("none", |(name, _)| name);
        match checksum::copy(checksum_type, &mut open(&self.source, system)?, to)? {
            Some(actual) if actual != expected => {
                bail!("{} has the checksum {actual}, not {expected}", shown(&self.source))
            }
            _ => Ok(()),
        }
    }
}

impl File {
    pub(super) fn query<'a>(&self, system: &'a System) -> Query<'a> {
        let policy = &self.policy;
        let (follow_links, source_permissions) = (policy.follow_links, policy.source_permissions);
        Query { follow_links, source_permissions, checksum_type: policy.checksum_type(system), ..Query::default() }
    }

    /// With `checksum_value` the source gives only content, and is not asked while the file has that.
    pub(super) fn is_pinned(&self) -> bool {
        self.sources.is_some() && self.policy.checksum_value.is_some()
    }

    pub(super) fn source(&self, system: &System) -> Result<Option<Found>> {
        match (&self.found, &self.sources) {
            (None, Some(sources)) => first(sources, &self.query(system), system).map(Some),
            (found, _) => Ok(found.clone()),
        }
    }

    /// The source decides what kind of file this is, whatever `ensure` says, unless that is `absent`.
    pub(super) fn find_source(&mut self, system: &System) -> Result<()> {
        self.found = self.source(system)?;
        if let Some(found) = self.found.as_ref().filter(|_| self.ensure != Some(Ensure::Absent)) {
            self.ensure = Some(match &found.metadata.content {
                Content::File { .. } => Ensure::File,
                Content::Directory => Ensure::Directory,
                Content::Link { destination } => {
                    self.target = Some(destination.as_str().into());
                    Ensure::Link
                }
            });
        }
        Ok(())
    }
}

fn web(system: &System) -> Result<std::rc::Rc<reqwest::blocking::Client>> {
    system.kept("", || crate::client::web_client(system.context.settings))
}

/// Some servers, such as those behind signed addresses, refuse `HEAD` but answer `GET`.
fn ask_web(url: &str, query: &Query, system: &System) -> Result<Vec<Metadata>> {
    let client = web(system)?;
    let mut response = client.head(url).send().map_err(reqwest::Error::without_url)?;
    if matches!(response.status(), StatusCode::FORBIDDEN | StatusCode::METHOD_NOT_ALLOWED) {
        response = client.get(url).send().map_err(reqwest::Error::without_url)?;
    }
    let content = Content::File { checksum: announced_checksum(&response, query.checksum_type) };
    let (owner, group) = (nix::unistd::geteuid().as_raw(), nix::unistd::getegid().as_raw());
    let metadata = Metadata { relative_path: ".".into(), content, owner, group, mode: 0o644 };
    Ok(response.status().is_success().then_some(metadata).into_iter().collect())
}

/// The wanted checksum if the headers have it, else the strongest. With none, the content counts as new each time.
fn announced_checksum(response: &Response, wanted: &str) -> String {
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let of_type = |name: &str| match name {
        "mtime" => {
            let time = jiff::fmt::rfc2822::parse(header("last-modified")?).ok()?;
            Some(checksum::of_time(name, time.timestamp()))
        }
        _ => {
            let standard =
                || Some(hex::encode(BASE64_STANDARD.decode(header("content-md5").filter(|_| name == "md5")?).ok()?));
            let digest = header(&format!("x-checksum-{name}")).map(str::to_lowercase).or_else(standard)?;
            Some(format!("{{{name}}}{digest}"))
        }
    };
    let announced = [wanted, "sha256", "sha1", "md5", "mtime"].into_iter().find_map(of_type);
    announced.unwrap_or_else(|| checksum::of_time("mtime", Timestamp::now()))
}
