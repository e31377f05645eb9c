//! The settings that only the `webhooks` kind has.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Secret, limits};
use crate::decision::Backoff;

pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
/// Each endpoint that hangs holds a slot until its time-out, and a thousand of them must leave room for the rest.
pub(super) const CONCURRENCY: u32 = 2000;
/// Together, these retry a refusal for about a day.
pub(super) const MAX_ATTEMPTS: u32 = 16;
pub(super) const BACKOFF: Backoff = Backoff { initial: Duration::from_secs(5), max: Duration::from_hours(6) };
pub(super) const ABANDON_AFTER: Duration = Duration::from_hours(30 * 24);
pub(super) const DISABLE_AFTER: Duration = Duration::from_hours(5 * 24);

/// `secrets_key`: one key, or several during a rotation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = r#"expected a string, { env = "NAME" }, { file = "path" } or a list of those"#)]
pub(crate) enum SecretList {
    One(Secret),
    Several(Vec<Secret>),
}

impl SecretList {
    pub fn secrets(&self) -> &[Secret] {
        match self {
            Self::One(secret) => std::slice::from_ref(secret),
            Self::Several(secrets) => secrets,
        }
    }

    pub(super) fn secrets_mut(&mut self) -> &mut [Secret] {
        match self {
            Self::One(secret) => std::slice::from_mut(secret),
            Self::Several(secrets) => secrets,
        }
    }
}

/// How the portal looks, and who may show it in a frame.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Portal {
    pub name: Option<String>,
    #[serde(alias = "color")]
    pub colour: Option<Colour>,
    pub frame_origins: Vec<String>,
}

impl Portal {
    pub(super) fn validate(&self) -> Result<(), String> {
        let is_origin = |text: &String| {
            let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/.-[]".contains(&byte));
            let origin = url::Url::parse(text).map(|url| url.origin().ascii_serialization());
            is_plain && origin.is_ok_and(|origin| origin.eq_ignore_ascii_case(text.trim_end_matches('/')))
        };
        limits::require(self.name.as_ref().is_none_or(|name| name.len() <= 100), || "`name` is over 100 bytes")?;
        limits::require(
            self.frame_origins.iter().all(is_origin),
            || "each of `frame_origins` must be like https://app.example.com, with no path or wildcard",
        )
    }
}

/// Red, green and blue.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Colour(pub [u8; 3]);

impl TryFrom<String> for Colour {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = text.strip_prefix('#').and_then(|digits| hex::decode(digits).ok()?.try_into().ok());
        bytes.map(Self).ok_or("expected a colour such as \"#0f766e\"")
    }
}
