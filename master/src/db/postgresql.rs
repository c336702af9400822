//! The shared database.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bytes::BytesMut;
use postgres::config::{Host, SslMode};
use postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Config, NoTls, Statement};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Connection, Durability, Param, Row, Sql};

const TIMEOUT: Duration = Duration::from_secs(10);

/// A connection that has rested this long is tested before use, since the server may have restarted meanwhile.
const TRUSTED_REST: Duration = Duration::from_millis(200);

/// Queries built from users' text are endless in number, so the prepared ones are forgotten at this count.
const MAX_STATEMENTS: usize = 256;

pub struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
    last_used: Instant,
}

impl Postgres {
    pub fn connect(url: &str, authorities: &Path) -> Result<Self> {
        let mut config: Config = url.parse().context("`database_url` is not a PostgreSQL URL")?;
        config.application_name("kukla").tcp_user_timeout(TIMEOUT).notice_callback(drop);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(TIMEOUT);
        }
        // The database holds the CA's key, so it crosses no network in the clear unless the URL says so.
        let client = match config.get_ssl_mode() {
            SslMode::Disable => config.connect(NoTls)?,
            SslMode::Prefer if is_local(&config) => config.connect(NoTls)?,
            _ => {
                let connected = config.ssl_mode(SslMode::Require).connect(verified_tls(authorities)?);
                connected.context("could not connect with TLS; `?sslmode=disable` connects without")?
            }
        };
        Ok(Self { client, statements: HashMap::new(), last_used: Instant::now() })
    }

    fn prepared(&mut self, text: &str) -> Result<Statement> {
        self.last_used = Instant::now();
        if let Some(statement) = self.statements.get(text) {
            return Ok(statement.clone());
        }
        if self.statements.len() == MAX_STATEMENTS {
            self.statements.clear();
        }
        let statement = self.client.prepare(text)?;
        self.statements.insert(text.to_owned(), statement.clone());
        Ok(statement)
    }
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
        Ok(self.client.execute(&statement, &erased(params))?)
    }

    fn rows(&mut self, query: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepared(query)?;
        let read = |row: &postgres::Row| (0..row.len()).map(|at| owned(row, at)).collect::<Result<_>>().map(Row);
        self.client.query(&statement, &erased(params))?.iter().map(read).collect()
    }

    fn script(&mut self, statements: &str) -> Result<()> {
        Ok(self.client.batch_execute(statements)?)
    }
}

impl Connection for Postgres {
    fn begin(&mut self, durability: Durability) -> Result<()> {
        self.script(match durability {
            Durability::Synced => "BEGIN",
            Durability::Buffered => "BEGIN; SET LOCAL synchronous_commit = off",
        })
    }

    fn is_alive(&mut self) -> bool {
        !self.client.is_closed() && (self.last_used.elapsed() < TRUSTED_REST || self.client.is_valid(TIMEOUT).is_ok())
    }
}

fn erased<'a>(params: &'a [Param<'_>]) -> Vec<&'a (dyn ToSql + Sync)> {
    params.iter().map(|param| param as _).collect()
}

fn owned(row: &postgres::Row, at: usize) -> Result<Param<'static>> {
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
