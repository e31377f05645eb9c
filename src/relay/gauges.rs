//! The metrics that are read from the database. They are read when scraped and left out when that
//! fails, which a registry's gauges, keeping their last value, could not do.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use futures_util::try_join;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::database::DbError;
use crate::decision::State;
use crate::store::{RouteRow, Store, Tally};
use crate::telemetry::{Outage, UNKNOWN_ROUTE};

/// Under Prometheus's default time-out of 10 s, so that the process's own metrics still get through.
const READ_WITHIN: Duration = Duration::from_secs(4);
const KEEP_AT_MOST: Duration = Duration::from_secs(5);

pub(crate) struct Gauges {
    store: Store,
    last: Mutex<Reading>,
}

struct Reading {
    text: String,
    good_until: Instant,
    outage: Outage,
}

impl Gauges {
    pub fn new(store: Store) -> Self {
        let reading = Reading { text: String::new(), good_until: Instant::now(), outage: Outage::of("gauges") };
        Self { store, last: Mutex::new(reading) }
    }

    pub async fn render(&self) -> String {
        let mut last = self.last.lock().await;
        let began = Instant::now();
        if last.good_until <= began {
            last.text = match timeout(READ_WITHIN, self.read()).await {
                Ok(Ok(text)) => {
                    last.outage.over();
                    text
                }
                Ok(Err(error)) => last.fail(&error),
                Err(elapsed) => last.fail(&elapsed),
            };
            // However many scrape, counting takes a small share of the database.
            last.good_until = began + (began.elapsed() * 20).min(KEEP_AT_MOST);
        }
        last.text.clone()
    }

    async fn read(&self) -> Result<String, DbError> {
        let open: Vec<_> = State::ALL.iter().copied().filter(|state| state.is_open()).collect();
        let (tally, routes) = try_join!(self.store.tally(&open), self.store.routes())?;
        Ok(render(&open, &tally, &routes))
    }
}

impl Reading {
    fn fail(&mut self, error: &dyn std::fmt::Display) -> String {
        self.outage.failed(error);
        String::new()
    }
}

fn render(open: &[State], tally: &[Tally], routes: &[RouteRow]) -> String {
    // Registered names passed the configuration's check, so they need no escaping as labels.
    let registered: Vec<_> = routes.iter().filter(|route| route.is_registered).collect();
    let live = || registered.iter().filter(|route| route.is_live);
    let shown = live().map(|route| route.name.as_str()).chain([UNKNOWN_ROUTE]);
    let mut cells: BTreeMap<_, (i64, f64)> =
        shown.flat_map(|route| open.iter().map(move |&state| ((route, state), (0, 0.0)))).collect();
    for row in tally {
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
    let mut text = String::new();
    family(&mut text, "intents", "Open intents.", by_state(|cell| cell.0 as f64));
    let help = "How long ago the oldest of them first became due.";
    family(&mut text, "oldest_intent_age_seconds", help, by_state(|cell| cell.1));
    family(&mut text, "route_paused", "1 while the route is paused.", by_route(|route| route.paused.into()));
    family(&mut text, "route_workers", "Live workers that have the route.", by_route(|route| route.workers));
    // Evidence can come long after a route's last process has gone.
    let against = registered.iter().map(|route| (format!("route=\"{}\"", route.name), route.contradictions as f64));
    family(&mut text, "contradictions_total", "Evidence against the record.", against);
    text
}

fn family(text: &mut String, name: &str, help: &str, samples: impl Iterator<Item = (String, f64)>) {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let _ = writeln!(text, "# HELP sendproof_{name} {help}\n# TYPE sendproof_{name} {kind}");
    for (labels, value) in samples {
        let _ = writeln!(text, "sendproof_{name}{{{labels}}} {value}");
    }
}
