//! Which processes are alive, and the rules that they registered.

use std::collections::BTreeMap;
use std::time::Duration;

use uuid::Uuid;

use super::Store;
use super::columns::Columns;
use super::params::column;
use crate::database::DbError;
use crate::decision::{Rules, Time};

/// How long a heartbeat counts: two may be missed, and a route that nobody has is still noticed in 10 s.
pub(crate) const ALIVE: Duration = Duration::from_secs(7);

/// What a process says of itself.
pub(crate) struct Presence {
    pub id: Uuid,
    pub routes: Vec<(String, Rules)>,
    pub is_worker: bool,
    /// The errors of its tasks that keep failing.
    pub failures: Vec<String>,
}

/// The routes that live processes have.
pub(crate) type Fleet = BTreeMap<String, Workers>;

pub(crate) struct Workers {
    pub count: i32,
    pub total_concurrency: i32,
    /// This process's own, or else as registered.
    pub rules: Rules,
}

/// The registered rules of every route.
#[derive(Default)]
pub(crate) struct RuleBook {
    routes: BTreeMap<String, Rules>,
    unregistered: Rules,
    endpoints_since: BTreeMap<String, Time>,
}

impl RuleBook {
    pub fn of(&self, route: &str) -> &Rules {
        self.routes.get(route).unwrap_or(&self.unregistered)
    }

    /// Since when the route's requests have gone to its registered endpoint and no other.
    pub fn endpoint_since(&self, route: &str) -> Option<Time> {
        self.endpoints_since.get(route).copied()
    }
}

impl Store {
    /// A process's first heartbeat under a configuration registers its rules. Later ones do so only where the registered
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
                    presence.failures,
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
                    rules: Rules::from_stored(columns.take::<Option<_>>()?.unwrap_or_default()),
                },
            ))
        });
        fleet.collect()
    }

    /// The name of each live process that has a failing task, and the error.
    pub async fn failures(&self) -> Result<Vec<(String, String)>, DbError> {
        let statement = "select name, unnest(failures) from sendproof.processes \
                         where seen_at > now() - make_interval(secs => $1) order by 1, 2";
        let rows = self.query(statement, args![ALIVE.as_secs_f64()]).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    pub async fn has_live_relay(&self) -> Result<bool, DbError> {
        let statement = "select from sendproof.processes \
                         where seen_at > now() - make_interval(secs => $1) and name not like 'worker %'";
        Ok(!self.query(statement, args![ALIVE.as_secs_f64()]).await?.is_empty())
    }

    /// Those of these routes that no process has ever registered. There are none until some route is registered.
    pub async fn unknown_routes(&self, routes: &[String]) -> Result<Vec<String>, DbError> {
        let statement = "select distinct asked from unnest($1) asked \
                         where exists (select from sendproof.routes where rules is not null) \
                           and not exists (select from sendproof.routes where name = asked and rules is not null)";
        let rows = self.query(statement, args![column(routes, String::as_str)]).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// The first few routes that have intents held as `unknown_route`.
    pub async fn stranded_routes(&self) -> Result<Vec<String>, DbError> {
        let statement = "select name from unnest(sendproof._open_routes()) name where (select true \
                         from sendproof.open_intents where route = name collate \"C\" and wait_key = 'held/route' limit 1) \
                         limit 20";
        self.query(statement, args![]).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    pub async fn rule_book(&self) -> Result<RuleBook, DbError> {
        let mut book = RuleBook::default();
        let statement = "select name, rules, greatest(endpoint_since, 'epoch') from sendproof.routes \
                         where rules is not null";
        for row in self.query(statement, args![]).await? {
            book.routes.insert(row.try_get(0)?, Rules::from_stored(row.try_get(1)?));
            book.endpoints_since.insert(row.try_get(0)?, row.try_get(2)?);
        }
        Ok(book)
    }
}
