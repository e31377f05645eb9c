//! Calls to a chat service's methods, with all that follows from a route's secrets worked out once.

use std::sync::atomic::AtomicBool;

use anyhow::{Context, ensure};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request};
use http_body_util::Full;
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::{Fields, Service};
use crate::config::{ConfigError, Route, Secret};
use crate::providers::http::{OUR_AGENT, connector};
use crate::providers::masking::Mask;
use crate::providers::transport::{Failure, Reply, Transport, basic_auth, host_header, parse_url};

/// Where a service wants its token.
pub(in crate::providers) struct Access {
    /// The path up to a method's name. It may hold the token.
    pub prefix: String,
    pub authorization: Option<HeaderValue>,
}

pub(super) struct Api {
    prefix: String,
    headers: HeaderMap,
    pub mask: Mask,
    /// The service has refused this token, and accepted nothing since.
    pub token_is_dead: AtomicBool,
    pub transport: Transport,
}

impl Api {
    pub fn build<S: Service>(name: &str, route: &Route) -> Result<Self, ConfigError> {
        let at = |key: &'static str| move |problem: anyhow::Error| route.error(name, key, problem);
        let url = base_url(route.api_url.as_ref(), S::API_URL).map_err(at("api_url"))?;
        let mut mask = Mask::default();
        mask.add_url(&url);
        let Access { prefix, authorization } = access::<S>(route, &url, &mut mask).map_err(at("token"))?;

        let mut headers = HeaderMap::new();
        headers.insert(HOST, host_header(&url).map_err(at("api_url"))?);
        headers.insert(USER_AGENT, OUR_AGENT);
        headers.extend(authorization.map(|value| (AUTHORIZATION, value)));
        let transport = Transport::new(connector(name, route, "api_url", &url)?);
        Ok(Self { prefix, headers, mask, token_is_dead: false.into(), transport })
    }

    pub async fn post(&self, method: &str, fields: Fields, deadline: Instant) -> Result<Reply, Failure> {
        let mut request = self.request(method, Value::Object(fields).to_string().into())?;
        *request.method_mut() = Method::POST;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json; charset=utf-8"));
        self.transport.exchange(request, deadline).await
    }

    pub async fn get(&self, method: &str, query: &[(&str, &str)], deadline: Instant) -> Result<Reply, Failure> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        self.transport.exchange(self.request(&format!("{method}?{query}"), Bytes::new())?, deadline).await
    }

    fn request(&self, target: &str, body: Bytes) -> Result<Request<Full<Bytes>>, Failure> {
        let uri = format!("{}{target}", self.prefix).parse();
        let mut request = Request::new(Full::new(body));
        *request.uri_mut() = uri.map_err(|_| Failure::NotSent("the request's URL is not valid".to_owned()))?;
        *request.headers_mut() = self.headers.clone();
        Ok(request)
    }
}

fn base_url(configured: Option<&Secret>, usual: &str) -> anyhow::Result<Url> {
    let configured = configured.map(Secret::read).transpose()?;
    let url = parse_url(configured.as_ref().map_or(usual, |text| text.expose_secret()))?;
    ensure!(url.query().is_none() && basic_auth(&url).is_none(), "must have no query, user or password");
    Ok(url)
}

fn access<S: Service>(route: &Route, url: &Url, mask: &mut Mask) -> anyhow::Result<Access> {
    let token = route.token.as_ref().context("is required")?.read()?;
    let token = token.expose_secret().trim();
    ensure!(!token.is_empty(), "is empty");
    mask.add(token);
    // A Telegram token is the bot's public number, a colon, and the secret.
    mask.add(token.rsplit(':').next().unwrap_or_default());
    S::access(url.path().trim_end_matches('/'), token)
}

/// Null if the body is no JSON, or only part of it came.
pub(super) fn json(reply: &Reply) -> Value {
    serde_json::from_slice(&reply.body).unwrap_or_default()
}

/// A few words on a reply, none of them taken from it.
pub(super) fn describe<S: Service>(reply: &Reply, body: &Value) -> String {
    match S::known_error(body) {
        Some(error) => format!("HTTP {}, {error}", reply.status),
        None if !reply.complete => format!("HTTP {}, cut short", reply.status),
        None => format!("HTTP {}", reply.status),
    }
}
