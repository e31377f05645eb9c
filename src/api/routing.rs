//! What concerns a whole route: its status, its pause, and approvals given beforehand.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Shared;
use super::body::{SMALL_BYTES, parse, read_body};
use super::call::{Call, Segment};
use super::problem::Problem;
use super::sending::payload_of;
use crate::decision::Time;
use crate::operations::{Caller, Overview, Right};
use crate::store::NamedApproval;

/// Each route's workers, pause and open intents
#[utoipa::path(get, path = "/v1/routes", tag = "routes",
    responses((status = 200, description = "Those that are served, are paused or have open intents", body = Overview)))]
pub(super) async fn list_routes(Call(caller, ()): Call) -> Result<Json<Overview>, Problem> {
    Ok(Json(caller.overview().await?))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Switched {
    route: String,
    paused: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoFields {}

async fn switch(caller: &Caller, shared: &Shared, to: Switched, body: Body) -> Result<Json<Switched>, Problem> {
    caller.need(Right::Operate)?;
    let NoFields {} = parse(&read_body(body, SMALL_BYTES).await?)?;
    caller.set_paused(std::slice::from_ref(&to.route), to.paused, &shared.routes).await?;
    Ok(Json(to))
}

/// Start no new attempt on a route
#[utoipa::path(post, path = "/v1/routes/{route}/pause", tag = "routes", params(("route" = String, Path)),
    responses((status = 200, description = "It holds on the whole fleet", body = Switched)))]
pub(super) async fn pause(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
    body: Body,
) -> Result<Json<Switched>, Problem> {
    switch(&caller, &shared, Switched { route, paused: true }, body).await
}

/// Let a paused route go on
#[utoipa::path(post, path = "/v1/routes/{route}/resume", tag = "routes", params(("route" = String, Path)),
    responses((status = 200, description = "It holds on the whole fleet", body = Switched)))]
pub(super) async fn resume(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
    body: Body,
) -> Result<Json<Switched>, Problem> {
    switch(&caller, &shared, Switched { route, paused: false }, body).await
}

#[derive(Serialize, ToSchema)]
pub(super) struct Probed {
    route: String,
    breakers_open: i32,
}

/// Send the next probe of each open breaker at once
#[utoipa::path(post, path = "/v1/routes/{route}/probe", tag = "routes", params(("route" = String, Path)),
    responses((status = 200, description = "The probes are due", body = Probed)))]
pub(super) async fn probe(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
    body: Body,
) -> Result<Json<Probed>, Problem> {
    caller.need(Right::Operate)?;
    let NoFields {} = parse(&read_body(body, SMALL_BYTES).await?)?;
    let breakers_open = caller.probe(&route, shared.routes.contains(&route)).await?;
    Ok(Json(Probed { route, breakers_open }))
}

/// The arguments of `sendproof.approve`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewApproval {
    /// The name that an intent will give.
    #[schema(min_length = 1)]
    approval: String,
    #[schema(min_length = 1, max_length = 100)]
    route: String,
    destination: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Time,
    /// Approve only this payload, written as for an intent.
    #[schema(value_type = Option<Value>)]
    payload: Option<Box<RawValue>>,
    payload_base64: Option<String>,
    /// The operation that goes with that payload.
    operation: Option<String>,
    /// Needed where there are several.
    database: Option<String>,
}

/// Approve an intent before it is sent
#[utoipa::path(post, path = "/v1/approvals", tag = "routes", request_body = NewApproval,
    responses((status = 204, description = "Stored, or its expiry moved")))]
pub(super) async fn give_approval(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    body: Body,
) -> Result<StatusCode, Problem> {
    caller.need(Right::Approve)?;
    let (json, _room) = shared.lasting.room.read(&caller.name, body).await?;
    let NewApproval { approval, route, destination, expires_at, payload, payload_base64, operation, database } =
        parse(&json)?;
    let caller = caller.in_database(database.as_deref())?;
    let payload = payload_of(payload, payload_base64)?;
    caller.approve(&NamedApproval { approval, route, destination, expires_at, payload, operation }).await?;
    Ok(StatusCode::NO_CONTENT)
}
