//! The metrics that are read from the database. They are read when scraped and left out when that
//! fails, which a registry's gauges, keeping their last value, could not do.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::try_join;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::database::DbError;
use crate::decision::State;
use crate::endpoints;
use crate::store::{Cause, EndpointCount, Health, RouteRow, StateCount, Store, Waiting};
use crate::telemetry::{Outage, UNKNOWN_ROUTE, for_database};

/// Under Prometheus's default time-out of 10 s, so that the process's own metrics still get through.
const READ_WITHIN: Duration = Duration::from_secs(4);
const KEEP_AT_MOST: Duration = Duration::from_secs(5);

pub(crate) struct Gauges {
    store: Store,
    last: Mutex<Reading>,
}

/// The samples of each metric, under its name and help.
#[derive(Clone, Default)]
struct Families(BTreeMap<(&'static str, &'static str), Vec<(String, f64)>>);

struct Reading {
    page: Families,
    good_until: Instant,
    outage: Outage,
    /// The oldest transaction id that anything needed at the last reading, and since when it has been that.
    horizon: Option<(String, Instant)>,
}

impl Gauges {
    pub fn new(store: Store) -> Self {
        let reading = Reading {
            page: Families::default(),
            good_until: Instant::now(),
            outage: Outage::of("gauges"),
            horizon: None,
        };
        Self { store, last: Mutex::new(reading) }
    }

    /// Reads them side by side, so that a slow database costs the others nothing.
    pub async fn render(all: &[Arc<Self>]) -> String {
        let readings = all.iter().map(|gauges| for_database(gauges.store.database().name.clone(), gauges.current()));
        let mut lines: BTreeMap<_, String> = BTreeMap::new();
        for (gauges, page) in all.iter().zip(join_all(readings).await) {
            let database = gauges.store.name().map(|name| format!("database=\"{name}\""));
            for ((name, help), samples) in page.0 {
                let text = lines.entry(name).or_insert_with(|| {
                    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
                    format!("# HELP sendproof_{name} {help}\n# TYPE sendproof_{name} {kind}\n")
                });
                for (own, value) in samples {
                    let labels: Vec<_> =
                        Some(own).filter(|own| !own.is_empty()).into_iter().chain(database.clone()).collect();
                    let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
                    let _ = writeln!(text, "sendproof_{name}{labels} {value}");
                }
            }
        }
        lines.into_values().collect()
    }

    async fn current(&self) -> Families {
        let mut last = self.last.lock().await;
        let began = Instant::now();
        if last.good_until <= began {
            last.page = match timeout(READ_WITHIN, self.read()).await {
                Ok(Ok((mut page, health))) => {
                    last.outage.over();
                    let age = [(String::new(), last.snapshot_age(health))].into_iter();
                    family(&mut page, "oldest_snapshot_age_seconds", "How long vacuum has been held back.", age);
                    page
                }
                Ok(Err(error)) => last.fail(&error),
                Err(elapsed) => last.fail(&elapsed),
            };
            let is_up = [(String::new(), f64::from(!last.outage.is_on()))].into_iter();
            family(&mut last.page, "database_up", "1 if this relay can read the database.", is_up);
            // However many scrape, counting takes a small share of the database.
            last.good_until = began + (began.elapsed() * 20).min(KEEP_AT_MOST);
        }
        last.page.clone()
    }

    async fn read(&self) -> Result<(Families, Health), DbError> {
        let open: Vec<_> = State::ALL.iter().copied().filter(|state| state.is_open()).collect();
        let store = &self.store;
        let (counts, waits) = try_join!(store.count_states(false), store.waits())?;
        let routes = store.routes().await?;
        let mut page = render(&open, &counts, &waits, &routes);
        if routes.iter().any(|route| route.has_endpoints) {
            render_endpoints(&mut page, &store.count_endpoints().await?, &routes);
        }
        Ok((page, store.health().await?))
    }
}

impl Reading {
    /// The server hides when other users' transactions began, but not which transaction ids they hold back.
    fn snapshot_age(&mut self, health: Health) -> f64 {
        let known = self.horizon.take().filter(|(xid, _)| Some(xid) == health.oldest_xid.as_ref());
        self.horizon = known.or(health.oldest_xid.map(|xid| (xid, Instant::now())));
        self.horizon
            .as_ref()
            .map_or(0.0, |(_, since)| since.elapsed().as_secs_f64())
            .max(health.oldest_snapshot_seconds)
    }

    fn fail(&mut self, error: &dyn std::fmt::Display) -> Families {
        self.outage.failed(error);
        Families::default()
    }
}

fn render(open: &[State], counts: &[StateCount], waits: &[Waiting], routes: &[RouteRow]) -> Families {
    // Registered names passed the configuration's check, so they need no escaping as labels.
    let registered: Vec<_> = routes.iter().filter(|route| route.is_registered).collect();
    let live = || registered.iter().filter(|route| route.is_live);
    let shown = live().map(|route| route.name.as_str()).chain([UNKNOWN_ROUTE]);
    let mut cells: BTreeMap<_, (i64, f64)> =
        shown.flat_map(|route| open.iter().map(move |&state| ((route, state), (0, 0.0)))).collect();
    for row in counts {
        let is_known = registered.iter().any(|route| route.name == row.route);
        let cell = cells.entry((if is_known { &row.route } else { UNKNOWN_ROUTE }, row.state)).or_default();
        *cell = (cell.0 + row.count, cell.1.max(row.oldest_seconds));
    }

    let by_state = |value: fn(&(i64, f64)) -> f64| {
        cells.iter().map(move |((route, state), cell)| (format!("route=\"{route}\",state=\"{state}\""), value(cell)))
    };
    let by_route = |value: fn(&RouteRow) -> i64| {
        live().map(move |route| (format!("route=\"{}\"", route.name), value(route) as f64))
    };
    let mut page = Families::default();
    family(&mut page, "intents", "Open intents.", by_state(|cell| cell.0 as f64));
    let help = "How long ago the oldest of them first became due.";
    family(&mut page, "oldest_intent_age_seconds", help, by_state(|cell| cell.1));
    family(&mut page, "route_paused", "1 while the route is paused.", by_route(|route| route.paused.into()));
    family(&mut page, "route_workers", "Live workers that have the route.", by_route(|route| route.workers));
    family(
        &mut page,
        "breakers_open",
        "Open breakers, the route's own among them.",
        by_route(|route| route.breakers_open),
    );
    let help = "1 while the provider refuses the route's credential, quota or account.";
    family(&mut page, "account_refused", help, by_route(|route| route.account_refused.into()));
    let waiting =
        live().flat_map(|route| Cause::ALL.iter().map(move |&cause| (&route.name, cause))).map(|(route, cause)| {
            let count =
                waits.iter().find(|wait| wait.route == *route && wait.cause == cause).map_or(0, |wait| wait.count);
            (format!("route=\"{route}\",cause=\"{cause}\""), count as f64)
        });
    family(&mut page, "intents_waiting", "Intents that flow control keeps waiting, by cause.", waiting);
    // Evidence can come long after a route's last process has gone.
    let against = registered.iter().map(|route| (format!("route=\"{}\"", route.name), route.contradictions as f64));
    family(&mut page, "contradictions_total", "Evidence against the record.", against);
    page
}

fn render_endpoints(page: &mut Families, counts: &[EndpointCount], routes: &[RouteRow]) {
    let cells = routes.iter().filter(|route| route.has_endpoints).flat_map(|RouteRow { name, .. }| {
        endpoints::Health::ALL.iter().map(move |&health| {
            let count = counts.iter().find(|row| row.route == *name && row.health == health).map_or(0, |row| row.count);
            (format!("route=\"{name}\",health=\"{health}\""), count as f64)
        })
    });
    family(page, "endpoints", "Customers' endpoints, by health.", cells);
}

fn family(page: &mut Families, name: &'static str, help: &'static str, samples: impl Iterator<Item = (String, f64)>) {
    page.0.insert((name, help), samples.collect());
}
