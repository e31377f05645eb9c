//! What goes next, and what must wait. Like `decision`, it has no I/O and no clock, so a simulation can drive it.
//!
//! Every open intent has one [`WaitKey`], which [`wait_key_and_rank`] works out from its record. From there:
//!
//! 1. A relay's [`Dispatch`] picks which ready intents get tickets, by priority and tenants' turns.
//! 2. A worker's [`Backlog`] and [`Slots`] say which of those there is a slot for.
//! 3. [`Claims`] puts each past policy and the [`Gates`]: rates, quiet periods, breakers and the cap on doubt.
//!    One that may not go is parked on the key of what stopped it, so that those behind it can pass.
//! 4. A gate says when its parked intents get tickets again, and `wakeups` says when the other waits end.

mod backlog;
mod breaker;
mod claims;
mod dispatch;
mod doubt_window;
mod gates;
mod policy_check;
mod sharing;
#[cfg(test)]
mod simulation;
mod slots;
#[cfg(test)]
mod tests;
pub(crate) mod wakeups;

pub(crate) use backlog::{Backlog, Candidate, Purpose};
pub(crate) use breaker::{BreakerState, Trip};
pub(crate) use claims::{Claims, Ruling};
pub(crate) use dispatch::{Capacity, Dispatch, Pick, Picked, Poll, SURVEY_KEYS};
pub(crate) use gates::{Gate, Gates, TRY_AGAIN};
pub(crate) use policy_check::{PolicyCheck, PolicyNotes};
pub(crate) use sharing::{Sharing, Usage};
pub(crate) use slots::{BUSY, Health, Slot, Slots};

use crate::decision::{Record, Stage, Time, Turn, WaitKey};

/// What an open intent waits for, and its rank among those that wait for the same. None if it is closed.
pub(crate) fn wait_key_and_rank(record: &Record, now: Time) -> Option<(WaitKey, i64)> {
    let now_rank = now.timestamp_micros();
    let Some((due_at, parked_on)) = record.stage.next_attempt() else {
        let key = match &record.stage {
            Stage::Held { awaits, .. } => awaits.clone().unwrap_or(WaitKey::Person),
            Stage::Attempted { .. } => WaitKey::Attempt,
            Stage::Unresolved { .. } => WaitKey::Doubt,
            Stage::Pending { .. } => WaitKey::Time,
            Stage::Accepted { .. } | Stage::Failed { .. } | Stage::Cancelled | Stage::Abandoned { .. } => return None,
        };
        return Some((key, record.since.timestamp_micros()));
    };
    let priority = record.terms.priority;
    Some(match parked_on {
        _ if record.terms.prerequisite.is_some() => (WaitKey::Prerequisite, now_rank),
        _ if record.turn != Turn::Now => (WaitKey::Order, now_rank),
        _ if due_at > now => (WaitKey::Time, due_at.timestamp_micros()),
        // A time in microseconds needs 56 bits, so the priority comes before it.
        Some(key) => (key.clone(), (i64::from(priority) << 56) + due_at.timestamp_micros()),
        None => (WaitKey::Ready { priority, tenant: record.terms.tenant.clone().unwrap_or_default() }, now_rank),
    })
}
