//! What an operator can do to an intent.

use super::Failure;
use crate::decision::{Event, Evidence, Source, State, Status, codes};

/// The same limits as `sendproof.resolve`.
const EVIDENCE_BYTES: usize = 4096;
const RECEIPT_BYTES: usize = 1024;

#[derive(Debug, Clone)]
pub(crate) enum Action {
    Resolve(Resolution),
    Retry,
    Cancel,
}

codes! {
    /// What an operator found out, or that they give up.
    pub(crate) enum Finding {
        Acknowledged = "acknowledged",
        Confirmed = "confirmed",
        Undelivered = "undelivered",
        NotAccepted = "not_accepted",
        Abandoned = "abandoned",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Resolution {
    pub finding: Finding,
    pub evidence: String,
    pub attempt: Option<i32>,
    pub receipt: Option<String>,
}

impl Action {
    /// The states that a filter means when it names none.
    pub fn usual_states(&self) -> &'static [State] {
        match self {
            Self::Resolve(_) => &[State::Unresolved],
            Self::Retry => &[State::Failed],
            Self::Cancel => &[State::Pending, State::Queued, State::Held],
        }
    }

    pub(super) fn event(&self) -> Result<Event, Failure> {
        Ok(match self {
            Self::Resolve(resolution) => resolution.event()?,
            Self::Retry => Event::Reopen,
            Self::Cancel => Event::Cancel,
        })
    }
}

impl Resolution {
    pub(super) fn event(&self) -> Result<Event, Failure> {
        let fits = |text: &str, most| text.len() <= most && !text.contains('\0');
        if self.evidence.trim().is_empty() || !fits(&self.evidence, EVIDENCE_BYTES) {
            let problem =
                format!("evidence is required, as text of at most {EVIDENCE_BYTES} bytes: say what you saw, and where");
            return Err(Failure::Invalid(problem));
        }
        if !self.receipt.as_ref().is_none_or(|receipt| fits(receipt, RECEIPT_BYTES)) {
            return Err(Failure::Invalid(format!("a receipt is text of at most {RECEIPT_BYTES} bytes")));
        }
        let status = match self.finding {
            Finding::Acknowledged => Status::Acknowledged,
            Finding::Confirmed => Status::Confirmed,
            Finding::Undelivered => Status::Undelivered,
            Finding::NotAccepted => Status::NotAccepted,
            Finding::Abandoned => return Ok(Event::Abandon { why: self.evidence.clone() }),
        };
        let Self { attempt, receipt, evidence, .. } = self.clone();
        Ok(Event::Evidence(Evidence { source: Source::Operator, status, attempt, receipt, text: Some(evidence) }))
    }
}
