//! A worker's transaction: store the results that have come, claim what can start, commit, send.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::try_join;
use tokio::time::Instant;
use uuid::Uuid;

use super::Worker;
use super::attempt::{Claim, Ended};
use super::backlog::{Candidate, Purpose};
use super::claiming::Claiming;
use super::vetting::Vetting;
use crate::database::DbError;
use crate::decision::Line;
use crate::decision::flow::Gates;
use crate::store::{Ledger, Locking, RouteLock};

/// How soon to look again at something that only another transaction can change.
const LOOK_AGAIN: Duration = Duration::from_millis(250);
/// At a high rate, turns are left to gather for this long, and then claimed together.
const SHORTEST_CLOSURE: Duration = Duration::from_millis(10);

/// What a transaction decided. It counts only once the commit is confirmed.
#[derive(Default)]
struct Decided {
    claims: Vec<Claim>,
    /// How many of the candidates, from the first, need no further look.
    settled: usize,
    /// Results whose rows another transaction has locked.
    postponed: Vec<Uuid>,
    /// How long the route's own gate stays shut.
    closed_for: Option<Duration>,
}

impl Worker {
    pub(super) async fn round(&mut self, mut candidates: Vec<Candidate>) {
        let began = Instant::now();
        let mut decided = Decided::default();
        self.rules = self.route.rules();
        match self.transact(&mut candidates, &mut decided).await {
            Ok(()) => {
                self.outage.over();
                self.meters.commit.record(began.elapsed());
                let made_progress = decided.settled > 0 || decided.postponed.len() < self.unstored.len();
                self.unstored.retain(|ended| decided.postponed.contains(&ended.id));
                decided.claims.into_iter().for_each(|claim| self.start(claim));
                candidates.drain(..decided.settled).for_each(Candidate::done);
                if let Some(wait) = decided.closed_for {
                    self.closed_until = Instant::now() + wait.clamp(SHORTEST_CLOSURE, LOOK_AGAIN);
                } else if !made_progress {
                    self.resting_until = Instant::now() + LOOK_AGAIN;
                }
            }
            // The commit may or may not have happened. Nothing is sent, and the next round says so.
            Err(error) => {
                self.unstored.extend(decided.claims.iter().map(Claim::unsent));
                self.resting_until = Instant::now() + self.outage.failed(&error);
            }
        }
        self.backlog.put_back(candidates);
        self.meters.in_flight.set(self.running.len() as f64);
    }

    fn start(&mut self, claim: Claim) {
        claim.message.destination.iter().for_each(|destination| self.slots.started(destination));
        self.running.spawn(claim.make(Arc::clone(&self.route), self.rules.timeout, Arc::clone(&self.meters)));
    }

    async fn transact(&mut self, candidates: &mut [Candidate], decided: &mut Decided) -> Result<(), DbError> {
        self.read_large_payloads(candidates).await?;
        // Neighbours in the indexes are then written together.
        self.unstored.sort_unstable_by_key(|ended| ended.id);
        let results = self.unstored.iter().map(|ended| ended.id);
        let ids: Vec<_> = results.chain(candidates.iter().map(|candidate| candidate.message.id)).collect();
        // Taken before the database reads its clock, so this deadline is never later than the recorded one.
        let deadline = Instant::now() + self.rules.timeout;
        let mut ledger = self.begin(&ids, candidates).await?;
        if !ledger.same_lineage {
            decided.postponed = self.unstored.iter().map(|ended| ended.id).collect();
            return ledger.roll_back().await;
        }

        let (route, rules, meters) = (&*self.route, &*self.rules, &*self.meters);
        let destinations = self.unstored.iter().map(|ended| &ended.destination);
        let destinations = destinations.chain(candidates.iter().map(|candidate| &candidate.message.destination));
        let (mut gates, vetting) = try_join!(
            ledger.gates(&route.name, rules, destinations.map(Option::as_deref)),
            Vetting::load(&ledger, &ids[self.unstored.len()..], rules),
        )?;
        let gates_before = gates.gates.clone();
        decided.postponed = self.store_results(&mut ledger, &mut gates).await?;

        let room = self.room().saturating_sub(decided.postponed.len());
        let mut claiming =
            Claiming { route, rules, meters, vetting, gates, has_parked: false, token: fastrand::i64(..), deadline };
        for candidate in candidates {
            if decided.claims.len() == room {
                break;
            }
            match claiming.consider(&mut ledger, candidate) {
                Ok(claim) => decided.claims.extend(claim),
                Err(opens_at) => {
                    decided.closed_for = (opens_at - ledger.now).to_std().ok().filter(|wait| !wait.is_zero());
                    break;
                }
            }
            decided.settled += 1;
        }

        let Claiming { vetting, mut gates, has_parked, .. } = claiming;
        self.is_sifting = has_parked;
        gates.schedule(|line| self.room_on(line, &decided.claims));
        try_join!(
            ledger.keep_policy_notes(&route.name, &vetting.notes),
            ledger.keep_gates(&route.name, &gates, &gates_before)
        )?;
        ledger.commit().await
    }

    /// Only a transaction that has the route's lock alone may change its gates.
    async fn begin(&mut self, ids: &[Uuid], candidates: &[Candidate]) -> Result<Ledger, DbError> {
        let makes_gates = self.unstored.iter().filter_map(Ended::verdict).any(|verdict| self.rules.flow.minds(verdict))
            || candidates.iter().any(|candidate| candidate.taken_to != Purpose::Start);
        loop {
            let alone = self.has_gates || makes_gates || self.rules.claims_in_turn();
            let ledger =
                self.store.begin_under(RouteLock { route: Some(&self.route.name), alone }, ids, Locking::Skip).await?;
            self.has_gates = ledger.has_gates;
            if alone || !ledger.has_gates {
                return Ok(ledger);
            }
            ledger.roll_back().await?;
        }
    }

    /// How many parked intents this worker could use, once these claims have started.
    fn room_on(&self, line: &Line, claims: &[Claim]) -> u32 {
        match line {
            Line::To(destination) if self.slots.is_slow(destination) => {
                let planned = claims.iter().filter(|claim| claim.message.destination.as_ref() == Some(destination));
                self.slots.room_for(destination, planned.count(), self.room() - claims.len()) as u32
            }
            _ => self.rules.concurrency,
        }
    }

    async fn read_large_payloads(&self, candidates: &mut [Candidate]) -> Result<(), DbError> {
        let starting = candidates.iter_mut().filter(|candidate| candidate.taken_to == Purpose::Start);
        let lacking = starting.map(|candidate| &mut candidate.message).filter(|message| message.payload.is_none());
        let mut lacking: HashMap<_, _> = lacking.map(|message| (message.id, message)).collect();
        // A few at a time, so that no one statement carries hundreds of megabytes.
        for ids in lacking.keys().copied().collect::<Vec<_>>().chunks(32) {
            for whole in self.store.messages(ids, i32::MAX).await? {
                lacking.remove(&whole.id).into_iter().for_each(|message| message.payload.clone_from(&whole.payload));
            }
        }
        Ok(())
    }

    /// Gives the ids of those that must wait for a later round.
    async fn store_results(&self, ledger: &mut Ledger, gates: &mut Gates) -> Result<Vec<Uuid>, DbError> {
        let (mut unlocked, mut excerpts) = (Vec::new(), Vec::new());
        for ended in &self.unstored {
            if ledger.record(ended.id).is_none() {
                unlocked.push(ended.id);
                continue;
            }
            ended
                .verdict()
                .into_iter()
                .for_each(|verdict| gates.learn(ended.id, ended.destination.as_deref(), verdict));
            if ledger.apply(ended.id, &ended.event, &self.rules).is_ok() {
                excerpts.extend(ended.excerpt.as_deref().map(|excerpt| (ended.id, excerpt)));
            }
        }
        ledger.keep_excerpts(&excerpts).await?;
        ledger.existing(&unlocked).await
    }
}
