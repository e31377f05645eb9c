//! The intents that a worker has tickets for and has not claimed. None of them is in doubt.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashMapExt};
use tokio::time::Instant;

use super::slots::Slots;
use crate::broker::Ticket;
use crate::store::Fetched;

/// So that a backlog is parked in batches, however low the concurrency.
const SIFTED: usize = 256;
const MOST_DEFERRED: usize = 256;
const DEFER_AT_MOST: Duration = Duration::from_secs(30);

/// One intent of a ticket. If it is dropped and not `done`, the ticket goes back to the broker.
pub(super) struct Candidate {
    pub message: Fetched,
    pub ticket: Option<Arc<Ticket>>,
    pub arrived_at: Instant,
    pub taken_to: Purpose,
}

/// Why a round has a candidate.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Start,
    /// Its destination is slow, and has its share of slots.
    Park,
    /// It has no slot, and comes along in case its gate is shut like those before it.
    Sift,
}

impl Candidate {
    /// The last of a ticket's intents to be done acknowledges it.
    pub fn done(&mut self) {
        if let Some(ticket) = self.ticket.take().and_then(Arc::into_inner) {
            ticket.ack();
        }
    }
}

#[derive(Default)]
pub(super) struct Backlog {
    waiting: VecDeque<Candidate>,
    /// Those whose rows were locked, and when to try them again. They hold no ticket.
    deferred: VecDeque<(Instant, Candidate)>,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn oldest(&self) -> Option<Instant> {
        self.waiting.iter().find(|candidate| candidate.ticket.is_some()).map(|candidate| candidate.arrived_at)
    }

    /// Past these bounds, it is left for the relay to publish again.
    pub fn defer(&mut self, candidate: Candidate, until: Instant) {
        if self.deferred.len() < MOST_DEFERRED && candidate.arrived_at.elapsed() < DEFER_AT_MOST {
            self.deferred.push_back((until, candidate));
        }
    }

    pub fn deferred_until(&self) -> Option<Instant> {
        self.deferred.front().map(|&(until, _)| until)
    }

    pub fn recall_deferred(&mut self, now: Instant) {
        while let Some((_, candidate)) = self.deferred.pop_front_if(|(until, _)| *until <= now) {
            self.waiting.push_back(candidate);
        }
    }

    pub fn extend(&mut self, batch: Vec<Candidate>) {
        self.waiting.extend(batch);
    }

    /// Those to start in `free` slots, and those among them to park. It passes over any whose destination is only busy.
    pub fn take(&mut self, mut free: usize, slots: &Slots, is_sifting: bool) -> Vec<Candidate> {
        let (mut taken, mut busy, mut planned) = (Vec::with_capacity(free), Vec::new(), HashMap::new());
        while free > 0
            && let Some(mut candidate) = self.waiting.pop_front()
        {
            candidate.taken_to = Purpose::Start;
            if let Some(destination) = &candidate.message.destination {
                let so_far = planned.get(destination).copied().unwrap_or(0);
                if slots.room_for(destination, so_far, free) > 0 {
                    planned.insert(destination.clone(), so_far + 1);
                } else if slots.is_slow(destination) {
                    candidate.taken_to = Purpose::Park;
                } else {
                    busy.push(candidate);
                    continue;
                }
            }
            free -= usize::from(candidate.taken_to == Purpose::Start);
            taken.push(candidate);
        }
        if is_sifting && !taken.is_empty() {
            let more = self.waiting.drain(..self.waiting.len().min(SIFTED));
            taken.extend(more.map(|candidate| Candidate { taken_to: Purpose::Sift, ..candidate }));
        }
        self.put_back(busy);
        taken
    }

    pub fn put_back(&mut self, candidates: Vec<Candidate>) {
        candidates.into_iter().rev().for_each(|candidate| self.waiting.push_front(candidate));
    }
}
