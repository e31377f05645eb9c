//! One HTTP request for each attempt. The `http` kind and every profile run on this, and differ in their [`Composer`].

mod connecting;
mod endpoint;
mod headers;
pub(super) mod judge;
mod lookup;
mod plain;
mod template;
mod webhooks;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::CONTENT_LENGTH;
use http::{HeaderName, HeaderValue, Request, Uri};
use http_body_util::Full;
use tokio::time::Instant;
use uuid::Uuid;

use super::transport::{Failure, Reply};
use super::{Attempt, Invalid, Message, Outcome, Provider};
use crate::config::{ConfigError, Method, Route};
use crate::decision::{Proof, Verdict};
use crate::signing::sign;
pub(super) use connecting::{connector, side_connector};
use endpoint::Endpoint;
pub(super) use endpoint::OUR_AGENT;
use judge::Judge;
pub(super) use lookup::HttpLookup;
use plain::Plain;
pub(crate) use webhooks::Webhooks;

/// What differs from one request of a route to the next.
pub(super) struct Call {
    pub method: Method,
    pub uri: Uri,
    pub headers: Vec<(HeaderName, HeaderValue)>,
    pub body: Bytes,
}

/// Turns messages into calls.
pub(super) trait Composer: Send + Sync + 'static {
    const PASSES_HOST_HEADERS: bool;

    fn check(&self, message: &Message) -> Result<(), Invalid>;

    /// `id` is the message's, as text.
    fn compose(&self, message: &Message, id: &str) -> Result<Call, Invalid>;

    /// A call that tries the credential and has no effect.
    fn credential_call(&self) -> Option<Result<Call, Invalid>> {
        None
    }

    /// Says what is wrong, by the reply to that call.
    fn judge_credential(&self, _reply: &Reply) -> Result<(), String> {
        Ok(())
    }
}

pub(super) struct Http<C> {
    endpoint: Endpoint,
    composer: C,
    judge: Judge,
}

impl Http<Plain> {
    pub(super) fn new(name: &str, route: &Route) -> Result<Self, ConfigError> {
        let endpoint = Endpoint::build(name, route, "url")?;
        Ok(Self { composer: Plain::new(name, route, &endpoint)?, endpoint, judge: Judge::new(route) })
    }
}

impl<C: Composer> Http<C> {
    /// For a route with `api_url`. `composer` gets that URL's path, with no slash at its end.
    pub(super) fn with_composer(
        name: &str,
        route: &Route,
        composer: impl FnOnce(&str) -> Result<C, ConfigError>,
    ) -> Result<Self, ConfigError> {
        let endpoint = Endpoint::build(name, route, "api_url")?;
        if endpoint.url.query().is_some() {
            return Err(route.error(name, "api_url", "cannot have a query"));
        }
        Ok(Self { composer: composer(endpoint.url.path().trim_end_matches('/'))?, endpoint, judge: Judge::new(route) })
    }

    fn request_for(&self, attempt: &Attempt) -> Result<Request<Bytes>, Invalid> {
        let message = attempt.message();
        let mut buffer = Uuid::encode_buffer();
        let id: &str = message.id.hyphenated().encode_lower(&mut buffer);
        let mut request = self.request(self.composer.compose(message, id)?, id)?;
        if attempt.number() != 1 {
            request.headers_mut().insert(headers::ATTEMPT, attempt.number().into());
        }
        let mut spellings = self.endpoint.spellings.clone();
        if C::PASSES_HOST_HEADERS {
            headers::add_from_host(request.headers_mut(), &mut spellings, &message.headers)?;
        }
        spellings.apply_to(&mut request);
        Ok(request)
    }

    fn request(&self, call: Call, id: &str) -> Result<Request<Bytes>, Invalid> {
        let mut headers = self.endpoint.headers.clone();
        headers
            .insert(headers::IDEMPOTENCY_KEY, HeaderValue::from_str(id).map_err(|error| Invalid(error.to_string()))?);
        for (name, value) in call.headers {
            headers.insert(name, value);
        }
        if call.body.is_empty() && call.method != Method::Get {
            // hyper would leave it out, and some servers then answer 411.
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
        }
        sign(&self.endpoint.signers, id, &call.body, &mut headers);
        let mut request = Request::new(call.body);
        *request.method_mut() = method(call.method);
        *request.uri_mut() = call.uri;
        *request.headers_mut() = headers;
        Ok(request)
    }

    async fn exchange(&self, mut request: Request<Bytes>, deadline: Instant) -> Result<Reply, Failure> {
        let Endpoint { credential, transport, .. } = &self.endpoint;
        let Some(credential) = credential else { return transport.exchange(request.map(Full::new), deadline).await };
        let sent_at = Instant::now();
        credential.apply(&mut request).await.map_err(Failure::NotSent)?;
        let reply = transport.exchange(request.map(Full::new), deadline).await?;
        credential.answered(reply.status, sent_at);
        Ok(reply)
    }

    fn outcome(&self, reply: &Reply) -> Outcome {
        let mut outcome = self.judge.outcome(reply);
        if !matches!(outcome.verdict, Verdict::Accepted { .. }) {
            let mut mask = self.endpoint.mask.clone();
            if let Some(credential) = &self.endpoint.credential {
                credential.add_secrets(&mut mask);
            }
            outcome.excerpt = mask.excerpt(&reply.body, reply.complete);
        }
        outcome
    }
}

impl<C: Composer> Provider for Http<C> {
    fn check(&self, message: &Message) -> Result<(), Invalid> {
        self.composer.check(message)
    }

    fn send(&self, attempt: Attempt) -> BoxFuture<'_, Outcome> {
        Box::pin(async move {
            match self.request_for(&attempt) {
                Ok(request) => self
                    .exchange(request, attempt.deadline())
                    .await
                    .map_or_else(Outcome::from, |reply| self.outcome(&reply)),
                Err(Invalid(problem)) => Outcome::new(Verdict::NotAccepted(Proof::NotSent)).with_detail(problem),
            }
        })
    }

    fn prepare(&self) -> Option<BoxFuture<'_, Result<(), String>>> {
        self.endpoint.credential.as_ref()?.prepare()
    }

    fn reach(&self, deadline: Instant) -> Option<BoxFuture<'_, Result<(), String>>> {
        Some(Box::pin(async move { self.endpoint.transport.connect(deadline).await.map(drop) }))
    }

    fn try_credential(&self, deadline: Instant) -> Option<BoxFuture<'_, Result<(), String>>> {
        let call = self.composer.credential_call()?;
        Some(Box::pin(async move {
            let request =
                call.and_then(|call| self.request(call, &Uuid::new_v4().to_string())).map_err(|invalid| invalid.0)?;
            match self.exchange(request, deadline).await {
                Ok(reply) => self.composer.judge_credential(&reply),
                Err(Failure::NotSent(cause) | Failure::Unknown(_, cause)) => Err(cause),
            }
        }))
    }
}

/// The intent's own word is not quoted, since it goes on the record.
pub(super) fn no_such_operation<'a>(listed: impl Iterator<Item = &'a String>) -> Invalid {
    match listed.map(String::as_str).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => Invalid("it names an `operation`, and the route has none".into()),
        listed => Invalid(format!("its `operation` must be one of the route's: {listed}")),
    }
}

pub(super) fn method(method: Method) -> http::Method {
    match method {
        Method::Post => http::Method::POST,
        Method::Put => http::Method::PUT,
        Method::Patch => http::Method::PATCH,
        Method::Delete => http::Method::DELETE,
        Method::Get => http::Method::GET,
    }
}
