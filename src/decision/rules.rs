//! The settings of a route that decisions go by. Processes register them in the database.

use std::time::Duration;

use serde::{Deserialize, Serialize};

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
        }
    }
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
