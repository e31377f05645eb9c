//! The intents that a worker has tickets for and has not claimed. None of them is in doubt.

use std::collections::VecDeque;
use std::time::Instant;

use foldhash::HashMap;
use uuid::Uuid;

use super::{Slot, Slots};
use crate::decision::WaitKey;

/// So that a backlog is parked in batches, however low the concurrency.
const SIFTED: usize = 256;

/// One intent of a ticket. `T` is what the worker needs in order to send it.
pub(crate) struct Candidate<T> {
    pub id: Uuid,
    pub destination: Option<String>,
    pub priority: u8,
    /// The first id of its ticket.
    pub ticket: Uuid,
    pub arrived_at: Instant,
    pub load: T,
}

/// Why a batch has a candidate.
pub(crate) enum Purpose {
    Start(Slot),
    /// Its destination is slow, and has its share of the slots.
    Park(WaitKey),
    /// It has no slot, and comes along in case its gate is shut like those before it.
    ParkIfShut,
}

pub(crate) struct Backlog<T> {
    /// By priority, and then as they came.
    waiting: VecDeque<Candidate<T>>,
    /// For each ticket, how many of its candidates are not yet done.
    left: HashMap<Uuid, usize>,
    finished: Vec<Uuid>,
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), left: HashMap::default(), finished: Vec::new() }
    }
}

impl<T> Backlog<T> {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    /// When the next to go arrived.
    pub fn next_arrived_at(&self) -> Option<Instant> {
        self.waiting.front().map(|candidate| candidate.arrived_at)
    }

    pub fn add(&mut self, ticket: Uuid, candidates: Vec<Candidate<T>>) {
        if candidates.is_empty() && !self.left.contains_key(&ticket) {
            return self.finished.push(ticket);
        }
        *self.left.entry(ticket).or_default() += candidates.len();
        for candidate in candidates {
            let place = match self.waiting.back() {
                Some(last) if last.priority > candidate.priority => {
                    self.waiting.partition_point(|other| other.priority <= candidate.priority)
                }
                _ => self.waiting.len(),
            };
            self.waiting.insert(place, candidate);
        }
    }

    /// Up to `most` to start in `free` slots, and those to park. It passes over any that will soon get a slot.
    pub fn take(
        &mut self,
        mut free: usize,
        most: usize,
        slots: &mut Slots,
        is_sifting: bool,
        now: Instant,
    ) -> Vec<(Candidate<T>, Purpose)> {
        let (mut taken, mut passed_over) = (Vec::with_capacity(free), Vec::new());
        let left_free = free.saturating_sub(most);
        while free > left_free
            && let Some(candidate) = self.waiting.pop_front()
        {
            match slots.reserve(candidate.destination.as_deref(), free, now) {
                Ok(slot) => {
                    free -= 1;
                    taken.push((candidate, Purpose::Start(slot)));
                }
                Err(Some(key)) => taken.push((candidate, Purpose::Park(key))),
                Err(None) => passed_over.push(candidate),
            }
        }
        if is_sifting && !taken.is_empty() {
            let more = self.waiting.drain(..self.waiting.len().min(SIFTED));
            taken.extend(more.map(|candidate| (candidate, Purpose::ParkIfShut)));
        }
        self.put_back(passed_over);
        taken
    }

    pub fn put_back(&mut self, candidates: Vec<Candidate<T>>) {
        for candidate in candidates.into_iter().rev() {
            let place = self.waiting.partition_point(|other| other.priority < candidate.priority);
            self.waiting.insert(place, candidate);
        }
    }

    /// Notes that a candidate of this ticket needs no further look.
    pub fn done(&mut self, ticket: Uuid) {
        let Some(left) = self.left.get_mut(&ticket) else { return };
        *left -= 1;
        if *left == 0 {
            self.left.remove(&ticket);
            self.finished.push(ticket);
        }
    }

    /// Gives up those that wait here. Once their tickets are deleted, a relay issues new ones for them.
    pub fn give_back(&mut self) {
        while let Some(candidate) = self.waiting.pop_front() {
            self.done(candidate.ticket);
        }
    }

    pub fn has_finished_tickets(&self) -> bool {
        !self.finished.is_empty()
    }

    /// The tickets whose rows are to be deleted.
    pub fn finished_tickets(&mut self) -> &mut Vec<Uuid> {
        &mut self.finished
    }
}
