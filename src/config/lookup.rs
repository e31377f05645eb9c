//! A route's `lookup` table.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Kind, Secret, limits};
use crate::decision::{LookupTimes, Rate, Status};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lookup {
    /// Only a `slack` route, which reads its channel back, can do without.
    pub url: Option<Secret>,
    pub headers: BTreeMap<String, Secret>,
    #[serde(with = "humantime_serde")]
    settle: Duration,
    #[serde(with = "humantime_serde")]
    every: Duration,
    #[serde(with = "humantime_serde")]
    within: Duration,
    rate: Option<Rate>,
    /// Whether to ask about acknowledged intents too.
    confirm: Option<bool>,
    pub status: String,
    pub receipt: String,
    /// The provider's own words for each status. With none, they are ours.
    pub statuses: BTreeMap<Status, Vec<String>>,
}

impl Default for Lookup {
    fn default() -> Self {
        Self {
            url: None,
            headers: BTreeMap::new(),
            settle: Duration::from_mins(1),
            every: Duration::from_secs(30),
            within: Duration::from_hours(24),
            rate: None,
            confirm: None,
            status: "/status".into(),
            receipt: "/receipt".into(),
            statuses: BTreeMap::new(),
        }
    }
}

impl Lookup {
    pub(super) fn times(&self) -> LookupTimes {
        // Slack allows about fifty readings of history a minute.
        let usual =
            if self.url.is_some() { Rate::per_second(100) } else { Rate { count: 30, per: Duration::from_mins(1) } };
        let Self { settle, every, within, .. } = *self;
        LookupTimes {
            settle,
            every,
            within,
            rate: self.rate.unwrap_or(usual),
            confirm: self.confirm.unwrap_or(self.url.is_some()),
        }
    }

    pub(super) fn checks(&self, kind: &Kind) -> [(&'static str, Result<(), String>); 7] {
        use limits::{WINDOW, duration, pointer, require};

        let mut seen = BTreeSet::new();
        let is_clear = self.statuses.values().flatten().all(|word| seen.insert(word.to_lowercase()));
        [
            ("lookup.url", require(self.url.is_some() || *kind == Kind::Slack, || "is required")),
            ("lookup.settle", duration(self.settle, Duration::ZERO..=*WINDOW.end())),
            ("lookup.every", duration(self.every, WINDOW)),
            ("lookup.within", duration(self.within, WINDOW)),
            ("lookup.status", pointer(&self.status)),
            ("lookup.receipt", pointer(&self.receipt)),
            ("lookup.statuses", require(is_clear, || "a word stands in more than one list")),
        ]
    }
}
