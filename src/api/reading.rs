//! Reading intents.

use axum::Json;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::call::{Call, Segment};
use super::problem::{Problem, ProblemDetails};
use super::query::{FeedPaging, Paging, Selection, Wait};
use crate::operations::{ChangePage, Detail, Explanation, Pack};
use crate::store::{Content, IntentView};

#[derive(Serialize, ToSchema)]
pub(super) struct Page {
    intents: Vec<IntentView>,
    /// The `after` of the next page, or null on the last.
    next: Option<Uuid>,
}

/// List intents, oldest first
#[utoipa::path(get, path = "/v1/intents", tag = "read", params(Selection, Paging),
    responses((status = 200, description = "One page", body = Page)))]
pub(super) async fn list(Call(caller, query): Call<(Selection, Paging)>) -> Result<Json<Page>, Problem> {
    let (selection, Paging { after, limit }) = query;
    let mut intents = caller.list(selection.into(), after, limit as i64 + 1).await?;
    let next = (intents.len() > limit).then(|| intents[limit - 1].id);
    intents.truncate(limit);
    Ok(Json(Page { intents, next }))
}

/// An intent and its history
///
/// With `wait`, it answers as soon as the intent is closed, held or unresolved, and otherwise when the time is up.
#[utoipa::path(get, path = "/v1/intents/{id}", tag = "read", params(("id" = Uuid, Path), Wait),
    responses((status = 200, description = "Found", body = Detail)))]
pub(super) async fn show(
    Call(caller, Wait { wait }): Call<Wait>,
    Segment(id): Segment<Uuid>,
) -> Result<Json<Detail>, Problem> {
    Ok(Json(caller.wait_and_show(id, wait).await?))
}

/// Follow outcomes
///
/// Each step that closes an intent, changes a closed one, or makes it held or unresolved. With `wait`, it answers as
/// soon as there is one, and otherwise when the time is up.
#[utoipa::path(get, path = "/v1/changes", tag = "read", params(FeedPaging, Wait), responses(
    (status = 200, description = "The changes after the cursor", body = ChangePage),
    (status = 410, description = "The cursor is from before a restore, or behind retention", body = ProblemDetails,
        content_type = "application/problem+json"),
))]
pub(super) async fn changes(
    Call(caller, (FeedPaging { after, limit }, Wait { wait })): Call<(FeedPaging, Wait)>,
) -> Result<Json<ChangePage>, Problem> {
    Ok(Json(caller.changes(after, limit, wait).await?))
}

/// The first boundary that is unproved, and what to do next
#[utoipa::path(get, path = "/v1/intents/{id}/explain", tag = "read", params(("id" = Uuid, Path)),
    responses((status = 200, description = "Found", body = Explanation)))]
pub(super) async fn explain(Call(caller, ()): Call, Segment(id): Segment<Uuid>) -> Result<Json<Explanation>, Problem> {
    Ok(Json(caller.explain(id).await?))
}

/// The record, without payload or exact recipient
#[utoipa::path(get, path = "/v1/intents/{id}/evidence", tag = "read", params(("id" = Uuid, Path)),
    responses((status = 200, description = "Found", body = Pack)))]
pub(super) async fn evidence(Call(caller, ()): Call, Segment(id): Segment<Uuid>) -> Result<Json<Pack>, Problem> {
    Ok(Json(caller.pack(id).await?))
}

/// All null once retention has erased them.
#[derive(Serialize, ToSchema)]
pub(super) struct Payload {
    /// Set where the payload is UTF-8.
    payload: Option<String>,
    /// Set where it is not.
    payload_base64: Option<String>,
    #[schema(value_type = Option<std::collections::BTreeMap<String, String>>)]
    headers: Option<serde_json::Value>,
    /// The start of the last reply that did not acknowledge.
    excerpt: Option<String>,
}

/// The payload, for approvers and operators
#[utoipa::path(get, path = "/v1/intents/{id}/payload", tag = "read", params(("id" = Uuid, Path)),
    responses((status = 200, description = "Found", body = Payload)))]
pub(super) async fn payload(Call(caller, ()): Call, Segment(id): Segment<Uuid>) -> Result<Json<Payload>, Problem> {
    let Content { payload, headers, excerpt } = caller.content(id).await?;
    let (payload, payload_base64) = match payload.map(String::from_utf8).transpose() {
        Ok(text) => (text, None),
        Err(binary) => (None, Some(STANDARD.encode(binary.as_bytes()))),
    };
    Ok(Json(Payload { payload, payload_base64, headers, excerpt }))
}
