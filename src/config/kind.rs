//! The kinds of route, and which keys each takes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{expected_one_of, profile};
use crate::decision::{Rate, Rules};

/// Behind an alias, or serde would try to borrow it from the file.
type KindName = &'static str;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) enum Kind {
    #[default]
    Http,
    Telegram,
    Slack,
    Smtp,
    Amqp,
    Webhooks,
    /// One that a profile describes.
    Hosted(KindName),
    /// One that a program which embeds sendproof may have added.
    Other(String),
}

impl Kind {
    pub const BUILT_IN: [Self; 6] = [Self::Http, Self::Telegram, Self::Slack, Self::Smtp, Self::Amqp, Self::Webhooks];

    /// The kind of a route that names a profile's file.
    pub const OWN_PROFILE: &str = "profile";

    /// What to say of a kind that is neither built in nor one of `added`.
    pub fn unknown(written: &str, added: &[&str]) -> String {
        let built_in = Self::BUILT_IN;
        let hosted = profile::BUILT_IN.iter().map(|(kind, _)| *kind);
        let known: Vec<_> = built_in.iter().map(Self::as_str).chain(hosted).chain(added.iter().copied()).collect();
        expected_one_of(written, &known)
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Http => "http",
            Self::Telegram => "telegram",
            Self::Slack => "slack",
            Self::Smtp => "smtp",
            Self::Amqp => "amqp",
            Self::Webhooks => "webhooks",
            Self::Hosted(name) => name,
            Self::Other(name) => name,
        }
    }

    /// The keys that it takes beyond those of every route. A `!` marks one that it requires.
    fn keys(&self) -> &'static str {
        match self {
            Self::Http => {
                "url! method headers content_type receipt id_placeholder signing_secrets replay_within statuses proxy ca_file \
                 auth client_cert client_key operations replies keep callback verify_token topic_arn"
            }
            Self::Telegram | Self::Slack => "token! api_url payload_format statuses proxy ca_file",
            Self::Smtp => "url! from! senders tls password auth ca_file",
            Self::Amqp => "url! exchange password headers content_type replay_within ca_file",
            Self::Webhooks => "secrets_key! allow_networks allow_http disable_after portal content_type ca_file",
            // All that any profile can take. `Route::profile_keys` has those of one.
            Self::Hosted(_) => {
                "profile options account_sid phone_number_id api_version message_stream region configuration_set queue_url"
            }
            Self::Other(_) => "url options replay_within",
        }
    }

    /// The keys that it takes beyond those of every route, each with whether it is required.
    pub(super) fn own_keys(&self) -> Vec<(String, bool)> {
        self.keys().split(' ').map(|key| (key.trim_end_matches('!').to_owned(), key.ends_with('!'))).collect()
    }

    /// The first key that is missing from `own_keys` or belongs to another kind, and which of the two it is.
    pub(super) fn misfit(own_keys: &[(String, bool)], is_set: impl Fn(&str) -> bool) -> Option<(String, &'static str)> {
        let mut all = Self::BUILT_IN.iter().chain(&[Self::Hosted(Self::OWN_PROFILE)]).flat_map(Self::own_keys);
        if let Some((key, _)) = all.find(|(key, _)| is_set(key) && own_keys.iter().all(|(own, _)| own != key)) {
            return Some((key, "the route's kind does not take this key"));
        }
        own_keys
            .iter()
            .find(|(key, is_required)| *is_required && !is_set(key))
            .map(|(key, _)| (key.clone(), "is required"))
    }

    /// For the route, and for each destination: the limits that the providers publish.
    pub(super) fn default_rates(&self) -> (Option<Rate>, Option<Rate>) {
        match self {
            Self::Telegram => (Some(Rate::per_second(30)), Some(Rate::per_second(1))),
            Self::Slack => (None, Some(Rate::per_second(1))),
            _ => (None, None),
        }
    }

    /// RFC 5321 asks a client to wait ten minutes for the reply to the final dot.
    pub(super) fn default_timeout(&self) -> Duration {
        match self {
            Self::Smtp => Duration::from_mins(10),
            Self::Webhooks => super::webhooks::TIMEOUT,
            _ => Rules::default().timeout,
        }
    }
}

impl From<String> for Kind {
    fn from(name: String) -> Self {
        Self::BUILT_IN.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(&name)).unwrap_or(Self::Other(name))
    }
}

impl From<Kind> for String {
    fn from(kind: Kind) -> Self {
        kind.as_str().to_owned()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Method {
    #[default]
    Post,
    Put,
    Patch,
    Delete,
    Get,
}

/// What a chat message's payload is: plain text, or an object of that API's own fields.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PayloadFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MailTls {
    #[default]
    Required,
    Off,
}
