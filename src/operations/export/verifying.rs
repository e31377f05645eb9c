//! `audit verify --file`. It needs no database, and holds one line at a time.

use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Chain, LINE_BYTES, Line};
use crate::decision::Time;
use crate::decision::audit::Trail;
use crate::decision::chain::{Entry, Seed};

const LISTED: usize = 1000;

#[derive(Default, Serialize)]
pub(crate) struct FileAudit {
    pub records: usize,
    /// The links are not signed. Compare this with what the export printed.
    pub last_link: String,
    pub faulty: usize,
    /// The first thousand.
    pub faults: Vec<LineFault>,
}

#[derive(Serialize)]
pub(crate) struct LineFault {
    pub line: usize,
    pub fault: String,
}

/// The fields that the hash chain of an intent covers.
#[derive(Deserialize)]
struct Record {
    id: Uuid,
    fingerprint: String,
    created_at: Time,
    route: String,
    scope: String,
    key: Option<String>,
    destination: Option<String>,
    sender: Option<String>,
    sender_evidence: Option<String>,
    seed: Option<String>,
    state: String,
    attempts: i32,
    seq: i32,
    history: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    seq: i32,
    at: Time,
    state: String,
    reason: String,
    attempt: Option<i32>,
    owner: String,
    verdict: Option<String>,
    source: Option<String>,
    evidence: Option<String>,
    http_status: Option<i32>,
    receipt: Option<String>,
    route_version: Option<String>,
    contradiction: bool,
    hash: Option<String>,
}

impl FileAudit {
    fn note(&mut self, line: usize, fault: impl ToString) {
        self.faulty += 1;
        if self.faults.len() < LISTED {
            self.faults.push(LineFault { line, fault: fault.to_string() });
        }
    }
}

pub(crate) fn verify_file(mut file: impl BufRead) -> io::Result<FileAudit> {
    let (mut audit, mut chain, mut bytes) = (FileAudit::default(), Chain::default(), Vec::new());
    let (mut place, mut is_whole) = (0, false);
    loop {
        bytes.clear();
        if file.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        place += 1;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        if text.is_empty() {
            continue;
        }
        let Ok(Line { line, record, link }) = serde_json::from_slice(text) else {
            audit.note(place, "it is not a line of an export");
            continue;
        };
        chain.extend(record.get());
        is_whole = record.get() == "null";
        audit.records += usize::from(!is_whole);
        if line != chain.lines {
            audit.note(
                place,
                format!("lines are missing or out of order: this is line {line}, and not {}", chain.lines),
            );
        } else if link != chain.link {
            audit.note(place, "it was changed: its link does not follow from its record and the line before");
        } else if !is_whole && let Err(fault) = check(record.get()) {
            audit.note(place, fault);
        }
        // So that one fault is not reported again for every later line.
        chain = Chain { lines: line.min(u64::MAX - 1), link: link.to_owned() };
    }
    if !is_whole {
        audit.note(place, "the file is cut short: it lacks the line that ends an export");
    }
    Ok(FileAudit { last_link: chain.link, ..audit })
}

/// The same checks as for a record in the database.
fn check(json: &str) -> Result<(), String> {
    let record: Record = serde_json::from_str(json).map_err(|_| "its record lacks a field")?;
    let of_intent = |fault: &dyn std::fmt::Display| format!("intent {}: {fault}", record.id);
    let bytes = |text: &str| hex::decode(text).unwrap_or_default();
    let (first, later) = record.history.split_first().ok_or_else(|| of_intent(&"it has no history"))?;
    let seed = Seed {
        id: record.id,
        fingerprint: &bytes(&record.fingerprint),
        created_at: record.created_at,
        created_by: &first.owner,
        route: &record.route,
        scope: &record.scope,
        key: record.key.as_deref(),
        destination: record.destination.as_deref(),
        sender: record.sender.as_deref(),
        sender_evidence: record.sender_evidence.as_deref(),
    };
    let sealed = record.seed.as_deref().map(|seed| Trail::start_sealed(bytes(seed).try_into().unwrap_or_default()));
    let (mut trail, mut last_hash) = (sealed.unwrap_or_else(|| Trail::start(seed.hash())), None);
    for step in later {
        let hash = last_hash.insert(bytes(step.hash.as_deref().unwrap_or_default()));
        let entry = Entry {
            seq: step.seq,
            at: step.at,
            state: &step.state,
            reason: &step.reason,
            attempt: step.attempt,
            owner: &step.owner,
            verdict: step.verdict.as_deref(),
            source: step.source.as_deref(),
            evidence: step.evidence.as_deref(),
            http_status: step.http_status,
            receipt: step.receipt.as_deref(),
            route_version: step.route_version.as_deref(),
            contradiction: step.contradiction,
        };
        trail.follow(&entry, hash).map_err(|fault| of_intent(&fault))?;
    }
    trail.end(record.seq, last_hash.as_deref(), &record.state, record.attempts).map_err(|fault| of_intent(&fault))
}
