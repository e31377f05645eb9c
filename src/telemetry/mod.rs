//! Logs, and the metrics that a process counts itself.

mod database_label;

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

pub(crate) use database_label::{for_database, for_same_database, with_database};
use metrics::{counter, describe_counter, describe_histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing_subscriber::filter::{EnvFilter, LevelFilter, filter_fn};
use tracing_subscriber::prelude::*;

use crate::decision::State;

/// The label that all routes share which no process has ever had.
pub(crate) const UNKNOWN_ROUTE: &str = "_unknown";

const BUCKETS_SECONDS: &[f64] =
    &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 1800.0];

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum LogFormat {
    /// Text on a terminal, JSON elsewhere
    Auto,
    Text,
    Json,
}

pub(crate) fn start_logging(format: LogFormat) {
    let on_terminal = std::io::stderr().is_terminal();
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let layer = match format {
        LogFormat::Text => layer.with_ansi(on_terminal).boxed(),
        LogFormat::Auto if on_terminal => layer.boxed(),
        LogFormat::Auto | LogFormat::Json => layer.json().flatten_event(true).with_span_list(false).boxed(),
    };
    let level = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy();
    // Libraries log statements' parameters and whole frames, so RUST_LOG cannot turn them on.
    let only_ours = filter_fn(|event| event.target().starts_with(env!("CARGO_CRATE_NAME")));
    // A program that embeds us may have its own subscriber, which then stands.
    let _ = tracing_subscriber::registry().with(layer.with_filter(level).with_filter(only_ours)).try_init();
}

pub(crate) fn start_metrics() -> anyhow::Result<PrometheusHandle> {
    let recorder = PrometheusBuilder::new().set_buckets(BUCKETS_SECONDS)?.build_recorder();
    let handle = recorder.handle();
    metrics::set_global_recorder(database_label::Labelling(recorder)).map_err(|error| anyhow::anyhow!("{error}"))?;
    describe_counter!("sendproof_attempts_total", "Attempts that ended, by verdict.");
    describe_counter!("sendproof_transitions_total", "Changes of state that this process made, by the new state.");
    describe_counter!("sendproof_lookups_total", "Questions to the provider, by what it answered.");
    describe_counter!("sendproof_callbacks_total", "Callbacks, by what came of them.");
    describe_counter!("sendproof_api_requests_total", "Requests that the [api] listener answered.");
    describe_counter!("sendproof_republished_total", "Intents whose ticket was overdue and was published again.");
    describe_counter!(
        "sendproof_endpoints_unreadable_total",
        "Claims put off since no secrets_key opens the endpoint."
    );
    describe_counter!("sendproof_errors_total", "Failed calls other than attempts, by the task that made them.");
    describe_histogram!("sendproof_attempt_duration_seconds", "From an attempt's commit to its verdict.");
    describe_histogram!("sendproof_start_delay_seconds", "From when an intent was due to its first attempt.");
    describe_histogram!("sendproof_commit_duration_seconds", "A worker's transaction of results and claims.");
    Ok(handle)
}

pub(crate) fn count_transitions(route: &str, state: State, count: u64) {
    counter!("sendproof_transitions_total", "route" => route.to_owned(), "state" => state.as_str()).increment(count);
}

/// The latest error of each task that is failing, and when it came.
static FAILING: Mutex<BTreeMap<TaskName, (String, Instant)>> = Mutex::new(BTreeMap::new());

/// Its database, and what it does there.
type TaskName = (Option<Arc<str>>, String);

/// The failures of a loop that keeps trying: logged when they start, now and then, and when they end.
pub(crate) struct Outage {
    task: &'static str,
    route: Option<String>,
    failures: u32,
    logged_at: Option<Instant>,
}

impl Outage {
    const LOG_EVERY: Duration = Duration::from_secs(30);
    /// Fewer failures in a row are a hiccup, such as a connection that had to be replaced.
    const LASTING_FROM: u32 = 3;

    pub fn of(task: &'static str) -> Self {
        counter!("sendproof_errors_total", "task" => task).increment(0);
        Self { task, route: None, failures: 0, logged_at: None }
    }

    /// For a task that can fail for one route and work for another.
    pub fn of_route(task: &'static str, route: &str) -> Self {
        Self { route: Some(route.to_owned()), ..Self::of(task) }
    }

    fn name(&self) -> TaskName {
        let task =
            self.route.as_ref().map_or_else(|| self.task.to_owned(), |route| format!("{} of route {route}", self.task));
        (database_label::current(), task)
    }

    /// Gives the time to wait before the next try.
    pub fn failed(&mut self, error: &dyn std::fmt::Display) -> Duration {
        counter!("sendproof_errors_total", "task" => self.task).increment(1);
        if self.logged_at.is_none_or(|at| at.elapsed() >= Self::LOG_EVERY) {
            tracing::warn!(task = self.task, route = self.route, %error, "failed, and will keep trying");
            self.logged_at = Some(Instant::now());
        }
        self.failures = self.failures.saturating_add(1);
        if self.failures >= Self::LASTING_FROM {
            let mut failing = FAILING.lock().unwrap_or_else(PoisonError::into_inner);
            failing.insert(self.name(), (error.to_string(), Instant::now()));
        }
        Duration::from_millis(50) * self.failures.min(20)
    }

    /// The errors of this process's tasks that keep failing, for the caller's database.
    pub fn lasting() -> Vec<String> {
        let mut failing = FAILING.lock().unwrap_or_else(PoisonError::into_inner);
        failing.retain(|_, (_, at)| at.elapsed() < Self::LOG_EVERY);
        let ours = database_label::current();
        failing
            .iter()
            .filter(|((database, _), _)| *database == ours)
            .map(|((_, task), (error, _))| format!("{task}: {error}"))
            .collect()
    }

    pub fn is_on(&self) -> bool {
        self.failures > 0
    }

    pub fn over(&mut self) {
        if self.is_on() {
            tracing::info!(task = self.task, route = self.route, failures = self.failures, "working again");
            (self.failures, self.logged_at) = (0, None);
            FAILING.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.name());
        }
    }
}
