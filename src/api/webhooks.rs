//! Customers' endpoints, links to their portal, and publishing to them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::Shared;
use super::body::{SMALL_BYTES, parse, read_body};
use super::call::{Call, Segment};
use super::problem::Problem;
use super::query::{FromQuery, Paging, Query};
use super::routing::NoFields;
use super::sending::{StoredSchema, payload_of};
use crate::config::{Config, ConfigError, Kind, Portal};
use crate::decision::Time;
use crate::decision::schema::StateSchema;
use crate::endpoints::{Endpoint, Health};
use crate::operations::{Caller, EndpointSettings, Endpoints, Right, USUAL_OVERLAP, WithSecret};
use crate::providers::{Reloading, Webhooks};
use crate::store::{NewEvent, Published, Stored};

pub(super) struct WebhookRoute {
    pub webhooks: Reloading<Webhooks>,
    pub portal: Portal,
}

pub(super) fn routes_of(config: &Config) -> Result<BTreeMap<String, WebhookRoute>, ConfigError> {
    let mut routes = BTreeMap::new();
    for (name, route) in config.routes.iter().filter(|(_, route)| route.kind == Kind::Webhooks) {
        let webhooks = Reloading::new(name, route, Webhooks::new)?;
        routes.insert(name.clone(), WebhookRoute { webhooks, portal: route.portal.clone() });
    }
    Ok(routes)
}

pub(super) fn router() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(create_endpoint, list_endpoints))
        .routes(routes!(show_endpoint, change_endpoint, delete_endpoint))
        .routes(routes!(show_secret))
        .routes(routes!(rotate_secret))
        .routes(routes!(send_test_event))
        .routes(routes!(make_portal_link))
        .routes(routes!(publish))
}

fn endpoints(caller: &Caller, shared: &Shared, route: &str) -> Result<Endpoints, Problem> {
    caller.need(Right::ManageEndpoints).and(caller.need_route(route))?;
    let known = shared.webhooks.get(route);
    let known =
        known.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "there is no such route of the webhooks kind"))?;
    Ok(caller.endpoints(route, known.webhooks.current())?)
}

async fn read<T: DeserializeOwned>(body: Body) -> Result<T, Problem> {
    parse(&read_body(body, SMALL_BYTES).await?)
}

/// Add an endpoint
#[utoipa::path(post, path = "/v1/routes/{route}/endpoints", tag = "webhooks", params(("route" = String, Path)),
    request_body = EndpointSettings, responses((status = 201, description = "Stored", body = WithSecret)))]
async fn create_endpoint(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
    body: Body,
) -> Result<(StatusCode, Json<WithSecret>), Problem> {
    Ok((StatusCode::CREATED, Json(endpoints(&caller, &shared, &route)?.create(read(body).await?).await?)))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    tenant: Option<String>,
    #[param(inline)]
    health: Option<Health>,
}

impl FromQuery for Which {
    fn take(query: &mut Query) -> Result<Self, Problem> {
        Ok(Self { tenant: query.one("tenant")?, health: query.one("health")? })
    }
}

#[derive(Serialize, ToSchema)]
struct EndpointPage {
    endpoints: Vec<Endpoint>,
    /// The `after` of the next page, or null on the last.
    next: Option<Uuid>,
}

/// List endpoints
#[utoipa::path(get, path = "/v1/routes/{route}/endpoints", tag = "webhooks", params(("route" = String, Path), Which, Paging),
    responses((status = 200, description = "One page", body = EndpointPage)))]
async fn list_endpoints(
    Call(caller, (Which { tenant, health }, Paging { after, limit })): Call<(Which, Paging)>,
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
) -> Result<Json<EndpointPage>, Problem> {
    let mut endpoints = endpoints(&caller, &shared, &route)?.list(tenant, health, after, limit as i64 + 1).await?;
    let next = (endpoints.len() > limit).then(|| endpoints[limit - 1].id);
    endpoints.truncate(limit);
    Ok(Json(EndpointPage { endpoints, next }))
}

/// One endpoint
#[utoipa::path(get, path = "/v1/routes/{route}/endpoints/{id}", tag = "webhooks",
    params(("route" = String, Path), ("id" = Uuid, Path)), responses((status = 200, description = "Found", body = Endpoint)))]
async fn show_endpoint(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment((route, id)): Segment<(String, Uuid)>,
) -> Result<Json<Endpoint>, Problem> {
    Ok(Json(endpoints(&caller, &shared, &route)?.get(id).await?))
}

/// Change, disable or enable an endpoint
#[utoipa::path(patch, path = "/v1/routes/{route}/endpoints/{id}", tag = "webhooks",
    params(("route" = String, Path), ("id" = Uuid, Path)), request_body = EndpointSettings,
    responses((status = 200, description = "It holds from the next attempt on", body = Endpoint)))]
async fn change_endpoint(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment((route, id)): Segment<(String, Uuid)>,
    body: Body,
) -> Result<Json<Endpoint>, Problem> {
    Ok(Json(endpoints(&caller, &shared, &route)?.change(id, read(body).await?).await?))
}

/// Delete an endpoint
#[utoipa::path(delete, path = "/v1/routes/{route}/endpoints/{id}", tag = "webhooks",
    params(("route" = String, Path), ("id" = Uuid, Path)),
    responses((status = 204, description = "Gone; its intents that still wait will fail")))]
async fn delete_endpoint(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment((route, id)): Segment<(String, Uuid)>,
) -> Result<StatusCode, Problem> {
    endpoints(&caller, &shared, &route)?.delete(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// An endpoint with its secret
#[utoipa::path(get, path = "/v1/routes/{route}/endpoints/{id}/secret", tag = "webhooks",
    params(("route" = String, Path), ("id" = Uuid, Path)), responses((status = 200, description = "Found", body = WithSecret)))]
async fn show_secret(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment((route, id)): Segment<(String, Uuid)>,
) -> Result<Json<WithSecret>, Problem> {
    Ok(Json(endpoints(&caller, &shared, &route)?.with_secret(id).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Rotation {
    /// For how long the old secret also signs. The default is 24h.
    #[serde(default, with = "humantime_serde")]
    #[schema(value_type = Option<String>, example = "24h")]
    overlap: Option<Duration>,
}

/// Give an endpoint a new secret
#[utoipa::path(post, path = "/v1/routes/{route}/endpoints/{id}/rotate", tag = "webhooks",
    params(("route" = String, Path), ("id" = Uuid, Path)), request_body = Option<Rotation>,
    responses((status = 200, description = "With the new secret", body = WithSecret)))]
async fn rotate_secret(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment((route, id)): Segment<(String, Uuid)>,
    body: Body,
) -> Result<Json<WithSecret>, Problem> {
    let endpoints = endpoints(&caller, &shared, &route)?;
    let Rotation { overlap } = read(body).await?;
    Ok(Json(endpoints.rotate(id, overlap.unwrap_or(USUAL_OVERLAP)).await?))
}

#[derive(Serialize, ToSchema)]
struct TestEvent {
    /// Its intent's.
    id: Uuid,
}

/// Send a test event to an endpoint
#[utoipa::path(post, path = "/v1/routes/{route}/endpoints/{id}/test", tag = "webhooks",
    params(("route" = String, Path), ("id" = Uuid, Path)), responses((status = 201, description = "Stored", body = TestEvent)))]
async fn send_test_event(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment((route, id)): Segment<(String, Uuid)>,
    body: Body,
) -> Result<(StatusCode, Json<TestEvent>), Problem> {
    let endpoints = endpoints(&caller, &shared, &route)?;
    let NoFields {} = read(body).await?;
    Ok((StatusCode::CREATED, Json(TestEvent { id: endpoints.send_test(id).await? })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewPortalLink {
    /// Required, unless the token has one.
    tenant: Option<String>,
    /// The default is 1h, and the limit 7d.
    #[serde(default, with = "humantime_serde")]
    #[schema(value_type = Option<String>, example = "1h")]
    expires_in: Option<Duration>,
    /// Needed where there are several.
    database: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PortalLink {
    /// Whoever has it acts as the tenant.
    url: String,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Time,
}

/// Make a link to a tenant's portal
#[utoipa::path(post, path = "/v1/routes/{route}/portal-links", tag = "webhooks", params(("route" = String, Path)),
    request_body = NewPortalLink, responses((status = 201, description = "Made", body = PortalLink)))]
async fn make_portal_link(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
    body: Body,
) -> Result<(StatusCode, Json<PortalLink>), Problem> {
    caller.need(Right::ManageEndpoints)?;
    let NewPortalLink { tenant, expires_in, database } = read(body).await?;
    let endpoints = endpoints(&caller.in_database(database.as_deref())?, &shared, &route)?;
    let (path, expires_at) = endpoints.portal_link(tenant, expires_in)?;
    Ok((StatusCode::CREATED, Json(PortalLink { url: format!("{}{path}", shared.base_url), expires_at })))
}

/// The arguments of `sendproof.publish`. It needs `payload` or `payload_base64`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Event {
    #[schema(min_length = 1, max_length = 100)]
    route: String,
    /// Required, unless the token has one.
    tenant: Option<String>,
    #[schema(min_length = 1, max_length = 100)]
    event_type: String,
    /// Written as for an intent.
    #[schema(value_type = Option<Value>)]
    payload: Option<Box<RawValue>>,
    payload_base64: Option<String>,
    /// The event's stable identity, within its tenant.
    #[schema(min_length = 1)]
    key: Option<String>,
    sender: Option<String>,
    sender_evidence: Option<String>,
    /// Needed where there are several.
    database: Option<String>,
}

/// A row of `sendproof.publish`.
#[derive(ToSchema)]
#[schema(as = Published)]
#[expect(dead_code, reason = "it only describes `Published`")]
struct PublishedSchema {
    id: Uuid,
    /// Null once the intent is erased.
    endpoint: Option<Uuid>,
    result: StoredSchema,
    state: StateSchema,
}

#[derive(Serialize, ToSchema)]
struct Publication {
    #[schema(value_type = Vec<PublishedSchema>)]
    intents: Vec<Published>,
}

/// Store an event for each of a tenant's endpoints that subscribes to it
#[utoipa::path(post, path = "/v1/events", tag = "webhooks", request_body = Event, responses(
    (status = 201, description = "Stored", body = Publication),
    (status = 200, description = "The key is known, or no endpoint subscribes", body = Publication),
))]
async fn publish(
    Call(caller, ()): Call,
    State(shared): State<Arc<Shared>>,
    body: Body,
) -> Result<(StatusCode, Json<Publication>), Problem> {
    caller.need(Right::Send)?;
    let (json, _room) = shared.lasting.room.read(&caller.name, body).await?;
    let Event { route, tenant, event_type, payload, payload_base64, key, sender, sender_evidence, database } =
        parse(&json)?;
    let caller = caller.in_database(database.as_deref())?;
    let payload = payload_of(payload, payload_base64)?;
    let payload = payload.ok_or_else(|| Problem::invalid("payload or payload_base64 is required, and not null"))?;
    let tenant = tenant.unwrap_or_default();
    let intents = caller.publish(NewEvent { route, tenant, event_type, payload, key, sender, sender_evidence }).await?;
    let is_new = intents.iter().any(|intent| intent.result == Stored::New);
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(Publication { intents })))
}
