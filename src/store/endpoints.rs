//! Customers' endpoints, and their deliveries.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tokio_postgres::Row;
use uuid::Uuid;

use super::columns::{self, Columns, read_as_text};
use super::params::column;
use super::{Store, Stored, Transaction, only};
use crate::database::DbError;
use crate::decision::{State, Time};
use crate::endpoints::{DisabledReason, Endpoint, Health};

macro_rules! health {
    () => {
        "case when disabled_reason is not null then 'disabled' when failing_since is not null then 'failing' \
         else 'healthy' end"
    };
}

/// A statement that gives the rows which [`endpoint`] takes.
macro_rules! select {
    ($($rest:expr),+) => {
        concat!(
            "select e.id, e.route, e.tenant, url, description, event_types, rate, deduplicates_ms, declared_by, \
             header_names, ",
            health!(),
            ", failing_since, disabled_reason, e.created_at, updated_at, target, sealed",
            $($rest),+
        )
    };
}

read_as_text!(Health, DisabledReason);

/// Every field that is set must match.
#[derive(Clone, Default)]
pub(crate) struct EndpointFilter {
    pub route: String,
    pub id: Option<Uuid>,
    pub tenant: Option<String>,
    pub health: Option<Health>,
}

pub(crate) struct EndpointCount {
    pub route: String,
    pub health: Health,
    pub count: i64,
}

/// The arguments of `sendproof.publish`.
pub(crate) struct NewEvent {
    pub route: String,
    pub tenant: String,
    pub event_type: String,
    pub payload: Vec<u8>,
    pub key: Option<String>,
    pub sender: Option<String>,
    pub sender_evidence: Option<String>,
}

/// A row of `sendproof.publish`.
#[derive(Serialize)]
pub(crate) struct Published {
    pub id: Uuid,
    pub endpoint: Option<Uuid>,
    pub result: Stored,
    pub state: State,
}

/// Which of an endpoint's intents.
#[derive(Clone, Copy, Default)]
pub(crate) struct DeliveryFilter {
    pub state: Option<State>,
    pub since: Option<Time>,
    pub before: Option<Uuid>,
}

impl Store {
    /// In the order of their ids, from behind `after`.
    pub async fn list_endpoints(
        &self,
        filter: &EndpointFilter,
        after: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<Endpoint>, DbError> {
        let statement = select!(
            " from sendproof.endpoints e where route = $1 and ($2 is null or id = $2) and ($3 is null or tenant = $3) \
             and ($4 is null or $4 = ",
            health!(),
            ") and ($5 is null or id > $5) order by id limit $6"
        );
        let EndpointFilter { route, id, tenant, health } = filter;
        let health = health.map(Health::as_str);
        let rows = self.query(statement, args![*route, *id, *tenant, health, after, limit]).await?;
        rows.iter().map(|row| Ok(Endpoint { database: self.name(), ..endpoint(row)? })).collect()
    }

    pub async fn count_endpoints(&self) -> Result<Vec<EndpointCount>, DbError> {
        let statement = concat!("select route, ", health!(), ", count(*) from sendproof.endpoints group by 1, 2");
        let count =
            |row: &Row| Ok(EndpointCount { route: row.try_get(0)?, health: row.try_get(1)?, count: row.try_get(2)? });
        self.query(statement, args![]).await?.iter().map(count).collect()
    }

    /// How many of the route's endpoints are sealed under none of the keys with these names.
    pub async fn count_sealed_otherwise(&self, route: &str, key_names: &[&[u8]]) -> Result<i64, DbError> {
        let statement = "select count(*) from sendproof.endpoints \
                         where route = $1 and substr(sealed, 1, length($2[1])) <> all ($2)";
        Ok(only(self.query(statement, args![route, key_names]).await?)?.try_get(0)?)
    }

    pub async fn delete_endpoint(&self, id: Uuid) -> Result<(), DbError> {
        self.write("select sendproof.delete_endpoint($1)", args![id]).await.map(drop)
    }

    pub async fn probe_endpoint(&self, endpoint: &Endpoint) -> Result<(), DbError> {
        self.write("select sendproof.probe_endpoint($1, $2)", args![endpoint.route, endpoint.id]).await.map(drop)
    }

    /// None if the endpoint is gone.
    pub async fn send_test_event(&self, endpoint: Uuid) -> Result<Option<Uuid>, DbError> {
        Ok(only(self.write("select sendproof.send_test_event($1)", args![endpoint]).await?)?.try_get(0)?)
    }

    /// The ids of an endpoint's intents, newest first.
    pub async fn deliveries(&self, endpoint: Uuid, filter: DeliveryFilter, limit: i64) -> Result<Vec<Uuid>, DbError> {
        let DeliveryFilter { state, since, before } = filter;
        let state = state.map(State::as_str);
        columns::ids(&self.query(sql!("list_deliveries"), args![endpoint, state, since, before, limit]).await?)
    }

    /// How many unresolved intents each of these endpoints has, if any.
    pub async fn count_doubts_by_endpoint(&self, route: &str, ids: &[Uuid]) -> Result<HashMap<Uuid, i64>, DbError> {
        let statement = "select endpoint, count(*) from sendproof.deliveries \
                         where endpoint = any ($2) and intent_id in \
                         (select id from sendproof.details where route = $1 and unresolved_at is not null) group by 1";
        let rows = self.query(statement, args![route, ids]).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }
}

impl Transaction {
    pub async fn publish(&self, event: &NewEvent) -> Result<Vec<Published>, DbError> {
        let NewEvent { route, tenant, event_type, payload, key, sender, sender_evidence } = event;
        let (statement, payload) = ("select * from sendproof.publish($1, $2, $3, $4, $5, $6, $7)", &payload[..]);
        let args = args![*route, *tenant, *event_type, payload, *key, *sender, *sender_evidence];
        let published = |row: &Row| {
            Ok(Published {
                id: row.try_get(0)?,
                endpoint: row.try_get(1)?,
                result: row.try_get(2)?,
                state: row.try_get(3)?,
            })
        };
        self.session.query(statement, args).await?.iter().map(published).collect()
    }

    pub async fn endpoints(&self, route: &str, ids: &[Uuid]) -> Result<Vec<Endpoint>, DbError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let statement = select!(
            " from (select distinct unnest($2)) named (id), \
             lateral (select * from sendproof.endpoints where id = named.id offset 0) e where route = $1"
        );
        self.session.query(statement, args![route, ids]).await?.iter().map(endpoint).collect()
    }

    pub async fn endpoints_of_intents(&self, ids: &[Uuid]) -> Result<HashMap<Uuid, Endpoint>, DbError> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let statement = select!(
            ", d.intent_id from sendproof.deliveries d join sendproof.endpoints e on e.id = d.endpoint \
             where d.intent_id = any ($1)"
        );
        let rows = self.session.query(statement, args![ids]).await?;
        rows.iter().map(|row| Ok((row.try_get("intent_id")?, endpoint(row)?))).collect()
    }

    pub async fn lock_endpoint(&self, id: Uuid) -> Result<Option<Endpoint>, DbError> {
        self.session.query("select sendproof.lock_endpoint($1)", args![id]).await?;
        let statement = select!(" from sendproof.endpoints e where id = $1");
        self.session.query(statement, args![id]).await?.first().map(endpoint).transpose()
    }

    /// Counts the tenant's endpoints. No other transaction can add one until this one ends.
    pub async fn lock_and_count_endpoints(&self, route: &str, tenant: &str) -> Result<i64, DbError> {
        let lock = "select pg_advisory_xact_lock(1936748082, hashtext($1 || '/' || $2))";
        self.session.query(lock, args![route, tenant]).await?;
        let count = "select count(*) from sendproof.endpoints where route = $1 and tenant = $2";
        Ok(only(self.session.query(count, args![route, tenant]).await?)?.try_get(0)?)
    }

    /// Also sets its `declared_by`, which the database decides.
    pub async fn put_endpoint(&self, endpoint: &mut Endpoint) -> Result<(), DbError> {
        let mut row = json!(endpoint);
        row["deduplicates_ms"] = json!(endpoint.deduplicates_for.map(|window| window.as_millis() as i64));
        row["sealed"] = json!(format!("\\x{}", hex::encode(&endpoint.sealed)));
        let rows = self.session.query("select sendproof.put_endpoint($1)", args![row]).await?;
        endpoint.declared_by = only(rows)?.try_get(0)?;
        Ok(())
    }

    /// Stores their `failing_since` and `disabled_reason`.
    pub async fn note_endpoint_health(&self, endpoints: &[&Endpoint]) -> Result<(), DbError> {
        if endpoints.is_empty() {
            return Ok(());
        }
        let (ids, targets) = (column(endpoints, |row| row.id), column(endpoints, |row| row.target));
        let failing = column(endpoints, |row| row.failing_since);
        let reasons = column(endpoints, |row| row.disabled_reason.map(DisabledReason::as_str));
        let statement = "select sendproof._note_endpoint_health($1, $2, $3, $4)";
        self.session.query(statement, args![ids, targets, failing, reasons]).await.map(drop)
    }
}

fn endpoint(row: &Row) -> Result<Endpoint, DbError> {
    let mut columns = Columns::of(row);
    Ok(Endpoint {
        id: columns.take()?,
        route: columns.take()?,
        tenant: columns.take()?,
        url: columns.take()?,
        description: columns.take()?,
        event_types: columns.take()?,
        rate: columns.take::<Option<String>>()?.and_then(|rate| rate.try_into().ok()),
        deduplicates_for: columns.take::<Option<i64>>()?.map(|ms| Duration::from_millis(ms.unsigned_abs())),
        declared_by: columns.take()?,
        header_names: columns.take()?,
        health: columns.take()?,
        failing_since: columns.take()?,
        disabled_reason: columns.take()?,
        created_at: columns.take()?,
        updated_at: columns.take()?,
        target: columns.take()?,
        sealed: columns.take()?,
        database: None,
    })
}
