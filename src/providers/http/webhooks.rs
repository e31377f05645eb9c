//! The `webhooks` kind. Each endpoint is a provider of its own, made from its row when an attempt is claimed.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::future::BoxFuture;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HOST, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Uri};
use http_body_util::Full;
use rustls::ClientConfig;
use url::{Position, Url};

use super::OUR_AGENT;
use super::headers::{ATTEMPT, IDEMPOTENCY_KEY, is_reserved};
use super::judge::Judge;
use crate::config::{ConfigError, Route, Secret, SecretList};
use crate::decision::{Proof, Time, Verdict};
use crate::endpoints::{Keys, Secrets};
use crate::providers::masking::Mask;
use crate::providers::transport::{Connector, Guard, Reply, Transport, host_header, parse_url};
use crate::providers::{Attempt, Invalid, Message, Outcome, Provider};
use crate::signing::{Signer, USUAL_PREFIX, sign};

const EVENT_TYPE: HeaderName = HeaderName::from_static("sendproof-event-type");
const URL_BYTES: usize = 2048;
const MOST_HEADERS: usize = 20;
const HEADER_BYTES: usize = 8192;
/// A connection is reused for only half a second, so forgetting an origin costs little.
const MOST_ORIGINS: usize = 4096;
const NO_ENDPOINT: &str = "its destination is no endpoint of its tenant; it may have been deleted";

pub(crate) struct Webhooks {
    pub keys: Keys,
    pub disable_after: Duration,
    guard: Guard,
    allows_http: bool,
    content_type: HeaderValue,
    trust: Arc<ClientConfig>,
    judge: Arc<Judge>,
    origins: Mutex<HashMap<String, Arc<Transport>>>,
}

impl Webhooks {
    /// The status by which a receiver says that it wants nothing more.
    pub const GONE: u16 = 410;

    pub fn new(name: &str, route: &Route) -> Result<Self, ConfigError> {
        let at = |key: &'static str| move |problem: anyhow::Error| route.error(name, key, problem);
        let content_type = HeaderValue::try_from(route.content_type.as_deref().unwrap_or("application/json"));
        Ok(Self {
            keys: Keys::new(route.secrets_key.as_ref().map_or(&[], SecretList::secrets)).map_err(at("secrets_key"))?,
            disable_after: route.disable_after(),
            guard: Guard { allowed: route.allow_networks.clone().unwrap_or_default() },
            allows_http: route.allow_http.unwrap_or(false),
            content_type: content_type.context("not a valid header value").map_err(at("content_type"))?,
            trust: crate::tls::client_config(route.ca_file().as_deref()).map_err(at("ca_file"))?,
            judge: Arc::new(Judge::new(route)),
            origins: Mutex::default(),
        })
    }

    /// Refuses what is known to be wrong without a lookup. No error quotes the URL.
    pub fn check_url(&self, text: &str) -> anyhow::Result<Url> {
        let too_long = || format!("is over the limit of {URL_BYTES} bytes");
        ensure!(text.len() <= URL_BYTES, too_long());
        let url = parse_url(text)?;
        ensure!(url.as_str().len() <= URL_BYTES, too_long());
        ensure!(url.scheme() == "https" || self.allows_http, "must start with https://");
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "cannot hold a user or password; put them in an Authorization header, which is stored encrypted"
        );
        let is_private = url.host().is_none_or(|host| self.guard.plainly_forbids(&host));
        ensure!(!is_private, "leads to a private address, and only public ones are allowed");
        url.as_str().parse::<Uri>().ok().context("has a character that must be percent-encoded")?;
        Ok(url)
    }

    pub fn check_headers(given: &BTreeMap<String, String>) -> anyhow::Result<HeaderMap> {
        let bytes: usize = given.iter().map(|(name, value)| name.len() + value.len()).sum();
        ensure!(given.len() <= MOST_HEADERS, "are over the limit of {MOST_HEADERS}");
        ensure!(bytes <= HEADER_BYTES, "are over the limit of {HEADER_BYTES} bytes");
        let mut headers = HeaderMap::new();
        for (name, value) in given {
            let name = HeaderName::try_from(name).ok().context("have a name that is not valid in HTTP")?;
            let is_ours = [USUAL_PREFIX, "sendproof-", "content-"].iter().any(|start| name.as_str().starts_with(start));
            ensure!(!is_ours && !is_reserved(&name), "cannot set {name}");
            let value = HeaderValue::try_from(value).ok().context("have a line break or control character")?;
            ensure!(headers.insert(&name, value).is_none(), "set {name} twice");
        }
        Ok(headers)
    }

    /// The route's settings may have become stricter since the endpoint was stored, so it is checked again.
    pub fn provider_for(&self, url: &str, secrets: &Secrets, now: Time) -> anyhow::Result<Arc<dyn Provider>> {
        let url = self.check_url(url).context("the endpoint's URL")?;
        let mut headers = Self::check_headers(&secrets.headers).context("the endpoint's headers")?;
        headers.insert(HOST, host_header(&url)?);
        headers.insert(CONTENT_TYPE, self.content_type.clone());
        headers.entry(USER_AGENT).or_insert(OUR_AGENT);
        let signers = secrets.signing_at(now).map(|secret| Signer::new(&Secret::literal(secret.clone())));
        Ok(Arc::new(ToEndpoint {
            path: url[Position::BeforePath..].parse()?,
            headers,
            signers: signers.collect::<Result<_, _>>()?,
            hidden: secrets.headers.values().chain(secrets.signing_at(now)).cloned().collect(),
            transport: self.transport(&url)?,
            judge: Arc::clone(&self.judge),
        }))
    }

    fn transport(&self, url: &Url) -> anyhow::Result<Arc<Transport>> {
        let mut origins = self.origins.lock().unwrap_or_else(PoisonError::into_inner);
        let origin = &url[..Position::BeforePath];
        if let Some(known) = origins.get(origin) {
            return Ok(Arc::clone(known));
        }
        if origins.len() >= MOST_ORIGINS {
            origins.clear();
        }
        let transport = Arc::new(Transport::new(Connector::guarded(url, &self.trust, self.guard.clone())?));
        origins.insert(origin.to_owned(), Arc::clone(&transport));
        Ok(transport)
    }
}

/// The route's own provider, which gets the intents that name no endpoint.
impl Provider for Webhooks {
    fn check(&self, _: &Message) -> Result<(), Invalid> {
        Err(Invalid(NO_ENDPOINT.into()))
    }

    fn send(&self, _: Attempt) -> BoxFuture<'_, Outcome> {
        Box::pin(async { Outcome::new(Verdict::NotAccepted(Proof::NotSent)).with_detail(NO_ENDPOINT) })
    }
}

struct ToEndpoint {
    path: Uri,
    headers: HeaderMap,
    signers: Vec<Signer>,
    /// What to mask in a reply.
    hidden: Vec<String>,
    transport: Arc<Transport>,
    judge: Arc<Judge>,
}

impl ToEndpoint {
    fn request(&self, attempt: &Attempt) -> Request<Full<bytes::Bytes>> {
        let Message { id, operation, payload, .. } = attempt.message();
        let (id, mut request) = (id.to_string(), Request::new(Full::new(payload.clone())));
        *request.method_mut() = http::Method::POST;
        *request.uri_mut() = self.path.clone();
        let headers = request.headers_mut();
        headers.clone_from(&self.headers);
        for (name, text) in [(IDEMPOTENCY_KEY, Some(&id)), (EVENT_TYPE, operation.as_ref())] {
            headers.extend(text.and_then(|text| HeaderValue::try_from(text).ok()).map(|value| (Some(name), value)));
        }
        headers.insert(ATTEMPT, attempt.number().into());
        headers.insert(CONTENT_LENGTH, payload.len().into());
        sign(&self.signers, &id, payload, headers);
        request
    }

    fn outcome(&self, reply: &Reply) -> Outcome {
        let mut outcome = self.judge.outcome(reply);
        // A receiver's 404 or 400 is mostly a bad deployment, which its owner will mend.
        if outcome.verdict == Verdict::NotAccepted(Proof::Rejected) && reply.status != Webhooks::GONE {
            outcome.verdict = Verdict::NotAccepted(Proof::Deferred { retry_after: None });
        }
        if !matches!(outcome.verdict, Verdict::Accepted { .. }) {
            let mut mask = Mask::default();
            self.hidden.iter().for_each(|secret| mask.add_header(secret));
            outcome.excerpt = mask.excerpt(&reply.body, reply.complete);
        }
        outcome
    }
}

impl Provider for ToEndpoint {
    fn check(&self, _: &Message) -> Result<(), Invalid> {
        Ok(())
    }

    fn send(&self, attempt: Attempt) -> BoxFuture<'_, Outcome> {
        Box::pin(async move {
            let exchange = self.transport.exchange(self.request(&attempt), attempt.deadline()).await;
            exchange.map_or_else(Outcome::from, |reply| self.outcome(&reply))
        })
    }
}
