//! Which processes are alive, and the rules that they registered.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio_postgres::types::Json;
use uuid::Uuid;

use super::Store;
use super::params::column;
use super::rows::Columns;
use crate::database::DbError;
use crate::decision::Rules;

/// How long a heartbeat counts: two may be missed, and a route that nobody has is still noticed in 10 s.
pub(crate) const ALIVE: Duration = Duration::from_secs(7);

/// What a process says of itself.
pub(crate) struct Presence {
    pub id: Uuid,
    pub routes: Vec<(String, Rules)>,
    pub is_worker: bool,
}

/// The routes that live processes have.
pub(crate) type Fleet = BTreeMap<String, Workers>;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Workers {
    pub count: i32,
    pub total_concurrency: i32,
    pub least_concurrency: Option<i32>,
}

/// The registered rules of every route.
#[derive(Default)]
pub(crate) struct RuleBook {
    routes: BTreeMap<String, Rules>,
    unregistered: Rules,
}

impl RuleBook {
    pub fn of(&self, route: &str) -> &Rules {
        self.routes.get(route).unwrap_or(&self.unregistered)
    }
}

impl Store {
    /// A process's first heartbeat registers its rules. Later ones do so only where the registered
    /// version has no live process left, as after a rollback.
    pub async fn heartbeat(&self, presence: &Presence, is_first: bool) -> Result<Fleet, DbError> {
        let routes = &presence.routes;
        let concurrency =
            |rules: &Rules| if presence.is_worker { i32::try_from(rules.concurrency).unwrap_or(0) } else { 0 };
        let rows = self
            .write(
                sql!("heartbeat_and_read_fleet"),
                args![
                    presence.id,
                    &*self.actor,
                    column(routes, |(name, _)| name.as_str()),
                    column(routes, |(_, rules)| rules.version.as_str()),
                    column(routes, |(_, rules)| concurrency(rules)),
                    column(routes, |(_, rules)| serde_json::json!(rules)),
                    is_first,
                    ALIVE.as_secs_f64(),
                ],
            )
            .await?;
        let fleet = rows.iter().map(|row| {
            let mut columns = Columns::of(row);
            let route = columns.take()?;
            Ok((
                route,
                Workers {
                    count: columns.take()?,
                    total_concurrency: columns.take()?,
                    least_concurrency: columns.take()?,
                },
            ))
        });
        fleet.collect()
    }

    pub async fn rule_book(&self) -> Result<RuleBook, DbError> {
        let mut book = RuleBook::default();
        for row in self.query("select name, rules from sendproof.routes where rules is not null", args![]).await? {
            book.routes.insert(row.try_get(0)?, row.try_get::<_, Json<Rules>>(1)?.0);
        }
        Ok(book)
    }
}
