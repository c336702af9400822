//! The shared database.

use std::collections::HashMap;
use std::future::poll_fn;
use std::net::IpAddr;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use bytes::BytesMut;
use futures_util::TryStreamExt;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config, NoTls, Socket, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Connection, Param, Row, Sql, Transaction, Unavailable};

/// A frozen server's kernel still takes connections and data, so only its silence gives it away.
const TIMEOUT: Duration = Duration::from_secs(10);
const TEST_TIMEOUT: Duration = Duration::from_secs(5);
const BULK_TIMEOUT: Duration = Duration::from_secs(3600);

/// A connection that has rested this long is tested before use, since the server may have restarted meanwhile.
const TRUSTED_REST: Duration = Duration::from_millis(200);

/// Queries built from users' text are endless in number, so the prepared ones are forgotten at this count.
const MAX_STATEMENTS: usize = 256;

/// Takes the advisory lock "kukla", in ASCII.
const BEGIN_BULK: &str = "BEGIN; SELECT pg_advisory_xact_lock(x'6b756b6c61'::bigint)";

/// The class of errors with which a server says that it is stopping or starting.
const SHUTTING_DOWN: &str = "57P";

pub struct Postgres {
    client: Client,
    driver: Driver,
    statements: HashMap<String, Statement>,
    last_used: Instant,
}

/// Runs the connection on the caller's thread, for as long as an answer may take.
struct Driver {
    runtime: Runtime,
    patience: Duration,
    is_lost: bool,
}

impl Postgres {
    pub fn connect(url: &str, authorities: &Path) -> Result<Self> {
        let mut config: Config = url.parse().context("`database_url` is not a PostgreSQL URL")?;
        let each = config.get_connect_timeout().copied().unwrap_or(TIMEOUT);
        config.application_name("kukla").tcp_user_timeout(TIMEOUT).connect_timeout(each);
        let patience = each.saturating_mul(config.get_hosts().len().max(1).try_into()?);
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let mut driver = Driver { runtime, patience, is_lost: false };
        // The database holds the CA's key, so it crosses no network in the clear unless the URL says so.
        let client = match config.get_ssl_mode() {
            SslMode::Disable => driver.connect(&config, NoTls),
            SslMode::Prefer if is_local(&config) => driver.connect(&config, NoTls),
            _ => {
                let connected = driver.connect(config.ssl_mode(SslMode::Require), verified_tls(authorities)?);
                connected.context("could not connect with TLS; `?sslmode=disable` connects without")
            }
        };
        let client =
            client.map_err(|error| if error.is::<Unavailable>() { error } else { error.context(Unavailable) })?;
        driver.patience = TIMEOUT;
        Ok(Self { client, driver, statements: HashMap::new(), last_used: Instant::now() })
    }

    fn prepared(&mut self, text: &str) -> Result<Statement> {
        self.last_used = Instant::now();
        if let Some(statement) = self.statements.get(text) {
            return Ok(statement.clone());
        }
        if self.statements.len() == MAX_STATEMENTS {
            self.statements.clear();
        }
        let statement = self.driver.wait(self.client.prepare(text))?;
        self.statements.insert(text.to_owned(), statement.clone());
        Ok(statement)
    }
}

impl Driver {
    fn connect<T: MakeTlsConnect<Socket, Stream: Send + 'static>>(
        &mut self,
        config: &Config,
        tls: T,
    ) -> Result<Client> {
        let (client, mut connection) = self.wait(config.connect(tls))?;
        self.runtime.spawn(async move { while let Some(Ok(_)) = poll_fn(|cx| connection.poll_message(cx)).await {} });
        Ok(client)
    }

    fn wait<T>(&mut self, answer: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        if self.is_lost {
            bail!(Unavailable);
        }
        let patience = self.patience;
        let error = match self.runtime.block_on(async { timeout(patience, answer).await }) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error))
                if error.is_closed() || error.code().is_some_and(|it| it.code().starts_with(SHUTTING_DOWN)) =>
            {
                anyhow::Error::new(error)
            }
            Ok(Err(error)) => return Err(error.into()),
            Err(_) => anyhow!("PostgreSQL gave no answer in {} s", patience.as_secs()),
        };
        self.is_lost = true;
        Err(error.context(Unavailable))
    }
}

/// Which database a URL names, without its password.
pub fn describe(url: &str) -> String {
    let config: Config = url.parse().unwrap_or_default();
    let hosts = config.get_hosts().iter().map(|host| match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => folder.display().to_string(),
    });
    let hosts = hosts.collect::<Vec<_>>().join(",");
    let port = config.get_ports().first().unwrap_or(&5432);
    let name = config.get_dbname().or(config.get_user()).unwrap_or_default();
    format!("postgres://{hosts}:{port}/{name}")
}

fn is_local(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn verified_tls(authorities: &Path) -> Result<MakeRustlsConnect> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots.add_parsable_certificates(CertificateDer::pem_file_iter(authorities).into_iter().flatten().flatten());
    let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions()?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

impl Sql for Postgres {
    fn execute(&mut self, statement: &str, params: &[Param<'_>]) -> Result<u64> {
        let statement = self.prepared(statement)?;
        self.driver.wait(self.client.execute(&statement, &erased(params)))
    }

    fn rows(&mut self, query: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepared(query)?;
        self.driver.wait(self.client.query(&statement, &erased(params)))?.iter().map(read).collect()
    }

    fn each_row(&mut self, query: &str, visit: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        let statement = self.prepared(query)?;
        let mut rows = pin!(self.driver.wait(self.client.query_raw(&statement, erased(&[])))?);
        while let Some(row) = self.driver.wait(rows.try_next())? {
            visit(read(&row)?)?;
        }
        Ok(())
    }

    fn script(&mut self, statements: &str) -> Result<()> {
        self.driver.wait(self.client.batch_execute(statements))
    }
}

impl Connection for Postgres {
    fn begin(&mut self, kind: Transaction) -> Result<()> {
        if matches!(kind, Transaction::Bulk | Transaction::Snapshot) {
            self.driver.patience = BULK_TIMEOUT;
        }
        self.script(match kind {
            Transaction::Synced => "BEGIN",
            Transaction::Buffered => "BEGIN; SET LOCAL synchronous_commit = off",
            Transaction::Bulk => BEGIN_BULK,
            Transaction::Snapshot => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        })
    }

    fn end(&mut self, statement: &str) -> Result<()> {
        let outcome = self.script(statement);
        self.driver.patience = TIMEOUT;
        outcome
    }

    fn is_alive(&mut self) -> bool {
        if self.driver.is_lost || self.client.is_closed() {
            return false;
        }
        self.driver.patience = TEST_TIMEOUT;
        let is_alive = self.last_used.elapsed() < TRUSTED_REST || self.script("").is_ok();
        self.driver.patience = TIMEOUT;
        is_alive
    }
}

fn read(row: &tokio_postgres::Row) -> Result<Row> {
    (0..row.len()).map(|at| owned(row, at)).collect::<Result<_>>().map(Row)
}

fn erased<'a>(params: &'a [Param<'_>]) -> Vec<&'a (dyn ToSql + Sync)> {
    params.iter().map(|param| param as _).collect()
}

fn owned(row: &tokio_postgres::Row, at: usize) -> Result<Param<'static>> {
    Ok(match row.columns()[at].type_() {
        &Type::INT8 => row.try_get::<_, Option<i64>>(at)?.into(),
        &Type::INT4 => row.try_get::<_, Option<i32>>(at)?.into(),
        &Type::BOOL => row.try_get::<_, Option<bool>>(at)?.into(),
        &Type::FLOAT8 => row.try_get::<_, Option<f64>>(at)?.into(),
        &Type::TEXT => row.try_get::<_, Option<String>>(at)?.into(),
        &Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(at)?.into(),
        other => bail!("a column of type {other} cannot be read"),
    })
}

impl ToSql for Param<'_> {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) if *wanted == Type::INT4 => i32::try_from(*number)?.to_sql(wanted, out),
            Self::Int(number) => number.to_sql_checked(wanted, out),
            Self::Real(number) => number.to_sql_checked(wanted, out),
            Self::Text(text) => text.to_sql_checked(wanted, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(wanted, out),
        }
    }

    /// Each variant checks its own type.
    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// The driver logs parameters at debug level, and they hold keys and catalogs.
impl std::fmt::Debug for Param<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Param")
    }
}
