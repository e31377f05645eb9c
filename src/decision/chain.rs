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
        if self.step.is_some() {
            self.record.seq += 1;
            // `at` was read before the row was locked.
            self.record.updated_at = at.max(self.record.updated_at);
        }
        if let Some(hash) = self.entry(owner).map(|entry| entry.hash_after(&self.record.hash)) {
            self.record.hash = hash;
        }
    }

    pub fn entry<'a>(&'a self, owner: &'a str) -> Option<Entry<'a>> {
        let (record, step) = (&self.record, self.step.as_ref()?);
        Some(Entry {
            seq: record.seq,
            at: record.updated_at,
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
        })
    }
}
