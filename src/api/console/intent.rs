//! One intent: where it stands, why, and what can be done about it.

use askama::Template;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::StatusCode;
use futures_util::try_join;
use uuid::Uuid;

use super::page::{Page, Trouble, render};
use super::session::Visit;
use super::verb::{Offer, Verb};
use super::words;
use crate::operations::{Action, Detail, Explanation, Finding, Mark, Right};
use crate::store::{Content, IntentView, StepView};

#[derive(Template)]
#[template(path = "intent.html")]
struct IntentPage {
    visit: Visit,
    intent: IntentView,
    history: Vec<StepView>,
    explanation: Explanation,
    verbs: Vec<Verb>,
    offer: Offer,
    content: Option<Content>,
}

impl IntentPage {
    fn facts(&self) -> Vec<(&'static str, String)> {
        let intent = self.intent.clone();
        let facts = [
            ("Database", intent.database),
            ("Route", Some(intent.route)),
            ("Operation", intent.operation),
            ("Destination", intent.destination),
            ("Key", intent.key),
            ("Scope", Some(intent.scope)),
            ("Ordering key", intent.ordering_key),
            ("Prerequisite", intent.after.map(|id| id.to_string())),
            ("Tenant", intent.tenant),
            ("Priority", Some(intent.priority.to_string())),
            ("Sender", intent.sender),
            ("Sender evidence", intent.sender_evidence),
            ("Approval", intent.approval),
            ("Attempts", Some(intent.attempts.to_string())),
            ("HTTP status", intent.http_status.map(|status| status.to_string())),
            ("Receipt", intent.receipt),
            ("Kept reply", intent.reply.map(|reply| reply.to_string())),
            ("Stored", Some(words::moment(intent.created_at))),
            ("Expires", intent.expires_at.map(words::moment)),
            ("Route version", intent.route_version),
        ];
        facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn answers(&self) -> [(&'static str, bool); 4] {
        let Explanation { event_accepted, permitted, attempted, delivery_evidence, .. } = self.explanation;
        [
            ("Event stored", event_accepted),
            ("Permitted", permitted),
            ("Attempted", attempted),
            ("Delivery evidence", delivery_evidence),
        ]
    }

    /// The bytes that would be sent, never reformatted: an approver must see what they approve.
    fn payload(&self) -> Option<(String, String)> {
        let bytes = self.content.as_ref()?.payload.as_ref()?;
        let size = words::counted(bytes.len(), "byte");
        Some(match str::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => (text.to_owned(), size),
            _ => (hex::encode(bytes), format!("{size}, in hexadecimal")),
        })
    }
}

pub(super) async fn show(visit: Visit, id: Result<Path<Uuid>, PathRejection>) -> Page {
    let Path(id) = id.map_err(|_| Trouble::new(StatusCode::NOT_FOUND, "that is not the id of an intent"))?;
    let caller = &visit.caller;
    // Read first, so that the step which the forms name is never later than anything shown.
    let Detail { intent, history } = caller.show(id).await?;
    let (explanation, choices) = try_join!(caller.explain(id), caller.choices(id))?;
    let content = if caller.may(Right::ReadPayloads) { Some(caller.content(id).await?) } else { None };
    let mut verbs: Vec<_> = choices.actions.iter().filter_map(Verb::of).collect();
    verbs.dedup();
    let findings = choices.actions.iter().filter_map(|action| match action {
        Action::Resolve(resolution) => Some(resolution.finding),
        _ => None,
    });
    let offer = Offer { findings: findings.collect(), doubts: choices.doubts, takes_receipt: true };
    Ok(render(StatusCode::OK, &IntentPage { visit, intent, history, explanation, verbs, offer, content }))
}
