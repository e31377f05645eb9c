//! A process's work on one database. Nothing here waits for another database.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Role;
use super::plan::Plan;
use crate::broker::Broker;
use crate::database::DbError;
use crate::database::migrate::{MigrateError, check_schema};
use crate::presence::Heartbeat;
use crate::relay::{self, Dispatcher};
use crate::store::Store;
use crate::telemetry::{Outage, for_same_database};
use crate::worker::{self, LiveRoute, Lookups, Worker};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Progress {
    Starting,
    /// It cannot be used yet, and is being tried again.
    Waiting,
    Serving,
}

pub(super) struct Work {
    pub role: Role,
    pub store: Store,
    /// None for a process that serves only the API.
    pub broker: Option<Broker>,
    pub lossless_failover: bool,
    pub plans: watch::Receiver<Arc<Plan>>,
    pub progress: watch::Sender<Progress>,
    /// Whether a schema that is missing or old ends the process. Otherwise it is waited for.
    pub needs_schema: bool,
    pub stop: CancellationToken,
}

/// Workers drain when told to stop. The other tasks are simply dropped.
#[derive(Default)]
struct Tasks {
    workers: JoinSet<()>,
    background: JoinSet<()>,
    /// Dropping a guard stops the tasks that it stands for.
    routes: BTreeMap<String, (LiveRoute, DropGuard)>,
    of_plan: Option<DropGuard>,
}

impl Tasks {
    fn spawn(&mut self, until: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
        let task = until.clone().run_until_cancelled_owned(task);
        self.background.spawn(for_same_database(async { _ = task.await }));
    }
}

impl Work {
    /// Serves until `stop`, then lets the attempts under way end.
    pub async fn run(mut self) -> anyhow::Result<()> {
        let (mut tasks, stop) = (Tasks::default(), self.stop.clone());
        let mut heartbeat = Heartbeat::new(self.store.clone(), self.role.includes(Role::Worker));
        let outcome = stop.run_until_cancelled(self.serve(&mut tasks, &mut heartbeat)).await;
        tasks.routes.clear();
        tokio::select! {
            () = async { while tasks.workers.join_next().await.is_some() {} } => {}
            never = heartbeat.keep_going() => match never {},
        }
        outcome.unwrap_or(Ok(()))
    }

    async fn serve(&mut self, tasks: &mut Tasks, heartbeat: &mut Heartbeat) -> anyhow::Result<()> {
        self.await_schema().await?;
        let Some(broker) = self.broker.clone() else {
            self.progress.send_replace(Progress::Serving);
            return std::future::pending().await;
        };
        self.take_over().await;
        loop {
            let plan = Arc::clone(&self.plans.borrow_and_update());
            tasks
                .routes
                .retain(|name, (route, _)| plan.routes.get(name).is_some_and(|new| Arc::ptr_eq(&new.route, route)));
            // Before any request goes to a new endpoint, so that a restore cannot forget that it did.
            heartbeat
                .register(plan.rules.clone(), plan.routes.values().map(|planned| Arc::clone(&planned.route)).collect())
                .await;
            if self.plans.has_changed()? {
                continue;
            }
            self.start_workers(&plan, &broker, heartbeat, tasks);
            if self.role.includes(Role::Relay) {
                self.start_relay(&plan, &broker, heartbeat, tasks).await;
            }
            self.progress.send_replace(Progress::Serving);
            // A task that has panicked ends the process, since a restart is the remedy.
            loop {
                tokio::select! {
                    changed = self.plans.changed() => break changed?,
                    Some(ended) = tasks.background.join_next() => ended?,
                    Some(ended) = tasks.workers.join_next() => ended?,
                    never = heartbeat.keep_going() => match never {},
                }
            }
        }
    }

    async fn await_schema(&self) -> Result<(), MigrateError> {
        let mut outage = Outage::of("start");
        loop {
            match check_schema(self.store.database()).await {
                Err(error)
                    if !self.needs_schema || matches!(error, MigrateError::Database(DbError::Unreachable { .. })) =>
                {
                    self.progress.send_replace(Progress::Waiting);
                    sleep(outage.failed(&error)).await;
                }
                checked => return checked.inspect(|()| outage.over()),
            }
        }
    }

    async fn take_over(&self) {
        let mut outage = Outage::of("handover");
        loop {
            match self.store.hand_over().await {
                Ok(true) => {
                    break tracing::info!("took over from release 0.1.0, whose processes now start nothing new");
                }
                Ok(false) => break,
                Err(error) => sleep(outage.failed(&error)).await,
            }
        }
    }

    fn start_workers(&self, plan: &Plan, broker: &Broker, heartbeat: &Heartbeat, tasks: &mut Tasks) {
        for (name, planned) in &plan.routes {
            if tasks.routes.contains_key(name) {
                continue;
            }
            let (route, stop) = (Arc::clone(&planned.route), self.stop.child_token());
            if let Some(lookups) = Lookups::of(&route, &self.store, &heartbeat.fleet()) {
                tasks.spawn(&stop, lookups.run());
            }
            tasks.spawn(&stop, worker::probe_on_change(Arc::clone(&route), self.store.clone()));
            let budget = Arc::clone(&planned.budget);
            let worker = Worker::new(Arc::clone(&route), budget, self.store.clone(), broker.clone(), heartbeat.fleet());
            tasks.workers.spawn(for_same_database(worker.run(stop.clone())));
            tasks.routes.insert(name.clone(), (route, stop.drop_guard()));
        }
    }

    /// Starts it the first time, and later starts again only what depends on the plan.
    async fn start_relay(&self, plan: &Plan, broker: &Broker, heartbeat: &Heartbeat, tasks: &mut Tasks) {
        let (store, for_good, for_this_plan) = (&self.store, CancellationToken::new(), CancellationToken::new());
        let is_first = tasks.of_plan.replace(for_this_plan.clone().drop_guard()).is_none();
        if is_first {
            // Before it is ready, so that what hosts send from then on counts as new.
            let mut outage = Outage::of("lineage");
            while let Err(error) = relay::check_lineage(store, self.lossless_failover).await {
                sleep(outage.failed(&error)).await;
            }
            tasks.spawn(&for_good, relay::watch_lineage(store.clone(), self.lossless_failover));
            tasks.spawn(&for_good, relay::sweep(store.clone(), heartbeat.fleet()));
            tasks.spawn(&for_good, relay::move_old_records(store.clone()));
            tasks.spawn(&for_good, relay::number_changes(store.clone()));
            tasks.spawn(&for_good, relay::tidy_gates(store.clone()));
        }
        tasks.spawn(&for_this_plan, relay::retain(store.clone(), plan.config.retention));
        if is_first || broker.is_local() {
            let only = broker.is_local().then(|| plan.config.routes.keys().cloned().collect());
            let lifetime = plan.config.broker.republish_after;
            let dispatcher = Dispatcher::new(store.clone(), broker.publisher(), lifetime, heartbeat.fleet(), only);
            tasks.spawn(if broker.is_local() { &for_this_plan } else { &for_good }, dispatcher.run());
        }
    }
}
