//! One intent in full, and all of them in brief.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Databases, Failure};
use crate::decision::State;
use crate::decision::schema::StateSchema;
use crate::store::{Cause, Filter, IntentView, StepView, Store};

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Detail {
    #[serde(flatten)]
    pub intent: IntentView,
    pub history: Vec<StepView>,
}

pub(crate) async fn show(store: &Store, id: Uuid) -> Result<Detail, Failure> {
    let filter = Filter { ids: vec![id], ..Filter::default() };
    let intent = store.list(&filter, None, 1).await?.pop().ok_or(Failure::NotFound(id))?;
    Detail::of(store, intent).await
}

impl Detail {
    pub(super) async fn of(store: &Store, intent: IntentView) -> Result<Self, Failure> {
        let mut history = store.history(intent.id).await?;
        // It may have moved between the two reads.
        history.retain(|step| step.seq <= intent.seq);
        Ok(Self { intent, history })
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Overview {
    /// With `[databases]`, a route comes once for each.
    pub routes: Vec<RouteStatus>,
    /// The databases that did not answer, and are left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub unreachable: Vec<String>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub(crate) struct RouteStatus {
    pub route: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    pub workers: i64,
    pub paused: bool,
    /// Who last paused or resumed it.
    pub switched_by: Option<String>,
    pub breakers_open: i64,
    /// Whether it sends to customers' endpoints. Its doubts and breakers are then theirs to settle and mend.
    pub has_endpoints: bool,
    /// Intents that are due and have not started, by cause. A cause with none is left out.
    pub waiting: BTreeMap<Cause, i64>,
    /// Intents by state. A state with none is left out.
    #[schema(value_type = BTreeMap<StateSchema, i64>)]
    pub states: BTreeMap<State, i64>,
    pub oldest_unresolved_seconds: Option<f64>,
}

impl RouteStatus {
    pub fn count(&self, state: State) -> i64 {
        self.states.get(&state).copied().unwrap_or(0)
    }
}

/// Counts the intents of every route that has one or is being served.
pub(crate) async fn overview(databases: &Databases, with_closed: bool) -> Result<Overview, Failure> {
    let (up, unreachable) = databases.reachable().await?;
    let mut routes: Vec<_> =
        up.gather(|store| routes_in(store, with_closed), |_| false).await?.into_iter().flatten().collect();
    routes.sort_by(|one, other| (&one.route, &one.database).cmp(&(&other.route, &other.database)));
    Ok(Overview { routes, unreachable })
}

async fn routes_in(store: Store, with_closed: bool) -> Result<Vec<RouteStatus>, Failure> {
    let counts = store.count_states(with_closed).await?;
    let (known, waits) = (store.routes().await?, store.waits().await?);
    let mut routes: BTreeMap<String, RouteStatus> = BTreeMap::new();
    for route in known.into_iter().filter(|route| route.is_live || route.paused) {
        routes.insert(
            route.name,
            RouteStatus {
                workers: route.workers,
                paused: route.paused,
                switched_by: route.switched_by,
                breakers_open: route.breakers_open,
                has_endpoints: route.has_endpoints,
                ..RouteStatus::default()
            },
        );
    }
    for wait in waits {
        routes.entry(wait.route).or_default().waiting.insert(wait.cause, wait.count);
    }
    for row in counts {
        let route = routes.entry(row.route).or_default();
        route.states.insert(row.state, row.count);
        if row.state == State::Unresolved {
            route.oldest_unresolved_seconds = Some(row.oldest_seconds);
        }
    }
    Ok(routes.into_iter().map(|(route, status)| RouteStatus { route, database: store.name(), ..status }).collect())
}
