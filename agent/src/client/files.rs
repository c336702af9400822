//! A master's file server and filebucket.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::Deserialize;

use super::http::{checked, found, json};
use super::routing::Server;
use super::{Client, JSON, OCTETS};
use crate::transaction::{Content, FileServer, Metadata, Query};

impl FileServer for Client<'_> {
    fn list(&self, url: &str, query: &Query) -> Result<Vec<Metadata>> {
        let limit = query.depth.map(|depth| depth.to_string());
        let mut parameters = vec![
            ("links", if query.follow_links { "follow" } else { "manage" }),
            ("checksum_type", query.checksum_type),
            ("source_permissions", query.source_permissions),
        ];
        if query.depth == Some(0) {
            let answer = found(self.get("file_metadata", url, &parameters, JSON)?);
            let entry = |answer| Entry { relative_path: None, ..answer }.into_metadata();
            return answer.into_iter().map(|answer| entry(json(answer)?)).collect();
        }
        parameters.extend([("recurse", "true"), ("max_files", "-1")]);
        parameters.extend(limit.iter().map(|limit| ("recurselimit", limit.as_str())));
        parameters.extend(query.ignore.iter().map(|pattern| ("ignore", pattern.as_str())));
        let entries = found(self.get("file_metadatas", url, &parameters, JSON)?).map(json::<Vec<Entry>>).transpose()?;
        let mut entries = entries.into_iter().flatten().map(Entry::into_metadata).collect::<Result<Vec<_>>>()?;
        entries.sort_by(|a, b| Path::new(&a.relative_path).cmp(Path::new(&b.relative_path)));
        Ok(entries)
    }

    fn open(&self, url: &str) -> Result<Box<dyn Read>> {
        Ok(Box::new(checked(self.get("file_content", url, &[], OCTETS)?)?))
    }

    fn back_up(&self, server: Option<&str>, port: Option<u16>, key: &str, content: File) -> Result<()> {
        let mut server = match server {
            Some(host) => Server { host: host.into(), port: self.settings.serverport },
            None => self.server()?.clone(),
        };
        server.port = port.unwrap_or(server.port);
        let request = |method| -> Result<RequestBuilder> {
            Ok(self.request(method, &server, &format!("file_bucket_file/{key}"), &[])?.header(ACCEPT, OCTETS))
        };
        if !self.http.send(request(Method::HEAD)?)?.status().is_success() {
            checked(self.http.send(request(Method::PUT)?.header(CONTENT_TYPE, OCTETS).body(content))?)?;
        }
        Ok(())
    }
}

impl Client<'_> {
    fn get(&self, route: &str, url: &str, query: &[(&str, &str)], accept: &str) -> Result<Response> {
        let parts = url.strip_prefix("puppet://").and_then(|rest| rest.split_once('/'));
        let (host, path) = parts.with_context(|| format!("`{url}` is not of the form puppet://[server]/mount/path"))?;
        ensure!(!path.split('/').any(|segment| segment == ".."), "`{url}` has `..` in it");
        let server = if host.is_empty() { self.server()? } else { &Server::parse(host, self.settings.serverport)? };
        self.http.send(self.request(Method::GET, server, &format!("{route}/{path}"), query)?.header(ACCEPT, accept))
    }
}

/// Puppet's file metadata.
#[derive(Deserialize)]
struct Entry {
    relative_path: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    checksum: Checksum,
    destination: Option<String>,
    owner: u32,
    group: u32,
    mode: u32,
}

#[derive(Deserialize)]
struct Checksum {
    value: Option<String>,
}

impl Entry {
    fn into_metadata(self) -> Result<Metadata> {
        let relative_path = self.relative_path.unwrap_or_else(|| ".".into());
        let stays_inside = Path::new(&relative_path).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(
            stays_inside || relative_path == ".",
            "the master lists `{relative_path}`, which is outside the source"
        );
        let content = match (&*self.kind, self.checksum.value, self.destination) {
            ("file", Some(checksum), _) => Content::File { checksum },
            ("directory", ..) => Content::Directory,
            ("link", _, Some(destination)) => Content::Link { destination },
            (kind, ..) => bail!("the master lists `{relative_path}` as a {kind} that cannot be copied"),
        };
        Ok(Metadata { relative_path, content, owner: self.owner, group: self.group, mode: self.mode })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_path_must_stay_inside_the_source() {
        let accepts = |path: &str| {
            let entry = serde_json::json!({
                "relative_path": path, "type": "directory", "checksum": {}, "owner": 0, "group": 0, "mode": 493
            });
            serde_json::from_value::<Entry>(entry).unwrap().into_metadata().is_ok()
        };
        assert_eq!([".", "a/..b", "../a", "a/../../b", "/etc"].map(accepts), [true, true, false, false, false]);
    }
}
