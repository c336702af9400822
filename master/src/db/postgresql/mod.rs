//! The shared database.
//!
//! Nothing outlives a transaction on the server, not even a prepared statement, so a pooler may hand each to another.

mod address;
mod tls;

use std::future::poll_fn;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use bytes::BytesMut;
use futures_util::{StreamExt, TryStreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config, NoTls, Socket};

pub use address::describe;

use super::{Connection, Dialect, Param, Row, Sql, Transaction, Unavailable, Visit};
use address::Address;

/// A frozen server's kernel still takes connections and data, so only its silence gives it away.
const TIMEOUT: Duration = Duration::from_secs(10);
const TEST_TIMEOUT: Duration = Duration::from_secs(5);
const BULK_TIMEOUT: Duration = Duration::from_secs(3600);

/// A connection that has rested this long is tested before use, since the server may have restarted meanwhile.
const TRUSTED_REST: Duration = Duration::from_millis(200);

/// The most rows to take from the socket at once.
const ROWS_AT_ONCE: usize = 1024;

/// Takes the advisory lock "kukla", in ASCII.
const BEGIN_BULK: &str = "BEGIN; SELECT pg_advisory_xact_lock(x'6b756b6c61'::bigint)";

/// The classes of errors with which a server says that it is stopping or starting, and a pooler that it has no server.
const AWAY: [&str; 2] = ["57P", "08"];

pub struct Postgres {
    client: Client,
    driver: Driver,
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
        let Address { mut config, tls } = Address::read(url).context("`database_url` cannot be used")?;
        let each = config.get_connect_timeout().copied().unwrap_or(TIMEOUT);
        config.connect_timeout(each);
        let patience = each.saturating_mul(config.get_hosts().len().max(1).try_into()?);
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let mut driver = Driver { runtime, patience, is_lost: false };
        let client = match tls {
            None => driver.connect(&config, NoTls),
            Some(tls) => {
                let connected = driver.connect(&config, tls.connector(authorities)?);
                connected.context("could not connect with TLS; `?sslmode=disable` connects without")
            }
        };
        let client =
            client.map_err(|error| if error.is::<Unavailable>() { error } else { error.context(Unavailable) })?;
        driver.patience = TIMEOUT;
        Ok(Self { client, driver, last_used: Instant::now() })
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
            Ok(Err(error)) if is_away(&error) => anyhow::Error::new(error),
            Ok(Err(error)) => return Err(error.into()),
            Err(_) => anyhow!("PostgreSQL gave no answer in {} s", patience.as_secs()),
        };
        self.is_lost = true;
        Err(error.context(Unavailable))
    }
}

fn is_away(error: &tokio_postgres::Error) -> bool {
    error.is_closed() || error.code().is_some_and(|state| AWAY.iter().any(|class| state.code().starts_with(class)))
}

impl Sql for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn execute(&mut self, statement: &str, params: &[Param<'_>]) -> Result<u64> {
        self.last_used = Instant::now();
        self.driver.wait(self.client.execute_typed(statement, &typed(params)))
    }

    fn each_row(&mut self, query: &str, params: &[Param<'_>], visit: &mut Visit<'_>) -> Result<()> {
        self.last_used = Instant::now();
        let rows = self.driver.wait(self.client.query_typed_raw(query, typed(params)))?;
        let mut chunks =
            pin!(rows.ready_chunks(ROWS_AT_ONCE).map(|rows| rows.into_iter().collect::<Result<Vec<_>, _>>()));
        while let Some(rows) = self.driver.wait(chunks.try_next())? {
            for row in rows {
                if visit(read(&row)?)?.is_break() {
                    return Ok(());
                }
            }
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

fn typed<'a>(params: &'a [Param<'_>]) -> Vec<(&'a (dyn ToSql + Sync), Type)> {
    let type_of = |param: &Param<'_>| match param {
        Param::Null => Type::UNKNOWN,
        Param::Int(_) => Type::INT8,
        Param::Real(_) => Type::FLOAT8,
        Param::Text(_) => Type::TEXT,
        Param::Bytes(_) => Type::BYTEA,
    };
    params.iter().map(|param| (param as _, type_of(param))).collect()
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
