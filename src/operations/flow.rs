//! What closed lately, at a cost that does not grow with the records.

use std::time::Duration;

use super::{Databases, Failure};
use crate::store::{Closings, Store};

const BATCHES_COUNTED: i64 = 200_000;

pub(crate) struct Flow {
    pub closings: Vec<Closings>,
    /// How many of the newest slots are counted in full.
    pub whole_slots: i32,
}

impl Flow {
    pub const SLOTS: i32 = 60;

    pub(super) async fn read(databases: &Databases, span: Duration) -> Result<Self, Failure> {
        let most = BATCHES_COUNTED / databases.stores().len() as i64;
        let ask = |store: Store| async move {
            Ok(store.closings(span / Self::SLOTS.unsigned_abs(), Self::SLOTS, most).await?)
        };
        let each = databases.gather(ask, |_| false).await?;
        let cut_short =
            each.iter().filter(|closings| closings.iter().map(|closed| closed.batches).sum::<i64>() >= most);
        let whole_slots = cut_short.filter_map(|closings| closings.iter().map(|closed| closed.slots_ago).max()).min();
        Ok(Self { closings: each.into_iter().flatten().collect(), whole_slots: whole_slots.unwrap_or(Self::SLOTS) })
    }

    pub fn of_route(&self, route: &str, database: Option<&str>) -> Self {
        let is_its = |closed: &&Closings| closed.route == route && closed.database.as_deref() == database;
        Self { closings: self.closings.iter().filter(is_its).cloned().collect(), ..*self }
    }
}
