//! Finding intents for the console, from the narrow tables, so that a page stays quick beside millions of records.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::columns::{self, Columns};
use super::params::column;
use super::{Filter, Store, Target, only};
use crate::database::DbError;
use crate::decision::Time;

/// Reading more would take many seconds of the host's database.
const MOST_SEARCHED: i64 = 10_000_000;

/// One list. Of its filter, the states (all open, or all closed), routes, reasons, destination, sender and tenant count.
#[derive(Clone, Default)]
pub(crate) struct Listing {
    pub filter: Filter,
    /// The first and last time at which they turned unresolved.
    pub doubted: Option<(Time, Time)>,
    pub hides_customers_doubts: bool,
    /// A text to search for, in place of the states. The newest come first.
    pub search: Option<String>,
}

impl Listing {
    pub fn is_newest_first(&self) -> bool {
        self.search.is_some() || !self.filter.states.iter().any(|state| state.is_open())
    }
}

/// The doubts of one route and reason that arose close together.
#[derive(Clone)]
pub(crate) struct DoubtGroup {
    pub database: Option<String>,
    pub route: String,
    pub reason: String,
    pub first_at: Time,
    pub last_at: Time,
    pub count: i64,
}

/// A step that this store's actor wrote.
pub(crate) struct OwnStep {
    pub reason: String,
    pub source: Option<String>,
    pub verdict: Option<String>,
    pub evidence: Option<String>,
}

impl Store {
    /// In the listing's order, from behind `after`.
    pub async fn browse(&self, listing: &Listing, after: Option<Uuid>, limit: i64) -> Result<Vec<Uuid>, DbError> {
        let Listing { filter, doubted, hides_customers_doubts, search } = listing;
        if let Some(text) = search {
            return self.search(text, filter, after, limit).await;
        }
        let (table, beyond, order) =
            if listing.is_newest_first() { ("closed", "<", "desc") } else { ("open", ">", "asc") };
        let statement =
            format!(sql!("browse"), filter = sql!("listing_filter"), table = table, beyond = beyond, order = order);
        let (states, (from, to)) = (column(&filter.states, |state| state.as_str()), doubted.unzip());
        let Filter { routes, reasons, destination, sender, tenant, .. } = filter;
        let args = args![
            *routes,
            *reasons,
            *destination,
            *sender,
            *tenant,
            *hides_customers_doubts,
            states,
            from,
            to,
            after,
            limit
        ];
        columns::ids(&self.query(&statement, args).await?)
    }

    /// Receipts, destinations and tenants have no index, which every intent would pay for, so two tables are read whole.
    async fn search(
        &self,
        text: &str,
        confined: &Filter,
        before: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<Uuid>, DbError> {
        if self.is_too_large_to_search().await? {
            let mut ids = self.find_by_id_or_key(text, confined).await?;
            ids.retain(|&id| before.is_none_or(|before| id < before));
            return Ok(ids.into_iter().rev().take(limit as usize).collect());
        }
        let (Filter { routes, sender, tenant, .. }, id) = (confined, text.parse::<Uuid>().ok());
        columns::ids(&self.query(sql!("search"), args![text, id, *routes, *sender, *tenant, before, limit]).await?)
    }

    /// By the planner's estimate. A search then finds only ids and keys.
    pub async fn is_too_large_to_search(&self) -> Result<bool, DbError> {
        let statement = "select reltuples > $1 from pg_class where oid = 'sendproof.outbox'::regclass";
        Ok(only(self.query(statement, args![MOST_SEARCHED]).await?)?.try_get(0)?)
    }

    async fn find_by_id_or_key(&self, text: &str, confined: &Filter) -> Result<BTreeSet<Uuid>, DbError> {
        let mut found = self.targets(&Filter { key: Some(text.to_owned()), ..confined.clone() }).await?;
        if let Ok(id) = text.parse() {
            found.extend(self.targets(&Filter { ids: vec![id], ..confined.clone() }).await?);
        }
        Ok(found.into_iter().map(|target| target.id).collect())
    }

    /// By minute, in the order of route, reason and time.
    pub async fn doubts_by_minute(&self, listing: &Listing) -> Result<Vec<DoubtGroup>, DbError> {
        let Filter { routes, reasons, destination, sender, tenant, .. } = &listing.filter;
        let args = args![*routes, *reasons, *destination, *sender, *tenant, listing.hides_customers_doubts];
        let rows = self.query(&format!(sql!("count_doubts_by_minute"), filter = sql!("listing_filter")), args).await?;
        let groups = rows.iter().map(Columns::of).map(|mut columns| {
            Ok(DoubtGroup {
                database: self.name(),
                route: columns.take()?,
                reason: columns.take()?,
                first_at: columns.take()?,
                last_at: columns.take()?,
                count: columns.take()?,
            })
        });
        groups.collect()
    }

    /// Whether a step's owner, or whoever switched a route, is this store's actor. `sendproof._actor` spells them.
    pub fn is_actor(&self, owner: &str) -> bool {
        owner.rsplit_once(" via ").is_some_and(|(actor, _)| actor.chars().eq(self.actor.chars().take(200)))
    }

    /// For each target, the step that followed its `seq`, or with none every step.
    pub async fn own_steps(&self, targets: &[Target]) -> Result<Vec<OwnStep>, DbError> {
        let statement = "select owner, reason, source, verdict, evidence from unnest($1, $2) t (id, seq) \
                         join sendproof.history h on h.intent_id = t.id and h.seq = coalesce(t.seq + 1, h.seq)";
        let (ids, seqs) = (column(targets, |target| target.id), column(targets, |target| target.seq));
        let mut steps = Vec::new();
        for row in self.query(statement, args![ids, seqs]).await? {
            let mut columns = Columns::of(&row);
            if self.is_actor(columns.take()?) {
                steps.push(OwnStep {
                    reason: columns.take()?,
                    source: columns.take()?,
                    verdict: columns.take()?,
                    evidence: columns.take()?,
                });
            }
        }
        Ok(steps)
    }
}
