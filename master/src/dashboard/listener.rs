//! The dashboard's socket. Beyond loopback it speaks TLS, so that the token never crosses a network in the clear.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::access::Token;
use crate::Master;

const MAX_CONNECTIONS: usize = 256;
/// No connection outlives this, so none can hold its place by stalling.
const CONNECTION_LIFE: Duration = Duration::from_secs(120);

type Tls = watch::Receiver<Arc<ServerConfig>>;

/// A dashboard that nobody asked for must not keep catalogs from being served, so then its failure is only a warning.
pub async fn start(master: &Arc<Master>, tls: Tls) -> Result<()> {
    let settings = &master.config.settings;
    if !settings.dashboard {
        return Ok(());
    }
    let names = ["dashboard", "dashboard_address", "dashboard_port", "dashboard_token_file"];
    match listen(master, tls).await.context("could not start the dashboard") {
        Err(error) if !names.iter().any(|name| settings.is_given(name)) => tracing::warn!("{error:#}"),
        outcome => outcome?,
    }
    Ok(())
}

async fn listen(master: &Arc<Master>, tls: Tls) -> Result<()> {
    let settings = &master.config.settings;
    let takes_any_port = master.config.listener.port == 0 && !settings.is_given("dashboard_port");
    let (host, port) = (settings.dashboard_address.as_str(), if takes_any_port { 0 } else { settings.dashboard_port });
    let listener = TcpListener::bind((host, port)).await.with_context(|| format!("{host}, port {port}"))?;
    let address = listener.local_addr()?;
    let tls = (!address.ip().is_loopback()).then_some(tls);
    let beside_database = || settings.database_file.with_file_name("dashboard.token");
    let path = settings.dashboard_token_file.clone().unwrap_or_else(beside_database);
    let router = super::router(master, Token::read_or_create(&path)?, tls.is_some())?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    tracing::info!("the dashboard is at {scheme}://{address}; its token is in {}", path.display());
    tokio::spawn(accept(listener, router, tls));
    Ok(())
}

async fn accept(listener: TcpListener, router: Router, tls: Option<Tls>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let (stream, _) = crate::server::accept(&listener).await;
        let (router, acceptor) = (router.clone(), tls.as_ref().map(|tls| TlsAcceptor::from(tls.borrow().clone())));
        tokio::spawn(timeout(CONNECTION_LIFE, async move {
            let _place = place;
            match acceptor {
                Some(acceptor) => serve(acceptor.accept(stream).await?, router).await,
                None => serve(stream, router).await,
            }
        }));
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router) -> Result<()> {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).keep_alive(false);
    Ok(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)).await?)
}
