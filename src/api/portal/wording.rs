//! The record in a customer's words.

use crate::api::html::fields::Fields;
use crate::api::html::words::counted;
use crate::decision::State;
use crate::endpoints::{DisabledReason, Endpoint, Health};
use crate::operations::MOST_RETRIED;
use crate::store::{IntentView, StepView};

/// A label, and the class of the stylesheet that colours it.
pub(super) fn status(intent: &IntentView) -> (&'static str, &'static str) {
    match intent.state {
        State::Acknowledged | State::Confirmed => ("Delivered", "good"),
        State::Pending | State::Queued if intent.attempts > 0 => ("Will be retried", "plain"),
        State::Pending | State::Queued | State::Held | State::Attempted => ("On its way", "plain"),
        State::Unresolved => ("Did you get it?", "doubt"),
        State::Failed | State::Undelivered => ("Failed", "bad"),
        State::Cancelled => ("Cancelled", "plain"),
        State::Abandoned => ("Never settled", "plain"),
    }
}

pub(super) fn health(endpoint: &Endpoint) -> (&'static str, &'static str) {
    match endpoint.health {
        Health::Healthy => ("Enabled", "good"),
        Health::Failing => ("Failing", "bad"),
        Health::Disabled => ("Disabled", "plain"),
    }
}

pub(super) fn why_disabled(endpoint: &Endpoint) -> Option<&'static str> {
    Some(match endpoint.disabled_reason? {
        DisabledReason::Requested => "This endpoint was turned off.",
        DisabledReason::Gone => "This endpoint was turned off because it answered 410 Gone.",
        DisabledReason::Failing => "This endpoint was turned off because it kept failing.",
    })
}

/// What came of an attempt. None for a step that is the sender's own business, such as an operator's note.
pub(super) fn outcome(step: &StepView) -> Option<String> {
    let what = match (step.source.as_deref()?, step.verdict.as_deref(), step.http_status) {
        ("provider", Some("acknowledged"), Some(status)) => format!("Delivered: you answered {status}"),
        ("provider", Some("not_accepted"), Some(status)) => format!("Refused: you answered {status}"),
        ("provider", Some("not_accepted"), None) => format!("Not sent: {}", step.evidence.as_deref()?),
        ("provider", _, Some(status)) => format!("You answered {status}, which does not say whether you kept it"),
        ("provider" | "relay", Some("unknown"), None) => "No answer came".into(),
        ("operator" | "witness", Some("not_accepted"), _) => "Marked as never received".into(),
        ("operator" | "witness", Some(_), _) => "Marked as received".into(),
        ("operator", None, _) if step.reason == "reopened" => "Retried on request".into(),
        ("policy", None, _) if step.state == "failed" => {
            "Not sent: the endpoint was turned off, or could not be used".into()
        }
        _ => return None,
    };
    Some(what)
}

/// What the page after an action says of it. The query only picks among these words. A framed page has no cookies to
/// carry them, and whoever can write such a URL holds the link already.
pub(super) fn notice(query: &Fields) -> Option<String> {
    let words = match query.text("done")?.as_str() {
        "added" => "The endpoint is added. Verify its requests with the signing secret below.",
        "saved" => "Your changes are saved.",
        "rotated" => "The endpoint has a new secret.",
        "deleted" => "The endpoint is deleted.",
        "tested" => "A test event is on its way.",
        "received" => "Thank you. It will not be sent again.",
        "resent" => "Thank you. It will be sent again.",
        "retried" => {
            let count: usize = query.parsed("count").ok()??;
            let more =
                if count == MOST_RETRIED { " That is the limit at one time, so retry again for the rest." } else { "" };
            return Some(format!("Sending {} again.{more}", counted(count, "event")));
        }
        _ => return None,
    };
    Some(words.into())
}
