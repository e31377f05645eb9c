//! `audit verify`.

use serde::Serialize;
use uuid::Uuid;

use super::{Failure, Progress};
use crate::store::{Store, Verified};

const LISTED: usize = 1000;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Audit {
    pub intents: usize,
    pub steps: usize,
    pub faulty: usize,
    /// The first thousand.
    pub faults: Vec<Fault>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Fault {
    pub id: Uuid,
    pub fault: String,
}

pub(crate) async fn verify(store: &Store, progress: Progress<'_>) -> Result<Audit, Failure> {
    let (mut audit, expected) = (Audit::default(), store.estimate_intents().await?);
    let mut next = Some(Uuid::nil());
    while let Some(behind) = next {
        let Verified { last, intents, steps, faults } = store.verify_behind(behind).await?;
        audit.intents += intents;
        audit.steps += steps;
        audit.faulty += faults.len();
        let room = LISTED - audit.faults.len();
        audit.faults.extend(faults.into_iter().take(room).map(|(id, fault)| Fault { id, fault }));
        progress(audit.intents, expected.max(audit.intents));
        next = last;
    }
    Ok(audit)
}
