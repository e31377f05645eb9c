//! The actions as forms name them, and the words that go with each.

use std::time::Duration;

use super::fields::Fields;
use super::page::Trouble;
use super::words::counted;
use crate::decision::codes;
use crate::operations::{Action, Finding, Resolution};
use crate::store::{Filter, IntentView};

codes! {
    pub(super) enum Verb {
        Resolve = "resolve",
        Approve = "approve",
        Retry = "retry",
        Release = "release",
        Replay = "replay",
        Cancel = "cancel",
    }
}

impl Verb {
    /// None for an action that the console does not offer.
    pub fn of(action: &Action) -> Option<Self> {
        Some(match action {
            Action::Resolve(_) => Self::Resolve,
            Action::Approve(_) | Action::ApproveUntil(_) => Self::Approve,
            Action::Retry => Self::Retry,
            Action::Release => Self::Release,
            Action::Replay => Self::Replay,
            Action::Cancel => Self::Cancel,
            Action::Erase => return None,
        })
    }

    /// For a dry run, before the form is filled in.
    pub fn sample(self) -> Action {
        match self {
            Self::Resolve => Action::Resolve(Resolution {
                finding: Finding::Acknowledged,
                evidence: "?".into(),
                attempt: None,
                receipt: None,
            }),
            Self::Approve => Action::Approve(Duration::from_hours(1)),
            Self::Retry => Action::Retry,
            Self::Release => Action::Release,
            Self::Replay => Action::Replay,
            Self::Cancel => Action::Cancel,
        }
    }

    /// Whether acting on many intents at once takes this one in.
    pub fn is_for(self, intent: &IntentView) -> bool {
        let Filter { states, reasons, .. } = self.sample().narrow(Filter::default());
        states.contains(&intent.state) && (reasons.is_empty() || reasons.contains(&intent.reason))
    }

    pub fn filled_in(self, form: &Fields) -> Result<Action, Trouble> {
        Ok(match self {
            Self::Resolve => {
                let finding = form.required("finding")?;
                Action::Resolve(Resolution {
                    finding,
                    evidence: form.text("evidence").unwrap_or_default().replace("\r\n", "\n"),
                    attempt: form.parsed("attempt")?.filter(|_| finding == Finding::NotAccepted),
                    receipt: form.text("receipt"),
                })
            }
            Self::Approve => Action::Approve(form.required::<humantime::Duration>("period")?.into()),
            Self::Replay => form.required::<String>("accept_duplicate_risk").map(|_| Action::Replay)?,
            _ => self.sample(),
        })
    }

    pub fn effect(self) -> &'static str {
        match self {
            Self::Resolve => "Record what the provider’s own records show.",
            Self::Approve => "Allow exactly this payload to go to exactly this destination.",
            Self::Retry => "Send again, with a fresh budget of attempts. No earlier attempt was accepted.",
            Self::Release => "Have policy check again. A hold for a repeat is waived, so the repeat is sent.",
            Self::Replay => "Send the identical request again, without proof that the last one was refused.",
            Self::Cancel => "Withdraw for good. Nothing is sent, and this cannot be undone.",
        }
    }

    pub fn is_grave(self) -> bool {
        matches!(self, Self::Replay | Self::Cancel)
    }

    /// What the page after an action says of it.
    pub fn notice(self, count: usize) -> String {
        let done = match self {
            Self::Resolve => "Recorded the evidence for",
            Self::Approve => "Approved",
            Self::Retry => "Reopened",
            Self::Release => "Released",
            Self::Replay => "Ordered a replay of",
            Self::Cancel => "Cancelled",
        };
        format!("{done} {}.", counted(count, "intent"))
    }
}

/// What the fields of an action's form offer.
pub(super) struct Offer {
    pub findings: Vec<Finding>,
    pub doubts: Vec<i32>,
    /// A receipt belongs to one intent.
    pub takes_receipt: bool,
}

impl Offer {
    pub fn findings(&self) -> impl Iterator<Item = (Finding, &'static str)> {
        self.findings.iter().map(|&finding| {
            let meaning = match finding {
                Finding::Acknowledged => "The provider accepted it. It is not sent again.",
                Finding::Confirmed => "It reached the recipient.",
                Finding::Undelivered => "Accepted, but it never arrived.",
                Finding::NotAccepted => "Provably refused. It will be sent again, if it has attempts left.",
                Finding::Abandoned => "Close it without knowing. It is not sent again.",
            };
            (finding, meaning)
        })
    }
}
