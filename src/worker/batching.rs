//! When a batch begins, with what, and what follows from its end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::attempt::{Claim, Ended};
use super::batch::{Batch, Decided};
use super::{Route, Worker};
use crate::database::DbError;
use crate::decision::WaitKey;
use crate::scheduler::{Candidate, Gates, Purpose, Slot};
use crate::store::Fetched;
use crate::telemetry::for_same_database;

/// How soon to look again at something that only another transaction can change.
const LOOK_AGAIN: Duration = Duration::from_millis(250);
/// At a high rate, turns are left to gather for this long, and then claimed together.
const SHORTEST_CLOSURE: Duration = Duration::from_millis(10);
/// A second batch beside the first uses a second core of the database, which pays only for a large one.
const SECOND_BATCH_FROM: usize = 48;
/// Finished tickets are deleted with the next results. If none come for this long, they get a batch of their own.
const TICKETS_WAIT: Duration = Duration::from_millis(15);
/// Results gather for three times as long as a batch takes, since a busy machine is slow at both, within these bounds.
const SHORTEST_GATHERING: Duration = Duration::from_millis(10);
const LONGEST_GATHERING: Duration = Duration::from_millis(50);

impl Worker {
    /// Says whether it began one.
    pub(super) fn begin_batch(&mut self, now: Instant) -> bool {
        let needs_turn = self.has_gates || self.route.rules.claims_in_turn();
        let is_worth_it = match self.batches.len() {
            0 => true,
            1 => !needs_turn && self.unstored.len() >= SECOND_BATCH_FROM.max(self.concurrency() * 3 / 8),
            _ => false,
        };
        if !is_worth_it || now < self.resting_until || self.is_gathering(now) {
            return false;
        }
        let room = self.room();
        let free = if self.may_claim(now) { room } else { 0 };
        let (mut candidates, mut share) = (Vec::new(), room);
        if free > 0 && self.backlog.len() > 0 {
            self.share.take(self.usage(now), self.processes(), now.into_std(), |most| {
                candidates = self.backlog.take(free, most, &mut self.slots, self.is_sifting, now.into_std());
                // A batch holds all of its room until it ends, and other databases' workers need their part of it.
                // One that parks keeps the whole, since it stops looking once its room is used.
                if !candidates.is_empty() && starting(&candidates) == candidates.len() {
                    share = room.min(most);
                }
                starting(&candidates)
            });
        }
        if candidates.is_empty() && self.unstored.is_empty() && self.tickets_due_at().is_none_or(|at| at > now) {
            return false;
        }

        if !candidates.is_empty() {
            self.preparing.claimed();
        }
        let changes_gate = |ended: &Ended| {
            ended.quiet_for.is_some()
                || ended.verdict().is_some_and(|verdict| Gates::are_changed_by(&self.route.rules, verdict))
        };
        let alone = needs_turn || self.unstored.iter().any(changes_gate) || starting(&candidates) < candidates.len();
        let batch = Batch {
            route: Arc::clone(&self.route),
            meters: Arc::clone(&self.meters),
            store: self.store.clone(),
            room_for_parked: if alone { self.room_for_parked(&candidates, room, now) } else { HashMap::new() },
            results: std::mem::take(&mut self.unstored),
            candidates,
            room: share,
            alone,
            knows_healthy: self.slots.knows_healthy,
            ended_claims: std::mem::take(&mut self.ended_claims),
            finished_tickets: std::mem::take(self.backlog.finished_tickets()),
            began: now,
            decided: Decided::default(),
        };
        self.reserved += batch.slots_held();
        self.gathering_until = None;
        self.waits_since.get_or_insert(now);
        self.store.database().note_work();
        self.batches.spawn(for_same_database(batch.run()));
        true
    }

    /// A part of the slots makes small batches, and each costs as much to begin and commit as a large one. So while
    /// other databases keep the process busy, the first results wait a moment for the rest.
    fn is_gathering(&mut self, now: Instant) -> bool {
        let patience = (self.last_batch_took * 3).clamp(SHORTEST_GATHERING, LONGEST_GATHERING);
        self.running.len() * 8 > self.unstored.len()
            && self.backlog.len() > 0
            && self.share.has_rivals()
            && now < *self.gathering_until.get_or_insert(now + patience)
    }

    pub(super) fn tickets_due_at(&self) -> Option<Instant> {
        self.backlog.has_finished_tickets().then_some(self.last_batch_at + TICKETS_WAIT)
    }

    fn room_for_parked(
        &self,
        candidates: &[(Candidate<Fetched>, Purpose)],
        room: usize,
        now: Instant,
    ) -> HashMap<WaitKey, usize> {
        let destinations = self.unstored.iter().map(|ended| &ended.destination);
        let destinations = destinations.chain(candidates.iter().map(|(candidate, _)| &candidate.destination));
        let keys = destinations.flatten().map(|name| WaitKey::Destination(name.clone())).chain([WaitKey::Slow]);
        let free = room - starting(candidates);
        keys.filter_map(|key| self.slots.room_for(&key, free, now.into_std()).map(|room| (key, room))).collect()
    }

    pub(super) fn end_batch(&mut self, batch: Batch, outcome: Result<(), DbError>) {
        let now = Instant::now();
        self.reserved -= batch.slots_held();
        (self.last_batch_at, self.last_batch_took) = (now, now - batch.began);
        let Batch { route, mut results, candidates, mut decided, mut ended_claims, mut finished_tickets, .. } = batch;
        match outcome {
            Ok(()) => {
                self.outage.over();
                self.waits_since = (!self.batches.is_empty()).then_some(now);
            }
            // The commit may or may not have happened. Nothing is sent, and the next batch says so.
            Err(ref error) => {
                results.extend(decided.claims.drain(..).map(|(_, claim)| claim.unsent()));
                self.resting_until = now + self.outage.failed(error);
            }
        }

        if outcome.is_ok() && !decided.is_restore_pending {
            self.has_gates = decided.has_gates;
            self.is_sifting = decided.has_parked;
            ended_claims.clear();
            for ticket in finished_tickets.drain(..) {
                self.acknowledge(ticket);
            }
            let had_results = results.len();
            for stored in results.extract_if(.., |ended| !decided.postponed.contains(&ended.id)) {
                self.note_stored(stored.claim);
            }
            let is_stuck = decided.settled == 0 && results.len() == had_results && had_results + candidates.len() > 0;
            if let Some(wait) = decided.closed_for {
                self.closed_until = now + wait.clamp(SHORTEST_CLOSURE, LOOK_AGAIN);
            } else if is_stuck {
                self.resting_until = now + SHORTEST_CLOSURE;
            }
        } else {
            decided.settled = 0;
            self.resting_until =
                self.resting_until.max(now + if outcome.is_ok() { LOOK_AGAIN } else { Duration::ZERO });
        }
        self.unstored.append(&mut results);
        self.ended_claims.append(&mut ended_claims);
        self.backlog.finished_tickets().append(&mut finished_tickets);
        self.share.return_turns(starting(&candidates) - decided.claims.len(), self.processes());
        self.settle(candidates, decided, &route, now);
        self.meters.in_flight.set(self.running.len() as f64);
    }

    /// Starts the attempts that were claimed, frees the other slots, and keeps the candidates that were not reached.
    fn settle(
        &mut self,
        candidates: Vec<(Candidate<Fetched>, Purpose)>,
        decided: Decided,
        route: &Arc<Route>,
        now: Instant,
    ) {
        if !decided.claims.is_empty() {
            self.open_claims.insert(decided.claim.0, (decided.claim.1, decided.claims.len()));
        }
        let (mut claims, mut unreached) = (decided.claims.into_iter().peekable(), Vec::new());
        for (place, (candidate, purpose)) in candidates.into_iter().enumerate() {
            if let Purpose::Start(slot) = purpose {
                match claims.next_if(|(claimed, _)| *claimed == place) {
                    Some((_, claim)) => self.start(claim, slot, route),
                    None => self.slots.release(slot, candidate.destination.as_deref(), now.into_std()),
                }
            }
            if place < decided.settled {
                self.backlog.done(candidate.ticket);
            } else {
                unreached.push(candidate);
            }
        }
        self.backlog.put_back(unreached);
    }

    /// `route` is the one that the claim recorded.
    fn start(&mut self, claim: Claim, slot: Slot, route: &Arc<Route>) {
        let slot = self.slots.start(slot);
        let attempt = claim.make(Arc::clone(route), Arc::clone(&self.meters), Arc::clone(&self.share.budget));
        self.running.spawn(for_same_database(async move { (attempt.await, slot) }));
    }

    fn note_stored(&mut self, claim: i64) {
        let Some((lapses_at, left)) = self.open_claims.get_mut(&claim) else { return };
        *left -= 1;
        if *left == 0 {
            self.ended_claims.push((claim, *lapses_at));
            self.open_claims.remove(&claim);
        }
    }
}

fn starting(candidates: &[(Candidate<Fetched>, Purpose)]) -> usize {
    candidates.iter().filter(|(_, purpose)| matches!(purpose, Purpose::Start(_))).count()
}

impl Batch {
    /// The most attempts that it can leave in doubt: its results if it fails, or else its claims and postponed results.
    fn slots_held(&self) -> usize {
        (self.results.len() + starting(&self.candidates)).min(self.room).max(self.results.len())
    }
}
