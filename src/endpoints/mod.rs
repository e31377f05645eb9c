//! A customer's endpoint, and how its secrets are kept.

mod sealing;

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
pub(crate) use sealing::Keys;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::decision::{Rate, Rules, Time, codes};

codes! {
    #[derive(ToSchema)]
    pub(crate) enum Health {
        Healthy = "healthy",
        Failing = "failing",
        Disabled = "disabled",
    }
}

codes! {
    #[derive(ToSchema)]
    pub(crate) enum DisabledReason {
        Requested = "requested",
        Gone = "gone",
        Failing = "failing",
    }
}

/// It has no `Debug`, since a URL may hold a token.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct Endpoint {
    pub id: Uuid,
    pub route: String,
    pub tenant: String,
    pub url: String,
    pub description: Option<String>,
    pub event_types: Vec<String>,
    #[schema(value_type = Option<String>)]
    pub rate: Option<Rate>,
    #[serde(with = "humantime_serde")]
    #[schema(value_type = Option<String>)]
    pub deduplicates_for: Option<Duration>,
    /// Who set `deduplicates_for`.
    pub declared_by: Option<String>,
    /// Their values are never shown.
    pub header_names: Vec<String>,
    pub health: Health,
    /// The first failed attempt since its last success.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub failing_since: Option<Time>,
    pub disabled_reason: Option<DisabledReason>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Time,
    /// Present if the configuration has `[databases]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// What an attempt records as its endpoint.
    #[serde(skip)]
    pub target: i64,
    #[serde(skip)]
    pub sealed: Vec<u8>,
}

/// What is stored encrypted.
#[derive(Serialize, Deserialize)]
pub(crate) struct Secrets {
    pub current: String,
    /// Earlier secrets, each with the time until which it also signs.
    earlier: Vec<(String, Time)>,
    pub headers: BTreeMap<String, String>,
}

/// Each adds a signature to every request.
pub(crate) const MOST_EARLIER_SECRETS: usize = 4;

impl Secrets {
    pub fn fresh() -> Self {
        Self { current: new_secret(), earlier: Vec::new(), headers: BTreeMap::new() }
    }

    /// No earlier secret signs beyond the overlap, so a rotation with none ends them all. Says whether there was room.
    pub fn rotate(&mut self, now: Time, overlap: Duration) -> bool {
        self.earlier.push((std::mem::replace(&mut self.current, new_secret()), now + overlap));
        self.earlier.retain_mut(|(_, until)| {
            *until = (*until).min(now + overlap);
            *until > now
        });
        self.earlier.len() <= MOST_EARLIER_SECRETS
    }

    pub fn signing_at(&self, now: Time) -> impl Iterator<Item = &String> {
        let earlier = self.earlier.iter().filter(move |(_, until)| *until > now);
        std::iter::once(&self.current).chain(earlier.map(|(secret, _)| secret))
    }
}

fn new_secret() -> String {
    format!("whsec_{}", STANDARD.encode(sealing::random::<32>()))
}

impl Endpoint {
    /// It subscribes to everything, and still needs a URL and secrets.
    pub fn blank(route: &str, tenant: String, now: Time) -> Self {
        Self {
            id: Uuid::new_v4(),
            route: route.to_owned(),
            tenant,
            url: String::new(),
            description: None,
            event_types: vec!["*".into()],
            rate: None,
            deduplicates_for: None,
            declared_by: None,
            header_names: Vec::new(),
            health: Health::Healthy,
            failing_since: None,
            disabled_reason: None,
            created_at: now,
            updated_at: now,
            database: None,
            target: 0,
            sealed: Vec::new(),
        }
    }

    /// The route's rules, as they hold for this endpoint.
    pub fn rules(&self, of_route: &Rules) -> Rules {
        Rules { endpoint: self.target, replay_within: self.deduplicates_for, ..of_route.clone() }
    }

    /// Binds the secrets to this endpoint, so that they cannot be copied to another's row.
    fn purpose(&self) -> String {
        format!("endpoint\n{}\n{}\n{}", self.id, self.route, self.tenant)
    }

    pub fn secrets(&self, keys: &Keys) -> Option<Secrets> {
        keys.open(&self.purpose(), &self.sealed)
    }

    pub fn set_secrets(&mut self, keys: &Keys, secrets: &Secrets) {
        self.sealed = keys.seal(&self.purpose(), secrets);
        self.header_names = secrets.headers.keys().cloned().collect();
    }
}
