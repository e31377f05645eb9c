//! From a candidate to a claim: a pause, policy, the provider's own check, then flow control.

use tokio::time::Instant;

use super::Route;
use super::attempt::{Claim, Meters, storable};
use super::backlog::{Candidate, Purpose};
use super::vetting::Vetting;
use crate::decision::flow::{Gates, Wait};
use crate::decision::{Event, Line, Rules, State, Time};
use crate::providers::Message;
use crate::store::Ledger;

/// What the claims of one transaction share.
pub(super) struct Claiming<'a> {
    pub route: &'a Route,
    pub rules: &'a Rules,
    pub meters: &'a Meters,
    pub vetting: Vetting,
    pub gates: Gates,
    pub has_parked: bool,
    pub token: i64,
    pub deadline: Instant,
}

impl Claiming<'_> {
    /// A ticket permits nothing: only a record that is locked, ready and of this route can be claimed.
    /// The error ends the round, with the time before which nothing of the route may start.
    pub fn consider(&mut self, ledger: &mut Ledger, candidate: &Candidate) -> Result<Option<Claim>, Time> {
        let (fetched, now) = (&candidate.message, ledger.now);
        let (id, destination) = (fetched.id, fetched.destination.as_deref());
        let Some(record) = ledger.record(id).filter(|record| record.route == self.route.name && record.is_ready(now))
        else {
            return Ok(None);
        };
        if ledger.paused {
            self.has_parked = true;
            return self.stop(ledger, candidate, &Event::Postpone { until: now });
        }
        let permit = match self.vetting.vet(record, self.rules, now) {
            Ok(permit) => permit,
            Err(stop) => return self.stop(ledger, candidate, &stop),
        };
        match (candidate.taken_to, self.gates.admit(record, destination)) {
            (Purpose::Start, _) => {}
            (_, Err(Wait::On(line))) => return self.park(ledger, candidate, line),
            (Purpose::Park, _) => return self.park(ledger, candidate, Line::to(destination)),
            (Purpose::Sift, _) => return Err(now),
        }
        let Some(payload) = fetched.payload.clone() else { return Ok(None) };
        let message =
            Message { id, destination: fetched.destination.clone(), payload, headers: fetched.headers.clone() };
        if let Err(invalid) = self.route.provider.check(&message) {
            return self.stop(ledger, candidate, &Event::Invalid { why: storable(invalid.0) });
        }
        match self.gates.admit(record, destination) {
            Ok(()) => {}
            Err(Wait::On(line)) => return self.park(ledger, candidate, line),
            Err(Wait::Route(until)) => return Err(until),
        }

        let waited = (record.attempts == 0).then(|| (now - record.since).as_seconds_f64());
        let applied = ledger.apply(id, &Event::Claim { claim: self.token, permit: permit.to_evidence() }, self.rules);
        let Some(applied) = applied.ok().filter(|applied| applied.state == State::Attempted) else { return Ok(None) };
        self.vetting.claimed(id, permit, self.rules);
        self.gates.claimed(id, destination);
        waited.into_iter().for_each(|seconds| self.meters.start_delay.record(seconds));
        Ok(Some(Claim { message, number: applied.attempts, token: self.token, deadline: self.deadline }))
    }

    fn park(&mut self, ledger: &mut Ledger, candidate: &Candidate, line: Line) -> Result<Option<Claim>, Time> {
        self.has_parked = true;
        self.gates.parked(line.clone());
        self.stop(ledger, candidate, &Event::Park { line })
    }

    fn stop(&self, ledger: &mut Ledger, candidate: &Candidate, event: &Event) -> Result<Option<Claim>, Time> {
        Ok(ledger.apply(candidate.message.id, event, self.rules).ok().and(None))
    }
}
