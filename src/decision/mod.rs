//! The rules, with no I/O and no clock. [`decide`] is the one way from a record to the next.
//!
//! Whether an intent is sent again is decided in `retry.rs`. What people may order also stands in SQL, in
//! `sql/actions.sql` and `sql/evidence.sql`, and `store/tests.rs` holds the two together.

mod actions;
mod attempt;
pub(crate) mod audit;
pub(crate) mod chain;
mod changes;
mod delay;
mod event;
mod evidence;
pub(crate) mod policy;
mod rate;
mod record;
mod restore;
mod retry;
mod rules;
pub(crate) mod schema;
mod state;
mod stored_rules;
#[cfg(test)]
pub(crate) mod tests;
mod verdict;
mod wait_key;
mod waiting;

pub(crate) use actions::REPLAY_ORDERED;
pub(crate) use attempt::GRACE;
pub(crate) use changes::{Applied, Change, Changes, HistoryRow};
pub(crate) use event::{AttemptResult, Event, Evidence, RuleError, Source};
pub(crate) use rate::Rate;
pub(crate) use record::*;
pub(crate) use rules::*;
pub use state::Status;
pub(crate) use state::{Reason, State, codes};
pub use verdict::{Doubt, Proof, Verdict};
pub(crate) use wait_key::WaitKey;

/// What `event` does to `record` at `now`, by its route's `rules`.
pub(crate) fn decide(record: &Record, event: &Event, rules: &Rules, now: Time) -> Result<Decision, RuleError> {
    let mut draft = Draft { record: record.clone(), rules, now };
    let step = match event {
        // Before an attempt: `waiting.rs`.
        Event::Invalid { why } => {
            Some(draft.stop_ready(Stage::Failed { is_restored: false }, Reason::REJECTED, why)?)
        }
        Event::Suppress { why } => Some(draft.stop_ready(Stage::Cancelled, Reason::REPEAT, why)?),
        Event::Hold { reason, why, awaits } => Some(draft.hold(reason, why, awaits.as_ref())?),
        Event::Park { on } => draft.park(on)?,
        Event::Wake { leads } => draft.wake(*leads)?,
        Event::Turn => draft.take_turn()?,
        Event::PrerequisiteClosed(state) => draft.hear_of_prerequisite(*state)?,
        Event::Expire => Some(draft.expire()?),
        // An attempt: `attempt.rs`.
        Event::Claim { claim, permit } => Some(draft.claim(*claim, permit.as_deref())?),
        Event::Result(result) => Some(draft.result(result)?),
        Event::Unsent { claim } => Some(draft.unsent(*claim)?),
        Event::Lapse => Some(draft.lapse()?),
        // Afterwards: `evidence.rs` and `restore.rs`.
        Event::Evidence(evidence) => Some(draft.evidence(evidence)?),
        Event::RefuseAll { why } => Some(draft.refuse_all(why)?),
        Event::TimeOut => Some(draft.time_out()?),
        Event::Restore { endpoint_since } => Some(draft.restore(*endpoint_since)?),
        // What people do: `actions.rs`.
        Event::Abandon { why } => Some(draft.abandon(why)?),
        Event::Cancel => Some(draft.cancel()?),
        Event::Erase => Some(draft.erase()?),
        Event::Reopen => Some(draft.reopen()?),
        Event::Approve { until } => Some(draft.approve(*until)?),
        Event::Release => Some(draft.release()?),
        Event::Replay => Some(draft.order_replay()?),
    };
    Ok(Decision { was: record.state(), record: draft.record, step })
}

/// A copy of the record that a rule changes.
struct Draft<'a> {
    record: Record,
    rules: &'a Rules,
    now: Time,
}

impl Draft<'_> {
    fn enter(&mut self, stage: Stage, reason: Reason) {
        self.record.stage = stage;
        self.record.reason = reason;
    }
}

fn ensure<E>(condition: bool, otherwise: E) -> Result<(), E> {
    if condition { Ok(()) } else { Err(otherwise) }
}
