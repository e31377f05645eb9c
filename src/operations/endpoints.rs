//! Managing the endpoints of one route.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Databases, Failure};
use crate::decision::{Rate, Time};
use crate::endpoints::{DisabledReason, Endpoint, Health, MOST_EARLIER_SECRETS, Secrets};
use crate::providers::Webhooks;
use crate::store::{EndpointFilter, Store};

/// Publishing stores an intent for each, in the host's transaction.
pub(crate) const MOST_ENDPOINTS: i64 = 100;
const MOST_EVENT_TYPES: usize = 100;
const DESCRIPTION_BYTES: usize = 200;
const DEDUPLICATION: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(366 * 24);
pub(crate) const USUAL_OVERLAP: Duration = Duration::from_hours(24);
const LONGEST_OVERLAP: Duration = Duration::from_hours(30 * 24);

/// The endpoints that someone may manage: a route's, or only one tenant's. Any other is treated as missing.
pub(crate) struct Endpoints {
    pub databases: Databases,
    pub route: String,
    pub webhooks: Arc<Webhooks>,
    pub tenant: Option<String>,
}

/// A field that is left out stays as it is, and null clears it.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EndpointSettings {
    /// Required for a new endpoint, unless the token has one. It cannot be changed.
    pub tenant: Option<String>,
    /// Required for a new endpoint.
    pub url: Option<String>,
    #[serde(deserialize_with = "given")]
    pub description: Option<Option<String>>,
    /// Patterns, in which `*` is any text. All events by default.
    pub event_types: Option<Vec<String>>,
    /// They take the place of all that it had.
    pub headers: Option<BTreeMap<String, String>>,
    #[serde(deserialize_with = "given")]
    #[schema(example = "10/s")]
    pub rate: Option<Option<String>>,
    /// Its owner's declaration that it drops a repeated `webhook-id` for this long. Doubt is then replayed.
    #[serde(deserialize_with = "given")]
    #[schema(example = "24h")]
    pub deduplicates_for: Option<Option<String>>,
    pub enabled: Option<bool>,
    /// Where a new endpoint is stored, if there are several.
    pub database: Option<String>,
}

/// Tells a null from a field that is left out.
fn given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

#[derive(Serialize, ToSchema)]
pub(crate) struct WithSecret {
    #[serde(flatten)]
    pub endpoint: Endpoint,
    /// What its receiver verifies requests with.
    pub secret: String,
}

fn invalid(field: &str, why: impl std::fmt::Display) -> Failure {
    Failure::Invalid(format!("`{field}` {why:#}"))
}

pub(super) fn check_tenant(tenant: &str) -> Result<(), Failure> {
    let fits = (1..=512).contains(&tenant.len()) && !tenant.contains('\0');
    if fits { Ok(()) } else { Err(invalid("tenant", "is required, as text of at most 512 bytes")) }
}

impl Databases {
    /// In the order of their ids, from behind `after`.
    pub(super) async fn list_endpoints(
        &self,
        filter: &EndpointFilter,
        after: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<Endpoint>, Failure> {
        let ask = |store: Store| {
            let filter = filter.clone();
            async move { Ok(store.list_endpoints(&filter, after, limit).await?) }
        };
        let pages = self.gather(ask, |pages| filter.id.is_some() && pages.iter().any(|page| !page.is_empty())).await?;
        let mut endpoints: Vec<_> = pages.into_iter().flatten().collect();
        endpoints.sort_by_key(|endpoint| endpoint.id);
        endpoints.truncate(usize::try_from(limit).unwrap_or(usize::MAX));
        Ok(endpoints)
    }
}

impl Endpoints {
    pub(super) fn store_of(&self, endpoint: &Endpoint) -> Result<Store, Failure> {
        self.databases.named(endpoint.database.as_deref())?.only().cloned()
    }

    /// The tenant that is meant, where one is named or this is limited to one.
    pub(super) fn tenant(&self, named: Option<String>) -> Result<Option<String>, Failure> {
        super::caller::own_or_named("tenant", &self.tenant, named)
    }

    pub async fn list(
        &self,
        tenant: Option<String>,
        health: Option<Health>,
        after: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<Endpoint>, Failure> {
        let filter = EndpointFilter { route: self.route.clone(), id: None, tenant: self.tenant(tenant)?, health };
        self.databases.list_endpoints(&filter, after, limit).await
    }

    pub async fn count_doubts(&self, endpoints: &[Endpoint]) -> Result<HashMap<Uuid, i64>, Failure> {
        let ids: Vec<_> = endpoints.iter().map(|endpoint| endpoint.id).collect();
        Ok(self.databases.only()?.count_doubts_by_endpoint(&self.route, &ids).await?)
    }

    pub async fn get(&self, id: Uuid) -> Result<Endpoint, Failure> {
        let filter =
            EndpointFilter { route: self.route.clone(), id: Some(id), tenant: self.tenant.clone(), health: None };
        self.databases.list_endpoints(&filter, None, 1).await?.pop().ok_or(Failure::NoEndpoint(id))
    }

    pub async fn with_secret(&self, id: Uuid) -> Result<WithSecret, Failure> {
        let endpoint = self.get(id).await?;
        Ok(WithSecret { secret: self.open(&endpoint)?.current, endpoint })
    }

    fn open(&self, endpoint: &Endpoint) -> Result<Secrets, Failure> {
        let why = "the endpoint's secrets were encrypted under a key that the route's secrets_key no longer lists";
        endpoint.secrets(&self.webhooks.keys).ok_or_else(|| Failure::Refused(why.into()))
    }

    pub async fn create(&self, mut settings: EndpointSettings) -> Result<WithSecret, Failure> {
        let tenant = self.tenant(settings.tenant.take())?.unwrap_or_default();
        check_tenant(&tenant)?;
        settings.url.as_ref().ok_or_else(|| invalid("url", "is required"))?;
        let store = self.databases.named(settings.database.as_deref())?.only()?.clone();
        let transaction = store.begin().await?;
        let mut endpoint = Endpoint { database: store.name(), ..Endpoint::blank(&self.route, tenant, transaction.now) };
        let mut secrets = Secrets::fresh();
        let stored = async {
            self.apply(settings, &mut endpoint, &mut secrets)?;
            if transaction.lock_and_count_endpoints(&self.route, &endpoint.tenant).await? >= MOST_ENDPOINTS {
                return Err(Failure::Refused(format!("a tenant has at most {MOST_ENDPOINTS} endpoints on a route")));
            }
            endpoint.set_secrets(&self.webhooks.keys, &secrets);
            Ok(transaction.put_endpoint(&mut endpoint).await?)
        };
        let stored = stored.await;
        transaction.commit_if_ok(stored).await?;
        Ok(WithSecret { endpoint, secret: secrets.current })
    }

    pub async fn change(&self, id: Uuid, settings: EndpointSettings) -> Result<Endpoint, Failure> {
        if settings.tenant.is_some() {
            return Err(invalid("tenant", "cannot be changed"));
        }
        if settings.database.is_some() {
            return Err(invalid("database", "cannot be changed"));
        }
        let changed = self.edit(id, |endpoint, secrets| self.apply(settings, endpoint, secrets)).await?;
        // The change may be the cure for an open breaker.
        self.store_of(&changed.endpoint)?.probe_endpoint(&changed.endpoint).await?;
        Ok(changed.endpoint)
    }

    /// The old secret also signs for `overlap`.
    pub async fn rotate(&self, id: Uuid, overlap: Duration) -> Result<WithSecret, Failure> {
        if overlap > LONGEST_OVERLAP {
            return Err(invalid("overlap", "is over the limit of 30 days"));
        }
        let too_many =
            || format!("at most {MOST_EARLIER_SECRETS} earlier secrets can sign; wait, or rotate with no overlap");
        self.edit(id, |endpoint, secrets| {
            if secrets.rotate(endpoint.updated_at, overlap) { Ok(()) } else { Err(Failure::Refused(too_many())) }
        })
        .await
    }

    /// Its intents that still wait then fail.
    pub async fn delete(&self, id: Uuid) -> Result<(), Failure> {
        let endpoint = self.get(id).await?;
        let store = self.store_of(&endpoint)?;
        store.delete_endpoint(id).await?;
        Ok(store.probe_endpoint(&endpoint).await?)
    }

    /// Encrypts every endpoint under the first key. Gives how many that changed, and how many no key opens.
    pub async fn reseal(&self) -> Result<(usize, usize), Failure> {
        let (mut resealed, mut unreadable, mut after) = (0, 0, None);
        loop {
            let page = self.list(None, None, after, 1000).await?;
            let Some(last) = page.last() else { return Ok((resealed, unreadable)) };
            after = Some(last.id);
            for endpoint in page.iter().filter(|endpoint| !endpoint.sealed.starts_with(self.webhooks.keys.names()[0])) {
                match self.edit(endpoint.id, |_, _| Ok(())).await {
                    Ok(_) => resealed += 1,
                    Err(Failure::Refused(_)) => unreadable += 1,
                    Err(Failure::NoEndpoint(_)) => {}
                    Err(other) => return Err(other),
                }
            }
        }
    }

    async fn edit(
        &self,
        id: Uuid,
        change: impl FnOnce(&mut Endpoint, &mut Secrets) -> Result<(), Failure>,
    ) -> Result<WithSecret, Failure> {
        let store = self.store_of(&self.get(id).await?)?;
        let transaction = store.begin().await?;
        let edited = async {
            let mut endpoint = transaction.lock_endpoint(id).await?.ok_or(Failure::NoEndpoint(id))?;
            let mut secrets = self.open(&endpoint)?;
            endpoint.updated_at = transaction.now;
            endpoint.database = store.name();
            change(&mut endpoint, &mut secrets)?;
            endpoint.set_secrets(&self.webhooks.keys, &secrets);
            transaction.put_endpoint(&mut endpoint).await?;
            Ok(WithSecret { endpoint, secret: secrets.current })
        };
        let edited = edited.await;
        transaction.commit_if_ok(edited).await
    }

    fn apply(&self, new: EndpointSettings, endpoint: &mut Endpoint, secrets: &mut Secrets) -> Result<(), Failure> {
        if let Some(text) = new.url {
            let url = self.webhooks.check_url(&text).map_err(|why| Failure::Invalid(format!("`url`: {why:#}")))?;
            if url.as_str() != endpoint.url {
                endpoint.url = url.into();
                endpoint.failing_since = None;
            }
        }
        if let Some(text) = new.description {
            if text.as_ref().is_some_and(|text| text.len() > DESCRIPTION_BYTES || text.contains(char::is_control)) {
                return Err(invalid("description", format!("must be one line of at most {DESCRIPTION_BYTES} bytes")));
            }
            endpoint.description = text;
        }
        if let Some(patterns) = new.event_types {
            check_event_types(&patterns)?;
            endpoint.event_types = patterns;
        }
        if let Some(headers) = new.headers {
            Webhooks::check_headers(&headers).map_err(|why| invalid("headers", why))?;
            secrets.headers = headers;
        }
        if let Some(rate) = new.rate {
            let rate = rate.map(Rate::try_from).transpose();
            endpoint.rate = rate.map_err(|why| Failure::Invalid(format!("`rate`: {why}")))?;
        }
        if let Some(text) = new.deduplicates_for {
            endpoint.deduplicates_for = text.as_deref().map(deduplication_window).transpose()?;
        }
        match new.enabled {
            Some(true) if endpoint.disabled_reason.take().is_some() => endpoint.failing_since = None,
            Some(false) => _ = endpoint.disabled_reason.get_or_insert(DisabledReason::Requested),
            _ => {}
        }
        endpoint.health = health_of(endpoint.disabled_reason, endpoint.failing_since);
        Ok(())
    }
}

fn health_of(disabled_reason: Option<DisabledReason>, failing_since: Option<Time>) -> Health {
    match (disabled_reason, failing_since) {
        (Some(_), _) => Health::Disabled,
        (None, Some(_)) => Health::Failing,
        (None, None) => Health::Healthy,
    }
}

fn deduplication_window(text: &str) -> Result<Duration, Failure> {
    let window = humantime::parse_duration(text.trim()).ok().filter(|window| DEDUPLICATION.contains(window));
    window.ok_or_else(|| invalid("deduplicates_for", "must be a duration such as 24h, from a second to a year"))
}

fn check_event_types(patterns: &[String]) -> Result<(), Failure> {
    let is_pattern = |text: &String| {
        (1..=100).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:/-*?".contains(&byte))
    };
    if !(1..=MOST_EVENT_TYPES).contains(&patterns.len()) {
        return Err(invalid("event_types", format!("must list 1 to {MOST_EVENT_TYPES} patterns; * stands for all")));
    }
    if !patterns.iter().all(is_pattern) {
        return Err(invalid("event_types", "must each be 1 to 100 letters, digits or any of _ . : / - * ?"));
    }
    Ok(())
}
