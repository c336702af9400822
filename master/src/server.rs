//! Accepts connections until told to stop.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::socket::{setsockopt, sockopt};
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::queue::blocking;
use crate::routes::{self, Peer};
use crate::x509::Certificate;
use crate::{Master, tls};

/// How long the requests in progress may take to finish once the master is told to stop.
const GRACE: Duration = Duration::from_secs(30);
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(3600);
/// How long the facts and the catalog of a compile may wait to be stored.
const BACKLOG_INTERVAL: Duration = Duration::from_secs(1);
/// How long a changed or deleted environment may keep its memory and its workers.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// How long deployed code that is no longer needed may stay on the disk.
const TIDY_INTERVAL: Duration = Duration::from_secs(10);
const PUPPETDB_INTERVAL: Duration = Duration::from_secs(300);
/// How long what another master did to the CA may take to reach this one's files.
const CADIR_INTERVAL: Duration = Duration::from_secs(10);
const MAX_BLOCKING_THREADS: usize = 64;
/// Bounds a request's head. A catalog request by GET has the facts in its URL.
const MAX_BUFFER: usize = 128 << 10;

/// Serves until SIGTERM or SIGINT.
pub fn serve(master: Master) -> Result<()> {
    // The usual soft limit of 1,024 files is below `max_connections`.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let _ = setrlimit(Resource::RLIMIT_NOFILE, most, most);
    let tls = master.maintain()?;
    let master = Arc::new(master);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    // Idle workers wake each other to look for work, and most of the work is the compile threads'.
    builder.worker_threads(std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2)));
    let runtime = builder.max_blocking_threads(MAX_BLOCKING_THREADS).enable_all().build()?;
    // On a worker, accepting a connection wakes no other thread.
    let outcome = runtime.block_on(runtime.spawn(accept_until_stopped(master.clone(), tls)))?;
    runtime.shutdown_timeout(Duration::from_secs(1));
    master.store.flush_or_warn();
    master.update_cadir_or_warn();
    outcome
}

async fn accept_until_stopped(master: Arc<Master>, tls: Arc<ServerConfig>) -> Result<()> {
    let master = &master;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (renewed, tls) = watch::channel(tls);
    tokio::spawn(maintain(master.clone(), renewed, signal(SignalKind::hangup())?));
    tokio::spawn(every(BACKLOG_INTERVAL, master.clone(), |master| master.store.flush_or_warn()));
    tokio::spawn(every(BACKLOG_INTERVAL, master.clone(), |master| master.store.index_or_warn()));
    tokio::spawn(every(MAINTENANCE_INTERVAL, master.clone(), |master| master.store.expire_or_warn()));
    tokio::spawn(every(SWEEP_INTERVAL, master.clone(), |master| master.code.sites().for_each(|it| it.sweep())));
    tokio::spawn(every(crate::deploy::INTERVAL, master.clone(), Master::follow_deployments));
    tokio::spawn(every(TIDY_INTERVAL, master.clone(), Master::tidy_code));
    tokio::spawn(every(MAINTENANCE_INTERVAL, master.clone(), Master::expire_deployments));
    tokio::spawn(every(PUPPETDB_INTERVAL, master.clone(), |master| master.store.copy_puppetdb_or_warn()));
    tokio::spawn(every(CADIR_INTERVAL, master.clone(), Master::update_cadir_or_warn));
    tokio::spawn(every(crate::runs::INTERVAL, master.clone(), Master::wake_agents));
    let (host, port) = (&master.config.listener.host, master.config.listener.port);
    let listener = listen(master).await.with_context(|| format!("could not listen on {host}, port {port}"))?;
    crate::dashboard::start(master, tls.clone()).await?;
    let router = routes::router(master);
    let places = Arc::new(Semaphore::new(master.config.settings.max_connections.clamp(1, Semaphore::MAX_PERMITS)));
    let connections = GracefulShutdown::new();
    tracing::info!("listening on https://{}", listener.local_addr()?);
    loop {
        let next = async { (places.clone().acquire_owned().await, accept(&listener).await) };
        let (place, (stream, address)) = tokio::select! {
            next = next => next,
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        };
        let acceptor = TlsAcceptor::from(tls.borrow().clone());
        let connection = Connection { master: master.clone(), router: router.clone(), acceptor, address };
        let watcher = connections.watcher();
        tokio::spawn(async move {
            connection.master.metrics.connections.inc();
            connection.serve(stream, watcher, place.ok()).await;
            connection.master.metrics.connections.dec();
        });
    }
    drop(listener);
    master.waiting.close();
    tracing::info!("stopping once the requests in progress are answered");
    if timeout(GRACE, connections.shutdown()).await.is_err() {
        tracing::warn!("some requests were not answered within {} s", GRACE.as_secs());
    }
    Ok(())
}

/// Accepted sockets inherit these options.
async fn listen(master: &Master) -> Result<TcpListener> {
    let crate::config::Listener { host, port, .. } = &master.config.listener;
    let address = tokio::net::lookup_host((host.as_str(), *port)).await?.next().context("it has no address")?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    // The kernel drops a client that stops reading its answer.
    let patience = u32::try_from(master.config.settings.client_timeout.as_millis()).unwrap_or(0);
    setsockopt(&socket, sockopt::TcpUserTimeout, &patience)?;
    socket.bind(address)?;
    Ok(socket.listen(4096)?)
}

/// A failure is a lack of files or memory, which passes as other connections end.
pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => tracing::error!("could not accept a connection: {error}"),
        }
        sleep(Duration::from_millis(100)).await;
    }
}

/// Renews certificates and revocation lists in time. SIGHUP does so at once, and forgets all loaded code.
async fn maintain(master: Arc<Master>, renewed: watch::Sender<Arc<ServerConfig>>, mut hangup: Signal) {
    let interval = (master.config.settings.ca_ttl / 10).clamp(Duration::from_secs(1), MAINTENANCE_INTERVAL);
    loop {
        let is_asked = timeout(interval, hangup.recv()).await.is_ok();
        let master = master.clone();
        let work = move || {
            if is_asked {
                master.code.flush(None);
            }
            master.maintain()
        };
        match blocking(work).await {
            Ok(tls) => drop(renewed.send_replace(tls)),
            Err(error) => tracing::error!("could not renew the master's certificates: {error:#}"),
        }
    }
}

async fn every(interval: Duration, master: Arc<Master>, chore: fn(&Master)) {
    loop {
        let master = master.clone();
        // A chore logs its own failures.
        let _ = tokio::task::spawn_blocking(move || chore(&master)).await;
        sleep(interval).await;
    }
}

impl Master {
    fn update_cadir_or_warn(&self) {
        if let Some(Err(error)) = self.authority.as_ref().map(|authority| authority.update_cadir()) {
            tracing::error!("could not bring the CA's files up to date: {error:#}");
        }
    }

    fn maintain(&self) -> Result<Arc<ServerConfig>> {
        self.authority.iter().try_for_each(|authority| authority.maintain())?;
        tls::configure(&self.config, self.authority.as_deref())
    }
}

struct Connection {
    master: Arc<Master>,
    router: Router,
    acceptor: TlsAcceptor,
    address: SocketAddr,
}

impl Connection {
    async fn serve(&self, stream: TcpStream, watcher: Watcher, place: Option<OwnedSemaphorePermit>) {
        let patience = self.master.config.settings.client_timeout;
        let stream = match timeout(patience, self.acceptor.accept(stream)).await.unwrap_or_else(|late| Err(late.into()))
        {
            Ok(stream) => stream,
            Err(error) => return self.note_failed_handshake(&error),
        };
        let chain = stream.get_ref().1.peer_certificates().unwrap_or_default().iter();
        let chain = chain.map(|der| Certificate::from_der(der)).collect::<Result<_>>().unwrap_or_default();
        let peer = Arc::new(Peer { address: self.address.ip(), chain, place: place.into() });
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(move |mut request| {
            request.extensions_mut().insert(peer.clone());
            routes::translate(&mut request);
            router.call(request)
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_BUFFER);
        if let Err(error) = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await {
            tracing::trace!(from = %self.address, "a connection ended: {error}");
        }
    }

    /// Load balancers connect and leave all day, so only a certificate that we refused is worth a warning.
    fn note_failed_handshake(&self, error: &std::io::Error) {
        self.master.metrics.handshake_failures.inc();
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(_)) => tracing::warn!(from = %self.address, "refused TLS: {error}"),
            _ => tracing::trace!(from = %self.address, "a handshake failed: {error}"),
        }
    }
}
