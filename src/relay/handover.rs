//! Moves release 0.1.0's records into this release's tables.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::database::DbError;
use crate::store::Store;
use crate::telemetry::Outage;

/// An old worker's attempt, or a host's transaction that began before the handover, can leave a record at any time.
const WHILE_SOME_ARE_LEFT: Duration = Duration::from_millis(100);
const WHEN_NONE_IS_LEFT: Duration = Duration::from_secs(1);

pub(crate) async fn move_old_records(store: Store) {
    let mut outage = Outage::of("handover");
    loop {
        match pass(&store).await {
            Ok(has_some) => {
                outage.over();
                sleep(if has_some { WHILE_SOME_ARE_LEFT } else { store.database().rest(WHEN_NONE_IS_LEFT) }).await;
            }
            Err(error) => sleep(outage.failed(&error)).await,
        }
    }
}

/// Says whether there were any.
async fn pass(store: &Store) -> Result<bool, DbError> {
    if !store.has_old_records().await? {
        return Ok(false);
    }
    let (mut next, mut records) = (Some(Uuid::max()), 0_i64);
    while let Some(before) = next {
        let began = Instant::now();
        let (go_on_from, moved) = store.move_old_records(before).await?;
        next = go_on_from;
        records += i64::from(moved);
        // Deliveries and hosts keep a share of the database, however much there is to move.
        sleep(began.elapsed() / 2).await;
    }
    if records > 0 {
        tracing::info!(records, "moved release 0.1.0's records");
    }
    Ok(true)
}
