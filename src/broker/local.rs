//! The queues of a process that has no broker.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use uuid::Uuid;

use super::ticket::{Fate, Ticket};

/// 2 MiB of ids for a route. Past it the oldest tickets go, and the relay publishes them again.
const MAX_WAITING_IDS: usize = 128 * 1024;

#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<String, Arc<Queue>>>);

impl Queues {
    pub(super) fn of(&self, route: &str) -> Arc<Queue> {
        Arc::clone(lock(&self.0).entry(route.to_owned()).or_default())
    }
}

#[derive(Default)]
pub(super) struct Queue {
    waiting: Mutex<Waiting>,
    arrival: Notify,
}

#[derive(Default)]
struct Waiting {
    tickets: VecDeque<Vec<Uuid>>,
    id_count: usize,
}

impl Waiting {
    fn pop(&mut self) -> Option<Vec<Uuid>> {
        self.tickets.pop_front().inspect(|ids| self.id_count -= ids.len())
    }
}

impl Queue {
    pub(super) fn push(&self, ids: Vec<Uuid>) {
        self.insert(ids, VecDeque::push_back);
    }

    pub(super) async fn next(self: &Arc<Self>) -> Ticket {
        loop {
            // Made before the look, so that an arrival in between is not missed.
            let arrival = self.arrival.notified();
            if let Some(ticket) = self.try_next() {
                return ticket;
            }
            arrival.await;
        }
    }

    pub(super) fn try_next(self: &Arc<Self>) -> Option<Ticket> {
        let ids = lock(&self.waiting).pop()?;
        let queue = Arc::clone(self);
        Some(Ticket::new(ids.clone(), move |fate| {
            if fate == Fate::HandedBack {
                queue.insert(ids, VecDeque::push_front);
            }
        }))
    }

    fn insert(&self, ids: Vec<Uuid>, place: fn(&mut VecDeque<Vec<Uuid>>, Vec<Uuid>)) {
        let mut waiting = lock(&self.waiting);
        waiting.id_count += ids.len();
        place(&mut waiting.tickets, ids);
        while waiting.id_count > MAX_WAITING_IDS {
            waiting.pop();
        }
        drop(waiting);
        self.arrival.notify_waiters();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_ticket_comes_back_until_it_is_acknowledged() {
        let queues = Queues::default();
        let queue = queues.of("orders");
        let (first, ()) = tokio::join!(queue.next(), async { queues.of("orders").push(vec![Uuid::max()]) });
        assert!(queue.try_next().is_none());
        drop(first);
        assert!(queues.of("mail").try_next().is_none());
        let second = queue.next().await;
        assert_eq!(second.ids, [Uuid::max()]);
        second.ack();
        assert!(queue.try_next().is_none());
    }

    #[test]
    fn a_full_queue_drops_its_oldest_ticket() {
        let queue = Arc::new(Queue::default());
        queue.push(vec![Uuid::nil()]);
        queue.push(vec![Uuid::max(); MAX_WAITING_IDS]);
        assert_eq!(queue.try_next().unwrap().ids.len(), MAX_WAITING_IDS);
    }
}
