//! Every statement that sendproof runs. Longer ones stand in `sql/`, and the database's functions in `src/sql`.

/// The statement in `sql/NAME.sql`.
macro_rules! sql {
    ($name:literal) => {
        include_str!(concat!("sql/", $name, ".sql"))
    };
}

/// Parameters with their types, so that no statement needs preparing.
macro_rules! args {
    ($($value:expr),* $(,)?) => {
        &[$($crate::store::params::typed(&$value)),*]
    };
}

mod actions;
mod audit;
mod browsing;
mod columns;
mod counts;
mod dependents;
mod due;
mod endpoints;
mod enqueue;
mod export;
mod feed;
mod fleet;
mod gates;
mod grants;
mod handover;
mod health;
mod intent_transaction;
mod lookups;
mod messages;
mod params;
mod policy;
mod reading;
mod records;
mod replies;
mod restores;
mod retention;
#[cfg(test)]
mod tests;
mod tickets;
mod usual;

use std::sync::Arc;

pub(crate) use actions::Order;
pub(crate) use audit::Verified;
pub(crate) use browsing::{DoubtGroup, Listing, OwnStep};
pub(crate) use counts::{Closings, RouteRow, StateCount};
pub(crate) use due::{Chore, Wakeup};
pub(crate) use endpoints::{DeliveryFilter, EndpointCount, EndpointFilter, NewEvent, Published};
pub(crate) use feed::Change;
pub(crate) use fleet::{ALIVE, Fleet, Presence, RuleBook};
pub(crate) use gates::{Cause, Obstacle, Waiting};
pub(crate) use health::Health;
pub(crate) use intent_transaction::{BatchNotes, Locking, RouteLock, Transaction};
pub(crate) use lookups::Lease;
pub(crate) use messages::Fetched;
pub(crate) use policy::NamedApproval;
pub(crate) use reading::{Content, Filter, IntentView, Reissue, StepView, Target};
pub(crate) use restores::Adopted;
pub(crate) use tickets::Polled;
use tokio_postgres::Row;

use crate::database::{Database, DbError};
pub(crate) use crate::host::{Enqueued, Intent, OnConflict, Stored};

/// The database, and the name under which this process or person writes to it.
#[derive(Clone)]
pub(crate) struct Store {
    database: Database,
    actor: Arc<str>,
    /// Whether its evidence counts as a witness's, whatever its database user may do.
    pub is_witness: bool,
}

impl Store {
    pub fn new(database: Database, actor: &str) -> Self {
        Self { database, actor: actor.into(), is_witness: false }
    }

    /// The same connections, under another name.
    pub fn acting_as(&self, actor: &str) -> Self {
        Self::new(self.database.clone(), actor)
    }

    /// Its database's, if the configuration has `[databases]`.
    pub fn name(&self) -> Option<String> {
        self.database.name.as_deref().map(str::to_owned)
    }

    pub fn database(&self) -> &Database {
        &self.database
    }

    async fn query(&self, sql: &str, args: params::Args<'_>) -> Result<Vec<Row>, DbError> {
        self.database.session().await?.query(sql, args).await
    }

    /// Runs one statement that writes, at our isolation level and under our name.
    async fn write(&self, sql: &str, args: params::Args<'_>) -> Result<Vec<Row>, DbError> {
        let (transaction, rows) = Transaction::begin_with(self, RouteLock::default(), Some((sql, args))).await?;
        transaction.commit().await?;
        Ok(rows)
    }
}

/// The row of a statement that always gives one.
fn only(rows: Vec<Row>) -> Result<Row, DbError> {
    rows.into_iter().next().ok_or_else(|| DbError::Refused {
        code: "P0002".into(),
        message: "a row that sendproof's schema always holds is missing".into(),
        hint: None,
    })
}
