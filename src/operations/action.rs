//! What an operator can do to an intent.

use std::str::FromStr;
use std::time::Duration;

use utoipa::ToSchema;

use super::Failure;
use crate::decision::{Event, Evidence, REPLAY_ORDERED, Reason, Source, State, Status, Time, codes};
use crate::store::{Filter, OwnStep};

/// The same limits as `sendproof.resolve`.
const EVIDENCE_BYTES: usize = 4096;
const RECEIPT_BYTES: usize = 1024;
const APPROVALS: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(366 * 24);

#[derive(Debug, Clone)]
pub(crate) enum Action {
    Resolve(Resolution),
    Retry,
    Cancel,
    Erase,
    /// For this long.
    Approve(Duration),
    ApproveUntil(Time),
    Release,
    /// At the risk of a duplicate.
    Replay,
}

codes! {
    /// What an operator found out, or that they give up.
    #[derive(ToSchema)]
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
    pub attempt: Option<Attempts>,
    pub receipt: Option<String>,
}

/// The attempts that a refusal speaks for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Attempts {
    /// Every attempt that had ended when the intent was read.
    All,
    One(i32),
}

impl FromStr for Attempts {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        text.parse().map(Self::One).map_err(|_| "expected an attempt's number, or all")
    }
}

impl Action {
    /// A filter that names no state means the intents that the action is for.
    pub fn narrow(&self, mut filter: Filter) -> Filter {
        if !filter.states.is_empty() {
            return filter;
        }
        filter.states = match self {
            Self::Resolve(_) | Self::Replay => vec![State::Unresolved],
            Self::Erase => Vec::new(),
            Self::Retry => vec![State::Failed],
            Self::Cancel => vec![State::Pending, State::Queued, State::Held],
            Self::Approve(_) | Self::ApproveUntil(_) | Self::Release => vec![State::Held],
        };
        if matches!(self, Self::Approve(_) | Self::ApproveUntil(_)) && filter.reasons.is_empty() {
            filter.reasons = Reason::AWAITING_APPROVAL.iter().map(Reason::to_string).collect();
        }
        filter
    }

    /// Whether this is the step that it writes.
    pub(super) fn leaves(&self, step: &OwnStep) -> bool {
        let (source, evidence) = (step.source.as_deref(), step.evidence.as_deref().unwrap_or_default());
        match self {
            Self::Resolve(resolution) => {
                evidence == resolution.evidence
                    && step.verdict.as_deref().unwrap_or("abandoned") == resolution.finding.as_str()
            }
            Self::Retry => step.reason == Reason::REOPENED.as_str(),
            Self::Release => step.reason == Reason::RELEASED.as_str(),
            Self::Cancel => step.reason == Reason::REQUESTED.as_str() && source == Some("host"),
            Self::Approve(_) | Self::ApproveUntil(_) => source == Some("approver"),
            Self::Replay => evidence == REPLAY_ORDERED,
            Self::Erase => false,
        }
    }

    pub(super) fn event(&self, now: Time, source: Source) -> Result<Event, Failure> {
        Ok(match self {
            Self::Resolve(resolution) => resolution.event(source)?,
            Self::Retry => Event::Reopen,
            Self::Cancel => Event::Cancel,
            Self::Erase => Event::Erase,
            Self::Approve(period) if APPROVALS.contains(period) => Event::Approve { until: now + *period },
            Self::ApproveUntil(until) if (*until - now).to_std().is_ok_and(|period| APPROVALS.contains(&period)) => {
                Event::Approve { until: *until }
            }
            Self::Approve(_) | Self::ApproveUntil(_) => {
                return Err(Failure::Invalid("an approval lasts from a second to a year".into()));
            }
            Self::Release => Event::Release,
            Self::Replay => Event::Replay,
        })
    }
}

impl Resolution {
    pub(super) fn event(&self, source: Source) -> Result<Event, Failure> {
        let is_for_operators = self.finding == Finding::Abandoned || self.attempt == Some(Attempts::All);
        if is_for_operators && source != Source::Operator {
            return Err(Failure::Forbidden(
                "only an operator can abandon an intent, or refuse all of its attempts".into(),
            ));
        }
        if self.evidence.trim().is_empty() || !fits(&self.evidence, EVIDENCE_BYTES) {
            let problem =
                format!("evidence is required, as text of at most {EVIDENCE_BYTES} bytes: say what you saw, and where");
            return Err(Failure::Invalid(problem));
        }
        check_receipt(self.receipt.as_deref())?;
        let status = match self.finding {
            Finding::Acknowledged => Status::Acknowledged,
            Finding::Confirmed => Status::Confirmed,
            Finding::Undelivered => Status::Undelivered,
            Finding::NotAccepted => Status::NotAccepted,
            Finding::Abandoned => return Ok(Event::Abandon { why: self.evidence.clone() }),
        };
        let Self { attempt, receipt, evidence, .. } = self.clone();
        let attempt = match attempt {
            Some(Attempts::All) if status == Status::NotAccepted => return Ok(Event::RefuseAll { why: evidence }),
            Some(Attempts::One(number)) => Some(number),
            Some(Attempts::All) | None => None,
        };
        Ok(Event::Evidence(Evidence { source, status, attempt, receipt, text: Some(evidence) }))
    }
}

pub(super) fn check_receipt(receipt: Option<&str>) -> Result<(), Failure> {
    if receipt.is_none_or(is_receipt) {
        return Ok(());
    }
    Err(Failure::Invalid(format!("a receipt is text of at most {RECEIPT_BYTES} bytes")))
}

pub(crate) fn is_receipt(text: &str) -> bool {
    fits(text, RECEIPT_BYTES)
}

fn fits(text: &str, most_bytes: usize) -> bool {
    text.len() <= most_bytes && !text.contains('\0')
}
