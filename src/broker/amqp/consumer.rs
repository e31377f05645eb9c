//! Takes tickets from queues: a task and a channel for each subscription, on one connection.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicCancelOptions, BasicConsumeOptions, BasicQosOptions, BasicRejectOptions};
use lapin::protocol::constants::REPLY_SUCCESS;
use lapin::types::{DeliveryTag, FieldTable, ShortString};
use lapin::{Channel, Consumer};
use tokio::sync::{Mutex, mpsc};

use super::link::{Dialer, Link};
use super::server::Server;
use super::trouble::Trouble;
use crate::broker::BrokerError;
use crate::broker::ticket::{self, Fate, Ticket};

/// How often an idle subscription looks whether another has condemned their link.
const HEALTH_POLL: Duration = Duration::from_secs(1);

type Settlement = (DeliveryTag, Fate);

#[derive(Clone)]
pub(in crate::broker) struct Consumers {
    server: Arc<Server>,
    dialer: Arc<Mutex<Dialer>>,
}

impl Consumers {
    pub(in crate::broker) fn new(server: Arc<Server>) -> Self {
        Self { dialer: Arc::new(Mutex::new(Dialer::new(Arc::clone(&server), "worker"))), server }
    }

    pub(in crate::broker) fn subscribe(&self, route: &str, queue: &str, prefetch: u16) -> Subscription {
        metrics::counter!("sendproof_garbage_tickets_total", "route" => route.to_owned()).increment(0);
        // To the broker, zero means no limit.
        let prefetch = prefetch.max(1);
        let (tickets, receiver) = mpsc::channel(prefetch.into());
        let feed = Feed {
            consumers: self.clone(),
            route: route.to_owned(),
            queue: queue.to_owned(),
            prefetch,
            tickets,
            trouble: Trouble::default(),
        };
        tokio::spawn(crate::telemetry::for_same_database(feed.run()));
        Subscription(receiver)
    }
}

pub(in crate::broker) struct Subscription(mpsc::Receiver<Ticket>);

impl Subscription {
    pub(in crate::broker) async fn next(&mut self) -> Ticket {
        match self.0.recv().await {
            Some(ticket) => ticket,
            // The feed outlives us unless the runtime is shutting down.
            None => std::future::pending().await,
        }
    }

    pub(in crate::broker) fn try_next(&mut self) -> Option<Ticket> {
        self.0.try_recv().ok()
    }
}

/// The task behind a subscription. It ends when the subscription is dropped.
struct Feed {
    consumers: Consumers,
    route: String,
    /// What follows the prefix.
    queue: String,
    prefetch: u16,
    tickets: mpsc::Sender<Ticket>,
    trouble: Trouble,
}

impl Feed {
    async fn run(mut self) {
        while !self.tickets.is_closed() {
            let link = self.consumers.dialer.lock().await.link().await;
            // The dialer reports and paces the faults of the connection.
            if let Ok(link) = link
                && let Err(error @ BrokerError::Queue { .. }) = self.consume(&link).await
            {
                self.trouble.record(&error);
            }
            let _ = tokio::time::timeout(self.trouble.pause(), self.tickets.closed()).await;
        }
    }

    /// Serves one channel until it fails or the subscription is dropped.
    async fn consume(&mut self, link: &Link) -> Result<(), BrokerError> {
        let queue = self.consumers.server.queue(&self.queue)?;
        let channel = link.declare(&queue).await?;
        let start = async {
            channel.basic_qos(self.prefetch, BasicQosOptions::default()).await?;
            channel.basic_consume(queue.clone(), "".into(), BasicConsumeOptions::default(), FieldTable::default()).await
        };
        let mut consumer = link.call_about(&queue, start).await?;
        if self.trouble.clear() {
            tracing::info!(route = self.route, "taking the route's tickets again");
        }
        // Tags mean nothing on another channel, so each has its own list. Prefetch bounds it.
        let (settle, mut settlements) = mpsc::unbounded_channel();
        let mut health = tokio::time::interval(HEALTH_POLL);
        loop {
            tokio::select! {
                biased;
                () = self.tickets.closed() => break,
                Some(settlement) = settlements.recv() => link.call_about(&queue, tell(&channel, settlement)).await?,
                _ = health.tick() => link.fault().map_or(Ok(()), Err)?,
                (room, delivery) = async { (self.tickets.reserve().await, consumer.next().await) } => {
                    let delivery = link.call_about(&queue, async { delivery.transpose() }).await?;
                    let delivery = delivery.ok_or_else(|| link.fault().unwrap_or_else(|| cancelled(&queue)))?;
                    if let (Ok(room), Some(ticket)) = (room, self.ticket(&delivery, &settle)) {
                        room.send(ticket);
                    }
                }
            }
        }
        link.call_about(&queue, hand_back(&channel, &consumer, settlements)).await
    }

    fn ticket(&self, delivery: &Delivery, settle: &mpsc::UnboundedSender<Settlement>) -> Option<Ticket> {
        let (tag, settle) = (delivery.delivery_tag, settle.clone());
        // Once the channel is gone, the broker has taken the ticket back by itself.
        let settle = move |fate| _ = settle.send((tag, fate));
        let Some(ids) = ticket::decode(&delivery.data) else {
            tracing::warn!(
                route = self.route,
                bytes = delivery.data.len(),
                "dropped a garbage message that is not a ticket"
            );
            metrics::counter!("sendproof_garbage_tickets_total", "route" => self.route.clone()).increment(1);
            settle(Fate::Acknowledged);
            return None;
        };
        Some(Ticket::new(ids, settle))
    }
}

async fn tell(channel: &Channel, (tag, fate): Settlement) -> lapin::Result<()> {
    match fate {
        Fate::Acknowledged => {
            fail_point!("before_ack");
            channel.basic_ack(tag, BasicAckOptions { multiple: false }).await?;
            fail_point!("after_ack");
            Ok(())
        }
        Fate::HandedBack => channel.basic_reject(tag, BasicRejectOptions { requeue: true }).await,
    }
}

/// Closing the channel returns whatever is still unacknowledged to the queue.
async fn hand_back(
    channel: &Channel,
    consumer: &Consumer,
    mut settlements: mpsc::UnboundedReceiver<Settlement>,
) -> lapin::Result<()> {
    channel.basic_cancel(consumer.tag(), BasicCancelOptions::default()).await?;
    while let Ok(settlement) = settlements.try_recv() {
        if settlement.1 == Fate::Acknowledged {
            tell(channel, settlement).await?;
        }
    }
    channel.close(REPLY_SUCCESS, "unsubscribed".into()).await
}

fn cancelled(queue: &ShortString) -> BrokerError {
    let cause = "the broker cancelled the subscription, as it does when a queue is deleted".to_owned();
    BrokerError::Queue { queue: queue.to_string(), cause }
}
