//! Puts the roles of one process together, and takes them down on SIGTERM.

mod probes;

use std::sync::Arc;

use anyhow::Context;
use probes::Probes;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::broker::Broker;
use crate::config::{Config, ConfigError};
use crate::database::migrate::{MigrateError, check_schema};
use crate::database::{Database, DbError};
use crate::relay::{self, Dispatcher, Gauges};
use crate::store::{Presence, Store};
use crate::telemetry::{self, Outage};
use crate::traces::Traces;
use crate::worker::{Route, Worker};
use crate::{presence, providers};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    All,
    Relay,
    Worker,
}

impl Role {
    fn includes(self, part: Self) -> bool {
        self == Self::All || self == part
    }

    fn name(self) -> &'static str {
        match self {
            Self::All => "run",
            Self::Relay => "relay",
            Self::Worker => "worker",
        }
    }
}

/// The tasks of a process. Workers drain when told to stop; the rest are simply dropped.
#[derive(Default)]
struct Tasks {
    workers: JoinSet<()>,
    background: JoinSet<()>,
    stop: CancellationToken,
}

pub(crate) async fn serve(config: Config, role: Role) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut tasks = Tasks::default();
    let traces = Traces::from_environment()?;
    let serving = async {
        start(&config, role, traces.as_ref(), &mut tasks).await?;
        // No task ends by itself. One that does has panicked, and a restart is the remedy.
        tokio::select! {
            Some(ended) = tasks.background.join_next() => ended?,
            Some(ended) = tasks.workers.join_next() => ended?,
        }
        anyhow::bail!("a task ended unexpectedly")
    };
    let outcome = tokio::select! {
        failure = serving => failure,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    tracing::info!("stopping once the attempts under way have ended");
    tasks.stop.cancel();
    while tasks.workers.join_next().await.is_some() {}
    traces.iter().for_each(Traces::flush);
    outcome
}

async fn start(config: &Config, role: Role, traces: Option<&Traces>, tasks: &mut Tasks) -> anyhow::Result<()> {
    let broker = Broker::new(&config.broker)?;
    if broker.is_local() && role != Role::All {
        let problem = "a relay and a worker in separate processes need a broker: set broker.url or \
                       SENDPROOF_AMQP_URL, or use `sendproof run`";
        return Err(ConfigError::invalid("broker.url", problem).into());
    }
    let routes = if role.includes(Role::Worker) { build_routes(config, traces)? } else { Vec::new() };
    let actor = format!("{} {}:{}", role.name(), gethostname::gethostname().to_string_lossy(), std::process::id());
    let store = Store::new(Database::new(&config.database, (4 + 2 * routes.len()).min(16))?, &actor);

    let gauges = role.includes(Role::Relay).then(|| Gauges::new(store.clone()));
    let probes = Arc::new(Probes::new(telemetry::start_metrics()?, gauges, tasks.stop.clone()));
    metrics::gauge!("sendproof_build_info", "role" => role.name(), "version" => env!("CARGO_PKG_VERSION")).set(1);
    let listen = config.metrics.listen;
    let listener = tokio::net::TcpListener::bind(listen).await.with_context(|| {
        format!(
            "cannot listen on {listen} for metrics; set metrics.listen or SENDPROOF_METRICS_LISTEN to a free address"
        )
    })?;
    tasks.background.spawn(Arc::clone(&probes).serve(listener));

    await_schema(store.database()).await?;
    let presence = Presence {
        id: uuid::Uuid::new_v4(),
        routes: config.routes.iter().map(|(name, route)| (name.clone(), route.rules())).collect(),
        is_worker: role.includes(Role::Worker),
    };
    let (fleet, heartbeat) = presence::join(store.clone(), presence).await;
    tasks.background.spawn(heartbeat);

    for route in routes {
        tasks.workers.spawn(Worker::new(route, store.clone(), broker.clone(), fleet.clone()).run(tasks.stop.clone()));
    }
    if role.includes(Role::Relay) {
        let only = broker.is_local().then(|| config.routes.keys().cloned().collect());
        let dispatcher =
            Dispatcher::new(store.clone(), broker.publisher(), config.broker.republish_after, fleet.clone(), only);
        tasks.background.spawn(dispatcher.run());
        tasks.background.spawn(relay::sweep(store.clone(), fleet));
        tasks.background.spawn(relay::retain(store.clone(), config.retention));
    }
    probes.set_ready();
    let (database, broker, routes) = (store.database().describe(), broker.describe(), config.routes.len());
    tracing::info!(role = role.name(), version = env!("CARGO_PKG_VERSION"), database, broker, routes, %listen, "serving");
    Ok(())
}

pub(crate) fn build_routes(config: &Config, traces: Option<&Traces>) -> Result<Vec<Arc<Route>>, ConfigError> {
    let build = |(name, route): (&String, &crate::config::Route)| {
        let provider = providers::build(name, route)?;
        Ok(Arc::new(Route { name: name.clone(), rules: route.rules(), provider, traces: traces.cloned() }))
    };
    config.routes.iter().map(build).collect()
}

/// Waits for a database that is down. A schema that is missing or old needs a person.
async fn await_schema(database: &Database) -> Result<(), MigrateError> {
    let mut outage = Outage::of("start");
    loop {
        match check_schema(database).await {
            Err(MigrateError::Database(error @ DbError::Unreachable { .. })) => sleep(outage.failed(&error)).await,
            checked => return checked,
        }
    }
}
