//! A worker's transaction: store the results that have come, claim what can start, commit, send.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use uuid::Uuid;

use super::Worker;
use super::attempt::{Claim, storable};
use super::backlog::Candidate;
use super::vetting::Vetting;
use crate::database::DbError;
use crate::decision::{Event, State};
use crate::providers::Message;
use crate::store::{Ledger, Locking, RouteLock};

/// How soon to look again at something that only another transaction can change.
const LOOK_AGAIN: Duration = Duration::from_millis(250);

/// What a transaction decided. It counts only once the commit is confirmed.
#[derive(Default)]
struct Decided {
    claims: Vec<Claim>,
    /// How many of the candidates, from the first, need no further look.
    settled: usize,
    /// Results whose rows another transaction has locked.
    postponed: Vec<Uuid>,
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
                for claim in decided.claims {
                    self.running.spawn(claim.make(
                        Arc::clone(&self.route),
                        self.rules.timeout,
                        Arc::clone(&self.meters),
                    ));
                }
                candidates.drain(..decided.settled).for_each(Candidate::done);
                if !made_progress {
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

    async fn transact(&mut self, candidates: &mut [Candidate], decided: &mut Decided) -> Result<(), DbError> {
        self.read_large_payloads(candidates).await?;
        let results = self.unstored.iter().map(|ended| ended.id);
        let ids: Vec<_> = results.chain(candidates.iter().map(|candidate| candidate.message.id)).collect();
        // Taken before the database reads its clock, so this deadline is never later than the recorded one.
        let deadline = Instant::now() + self.rules.timeout;
        let (name, rules) = (self.route.name.as_str(), &self.rules);
        let lock = RouteLock { route: Some(name), alone: rules.repeats.is_some() };
        let mut ledger = self.store.begin_under(lock, &ids, Locking::Skip).await?;
        if !ledger.same_lineage {
            decided.postponed = self.unstored.iter().map(|ended| ended.id).collect();
            return ledger.roll_back().await;
        }

        decided.postponed = self.store_results(&mut ledger).await?;
        let (room, token) = (self.room().saturating_sub(decided.postponed.len()), fastrand::i64(..));
        let mut vetting = Vetting::load(&ledger, &ids[self.unstored.len()..], rules).await?;
        for candidate in candidates {
            if decided.claims.len() == room {
                break;
            }
            decided.claims.extend(self.consider(&mut ledger, &mut vetting, candidate, token, deadline));
            decided.settled += 1;
        }
        ledger.keep_policy_notes(name, &vetting.notes).await?;
        ledger.commit().await
    }

    async fn read_large_payloads(&self, candidates: &mut [Candidate]) -> Result<(), DbError> {
        let lacking =
            candidates.iter_mut().map(|candidate| &mut candidate.message).filter(|message| message.payload.is_none());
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
    async fn store_results(&self, ledger: &mut Ledger) -> Result<Vec<Uuid>, DbError> {
        let (mut unlocked, mut excerpts) = (Vec::new(), Vec::new());
        for ended in &self.unstored {
            if ledger.record(ended.id).is_none() {
                unlocked.push(ended.id);
            } else if ledger.apply(ended.id, &ended.event, &self.rules).is_ok() {
                excerpts.extend(ended.excerpt.as_deref().map(|excerpt| (ended.id, excerpt)));
            }
        }
        ledger.keep_excerpts(&excerpts).await?;
        ledger.existing(&unlocked).await
    }

    /// A ticket permits nothing: only a record that is locked, ready and of this route can be claimed.
    fn consider(
        &self,
        ledger: &mut Ledger,
        vetting: &mut Vetting,
        candidate: &Candidate,
        token: i64,
        deadline: Instant,
    ) -> Option<Claim> {
        let (route, fetched) = (&self.route, &candidate.message);
        let record =
            ledger.record(fetched.id).filter(|record| record.route == route.name && record.is_ready(ledger.now))?;
        let waited = (record.attempts == 0).then(|| (ledger.now - record.since).as_seconds_f64());
        let message = Message {
            id: fetched.id,
            destination: fetched.destination.clone(),
            payload: fetched.payload.clone()?,
            headers: fetched.headers.clone(),
        };
        let (rules, now) = (&*self.rules, ledger.now);
        let vetted = if ledger.paused { Err(Event::Postpone { until: now }) } else { vetting.vet(record, rules, now) };
        let is_valid = || route.provider.check(&message).map_err(|invalid| Event::Invalid { why: storable(invalid.0) });
        let permit = match vetted.and_then(|permit| is_valid().map(|()| permit)) {
            Ok(permit) => permit,
            Err(stop) => return ledger.apply(message.id, &stop, rules).ok().and(None),
        };
        let claim = Event::Claim { claim: token, permit: permit.to_evidence() };
        let applied =
            ledger.apply(message.id, &claim, rules).ok().filter(|applied| applied.state == State::Attempted)?;
        vetting.claimed(message.id, permit, rules);
        waited.into_iter().for_each(|seconds| self.meters.start_delay.record(seconds));
        Some(Claim { message, number: applied.attempts, token, deadline })
    }
}
