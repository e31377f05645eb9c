//! From a candidate to a claim: a pause, policy, the provider's own check, then the gates.

use uuid::Uuid;

use super::gates::Wait;
use super::{Gates, PolicyCheck, Purpose};
use crate::decision::{Changes, Event, Rules, State, Time, WaitKey};

/// What the claims of one transaction share.
pub(crate) struct Claims<'a> {
    pub route: &'a str,
    pub rules: &'a Rules,
    pub changes: &'a mut Changes,
    pub gates: &'a mut Gates,
    pub policy: &'a mut PolicyCheck,
    pub is_paused: bool,
    /// Whether the worker knows of a destination whose last attempt was accepted.
    pub knows_healthy: bool,
    /// Names this transaction's claims.
    pub claim: i64,
    /// Why a replay is safe, where that is not in the route's settings.
    pub declaration: Option<&'a str>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Ruling {
    /// Its attempt may be made once the transaction has committed.
    Claimed,
    Parked,
    /// The worker has no more to do with it. If it is still ready, it gets another ticket.
    Dropped,
    /// It stays with the worker, as do those behind it. Nothing of the route may start before then.
    NotBefore(Time),
}

impl Claims<'_> {
    /// The same claims, for a destination that has rules of its own.
    pub fn under<'b>(&'b mut self, rules: &'b Rules, declaration: Option<&'b str>) -> Claims<'b> {
        Claims { rules, declaration, changes: self.changes, gates: self.gates, policy: self.policy, ..*self }
    }

    /// A ticket permits nothing: only a record that is in the transaction, ready and of this route can be claimed.
    /// `check` says why the provider could never take the message.
    pub fn consider(
        &mut self,
        id: Uuid,
        destination: Option<&str>,
        purpose: &Purpose,
        check: impl FnOnce() -> Result<(), String>,
    ) -> Ruling {
        let now = self.changes.now;
        let is_ours = |route: &str| route == self.route && !self.is_paused;
        let Some(record) = self.changes.record(id).filter(|record| is_ours(&record.route) && record.is_ready(now))
        else {
            return Ruling::Dropped;
        };
        if record.terms.is_erased {
            return self.stop(id, &Event::Erase);
        }
        let permit = match self.policy.check(record, self.rules, now) {
            Ok(permit) => permit,
            Err(Some(stop)) => return self.stop(id, &stop),
            Err(None) => return Ruling::Dropped,
        };
        let (has_slot, is_healthy) = match purpose {
            Purpose::Start(slot) => (true, slot.is_healthy),
            // Its health is not known here, so it must not be parked for the lack of it.
            Purpose::Park(_) | Purpose::ParkIfShut => (false, true),
        };
        let admitted = self.gates.admit(record, destination, is_healthy, self.knows_healthy);
        if has_slot && let Err(why) = check() {
            return self.stop(id, &Event::Invalid { why });
        }
        match (admitted, purpose) {
            (Err(Wait::On(key)), _) => return self.park(id, key),
            (_, Purpose::Park(key)) => return self.park(id, key.clone()),
            (_, Purpose::ParkIfShut) => return Ruling::NotBefore(now),
            (Err(Wait::Route(until)), _) => return Ruling::NotBefore(until),
            (Ok(()), Purpose::Start(_)) => {}
        }

        let declaration = self.declaration.filter(|_| record.awaits_unordered_replay());
        let grounds = permit.to_evidence().or_else(|| declaration.map(str::to_owned));
        let applied = self.changes.apply(id, &Event::Claim { claim: self.claim, permit: grounds }, self.rules);
        let is_claimed = applied.is_ok_and(|applied| applied.state == State::Attempted);
        let Some(record) = self.changes.record(id).filter(|_| is_claimed) else { return Ruling::Dropped };
        self.policy.claimed(record, permit, self.rules);
        self.gates.claimed(id, destination);
        Ruling::Claimed
    }

    /// Ends the transaction's claims. `slots` is the worker's room for the intents that are parked on a key.
    pub fn finish(self, slots: impl Fn(&WaitKey) -> usize) {
        self.gates.schedule(slots);
    }

    fn park(&mut self, id: Uuid, on: WaitKey) -> Ruling {
        self.gates.parked(on.clone());
        self.stop(id, &Event::Park { on });
        Ruling::Parked
    }

    fn stop(&mut self, id: Uuid, event: &Event) -> Ruling {
        // The only error is that it is parked there already.
        let _ = self.changes.apply(id, event, self.rules);
        Ruling::Dropped
    }
}
