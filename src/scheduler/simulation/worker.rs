//! A worker that uses the scheduler as `src/worker` does, with batches that take no time.

use super::*;

const SHARE_AFTER: Duration = Duration::from_millis(600);
const LOOK_AGAIN: Duration = Duration::from_millis(250);
const CLAIM: i64 = 1;

pub(super) struct Worker {
    backlog: Backlog<()>,
    slots: Slots,
    pub running: Vec<Attempt>,
    is_sifting: bool,
    closed_until: Time,
}

pub(super) struct Attempt {
    id: Uuid,
    destination: &'static str,
    slot: Slot,
    verdict: Verdict,
    took: Duration,
    ends_at: Time,
}

impl Worker {
    pub fn new(rules: &Rules, clock: Clock) -> Self {
        let slots = Slots::new(rules, clock.instant);
        Self { backlog: Backlog::default(), slots, running: Vec::new(), is_sifting: false, closed_until: clock.now }
    }

    pub fn take_in(&mut self, ids: &[Uuid], table: &Table, clock: Clock) {
        let candidate = |id: &Uuid| Candidate {
            id: *id,
            destination: Some(table.rows[id].destination.to_owned()),
            priority: table.rows[id].record.terms.priority,
            ticket: ids[0],
            arrived_at: clock.instant,
            load: (),
        };
        self.backlog.add(ids[0], ids.iter().map(candidate).collect());
    }

    /// Stores the results that have come and claims what can start. Gives the intents that started.
    pub fn work(&mut self, table: &mut Table, rules: &Rules, has_peers: bool, clock: Clock) -> Vec<Uuid> {
        if has_peers && self.backlog.next_arrived_at().is_some_and(|at| at + SHARE_AFTER <= clock.instant) {
            self.backlog.give_back();
        }
        let mut ended = Vec::new();
        for attempt in self.running.extract_if(.., |attempt| attempt.ends_at <= clock.now) {
            let Attempt { slot, destination, ref verdict, took, .. } = attempt;
            let health = self.slots.finish(slot, Some(destination), verdict, took, clock.instant);
            ended.push((attempt, health));
        }
        let free = if clock.now < self.closed_until { 0 } else { rules.concurrency as usize - self.running.len() };
        let candidates = self.backlog.take(free, free, &mut self.slots, self.is_sifting, clock.instant);
        let is_idle = ended.is_empty() && candidates.is_empty();
        let started = if is_idle { Vec::new() } else { self.run_batch(ended, candidates, table, rules, clock) };
        for first_id in self.backlog.finished_tickets().drain(..) {
            table.tickets.retain(|(_, ids)| ids[0] != first_id);
        }
        started
    }

    fn run_batch(
        &mut self,
        ended: Vec<(Attempt, Health)>,
        candidates: Vec<(Candidate<()>, Purpose)>,
        table: &mut Table,
        rules: &Rules,
        clock: Clock,
    ) -> Vec<Uuid> {
        let (mut changes, mut destinations) = (Changes::new(clock.now, "worker".into()), Vec::new());
        for id in
            ended.iter().map(|(attempt, _)| attempt.id).chain(candidates.iter().map(|(candidate, _)| candidate.id))
        {
            changes.add(table.rows[&id].record.clone(), false);
            destinations.push(table.rows[&id].destination);
        }
        let mut gates = table.read_gates(&destinations, rules, clock.now);
        for (Attempt { id, destination, verdict, .. }, health) in ended {
            gates.learn(id, Some(destination), &verdict, health);
            let attempt = table.rows[&id].record.attempts.made;
            let result = AttemptResult { attempt, claim: CLAIM, verdict, http_status: None, detail: None };
            changes.apply(id, &Event::Result(result), rules).unwrap();
        }

        let starting = candidates.iter().filter(|(_, purpose)| matches!(purpose, Purpose::Start(_))).count();
        let free = rules.concurrency as usize - self.running.len() - starting;
        let mut claims = Claims {
            route: "orders",
            rules,
            changes: &mut changes,
            gates: &mut gates,
            policy: &mut PolicyCheck::default(),
            is_paused: table.is_paused,
            knows_healthy: self.slots.knows_healthy,
            claim: CLAIM,
            declaration: None,
        };
        let mut rulings = Vec::new();
        for (candidate, purpose) in &candidates {
            match claims.consider(candidate.id, candidate.destination.as_deref(), purpose, || Ok(())) {
                Ruling::NotBefore(at) => {
                    self.closed_until = at.min(clock.now + LOOK_AGAIN);
                    break;
                }
                ruling => rulings.push(ruling),
            }
        }
        claims.finish(|key| self.slots.room_for(key, free, clock.instant).unwrap_or(rules.concurrency as usize));
        table.write_gates(gates);
        for change in changes.records.into_values().filter(|change| change.is_changed) {
            table.write(change.record, clock.now);
        }

        self.is_sifting = rulings.contains(&Ruling::Parked);
        let (mut started, mut unreached) = (Vec::new(), Vec::new());
        for (place, (candidate, purpose)) in candidates.into_iter().enumerate() {
            match (purpose, rulings.get(place)) {
                (Purpose::Start(slot), Some(Ruling::Claimed)) => {
                    started.push(candidate.id);
                    self.start(&table.rows[&candidate.id], slot, rules, clock);
                }
                (Purpose::Start(slot), _) => self.slots.release(slot, candidate.destination.as_deref(), clock.instant),
                _ => {}
            }
            if place < rulings.len() {
                self.backlog.done(candidate.ticket);
            } else {
                unreached.push(candidate);
            }
        }
        self.backlog.put_back(unreached);
        started
    }

    fn start(&mut self, row: &Row, slot: Slot, rules: &Rules, clock: Clock) {
        let (id, destination) = (row.record.id, row.destination);
        let (verdict, took) = match destination {
            _ if DEAD.contains(&destination) => (Verdict::NotAccepted(Proof::NotSent), TICK),
            HANGING => (UNKNOWN, rules.timeout),
            _ => (ACCEPTED, TICK * (1 + id.as_u128() % 4) as u32),
        };
        let slot = self.slots.start(slot);
        self.running.push(Attempt { id, destination, slot, verdict, took, ends_at: clock.now + took });
    }
}
