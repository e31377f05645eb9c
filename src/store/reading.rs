//! Reading intents, for people and programs. Nothing here takes a lock.

use serde::Serialize;
use tokio_postgres::Row;
use utoipa::ToSchema;
use uuid::Uuid;

use super::columns::{self, Columns};
use super::params::column;
use super::records;
use super::{Store, Transaction, only};
use crate::database::DbError;
use crate::decision::policy::Permit;
use crate::decision::schema::StateSchema;
use crate::decision::{Record, State, Time};

const RECORDS: &str = "sendproof._all_records where id = any ($1)";

/// Which intents. Every field that is set must match.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Filter {
    pub ids: Vec<Uuid>,
    pub routes: Vec<String>,
    pub states: Vec<State>,
    pub reasons: Vec<String>,
    pub destination: Option<String>,
    pub key: Option<String>,
    pub sender: Option<String>,
    pub http_status: Option<i32>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub tenant: Option<String>,
    pub priority: Option<i32>,
    pub operation: Option<String>,
}

/// A row of `sendproof.intents`.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct IntentView {
    pub id: Uuid,
    pub route: String,
    pub scope: String,
    pub key: Option<String>,
    pub destination: Option<String>,
    #[schema(value_type = StateSchema)]
    pub state: State,
    pub reason: String,
    pub attempts: i32,
    pub receipt: Option<String>,
    pub fingerprint: String,
    pub sender: Option<String>,
    pub sender_evidence: Option<String>,
    pub approval: Option<String>,
    pub route_version: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Time,
    pub ordering_key: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Time>,
    pub http_status: Option<i32>,
    /// The number of the latest step of its history.
    pub seq: i32,
    pub priority: i32,
    pub tenant: Option<String>,
    pub operation: Option<String>,
    /// What the route's `keep` took from the accepting reply.
    pub reply: Option<serde_json::Value>,
    /// The intent that it comes after.
    pub after: Option<Uuid>,
    /// Present if the configuration has `[databases]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
}

/// A row of `sendproof.transitions`.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct StepView {
    pub seq: i32,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub state: String,
    pub reason: String,
    pub attempt: Option<i32>,
    pub owner: String,
    pub verdict: Option<String>,
    pub source: Option<String>,
    pub evidence: Option<String>,
    pub http_status: Option<i32>,
    pub receipt: Option<String>,
    pub route_version: Option<String>,
    pub contradiction: bool,
    pub hash: Option<String>,
}

impl StepView {
    /// The grounds of a claim, on a route that has a policy.
    pub fn permit(&self) -> Option<Permit> {
        serde_json::from_str(self.evidence.as_deref().filter(|_| self.source.as_deref() == Some("policy"))?).ok()
    }

    /// Its evidence in one line.
    pub fn summary(&self) -> String {
        let said =
            self.verdict.as_ref().zip(self.source.as_ref()).map(|(verdict, source)| format!("{source}: {verdict}"));
        let parts = [
            self.contradiction.then(|| "CONTRADICTION".to_owned()),
            said,
            self.http_status.map(|status| format!("HTTP {status}")),
            self.receipt.as_ref().map(|receipt| format!("receipt {receipt}")),
            self.permit().map(|permit| permit.to_string()).or(self.evidence.clone()),
        ];
        let mut parts: Vec<_> = parts.into_iter().flatten().collect();
        // The evidence may only repeat the status.
        parts.dedup();
        parts.join("; ")
    }
}

/// A later call that named the intent's key.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub(crate) struct Reissue {
    pub result: String,
    pub owner: String,
    pub times: i64,
    #[schema(value_type = String, format = DateTime)]
    pub last_at: Time,
}

/// An intent to act on, and the step at which the actor saw it, if that matters.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Target {
    pub id: Uuid,
    pub seq: Option<i32>,
}

/// What only approvers and operators may read. Retention erases it.
pub(crate) struct Content {
    pub payload: Option<Vec<u8>>,
    pub headers: Option<serde_json::Value>,
    pub excerpt: Option<String>,
}

impl Store {
    /// Oldest first, from behind the id `after`.
    pub async fn list(&self, filter: &Filter, after: Option<Uuid>, limit: i64) -> Result<Vec<IntentView>, DbError> {
        let statement = concat!(
            "select id, route, scope, key, destination, state, reason, attempts, receipt, fingerprint, sender, ",
            "sender_evidence, approval, route_version, created_at, updated_at, ordering_key, expires_at, ",
            "http_status, seq, priority, tenant, operation, reply, after ",
            sql!("from_intents_matching")
        );
        self.matching(statement, filter, after, Some(limit)).await?.iter().map(|row| intent(row, self.name())).collect()
    }

    pub async fn targets(&self, filter: &Filter) -> Result<Vec<Target>, DbError> {
        const PAGE: i64 = 50_000;
        let statement = concat!("select id, seq ", sql!("from_intents_matching"));
        let mut targets: Vec<Target> = Vec::new();
        loop {
            let rows = self.matching(statement, filter, targets.last().map(|last| last.id), Some(PAGE)).await?;
            for row in &rows {
                targets.push(Target { id: row.try_get(0)?, seq: row.try_get(1)? });
            }
            if rows.len() < PAGE as usize {
                return Ok(targets);
            }
        }
    }

    async fn matching(
        &self,
        statement: &str,
        filter: &Filter,
        after: Option<Uuid>,
        limit: Option<i64>,
    ) -> Result<Vec<Row>, DbError> {
        self.query(
            statement,
            args![
                filter.ids,
                filter.routes,
                column(&filter.states, |state| state.as_str()),
                filter.reasons,
                filter.destination,
                filter.key,
                filter.sender,
                filter.http_status,
                filter.since,
                filter.until,
                after,
                limit,
                filter.tenant,
                filter.priority,
                filter.operation,
            ],
        )
        .await
    }

    pub async fn now(&self) -> Result<Time, DbError> {
        Ok(only(self.query("select clock_timestamp()", args![]).await?)?.try_get(0)?)
    }

    pub async fn history(&self, id: Uuid) -> Result<Vec<StepView>, DbError> {
        self.query(sql!("read_history"), args![id]).await?.iter().map(step).collect()
    }

    pub async fn reissues(&self, id: Uuid) -> Result<Vec<Reissue>, DbError> {
        let statement = "select result, owner, count(*), max(at) from sendproof.reissues where intent_id = $1 \
                         group by 1, 2 order by 4";
        let rows = self.query(statement, args![id]).await?;
        let reissues = rows.iter().map(Columns::of).map(|mut columns| {
            Ok(Reissue {
                result: columns.take()?,
                owner: columns.take()?,
                times: columns.take()?,
                last_at: columns.take()?,
            })
        });
        reissues.collect()
    }

    /// The open intent that has the turn of this one's ordering key.
    pub async fn ahead_of(&self, id: Uuid) -> Result<Option<Uuid>, DbError> {
        Ok(columns::ids(&self.query(sql!("read_head_of_key"), args![id]).await?)?.pop().filter(|&head| head != id))
    }

    pub async fn records(&self, ids: &[Uuid]) -> Result<Vec<Record>, DbError> {
        self.query(&records::select_from(RECORDS), args![ids]).await?.iter().map(records::read).collect()
    }

    pub async fn content(&self, id: Uuid) -> Result<Option<Content>, DbError> {
        let content = |row: &Row| {
            let mut columns = Columns::of(row);
            Ok(Content { payload: columns.take()?, headers: columns.take()?, excerpt: columns.take()? })
        };
        self.query(sql!("read_content"), args![id]).await?.first().map(content).transpose()
    }
}

impl Transaction {
    /// As they stand in this transaction, with no lock.
    pub async fn records(&self, ids: &[Uuid]) -> Result<Vec<Record>, DbError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.session.query(&records::select_from(RECORDS), args![ids]).await?.iter().map(records::read).collect()
    }
}

fn intent(row: &Row, database: Option<String>) -> Result<IntentView, DbError> {
    let mut columns = Columns::of(row);
    Ok(IntentView {
        id: columns.take()?,
        route: columns.take()?,
        scope: columns.take()?,
        key: columns.take()?,
        destination: columns.take()?,
        state: columns.take()?,
        reason: columns.take()?,
        attempts: columns.take()?,
        receipt: columns.take()?,
        fingerprint: columns.take()?,
        sender: columns.take()?,
        sender_evidence: columns.take()?,
        approval: columns.take()?,
        route_version: columns.take()?,
        created_at: columns.take()?,
        updated_at: columns.take()?,
        ordering_key: columns.take()?,
        expires_at: columns.take()?,
        http_status: columns.take()?,
        seq: columns.take()?,
        priority: columns.take()?,
        tenant: columns.take()?,
        operation: columns.take()?,
        reply: columns.take()?,
        after: columns.take()?,
        database,
    })
}

fn step(row: &Row) -> Result<StepView, DbError> {
    let mut columns = Columns::of(row);
    Ok(StepView {
        seq: columns.take()?,
        at: columns.take()?,
        state: columns.take()?,
        reason: columns.take()?,
        attempt: columns.take()?,
        owner: columns.take()?,
        verdict: columns.take()?,
        source: columns.take()?,
        evidence: columns.take()?,
        http_status: columns.take()?,
        receipt: columns.take()?,
        route_version: columns.take()?,
        contradiction: columns.take()?,
        hash: columns.take()?,
    })
}
