//! The usual path: a first attempt, and its acceptance. These two changes are written from a few values, and their
//! steps are implied by the intent's row. See `src/sql/worker.sql`.

use uuid::Uuid;

use super::only;
use super::params::column;
use crate::database::{DbError, Session};
use crate::decision::{Change, Reason, Stage, Time};

#[derive(Default)]
pub(super) struct Usual<'a> {
    claims: Vec<&'a Change>,
    acceptances: Vec<&'a Change>,
}

pub(super) fn is_usual(change: &Change, now: Time) -> bool {
    let [row] = &change.steps[..] else { return false };
    match &change.record.stage {
        // All of a batch are stored with one time, so a clock that has gone back takes the other way.
        _ if row.link.at != now => false,
        Stage::Attempted { .. } => change.stored.seq == 1,
        // A worker remembers only its own claims, whose owner is the same.
        Stage::Accepted { lookup_at: None, .. } => {
            change.is_remembered
                && change.stored.seq == 2
                && row.reason == Reason::ACCEPTED
                && row.step.evidence.is_none()
        }
        _ => false,
    }
}

impl<'a> Usual<'a> {
    pub fn add(&mut self, change: &'a Change) {
        if change.record.state().is_open() { self.claims.push(change) } else { self.acceptances.push(change) }
    }

    /// Gives the ids of those that had moved, and so were not written. The claims are all of one worker's batch.
    pub async fn write(&self, session: &Session, now: Time) -> Result<Vec<Uuid>, DbError> {
        let (claims, acceptances) = (&self.claims[..], &self.acceptances[..]);
        if claims.is_empty() && acceptances.is_empty() {
            return Ok(Vec::new());
        }
        let ids = |changes| column(changes, |change: &&Change| change.record.id);
        let first = claims.first().map(|change| &change.record);
        let attempt = first.and_then(|record| record.stage.unrefused());
        let endpoint_of = |change: &&Change| change.record.stage.unrefused().and_then(|attempt| attempt.endpoint);
        let share_endpoint = claims.windows(2).all(|pair| endpoint_of(&pair[0]) == endpoint_of(&pair[1]));
        let own_endpoints = if share_endpoint { Vec::new() } else { column(claims, endpoint_of) };
        let rows = session
            .query(
                sql!("store_usual"),
                args![
                    now,
                    ids(acceptances),
                    column(acceptances, |change| change.record.stage.unrefused().and_then(|unrefused| unrefused.claim)),
                    column(acceptances, |change| &change.record.last_step.hash[..]),
                    column(acceptances, |change| change.steps[0].step.http_status),
                    column(acceptances, |change| change.steps[0].step.receipt.as_deref()),
                    ids(claims),
                    column(claims, |change| &change.record.last_step.hash[..]),
                    column(claims, |change| change.steps[0].step.evidence.as_deref()),
                    attempt.map(|attempt| attempt.until),
                    attempt.and_then(|attempt| attempt.endpoint),
                    attempt.and_then(|attempt| attempt.claim),
                    first.and_then(|record| record.attempts.route_version.as_deref()),
                    first.is_some_and(|record| record.repeats.leads.is_some()),
                    own_endpoints,
                ],
            )
            .await?;
        let written: Vec<Uuid> = only(rows)?.try_get(0)?;
        if written.len() == claims.len() + acceptances.len() {
            return Ok(Vec::new());
        }
        let written: foldhash::HashSet<_> = written.into_iter().collect();
        Ok(claims.iter().chain(acceptances).map(|change| change.record.id).filter(|id| !written.contains(id)).collect())
    }
}
