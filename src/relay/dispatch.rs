//! Polls each route, and carries out its [`Dispatch`]: ends waits, issues tickets and publishes them.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use metrics::counter;
use tokio::sync::watch;
use tokio::time::{sleep, sleep_until};
use uuid::Uuid;

use super::wakeups::end_waits;
use crate::broker::Publisher;
use crate::database::DbError;
use crate::decision::{Rules, State};
use crate::presence::View;
use crate::scheduler::{Capacity, Dispatch, Pick};
use crate::store::{Polled, Store};
use crate::telemetry::{self, Outage};

/// How soon to try again when there is no route, or a route's queue cannot take tickets.
const TRY_AGAIN: Duration = Duration::from_millis(200);
/// How many times one poll may pick, as keys run dry. This bounds the delay to the other routes.
const MOST_PICKS: usize = 4;

pub(crate) struct Dispatcher {
    store: Store,
    publisher: Publisher,
    republish_after: Duration,
    fleet: watch::Receiver<View>,
    /// The routes to keep to, where the queue is in this process and reaches no other's workers.
    only: Option<Vec<String>>,
    routes: BTreeMap<String, RouteState>,
}

struct RouteState {
    plan: Dispatch,
    rules: Rules,
    poll_at: Instant,
    /// How much sooner it may be polled if another route is due, so that one query serves both.
    slack: Duration,
    unpublished: Vec<Vec<Uuid>>,
}

impl Dispatcher {
    pub fn new(
        store: Store,
        publisher: Publisher,
        republish_after: Duration,
        fleet: watch::Receiver<View>,
        only: Option<Vec<String>>,
    ) -> Self {
        Self { store, publisher, republish_after, fleet, only, routes: BTreeMap::new() }
    }

    pub async fn run(mut self) {
        let (mut database, mut broker) = (Outage::of("dispatch"), Outage::of("publish"));
        // An in-process queue died with the last process, so its tickets are known to be lost.
        while let Some(routes) = &self.only {
            match self.store.forget_tickets(&routes.iter().map(String::as_str).collect::<Vec<_>>()).await {
                Ok(()) => break,
                Err(error) => sleep(database.failed(&error)).await,
            }
        }
        self.fleet.mark_changed();
        loop {
            self.follow_fleet();
            let due = self.due_routes().await;
            let polled = self.poll(&due).await;
            self.publish(&due, &mut broker).await;
            match polled {
                Ok(()) => database.over(),
                Err(error) => sleep(database.failed(&error)).await,
            }
            let next = self.routes.values().map(|route| route.poll_at).min();
            sleep_until(next.unwrap_or_else(|| Instant::now() + TRY_AGAIN).into()).await;
        }
    }

    fn follow_fleet(&mut self) {
        if !self.fleet.has_changed().unwrap_or(false) {
            return;
        }
        let (view, now) = (self.fleet.borrow_and_update(), Instant::now());
        self.routes.retain(|route, _| view.routes.contains_key(route));
        let served = view.routes.iter().filter(|(route, _)| self.only.as_ref().is_none_or(|only| only.contains(route)));
        for (name, workers) in served {
            counter!("sendproof_republished_total", "route" => name.clone()).increment(0);
            let route = self.routes.entry(name.clone()).or_insert_with(|| RouteState {
                plan: Dispatch::new(now),
                rules: Rules::default(),
                poll_at: now,
                slack: Duration::ZERO,
                unpublished: Vec::new(),
            });
            route.rules.clone_from(&workers.rules);
            route.plan.capacity = Capacity {
                workers: workers.count.unsigned_abs() as usize,
                slots: workers.total_concurrency.unsigned_abs() as usize,
                rate: workers.rules.flow.rate,
            };
        }
    }

    /// The routes to poll now. One whose queue cannot take tickets is left `pending`.
    async fn due_routes(&mut self) -> Vec<String> {
        let (mut due, now) = (Vec::new(), Instant::now());
        for (name, route) in &mut self.routes {
            if route.poll_at > now + route.slack {
                continue;
            }
            route.poll_at = now + TRY_AGAIN;
            if self.publisher.prepare(name).await.is_ok() {
                due.push(name.clone());
            }
        }
        due
    }

    /// One route's error does not keep the others from their turn.
    async fn poll(&mut self, due: &[String]) -> Result<(), DbError> {
        let began = Instant::now();
        let routes = self.routes.iter_mut().filter(|(name, route)| due.contains(name) && route.unpublished.is_empty());
        let routes: Vec<_> = routes.collect();
        if routes.is_empty() {
            return Ok(());
        }
        let asked: Vec<_> =
            routes.iter().map(|(name, route)| (name.as_str(), route.plan.survey_after(began))).collect();
        let answers = self.store.poll(&asked).await?;
        let took = began.elapsed() / routes.len() as u32;

        let mut outcome = Ok(());
        for ((name, route), answer) in routes.into_iter().zip(answers) {
            match route.dispatch(&self.store, name, answer, took, self.republish_after).await {
                Err(error @ DbError::Unreachable { .. }) => return Err(error),
                done => outcome = outcome.and(done),
            }
        }
        outcome
    }

    async fn publish(&mut self, due: &[String], outage: &mut Outage) {
        let mut routes: Vec<_> = self.routes.iter_mut().filter(|(name, _)| due.contains(name)).collect();
        let tickets =
            routes.iter().flat_map(|(name, route)| route.unpublished.iter().map(|ids| (name.as_str(), &ids[..])));
        let tickets: Vec<_> = tickets.collect();
        if tickets.is_empty() {
            return;
        }
        fail_point!("before_publish");
        match self.publisher.publish(&tickets).await {
            Ok(()) => {
                fail_point!("after_publish");
                outage.over();
                routes.iter_mut().for_each(|(_, route)| route.unpublished.clear());
            }
            Err(error) => sleep(outage.failed(&error)).await,
        }
    }
}

impl RouteState {
    async fn dispatch(
        &mut self,
        store: &Store,
        name: &str,
        polled: Polled,
        took: Duration,
        lifetime: Duration,
    ) -> Result<(), DbError> {
        if polled.expired > 0 {
            counter!("sendproof_republished_total", "route" => name.to_owned()).increment(polled.expired);
        }
        let is_paused = polled.poll.is_paused;
        self.plan.polled(polled.poll, took, Instant::now());
        if polled.has_wakeups {
            let woken = end_waits(store, name, &self.rules).await?;
            self.plan.woken(woken.places.into_iter().filter(|_| !is_paused), Instant::now());
            if woken.has_finished_any {
                self.plan.worked(Instant::now());
            }
        }

        let room = self.plan.room_for_parked();
        if room > 0 {
            self.issue(store, name, &store.open_gates(name, room).await?, lifetime).await?;
        }
        for _ in 0..MOST_PICKS {
            self.issue(store, name, &self.plan.next_picks(), lifetime).await?;
        }

        let now = Instant::now();
        self.plan.is_thrifty = store.database().is_idle_among_several();
        let rest = self.plan.rest(now);
        self.poll_at = now + rest;
        self.slack = rest / 2;
        Ok(())
    }

    async fn issue(&mut self, store: &Store, name: &str, picks: &[Pick], lifetime: Duration) -> Result<(), DbError> {
        if picks.is_empty() {
            return Ok(());
        }
        let ticket_size = self.plan.ticket_size();
        fail_point!("before_dispatch");
        let (ids, picked) = store.issue_tickets(name, picks, ticket_size, lifetime).await?;
        fail_point!("after_dispatch" if !ids.is_empty());
        self.plan.picked(picks, &picked, Instant::now());
        if !ids.is_empty() {
            store.database().note_work();
            telemetry::count_transitions(name, State::Queued, ids.len() as u64);
        }
        self.unpublished.extend(ids.chunks(ticket_size).map(<[Uuid]>::to_vec));
        Ok(())
    }
}
