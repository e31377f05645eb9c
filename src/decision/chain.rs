//! The hash chain over an intent's history. `sendproof._link` computes the same in SQL.

use aws_lc_rs::digest::{Context, SHA256};

use super::{Decision, Time};

/// The hash of `fields`, as a JSON array of strings and nulls, after `previous`.
pub(crate) fn link(previous: &[u8], fields: &[Option<&str>]) -> [u8; 32] {
    let mut text = Vec::with_capacity(256);
    // Writing strings to a vector cannot fail.
    let _ = serde_json::to_writer(&mut text, fields);
    let mut context = Context::new(&SHA256);
    context.update(previous);
    context.update(&text);
    let mut hash = [0; 32];
    hash.copy_from_slice(context.finish().as_ref());
    hash
}

/// Everything in a row of history that its hash covers.
pub(crate) struct Entry<'a> {
    pub seq: i32,
    pub at: Time,
    pub state: &'a str,
    pub reason: &'a str,
    pub attempt: Option<i32>,
    pub owner: &'a str,
    pub verdict: Option<&'a str>,
    pub source: Option<&'a str>,
    pub evidence: Option<&'a str>,
    pub http_status: Option<i32>,
    pub receipt: Option<&'a str>,
    pub route_version: Option<&'a str>,
    pub contradiction: bool,
}

impl Entry<'_> {
    pub fn hash_after(&self, previous: &[u8]) -> [u8; 32] {
        let text = |number: Option<i32>| number.map(|number| number.to_string());
        link(
            previous,
            &[
                Some(&self.seq.to_string()),
                Some(&self.at.timestamp_micros().to_string()),
                Some(self.state),
                Some(self.reason),
                text(self.attempt).as_deref(),
                Some(self.owner),
                self.verdict,
                self.source,
                self.evidence,
                text(self.http_status).as_deref(),
                self.receipt,
                self.route_version,
                Some(if self.contradiction { "true" } else { "false" }),
            ],
        )
    }
}

impl Decision {
    /// Makes the step, if there is one, the next link of the record's chain.
    pub fn seal(&mut self, at: Time, owner: &str) {
        let (record, Some(step)) = (&mut self.record, &self.step) else { return };
        record.seq += 1;
        // `at` was read before the row was locked.
        let at = at.max(record.updated_at);
        record.updated_at = at;
        let entry = Entry {
            seq: record.seq,
            at,
            state: record.state.as_str(),
            reason: record.reason.as_str(),
            attempt: step.attempt,
            owner,
            verdict: step.verdict,
            source: step.source,
            evidence: step.evidence.as_deref(),
            http_status: step.http_status,
            receipt: step.receipt.as_deref(),
            route_version: step.route_version.as_deref(),
            contradiction: step.contradiction,
        };
        record.hash = entry.hash_after(&record.hash);
    }
}
