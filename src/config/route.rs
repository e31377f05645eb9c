//! One `[routes.NAME]` table.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::source::Source;
use super::{ConfigError, Secret, limits};
use crate::decision::{Allow, Backoff, Field, Notify, Repeats, Rules, State};

/// The keys of every kind in one flat struct, since serde's tagged enums lose line numbers.
///
/// A new key enters the version by itself. An optional one does so only where it is set.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Route {
    pub kind: Kind,
    pub url: Option<Secret>,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub concurrency: u32,
    pub max_attempts: u32,
    pub backoff: Backoff,
    pub method: Method,
    pub headers: BTreeMap<String, Secret>,
    pub content_type: Option<String>,
    pub receipt: Option<String>,
    pub id_placeholder: Option<String>,
    pub proxy: Option<Secret>,
    /// As written, so that the version does not depend on where the file stands.
    ca_file: Option<PathBuf>,
    pub statuses: Statuses,
    require: Option<Vec<Field>>,
    allow: Option<Vec<Allow>>,
    repeats: Option<Repeats>,
    notify: Option<Notify>,
    #[serde(skip)]
    source: Arc<Source>,
}

impl Default for Route {
    fn default() -> Self {
        let Rules { timeout, concurrency, max_attempts, backoff, .. } = Rules::default();
        Self {
            kind: Kind::default(),
            url: None,
            timeout,
            concurrency,
            max_attempts,
            backoff,
            method: Method::default(),
            headers: BTreeMap::new(),
            content_type: None,
            receipt: None,
            id_placeholder: None,
            proxy: None,
            ca_file: None,
            statuses: Statuses::default(),
            require: None,
            allow: None,
            repeats: None,
            notify: None,
            source: Arc::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    #[default]
    Http,
}

impl Kind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Http => "http",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Method {
    #[default]
    #[serde(alias = "post")]
    Post,
    #[serde(alias = "put")]
    Put,
    #[serde(alias = "patch")]
    Patch,
    #[serde(alias = "delete")]
    Delete,
    #[serde(alias = "get")]
    Get,
}

/// What this provider means by HTTP statuses, where the standard table does not fit it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Statuses {
    pub acknowledged: BTreeSet<u16>,
    pub retry: BTreeSet<u16>,
    pub rejected: BTreeSet<u16>,
}

impl Route {
    pub(crate) fn rules(&self) -> Rules {
        let endpoint = hash(&json!([self.kind, self.method, self.url.as_ref().map(endpoint_of)]));
        let mut settings = json!(self);
        if let Some(keys) = settings.as_object_mut() {
            keys.retain(|_, value| !value.is_null());
        }
        Rules {
            version: hex::encode(hash(&json!([settings, endpoint]))),
            kind: self.kind.as_str().to_owned(),
            endpoint: i64::from_be_bytes(endpoint),
            timeout: self.timeout,
            concurrency: self.concurrency,
            max_attempts: self.max_attempts,
            backoff: self.backoff,
            require: self.require.clone().unwrap_or_default(),
            allow: self.allow.clone(),
            repeats: self.repeats,
            notify: self.notify.clone(),
            ..Rules::default()
        }
    }

    pub(crate) fn ca_file(&self) -> Option<PathBuf> {
        self.ca_file.as_ref().map(|path| self.source.folder().join(path))
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.url.iter().chain(&self.proxy).chain(self.headers.values())
    }

    /// An error that points at `key` of this route, which is called `name`.
    pub(crate) fn error(&self, name: &str, key: &str, problem: impl Display) -> ConfigError {
        self.source.error(&format!("routes.{name}.{key}"), format!("{problem:#}"))
    }

    pub(super) fn anchor(&mut self, source: &Arc<Source>) {
        self.source = Arc::clone(source);
        for secret in self.url.iter_mut().chain(&mut self.proxy).chain(self.headers.values_mut()) {
            secret.anchor(source.folder());
        }
    }

    /// Checks all that needs no secret. The provider checks the rest when it is built.
    pub(super) fn validate(&self, name: &str) -> Result<(), ConfigError> {
        use limits::{count, duration, require};

        limits::name(name).map_err(|problem| self.source.error(&format!("routes.{name}"), problem))?;
        let Backoff { initial, max } = self.backoff;
        let is_pointer = self.receipt.as_ref().is_none_or(|pointer| pointer.is_empty() || pointer.starts_with('/'));
        let checks = [
            ("url", require(self.url.is_some(), || "is required")),
            ("timeout", duration(self.timeout, limits::TIMEOUT)),
            ("concurrency", count(self.concurrency, limits::CONCURRENCY)),
            ("max_attempts", count(self.max_attempts, limits::MAX_ATTEMPTS)),
            ("backoff.initial", duration(initial, limits::BACKOFF)),
            ("backoff.max", duration(max, limits::BACKOFF)),
            ("backoff", require(initial <= max, || "`initial` (1s by default) must not exceed `max` (10m by default)")),
            ("receipt", require(is_pointer, || "must be a JSON pointer, such as \"/id\"")),
            ("id_placeholder", require(self.id_placeholder.as_deref() != Some(""), || "must not be empty")),
            ("statuses", self.statuses.validate()),
            ("repeats.within", self.repeats.map_or(Ok(()), |repeats| duration(repeats.within, limits::WINDOW))),
            ("notify.route", self.notify.as_ref().map_or(Ok(()), |notify| limits::name(&notify.route))),
            (
                "notify.on",
                require(self.notify.as_ref().is_none_or(names_steps), || "must list states other than `queued`"),
            ),
        ];
        checks.into_iter().try_for_each(|(key, check)| check.map_err(|problem| self.error(name, key, problem)))
    }
}

impl Statuses {
    fn validate(&self) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        for status in self.acknowledged.iter().chain(&self.retry).chain(&self.rejected) {
            limits::require((200..600).contains(status), || "a status must be from 200 to 599")?;
            limits::require(seen.insert(status), || format!("{status} stands in more than one list"))?;
        }
        let refuses_success = self.retry.union(&self.rejected).any(|&status| status < 300);
        limits::require(!refuses_success, || "a 2xx status is never proof of a refusal")
    }
}

/// `queued` is no step of the history, so nothing could be told of it.
fn names_steps(notify: &Notify) -> bool {
    !notify.on.is_empty() && !notify.on.contains(&State::Queued)
}

/// A literal URL without its credentials, or else the name of its variable or file.
fn endpoint_of(url: &Secret) -> String {
    let Some(literal) = url.as_literal() else { return url.reference() };
    let (scheme, rest) = literal.split_once("://").unwrap_or(("", literal));
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}

fn hash(value: &Value) -> [u8; 8] {
    let sum = digest(&SHA256, value.to_string().as_bytes());
    std::array::from_fn(|index| sum.as_ref()[index])
}
