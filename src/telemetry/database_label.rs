//! Gives the metrics and log lines of a task the name of the database that it works for.

use std::sync::Arc;

use metrics::{Counter, Gauge, Histogram, Key, KeyName, Label, Metadata, Recorder, SharedString, Unit};
use tracing::{Instrument, Span};

tokio::task_local! {
    static DATABASE: Option<Arc<str>>;
}

/// None where the configuration has only `[database]`.
pub(super) fn current() -> Option<Arc<str>> {
    DATABASE.try_with(Clone::clone).ok().flatten()
}

pub(crate) fn for_database<F: Future>(name: Option<Arc<str>>, work: F) -> impl Future<Output = F::Output> {
    let span =
        name.as_deref().map_or_else(Span::none, |database| tracing::error_span!(parent: None, "serving", database));
    DATABASE.scope(name, work.instrument(span))
}

/// For work that is about to be spawned.
pub(crate) fn for_same_database<F: Future>(work: F) -> impl Future<Output = F::Output> {
    DATABASE.scope(current(), work.in_current_span())
}

pub(crate) fn with_database<T>(name: Option<Arc<str>>, work: impl FnOnce() -> T) -> T {
    DATABASE.sync_scope(name, work)
}

pub(super) struct Labelling<R>(pub R);

fn labelled<T>(key: &Key, register: impl FnOnce(&Key) -> T) -> T {
    match current() {
        Some(name) => register(&key.with_extra_labels(vec![Label::new("database", name)])),
        None => register(key),
    }
}

impl<R: Recorder> Recorder for Labelling<R> {
    fn describe_counter(&self, name: KeyName, unit: Option<Unit>, help: SharedString) {
        self.0.describe_counter(name, unit, help);
    }

    fn describe_gauge(&self, name: KeyName, unit: Option<Unit>, help: SharedString) {
        self.0.describe_gauge(name, unit, help);
    }

    fn describe_histogram(&self, name: KeyName, unit: Option<Unit>, help: SharedString) {
        self.0.describe_histogram(name, unit, help);
    }

    fn register_counter(&self, key: &Key, metadata: &Metadata<'_>) -> Counter {
        labelled(key, |key| self.0.register_counter(key, metadata))
    }

    fn register_gauge(&self, key: &Key, metadata: &Metadata<'_>) -> Gauge {
        labelled(key, |key| self.0.register_gauge(key, metadata))
    }

    fn register_histogram(&self, key: &Key, metadata: &Metadata<'_>) -> Histogram {
        labelled(key, |key| self.0.register_histogram(key, metadata))
    }
}
