//! One process: its listeners, its broker, and its work on each database.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use metrics::gauge;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, Interval, interval};
use tokio_util::sync::CancellationToken;

use super::Role;
use super::database::{Progress, Work};
use super::plan::Plan;
use super::probes::Probes;
use crate::api;
use crate::broker::Broker;
use crate::config::{self, Config, ConfigError};
use crate::database::Database;
use crate::operations::{Databases, Waiters};
use crate::providers::Kinds;
use crate::relay::Gauges;
use crate::store::Store;
use crate::telemetry::{self, for_database, with_database};
use crate::traces::Traces;

const MOST_CONNECTIONS: usize = 16;
/// How long a process that has one database working waits for the others, before it says that it is ready.
const WAIT_FOR_ALL: Duration = Duration::from_secs(5);

pub(super) struct Process {
    role: Role,
    kinds: Kinds,
    traces: Option<Traces>,
    broker: Option<Broker>,
    /// As it was at the start, for the settings that need a restart.
    first: Config,
    plan: watch::Sender<Arc<Plan>>,
    databases: Vec<Served>,
    api: Option<(Arc<api::Lasting>, watch::Sender<Router>)>,
    probes: Arc<Probes>,
    started_at: Instant,
    ticks: Interval,
    draining: JoinSet<anyhow::Result<()>>,
    stop: CancellationToken,
}

/// One database. The API has its own connections, so that no client can keep a worker from one. Calls that wait share
/// one more, so that they cannot keep other calls from theirs.
#[derive(Clone)]
struct Served {
    settings: config::Database,
    store: Store,
    for_api: Store,
    waiters: Waiters,
    gauges: Arc<Gauges>,
    progress: watch::Sender<Progress>,
    stop: CancellationToken,
}

impl Process {
    pub async fn start(config: Config, kinds: &Kinds, role: Role) -> anyhow::Result<Self> {
        let (stop, registry) = (CancellationToken::new(), telemetry::start_metrics()?);
        gauge!("sendproof_build_info", "role" => role.name(), "version" => env!("CARGO_PKG_VERSION")).set(1);
        if role == Role::Api && config.api.is_none() {
            return Err(ConfigError::invalid("api", "the configuration has no [api] section").into());
        }
        let api_settings = config.api.as_ref().filter(|_| role.includes(Role::Api));
        let mut process = Self {
            role,
            kinds: kinds.clone(),
            traces: Traces::from_environment()?,
            broker: (role != Role::Api).then(|| open_broker(&config, role)).transpose()?,
            first: config.clone(),
            plan: watch::Sender::default(),
            databases: Vec::new(),
            api: api_settings.map(|_| (Arc::default(), watch::Sender::default())),
            probes: Arc::new(Probes::new(registry, stop.clone())),
            started_at: Instant::now(),
            ticks: interval(Duration::from_millis(10)),
            draining: JoinSet::new(),
            stop,
        };
        // A fault of the configuration is reported before a port that is taken, and no work starts before either.
        let prepared = process.prepare(config.clone(), true)?;
        let api_listener = match api_settings {
            Some(settings) => Some(bind(settings.listen, "api.listen or SENDPROOF_API_LISTEN").await?),
            None => None,
        };
        let listener = bind(config.metrics.listen, "metrics.listen or SENDPROOF_METRICS_LISTEN").await?;
        tokio::spawn(Arc::clone(&process.probes).serve(listener));
        process.adopt(prepared);
        // Before any database answers, so that a caller is told of an outage and does not hang.
        if let Some((listener, (_, routers))) = api_listener.zip(process.api.as_ref()) {
            let listening = api::listen(listener, routers.subscribe(), process.stop.clone());
            process.draining.spawn(async {
                listening.await;
                Ok(())
            });
        }
        Ok(process)
    }

    /// Changes nothing unless all of the configuration is good.
    pub fn apply(&mut self, config: Config, rebuilds_all: bool) -> Result<(), ConfigError> {
        let prepared = self.prepare(config, rebuilds_all)?;
        self.adopt(prepared);
        Ok(())
    }

    fn prepare(&self, config: Config, rebuilds_all: bool) -> Result<(Plan, Vec<Served>, Option<Router>), ConfigError> {
        let old = Arc::clone(&self.plan.borrow());
        let plan = old.next(config, self.role, &self.kinds, self.traces.as_ref(), rebuilds_all)?;
        let database = |settings: &config::Database| {
            let known = self.databases.iter().find(|served| served.settings.name == settings.name);
            let unchanged = known.filter(|_| plan.config.agrees_on(&old.config, &settings.table()));
            unchanged.map_or_else(|| self.open(settings), |served| Ok(served.clone()))
        };
        let databases: Vec<_> = plan.config.databases().into_iter().map(database).collect::<Result<_, _>>()?;
        let for_api = Databases::new(databases.iter().map(|served| (served.for_api.clone(), served.waiters.clone())));
        let router = self.api.as_ref().map(|(lasting, _)| api::router(&plan.config, for_api, lasting)).transpose()?;
        Ok((plan, databases, router))
    }

    fn open(&self, settings: &config::Database) -> Result<Served, ConfigError> {
        let host = format!("{}:{}", gethostname::gethostname().to_string_lossy(), std::process::id());
        let for_api = |size| Database::new(settings, size).map(|pool| Store::new(pool, &format!("api {host}")));
        let store =
            Store::new(Database::new(settings, MOST_CONNECTIONS)?.thrifty(), &format!("{} {host}", self.role.name()));
        let stop = self.stop.child_token();
        Ok(Served {
            settings: settings.clone(),
            for_api: for_api(8)?,
            waiters: Waiters::new(for_api(1)?, stop.clone()),
            gauges: Arc::new(with_database(store.database().name.clone(), || Gauges::new(store.clone()))),
            progress: watch::Sender::new(Progress::Starting),
            store,
            stop,
        })
    }

    fn adopt(&mut self, (plan, databases, router): (Plan, Vec<Served>, Option<Router>)) {
        plan.config.warn_of_contradictions();
        self.note_what_needs_a_restart(&plan.config);
        plan.report_concurrency(&self.plan.borrow());
        let pool_size = (5 + 3 * plan.routes.len()).min(MOST_CONNECTIONS);
        databases.iter().for_each(|served| served.store.database().resize(pool_size));
        let is_among = |all: &[Served], one: &Served| all.iter().any(|served| Arc::ptr_eq(&served.gauges, &one.gauges));
        self.databases.iter().filter(|old| !is_among(&databases, old)).for_each(|old| old.stop.cancel());
        self.plan.send_replace(Arc::new(plan));
        for served in databases.iter().filter(|new| !is_among(&self.databases, new)) {
            let work = Work {
                role: self.role,
                store: served.store.clone(),
                broker: self.broker.as_ref().map(|broker| broker.for_database(served.settings.name.as_deref())),
                lossless_failover: served.settings.lossless_failover,
                plans: self.plan.subscribe(),
                progress: served.progress.clone(),
                needs_schema: self.databases.is_empty() && served.settings.name.is_none(),
                stop: served.stop.clone(),
            };
            self.draining.spawn(for_database(served.store.database().name.clone(), work.run()));
        }
        if self.role.includes(Role::Relay) {
            self.probes.gauges.send_replace(databases.iter().map(|served| Arc::clone(&served.gauges)).collect());
        }
        if let Some(((_, routers), router)) = self.api.as_ref().zip(router) {
            routers.send_modify(|current| *current = router);
        }
        self.databases = databases;
    }

    fn note_what_needs_a_restart(&self, config: &Config) {
        let listen = |config: &Config| config.api.as_ref().map(|api| api.listen);
        let changes = [
            ("broker", self.broker.is_some() && !config.agrees_on(&self.first, "broker")),
            ("metrics.listen", config.metrics.listen != self.first.metrics.listen),
            ("api.listen", self.role.includes(Role::Api) && listen(config) != listen(&self.first)),
        ];
        let settings: Vec<_> =
            changes.into_iter().filter_map(|(name, has_changed)| has_changed.then_some(name)).collect();
        gauge!("sendproof_config_needs_restart").set(u8::from(!settings.is_empty()));
        if !settings.is_empty() {
            tracing::warn!(settings = settings.join(", "), "these settings take effect only after a restart");
        }
    }

    /// Returns only if the process cannot go on. Cancelling it loses nothing.
    pub async fn tend(&mut self) -> anyhow::Error {
        loop {
            tokio::select! {
                Some(ended) = self.draining.join_next() => match ended {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => return error,
                    Err(panic) => return panic.into(),
                },
                _ = self.ticks.tick() => self.tick(),
            }
        }
    }

    fn tick(&mut self) {
        for served in self.databases.iter().filter(|served| served.settings.name.is_some()) {
            for store in [&served.store, &served.for_api, served.waiters.store()] {
                store.database().close_spare_connections();
            }
        }
        let any_is = |progress| self.databases.iter().any(|served| *served.progress.borrow() == progress);
        let waits_for_more = any_is(Progress::Starting) && self.started_at.elapsed() < WAIT_FOR_ALL;
        if self.probes.is_started() || !any_is(Progress::Serving) || waits_for_more {
            return;
        }
        self.probes.set_ready();
        self.ticks = interval(Duration::from_secs(1));
        let database =
            self.databases.iter().map(|served| served.store.database().describe()).collect::<Vec<_>>().join(" ");
        let (broker, routes) = (self.broker.as_ref().map(Broker::describe), self.plan.borrow().rules.len());
        let (role, listen) = (self.role.name(), self.first.metrics.listen);
        tracing::info!(role, version = env!("CARGO_PKG_VERSION"), database, broker, routes, %listen, "serving");
    }

    pub async fn drain(mut self) {
        if self.probes.is_started() && self.role != Role::Relay {
            tracing::info!("stopping once the attempts under way have ended");
        }
        self.stop.cancel();
        while self.draining.join_next().await.is_some() {}
        self.traces.iter().for_each(Traces::flush);
    }
}

fn open_broker(config: &Config, role: Role) -> Result<Broker, ConfigError> {
    let broker = Broker::new(&config.broker)?;
    if broker.is_local() && role != Role::All {
        let problem = "a relay and a worker in separate processes need a broker: set broker.url or \
                       SENDPROOF_AMQP_URL, or use `sendproof run`";
        return Err(ConfigError::invalid("broker.url", problem));
    }
    Ok(broker)
}

async fn bind(address: SocketAddr, setting: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; set {setting} to a free address"))
}
