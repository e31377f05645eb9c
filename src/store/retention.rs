//! One batch of each kind of forgetting. Each says whether there may be more.

use std::time::Duration;

use super::{Store, only};
use crate::database::DbError;

/// A few milliseconds of work, so that no worker waits behind it for the disk.
const BATCH: i32 = 500;

impl Store {
    pub async fn erase_payloads(&self, after: Duration) -> Result<bool, DbError> {
        let statement = "select sendproof._erase_old_payloads(make_interval(secs => $1), $2) >= $2";
        Ok(only(self.write(statement, args![after.as_secs_f64(), BATCH]).await?)?.try_get(0)?)
    }

    pub async fn remove_records(&self, after: Duration, after_export: bool) -> Result<bool, DbError> {
        let statement = "select sendproof._remove_old_records(make_interval(secs => $1), $2, $3) >= $2";
        Ok(only(self.write(statement, args![after.as_secs_f64(), BATCH, after_export]).await?)?.try_get(0)?)
    }
}
