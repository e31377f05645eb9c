//! What people and programs can ask of sendproof. Every front end is a thin layer over this.

mod act;
mod action;
mod look;

pub(crate) use act::{Guards, Report, act};
pub(crate) use action::{Action, Finding, Resolution};
pub(crate) use look::{Detail, Overview, overview, show};
use uuid::Uuid;

use crate::database::DbError;
use crate::store::{Enqueued, Intent, Store};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("there is no intent {0}; retention may have removed it")]
    NotFound(Uuid),
    /// The request itself is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The request is sound, and the records do not allow it.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Database(#[from] DbError),
}

/// Stores all of them or none.
pub(crate) async fn send(store: &Store, intents: &[Intent]) -> Result<Vec<Enqueued>, Failure> {
    let ledger = store.begin().await?;
    let mut answers = Vec::with_capacity(intents.len());
    for intent in intents {
        answers.push(ledger.enqueue(intent).await?);
    }
    ledger.commit().await?;
    Ok(answers)
}
