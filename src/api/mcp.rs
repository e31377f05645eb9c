//! MCP over Streamable HTTP. It keeps no session, so any process can answer any request.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::Response;
use axum::routing::post;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::Shared;
use super::body::LARGE_BYTES;
use super::call::Call;
use super::problem::Problem;
use super::query::{FromQuery, Query};
use crate::mcp::{Outbox, Tools};

pub(super) fn router() -> Router<Arc<Shared>> {
    Router::new().route("/mcp", post(answer))
}

struct NamedRoute(Option<String>);

impl FromQuery for NamedRoute {
    fn take(query: &mut Query) -> Result<Self, Problem> {
        Ok(Self(query.one::<String>("route")?.filter(|route| !route.is_empty())))
    }
}

async fn answer(
    Call(caller, NamedRoute(named)): Call<NamedRoute>,
    State(shared): State<Arc<Shared>>,
    request: Request,
) -> Result<Response, Problem> {
    // MCP asks for this check, against DNS rebinding. No page of ours calls this path, so no origin is allowed.
    if request.headers().contains_key(header::ORIGIN) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "/mcp takes no request with an Origin header"));
    }
    let route = named.or_else(|| caller.only_route().map(str::to_owned)).ok_or_else(|| {
        Problem::invalid("this token is not limited to one route, so name one in the URL: /mcp?route=ROUTE")
    })?;
    caller.need_route(&route)?;
    let (head, body) = request.into_parts();
    let (json, room) = shared.lasting.room.read(&caller.name, body).await?;

    let is_configured = shared.routes.contains(&route);
    let catches_repeats = is_configured.then(|| shared.routes_with_repeats.contains(&route));
    let outbox = Outbox::for_token(caller, route, is_configured)?;
    let tools = Tools::new(outbox, catches_repeats);
    let began_waiting = tools.began_waiting.clone();
    let settings = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(LARGE_BYTES)
        // Behind a proxy the host can have any name.
        .disable_allowed_hosts();
    let service =
        StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), settings);

    // The message is stored before its call waits, and other large bodies need the room meanwhile.
    let give_up_room = async {
        began_waiting.cancelled().await;
        drop(room);
        std::future::pending().await
    };
    tokio::select! {
        response = service.handle(Request::from_parts(head, Body::from(json))) => Ok(response.map(Body::new)),
        never = give_up_room => never,
    }
}
