//! Evidence that a provider pushes, signed per Standard Webhooks.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use metrics::counter;

use super::Shared;
use super::problem::{Problem, read_body};
use crate::config::{Config, ConfigError, Route};
use crate::decision::Rules;
use crate::operations::{self, Callback, Item};
use crate::providers::Reloading;
use crate::signing::Signer;

const BODY_BYTES: usize = 64 * 1024;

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

pub(super) async fn receive(
    State(shared): State<Arc<Shared>>,
    Path(route): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Item>, Problem> {
    let unsigned = |why| Problem::new(StatusCode::UNAUTHORIZED, why);
    let body = read_body(body, BODY_BYTES).await?;
    let (signer, rules) =
        &*shared.callbacks.0.get(&route).ok_or(unsigned("the route has no callback_secret"))?.current();
    let heard = async {
        signer.verify(&headers, &body).map_err(unsigned)?;
        let callback: Callback =
            serde_json::from_slice(&body).map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))?;
        Ok::<_, Problem>(operations::call_back(&shared.store, &route, rules, callback).await?)
    };
    let heard = heard.await;
    let result = heard.as_ref().map_or("error", |item| item.result.as_str());
    counter!("sendproof_callbacks_total", "route" => route, "result" => result).increment(1);
    heard.map(Json)
}
