//! What a route or a profile says about its provider's replies.

use std::collections::{BTreeMap, BTreeSet};

use http::HeaderName;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use wildmatch::WildMatch;

use super::limits;
use crate::decision::codes;

/// What this provider means by HTTP statuses, where the standard table does not fit it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Statuses {
    #[serde(deserialize_with = "status_list")]
    pub acknowledged: BTreeSet<u16>,
    #[serde(deserialize_with = "status_list")]
    pub retry: BTreeSet<u16>,
    #[serde(deserialize_with = "status_list")]
    pub rejected: BTreeSet<u16>,
    #[serde(deserialize_with = "status_list", skip_serializing_if = "BTreeSet::is_empty")]
    pub unresolved: BTreeSet<u16>,
    #[serde(deserialize_with = "status_list", skip_serializing_if = "BTreeSet::is_empty")]
    pub account: BTreeSet<u16>,
}

impl Statuses {
    pub fn lists(&self, status: u16) -> bool {
        [&self.acknowledged, &self.retry, &self.rejected, &self.unresolved, &self.account]
            .iter()
            .any(|list| list.contains(&status))
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        let refusals = || self.retry.iter().chain(&self.rejected).chain(&self.account);
        for status in refusals().chain(&self.acknowledged).chain(&self.unresolved) {
            limits::require((200..600).contains(status), || "a status must be from 200 to 599")?;
            limits::require(seen.insert(status), || format!("{status} stands in more than one list"))?;
        }
        let refuses_success = refusals().any(|&status| status < 300);
        limits::require(!refuses_success, || "a 2xx status is never proof of a refusal")
    }
}

fn status_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<u16>, D::Error> {
    let written = toml::Value::deserialize(deserializer)?;
    let items = written.as_array().map_or(std::slice::from_ref(&written), Vec::as_slice);
    let advice = items.iter().find_map(|item| class_advice(item.as_str()?));
    let problem = advice.unwrap_or("expected a list of statuses, each a number without quotes, such as [429, 503]");
    written.try_into().map_err(|_| de::Error::custom(problem))
}

/// For a class such as `5xx`, or a range such as `500-599`.
pub(super) fn class_advice(text: &str) -> Option<&'static str> {
    let text = text.trim();
    let is_class = (3..=11).contains(&text.len())
        && text.chars().all(|letter| letter.is_ascii_digit() || "xX*-–.= ".contains(letter))
        && text.parse::<u64>().is_err();
    match text.chars().next().filter(|_| is_class)? {
        '5' => Some(
            "list each status as a number, such as [503]. A whole class is not proof: a 500, 502 or 504 can come after \
             the provider accepted, and a retry would then take effect twice. A 5xx that is not listed is unresolved",
        ),
        '2'..='4' => Some("list each status as a number, such as [409, 422]: those of one class mean different things"),
        _ => None,
    }
}

codes! {
    /// The same words as the lists of [`Statuses`].
    pub(crate) enum ReplyVerdict {
        Acknowledged = "acknowledged",
        Retry = "retry",
        Rejected = "rejected",
        Unresolved = "unresolved",
        Account = "account",
    }
}

impl ReplyVerdict {
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Retry | Self::Rejected | Self::Account)
    }
}

/// One entry of `replies`. It applies where all that it names matches.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplyRule {
    /// With none, every status below 500.
    #[serde(default, deserialize_with = "status_list")]
    pub status: BTreeSet<u16>,
    /// By JSON pointer.
    #[serde(default)]
    pub body: BTreeMap<String, Patterns>,
    #[serde(default, alias = "headers")]
    pub header: BTreeMap<String, Patterns>,
    pub verdict: ReplyVerdict,
    /// JSON pointers to the wait that the reply asks for, in seconds or in milliseconds.
    pub retry_after: Option<String>,
    pub retry_after_ms: Option<String>,
}

impl ReplyRule {
    pub(super) fn validate_all(rules: &[Self]) -> Result<(), String> {
        (1..)
            .zip(rules)
            .try_for_each(|(number, rule)| rule.validate().map_err(|problem| format!("rule {number}: {problem}")))
    }

    fn validate(&self) -> Result<(), String> {
        use limits::require;

        let names_nothing = self.status.is_empty() && self.body.is_empty() && self.header.is_empty();
        require(!names_nothing, || "it needs a `status`, a `body` or a `header`")?;
        require(self.status.iter().all(|status| (200..600).contains(status)), || "a status must be from 200 to 599")?;
        let refuses_success = self.verdict.is_refusal() && self.status.iter().any(|&status| status < 300);
        require(
            !refuses_success || !self.body.is_empty(),
            || "only a rule that reads the `body` can make a 2xx a refusal",
        )?;
        require(
            self.header.keys().all(|name| HeaderName::try_from(name).is_ok()),
            || "`header` has a name that is not valid",
        )?;
        let mut pointers = self.body.keys().chain(&self.retry_after).chain(&self.retry_after_ms);
        pointers.try_for_each(|pointer| limits::pointer(pointer).map_err(|problem| format!("`{pointer}` {problem}")))
    }
}

/// Globs, any of which may match. A number or a boolean stands for its text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Patterns(Vec<String>);

impl Patterns {
    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| WildMatch::new(pattern).matches(text))
    }
}

impl TryFrom<Value> for Patterns {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let items = if let Value::Array(items) = value { items } else { vec![value] };
        let patterns: Option<Vec<_>> = items.iter().map(scalar_text).collect();
        patterns
            .filter(|patterns| !patterns.is_empty())
            .map(Self)
            .ok_or("expected a list of strings, numbers or booleans")
    }
}

/// A string as it is, and a number or a boolean as JSON writes it.
pub(crate) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Where an accepting reply has the provider's own id.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = r#"expected a JSON pointer, such as "/id", or { header = "NAME" }"#)]
pub(crate) enum Receipt {
    Pointer(String),
    Header { header: String },
}

impl Receipt {
    pub(super) fn validate(&self) -> Result<(), String> {
        match self {
            Self::Pointer(pointer) => limits::pointer(pointer),
            Self::Header { header } => {
                limits::require(HeaderName::try_from(header).is_ok(), || "not a valid header name")
            }
        }
    }
}
