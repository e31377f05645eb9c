//! Turns tickets into candidates, reading their messages while the worker is busy with others.

use std::time::Instant;

use foldhash::HashMap;
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::broker::{Broker, Subscription, Ticket};
use crate::scheduler::Candidate;
use crate::store::{Fetched, Store};
use crate::telemetry::{Outage, for_same_database};

/// Enough small tickets to fill a batch while the last one is being claimed.
const PREFETCH: u16 = 32;
const BATCH_IDS: usize = 512;
/// A larger payload is read only when its attempt is about to start, which bounds memory.
const READ_AHEAD_BYTES: i32 = 8192;

/// A ticket, which has at least one id, and those of its intents that the database has.
pub(super) struct ReadTicket {
    pub ticket: Ticket,
    pub candidates: Vec<Candidate<Fetched>>,
}

/// Dropping it hands its tickets back to the broker.
pub(super) struct Intake {
    batches: mpsc::Receiver<Vec<ReadTicket>>,
    _task: AbortOnDropHandle<()>,
}

impl Intake {
    pub fn start(broker: &Broker, store: Store, route: &str) -> Self {
        let (sender, batches) = mpsc::channel(1);
        let task = tokio::spawn(for_same_database(read_ahead(
            broker.subscribe(route, PREFETCH),
            store,
            route.to_owned(),
            sender,
        )));
        Self { batches, _task: AbortOnDropHandle::new(task) }
    }

    pub async fn next(&mut self) -> Option<Vec<ReadTicket>> {
        self.batches.recv().await
    }

    pub fn try_next(&mut self) -> Option<Vec<ReadTicket>> {
        self.batches.try_recv().ok()
    }
}

async fn read_ahead(
    mut subscription: Subscription,
    store: Store,
    route: String,
    sender: mpsc::Sender<Vec<ReadTicket>>,
) {
    let strangers = metrics::counter!("sendproof_foreign_tickets_total", "route" => route.clone());
    strangers.increment(0);
    let mut outage = Outage::of("intake");
    while let Ok(slot) = sender.reserve().await {
        let mut tickets = vec![subscription.next().await];
        let mut ids = tickets[0].ids.clone();
        while ids.len() < BATCH_IDS
            && let Some(ticket) = subscription.try_next()
        {
            ids.extend(&ticket.ids);
            tickets.push(ticket);
        }
        // In a task of its own, since a query that is dropped midway costs its connection.
        let messages = loop {
            let (store, ids) = (store.clone(), ids.clone());
            match tokio::spawn(async move { store.read_ahead(&ids, READ_AHEAD_BYTES).await }).await {
                Ok(Ok(messages)) => break messages,
                Ok(Err(error)) => sleep(outage.failed(&error)).await,
                Err(_) => return,
            }
        };
        outage.over();

        let mut messages: HashMap<_, _> = messages.into_iter().map(|message| (message.id, message)).collect();
        let foreign = tickets.iter().filter(|ticket| !ticket.ids.iter().any(|id| messages.contains_key(id))).count();
        if foreign > 0 {
            strangers.increment(foreign as u64);
            tracing::warn!(
                route,
                tickets = foreign,
                "dropped tickets for intents that this database does not have; two installations need two broker prefixes"
            );
        }
        let arrived_at = Instant::now();
        let read = tickets.into_iter().map(|ticket| {
            let candidates = ticket.ids.iter().filter_map(|id| messages.remove(id)).map(|mut fetched| Candidate {
                id: fetched.id,
                destination: fetched.destination.take(),
                priority: fetched.priority,
                ticket: ticket.ids[0],
                arrived_at,
                load: fetched,
            });
            ReadTicket { candidates: candidates.collect(), ticket }
        });
        slot.send(read.collect());
    }
}
