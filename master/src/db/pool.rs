//! A bounded number of connections, each opened when it is first needed.

use anyhow::Result;
use deadpool::unmanaged::{self, Object};
use tokio::task::coop::unconstrained;

use super::postgresql::Postgres;
use super::sqlite::Sqlite;
use super::{Connection, Location};

/// The caller fills an empty place itself, so it learns at once, and why, if the server is away.
type Place = Option<Box<dyn Connection>>;

pub struct Pool(unmanaged::Pool<Place>);

pub struct Lease(Object<Place>);

impl Pool {
    pub fn new(size: usize) -> Self {
        Self((0..size).map(|_| None).into())
    }

    pub fn has_free_place(&self) -> bool {
        self.0.status().available > 0
    }

    pub fn lease(&self) -> Result<Lease> {
        // Tokio would make a task that has had its turn yield here, and the blocked thread could never resume it.
        Ok(Lease(pollster::block_on(unconstrained(self.0.get()))?))
    }
}

impl Lease {
    /// If the work panics, the connection is dropped, which undoes its transaction.
    pub fn with<T>(mut self, location: &Location, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let rested = self.0.take().and_then(|mut rested| rested.is_alive().then_some(rested));
        let mut connection = match (rested, location) {
            (Some(connection), _) => connection,
            (None, Location::File(path)) => Box::new(Sqlite::open(path)?),
            (None, Location::Server { url, authorities }) => Box::new(Postgres::connect(url, authorities)?),
        };
        let outcome = work(&mut *connection);
        *self.0 = Some(connection);
        outcome
    }
}
