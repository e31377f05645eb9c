//! Carries tickets from relays to workers, over RabbitMQ or within the process.
//!
//! A ticket permits nothing, so one that is lost or doubled does no harm. Every fault is therefore
//! handled alike: throw the channel or connection away and build another.

mod amqp;
mod local;
mod ticket;

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use crate::config::{self, ConfigError};
pub(crate) use ticket::{MAX_TICKET_IDS, Ticket};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BrokerError {
    #[error("cannot use the broker at {server}: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("the broker at {server} takes no tickets while its memory or disk alarm lasts")]
    Blocked { server: String },
    /// Only this queue's route is affected.
    #[error("cannot use the queue {queue}: {cause}")]
    Queue { queue: String, cause: String },
}

/// How many consumers a route's queue has, if it exists.
pub(crate) type QueueFacts = Result<Option<u32>, BrokerError>;

#[derive(Clone)]
pub(crate) struct Broker {
    transport: Transport,
    queues: QueueNames,
}

/// Each of several databases has queues of its own, so that one which is down fills no worker.
#[derive(Clone, Default)]
struct QueueNames(Option<Arc<str>>);

impl QueueNames {
    /// What follows the prefix.
    fn of(&self, route: &str) -> String {
        self.0.as_ref().map_or_else(|| route.to_owned(), |database| format!("{route}.{database}"))
    }
}

#[derive(Clone)]
enum Transport {
    Local(Arc<local::Queues>),
    Amqp { server: Arc<amqp::Server>, consumers: amqp::Consumers, ticket_lifetime: Duration },
}

impl Broker {
    /// Validates the settings. Connections are made when they are first needed.
    pub(crate) fn new(settings: &config::Broker) -> Result<Self, ConfigError> {
        if settings.url.is_none() {
            return Ok(Self { transport: Transport::Local(Arc::default()), queues: QueueNames::default() });
        }
        let server = Arc::new(amqp::Server::new(settings)?);
        let consumers = amqp::Consumers::new(Arc::clone(&server));
        // By then the relay has published its ids again, so a queue with no worker stays bounded.
        let ticket_lifetime = settings.republish_after.saturating_mul(2);
        Ok(Self { transport: Transport::Amqp { server, consumers, ticket_lifetime }, queues: QueueNames::default() })
    }

    pub(crate) fn for_database(&self, name: Option<&str>) -> Self {
        Self { transport: self.transport.clone(), queues: QueueNames(name.map(Arc::from)) }
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.transport, Transport::Local(_))
    }

    /// Names the broker, with no credentials.
    pub(crate) fn describe(&self) -> String {
        match &self.transport {
            Transport::Local(_) => "in-process queue".to_owned(),
            Transport::Amqp { server, .. } => server.describe(),
        }
    }

    /// One answer for each route, in order; none from the in-process queue.
    pub(crate) async fn inspect(&self, routes: &[&str]) -> Result<Vec<QueueFacts>, BrokerError> {
        match &self.transport {
            Transport::Local(_) => Ok(Vec::new()),
            Transport::Amqp { server, .. } => {
                let queues: Vec<_> = routes.iter().map(|route| self.queues.of(route)).collect();
                amqp::inspect(server, &queues.iter().map(String::as_str).collect::<Vec<_>>()).await
            }
        }
    }

    /// A publisher with its own connection, so that an alarm which blocks it stops no worker.
    pub(crate) fn publisher(&self) -> Publisher {
        let outlet = match &self.transport {
            Transport::Local(queues) => Outlet::Local(Arc::clone(queues)),
            Transport::Amqp { server, ticket_lifetime, .. } => {
                Outlet::Amqp(Box::new(amqp::Publisher::new(Arc::clone(server), *ticket_lifetime)))
            }
        };
        Publisher { outlet, queues: self.queues.clone() }
    }

    /// Starts taking the route's tickets. RabbitMQ hands over at most `prefetch` unacknowledged ones.
    pub(crate) fn subscribe(&self, route: &str, prefetch: u16) -> Subscription {
        Subscription(match &self.transport {
            Transport::Local(queues) => Inlet::Local(queues.of(&self.queues.of(route))),
            Transport::Amqp { consumers, .. } => {
                Inlet::Amqp(consumers.subscribe(route, &self.queues.of(route), prefetch))
            }
        })
    }
}

pub(crate) struct Publisher {
    outlet: Outlet,
    queues: QueueNames,
}

enum Outlet {
    Local(Arc<local::Queues>),
    Amqp(Box<amqp::Publisher>),
}

impl Publisher {
    /// Makes sure that the route's tickets can be published now. It is cheap to call often, and
    /// it logs each change of state, so callers need not log its errors.
    pub(crate) async fn prepare(&mut self, route: &str) -> Result<(), BrokerError> {
        match &mut self.outlet {
            Outlet::Local(_) => Ok(()),
            Outlet::Amqp(publisher) => publisher.prepare(&self.queues.of(route)).await,
        }
    }

    /// Returns once the broker has confirmed every ticket. After an error, any may have arrived.
    /// A list of more than `MAX_TICKET_IDS` is split.
    pub(crate) async fn publish(&mut self, tickets: &[(&str, &[Uuid])]) -> Result<(), BrokerError> {
        let named: Vec<_> = tickets.iter().map(|&(route, ids)| (self.queues.of(route), ids)).collect();
        let tickets = named.iter().flat_map(|(queue, ids)| ids.chunks(MAX_TICKET_IDS).map(|ids| (queue.as_str(), ids)));
        let tickets: Vec<_> = tickets.collect();
        match &mut self.outlet {
            Outlet::Local(queues) => {
                for (route, ids) in tickets {
                    queues.of(route).push(ids.to_vec());
                }
                Ok(())
            }
            Outlet::Amqp(publisher) => publisher.publish(tickets).await,
        }
    }
}

/// Dropping it hands its unacknowledged tickets back, for other workers.
pub(crate) struct Subscription(Inlet);

enum Inlet {
    Local(Arc<local::Queue>),
    Amqp(amqp::Subscription),
}

impl Subscription {
    /// Waits for a ticket, through any outage. Cancelling the wait loses none.
    pub(crate) async fn next(&mut self) -> Ticket {
        match &mut self.0 {
            Inlet::Local(queue) => queue.next().await,
            Inlet::Amqp(subscription) => subscription.next().await,
        }
    }

    pub(crate) fn try_next(&mut self) -> Option<Ticket> {
        match &mut self.0 {
            Inlet::Local(queue) => queue.try_next(),
            Inlet::Amqp(subscription) => subscription.try_next(),
        }
    }
}
