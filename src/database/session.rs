//! One borrowed connection, which goes back to the pool only when it is known to be clean.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use deadpool_postgres::Object;
use tokio::sync::OwnedSemaphorePermit;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::{Database, DbError};

/// With the connect deadline, this replaces a silent connection well within a minute.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(20);

/// Calls send their request when first polled, so `try_join!` pipelines them in order.
pub(crate) struct Session {
    /// `None` only during `drop`.
    client: Option<Object>,
    database: Database,
    _turn: Option<OwnedSemaphorePermit>,
    deadline: Duration,
    in_transaction: AtomicBool,
    /// Calls that are under way, were cancelled, or found the connection unusable.
    unsettled_calls: AtomicUsize,
}

impl Session {
    pub(super) fn new(client: Object, database: Database, turn: Option<OwnedSemaphorePermit>) -> Self {
        Self {
            client: Some(client),
            database,
            _turn: turn,
            deadline: DEFAULT_DEADLINE,
            in_transaction: AtomicBool::new(false),
            unsettled_calls: AtomicUsize::new(0),
        }
    }

    /// Runs one unnamed statement, in one round trip.
    pub(crate) async fn query(&self, sql: &str, params: &[(&(dyn ToSql + Sync), Type)]) -> Result<Vec<Row>, DbError> {
        self.call(self.client().query_typed(sql, params)).await
    }

    /// Runs any number of statements that take no parameters.
    pub(crate) async fn batch(&self, sql: &str) -> Result<(), DbError> {
        self.call(self.client().batch_execute(sql)).await
    }

    /// The bare client. Calls made on it have no deadline and are not watched for faults.
    pub(crate) fn client(&self) -> &Client {
        self.client.as_ref().expect("the client is taken only on drop")
    }

    /// Sets how long each later call may take.
    pub(crate) fn set_deadline(&mut self, deadline: Duration) {
        self.deadline = deadline;
    }

    /// Says that a transaction is open: dropping the session now closes the connection.
    pub(crate) fn mark_open(&self) {
        self.in_transaction.store(true, Relaxed);
    }

    /// Says that the transaction has ended.
    pub(crate) fn mark_idle(&self) {
        self.in_transaction.store(false, Relaxed);
    }

    async fn call<T>(&self, request: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, DbError> {
        self.unsettled_calls.fetch_add(1, Relaxed);
        let result = match tokio::time::timeout(self.deadline, request).await {
            Ok(result) => result.map_err(|error| DbError::from(error).at(&self.database.server)),
            Err(_) => Err(self.database.unreachable(format!("no answer within {:?}", self.deadline))),
        };
        if matches!(result, Err(DbError::Unreachable { .. })) {
            // The idle ones lead to the same server, and each would cost a failure of its own.
            self.database.close_idle_connections();
        } else {
            self.unsettled_calls.fetch_sub(1, Relaxed);
        }
        result
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let dirty = *self.in_transaction.get_mut() || *self.unsettled_calls.get_mut() > 0;
        if let Some(client) = self.client.take_if(|_| dirty) {
            drop(Object::take(client));
        }
    }
}
