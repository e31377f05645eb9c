//! HTTP to one origin, knowing at every failure whether a request byte may have left.
//!
//! It never retries, follows no redirect and reads no proxy variable. A connection has no task of its
//! own: it moves only while its request is polled, so nothing is written once that is dropped.

mod address;
mod connection;
mod connector;
mod guard;
mod http2;
mod pool;
mod protocol;
mod spellings;
mod status_line;
mod wire;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request};
use http_body_util::Full;
use tokio::time::{Instant, timeout};

pub(super) use address::{ESCAPED, basic_auth, host_header, parse_url};
pub(super) use connector::{Connector, describe_tls};
pub(super) use guard::Guard;
use pool::Pool;
use protocol::Connection;
pub(super) use spellings::Spellings;

use super::Outcome;
use crate::decision::{Doubt, Proof, Verdict};

/// A route with a long time-out should still learn soon that its provider is unreachable.
pub(super) const LONGEST_CONNECT: Duration = Duration::from_secs(10);

pub(super) struct Transport {
    connector: Connector,
    idle: Arc<Pool>,
}

pub(super) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// As much of the body as came in time, up to 1 MiB.
    pub body: Bytes,
    pub complete: bool,
    /// From the start of the request to the end of the reply's head. Connecting does not count.
    pub took: Duration,
}

/// An exchange that gave no reply. The texts hold no URL, secret or word of the provider's.
pub(super) enum Failure {
    NotSent(String),
    Unknown(Doubt, String),
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotSent(detail) => Self::new(Verdict::NotAccepted(Proof::NotSent)).with_detail(detail),
            Failure::Unknown(doubt, detail) => Self::new(Verdict::Unknown(doubt)).with_detail(detail),
        }
    }
}

impl Transport {
    pub(super) fn new(connector: Connector) -> Self {
        Self { connector, idle: Arc::default() }
    }

    /// Makes at most one request. It must have a `Host` header, and only a path and query for a URI.
    pub(super) async fn exchange(
        &self,
        mut request: Request<Full<Bytes>>,
        deadline: Instant,
    ) -> Result<Reply, Failure> {
        self.connector.address(&mut request).map_err(Failure::NotSent)?;
        let mut connection = match self.idle.take() {
            Some(connection) => connection,
            // Boxed so that the handshake's state does not weigh on requests that need none.
            None => Box::pin(self.connect(deadline)).await.map_err(Failure::NotSent)?,
        };
        let reply = connection.exchange(request, deadline).await?;
        if reply.complete && connection.is_reusable() {
            self.idle.put(connection);
        }
        Ok(reply)
    }

    /// Connects and shakes hands, with no request. Half the time is kept back for one: a request that
    /// starts at the last moment would end in doubt, where giving up is a safe retry.
    pub(super) async fn connect(&self, deadline: Instant) -> Result<Connection, String> {
        let budget = (deadline.saturating_duration_since(Instant::now()) / 2).min(LONGEST_CONNECT);
        let connected = timeout(budget, async { Connection::over(self.connector.connect().await?).await }).await;
        connected.unwrap_or_else(|_| Err("connecting timed out".to_owned()))
    }
}

/// An error and its causes on one line.
fn describe(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
