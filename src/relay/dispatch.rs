//! Keeps a window of tickets out for each route.

use std::collections::BTreeMap;
use std::time::Duration;

use metrics::counter;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use uuid::Uuid;

use crate::broker::{MAX_TICKET_IDS, Publisher};
use crate::database::DbError;
use crate::decision::State;
use crate::presence::View;
use crate::store::{Dispatched, Floors, Store, Wanted};
use crate::telemetry::{self, Outage};

/// Polling costs hosts nothing, where NOTIFY would slow their commits. A route is polled at a quarter
/// of the time since it last had work, within these bounds.
const BUSY_POLL: Duration = Duration::from_millis(2);
const IDLE_POLL: Duration = Duration::from_millis(200);
/// With a full window, the workers have at least this much to do.
const FULL_POLL: Duration = Duration::from_millis(10);
/// Workers that take a quarter of the window this often, this many times in a row, are fed as a stream.
const QUICK_REFILL: Duration = Duration::from_millis(200);
const QUICK_REFILLS: u32 = 4;
/// A stream has a larger window and larger tickets, and so needs fewer polls and messages.
const STREAM_SCALE: i32 = 3;
/// How soon a row that committed long after its insert is seen, unless scanning from the start is slow.
const RESCAN: Duration = Duration::from_millis(400);

pub(crate) struct Dispatcher {
    store: Store,
    publisher: Publisher,
    republish_after: Duration,
    fleet: watch::Receiver<View>,
    /// The routes to keep to, where the queue is in this process and reaches no other's workers.
    only: Option<Vec<String>>,
    lanes: BTreeMap<String, Lane>,
}

/// What the dispatcher remembers of one route. Losing it costs a scan and nothing else.
struct Lane {
    window: i32,
    ticket_size: usize,
    floors: Floors,
    rescan_at: Instant,
    poll_at: Instant,
    worked_at: Instant,
    quick_refills: u32,
    unpublished: Vec<Uuid>,
}

impl Dispatcher {
    pub fn new(
        store: Store,
        publisher: Publisher,
        republish_after: Duration,
        fleet: watch::Receiver<View>,
        only: Option<Vec<String>>,
    ) -> Self {
        Self { store, publisher, republish_after, fleet, only, lanes: BTreeMap::new() }
    }

    pub async fn run(mut self) {
        let (mut database, mut broker) = (Outage::of("dispatch"), Outage::of("publish"));
        // An in-process queue died with the last process, so its tickets are known to be lost.
        while let Some(routes) = &self.only {
            match self.store.recall_tickets(&routes.iter().map(String::as_str).collect::<Vec<_>>()).await {
                Ok(()) => break,
                Err(error) => sleep(database.failed(&error)).await,
            }
        }
        self.fleet.mark_changed();
        loop {
            self.follow_fleet();
            let due = self.due_lanes().await;
            match self.claim(&due).await {
                Ok(()) => database.over(),
                Err(error) => sleep(database.failed(&error)).await,
            }
            self.publish(&due, &mut broker).await;
            let next = self.lanes.values().map(|lane| lane.poll_at).min();
            sleep_until(next.unwrap_or_else(|| Instant::now() + IDLE_POLL)).await;
        }
    }

    fn follow_fleet(&mut self) {
        if !self.fleet.has_changed().unwrap_or(false) {
            return;
        }
        let (view, now) = (self.fleet.borrow_and_update(), Instant::now());
        self.lanes.retain(|route, _| view.routes.contains_key(route));
        let served = view.routes.iter().filter(|(route, _)| self.only.as_ref().is_none_or(|only| only.contains(route)));
        for (route, workers) in served {
            counter!("sendproof_republished_total", "route" => route.clone()).increment(0);
            let lane = self.lanes.entry(route.clone()).or_insert_with(|| Lane {
                window: 0,
                ticket_size: 1,
                floors: Floors::default(),
                rescan_at: now,
                poll_at: now,
                worked_at: now,
                quick_refills: 0,
                unpublished: Vec::new(),
            });
            // Enough that no worker waits for the relay, and few enough to publish again if they are lost.
            lane.window = workers.total_concurrency.saturating_mul(8).clamp(1024, 32_768);
            // A ticket goes to one worker, so it holds no more than one can start at once.
            lane.ticket_size =
                usize::try_from(workers.least_concurrency.unwrap_or(32)).unwrap_or(1).clamp(1, MAX_TICKET_IDS);
        }
    }

    /// The routes to poll now. One whose queue cannot take tickets is left `pending`.
    async fn due_lanes(&mut self) -> Vec<String> {
        let (mut due, now) = (Vec::new(), Instant::now());
        for (route, lane) in &mut self.lanes {
            // Idle routes ride along a little early, so that they come to share one poll.
            let slack = now.duration_since(lane.worked_at).min(IDLE_POLL * 4) / 8;
            if lane.poll_at > now + slack {
                continue;
            }
            lane.poll_at = now + IDLE_POLL;
            if self.publisher.prepare(route).await.is_ok() {
                due.push(route.clone());
            }
        }
        due
    }

    async fn claim(&mut self, due: &[String]) -> Result<(), DbError> {
        let began = Instant::now();
        let mut lanes: Vec<_> =
            self.lanes.iter_mut().filter(|(route, lane)| due.contains(route) && lane.unpublished.is_empty()).collect();
        if lanes.is_empty() {
            return Ok(());
        }
        let wanted = lanes.iter().map(|(route, lane)| Wanted {
            route,
            window: lane.window * lane.scale(),
            may_stream: lane.is_streaming(),
            floors: if lane.rescan_at <= began { Floors::default() } else { lane.floors },
        });
        fail_point!("before_dispatch");
        let answers = self.store.dispatch(&wanted.collect::<Vec<_>>(), self.republish_after).await?;
        fail_point!("after_dispatch" if answers.iter().any(|answer| !answer.ids.is_empty()));
        for ((route, lane), answer) in lanes.iter_mut().zip(answers) {
            if lane.rescan_at <= began {
                lane.rescan_at = began + RESCAN.max(began.elapsed() * 15).min(RESCAN * 10);
            }
            lane.take(route, answer);
        }
        Ok(())
    }

    async fn publish(&mut self, due: &[String], outage: &mut Outage) {
        let lanes = self.lanes.iter().filter(|(route, _)| due.contains(route));
        let tickets: Vec<_> = lanes
            .flat_map(|(route, lane)| {
                lane.unpublished.chunks(lane.ticket_size * lane.scale() as usize).map(|ids| (route.as_str(), ids))
            })
            .collect();
        if tickets.is_empty() {
            return;
        }
        fail_point!("before_publish");
        match self.publisher.publish(&tickets).await {
            Ok(()) => {
                fail_point!("after_publish");
                outage.over();
                self.lanes
                    .iter_mut()
                    .filter(|(route, _)| due.contains(route))
                    .for_each(|(_, lane)| lane.unpublished.clear());
            }
            Err(error) => sleep(outage.failed(&error)).await,
        }
    }
}

impl Lane {
    fn is_streaming(&self) -> bool {
        self.quick_refills >= QUICK_REFILLS
    }

    fn scale(&self) -> i32 {
        if self.is_streaming() { STREAM_SCALE } else { 1 }
    }

    fn take(&mut self, route: &str, answer: Dispatched) {
        let now = Instant::now();
        let is_quick = answer.window_full && now.duration_since(self.worked_at) < QUICK_REFILL * self.scale() as u32;
        self.quick_refills =
            if is_quick { self.quick_refills.saturating_add((!answer.ids.is_empty()).into()) } else { 0 };
        if answer.busy || !answer.ids.is_empty() {
            self.worked_at = now;
        }
        let least = if answer.window_full { FULL_POLL * self.scale() as u32 } else { BUSY_POLL };
        self.poll_at = now + (now.duration_since(self.worked_at) / 4).clamp(least, IDLE_POLL);
        if let Some(wait) = answer.release_in.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            self.poll_at = self.poll_at.min(now + wait);
        }
        self.floors = answer.floors;

        let republished = u64::try_from(answer.republished).unwrap_or(0);
        if republished > 0 {
            counter!("sendproof_republished_total", "route" => route.to_owned()).increment(republished);
        }
        if answer.ids.len() as u64 > republished {
            telemetry::count_transitions(route, State::Queued, answer.ids.len() as u64 - republished);
        }
        self.unpublished = answer.ids;
    }
}
