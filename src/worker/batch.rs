//! A worker's transaction: store the results that have come, claim what can start, and commit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::try_join;
use tokio::time::Instant;
use uuid::Uuid;

use super::Route;
use super::attempt::{Claim, Ended, Meters, storable};
use super::endpoints::{Endpoints, Way};
use crate::database::DbError;
use crate::decision::{GRACE, Record, Time, WaitKey};
use crate::providers::Message;
use crate::scheduler::{Candidate, Claims, Gates, PolicyCheck, Purpose, Ruling};
use crate::store::{BatchNotes, Fetched, Locking, RouteLock, Store, Transaction};

/// How many parked intents a gate lets out at once, where slots set no limit. The relay's window bounds them further.
const MOST_RELEASED: usize = 1024;

pub(super) struct Batch {
    pub route: Arc<Route>,
    pub meters: Arc<Meters>,
    pub store: Store,
    pub results: Vec<Ended>,
    pub candidates: Vec<(Candidate<Fetched>, Purpose)>,
    /// How many attempts may start, if every result is stored.
    pub room: usize,
    /// Whether it takes the route's lock alone, as it must to change a gate.
    pub alone: bool,
    pub knows_healthy: bool,
    /// The worker's room for the intents that are parked on these keys, where that is limited.
    pub room_for_parked: HashMap<WaitKey, usize>,
    /// Rows that the worker is done with.
    pub ended_claims: Vec<(i64, Time)>,
    pub finished_tickets: Vec<Uuid>,
    pub began: Instant,
    pub decided: Decided,
}

/// What a transaction decided. It counts only once the commit is confirmed.
#[derive(Default)]
pub(super) struct Decided {
    /// Each with the place of its candidate.
    pub claims: Vec<(usize, Claim)>,
    /// Names those claims, with when their attempts lapse.
    pub claim: (i64, Time),
    /// How many of the candidates, from the first, need no further look.
    pub settled: usize,
    /// Results that were not stored, since their rows had moved or were locked.
    pub postponed: Vec<Uuid>,
    /// How long the route's own gate stays shut.
    pub closed_for: Option<Duration>,
    pub has_gates: bool,
    pub has_parked: bool,
    pub is_restore_pending: bool,
}

impl Batch {
    pub async fn run(mut self) -> (Self, Result<(), DbError>) {
        let outcome = self.transact().await;
        if outcome.is_ok() {
            self.meters.commit.record(self.began.elapsed());
        }
        (self, outcome)
    }

    async fn transact(&mut self) -> Result<(), DbError> {
        self.read_large_payloads().await?;
        let route = Arc::clone(&self.route);
        // Taken before the database reads its clock, so this deadline is never later than the recorded one.
        let deadline = Instant::now() + route.rules.timeout;
        let mut transaction = self.begin().await?;
        if transaction.is_restore_pending {
            self.decided.is_restore_pending = true;
            self.decided.postponed = self.results.iter().map(|ended| ended.id).collect();
            return transaction.roll_back().await;
        }
        self.gather_records(&mut transaction).await?;

        let destinations = self.results.iter().map(|ended| &ended.destination);
        let destinations = destinations.chain(self.candidates.iter().map(|(candidate, _)| &candidate.destination));
        let (mut endpoints, mut gates, mut policy) = try_join!(
            Endpoints::read(&route, &transaction, destinations.clone()),
            transaction.gates(&route.name, &route.rules, destinations.map(Option::as_deref)),
            transaction.policy_check(self.candidates.iter().map(|(candidate, _)| candidate.id), &route.rules),
        )?;
        gates.own_rates = endpoints.rates();
        let gates_before = gates.gates.clone();
        self.apply_results(&mut transaction, &mut gates, &mut endpoints).await?;
        self.claim(&mut transaction, &mut gates, &mut policy, &endpoints, deadline);
        try_join!(
            endpoints.keep(&transaction),
            transaction.keep_policy_notes(&route.name, &policy.notes),
            transaction.keep_gates(&route.name, &gates, &gates_before)
        )?;
        self.commit(transaction).await
    }

    async fn begin(&mut self) -> Result<Transaction, DbError> {
        loop {
            let transaction =
                self.store.begin_under(RouteLock { route: Some(&self.route.name), alone: self.alone }).await?;
            self.decided.has_gates = transaction.has_gates;
            if self.alone || !transaction.has_gates {
                return Ok(transaction);
            }
            self.alone = true;
            transaction.roll_back().await?;
        }
    }

    /// A batch that is all usual goes by the records that the worker remembers. Any other locks its rows first.
    async fn gather_records(&mut self, transaction: &mut Transaction) -> Result<(), DbError> {
        let confirms = self.route.rules.lookup.is_some_and(|lookup| lookup.confirm);
        // A gate or an approval must not be spent on a claim that turns out not to be written.
        let spends = transaction.has_gates || self.route.rules.has_approvals() || self.route.rules.flow.is_metered();
        let is_all_usual = !spends && !confirms && self.results.iter().all(Ended::is_plain_acceptance);
        transaction.records.reserve(self.results.len() + self.candidates.len());
        let results = self.results.iter_mut().map(|ended| (ended.id, &mut ended.record));
        let candidates = self.candidates.iter_mut().map(|(candidate, _)| (candidate.id, &mut candidate.load.record));
        let mut unknown = Vec::new();
        for (id, record) in results.chain(candidates) {
            match record.take() {
                Some(record) => transaction.add(*record, true),
                None => unknown.push(id),
            }
        }
        if !is_all_usual || !unknown.is_empty() {
            transaction.lock_remembered().await?;
            transaction.lock(&unknown, Locking::Skip).await?;
        }
        Ok(())
    }

    async fn apply_results(
        &mut self,
        transaction: &mut Transaction,
        gates: &mut Gates,
        endpoints: &mut Endpoints<'_>,
    ) -> Result<(), DbError> {
        let (mut unlocked, mut excerpts, mut replies, mut receipts) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for ended in &self.results {
            let Some(record) = transaction.record(ended.id) else {
                unlocked.push(ended.id);
                continue;
            };
            endpoints.learn(ended, record, transaction.now);
            let destination = ended.destination.as_deref();
            if let Some(verdict) = ended.verdict() {
                gates.learn(ended.id, destination, verdict, ended.health);
            }
            if let Some(wait) = ended.quiet_for {
                gates.quieten(destination, wait);
            }
            if transaction.apply(ended.id, &ended.event, &endpoints.rules(destination)).is_ok() {
                excerpts.extend(ended.excerpt.as_deref().map(|excerpt| (ended.id, excerpt)));
            }
            // A callback may have brought the same news first, so these do not depend on the record changing.
            replies.extend(ended.kept.as_deref().map(|kept| (ended.id, kept)));
            receipts.extend(ended.receipt().filter(|_| self.route.hears_events).map(|receipt| (ended.id, receipt)));
        }
        try_join!(
            transaction.keep_excerpts(&excerpts),
            transaction.keep_replies(&replies),
            transaction.index_receipts(&self.route.name, &receipts),
        )?;
        self.decided.postponed = transaction.existing(&unlocked).await?;
        Ok(())
    }

    fn claim(
        &mut self,
        transaction: &mut Transaction,
        gates: &mut Gates,
        policy: &mut PolicyCheck,
        endpoints: &Endpoints,
        deadline: Instant,
    ) {
        let (route, decided, now) = (&*self.route, &mut self.decided, transaction.now);
        decided.claim = (fastrand::i64(..), now + route.rules.timeout + GRACE);
        let mut claims = Claims {
            route: &route.name,
            rules: &route.rules,
            is_paused: transaction.is_paused,
            changes: transaction,
            gates,
            policy,
            knows_healthy: self.knows_healthy,
            claim: decided.claim.0,
            declaration: None,
        };
        let room = self.room.saturating_sub(decided.postponed.len());
        decided.claims.reserve(room.min(self.candidates.len()));
        for (place, (candidate, purpose)) in self.candidates.iter().enumerate() {
            if decided.claims.len() == room {
                break;
            }
            let Fetched { id, operation, headers, payload, .. } = &candidate.load;
            let destination = candidate.destination.clone();
            let message = Message {
                id: *id,
                destination,
                operation: operation.clone(),
                payload: payload.clone().unwrap_or_default(),
                headers: headers.clone(),
            };
            let is_unsafe_replay = route.never_replayed.contains(operation)
                && claims.changes.record(*id).is_some_and(Record::awaits_unordered_replay);
            let destination = message.destination.as_deref();
            let way = endpoints.way(destination, claims.changes.record(*id), now);
            let check = || match &way {
                _ if is_unsafe_replay => Err("the provider does not deduplicate this operation".to_owned()),
                Way::Closed(why) => Err(why.clone()),
                Way::Own(provider) => provider.check(&message).map_err(|invalid| invalid.0),
                Way::Usual | Way::Unreadable => route.provider.check(&message).map_err(|invalid| storable(invalid.0)),
            };
            let parking = matches!(way, Way::Unreadable).then(|| Purpose::Park(WaitKey::destination(destination)));
            // A payload that was erased has come back if its host reopened the intent since. Its next ticket will find it.
            let is_erased = || claims.changes.record(*id).is_some_and(|record| record.terms.is_erased);
            let lacks_payload = payload.is_none() && !is_erased() && matches!(purpose, Purpose::Start(_));
            let ruling = if lacks_payload {
                Ruling::Dropped
            } else {
                let (rules, declaration) = (endpoints.rules(destination), endpoints.declaration(destination));
                let purpose = parking.as_ref().unwrap_or(purpose);
                claims.under(&rules, declaration.as_deref()).consider(*id, destination, purpose, check)
            };
            match ruling {
                Ruling::Claimed => {
                    let provider = if let Way::Own(provider) = way { Some(provider) } else { None };
                    decided.claims.push((place, Claim::new(message, provider, decided.claim.0, deadline)));
                }
                Ruling::Parked => decided.has_parked = true,
                Ruling::Dropped => {}
                Ruling::NotBefore(at) => {
                    decided.closed_for = (at - now).to_std().ok().filter(|wait| !wait.is_zero());
                    break;
                }
            }
            decided.settled += 1;
        }
        claims.finish(|key| self.room_for_parked.get(key).copied().unwrap_or(MOST_RELEASED));
    }

    async fn commit(&mut self, transaction: Transaction) -> Result<(), DbError> {
        let notes = BatchNotes {
            route: &self.route.name,
            claim: self.decided.claim,
            claimed: self.decided.claims.iter().map(|(_, claim)| claim.message.id).collect(),
            ended_claims: &self.ended_claims,
            finished_tickets: &self.finished_tickets,
        };
        let applied: Vec<_> =
            self.results.iter().map(|ended| ended.id).filter(|&id| transaction.record(id).is_some()).collect();
        fail_point!("before_claim" if !self.decided.claims.is_empty());
        fail_point!("before_result" if !self.results.is_empty());
        let mut written = transaction.commit_batch(&notes).await?;
        fail_point!("after_claim" if !self.decided.claims.is_empty());
        fail_point!("after_result" if !self.results.is_empty());

        self.decided.postponed.extend(applied.into_iter().filter(|&id| written.record(id).is_none()));
        // Only a claim that was written may be attempted.
        self.decided.claims.retain_mut(|(_, claim)| {
            claim.record = written.records.remove(&claim.message.id).map(|change| Box::new(change.record));
            claim.record.is_some()
        });
        Ok(())
    }

    async fn read_large_payloads(&mut self) -> Result<(), DbError> {
        let starting = self.candidates.iter_mut().filter(|(_, purpose)| matches!(purpose, Purpose::Start(_)));
        let lacking = starting.map(|(candidate, _)| &mut candidate.load).filter(|fetched| fetched.payload.is_none());
        let mut lacking: HashMap<_, _> = lacking.map(|fetched| (fetched.id, fetched)).collect();
        // A few at a time, so that no one statement carries hundreds of megabytes.
        for ids in lacking.keys().copied().collect::<Vec<_>>().chunks(32) {
            for whole in self.store.read_ahead(ids, i32::MAX).await? {
                if let Some(fetched) = lacking.remove(&whole.id) {
                    *fetched = whole;
                }
            }
        }
        Ok(())
    }
}
