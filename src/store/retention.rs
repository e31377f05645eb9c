//! One batch of each kind of forgetting.

use std::time::Duration;

use uuid::Uuid;

use super::{Store, only};
use crate::database::DbError;

/// A few milliseconds of work, so that no worker waits behind it for the disk.
const BATCH: i32 = 500;

impl Store {
    /// Says whether there may be more.
    pub async fn erase_payloads(&self, after: Duration) -> Result<bool, DbError> {
        let statement = "select sendproof._erase_payloads(make_interval(secs => $1), $2) = $2";
        Ok(only(self.write(statement, args![after.as_secs_f64(), BATCH]).await?)?.try_get(0)?)
    }

    /// Gives the id to go on from, if there may be more.
    pub async fn remove_records(&self, after: Duration, behind: Uuid) -> Result<Option<Uuid>, DbError> {
        let statement = "select sendproof._remove_records(make_interval(secs => $1), $2, $3)";
        Ok(only(self.write(statement, args![after.as_secs_f64(), behind, BATCH]).await?)?.try_get(0)?)
    }
}
