//! Pooled connections to PostgreSQL, each call under a deadline.
//!
//! Nothing here uses a named statement or session state, so that it all works behind a pooler in
//! transaction mode.

mod connect;
mod error;
pub(crate) mod migrate;
mod schema;
mod session;
mod thrift;
mod tls;
mod url;

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Manager, ManagerConfig, Pool, PoolError, QueueMode, Runtime, TimeoutType};

use crate::config::{self, ConfigError};
use connect::{CONNECT_DEADLINE, Connector};
pub(crate) use error::DbError;
pub(crate) use session::Session;
use thrift::{QUIET_AFTER, Thrift};

/// How long a caller waits for its turn while every connection is in use.
const POOL_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(crate) struct Database {
    pool: Pool,
    server: Arc<str>,
    /// Its name among `[databases]`.
    pub name: Option<Arc<str>>,
    thrift: Option<Arc<Thrift>>,
}

impl Database {
    /// Validates the settings. Connections are made when they are first needed.
    pub(crate) fn new(settings: &config::Database, pool_size: usize) -> Result<Self, ConfigError> {
        let connector = Connector::new(settings)?;
        let server = connector.describe().into();
        // The connector has its own settings, which it reads again for each connection.
        let unused = tokio_postgres::Config::new();
        let pool = Pool::builder(Manager::from_connect(unused, connector, ManagerConfig::default()))
            .max_size(pool_size.max(1))
            // The newest goes first, so that spare ones age.
            .queue_mode(QueueMode::Lifo)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(CONNECT_DEADLINE))
            .wait_timeout(Some(POOL_WAIT))
            .build()
            .expect("a pool fails to build only when it has time-outs and no runtime");
        Ok(Self { pool, server, name: settings.name.as_deref().map(Arc::from), thrift: None })
    }

    /// For a process's own work on one of several databases.
    pub(crate) fn thrifty(self) -> Self {
        Self { thrift: self.name.is_some().then(|| Arc::new(Thrift::new())), ..self }
    }

    /// Lets it have all of its connections for a while.
    pub(crate) fn note_work(&self) {
        if let Some(thrift) = &self.thrift {
            thrift.note_work();
        }
    }

    pub(crate) fn is_idle_among_several(&self) -> bool {
        self.thrift.as_ref().is_some_and(|thrift| !thrift.is_busy())
    }

    /// How long a task that only tidies up should rest.
    pub(crate) fn rest(&self, usual: Duration) -> Duration {
        if self.is_idle_among_several() { usual * 3 } else { usual }
    }

    pub(crate) fn resize(&self, pool_size: usize) {
        self.pool.resize(pool_size);
    }

    pub(crate) fn close_spare_connections(&self) {
        self.pool.retain(|_, usage| usage.last_used() < QUIET_AFTER);
    }

    /// `host:port/database`, with no credentials.
    pub(crate) fn describe(&self) -> String {
        self.server.to_string()
    }

    pub(crate) async fn session(&self) -> Result<Session, DbError> {
        let turn = if let Some(thrift) = &self.thrift { thrift.turn().await } else { None };
        match self.pool.get().await {
            Ok(client) => Ok(Session::new(client, self.clone(), turn)),
            Err(PoolError::Backend(error)) => Err(DbError::lost(&error).at(&self.server)),
            Err(PoolError::Timeout(TimeoutType::Wait)) => {
                Err(self.unreachable(format!("every connection stayed busy for {POOL_WAIT:?}")))
            }
            Err(PoolError::Timeout(_)) => Err(self.unreachable(format!("no connection within {CONNECT_DEADLINE:?}"))),
            Err(other) => Err(self.unreachable(other.to_string())),
        }
    }

    fn unreachable(&self, cause: String) -> DbError {
        DbError::Unreachable { server: Some(self.describe()), cause, code: None }
    }

    fn close_idle_connections(&self) {
        self.pool.retain(|_, _| false);
    }
}
