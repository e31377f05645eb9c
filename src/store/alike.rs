//! Writes claims and acceptances that differ in next to nothing, without spelling out every column of each.
//!
//! It decides nothing: a change is written this way only if the result is exactly the decision.

use futures_util::try_join;

use super::params::column;
use super::rows::{Line, Tid};
use crate::database::{DbError, Session};
use crate::decision::{Reason, Record, State, Step};

pub(super) struct Change<'a> {
    pub tid: Tid,
    pub record: &'a Record,
    pub line: &'a Line,
}

#[derive(Default)]
pub(super) struct Alike<'a> {
    claims: Vec<Change<'a>>,
    acceptances: Vec<Change<'a>>,
}

impl<'a> Alike<'a> {
    /// Says whether it takes this change, whose one step led from `before`.
    pub fn offer(&mut self, before: Record, change: Change<'a>) -> bool {
        let (group, expected): (_, fn(_, _, _) -> _) = match change.record.state {
            State::Attempted => (&mut self.claims, as_claimed),
            State::Acknowledged => (&mut self.acceptances, as_accepted),
            _ => return false,
        };
        let (record, step) = expected(before, &change, group.first().unwrap_or(&change).record);
        let fits = record == *change.record && step == change.line.step;
        if fits {
            group.push(change);
        }
        fits
    }

    pub async fn write(&self, session: &Session) -> Result<(), DbError> {
        let tids = |group| column(group, |change: &Change| change.tid);
        let hashes = |group| column(group, |change: &Change| &change.record.hash[..]);
        let acceptances = async {
            let (group, Some(Change { record: first, .. })) = (&self.acceptances[..], self.acceptances.first()) else {
                return Ok(Vec::new());
            };
            let receipts = column(group, |change| change.record.receipt.as_deref());
            let statement = "select sendproof._store_acceptances($1, $2, $3, $4, $5, $6)";
            session
                .query(
                    statement,
                    args![tids(group), hashes(group), receipts, first.updated_at, first.http_status, first.lookup_at],
                )
                .await
        };
        let claims = async {
            let (group, Some(Change { record: first, .. })) = (&self.claims[..], self.claims.first()) else {
                return Ok(Vec::new());
            };
            session
                .query(
                    "select sendproof._store_claims($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
                    args![
                        tids(group),
                        hashes(group),
                        column(group, |change| change.line.step.evidence.as_deref()),
                        first.updated_at,
                        first.deadline_at,
                        first.due_at,
                        first.endpoint,
                        first.claim,
                        first.route_version,
                        first.repeat_cleared,
                    ],
                )
                .await
        };
        try_join!(acceptances, claims).map(drop)
    }
}

/// What `sendproof._store_claims` makes of `before`, given the values that it takes from `own` and `first`.
fn as_claimed(before: Record, own: &Change, first: &Record) -> (Record, Step) {
    let record = Record {
        state: State::Attempted,
        reason: Reason::CLAIMED,
        seq: before.seq + 1,
        hash: own.record.hash,
        updated_at: first.updated_at,
        first_attempt_at: before.first_attempt_at.or(Some(first.updated_at)),
        started_at: Some(first.updated_at),
        deadline_at: first.deadline_at,
        due_at: first.due_at,
        endpoint: first.endpoint,
        claim: first.claim,
        attempts: before.attempts + 1,
        spent: before.spent + 1,
        http_status: None,
        route_version: first.route_version.clone(),
        repeat_cleared: first.repeat_cleared,
        ..before
    };
    let step = Step::by("policy", own.line.step.evidence.as_deref());
    let step = Step { attempt: Some(record.attempts), route_version: first.route_version.clone(), ..step };
    (record, step)
}

/// The same for `sendproof._store_acceptances`.
fn as_accepted(before: Record, own: &Change, first: &Record) -> (Record, Step) {
    let record = Record {
        state: State::Acknowledged,
        reason: Reason::ACCEPTED,
        seq: before.seq + 1,
        hash: own.record.hash,
        receipt: own.record.receipt.clone(),
        updated_at: first.updated_at,
        due_at: Some(first.updated_at),
        lookup_at: first.lookup_at,
        http_status: first.http_status,
        position: None,
        ..before
    };
    let step = Step {
        attempt: Some(record.attempts),
        verdict: Some("acknowledged"),
        http_status: first.http_status,
        receipt: own.record.receipt.clone(),
        ..Step::by("provider", None)
    };
    (record, step)
}
