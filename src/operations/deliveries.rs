//! What an endpoint's owner can see of its deliveries, and do about them.

use std::time::Duration;

use chrono::Utc;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::act::act_on;
use super::endpoints::check_tenant;
use super::{Action, Attempts, Detail, Endpoints, Failure, Finding, Guards, Report, Resolution};
use crate::decision::{State, Time};
use crate::endpoints::{Endpoint, Keys};
use crate::store::{DeliveryFilter, Filter, IntentView, Target};

pub(crate) const MOST_RETRIED: usize = 10_000;
const USUAL_LINK_LIFETIME: Duration = Duration::from_hours(1);
const LONGEST_LINK_LIFETIME: Duration = Duration::from_hours(7 * 24);

/// What a link to the portal stands for. The link is this, encrypted, so any process can check it with no store.
#[derive(Serialize, Deserialize)]
pub(crate) struct PortalPass {
    pub tenant: String,
    pub expires_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
}

impl PortalPass {
    fn purpose(route: &str) -> String {
        format!("portal\n{route}")
    }

    /// None if it is forged, is for another route or has expired.
    pub fn read(keys: &Keys, route: &str, token: &str) -> Option<Self> {
        keys.open(&Self::purpose(route), &hex::decode(token).ok()?).filter(|pass: &Self| pass.expires_at > Utc::now())
    }
}

impl Endpoints {
    /// The path of a link to the portal, and when it expires.
    pub fn portal_link(&self, tenant: Option<String>, lifetime: Option<Duration>) -> Result<(String, Time), Failure> {
        let (tenant, lifetime) = (self.tenant(tenant)?.unwrap_or_default(), lifetime.unwrap_or(USUAL_LINK_LIFETIME));
        check_tenant(&tenant)?;
        if lifetime > LONGEST_LINK_LIFETIME {
            return Err(Failure::Invalid("`expires_in` is over the limit of 7 days".into()));
        }
        let pass = PortalPass { tenant, expires_at: Utc::now() + lifetime, database: self.databases.only()?.name() };
        let token = hex::encode(self.webhooks.keys.seal(&PortalPass::purpose(&self.route), &pass));
        Ok((format!("/portal/{}/{token}", self.route), pass.expires_at))
    }

    async fn enabled(&self, id: Uuid) -> Result<Endpoint, Failure> {
        let endpoint = Some(self.get(id).await?).filter(|endpoint| endpoint.disabled_reason.is_none());
        endpoint.ok_or_else(|| Failure::Refused("the endpoint is disabled; enable it first".into()))
    }

    /// Gives the id of its intent.
    pub async fn send_test(&self, id: Uuid) -> Result<Uuid, Failure> {
        let endpoint = self.enabled(id).await?;
        let intent = self.store_of(&endpoint)?.send_test_event(id).await?.ok_or(Failure::NoEndpoint(id))?;
        self.store_of(&endpoint)?.probe_endpoint(&endpoint).await?;
        Ok(intent)
    }

    async fn intents(&self, endpoint: &Endpoint, ids: Vec<Uuid>) -> Result<Vec<IntentView>, Failure> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let filter = Filter {
            ids,
            routes: vec![endpoint.route.clone()],
            tenant: Some(endpoint.tenant.clone()),
            destination: Some(endpoint.id.to_string()),
            ..Filter::default()
        };
        Ok(self.store_of(endpoint)?.list(&filter, None, i64::MAX).await?)
    }

    /// Newest first.
    pub async fn deliveries(
        &self,
        endpoint: &Endpoint,
        filter: DeliveryFilter,
        limit: i64,
    ) -> Result<Vec<IntentView>, Failure> {
        let mut intents =
            self.intents(endpoint, self.store_of(endpoint)?.deliveries(endpoint.id, filter, limit).await?).await?;
        intents.reverse();
        Ok(intents)
    }

    /// With the excerpt of its last reply that did not acknowledge.
    pub async fn delivery(&self, endpoint: &Endpoint, id: Uuid) -> Result<(Detail, Option<String>), Failure> {
        let intent = self.intents(endpoint, vec![id]).await?.pop().ok_or(Failure::NotFound(id))?;
        let excerpt = self.store_of(endpoint)?.content(id).await?.and_then(|content| content.excerpt);
        Ok((Detail::of(&self.store_of(endpoint)?, intent).await?, excerpt))
    }

    /// Gives how many were reopened. Each was proven never accepted, so none can arrive twice.
    pub async fn retry_failed(&self, id: Uuid, since: Time) -> Result<usize, Failure> {
        let endpoint = self.enabled(id).await?;
        let filter = DeliveryFilter { state: Some(State::Failed), since: Some(since), before: None };
        let ids = self.store_of(&endpoint)?.deliveries(id, filter, MOST_RETRIED as i64).await?;
        let targets: Vec<_> = ids.into_iter().map(|id| Target { id, seq: None }).collect();
        let report = self.act(&endpoint, &targets, &Action::Retry).await?;
        self.store_of(&endpoint)?.probe_endpoint(&endpoint).await?;
        Ok(report.recorded)
    }

    /// Takes the owner's word on a delivery that was in doubt at step `seq`. One that never came is sent again.
    pub async fn settle(&self, id: Uuid, intent: Uuid, seq: i32, has_it: bool) -> Result<(), Failure> {
        let endpoint = if has_it { self.get(id).await? } else { self.enabled(id).await? };
        let found = self.intents(&endpoint, vec![intent]).await?.pop().ok_or(Failure::NotFound(intent))?;
        let (finding, evidence, attempt) = if has_it {
            (Finding::Acknowledged, "the endpoint's owner says: we have it", None)
        } else {
            (Finding::NotAccepted, "the endpoint's owner says: we never got it", Some(Attempts::All))
        };
        let action = Action::Resolve(Resolution { finding, evidence: evidence.into(), attempt, receipt: None });
        let moved = || Failure::Refused("this delivery has changed since the page was loaded; look at it again".into());
        if found.state != State::Unresolved {
            return Err(moved());
        }
        let report = self.act(&endpoint, &[Target { id: intent, seq: Some(seq) }], &action).await?;
        if report.recorded == 0 {
            return Err(moved());
        }
        // The refusal may have been of its last attempt.
        if report.results[0].state == Some(State::Failed) {
            self.act(&endpoint, &[Target { id: intent, seq: Some(seq + 1) }], &Action::Retry).await?;
        }
        Ok(self.store_of(&endpoint)?.probe_endpoint(&endpoint).await?)
    }

    async fn act(&self, endpoint: &Endpoint, targets: &[Target], action: &Action) -> Result<Report, Failure> {
        act_on(&vec![(self.store_of(endpoint)?, targets.to_vec())], action, Guards::default(), &|_, _| {}).await
    }
}
