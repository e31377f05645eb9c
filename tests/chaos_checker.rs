//! The checker of `./dev chaos` passes an honest campaign, and catches each way of doctoring it.

#[path = "../benches/chaos/checker.rs"]
mod checker;

use checker::Breach::{self, *};
use checker::Outcome::{self, *};
use checker::{Order, Record, Request, check};
use uuid::Uuid;

const RETRIED: u32 = 0;
const FIRST_IN_LANE: u32 = 1;
const SECOND_IN_LANE: u32 = 2;
const REJECTED: u32 = 3;
const EXHAUSTED: u32 = 4;
const ORIGINAL: u32 = 5;
const REPEAT: u32 = 6;
const FORBIDDEN: u32 = 7;

struct Campaign {
    orders: Vec<Order>,
    ledger: Vec<Request>,
    records: Vec<Record>,
}

fn id(key: u32) -> Uuid {
    Uuid::from_u128(key.into())
}

fn record(key: u32, state: &str, reason: &str, attempts: u32) -> Record {
    Record { id: id(key), key, state: state.into(), reason: reason.into(), attempts }
}

fn honest() -> Campaign {
    let order = |key| Order {
        message: if key == REPEAT { ORIGINAL } else { key },
        lane: [FIRST_IN_LANE, SECOND_IN_LANE].contains(&key).then_some(0),
        max_attempts: if key == EXHAUSTED { 1 } else { 5 },
        forbidden: key == FORBIDDEN,
    };
    let records = vec![
        record(RETRIED, "acknowledged", "accepted", 2),
        record(FIRST_IN_LANE, "acknowledged", "evidence", 1),
        record(SECOND_IN_LANE, "acknowledged", "accepted", 1),
        record(REJECTED, "failed", "rejected", 1),
        record(EXHAUSTED, "failed", "attempts_exhausted", 1),
        record(ORIGINAL, "acknowledged", "accepted", 1),
        record(REPEAT, "cancelled", "repeat", 0),
        record(FORBIDDEN, "held", "approval_required", 0),
    ];
    Campaign { orders: (0..=FORBIDDEN).map(order).collect(), ledger: Vec::new(), records }
        .saw(RETRIED, &[NotTaken, Accepted])
        .saw(FIRST_IN_LANE, &[Accepted])
        .saw(SECOND_IN_LANE, &[Accepted])
        .saw(REJECTED, &[Rejected])
        .saw(EXHAUSTED, &[NotTaken])
        .saw(ORIGINAL, &[Accepted])
}

impl Campaign {
    /// Replaces the intent's requests with these, at the end of the ledger.
    fn saw(mut self, key: u32, outcomes: &[Outcome]) -> Self {
        let (id, message) = (id(key), self.orders[key as usize].message);
        self.ledger.retain(|request| request.id != id);
        self.ledger.extend(outcomes.iter().map(|&outcome| Request { id, message, outcome }));
        self
    }

    fn stored(mut self, key: u32, state: &str, reason: &str, attempts: u32) -> Self {
        self.records[key as usize] = record(key, state, reason, attempts);
        self
    }

    #[track_caller]
    fn shows(&self, breach: Breach, intent: Option<Uuid>, words: &str) {
        let found = check(&self.orders, &self.ledger, &self.records);
        let [only] = &found[..] else { panic!("expected one violation, and found {found:?}") };
        assert_eq!((only.breach, only.id), (breach, intent), "{only:?}");
        assert!(only.detail.contains(words), "{only:?}");
    }
}

#[test]
fn an_honest_campaign_passes() {
    let Campaign { orders, ledger, records } = honest();
    let found = check(&orders, &ledger, &records);
    assert!(found.is_empty(), "{found:?}");
}

#[test]
fn duplicates_are_caught() {
    honest().saw(RETRIED, &[Accepted, Accepted]).shows(Duplicate, Some(id(RETRIED)), "accepted again");

    let both_went = honest().saw(REPEAT, &[Accepted]).stored(REPEAT, "acknowledged", "accepted", 1);
    both_went.shows(Duplicate, Some(id(REPEAT)), "accepted again");

    let mut campaign = honest();
    campaign.records.push(Record { id: id(99), ..record(RETRIED, "pending", "stored", 0) });
    campaign.shows(Duplicate, Some(id(99)), "stored twice");
}

#[test]
fn losses_are_caught() {
    honest().saw(RETRIED, &[NotTaken]).shows(Loss, Some(id(RETRIED)), "never accepted");

    let wrongly_suppressed = honest().saw(ORIGINAL, &[Rejected]).stored(ORIGINAL, "failed", "rejected", 1);
    wrongly_suppressed.shows(Loss, Some(id(REPEAT)), "what it repeats");

    let mut campaign = honest();
    campaign.records.remove(REPEAT as usize);
    campaign.shows(Loss, None, "not in the database");
}

#[test]
fn an_intent_without_an_outcome_is_a_loss() {
    for state in ["pending", "queued", "held", "attempted", "unresolved", "abandoned", "cancelled"] {
        let stuck = honest().saw(RETRIED, &[]).stored(RETRIED, state, "approval_required", 0);
        stuck.shows(Loss, Some(id(RETRIED)), "reached an outcome");
    }
}

#[test]
fn false_failures_are_caught() {
    honest().saw(EXHAUSTED, &[Accepted]).shows(FalseFailed, Some(id(EXHAUSTED)), "accepted it");
    honest().stored(RETRIED, "cancelled", "repeat", 2).shows(FalseFailed, Some(id(RETRIED)), "accepted it");
    honest().saw(REJECTED, &[NotTaken]).shows(FalseFailed, Some(id(REJECTED)), "never rejected");
    honest().stored(REJECTED, "failed", "attempts_exhausted", 1).shows(FalseFailed, Some(id(REJECTED)), "left");
}

#[test]
fn overtaking_is_caught_even_if_the_late_request_is_refused() {
    honest().saw(FIRST_IN_LANE, &[Accepted]).shows(OutOfOrder, Some(id(FIRST_IN_LANE)), "arrived after");

    let refused = honest().saw(FIRST_IN_LANE, &[Rejected]).stored(FIRST_IN_LANE, "failed", "rejected", 1);
    refused.shows(OutOfOrder, Some(id(FIRST_IN_LANE)), "arrived after");
}

#[test]
fn what_was_never_committed_is_caught() {
    honest().saw(RETRIED, &[NotTaken, NotTaken, Accepted]).shows(Uncommitted, Some(id(RETRIED)), "more requests");

    for (id, message) in [(id(99), RETRIED), (id(RETRIED), 99)] {
        let mut campaign = honest();
        campaign.ledger.push(Request { id, message, outcome: NotTaken });
        campaign.shows(Uncommitted, Some(id), "no intent");
    }

    let mut campaign = honest();
    campaign.records.push(record(99, "pending", "stored", 0));
    campaign.shows(Uncommitted, Some(id(99)), "no host");
}

#[test]
fn a_send_without_its_approval_is_caught() {
    let sent = honest().saw(FORBIDDEN, &[Accepted]).stored(FORBIDDEN, "acknowledged", "accepted", 1);
    sent.shows(Unapproved, Some(id(FORBIDDEN)), "no approval");
}
