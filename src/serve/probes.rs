//! `/metrics`, `/healthz` and `/readyz`. Neither probe fails because a server is down, since a
//! restart would not mend that, and would put the attempts under way in doubt.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use metrics_exporter_prometheus::PrometheusHandle;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::relay::Gauges;

/// Histograms keep every sample until upkeep, scraped or not.
const UPKEEP_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Probes {
    registry: PrometheusHandle,
    /// One for each database, if the process is a relay.
    pub gauges: watch::Sender<Vec<Arc<Gauges>>>,
    started: AtomicBool,
    stop: CancellationToken,
}

impl Probes {
    pub fn new(registry: PrometheusHandle, stop: CancellationToken) -> Self {
        Self { registry, gauges: watch::Sender::default(), started: AtomicBool::new(false), stop }
    }

    pub fn is_started(&self) -> bool {
        self.started.load(Ordering::Relaxed)
    }

    pub fn set_ready(&self) {
        self.started.store(true, Ordering::Relaxed);
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let router = Router::new()
            .route("/metrics", get(metrics))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness))
            .with_state(Arc::clone(&self));
        let upkeep = async {
            loop {
                tokio::time::sleep(UPKEEP_EVERY).await;
                self.registry.run_upkeep();
            }
        };
        tokio::select! {
            _ = axum::serve(listener, router) => {}
            () = upkeep => {}
        }
    }
}

async fn metrics(State(probes): State<Arc<Probes>>) -> impl IntoResponse {
    let gauges = probes.gauges.borrow().clone();
    let text = probes.registry.render() + &Gauges::render(&gauges).await;
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}

async fn readiness(State(probes): State<Arc<Probes>>) -> impl IntoResponse {
    if probes.stop.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else if probes.is_started() {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "waiting for the database\n")
    }
}
