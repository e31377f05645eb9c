//! What people and programs can ask of sendproof. Every front end is a thin layer over this.

mod act;
mod action;
mod audit;
mod callback;
mod caller;
mod choices;
mod csv;
mod databases;
mod deliveries;
mod endpoints;
mod explain;
mod export;
mod flow;
mod import;
mod look;
mod pack;
mod snapshot;
mod switching;
mod waiters;
mod warning;

pub(crate) use self::csv::{Row, read_csv, write_csv};
pub(crate) use act::{Effect, Guards, Item, Report, act};
pub(crate) use action::{Action, Attempts, Finding, Resolution, is_receipt};
pub(crate) use audit::verify;
pub(crate) use callback::{Callback, call_back, hear};
pub(crate) use caller::{Caller, ChangePage, Right};
pub(crate) use choices::Choices;
pub(crate) use databases::Databases;
pub(crate) use deliveries::{MOST_RETRIED, PortalPass};
pub(crate) use endpoints::{EndpointSettings, Endpoints, MOST_ENDPOINTS, USUAL_OVERLAP, WithSecret};
pub(crate) use explain::{Explanation, Mark, explain};
pub(crate) use export::{Chain, ExportFile, export, verify_file};
pub(crate) use flow::Flow;
pub(crate) use import::import;
pub(crate) use look::{Detail, Overview, RouteStatus, overview, show};
pub(crate) use pack::{Pack, pack};
pub(crate) use switching::{probe, set_paused};
use uuid::Uuid;
pub(crate) use waiters::{LONGEST_WAIT, MOST_WAITERS, Waiters};
pub(crate) use warning::{SendAnswer, with_warnings};

use crate::database::DbError;
use crate::store::{Change, Enqueued, Intent, Store};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("there is no intent {0}; retention may have removed it")]
    NotFound(Uuid),
    #[error("there is no endpoint {0}")]
    NoEndpoint(Uuid),
    /// The request itself is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The request is sound, and the records do not allow it.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Forbidden(String),
    /// `index` is the intent's place in its batch. `first` is absent where the caller may not see it.
    #[error("the key is taken by another intent")]
    KeyTaken { index: usize, first: Option<Enqueued> },
    #[error("the database was restored or failed over, and no relay has dealt with that yet")]
    Restored,
    /// The feed cannot go on from this cursor.
    #[error("{0}")]
    CursorGone(String),
    #[error("{MOST_WAITERS} calls are waiting already, which is the limit; try again, or do not wait")]
    TooManyWaiters,
    #[error("these databases cannot be used just now: {}", .0.join(", "))]
    Unreachable(Vec<String>),
    #[error("it is done in every database but these, which cannot be used just now: {}", .0.join(", "))]
    DoneInPart(Vec<String>),
    #[error(transparent)]
    Database(#[from] DbError),
}

/// Told how many are done, and of how many.
pub(crate) type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Stores all of them or none.
pub(crate) async fn send(store: &Store, intents: &[Intent]) -> Result<Vec<Enqueued>, Failure> {
    let transaction = store.begin().await?;
    let mut answers = Vec::with_capacity(intents.len());
    for intent in intents {
        answers.push(transaction.enqueue(intent).await?);
    }
    transaction.commit().await?;
    Ok(answers)
}

/// At most `most` changes from behind the cursor `after`.
pub(crate) async fn read_changes(
    store: &Store,
    after: Option<&str>,
    most: usize,
    with_senders: bool,
) -> Result<Vec<Change>, Failure> {
    let read = store.changes(after, i32::try_from(most).unwrap_or(i32::MAX), with_senders).await;
    read.map_err(|error| match (error.invalid_argument(), &error) {
        (Some(why), _) => Failure::Invalid(why.to_owned()),
        (_, DbError::Refused { code, message, .. }) if code == "SP003" => Failure::CursorGone(format!(
            "{}; start again with no cursor, and compare your records with the intents",
            message.trim_start_matches("sendproof: ")
        )),
        _ if error.code() == Some("55000") => Failure::Restored,
        _ => error.into(),
    })
}
