//! Judges a campaign from three accounts: the hosts', the provider's and the database's.
//! It shares no code with sendproof. Its tests are in tests/chaos_checker.rs.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

/// What a host committed. Its place in the list is its key, and its order within its lane.
#[derive(Clone, Copy)]
pub struct Order {
    /// The payload's number. A repeat has that of the order that it repeats.
    pub message: u32,
    /// The ordering key.
    pub lane: Option<u32>,
    pub max_attempts: u32,
    /// The key of its prerequisite.
    pub after: Option<u32>,
    /// It needs an approval that is never given.
    pub forbidden: bool,
    /// It is an event for an endpoint that its owner disables at times.
    pub may_be_disabled: bool,
}

/// A line of the provider's ledger.
#[derive(Clone, Copy)]
pub struct Request {
    pub id: Uuid,
    pub attempt: u32,
    pub message: u32,
    /// Set if it came to an endpoint that deduplicates. Each knows only the ids that it accepted itself.
    pub endpoint: Option<u32>,
    pub outcome: Outcome,
}

/// What was stored between a backup and its restore.
pub struct Forgotten {
    /// Ids and their keys. The hosts store those keys again, under new ids.
    pub intents: Vec<(Uuid, u32)>,
    /// Ids and attempt numbers. Each excuses one request, since the numbers are used again.
    pub attempts: Vec<(Uuid, u32)>,
}

/// What the provider did, whatever it answered.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Accepted,
    Rejected,
    NotTaken,
}

/// Stands for the reason of an intent whose history says that it failed because its endpoint was disabled.
pub const DISABLED: &str = "endpoint disabled";

/// A row of `sendproof.intents`.
pub struct Record {
    pub id: Uuid,
    pub key: u32,
    pub state: String,
    pub reason: String,
    pub attempts: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Breach {
    Duplicate,
    Loss,
    FalseFailed,
    OutOfOrder,
    Uncommitted,
    Unapproved,
}

#[derive(Debug)]
pub struct Violation {
    pub breach: Breach,
    pub id: Option<Uuid>,
    pub detail: String,
}

/// What the provider saw of one intent.
#[derive(Clone, Copy, Default)]
struct Seen {
    /// Those that a restore forgot are left out.
    requests: u32,
    accepted: bool,
    rejected: bool,
}

/// `skipped` has the keys of the events for which `publish` told the host that it stored nothing.
pub fn check(
    orders: &[Order],
    skipped: &HashSet<u32>,
    ledger: &[Request],
    records: &[Record],
    restores: &[Forgotten],
) -> Vec<Violation> {
    let mut violations = Vec::new();
    let mut report = |breach, id, detail| violations.push(Violation { breach, id, detail });

    let mut stored = vec![None; orders.len()];
    let mut keys = HashMap::with_capacity(records.len());
    for record in records {
        let (id, key) = (Some(record.id), record.key as usize);
        match stored.get_mut(key) {
            None => report(Breach::Uncommitted, id, format!("no host committed key {key}")),
            Some(Some(_)) => report(Breach::Duplicate, id, format!("key {key} is stored twice")),
            Some(place) => {
                *place = Some(record);
                keys.insert(record.id, key);
            }
        }
    }

    // For each forgotten id, its key and which restore forgot it.
    let mut lost_ids = HashMap::new();
    let mut lost_attempts = HashMap::<_, u32>::new();
    for (restore, forgotten) in restores.iter().enumerate() {
        lost_ids.extend(forgotten.intents.iter().map(|&(id, key)| (id, (key as usize, Some(restore)))));
        forgotten.attempts.iter().for_each(|&attempt| *lost_attempts.entry(attempt).or_default() += 1);
    }

    let mut seen = vec![Seen::default(); orders.len()];
    // A message may go once more for each restore that forgot an intent with it.
    let mut delivered = HashSet::with_capacity(orders.len());
    let mut known_to_endpoints = HashSet::new();
    let mut fronts = HashMap::new();
    let mut accepted_keys = HashSet::new();
    for request in ledger {
        let id = Some(request.id);
        let found = keys.get(&request.id).map(|&key| (key, None)).or_else(|| lost_ids.get(&request.id).copied());
        let fits = |&(key, _): &(usize, _)| orders.get(key).is_some_and(|order| order.message == request.message);
        let Some((key, lost_in)) = found.filter(fits) else {
            report(Breach::Uncommitted, id, format!("no intent has this id and message {}", request.message));
            continue;
        };
        if let Some(prerequisite) = orders[key].after.filter(|&after| !accepted_keys.contains(&(after as usize))) {
            report(Breach::OutOfOrder, id, format!("key {key} arrived before key {prerequisite} was accepted"));
        }
        if request.outcome == Outcome::Accepted {
            accepted_keys.insert(key);
            let is_new = request.endpoint.is_none_or(|endpoint| known_to_endpoints.insert((endpoint, request.id)));
            if is_new && !delivered.insert((request.message, lost_in)) {
                report(Breach::Duplicate, id, format!("message {} was accepted again", request.message));
            }
        }
        let excuses = lost_attempts.get_mut(&(request.id, request.attempt)).filter(|left| **left > 0);
        let is_forgotten = excuses.map(|left| *left -= 1).is_some();
        if is_forgotten && orders[key].forbidden {
            report(Breach::Unapproved, id, format!("key {key} was sent with no approval before a restore"));
        }
        if lost_in.is_some() {
            if !is_forgotten {
                report(Breach::Uncommitted, id, format!("a forgotten intent had no attempt {}", request.attempt));
            }
            continue;
        }
        seen[key].requests += u32::from(!is_forgotten);
        seen[key].rejected |= request.outcome == Outcome::Rejected;
        seen[key].accepted |= request.outcome == Outcome::Accepted;
        // A restore also forgets that an intent had failed and let the next one go.
        if let Some(lane) = orders[key].lane.filter(|_| !is_forgotten) {
            let front = fronts.entry(lane).or_insert(key);
            if key < *front {
                report(Breach::OutOfOrder, id, format!("key {key} arrived after key {front}"));
            }
            *front = key.max(*front);
        }
    }

    for (key, order) in orders.iter().enumerate() {
        if skipped.contains(&(key as u32)) {
            if let Some(record) = stored[key] {
                report(
                    Breach::Uncommitted,
                    Some(record.id),
                    format!("key {key} is stored, and its host was told otherwise"),
                );
            } else if !order.may_be_disabled {
                report(Breach::Loss, None, format!("key {key} was skipped, but its endpoint was never disabled"));
            }
            continue;
        }
        let Some(record) = stored[key] else {
            report(Breach::Loss, None, format!("key {key} was committed, and is not in the database"));
            continue;
        };
        let prerequisite = order.after.and_then(|after| stored[after as usize]);
        let has_lost_prerequisite = prerequisite.is_some_and(|it| ["failed", "cancelled"].contains(&it.state.as_str()));
        if record.reason == "prerequisite" && has_lost_prerequisite && seen[key].requests == 0 {
            continue;
        }
        if let Some((breach, but)) = judge(order, record, seen[key], delivered.contains(&(order.message, None))) {
            report(breach, Some(record.id), format!("key {key} is {} ({}), but {but}", record.state, record.reason));
        }
    }
    violations
}

fn judge(order: &Order, record: &Record, seen: Seen, is_delivered: bool) -> Option<(Breach, &'static str)> {
    if order.forbidden && seen.requests > 0 {
        return Some((Breach::Unapproved, "it was sent with no approval"));
    }
    if seen.requests > record.attempts {
        return Some((Breach::Uncommitted, "the provider saw more requests than it has attempts"));
    }
    match (record.state.as_str(), record.reason.as_str()) {
        ("acknowledged" | "confirmed", _) => {
            (!seen.accepted).then_some((Breach::Loss, "the provider never accepted it"))
        }
        ("failed" | "cancelled", _) if seen.accepted => Some((Breach::FalseFailed, "the provider accepted it")),
        ("failed", DISABLED) => {
            (!order.may_be_disabled).then_some((Breach::FalseFailed, "its endpoint was never disabled"))
        }
        ("failed", "rejected") => (!seen.rejected).then_some((Breach::FalseFailed, "the provider never rejected it")),
        ("failed", _) => {
            (record.attempts < order.max_attempts).then_some((Breach::FalseFailed, "it has attempts left"))
        }
        ("cancelled", "repeat") => (!is_delivered).then_some((Breach::Loss, "what it repeats was never accepted")),
        ("held", "approval_required") if order.forbidden => None,
        _ => Some((Breach::Loss, "it should have reached an outcome")),
    }
}
