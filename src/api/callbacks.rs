//! Evidence that a provider pushes, in our form or in its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use metrics::counter;

use super::Shared;
use super::body::{SMALL_BYTES, read_body};
use super::call::Segment;
use super::problem::Problem;
use crate::callbacks::{Receiver, Refusal, Request};
use crate::config::{Config, ConfigError, Route};
use crate::decision::Rules;
use crate::operations::{self, Callback, Effect, Item};
use crate::providers::Reloading;
use crate::signing::Signer;

/// The largest batch that a provider is known to send is WhatsApp's, of 3 MB.
const EVENTS_BYTES: usize = 4 * 1024 * 1024;
const NO_SECRET: &str = "the route has no callback_secret";

pub(super) struct Callbacks {
    /// The routes that have a `callback_secret` or a `callback` table.
    routes: BTreeMap<String, Reloading<(Form, Rules)>>,
}

enum Form {
    Ours(Box<Signer>),
    Providers(Box<Receiver>),
    /// The provider's, with this setting missing.
    Unheard(&'static str),
}

impl Form {
    fn of(name: &str, route: &Route) -> Result<Self, ConfigError> {
        Ok(match (route.callback_form(), route.events_heard(), &route.callback_secret) {
            (Some(form), Ok(()), _) => Self::Providers(Box::new(Receiver::new(name, route, form)?)),
            (Some(_), Err(missing), _) => Self::Unheard(missing),
            (None, _, Some(secret)) => {
                Self::Ours(Box::new(Signer::new(secret).map_err(|why| route.error(name, "callback_secret", why))?))
            }
            (None, _, None) => Self::Unheard(NO_SECRET),
        })
    }
}

impl Callbacks {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let build = |name: &str, route: &Route| Ok((Form::of(name, route)?, route.rules()));
        let routes = (config.routes.iter())
            .filter(|(_, route)| route.callback_secret.is_some() || route.callback_form().is_some())
            .map(|(name, route)| Ok((name.clone(), Reloading::new(name, route, build)?)));
        Ok(Self { routes: routes.collect::<Result<_, ConfigError>>()? })
    }
}

fn unsigned(why: &str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, why)
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unsigned(why) => unsigned(why),
            Refusal::Malformed(why) => Self::invalid(why),
            Refusal::Unavailable(why) => Self::new(StatusCode::SERVICE_UNAVAILABLE, why),
        }
    }
}

fn count(route: &str, result: &'static str) {
    counter!("sendproof_callbacks_total", "route" => route.to_owned(), "result" => result).increment(1);
}

/// Take a provider's evidence
///
/// It needs no token. The headers, body and answer given here are those of sendproof's own form, which is signed per
/// Standard Webhooks with the route's `callback_secret`. A route that has a `callback` table, its own or its profile's,
/// takes the provider's headers, query and body in their place, and its 200 is that table's `answer` as plain text.
#[utoipa::path(post, path = "/v1/evidence/{route}", operation_id = "call_back", tag = "callback", security(()),
    params(("route" = String, Path), ("webhook-id" = String, Header), ("webhook-timestamp" = String, Header),
        ("webhook-signature" = String, Header)),
    request_body = Callback, responses((status = 200, description = "Heard, even if doubled or stale", body = Item)))]
pub(super) async fn receive(
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let Some(known) = shared.callbacks.routes.get(&route) else {
        read_body(body, SMALL_BYTES).await?;
        return Err(unsigned(NO_SECRET));
    };
    let (form, rules) = &*known.current();
    let answer = async {
        match form {
            Form::Unheard(missing) => Err(unsigned(missing)),
            Form::Ours(signer) => {
                let body = read_body(body, SMALL_BYTES).await?;
                signer.verify(&headers, &body).map_err(unsigned)?;
                let callback: Callback = serde_json::from_slice(&body).map_err(Problem::invalid)?;
                let item = operations::call_back(&shared.databases, &route, rules, callback).await?;
                count(&route, item.result.as_str());
                Ok(Json(item).into_response())
            }
            Form::Providers(receiver) => {
                let (body, _room) = shared.lasting.callback_room.read_up_to(&route, body, EVENTS_BYTES).await?;
                let request = Request { query: query.as_deref().unwrap_or_default(), headers: &headers, body: &body };
                let events = receiver.receive(&request).await?;
                let effects = operations::hear(&shared.databases, &route, rules, events).await?;
                if effects.is_empty() {
                    count(&route, "ignored");
                }
                effects.into_iter().for_each(|effect| count(&route, effect.map_or("ignored", Effect::as_str)));
                Ok(receiver.answer().to_owned().into_response())
            }
        }
    };
    answer.await.or_else(|problem| {
        count(&route, "error");
        let asks = problem.status == StatusCode::UNAUTHORIZED
            && matches!(form, Form::Providers(receiver) if receiver.wants_basic_credentials());
        Ok((asks.then_some([(header::WWW_AUTHENTICATE, "Basic realm=\"sendproof\"")]), problem).into_response())
    })
}

/// Answer a provider's handshake
///
/// It needs no token, and is for routes whose callbacks have the `hub` signature, as WhatsApp's do.
#[utoipa::path(get, path = "/v1/evidence/{route}", operation_id = "shake_hands", tag = "callback", security(()),
    params(("route" = String, Path), ("hub.mode" = String, Query), ("hub.verify_token" = String, Query),
        ("hub.challenge" = String, Query)),
    responses((status = 200, description = "The challenge", body = String, content_type = "text/plain")))]
pub(super) async fn shake_hands(
    State(shared): State<Arc<Shared>>,
    Segment(route): Segment<String>,
    RawQuery(query): RawQuery,
) -> Result<String, Problem> {
    match shared.callbacks.routes.get(&route).map(Reloading::current).as_deref() {
        Some((Form::Providers(receiver), _)) => Ok(receiver.shake_hands(&query.unwrap_or_default())?),
        Some((Form::Unheard(missing), _)) => Err(unsigned(missing)),
        Some((Form::Ours(_), _)) | None => Err(unsigned("the route has no verify_token")),
    }
}
