//! The whole installation, at a cost that does not grow with its records.

use std::collections::HashMap;
use std::time::Duration;

use super::look::overview_of;
use super::{Failure, Overview};
use crate::decision::State;
use crate::store::{Closings, Store};

/// For each route and state.
pub(crate) const OPEN_COUNTED: i64 = 10_000;
const CLOSED_COUNTED: i64 = 100_000;

/// A count of [`OPEN_COUNTED`] means at least that many.
pub(super) async fn glance(store: &Store) -> Result<Overview, Failure> {
    let open: Vec<_> = State::ALL.iter().copied().filter(|state| state.is_open()).collect();
    overview_of(store, store.tally_up_to(&open, OPEN_COUNTED).await?).await
}

/// What closed lately.
pub(crate) struct Flow(pub Vec<Closings>);

impl Flow {
    pub const SLOTS: i32 = 60;

    pub(super) async fn read(store: &Store, span: Duration) -> Result<Self, Failure> {
        Ok(Self(store.closings(span / Self::SLOTS.unsigned_abs(), Self::SLOTS, CLOSED_COUNTED).await?))
    }

    pub fn of_route(&self, route: &str) -> Self {
        Self(self.0.iter().filter(|closed| closed.route == route).cloned().collect())
    }

    /// How many of the newest slots are counted in full.
    pub fn whole_slots(&self) -> i32 {
        let mut series: HashMap<_, (i64, i32)> = HashMap::new();
        for closed in &self.0 {
            let (count, oldest) = series.entry((&closed.route, closed.state)).or_default();
            (*count, *oldest) = (*count + closed.count, closed.slots_ago.max(*oldest));
        }
        let cut_short = series.into_values().filter(|&(count, _)| count >= CLOSED_COUNTED);
        cut_short.map(|(_, oldest)| oldest).min().unwrap_or(Self::SLOTS)
    }
}
