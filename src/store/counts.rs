//! Counts by route and state, for the gauges and for `status`.

use std::time::Duration;

use tokio_postgres::Row;

use super::columns::Columns;
use super::{ALIVE, Store};
use crate::database::DbError;
use crate::decision::State;

pub(crate) struct StateCount {
    pub route: String,
    pub state: State,
    pub count: i64,
    /// Since the oldest first became due. Zero if none has yet.
    pub oldest_seconds: f64,
}

/// How many intents closed in one slot of time.
#[derive(Clone)]
pub(crate) struct Closings {
    pub database: Option<String>,
    pub route: String,
    pub state: State,
    pub slots_ago: i32,
    pub count: i64,
    pub batches: i64,
}

/// A route that a process has registered, or that is paused.
pub(crate) struct RouteRow {
    pub name: String,
    pub is_registered: bool,
    pub is_live: bool,
    pub workers: i64,
    pub paused: bool,
    pub contradictions: i64,
    /// Who last paused or resumed it.
    pub switched_by: Option<String>,
    pub breakers_open: i64,
    pub account_refused: bool,
    pub has_endpoints: bool,
}

impl Store {
    pub async fn count_states(&self, with_closed: bool) -> Result<Vec<StateCount>, DbError> {
        self.query(sql!("count_by_route_and_state"), args![with_closed]).await?.iter().map(state_count).collect()
    }

    /// What closed in the last `slots` periods of `slot`, as far as the newest `most` batches go.
    pub async fn closings(&self, slot: Duration, slots: i32, most: i64) -> Result<Vec<Closings>, DbError> {
        let rows = self.query(sql!("count_closings"), args![slot.as_secs_f64(), slots, most]).await?;
        let closings = rows.iter().map(Columns::of).map(|mut columns| {
            Ok(Closings {
                database: self.name(),
                route: columns.take()?,
                state: columns.take()?,
                slots_ago: columns.take()?,
                count: columns.take()?,
                batches: columns.take()?,
            })
        });
        closings.collect()
    }

    pub async fn routes(&self) -> Result<Vec<RouteRow>, DbError> {
        let rows = self.query(sql!("read_routes"), args![ALIVE.as_secs_f64()]).await?;
        let route = |row: &Row| {
            let mut columns = Columns::of(row);
            Ok(RouteRow {
                name: columns.take()?,
                is_registered: columns.take()?,
                is_live: columns.take()?,
                workers: columns.take()?,
                paused: columns.take()?,
                contradictions: columns.take()?,
                switched_by: columns.take()?,
                breakers_open: columns.take()?,
                account_refused: columns.take()?,
                has_endpoints: columns.take()?,
            })
        };
        rows.iter().map(route).collect()
    }
}

fn state_count(row: &Row) -> Result<StateCount, DbError> {
    let mut columns = Columns::of(row);
    Ok(StateCount {
        route: columns.take()?,
        state: columns.take()?,
        count: columns.take()?,
        oldest_seconds: columns.take()?,
    })
}
