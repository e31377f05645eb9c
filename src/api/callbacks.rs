//! Evidence that a provider pushes, signed per Standard Webhooks.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use metrics::counter;

use super::Shared;
use super::body::{SMALL_BYTES, read_body};
use super::call::Segment;
use super::problem::Problem;
use crate::config::{Config, ConfigError, Route};
use crate::decision::Rules;
use crate::operations::{self, Callback, Item};
use crate::providers::Reloading;
use crate::signing::Signer;

/// The routes that have a `callback_secret`.
pub(super) struct Callbacks(BTreeMap<String, Reloading<(Signer, Rules)>>);

impl Callbacks {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let build = |name: &str, route: &Route| {
            let signer = route.callback_secret.as_ref().map_or_else(|| Err(anyhow::anyhow!("is not set")), Signer::new);
            Ok((signer.map_err(|problem| route.error(name, "callback_secret", problem))?, route.rules()))
        };
        let routes = config.routes.iter().filter(|(_, route)| route.callback_secret.is_some());
        routes
            .map(|(name, route)| Ok((name.clone(), Reloading::new(name, route, build)?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// Take a provider's evidence
///
/// It needs no token, and is signed per Standard Webhooks with the route's `callback_secret`.
#[utoipa::path(post, path = "/v1/evidence/{route}", operation_id = "call_back", tag = "callback", security(()),
    params(("route" = String, Path), ("webhook-id" = String, Header), ("webhook-timestamp" = String, Header),
        ("webhook-signature" = String, Header)),
    request_body = Callback, responses((status = 200, description = "Heard, even if doubled or stale", body = Item)))]
pub(super) async fn receive(
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Item>, Problem> {
    let unsigned = |why| Problem::new(StatusCode::UNAUTHORIZED, why);
    let body = read_body(body, SMALL_BYTES).await?;
    let (signer, rules) =
        &*shared.callbacks.0.get(&route).ok_or(unsigned("the route has no callback_secret"))?.current();
    let heard = async {
        signer.verify(&headers, &body).map_err(unsigned)?;
        let callback: Callback = serde_json::from_slice(&body).map_err(Problem::invalid)?;
        Ok::<_, Problem>(operations::call_back(&shared.store, &route, rules, callback).await?)
    };
    let heard = heard.await;
    let result = heard.as_ref().map_or("error", |item| item.result.as_str());
    counter!("sendproof_callbacks_total", "route" => route, "result" => result).increment(1);
    heard.map(Json)
}
