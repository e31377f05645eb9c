//! Erases payloads and removes records of closed intents, once they are old enough.

use std::time::Duration;

use tokio::time::sleep;

use crate::config::Retention;
use crate::database::DbError;
use crate::store::Store;
use crate::telemetry::Outage;

pub(crate) async fn retain(store: Store, retention: Retention) {
    let every =
        (retention.payloads.min(retention.records) / 4).clamp(Duration::from_millis(500), Duration::from_secs(60));
    let mut outage = Outage::of("retention");
    loop {
        match pass(&store, retention).await {
            Ok(()) => outage.over(),
            Err(error) => sleep(outage.failed(&error)).await,
        }
        sleep(every).await;
    }
}

/// Erasing and removing take turns, so that a backlog of one never holds up the other.
async fn pass(store: &Store, retention: Retention) -> Result<(), DbError> {
    loop {
        let has_records = store.remove_records(retention.records, retention.after_export).await?;
        let has_payloads = store.erase_payloads(retention.payloads).await?;
        // It does not rest: under a full load, it takes most of one connection's time to keep up.
        if !has_records && !has_payloads {
            return Ok(());
        }
    }
}
