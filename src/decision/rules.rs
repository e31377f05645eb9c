//! The settings of a route that decisions go by. Processes register them in the database.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Rate, State, codes};

/// Everything about a route that is neither a secret nor particular to its kind.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rules {
    /// A hash of all the route's settings, secrets aside.
    pub version: String,
    pub kind: String,
    /// A hash of where requests go. Evidence from one endpoint says nothing of another.
    pub endpoint: i64,
    pub timeout: Duration,
    pub concurrency: u32,
    pub max_attempts: u32,
    pub backoff: Backoff,
    pub replay_within: Option<Duration>,
    pub abandon_after: Option<Duration>,
    pub lookup: Option<LookupTimes>,
    pub require: Vec<Field>,
    pub allow: Option<Vec<Allow>>,
    /// What `allow` takes for the operation of an intent that names none.
    pub default_operation: Option<String>,
    pub repeats: Option<Repeats>,
    pub notify: Option<Notify>,
    pub flow: Flow,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            version: String::new(),
            kind: String::new(),
            endpoint: 0,
            timeout: Duration::from_secs(30),
            concurrency: 64,
            max_attempts: 10,
            backoff: Backoff::default(),
            replay_within: None,
            abandon_after: None,
            lookup: None,
            require: Vec::new(),
            allow: None,
            default_operation: None,
            repeats: None,
            notify: None,
            flow: Flow::default(),
        }
    }
}

impl Rules {
    pub fn has_policy(&self) -> bool {
        !self.require.is_empty() || self.allow.is_some() || self.repeats.is_some()
    }

    /// Whether claims must take turns across the fleet, even when no gate has anything to remember.
    pub fn claims_in_turn(&self) -> bool {
        self.repeats.is_some() || self.has_approvals() || self.flow.is_metered()
    }

    pub fn has_approvals(&self) -> bool {
        self.allow.iter().flatten().any(|rule| rule.approval)
    }
}

/// The limits that `scheduler::Gates` keeps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Flow {
    pub rate: Option<Rate>,
    pub destination_rate: Option<Rate>,
    pub breaker: Option<Breaker>,
    /// The share of recent attempts in doubt that opens the route's breaker. None where doubt settles itself.
    pub doubt_share: Option<f64>,
    pub max_unresolved: Option<u32>,
    /// Whether its destinations are customers' endpoints. Each may have its own rate, and the route has no breaker.
    pub has_endpoints: bool,
}

impl Flow {
    /// Whether every claim depends on the claims before it, across the fleet.
    pub fn is_metered(&self) -> bool {
        self.rate.is_some() || self.destination_rate.is_some() || self.max_unresolved.is_some() || self.has_endpoints
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Breaker {
    pub after: u32,
    #[serde(with = "humantime_serde")]
    pub cooldown: Duration,
}

codes! {
    /// What a route can require of an intent.
    pub(crate) enum Field {
        Key = "key",
        SenderEvidence = "sender_evidence",
        Sender = "sender",
    }
}

/// One row of the route matrix. In its globs, `*` is any text and `?` any one character.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Allow {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    pub approval: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Backoff {
    #[serde(with = "humantime_serde")]
    pub initial: Duration,
    #[serde(with = "humantime_serde")]
    pub max: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self { initial: Duration::from_secs(1), max: Duration::from_secs(600) }
    }
}

/// When a provider's "not accepted" can be believed, and how often to ask.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct LookupTimes {
    pub settle: Duration,
    pub every: Duration,
    pub within: Duration,
    /// For the whole fleet.
    pub rate: Rate,
    /// Whether acknowledged intents are asked about too.
    pub confirm: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Repeats {
    #[serde(with = "humantime_serde")]
    pub within: Duration,
    #[serde(default)]
    pub then: OnRepeat,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OnRepeat {
    #[default]
    Hold,
    Suppress,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Notify {
    pub route: String,
    #[serde(default)]
    pub on: Vec<State>,
}
