//! Opens connections for the pool: host by host, with or without TLS as `sslmode` says.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use secrecy::ExposeSecret;
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode as Negotiation;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, SslMode};
use super::url::{DatabaseUrl, Host};
use crate::config::{self, ConfigError};

/// Covers every host, with name lookup, TLS and authentication. The pool enforces it.
pub(super) const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

type Connected = Result<(Client, JoinHandle<()>), Error>;

pub(super) struct Connector {
    settings: config::Database,
    last_valid: Mutex<Arc<Target>>,
}

impl Connector {
    pub(super) fn new(settings: &config::Database) -> Result<Self, ConfigError> {
        Ok(Self { last_valid: Mutex::new(Arc::new(Target::read(settings)?)), settings: settings.clone() })
    }

    pub(super) fn describe(&self) -> String {
        self.last_valid.lock().unwrap_or_else(PoisonError::into_inner).url.describe()
    }

    /// Reads the files again, so that rotated passwords and certificates need no restart.
    fn refreshed(&self) -> Arc<Target> {
        let fresh = Target::read(&self.settings);
        let mut last_valid = self.last_valid.lock().unwrap_or_else(PoisonError::into_inner);
        match fresh {
            Ok(target) => *last_valid = Arc::new(target),
            Err(error) => tracing::warn!(%error, "connecting with the last valid database settings"),
        }
        Arc::clone(&last_valid)
    }
}

impl deadpool_postgres::Connect for Connector {
    fn connect(&self, _: &Config) -> BoxFuture<'_, Connected> {
        Box::pin(async { self.refreshed().connect().await })
    }
}

struct Target {
    url: DatabaseUrl,
    tls: MakeRustlsConnect,
}

impl Target {
    fn read(settings: &config::Database) -> Result<Self, ConfigError> {
        let invalid = |problem: String| ConfigError::invalid(format!("{}.url", settings.table()), problem);
        let url = settings.url.as_ref().ok_or_else(|| {
            invalid("not set; give it in the configuration, SENDPROOF_DATABASE_URL or DATABASE_URL".to_owned())
        })?;
        let mut url = DatabaseUrl::parse(url.read()?.expose_secret()).map_err(invalid)?;
        if let Some(password) = &settings.password {
            url.options.password(password.read()?.expose_secret());
        }
        let tls = MakeRustlsConnect::new(tls::client_config(&url.tls).map_err(invalid)?);
        Ok(Self { url, tls })
    }

    async fn connect(&self) -> Connected {
        let (last, earlier) = self.url.hosts.split_last().expect("a parsed URL has a host");
        // A silent host must leave time for those after it.
        let share = CONNECT_DEADLINE.div_f64(self.url.hosts.len() as f64);
        for host in earlier {
            match tokio::time::timeout(share, self.connect_to(host)).await {
                Ok(Ok(connected)) => return Ok(connected),
                Ok(Err(error)) => tracing::info!(%host, error = %super::DbError::lost(&error), "trying the next host"),
                Err(_) => tracing::info!(%host, "no answer; trying the next host"),
            }
        }
        self.connect_to(last).await
    }

    async fn connect_to(&self, host: &Host) -> Connected {
        let (first, second) = match self.url.tls.mode {
            _ if host.is_unix_socket() => (Negotiation::Disable, None),
            SslMode::Disable => (Negotiation::Disable, None),
            SslMode::Allow => (Negotiation::Disable, Some(Negotiation::Require)),
            SslMode::Prefer => (Negotiation::Prefer, Some(Negotiation::Disable)),
            SslMode::Require | SslMode::VerifyCa | SslMode::VerifyFull => (Negotiation::Require, None),
        };
        match (self.open(host, first).await, second) {
            (Err(refusal), Some(second)) if is_refused_by_host_rules(&refusal) => {
                let telling = |error: &Error| error.code().is_some() && !is_refused_by_host_rules(error);
                self.open(host, second).await.map_err(|error| if telling(&error) { error } else { refusal })
            }
            (result, _) => result,
        }
    }

    async fn open(&self, host: &Host, negotiation: Negotiation) -> Connected {
        let mut options = self.url.options.clone();
        options.host(&host.name).port(host.port).ssl_mode(negotiation);
        let (client, connection) = options.connect(self.tls.clone()).await?;
        let driver = tokio::spawn(async {
            if let Err(error) = connection.await {
                tracing::debug!(error = %super::DbError::lost(&error), "a database connection ended");
            }
        });
        Ok((client, driver))
    }
}

/// What `pg_hba.conf` answers when it wants TLS and got none, or the reverse.
fn is_refused_by_host_rules(error: &Error) -> bool {
    error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}
