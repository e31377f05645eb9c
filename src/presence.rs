//! The heartbeat by which a process registers its routes and learns of the others.

use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::decision::Rules;
use crate::store::{ALIVE, Fleet, Presence, Store};
use crate::telemetry::Outage;
use crate::worker::LiveRoute;

const EVERY: Duration = Duration::from_secs(2);

/// The fleet as of the last heartbeat.
pub(crate) struct View {
    pub routes: Fleet,
    beat_at: Instant,
    steady_since: Instant,
}

impl View {
    /// Whether we have reached the database for long enough that every live process has too. After
    /// an outage all heartbeats are stale, and that says nothing about the processes.
    pub fn is_complete(&self) -> bool {
        self.beat_at.elapsed() < EVERY * 2 && self.steady_since.elapsed() > EVERY * 2 + EVERY / 2
    }
}

pub(crate) struct Heartbeat {
    store: Store,
    presence: Presence,
    live_routes: Vec<LiveRoute>,
    view: watch::Sender<View>,
    outage: Outage,
}

impl Heartbeat {
    pub fn new(store: Store, is_worker: bool) -> Self {
        let presence = Presence { id: uuid::Uuid::new_v4(), routes: Vec::new(), is_worker, failures: Vec::new() };
        let view =
            watch::Sender::new(View { routes: Fleet::new(), beat_at: Instant::now(), steady_since: Instant::now() });
        Self { store, presence, live_routes: Vec::new(), view, outage: Outage::of("heartbeat") }
    }

    pub fn fleet(&self) -> watch::Receiver<View> {
        self.view.subscribe()
    }

    /// Returns once these routes are registered. A worker gives its live routes too, in the same order.
    pub async fn register(&mut self, routes: Vec<(String, Rules)>, live_routes: Vec<LiveRoute>) {
        (self.presence.routes, self.live_routes) = (routes, live_routes);
        while let Err(wait) = self.beat(true).await {
            sleep(wait).await;
        }
    }

    pub async fn keep_going(&mut self) -> Infallible {
        let mut wait = EVERY;
        loop {
            sleep(wait).await;
            wait = self.beat(false).await.err().unwrap_or(EVERY);
        }
    }

    /// After a failure it says how long to wait.
    async fn beat(&mut self, is_first: bool) -> Result<(), Duration> {
        self.presence.failures = Outage::lasting();
        // Endpoints follow their files.
        for ((_, rules), live_route) in self.presence.routes.iter_mut().zip(&self.live_routes) {
            rules.endpoint = live_route.current().rules.endpoint;
        }
        let routes =
            self.store.heartbeat(&self.presence, is_first).await.map_err(|error| self.outage.failed(&error))?;
        self.view.send_modify(|view| {
            if self.outage.is_on() || view.beat_at.elapsed() > ALIVE - EVERY {
                view.steady_since = Instant::now();
            }
            (view.routes, view.beat_at) = (routes, Instant::now());
        });
        self.outage.over();
        Ok(())
    }
}
