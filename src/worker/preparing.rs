//! Holds claims back until the provider has what it needs, such as a token, so that trouble with it spends no attempt.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use metrics::{Gauge, gauge};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use super::Route;
use crate::telemetry::Outage;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// Whatever a kind does. With the longest pause, it is under the time after which `doctor` forgets a failure.
const LONGEST_TRY: Duration = Duration::from_secs(20);
/// A success counts for the next claim within this time, even if the provider would prepare again at once.
const SUCCESS_STANDS: Duration = Duration::from_millis(100);

pub(super) struct Preparing {
    /// At most one.
    running: JoinSet<Result<(), String>>,
    succeeded_at: Option<Instant>,
    retry_at: Option<Instant>,
    pause: Duration,
    outage: Outage,
    failing: Gauge,
}

impl Preparing {
    pub fn new(route: &str) -> Self {
        let failing = gauge!("sendproof_credential_failing", "route" => route.to_owned());
        failing.set(0);
        Self {
            running: JoinSet::new(),
            succeeded_at: None,
            retry_at: None,
            pause: FIRST_PAUSE,
            outage: Outage::of_route("credential", route),
            failing,
        }
    }

    /// Says whether attempts may be claimed now. If not, it sees to it that they can be later.
    pub fn check(&mut self, route: &Arc<Route>, now: Instant) -> bool {
        if !self.running.is_empty() || self.retry_at.is_some_and(|at| now < at) {
            return false;
        }
        if self.succeeded_at.is_some_and(|at| now < at + SUCCESS_STANDS) {
            return true;
        }
        if route.provider.prepare().is_none() {
            if self.is_failing() {
                self.recover();
            }
            return true;
        }
        self.running.spawn(prepare(Arc::clone(route)));
        false
    }

    pub fn claimed(&mut self) {
        self.succeeded_at = None;
    }

    /// For a route whose secrets have changed, and may now work.
    pub fn start_over(&mut self) {
        self.running = JoinSet::new();
        (self.succeeded_at, self.retry_at, self.pause) = (None, None, FIRST_PAUSE);
    }

    pub fn is_failing(&self) -> bool {
        self.outage.is_on()
    }

    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn retry_at(&self) -> Option<Instant> {
        self.retry_at
    }

    /// Waits for the try that is under way. Cancelling the wait loses nothing.
    pub async fn finish(&mut self) {
        let Some(ended) = self.running.join_next().await else { return };
        match ended.unwrap_or_else(|failed| Err(failed.to_string())) {
            Ok(()) => {
                self.succeeded_at = Some(Instant::now());
                self.recover();
            }
            Err(problem) => {
                self.outage.failed(&super::attempt::storable(problem));
                self.failing.set(1);
                self.retry_at = Some(Instant::now() + self.pause);
                self.pause = (self.pause * 2).min(LONGEST_PAUSE);
            }
        }
    }

    fn recover(&mut self) {
        self.outage.over();
        self.failing.set(0);
        (self.retry_at, self.pause) = (None, FIRST_PAUSE);
    }
}

/// A reload may have removed the route.
impl Drop for Preparing {
    fn drop(&mut self) {
        self.failing.set(0);
    }
}

async fn prepare(route: Arc<Route>) -> Result<(), String> {
    let Some(work) = route.provider.prepare() else { return Ok(()) };
    match timeout(LONGEST_TRY, AssertUnwindSafe(work).catch_unwind()).await {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_)) => Err("the provider's code panicked".to_owned()),
        Err(_) => Err("the provider was not ready in time".to_owned()),
    }
}
