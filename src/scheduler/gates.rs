//! Rates, quiet periods, breakers and the cap on doubt. A gate holds what the fleet must remember for one wait key.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use uuid::Uuid;

use super::Health;
use super::breaker::{BreakerState, Trip};
use crate::decision::{Breaker, Flow, Proof, Rate, Record, Rules, State, Time, Verdict, WaitKey};

/// Half of the second's worth that is promised, so that requests which bunch up on the way stay within it.
const BURST: Duration = Duration::from_millis(500);
/// One or two dead destinations say nothing of the route, however low `after` is.
const FEWEST_DESTINATIONS: u32 = 3;
/// How long a route's probe waits for a destination that has not failed, before any other may be it.
const HEAD_START: Duration = Duration::from_secs(1);
/// How soon one parked intent is let out to try a gate that has no known opening time.
pub(crate) const TRY_AGAIN: Duration = Duration::from_millis(500);
/// The same for an endpoint that has all its slots. Its next result opens the gate sooner, and thousands may be hanging.
const BUSY_ENDPOINT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub(crate) struct Gate {
    /// The next turn that the rate gives, and the end of the provider's Retry-After.
    pub rate_at: Option<Time>,
    pub quiet_until: Option<Time>,
    #[serde(flatten)]
    pub breaker: BreakerState,
    /// Set while intents are parked on its key: when a relay issues tickets for the next `room` of them.
    pub release_at: Option<Time>,
    pub room: i32,
}

/// Why an intent may not start.
#[derive(Debug, PartialEq)]
pub(super) enum Wait {
    /// It must be parked on this key, so that others can pass.
    On(WaitKey),
    /// Nothing of the route may start before then.
    Route(Time),
}

/// The gates that one transaction needs, as it changes them.
pub(crate) struct Gates {
    flow: Flow,
    timeout: Duration,
    pub now: Time,
    pub gates: BTreeMap<WaitKey, Gate>,
    /// The destinations that have a rate of their own. The route's `destination_rate` holds where it is lower.
    pub own_rates: BTreeMap<WaitKey, Rate>,
    /// The route's unresolved intents, counted only as far as the cap.
    unresolved: i64,
    /// Whether traffic may return to the route, so that everything which is parked should try again.
    pub has_recovered: bool,
}

/// A rejection is no failure: the provider is up, and answers.
pub(super) fn is_failure(verdict: &Verdict) -> bool {
    !matches!(verdict, Verdict::Accepted { .. } | Verdict::NotAccepted(Proof::Rejected))
}

impl Gates {
    /// The keys of the gates that concern every intent of a route.
    pub const OF_ROUTE: [WaitKey; 3] = [WaitKey::Route, WaitKey::Cap, WaitKey::Slow];

    pub fn new(rules: &Rules, now: Time, gates: BTreeMap<WaitKey, Gate>, unresolved: i64) -> Self {
        Self {
            flow: rules.flow,
            timeout: rules.timeout,
            now,
            gates,
            own_rates: BTreeMap::new(),
            unresolved,
            has_recovered: false,
        }
    }

    /// Whether this verdict changes a gate that has nothing to remember so far.
    pub fn are_changed_by(rules: &Rules, verdict: &Verdict) -> bool {
        rules.flow.breaker.is_some() && is_failure(verdict)
    }

    pub fn learn(&mut self, id: Uuid, destination: Option<&str>, verdict: &Verdict, health: Health) {
        self.unresolved += i64::from(matches!(verdict, Verdict::Unknown(_)));
        match self.flow.breaker {
            Some(settings) if is_failure(verdict) => self.learn_failure(id, destination, verdict, health, settings),
            _ if self.gates.is_empty() => {}
            _ => {
                if let Some(gate) = self.gates.get_mut(&WaitKey::destination(destination)) {
                    gate.breaker.succeed(id);
                }
                if let Some(gate) = self.gates.get_mut(&WaitKey::Route) {
                    self.has_recovered |= gate.breaker.succeed(id);
                }
            }
        }
    }

    fn learn_failure(
        &mut self,
        id: Uuid,
        destination: Option<&str>,
        verdict: &Verdict,
        health: Health,
        settings: Breaker,
    ) {
        let now = self.now;
        if *verdict == Verdict::NotAccepted(Proof::Account) {
            let route = &mut self.gate(WaitKey::Route).breaker;
            route.fail(id, true, settings, now);
            return route.open(Trip::Account, settings, now);
        }

        let own = &mut self.gate(WaitKey::destination(destination)).breaker;
        let is_first_failure = own.failures == 0;
        own.failures = own.failures.saturating_add(1);
        own.fail(id, true, settings, now);
        if own.failures.unsigned_abs() >= settings.after {
            own.open(Trip::Failures, settings, now);
        }
        if self.flow.has_endpoints {
            return;
        }

        let route = &mut self.gate(WaitKey::Route).breaker;
        route.distrusts_healthy |= route.opened_by.is_some() && health.was_healthy && is_first_failure;
        route.failures = route.failures.saturating_add(is_first_failure.into());
        route.fail(id, health.is_stray_doubt, settings, now);
        if health.reaches_doubt_share {
            route.open(Trip::Doubt, settings, now);
        } else if route.failures.unsigned_abs() >= settings.after.max(FEWEST_DESTINATIONS) {
            route.open(Trip::Failures, settings, now);
        }
    }

    /// The provider asked to be left alone, whatever its reply proved.
    pub fn quieten(&mut self, destination: Option<&str>, wait: Duration) {
        let until = Some(self.now + wait);
        let gate = self.gate(WaitKey::destination(destination));
        gate.quiet_until = gate.quiet_until.max(until);
    }

    /// `is_healthy` says that its destination's last attempt was accepted, and `knows_healthy` that some other's may be.
    pub(super) fn admit(
        &self,
        record: &Record,
        destination: Option<&str>,
        is_healthy: bool,
        knows_healthy: bool,
    ) -> Result<(), Wait> {
        if record.attempts.spent == 0 && record.state() == State::Pending && self.is_capped() {
            return Err(Wait::On(WaitKey::Cap));
        }
        if self.gates.is_empty() {
            return Ok(());
        }
        let key = WaitKey::destination(destination);
        let own = self.gates.get(&key);
        if let Some(gate) = own {
            // Or newcomers could take every turn, and those that are parked would wait for ever.
            let jumps_the_queue =
                self.destination_rate(&key).is_some() && gate.release_at.is_some() && record.parked_on() != Some(&key);
            if jumps_the_queue || self.destination_opens_at(&key, gate) > self.now {
                return Err(Wait::On(key));
            }
        }

        let Some(route) = self.gates.get(&WaitKey::Route) else { return Ok(()) };
        if let Some(probe_at) = self.next_route_probe().filter(|&at| at > self.now) {
            let is_healthy = is_healthy && own.is_none_or(|gate| gate.breaker.failures == 0);
            if !route.breaker.trusts_healthy() || !knows_healthy {
                return Err(Wait::Route(probe_at));
            } else if !is_healthy {
                return Err(Wait::On(WaitKey::Route));
            } else if let Some(busy_until) = route.breaker.healthy_probe_at.filter(|&at| at > self.now) {
                return Err(Wait::Route(busy_until));
            }
        }
        match self.flow.rate.and(route.rate_at).filter(|&at| at > self.now) {
            Some(at) => Err(Wait::Route(at)),
            None => Ok(()),
        }
    }

    pub(super) fn claimed(&mut self, id: Uuid, destination: Option<&str>) {
        if self.gates.is_empty() && !self.flow.is_metered() {
            return;
        }
        let (flow, now, deadline) = (self.flow, self.now, self.now + self.timeout);
        let own = WaitKey::destination(destination);
        let own_rate = self.destination_rate(&own);
        for (key, rate) in [(WaitKey::Route, flow.rate), (own, own_rate)] {
            if rate.is_none() && !self.gates.contains_key(&key) {
                continue;
            }
            let gate = self.gate(key);
            gate.rate_at = rate.map(|rate| gate.next_turn(rate, now) + rate.interval());
            if let Some(settings) = flow.breaker {
                gate.breaker.pass(id, settings, now, deadline);
            }
        }
    }

    pub(super) fn parked(&mut self, key: WaitKey) {
        let later = self.now + TRY_AGAIN;
        self.gate(key).release_at.get_or_insert(later);
    }

    /// Says of each key that has intents parked when to let out how many. `slots` is the worker's room for that key.
    pub(super) fn schedule(&mut self, slots: impl Fn(&WaitKey) -> usize) {
        let parked = self.gates.iter().filter(|(_, gate)| gate.release_at.is_some());
        let releases: Vec<_> = parked.map(|(key, gate)| (key.clone(), self.release(key, gate, slots(key)))).collect();
        for (key, (at, room)) in releases.into_iter().filter(|(_, (_, room))| *room > 0) {
            let gate = self.gate(key);
            gate.release_at = Some(at);
            gate.room = room.try_into().unwrap_or(i32::MAX);
        }
    }

    fn release(&self, key: &WaitKey, gate: &Gate, slots: usize) -> (Time, usize) {
        let is_open = self.flow.breaker.is_some() && gate.breaker.opened_by.is_some();
        let probes = gate.breaker.allowance.max(1).unsigned_abs() as usize;
        match key {
            WaitKey::Cap if self.is_capped() => (self.now, 0),
            WaitKey::Route if is_open => (self.next_route_probe().map_or(self.now, |at| at.max(self.now)), probes),
            WaitKey::Destination(_) if is_open => (self.destination_opens_at(key, gate), probes),
            WaitKey::Destination(_) if slots == 0 && self.flow.has_endpoints => (self.now + BUSY_ENDPOINT, 1),
            WaitKey::Destination(_) => {
                let at = self.destination_opens_at(key, gate);
                (at, self.destination_rate(key).map_or(slots, |rate| slots.min(gate.turns(rate, at))))
            }
            _ => (self.now, slots),
        }
    }

    fn destination_rate(&self, key: &WaitKey) -> Option<Rate> {
        self.own_rates
            .get(key)
            .into_iter()
            .chain(&self.flow.destination_rate)
            .copied()
            .max_by_key(|rate| rate.interval())
    }

    fn is_capped(&self) -> bool {
        self.flow.max_unresolved.is_some_and(|cap| self.unresolved >= cap.into())
    }

    fn next_route_probe(&self) -> Option<Time> {
        self.flow.breaker.and(self.gates.get(&WaitKey::Route)?.breaker.opens_at())
    }

    /// No sooner than now. What a setting that is now off left behind does not count.
    fn destination_opens_at(&self, key: &WaitKey, gate: &Gate) -> Time {
        let gives_way = self.next_route_probe().filter(|_| gate.breaker.failures > 0).map(|at| at + HEAD_START);
        let rate_at = self.destination_rate(key).and(gate.rate_at);
        let probe_at = self.flow.breaker.and(gate.breaker.opens_at());
        [gate.quiet_until, rate_at, probe_at, gives_way].into_iter().flatten().fold(self.now, Time::max)
    }

    fn gate(&mut self, key: WaitKey) -> &mut Gate {
        self.gates.entry(key).or_default()
    }
}

impl Gate {
    /// Unused turns are saved up for no longer than the burst.
    fn next_turn(&self, rate: Rate, at: Time) -> Time {
        let earliest = at - BURST.saturating_sub(rate.interval());
        self.rate_at.map_or(earliest, |next| next.max(earliest))
    }

    fn turns(&self, rate: Rate, at: Time) -> usize {
        let saved = (at - self.next_turn(rate, at)).to_std();
        saved.map_or(0, |saved| 1 + saved.div_duration_f64(rate.interval()) as usize)
    }
}
