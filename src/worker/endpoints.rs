//! The endpoints that one batch of a `webhooks` route concerns. They are read in its transaction, so a change takes
//! effect with the next claim. On any other route this is empty, and makes no query.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use metrics::counter;

use super::Route;
use super::attempt::Ended;
use crate::database::DbError;
use crate::decision::{Event, Rate, Record, Rules, Time, Verdict, WaitKey};
use crate::endpoints::{DisabledReason, Endpoint};
use crate::providers::{Provider, Webhooks};
use crate::store::Transaction;

pub(super) struct Endpoints<'a> {
    route: &'a Route,
    /// By id, spelt as a destination.
    rows: HashMap<String, Endpoint>,
    changed: HashSet<String>,
}

/// How an intent can reach its destination.
pub(super) enum Way {
    /// Through the route's own provider.
    Usual,
    Own(Arc<dyn Provider>),
    Closed(String),
    /// None of this worker's keys opens the endpoint's secrets. That is no fault of the intent, so it waits.
    Unreadable,
}

impl<'a> Endpoints<'a> {
    pub async fn read<'d>(
        route: &'a Route,
        transaction: &Transaction,
        destinations: impl Iterator<Item = &'d Option<String>>,
    ) -> Result<Self, DbError> {
        let named = destinations.take_while(|_| route.webhooks.is_some()).flatten().flat_map(|name| name.parse());
        let rows = transaction.endpoints(&route.name, &named.collect::<Vec<_>>()).await?;
        Ok(Self {
            route,
            rows: rows.into_iter().map(|row| (row.id.to_string(), row)).collect(),
            changed: HashSet::new(),
        })
    }

    fn row(&self, destination: Option<&str>) -> Option<&Endpoint> {
        self.rows.get(destination?)
    }

    pub fn rates(&self) -> BTreeMap<WaitKey, Rate> {
        self.rows.iter().filter_map(|(name, row)| Some((WaitKey::destination(Some(name)), row.rate?))).collect()
    }

    pub fn rules(&self, destination: Option<&str>) -> Cow<'a, Rules> {
        let rules = &self.route.rules;
        self.row(destination).map_or(Cow::Borrowed(rules), |row| Cow::Owned(row.rules(rules)))
    }

    /// The grounds of a replay, for the record.
    pub fn declaration(&self, destination: Option<&str>) -> Option<String> {
        let row = self.row(destination)?;
        let (window, by) = (humantime::format_duration(row.deduplicates_for?), row.declared_by.as_ref()?);
        Some(format!("the endpoint deduplicates for {window}, as declared by {by}"))
    }

    pub fn way(&self, destination: Option<&str>, record: Option<&Record>, now: Time) -> Way {
        // Or one tenant's token could send to another's endpoint, under that one's secret.
        let is_own = |row: &&Endpoint| record.is_some_and(|record| record.terms.tenant.as_ref() == Some(&row.tenant));
        let (Some(row), Some(webhooks)) = (self.row(destination).filter(is_own), &self.route.webhooks) else {
            return Way::Usual;
        };
        if row.disabled_reason.is_some() {
            return Way::Closed("its endpoint is disabled".into());
        }
        let Some(secrets) = row.secrets(&webhooks.keys) else {
            counter!("sendproof_endpoints_unreadable_total", "route" => self.route.name.clone()).increment(1);
            return Way::Unreadable;
        };
        webhooks.provider_for(&row.url, &secrets, now).map_or_else(|why| Way::Closed(format!("{why:#}")), Way::Own)
    }

    /// `record` is as the attempt's claim left it.
    pub fn learn(&mut self, ended: &Ended, record: &Record, now: Time) {
        let (Some(webhooks), Some(name), Event::Result(result)) =
            (&self.route.webhooks, &ended.destination, &ended.event)
        else {
            return;
        };
        let went_to = record.stage.unrefused().and_then(|attempts| attempts.endpoint);
        let Some(row) =
            self.rows.get_mut(name).filter(|row| Some(row.target) == went_to && row.disabled_reason.is_none())
        else {
            return;
        };
        let before = (row.failing_since, row.disabled_reason);
        if matches!(result.verdict, Verdict::Accepted { .. }) {
            row.failing_since = None;
        } else {
            let since = *row.failing_since.get_or_insert(now);
            if result.http_status == Some(Webhooks::GONE.into()) {
                row.disabled_reason.get_or_insert(DisabledReason::Gone);
            } else if since + webhooks.disable_after <= now {
                row.disabled_reason.get_or_insert(DisabledReason::Failing);
            }
        }
        if before != (row.failing_since, row.disabled_reason) {
            self.changed.insert(name.clone());
        }
    }

    pub async fn keep(&self, transaction: &Transaction) -> Result<(), DbError> {
        let changed: Vec<_> = self.changed.iter().filter_map(|name| self.rows.get(name)).collect();
        transaction.note_endpoint_health(&changed).await
    }
}
