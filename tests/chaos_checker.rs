//! The checker of `./dev chaos` passes an honest campaign, and catches each way of doctoring it.

#[path = "../benches/chaos/checker.rs"]
mod checker;

use std::collections::HashSet;

use checker::Breach::{self, *};
use checker::Outcome::{self, *};
use checker::{DISABLED, Forgotten, Order, Record, Request, check};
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
    skipped: HashSet<u32>,
    ledger: Vec<Request>,
    records: Vec<Record>,
    restores: Vec<Forgotten>,
}

fn id(key: u32) -> Uuid {
    Uuid::from_u128(key.into())
}

fn record(key: u32, state: &str, reason: &str, attempts: u32) -> Record {
    Record { id: id(key), key, state: state.into(), reason: reason.into(), attempts }
}

fn request(id: Uuid, attempt: u32, message: u32, outcome: Outcome) -> Request {
    Request { id, attempt, message, endpoint: None, outcome }
}

fn honest() -> Campaign {
    let order = |key| Order {
        message: if key == REPEAT { ORIGINAL } else { key },
        lane: [FIRST_IN_LANE, SECOND_IN_LANE].contains(&key).then_some(0),
        max_attempts: if key == EXHAUSTED { 1 } else { 5 },
        after: None,
        forbidden: key == FORBIDDEN,
        may_be_disabled: false,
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
    Campaign {
        orders: (0..=FORBIDDEN).map(order).collect(),
        skipped: HashSet::new(),
        ledger: Vec::new(),
        records,
        restores: Vec::new(),
    }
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
        self.ledger.extend((1..).zip(outcomes).map(|(attempt, &outcome)| request(id, attempt, message, outcome)));
        self
    }

    fn stored(mut self, key: u32, state: &str, reason: &str, attempts: u32) -> Self {
        self.records[key as usize] = record(key, state, reason, attempts);
        self
    }

    /// Puts the intent's requests at these deduplicating endpoints.
    fn at(mut self, key: u32, endpoints: &[u32]) -> Self {
        let requests = self.ledger.iter_mut().filter(|request| request.id == id(key));
        requests.zip(endpoints).for_each(|(request, &endpoint)| request.endpoint = Some(endpoint));
        self
    }

    /// Before all else, a request was made whose attempt a restore then forgot. So was its intent, if the id is new.
    fn forgot(mut self, key: u32, under: Uuid, outcome: Outcome) -> Self {
        self.ledger.insert(0, request(under, 1, self.orders[key as usize].message, outcome));
        let intents = if under == id(key) { vec![] } else { vec![(under, key)] };
        self.restores.push(Forgotten { intents, attempts: vec![(under, 1)] });
        self
    }

    fn disabled_at_times(mut self, key: u32) -> Self {
        self.orders[key as usize].may_be_disabled = true;
        self
    }

    #[track_caller]
    fn passes(&self) {
        let found = check(&self.orders, &self.skipped, &self.ledger, &self.records, &self.restores);
        assert!(found.is_empty(), "{found:?}");
    }

    #[track_caller]
    fn shows(&self, breach: Breach, intent: Option<Uuid>, words: &str) {
        let found = check(&self.orders, &self.skipped, &self.ledger, &self.records, &self.restores);
        let [only] = &found[..] else { panic!("expected one violation, and found {found:?}") };
        assert_eq!((only.breach, only.id), (breach, intent), "{only:?}");
        assert!(only.detail.contains(words), "{only:?}");
    }
}

#[test]
fn an_honest_campaign_passes() {
    honest().passes();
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
        campaign.ledger.push(request(id, 1, message, NotTaken));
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

#[test]
fn a_callbacks_confirmation_must_be_true() {
    let confirmed = || honest().stored(RETRIED, "confirmed", "evidence", 2);
    confirmed().passes();
    confirmed().saw(RETRIED, &[NotTaken]).shows(Loss, Some(id(RETRIED)), "never accepted");
}

#[test]
fn a_late_refusal_that_was_taken_for_a_later_attempt_is_caught() {
    let sent_again = honest().saw(RETRIED, &[NotTaken, Accepted, Accepted]);
    sent_again.stored(RETRIED, "acknowledged", "accepted", 3).shows(Duplicate, Some(id(RETRIED)), "accepted again");
}

#[test]
fn a_replay_is_a_duplicate_only_at_another_endpoint() {
    let replayed = || honest().saw(RETRIED, &[Accepted, Accepted]);
    replayed().at(RETRIED, &[1, 1]).passes();
    replayed().at(RETRIED, &[1, 2]).shows(Duplicate, Some(id(RETRIED)), "accepted again");
    honest().at(RETRIED, &[1, 2]).passes();
}

#[test]
fn an_endpoint_does_not_deduplicate_a_repeat() {
    let both_went = honest().saw(REPEAT, &[Accepted]).stored(REPEAT, "acknowledged", "accepted", 1);
    both_went.at(ORIGINAL, &[1]).at(REPEAT, &[1]).shows(Duplicate, Some(id(REPEAT)), "accepted again");
}

#[test]
fn a_forgotten_attempt_excuses_one_request_and_no_duplicate() {
    let forgot = |outcome| honest().forgot(RETRIED, id(RETRIED), outcome);
    forgot(NotTaken).passes();
    forgot(Accepted).shows(Duplicate, Some(id(RETRIED)), "accepted again");
    let one_too_many = forgot(NotTaken).stored(RETRIED, "acknowledged", "accepted", 1);
    one_too_many.shows(Uncommitted, Some(id(RETRIED)), "more requests");
    honest().forgot(EXHAUSTED, id(EXHAUSTED), Accepted).shows(FalseFailed, Some(id(EXHAUSTED)), "accepted it");
}

#[test]
fn a_forgotten_intent_may_be_sent_once_and_its_key_once_more() {
    let forgot = || honest().forgot(RETRIED, id(99), Accepted);
    forgot().passes();
    forgot().saw(RETRIED, &[]).shows(Loss, Some(id(RETRIED)), "never accepted");

    let mut campaign = forgot();
    campaign.ledger.push(request(id(99), 2, RETRIED, NotTaken));
    campaign.shows(Uncommitted, Some(id(99)), "had no attempt 2");

    let mut campaign = forgot();
    campaign.restores[0].attempts.push((id(99), 2));
    campaign.ledger.push(request(id(99), 2, RETRIED, Accepted));
    campaign.shows(Duplicate, Some(id(99)), "accepted again");
}

#[test]
fn repeats_and_approvals_hold_across_a_restore() {
    honest().forgot(REPEAT, id(REPEAT), Accepted).stored(REPEAT, "acknowledged", "evidence", 1).shows(
        Duplicate,
        Some(id(ORIGINAL)),
        "accepted again",
    );
    for under in [id(FORBIDDEN), id(99)] {
        honest().forgot(FORBIDDEN, under, NotTaken).shows(Unapproved, Some(under), "no approval");
    }
}

#[test]
fn only_forgotten_requests_are_free_of_the_order() {
    let forgot = || honest().forgot(SECOND_IN_LANE, id(SECOND_IN_LANE), NotTaken);
    forgot().passes();
    forgot().saw(FIRST_IN_LANE, &[Accepted]).shows(OutOfOrder, Some(id(FIRST_IN_LANE)), "arrived after");
}

#[test]
fn a_request_before_its_prerequisite_is_accepted_is_out_of_order() {
    let with_after = |dependent: u32, prerequisite| {
        let mut campaign = honest();
        campaign.orders[dependent as usize].after = Some(prerequisite);
        let Campaign { orders, skipped, ledger, records, restores } = &campaign;
        check(orders, skipped, ledger, records, restores).iter().map(|violation| violation.breach).collect::<Vec<_>>()
    };
    assert_eq!(with_after(ORIGINAL, RETRIED), []);
    assert_eq!(with_after(FIRST_IN_LANE, ORIGINAL), [OutOfOrder]);
    assert_eq!(with_after(ORIGINAL, REJECTED), [OutOfOrder]);
}

#[test]
fn only_an_endpoint_that_was_disabled_excuses_a_failure_and_never_after_an_acceptance() {
    let failed = |outcome| honest().saw(RETRIED, &[outcome]).stored(RETRIED, "failed", DISABLED, 1);
    failed(NotTaken).disabled_at_times(RETRIED).passes();
    failed(NotTaken).shows(FalseFailed, Some(id(RETRIED)), "never disabled");
    failed(Accepted).disabled_at_times(RETRIED).shows(FalseFailed, Some(id(RETRIED)), "accepted it");
}

#[test]
fn an_event_may_be_missing_only_if_its_host_was_told_and_its_endpoint_was_disabled() {
    let missing = || {
        let mut campaign = honest().saw(RETRIED, &[]);
        campaign.records.remove(RETRIED as usize);
        campaign
    };
    let told = |campaign| Campaign { skipped: [RETRIED].into(), ..campaign };
    told(missing()).disabled_at_times(RETRIED).passes();
    told(missing()).shows(Loss, None, "never disabled");
    missing().disabled_at_times(RETRIED).shows(Loss, None, "not in the database");
    told(honest()).disabled_at_times(RETRIED).shows(Uncommitted, Some(id(RETRIED)), "told otherwise");
}
