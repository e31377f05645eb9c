//! Erases payloads and removes records of closed intents, once they are old enough.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use uuid::Uuid;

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

async fn pass(store: &Store, retention: Retention) -> Result<(), DbError> {
    let (mut has_payloads, mut next_record) = (true, Some(Uuid::nil()));
    while has_payloads || next_record.is_some() {
        let began = Instant::now();
        if let Some(behind) = next_record {
            next_record = store.remove_records(retention.records, behind).await?;
        }
        has_payloads = has_payloads && store.erase_payloads(retention.payloads).await?;
        // At most half of one connection's time, however much there is to do.
        sleep(began.elapsed()).await;
    }
    Ok(())
}
