//! Numbers the changes that have committed. That shows them in the feed, and wakes the intents that come after them.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::store::Store;
use crate::telemetry::Outage;

const BATCH: i32 = 2000;
/// Each round is a commit, so under load changes are left to gather.
const WHEN_BUSY: Duration = Duration::from_millis(100);
const WHEN_IDLE: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(1);

pub(crate) async fn number_changes(store: Store) {
    let mut outage = Outage::of("feed");
    loop {
        let began = Instant::now();
        match store.number_changes(BATCH).await {
            Ok(BATCH) => outage.over(),
            Ok(numbered) => {
                outage.over();
                // Dead index entries make a round slow under an old snapshot. It then runs less often.
                sleep(
                    (began.elapsed() * 10)
                        .clamp(if numbered > 0 { WHEN_BUSY } else { store.database().rest(WHEN_IDLE) }, LONGEST_REST),
                )
                .await;
            }
            Err(error) => sleep(outage.failed(&error)).await,
        }
    }
}
