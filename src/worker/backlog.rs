//! The intents that a worker has tickets for and has not claimed. None of them is in doubt.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::time::Instant;

use crate::broker::Ticket;
use crate::store::Fetched;

/// One intent of a ticket. If it is dropped and not `done`, the ticket goes back to the broker.
pub(super) struct Candidate {
    pub message: Fetched,
    pub ticket: Arc<Ticket>,
    pub arrived_at: Instant,
}

impl Candidate {
    /// The last of a ticket's intents to be done acknowledges it.
    pub fn done(self) {
        if let Some(ticket) = Arc::into_inner(self.ticket) {
            ticket.ack();
        }
    }
}

#[derive(Default)]
pub(super) struct Backlog {
    waiting: VecDeque<Candidate>,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn oldest(&self) -> Option<Instant> {
        self.waiting.front().map(|candidate| candidate.arrived_at)
    }

    pub fn extend(&mut self, batch: Vec<Candidate>) {
        self.waiting.extend(batch);
    }

    pub fn take(&mut self, most: usize) -> Vec<Candidate> {
        self.waiting.drain(..most.min(self.waiting.len())).collect()
    }

    pub fn put_back(&mut self, candidates: Vec<Candidate>) {
        candidates.into_iter().rev().for_each(|candidate| self.waiting.push_front(candidate));
    }
}
