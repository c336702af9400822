//! The routes of the file server and the filebucket. Content is streamed both ways.

use std::fs::File;
use std::sync::Arc;

use anyhow::Result;
use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use kukla_compiler::loader::Environment;
use kukla_model::checksum::Kind;
use kukla_system::disk::{PRIVATE, Replacement};
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

use super::body::{Chunks, Encoding, JSON, SMALL, Upload};
use super::gate::Caller;
use super::parameters::Parameters;
use super::{Answer, Shared};
use crate::Master;
use crate::files::{self, Inspector, Links, Recursion, Target, bucket};

const BINARY: &str = "application/octet-stream";
const CHUNK: usize = 128 << 10;
const MAX_BACKUP: usize = 2 << 30;

pub async fn metadata(State(master): Shared, Path(key): Path<String>, caller: Caller, request: Request) -> Answer {
    with_target(&master, key, caller, request, |master, _, parameters, target| {
        Encoding::Identity.answer(JSON, &inspector(master, parameters)?.find(target)?)
    })
    .await
}

pub async fn listing(State(master): Shared, Path(key): Path<String>, caller: Caller, request: Request) -> Answer {
    let encoding = Encoding::wanted(&master, request.headers());
    with_target(&master, key, caller, request, move |master, environment, parameters, target| {
        let encoded = target.remembered(environment, format!("{encoding:?} {parameters:?}"), || {
            let found = inspector(master, parameters)?.search(target, &recursion(parameters)?)?;
            encoding.encode(serde_json::to_vec(&found)?.into())
        });
        Ok(encoded?.response(JSON))
    })
    .await
}

pub async fn content(State(master): Shared, Path(key): Path<String>, caller: Caller, request: Request) -> Answer {
    with_target(&master, key, caller, request, |_, _, _, target| stream(target.open()?)).await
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

async fn with_target(
    master: &Arc<Master>,
    key: String,
    caller: Caller,
    request: Request,
    answer: impl FnOnce(&Master, &Environment, &Parameters, &Target) -> Result<Response> + Send + 'static,
) -> Answer {
    let uri = request.uri().clone();
    let form = Upload::read(master, request, SMALL).await?;
    master
        .blocking(move |master| {
            let form = form.bytes()?;
            let parameters = Parameters::new(&uri, &form);
            let environment = master.environment(parameters.environment()?)?;
            let node = caller.certificate().map(|certificate| certificate.subject.name.as_str());
            answer(master, &environment, &parameters, &files::resolve(&environment, &key, node)?)
        })
        .await
}

fn inspector<'a>(master: &'a Master, parameters: &Parameters) -> Result<Inspector<'a>> {
    let usual = Kind::named(&master.config.settings.digest_algorithm);
    let links = parameters.parsed("links", |text| match text {
        "follow" => Some(Links::Follow),
        "manage" | "ignore" => Some(Links::Manage),
        _ => None,
    })?;
    Ok(Inspector {
        checksums: &master.checksums,
        checksum: parameters.parsed("checksum_type", Kind::named)?.or(usual).unwrap_or(Kind::Sha256),
        links: links.unwrap_or(Links::Manage),
        shows_permissions: parameters.get("source_permissions").is_some_and(|it| it != "ignore"),
    })
}

fn recursion(parameters: &Parameters) -> Result<Recursion> {
    let limit =
        parameters.parsed("recurselimit", |it| if it == "infinite" { Some(usize::MAX) } else { it.parse().ok() })?;
    let max_files = parameters.parsed("max_files", |text| text.parse::<isize>().ok())?;
    let recurses = parameters.get("recurse").is_some_and(|it| it != "false");
    Ok(Recursion {
        depth: if recurses { limit.unwrap_or(usize::MAX) } else { 0 },
        max_files: max_files.filter(|&count| count > 0).map(isize::unsigned_abs),
        ignore: parameters.all("ignore").map(String::from).collect(),
    })
}

pub fn stream(file: File) -> Result<Response> {
    let size = file.metadata()?.len();
    let chunk = usize::try_from(size).map_or(CHUNK, |size| size.clamp(1, CHUNK));
    let content =
        ReaderStream::with_capacity(tokio::io::AsyncReadExt::take(tokio::fs::File::from_std(file), size), chunk);
    let headers = [(header::CONTENT_TYPE, BINARY.to_owned()), (header::CONTENT_LENGTH, size.to_string())];
    Ok((headers, Body::from_stream(content)).into_response())
}
