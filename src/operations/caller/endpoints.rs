//! Publishing, and managing endpoints, as a token.

use std::sync::Arc;

use super::{Caller, Right, own_or_named};
use crate::endpoints::Endpoint;
use crate::operations::{Endpoints, Failure};
use crate::providers::Webhooks;
use crate::store::{EndpointCount, EndpointFilter, NewEvent, Published, Store, Stored};

impl Caller {
    pub fn endpoints(&self, route: &str, webhooks: Arc<Webhooks>) -> Result<Endpoints, Failure> {
        self.need(Right::ManageEndpoints).and(self.need_route(route))?;
        // An endpoint gets the events of every sender.
        if self.sender.is_some() {
            return Err(Failure::Forbidden("this token is limited to one sender".into()));
        }
        Ok(Endpoints {
            databases: self.databases.clone(),
            route: route.to_owned(),
            webhooks,
            tenant: self.tenant.clone(),
        })
    }

    pub async fn count_endpoints(&self) -> Result<Vec<EndpointCount>, Failure> {
        self.need_all_senders()?;
        let ask = |store: Store| async move { Ok(store.count_endpoints().await?) };
        let mut counts: Vec<_> = self.databases.gather(ask, |_| false).await?.into_iter().flatten().collect();
        counts.retain(|row| self.need_route(&row.route).is_ok());
        Ok(counts)
    }

    /// For any role, so each URL is cut to its origin: the rest may hold a token.
    pub async fn survey_endpoints(
        &self,
        filter: &EndpointFilter,
        after: Option<uuid::Uuid>,
        limit: i64,
    ) -> Result<Vec<Endpoint>, Failure> {
        self.need_all_senders().and(self.need_route(&filter.route))?;
        let mut endpoints = self.databases.list_endpoints(filter, after, limit).await?;
        for endpoint in &mut endpoints {
            endpoint.url =
                url::Url::parse(&endpoint.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        }
        Ok(endpoints)
    }

    /// An empty tenant stands for the token's own.
    pub async fn publish(&self, mut event: NewEvent) -> Result<Vec<Published>, Failure> {
        self.need(Right::Send).and(self.need_route(&event.route))?;
        let named = Some(event.tenant).filter(|tenant| !tenant.is_empty());
        event.tenant = own_or_named("tenant", &self.tenant, named)?.unwrap_or_default();
        event.sender = own_or_named("sender", &self.sender, event.sender)?;
        if self.sender.is_some() {
            event.sender_evidence.get_or_insert_with(|| format!("API token {}", self.name));
        }
        let transaction = self.store()?.begin().await?;
        let published = async {
            let rows = transaction.publish(&event).await?;
            if let Some(known) = rows.first().filter(|row| row.result != Stored::New) {
                let (route, sender, tenant) = transaction.origin(known.id).await?;
                if !self.sees(&route, sender.as_deref(), tenant.as_deref()) {
                    return Err(Failure::KeyTaken { index: 0, first: None });
                }
            }
            Ok(rows)
        };
        let published = published.await;
        transaction.commit_if_ok(published).await
    }
}
