//! One route and sender's view of the outbox, through the database or the HTTP API.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;
use uuid::Uuid;

use super::remote::Remote;
use crate::database::DbError;
use crate::decision::State;
use crate::operations::{Caller, Databases, Failure, SendAnswer, with_warnings};
use crate::store::{Filter, Intent, IntentView, Store};

pub(crate) struct Outbox {
    route: String,
    sender: Option<String>,
    way: Way,
}

enum Way {
    Database { store: Store, caller: Box<Caller>, is_configured: bool },
    Api { remote: Remote, database: Option<String> },
}

/// Why a call has no answer.
pub(super) enum Trouble {
    /// The call is known to have changed nothing.
    Refused(String),
    KeyTaken,
    /// The call may have taken effect.
    NotKnown(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Standing {
    id: Uuid,
    #[serde(skip_serializing)]
    route: String,
    #[serde(skip_serializing)]
    sender: Option<String>,
    pub state: State,
    pub reason: String,
    pub attempts: i32,
    pub receipt: Option<String>,
}

impl Outbox {
    pub fn in_database(
        databases: &Databases,
        route: String,
        sender: Option<String>,
        is_configured: bool,
    ) -> Result<Self, Failure> {
        let caller = Caller::host(databases.acting_as("mcp", false), &route, sender.clone());
        Ok(Self { sender, ..Self::for_token(caller, route, is_configured)? })
    }

    /// The token fills in its own sender, tenant and scope.
    pub fn for_token(caller: Caller, route: String, is_configured: bool) -> Result<Self, Failure> {
        let way = Way::Database { store: caller.store()?.clone(), caller: Box::new(caller), is_configured };
        Ok(Self { route, sender: None, way })
    }

    pub fn behind_api(
        url: Url,
        route: String,
        sender: Option<String>,
        database: Option<String>,
    ) -> anyhow::Result<Self> {
        Ok(Self { route, sender, way: Way::Api { remote: Remote::new(url)?, database } })
    }

    pub(super) fn route(&self) -> &str {
        &self.route
    }

    /// By the rules that a process last registered. The API does not show them.
    pub(super) async fn catches_repeats(&self) -> Result<Option<bool>, DbError> {
        let Way::Database { store, .. } = &self.way else { return Ok(None) };
        let is_registered = store.routes().await?.iter().any(|route| route.name == self.route && route.is_registered);
        let rules = store.rule_book().await?;
        Ok(is_registered.then(|| rules.of(&self.route).repeats.is_some()))
    }

    pub(super) async fn send(&self, to: String, content: String, key: Option<String>) -> Result<SendAnswer, Trouble> {
        match &self.way {
            Way::Database { store, caller, is_configured } => {
                let intent = Intent {
                    destination: Some(to),
                    key,
                    reopen_failed: true,
                    sender_evidence: self.sender.as_ref().map(|_| "set by `sendproof mcp --sender`".to_owned()),
                    ..Intent::new(&self.route, content)
                };
                let answers = caller.send(vec![intent]).await?;
                Ok(with_warnings(store, answers, std::slice::from_ref(&self.route), |_| *is_configured).await.remove(0))
            }
            Way::Api { remote, database } => {
                let mut intent = serde_json::json!({
                    "route": self.route, "sender": self.sender, "destination": to, "payload": content,
                    "key": key, "reopen_failed": true,
                });
                if let Some(database) = database {
                    intent["database"] = database.as_str().into();
                }
                remote.send(&intent).await
            }
        }
    }

    /// An intent of another route or sender is treated as one that does not exist.
    pub(super) async fn find(&self, id: Uuid, wait: Duration) -> Result<Option<Standing>, Trouble> {
        let found = match &self.way {
            Way::Database { caller, .. } if !wait.is_zero() => match caller.wait_for(id, wait).await {
                Err(Failure::NotFound(_)) => None,
                found => Some(found?.into()),
            },
            Way::Database { caller, .. } => {
                caller.list(Filter { ids: vec![id], ..Filter::default() }, None, 1).await?.pop().map(Standing::from)
            }
            Way::Api { remote, .. } => remote.find(id, wait).await?,
        };
        Ok(found.filter(|found| found.route == self.route && (self.sender.is_none() || found.sender == self.sender)))
    }
}

impl From<IntentView> for Standing {
    fn from(IntentView { id, route, sender, state, reason, attempts, receipt, .. }: IntentView) -> Self {
        Self { id, route, sender, state, reason, attempts, receipt }
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::KeyTaken { .. } => Self::KeyTaken,
            Failure::Database(DbError::Unreachable { .. }) => Self::NotKnown(failure.to_string()),
            _ => Self::Refused(failure.to_string()),
        }
    }
}
