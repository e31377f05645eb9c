//! One `[routes.NAME]` table.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::source::Source;
use super::switch::Switch;
use super::{
    Auth, CallbackForm, ConfigError, Kind, Lookup, MailTls, Method, PayloadFormat, Portal, Profile, Receipt, ReplyRule,
    RequestLine, Secret, SecretList, Statuses, limits, webhooks,
};
use crate::decision::{Allow, Backoff, Breaker, Field, Flow, Notify, Rate, Repeats, Rules, State};

/// The keys of every kind in one flat struct, since serde's tagged enums lose line numbers.
///
/// A new key enters the version by itself. An optional one does so only where it is set.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Route {
    pub kind: Kind,
    #[serde(with = "humantime_serde")]
    timeout: Option<Duration>,
    concurrency: Option<u32>,
    max_attempts: Option<u32>,
    backoff: Backoff,

    pub url: Option<Secret>,
    pub method: Method,
    pub headers: BTreeMap<String, Secret>,
    pub content_type: Option<String>,
    pub receipt: Option<Receipt>,
    pub operations: Option<BTreeMap<String, RequestLine>>,
    pub replies: Option<Vec<ReplyRule>>,
    /// Names and JSON pointers.
    pub keep: Option<BTreeMap<String, String>>,
    pub id_placeholder: Option<String>,
    pub signing_secrets: Vec<Secret>,
    pub proxy: Option<Secret>,
    /// As written, so that the version does not depend on where the file stands.
    ca_file: Option<PathBuf>,
    pub auth: Option<Auth>,
    pub client_cert: Option<Secret>,
    pub client_key: Option<Secret>,
    pub statuses: Statuses,
    pub token: Option<Secret>,
    pub api_url: Option<Secret>,
    pub payload_format: PayloadFormat,
    pub from: Option<String>,
    /// The further senders that a mail's `from` may pick.
    pub senders: Option<Vec<String>>,
    pub tls: MailTls,
    pub password: Option<Secret>,
    pub exchange: String,
    pub options: BTreeMap<String, Secret>,

    #[serde(rename = "profile")]
    pub(super) profile_file: Option<PathBuf>,
    #[serde(skip)]
    pub profile: Option<Arc<Profile>>,
    pub(super) account_sid: Option<String>,
    pub(super) phone_number_id: Option<String>,
    pub(super) api_version: Option<String>,
    pub(super) message_stream: Option<String>,
    pub(super) region: Option<String>,
    pub(super) configuration_set: Option<String>,
    pub(super) queue_url: Option<String>,

    pub secrets_key: Option<SecretList>,
    pub allow_networks: Option<Vec<ipnet::IpNet>>,
    pub allow_http: Option<bool>,
    #[serde(with = "humantime_serde")]
    disable_after: Option<Duration>,
    #[serde(skip_serializing)]
    pub portal: Portal,

    pub lookup: Option<Lookup>,
    pub callback_secret: Option<Secret>,
    callback: Option<CallbackForm>,
    pub verify_token: Option<Secret>,
    pub topic_arn: Option<String>,
    /// Where providers reach this route's callbacks, if `api.public_url` is set.
    #[serde(skip)]
    pub callback_url: Option<String>,
    #[serde(serialize_with = "Switch::serialize_bare")]
    replay_within: Option<Switch<humantime_serde::Serde<Duration>>>,
    #[serde(with = "humantime_serde")]
    abandon_after: Option<Duration>,

    require: Option<Vec<Field>>,
    allow: Option<Vec<Allow>>,
    repeats: Option<Repeats>,
    notify: Option<Notify>,

    rate: Option<Switch<Rate>>,
    destination_rate: Option<Switch<Rate>>,
    breaker: Option<Switch<BreakerSettings>>,
    max_unresolved: Option<u32>,
    #[serde(skip)]
    source: Arc<Source>,
}

/// Ten of fifty. Chance alone seldom does that to a provider that loses one reply in a hundred.
const DOUBT_SHARE: f64 = 0.2;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BreakerSettings {
    after: u32,
    #[serde(with = "humantime_serde")]
    cooldown: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    share: Option<f64>,
}

impl Default for BreakerSettings {
    fn default() -> Self {
        Self { after: 10, cooldown: Duration::from_secs(10), share: None }
    }
}

/// Every secret of a route, through `iter` and `values` or their `_mut` forms.
macro_rules! secrets {
    ($route:expr, $iter:ident, $values:ident, $secrets:ident) => {
        ($route.url.$iter().chain($route.proxy.$iter()).chain($route.token.$iter()).chain($route.api_url.$iter()))
            .chain($route.password.$iter().chain($route.callback_secret.$iter()).chain($route.signing_secrets.$iter()))
            .chain($route.client_cert.$iter().chain($route.client_key.$iter()).chain($route.verify_token.$iter()))
            .chain($route.auth.$iter().flat_map(Auth::$secrets))
            .chain($route.secrets_key.$iter().flat_map(SecretList::$secrets))
            .chain($route.headers.$values().chain($route.options.$values()))
            .chain($route.lookup.$iter().flat_map(|lookup| lookup.url.$iter().chain(lookup.headers.$values())))
    };
}

impl Route {
    /// Reads the URL, where this process can, for the endpoint. The version goes by its reference alone.
    pub(crate) fn rules(&self) -> Rules {
        let url = self.url.as_ref().or(self.api_url.as_ref());
        let place = |text: Option<&str>| url.map(|url| text.map_or_else(|| url.reference(), without_credentials));
        let read = url.and_then(|url| url.read().ok());
        let address = place(read.as_ref().map(ExposeSecret::expose_secret));
        let mut endpoint = vec![json!(self.kind), json!(self.method), json!(self.exchange), json!(address)];
        endpoint.extend(self.operations.as_ref().map(|operations| json!(operations)));
        endpoint.extend(self.profile_address());
        let mut settings = json!(self);
        if let Some(keys) = settings.as_object_mut() {
            keys.retain(|_, value| !value.is_null());
            keys.extend(self.profile.as_ref().map(|profile| ("profile".to_owned(), profile.text.as_str().into())));
        }
        let lookup_url =
            self.lookup.as_ref().and_then(|lookup| lookup.url.as_ref()?.as_literal()).map(without_credentials);
        let (usual, profile) = (Rules::default(), self.profile.as_ref());
        Rules {
            version: hex::encode(hash(&json!([settings, place(url.and_then(Secret::as_literal)), lookup_url]))),
            kind: self.kind.as_str().to_owned(),
            endpoint: i64::from_be_bytes(hash(&endpoint.into())),
            timeout: self.timeout.unwrap_or(self.kind.default_timeout()),
            concurrency: self
                .concurrency
                .or(profile.and_then(|profile| profile.concurrency))
                .unwrap_or(usual.concurrency),
            max_attempts: self
                .max_attempts
                .or(profile.and_then(|profile| profile.max_attempts))
                .unwrap_or(usual.max_attempts),
            backoff: self.backoff,
            replay_within: self.replay_within(),
            abandon_after: self.abandon_after,
            lookup: self.lookup.as_ref().map(Lookup::times),
            require: self.require.clone().unwrap_or_default(),
            allow: self.allow.clone(),
            default_operation: match self.kind {
                Kind::Telegram | Kind::Slack => Some("send".to_owned()),
                _ => profile.and_then(|profile| profile.default_operation.clone()),
            },
            repeats: self.repeats,
            notify: self.notify.clone(),
            flow: self.flow(),
        }
    }

    fn flow(&self) -> Flow {
        let (rate, destination_rate) = self.profile_rates().unwrap_or(self.kind.default_rates());
        let has_endpoints = self.kind == Kind::Webhooks;
        let settles_itself = self.lookup.is_some() || self.hears_callbacks() || self.replay_within().is_some();
        Flow {
            rate: Switch::or(self.rate, rate),
            destination_rate: Switch::or(self.destination_rate, destination_rate),
            breaker: self.breaker().map(|BreakerSettings { after, cooldown, .. }| Breaker { after, cooldown }),
            doubt_share: self
                .breaker()
                .filter(|_| !settles_itself && !has_endpoints)
                .map(|breaker| breaker.share.unwrap_or(DOUBT_SHARE)),
            max_unresolved: self.max_unresolved,
            has_endpoints,
        }
    }

    pub(super) fn replay_within(&self) -> Option<Duration> {
        Switch::or(self.replay_within, self.profile_replay_within().map(Into::into)).map(|within| within.into_inner())
    }

    pub(crate) fn disable_after(&self) -> Duration {
        self.disable_after.unwrap_or(webhooks::DISABLE_AFTER)
    }

    fn breaker(&self) -> Option<BreakerSettings> {
        Switch::or(self.breaker, Some(BreakerSettings::default()))
    }

    pub(crate) fn callback_form(&self) -> Option<&CallbackForm> {
        self.callback.as_ref().or_else(|| self.profile.as_ref()?.callback.as_ref())
    }

    pub(crate) fn ca_file(&self) -> Option<PathBuf> {
        self.ca_file.as_ref().map(|path| self.source.folder().join(path))
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &Secret> {
        secrets!(self, iter, values, secrets)
    }

    /// A copy whose secrets keep their present values, so that all that is built from it agrees.
    pub(crate) fn frozen(&self) -> Self {
        let mut copy = self.clone();
        secrets!(copy, iter_mut, values_mut, secrets_mut).for_each(Secret::freeze);
        copy
    }

    /// An error that points at `key` of this route, which is called `name`.
    pub(crate) fn error(&self, name: &str, key: &str, problem: impl Display) -> ConfigError {
        self.source.error(&format!("routes.{name}.{key}"), format!("{problem:#}"))
    }

    pub(crate) fn unknown_kind(&self, name: &str, added_kinds: &[&str]) -> ConfigError {
        self.error(name, "kind", Kind::unknown(self.kind.as_str(), &[&[Kind::OWN_PROFILE], added_kinds].concat()))
    }

    /// The first key that its kind requires and it lacks, or that belongs to another kind.
    pub(super) fn misfit(&self, name: &str) -> Option<(String, &'static str)> {
        let own_keys = self.profile.as_ref().map_or_else(|| self.kind.own_keys(), |profile| self.profile_keys(profile));
        Kind::misfit(&own_keys, |key| self.source.has(&format!("routes.{name}.{key}")))
    }

    pub(super) fn anchor(&mut self, name: &str, source: &Arc<Source>) {
        self.source = Arc::clone(source);
        self.client_cert.iter_mut().chain(&mut self.client_key).for_each(Secret::take_as_path_unless_pem);
        secrets!(self, iter_mut, values_mut, secrets_mut).for_each(|secret| secret.anchor(source.folder()));
        if self.kind == Kind::Slack {
            self.lookup.get_or_insert_default();
        }
        if self.kind == Kind::Webhooks {
            self.take_webhook_defaults(name);
        }
    }

    fn take_webhook_defaults(&mut self, name: &str) {
        self.concurrency.get_or_insert(webhooks::CONCURRENCY);
        self.max_attempts.get_or_insert(webhooks::MAX_ATTEMPTS);
        self.abandon_after.get_or_insert(webhooks::ABANDON_AFTER);
        if !self.source.has(&format!("routes.{name}.backoff.max")) {
            self.backoff.max = webhooks::BACKOFF.max;
        }
        if !self.source.has(&format!("routes.{name}.backoff.initial")) {
            self.backoff.initial = webhooks::BACKOFF.initial.min(self.backoff.max);
        }
    }

    /// Checks all that needs no secret. The provider checks the rest when it is built.
    pub(super) fn validate(&self, name: &str) -> Result<(), ConfigError> {
        use limits::{WINDOW, count, duration, require};

        limits::name(name).map_err(|problem| self.source.error(&format!("routes.{name}"), problem))?;
        if let Some((key, problem)) = self.misfit(name) {
            return Err(self.error(name, &key, problem));
        }
        if let Some(profile) = &self.profile {
            self.validate_with_profile(name, profile)?;
        }
        if let Some(Err((key, problem))) = self.callback.as_ref().map(CallbackForm::validate) {
            return Err(self.error(name, &format!("callback.{key}"), problem));
        }
        let (Backoff { initial, max }, timeout) = (self.backoff, self.timeout.unwrap_or(self.kind.default_timeout()));
        let breaker = self.breaker().unwrap_or_default();
        let checks = [
            ("timeout", duration(timeout, limits::TIMEOUT)),
            ("concurrency", self.concurrency.map_or(Ok(()), |most| count(most, limits::CONCURRENCY))),
            ("max_attempts", self.max_attempts.map_or(Ok(()), |most| count(most, limits::MAX_ATTEMPTS))),
            ("backoff.initial", duration(initial, limits::BACKOFF)),
            ("backoff.max", duration(max, limits::BACKOFF)),
            ("backoff", require(initial <= max, || "`initial` (1s by default) must not exceed `max` (10m by default)")),
            ("receipt", self.receipt.as_ref().map_or(Ok(()), Receipt::validate)),
            ("replies", self.replies.as_deref().map_or(Ok(()), ReplyRule::validate_all)),
            ("keep", self.keep.iter().flat_map(BTreeMap::values).try_for_each(|pointer| limits::pointer(pointer))),
            ("operations", self.operations.iter().flat_map(BTreeMap::keys).try_for_each(|name| limits::name(name))),
            ("id_placeholder", require(self.id_placeholder.as_deref() != Some(""), || "must not be empty")),
            ("auth", self.auth.as_ref().map_or(Ok(()), Auth::validate)),
            (
                "client_key",
                require(self.client_cert.is_some() == self.client_key.is_some(), || "goes together with `client_cert`"),
            ),
            ("statuses", self.statuses.validate()),
            ("breaker.after", count(breaker.after, limits::THRESHOLD)),
            ("breaker.cooldown", duration(breaker.cooldown, limits::TIMEOUT)),
            (
                "breaker.share",
                require(
                    breaker.share.is_none_or(|share| share > 0.0 && share <= 1.0),
                    || "must be above 0, and at most 1",
                ),
            ),
            ("max_unresolved", self.max_unresolved.map_or(Ok(()), |cap| count(cap, limits::THRESHOLD))),
            ("replay_within", self.replay_within().map_or(Ok(()), |window| duration(window, WINDOW))),
            ("abandon_after", self.abandon_after.map_or(Ok(()), |wait| duration(wait, WINDOW))),
            ("disable_after", duration(self.disable_after(), WINDOW)),
            ("portal", self.portal.validate()),
            (
                "lookup",
                require(
                    self.kind != Kind::Webhooks || self.lookup.is_none(),
                    || "the route's kind does not take this key",
                ),
            ),
            ("repeats.within", self.repeats.map_or(Ok(()), |repeats| duration(repeats.within, WINDOW))),
            ("notify.route", self.notify.as_ref().map_or(Ok(()), |notify| limits::name(&notify.route))),
            (
                "notify.on",
                require(
                    self.notify.as_ref().is_none_or(|notify| names_steps(notify, &self.kind)),
                    || "must list states other than `queued`",
                ),
            ),
        ];
        let mut checks = checks.into_iter().chain(self.lookup.iter().flat_map(|lookup| lookup.checks(&self.kind)));
        checks.try_for_each(|(key, check)| check.map_err(|problem| self.error(name, key, problem)))
    }
}

/// `queued` is no step of the history, so nothing could be told of it.
fn names_steps(notify: &Notify, kind: &Kind) -> bool {
    // A `webhooks` route also tells of disabled endpoints, and may tell of nothing else.
    (!notify.on.is_empty() || *kind == Kind::Webhooks) && !notify.on.contains(&State::Queued)
}

fn without_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}

fn hash(value: &Value) -> [u8; 8] {
    let sum = digest(&SHA256, value.to_string().as_bytes());
    std::array::from_fn(|index| sum.as_ref()[index])
}
