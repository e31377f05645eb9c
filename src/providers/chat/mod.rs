//! The `telegram` and `slack` kinds: one JSON request a message, answered by JSON with an `ok` in it.

mod api;
mod payload;
mod read_back;
mod slack;
mod telegram;

use std::marker::PhantomData;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::time::Instant;

use super::transport::Reply;
use super::{Attempt, Invalid, Message, Outcome, Provider, Reloading, replies};
use crate::config::{ConfigError, PayloadFormat, Route};
use crate::decision::{Doubt, Proof, Verdict};
use api::{Access, Api};
use payload::Fields;
pub(super) use read_back::ReadBack;
pub(super) use slack::Slack;
pub(super) use telegram::Telegram;

/// What differs from one chat service to the next.
pub(super) trait Service: Send + Sync + 'static {
    const API_URL: &str;
    const SEND: &str;
    /// A JSON pointer into a reply that says `ok`.
    const RECEIPT: &str;

    /// `root` is the path of `api_url`, with no slash at its end.
    fn access(root: &str, token: &str) -> anyhow::Result<Access>;

    fn compose(message: &Message, format: PayloadFormat) -> Result<Fields, Invalid>;

    /// The service's allow-list of refusals. `body` is null unless it says `ok: false`.
    fn refusal(status: u16, body: &Value) -> Option<Refusal>;

    /// The wait that a reply asks for in its body.
    fn retry_after(_body: &Value) -> Option<Duration> {
        None
    }

    /// Our own copy of the reply's error code, which is thus safe to log.
    fn known_error(_body: &Value) -> Option<&'static str> {
        None
    }
}

pub(super) enum Refusal {
    ForNow,
    ForGood,
}

pub(super) struct Chat<S> {
    api: Reloading<Api>,
    service: PhantomData<S>,
}

impl<S: Service> Chat<S> {
    pub(super) fn new(name: &str, route: &Route) -> Result<Self, ConfigError> {
        Ok(Self { api: Reloading::new(name, route, Api::build::<S>)?, service: PhantomData })
    }

    fn outcome(&self, api: &Api, reply: &Reply) -> Outcome {
        let body = api::json(reply);
        let mut outcome = Outcome::new(self.verdict(reply, &body));
        outcome.http_status = Some(reply.status);
        if !matches!(outcome.verdict, Verdict::Accepted { .. }) {
            outcome.detail = Some(api::describe::<S>(reply, &body));
            outcome.excerpt = api.mask.excerpt(&reply.body, reply.complete);
        }
        outcome
    }

    /// Unlike a webhook's, a 2xx proves nothing by itself: the body has the answer.
    fn verdict(&self, reply: &Reply, body: &Value) -> Verdict {
        let (status, overrides) = (reply.status, &self.api.route().statuses);
        let (ok, is_2xx) = (body["ok"].as_bool(), (200..300).contains(&status));
        let is_declared_accepted = overrides.acknowledged.contains(&status) && !(is_2xx && ok == Some(false));
        if (is_2xx && ok == Some(true)) || is_declared_accepted {
            return Verdict::Accepted { receipt: replies::receipt(&reply.body, S::RECEIPT) };
        }
        let refusal = match ok {
            Some(true) => None,
            _ if overrides.retry.contains(&status) => Some(Refusal::ForNow),
            _ if overrides.rejected.contains(&status) => Some(Refusal::ForGood),
            Some(false) => S::refusal(status, body),
            None => S::refusal(status, &Value::Null),
        };
        match refusal {
            Some(Refusal::ForNow) => {
                let asked = S::retry_after(body).max(replies::retry_after(&reply.headers));
                let retry_after = asked.map(|wait| wait.min(replies::LONGEST_RETRY_AFTER));
                Verdict::NotAccepted(Proof::Deferred { retry_after })
            }
            Some(Refusal::ForGood) => Verdict::NotAccepted(Proof::Rejected),
            None => Verdict::Unknown(Doubt::AmbiguousReply),
        }
    }
}

impl<S: Service> Provider for Chat<S> {
    fn check(&self, message: &Message) -> Result<(), Invalid> {
        S::compose(message, self.api.route().payload_format).map(drop)
    }

    fn send(&self, attempt: Attempt) -> BoxFuture<'_, Outcome> {
        Box::pin(async move {
            let fields = match S::compose(attempt.message(), self.api.route().payload_format) {
                Ok(fields) => fields,
                Err(Invalid(problem)) => {
                    return Outcome::new(Verdict::NotAccepted(Proof::NotSent)).with_detail(problem);
                }
            };
            let api = self.api.current();
            let exchange = api.post(S::SEND, fields, attempt.deadline()).await;
            exchange.map_or_else(Outcome::from, |reply| self.outcome(&api, &reply))
        })
    }

    fn reach(&self, deadline: Instant) -> Option<BoxFuture<'_, Result<(), String>>> {
        Some(Box::pin(async move { self.api.current().transport.connect(deadline).await.map(drop) }))
    }
}
