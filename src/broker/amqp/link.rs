//! One connection to the broker, and its replacement when it fails.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lapin::options::{QueueDeclareOptions, QueueDeleteOptions};
use lapin::protocol::{AMQPErrorKind, AMQPSoftError};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{Channel, Connection, ErrorKind};
use metrics::Gauge;
use tokio::time::timeout;

use super::server::Server;
use super::trouble::Trouble;
use crate::amqp::{SocketCutter, connect};
use crate::broker::BrokerError;

/// For connecting, and for each later exchange.
const DEADLINE: Duration = Duration::from_secs(10);
/// Busy workers hand tickets back as a matter of course, and RabbitMQ 4 would drop one after 20
/// deliveries. The value for "no limit" is not the same in every version.
const DELIVERY_LIMIT: i32 = 1_000_000_000;

/// Hands out the current link, and connects again when that one is dead.
pub(super) struct Dialer {
    server: Arc<Server>,
    role: &'static str,
    link: Option<Arc<Link>>,
    trouble: Trouble,
    connected: Gauge,
}

impl Dialer {
    pub(super) fn new(server: Arc<Server>, role: &'static str) -> Self {
        Self { server, role, link: None, trouble: Trouble::default(), connected: Gauge::noop() }
    }

    /// Fails at once between tries.
    pub(super) async fn link(&mut self) -> Result<Arc<Link>, BrokerError> {
        if let Some(link) = &self.link {
            let Some(fault) = link.fault() else { return Ok(Arc::clone(link)) };
            self.trouble.record(&fault);
            self.connected.set(0);
            self.link = None;
        }
        self.trouble.check()?;
        // Registered here, so that a process reports only the roles that it plays.
        let register = || metrics::gauge!("sendproof_broker_connected", "role" => self.role);
        // The workers of all databases share one connection, whichever of them dials.
        self.connected =
            if self.role == "worker" { crate::telemetry::with_database(None, register) } else { register() };
        let link = Link::open(&self.server, self.role).await.inspect_err(|error| self.trouble.record(error))?;
        self.trouble.clear();
        self.connected.set(1);
        tracing::info!(broker = self.server.describe(), role = self.role, "connected to the broker");
        Ok(Arc::clone(self.link.insert(Arc::new(link))))
    }
}

/// A reload may have removed its database, and a gauge cannot be taken back.
impl Drop for Dialer {
    fn drop(&mut self) {
        self.connected.set(f64::NAN);
    }
}

pub(super) struct Link {
    server: Arc<Server>,
    connection: Connection,
    condemned: OnceLock<BrokerError>,
    has_timed_out: AtomicBool,
    _socket: SocketCutter,
}

impl Link {
    pub(super) async fn open(server: &Arc<Server>, role: &str) -> Result<Self, BrokerError> {
        let (connection, socket) = timeout(DEADLINE, connect(server.address()?, role))
            .await
            .map_err(|_| server.unreachable(format!("no connection within {DEADLINE:?}")))?
            .map_err(|error| server.unreachable(error))?;
        Ok(Self {
            server: Arc::clone(server),
            connection,
            condemned: OnceLock::new(),
            has_timed_out: AtomicBool::new(false),
            _socket: socket,
        })
    }

    /// Why this link must be replaced, if it must.
    pub(super) fn fault(&self) -> Option<BrokerError> {
        let lost =
            || (!self.connection.status().connected()).then(|| self.server.unreachable("the connection was lost"));
        self.condemned.get().cloned().or_else(lost)
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.connection.status().blocked()
    }

    /// Whether an exchange got no answer in time.
    pub(super) fn has_timed_out(&self) -> bool {
        self.has_timed_out.load(Ordering::Relaxed)
    }

    /// Runs an exchange under the deadline. A failure condemns the link.
    pub(super) async fn call<T>(&self, exchange: impl Future<Output = lapin::Result<T>>) -> Result<T, BrokerError> {
        self.in_time(exchange).await?.map_err(|error| self.condemn(error))
    }

    /// Like `call`, but a failure that ends only the channel is put down to the queue.
    pub(super) async fn call_about<T>(
        &self,
        queue: &ShortString,
        exchange: impl Future<Output = lapin::Result<T>>,
    ) -> Result<T, BrokerError> {
        self.in_time(exchange).await?.map_err(|error| {
            if error.is_amqp_soft_error() || matches!(error.kind(), ErrorKind::InvalidChannelState(..)) {
                BrokerError::Queue { queue: queue.to_string(), cause: explain(&error) }
            } else {
                self.condemn(error)
            }
        })
    }

    pub(super) async fn channel(&self) -> Result<Channel, BrokerError> {
        self.call(self.connection.create_channel()).await
    }

    /// Declares the queue on a new channel, because a refusal closes the channel that asked.
    pub(super) async fn declare(&self, queue: &ShortString) -> Result<Channel, BrokerError> {
        let channel = self.channel().await?;
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
        arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(DELIVERY_LIMIT));
        let options = QueueDeclareOptions { durable: true, ..QueueDeclareOptions::default() };
        self.call_about(queue, channel.queue_declare(queue.clone(), options, arguments)).await?;
        Ok(channel)
    }

    pub(super) async fn delete(&self, queue: &ShortString) -> Result<(), BrokerError> {
        let channel = self.channel().await?;
        self.call_about(queue, channel.queue_delete(queue.clone(), QueueDeleteOptions::default())).await?;
        Ok(())
    }

    async fn in_time<T>(&self, exchange: impl Future<Output = T>) -> Result<T, BrokerError> {
        timeout(DEADLINE, exchange).await.map_err(|_| {
            self.has_timed_out.store(true, Ordering::Relaxed);
            self.condemn(format!("no answer within {DEADLINE:?}"))
        })
    }

    fn condemn(&self, cause: impl ToString) -> BrokerError {
        self.condemned.get_or_init(|| self.server.unreachable(cause)).clone()
    }
}

fn explain(error: &lapin::Error) -> String {
    match error.kind() {
        ErrorKind::ProtocolError(refusal)
            if refusal.get_message().as_str().contains("inequivalent arg")
                && *refusal.kind() == AMQPErrorKind::Soft(AMQPSoftError::PRECONDITIONFAILED) =>
        {
            format!("it exists with other arguments ({}); delete it, or change broker.prefix", refusal.get_message())
        }
        _ => error.to_string(),
    }
}
