//! The worker of one route. It records, sends, and records.
//!
//! One transaction stores the results that have come and claims the attempts that take their
//! places, so the attempts that are in doubt if the process dies never exceed `concurrency`.

mod attempt;
mod batch;
mod batching;
mod budget;
mod endpoints;
mod intake;
mod lookups;
mod preparing;
mod probing;
mod route;

use std::sync::Arc;
use std::time::Duration;

use attempt::{Ended, Meters};
use batch::Batch;
pub(crate) use budget::Budget;
use budget::Share;
use foldhash::HashMap;
use intake::{Intake, ReadTicket};
pub(crate) use lookups::Lookups;
use preparing::Preparing;
pub(crate) use probing::probe_on_change;
pub(crate) use route::{LiveRoute, Route};
use tokio::sync::watch;
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::broker::{Broker, Ticket};
use crate::database::DbError;
use crate::decision::Time;
use crate::presence::View;
use crate::scheduler::{BUSY, Backlog, Slot, Slots, Usage};
use crate::store::{Fetched, Store};
use crate::telemetry::Outage;

/// After SIGTERM, how long past the route's `timeout` to keep trying to store results.
const DRAIN_MARGIN: Duration = Duration::from_secs(8);
/// How long intents wait here before they are given back, for a worker with room.
const SHARE_AFTER: Duration = Duration::from_millis(600);
/// The same with no other worker to take them: well under any broker's consumer time-out.
const RETURN_AFTER: Duration = Duration::from_secs(20);

pub(crate) struct Worker {
    live_route: LiveRoute,
    /// As of the latest check of `preparing`, so that a batch claims for the provider that was checked.
    route: Arc<Route>,
    store: Store,
    broker: Broker,
    fleet: watch::Receiver<View>,
    share: Share,
    meters: Arc<Meters>,
    outage: Outage,
    preparing: Preparing,
    /// No attempt is claimed without it.
    is_prepared: bool,

    intake: Option<Intake>,
    /// By first id. Each is acknowledged once its row is deleted, so the broker hands it on if this process dies.
    tickets: HashMap<Uuid, Vec<Ticket>>,
    backlog: Backlog<Fetched>,
    slots: Slots,
    running: JoinSet<(Ended, Slot)>,
    unstored: Vec<Ended>,
    /// For each claim: when its attempts lapse, and how many of their results are not yet stored.
    open_claims: HashMap<i64, (Time, usize)>,
    ended_claims: Vec<(i64, Time)>,

    batches: JoinSet<(Batch, Result<(), DbError>)>,
    /// The slots that the batches under way hold.
    reserved: usize,
    last_batch_at: Instant,
    last_batch_took: Duration,
    /// Since when it has waited for the database without a batch ending well.
    waits_since: Option<Instant>,
    /// Whether the last batch found gates, which only one transaction at a time may change.
    has_gates: bool,
    /// Whether the last batch parked anything.
    is_sifting: bool,
    /// No attempt is claimed before this.
    closed_until: Instant,
    /// Until when results are left to gather.
    gathering_until: Option<Instant>,
    /// No batch starts before this.
    resting_until: Instant,
}

impl Worker {
    pub fn new(
        live_route: LiveRoute,
        budget: Arc<Budget>,
        store: Store,
        broker: Broker,
        fleet: watch::Receiver<View>,
    ) -> Self {
        let (route, now) = (live_route.current(), Instant::now());
        Self {
            meters: Arc::new(Meters::new(&route)),
            slots: Slots::new(&route.rules, now.into_std()),
            preparing: Preparing::new(&route.name),
            is_prepared: false,
            share: Share::of(budget),
            waits_since: None,
            live_route,
            route,
            store,
            broker,
            fleet,
            outage: Outage::of("worker"),
            intake: None,
            tickets: HashMap::default(),
            backlog: Backlog::default(),
            running: JoinSet::new(),
            unstored: Vec::new(),
            open_claims: HashMap::default(),
            ended_claims: Vec::new(),
            batches: JoinSet::new(),
            reserved: 0,
            last_batch_at: now,
            last_batch_took: Duration::ZERO,
            has_gates: false,
            is_sifting: false,
            closed_until: now,
            gathering_until: None,
            resting_until: now,
        }
    }

    /// Works until `stop`, then finishes the attempts under way.
    pub async fn run(mut self, stop: CancellationToken) {
        let overdue = async {
            stop.cancelled().await;
            Instant::now()
        };
        let limit = self.route.rules.timeout + DRAIN_MARGIN;
        let drained = {
            let mut work = std::pin::pin!(self.work(&stop));
            tokio::select! {
                () = &mut work => true,
                stopped_at = overdue => timeout_at(stopped_at + limit, work).await.is_ok(),
            }
        };
        if !drained {
            tracing::error!(
                route = self.route.name,
                "stopping with results not stored; their intents will turn unresolved"
            );
        }
    }

    async fn work(&mut self, stop: &CancellationToken) {
        loop {
            // One reading, so that no alarm can fall between what is due and what is waited for.
            let now = Instant::now();
            while let Some(ended) = self.running.try_join_next() {
                self.collect(ended, now);
            }
            if stop.is_cancelled() {
                self.is_prepared = false;
                self.give_back();
                // Tickets are not worth waiting for a database that is down.
                let has_tickets =
                    self.backlog.has_finished_tickets() && !self.outage.is_on() && self.resting_until <= now;
                if self.running.is_empty() && self.batches.is_empty() && self.unstored.is_empty() && !has_tickets {
                    return;
                }
            } else {
                self.tend_provider(now);
                self.tend_intake(now);
            }
            if !self.begin_batch(now) {
                self.share.note(self.usage(now));
                self.wait(now, stop).await;
            }
        }
    }

    fn collect(&mut self, ended: Result<(Ended, Slot), JoinError>, now: Instant) {
        let (mut ended, slot) = ended.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()));
        let (destination, now) = (ended.destination.as_deref(), now.into_std());
        match ended.verdict() {
            Some(verdict) => ended.health = self.slots.finish(slot, destination, verdict, ended.took, now),
            None => self.slots.release(slot, destination, now),
        }
        self.unstored.push(ended);
    }

    fn concurrency(&self) -> usize {
        self.route.rules.concurrency as usize
    }

    fn room(&self) -> usize {
        self.concurrency().saturating_sub(self.running.len() + self.reserved)
    }

    fn usage(&self, now: Instant) -> Usage {
        Usage {
            running: self.running.len(),
            reserved: self.reserved,
            reserved_at: self.waits_since.map(Instant::into_std),
            unstored: self.unstored.len(),
            demand: if self.may_claim(now) && self.resting_until <= now { self.backlog.len() } else { 0 },
        }
    }

    /// How many worker processes have the route.
    fn processes(&self) -> u32 {
        self.fleet.borrow().routes.get(&self.route.name).map_or(1, |workers| workers.count.unsigned_abs())
    }

    /// Twice what a relay keeps out for one worker at the least, so that an urgent intent can always come in.
    fn wants_tickets(&self) -> bool {
        self.backlog.len() < (self.concurrency() * 4).max(256)
    }

    fn tend_provider(&mut self, now: Instant) {
        let route = self.live_route.current();
        if !Arc::ptr_eq(&route, &self.route) {
            self.route = route;
            self.preparing.start_over();
        }
        self.is_prepared = self.preparing.check(&self.route, now);
    }

    fn may_claim(&self, now: Instant) -> bool {
        self.is_prepared && self.closed_until <= now
    }

    fn tend_intake(&mut self, now: Instant) {
        while self.wants_tickets()
            && let Some(tickets) = self.intake.as_mut().and_then(Intake::try_next)
        {
            self.take_in(tickets);
        }
        if self.preparing.is_failing() || self.give_back_at().is_some_and(|at| at <= now) {
            self.give_back();
        }
        if self.intake.is_none() && self.room() > 0 && self.may_claim(now) {
            self.intake = Some(Intake::start(&self.broker, self.store.clone(), &self.route.name));
        }
    }

    fn take_in(&mut self, tickets: Vec<ReadTicket>) {
        for ReadTicket { ticket, candidates } in tickets {
            self.backlog.add(ticket.ids[0], candidates);
            self.tickets.entry(ticket.ids[0]).or_default().push(ticket);
        }
    }

    fn acknowledge(&mut self, first_id: Uuid) {
        self.tickets.remove(&first_id).into_iter().flatten().for_each(Ticket::ack);
    }

    fn give_back_at(&self) -> Option<Instant> {
        let arrived_at = Instant::from_std(self.backlog.next_arrived_at()?);
        let may_share = self.processes() > 1 && !self.broker.is_local();
        Some(arrived_at + if may_share { SHARE_AFTER } else { RETURN_AFTER })
    }

    /// A relay issues new tickets for what was read, and the broker hands on what was not.
    fn give_back(&mut self) {
        self.backlog.give_back();
        self.intake = None;
    }

    async fn wait(&mut self, now: Instant, stop: &CancellationToken) {
        // By then a destination that was passed over has freed a slot, or is slow.
        let passed_over = (self.backlog.len() > 0 && self.room() > 0 && self.may_claim(now)).then(|| now + BUSY);
        let outbid = passed_over.and_then(|_| self.share.ask_again_at(now.into_std())).map(Instant::from_std);
        let alarms = [
            outbid,
            self.gathering_until,
            Some(self.closed_until),
            Some(self.resting_until),
            self.give_back_at(),
            self.tickets_due_at(),
            self.preparing.retry_at(),
            passed_over,
        ];
        let alarm = alarms.into_iter().flatten().filter(|&at| at > now).min().unwrap_or(now + RETURN_AFTER);
        let wants_tickets = self.wants_tickets();
        tokio::select! {
            biased;
            Some(ended) = self.batches.join_next() => match ended {
                Ok((batch, outcome)) => self.end_batch(batch, outcome),
                Err(failed) => std::panic::resume_unwind(failed.into_panic()),
            },
            Some(ended) = self.running.join_next() => self.collect(ended, Instant::now()),
            () = self.preparing.finish(), if self.preparing.is_running() => {}
            Some(tickets) = async { self.intake.as_mut()?.next().await }, if wants_tickets => self.take_in(tickets),
            () = sleep_until(alarm) => {}
            () = stop.cancelled(), if !stop.is_cancelled() => {}
        }
    }
}
