//! The routes of the file server and the filebucket. Content is streamed both ways.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use kukla_compiler::loader::Environment;
use kukla_compiler::values;
use kukla_model::checksum::Kind;
use kukla_model::settings::Dialect;
use kukla_model::yaml;
use kukla_system::disk::{PRIVATE, Replacement};
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

use super::body::{Chunks, Encoding, JSON, SMALL, Upload};
use super::gate::{Caller, Peer};
use super::parameters::Parameters;
use super::puppet3::Protocol;
use super::{Answer, Shared};
use crate::Master;
use crate::config::puppet3::Client;
use crate::deploy::Need;
use crate::files::{self, DeployedCopy, Inspector, Links, Metadata, Recursion, Target, bucket};

const BINARY: &str = "application/octet-stream";
const METADATA: &str = "FileMetadata";
const CHUNK: usize = 128 << 10;
/// How often a request looks whether a deployment has ended. It holds no thread meanwhile.
const DEPLOYMENT_INTERVAL: Duration = Duration::from_millis(100);
const MAX_BACKUP: usize = 2 << 30;

/// A request about a file in a mount.
struct Query<'a> {
    master: &'a Master,
    environment: &'a Environment,
    protocol: Protocol,
    parameters: &'a Parameters,
    target: Target,
}

pub async fn metadata(State(master): Shared, Path(key): Path<String>, caller: Caller, request: Request) -> Answer {
    with_query(&master, key, Need::Plugin, caller, request, |query| {
        let found = query.settled(query.inspector()?.find(&query.target), query.target.places())?;
        Encoding::Identity.answer(JSON, &query.protocol.document(METADATA, found))
    })
    .await
}

pub async fn listing(State(master): Shared, Path(key): Path<String>, caller: Caller, request: Request) -> Answer {
    let encoding = Encoding::wanted(&master, request.headers());
    with_query(&master, key, Need::PluginList, caller, request, move |query| {
        let Query { environment, protocol, parameters, target, .. } = query;
        let encoded = target.remembered(environment, format!("{encoding:?} {protocol:?} {parameters:?}"), || {
            let found = query.inspector()?.search(target, &query.recursion()?);
            let newest = found.as_deref().ok().and_then(Metadata::newest);
            let found = query.settled(found, target.places().chain(newest.as_deref()))?;
            let documents: Vec<_> = found.iter().map(|it| protocol.document(METADATA, it)).collect();
            encoding.encode(serde_json::to_vec(&documents)?.into())
        });
        Ok(encoded?.response(JSON))
    })
    .await
}

pub async fn content(State(master): Shared, Path(key): Path<String>, caller: Caller, request: Request) -> Answer {
    with_query(&master, key, Need::Plugin, caller, request, |query| {
        stream(query.settled(query.target.open(), query.target.places())?)
    })
    .await
}

pub async fn restore(State(master): Shared, Path(key): Path<String>, request: Request) -> Answer {
    let parameters = Parameters::new(request.uri(), &[]);
    if let Some(name) = ["diff_with", "list_all"].into_iter().find(|name| parameters.get(name).is_some()) {
        return Err(crate::refusal!(BAD_REQUEST, "the filebucket does not support `{name}`").into());
    }
    master.blocking(move |master| stream(bucket::Entry::new(&master.config.settings.bucketdir, &key)?.open()?)).await
}

pub async fn back_up(State(master): Shared, Path(key): Path<String>, body: Body) -> Answer {
    let folder = master.config.settings.bucketdir.clone();
    let entry = bucket::Entry::new(&folder, &key)?;
    let upload = master.blocking(move |_| Replacement::beside(&folder.join("new"), PRIVATE)).await?;
    let mut file = tokio::fs::File::from_std(upload.file().try_clone()?);
    let mut chunks = Chunks::new(&master, body, MAX_BACKUP);
    while let Some(chunk) = chunks.next().await? {
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    master.blocking(move |_| entry.keep(upload)).await?;
    Ok([(header::CONTENT_TYPE, BINARY)].into_response())
}

/// `if_plugin` is what the request needs if it is for one of the plugins' mounts.
async fn with_query(
    master: &Arc<Master>,
    key: String,
    if_plugin: Need,
    caller: Caller,
    request: Request,
    answer: impl Fn(&Query<'_>) -> Result<Response> + Send + Sync + 'static,
) -> Answer {
    let (uri, protocol) = (request.uri().clone(), Protocol::of(request.extensions()));
    let address = request.extensions().get::<Arc<Peer>>().context("the request has no peer")?.address;
    let form = Upload::read(master, request, SMALL).await?;
    let attempt = Arc::new(move |master: &Master| {
        let parameters = &Parameters::new(&uri, &form.clone().bytes()?);
        let name = caller.certificate().map(|certificate| certificate.subject.name.as_str());
        let (asked, need) = (parameters.environment()?, if files::is_plugin(&key) { if_plugin } else { Need::File });
        let site = match name {
            Some(node) => master.code.serve(asked, node, need)?.site,
            None => master.code.live(asked)?,
        };
        master.in_environment(&site, asked, Duration::ZERO, |environment| {
            let target = if environment.dialect() == Dialect::Three || master.is_puppet_3() {
                files::resolve_if_admitted(environment, &key, Client { name, address })?
            } else {
                files::resolve(environment, &key, name)?
            };
            answer(&Query { master, environment, protocol, parameters, target })
        })
    });
    let start = Instant::now();
    loop {
        let attempt = attempt.clone();
        match master.blocking(move |master| attempt(master)).await {
            Err(failure) if failure.is_deployment() && start.elapsed() < master.config.settings.deployment_timeout => {
                tokio::time::sleep(DEPLOYMENT_INTERVAL).await;
            }
            answer => return answer,
        }
    }
}

impl Query<'_> {
    /// What was found at these places, or was not, unless a deployment is changing them.
    fn settled<'a, T>(&self, found: Result<T>, places: impl Iterator<Item = &'a std::path::Path>) -> Result<T> {
        self.environment.check_served(places)?;
        found
    }

    fn inspector(&self) -> Result<Inspector<'_>> {
        let Self { master, parameters, environment, .. } = self;
        let settings = &master.config.settings;
        let links = parameters.parsed("links", |text| match text {
            "follow" => Some(Links::Follow),
            "manage" | "ignore" => Some(Links::Manage),
            _ => None,
        })?;
        let links = links.unwrap_or(Links::Manage);
        let usual = Kind::named(&settings.digest_algorithm);
        let (checksums, copy) = (&master.checksums, DeployedCopy::of(environment));
        if self.protocol.is_three() {
            // Whatever that agent asks, it takes for granted the site's one digest, and the file's own permissions.
            let checksum = usual.filter(|_| settings.is_given("digest_algorithm")).unwrap_or(Kind::Md5);
            return Ok(Inspector { checksums, checksum, links, shows_permissions: true, copy });
        }
        Ok(Inspector {
            checksums,
            checksum: parameters.parsed("checksum_type", Kind::named)?.or(usual).unwrap_or(Kind::Sha256),
            links,
            shows_permissions: parameters.get("source_permissions").is_some_and(|it| it != "ignore"),
            copy,
        })
    }

    fn recursion(&self) -> Result<Recursion> {
        let parameters = &self.parameters;
        let limit = parameters.parsed("recurselimit", |text| match text {
            "infinite" => Some(usize::MAX),
            _ => text.parse().ok(),
        })?;
        let max_files = parameters.parsed("max_files", |text| text.parse::<isize>().ok())?;
        let recurses = parameters.get("recurse").is_some_and(|it| it != "false");
        let mut ignore = Vec::new();
        for text in parameters.all("ignore") {
            // Before Puppet 3.3, a list in a URL was YAML.
            let list = (self.protocol.is_three() && text.starts_with("---")).then(|| yaml::load_dump(text).ok());
            match list.flatten() {
                Some(list) => ignore.extend(list.flattened().map(|pattern| values::text(pattern).to_string())),
                None => ignore.push(text.into()),
            }
        }
        Ok(Recursion {
            depth: if recurses { limit.unwrap_or(usize::MAX) } else { 0 },
            max_files: max_files.filter(|&count| count > 0).map(isize::unsigned_abs),
            ignore,
        })
    }
}

pub fn stream(file: File) -> Result<Response> {
    let size = file.metadata()?.len();
    let chunk = usize::try_from(size).map_or(CHUNK, |size| size.clamp(1, CHUNK));
    let content =
        ReaderStream::with_capacity(tokio::io::AsyncReadExt::take(tokio::fs::File::from_std(file), size), chunk);
    let headers = [(header::CONTENT_TYPE, BINARY.to_owned()), (header::CONTENT_LENGTH, size.to_string())];
    Ok((headers, Body::from_stream(content)).into_response())
}
