//! One attempt, from its commit to its verdict.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use metrics::{Counter, Gauge, Histogram, counter, gauge, histogram};
use tokio::time::{Instant, timeout_at};
use uuid::Uuid;

use super::{Budget, Route};
use crate::decision::{AttemptResult, Doubt, Event, Proof, Record, State, Verdict};
use crate::providers::{Attempt, Message, Outcome, Provider};
use crate::scheduler::Health;
use crate::telemetry;

/// How long past its deadline a provider may take to say what happened.
const OVERRUN: Duration = Duration::from_secs(1);

/// Whatever a kind says, so that no sum of times can overflow.
const LONGEST_QUIET: Duration = Duration::from_hours(7 * 24);

/// An attempt that is decided, and may be made once its transaction has committed.
pub(super) struct Claim {
    pub message: Message,
    /// Set where it is not the route's.
    provider: Option<Arc<dyn Provider>>,
    claim: i64,
    deadline: Instant,
    /// As the commit left it.
    pub record: Option<Box<Record>>,
}

/// What must be stored about an attempt.
pub(super) struct Ended {
    pub id: Uuid,
    pub claim: i64,
    pub destination: Option<String>,
    /// As its claim left it, until a transaction has used that.
    pub record: Option<Box<Record>>,
    pub event: Event,
    pub took: Duration,
    pub health: Health,
    pub quiet_for: Option<Duration>,
    pub excerpt: Option<String>,
    pub kept: Option<String>,
}

impl Ended {
    /// None if no request was tried.
    pub fn verdict(&self) -> Option<&Verdict> {
        if let Event::Result(result) = &self.event { Some(&result.verdict) } else { None }
    }

    pub fn receipt(&self) -> Option<&str> {
        if let Verdict::Accepted { receipt } = self.verdict()? { receipt.as_deref() } else { None }
    }

    /// Whether it is the acceptance of a first attempt, with nothing to add.
    pub fn is_plain_acceptance(&self) -> bool {
        // A kept reply is stored under the intent's lock, or it could outlive an erasure that is under way.
        self.kept.is_none()
            && matches!(
                self.event,
                Event::Result(AttemptResult { attempt: 1, verdict: Verdict::Accepted { .. }, detail: None, .. })
            )
    }
}

impl Claim {
    pub fn new(message: Message, provider: Option<Arc<dyn Provider>>, claim: i64, deadline: Instant) -> Self {
        Self { message, provider, claim, deadline, record: None }
    }

    pub fn unsent(self) -> Ended {
        Ended {
            id: self.message.id,
            claim: self.claim,
            destination: self.message.destination,
            record: None,
            event: Event::Unsent { claim: self.claim },
            took: Duration::ZERO,
            health: Health::default(),
            quiet_for: None,
            excerpt: None,
            kept: None,
        }
    }

    pub async fn make(mut self, route: Arc<Route>, meters: Arc<Meters>, budget: Arc<Budget>) -> Ended {
        let _request = budget.requests.acquire().await;
        let began = Instant::now();
        // A request with little time left would only end in doubt.
        let Some(record) = self.record.take().filter(|_| began + route.rules.timeout / 2 <= self.deadline) else {
            return self.unsent();
        };
        let (id, destination, number) = (self.message.id, self.message.destination.clone(), record.attempts.made);
        if number == 1 {
            meters.start_delay.record((record.last_step.at - record.since).as_seconds_f64());
        }
        let span = route.traces.as_ref().map(|traces| traces.begin(&route.name, number, &mut self.message));
        let attempt = Attempt::committed(self.message, number.unsigned_abs(), self.deadline);
        let provider = self.provider.as_ref().unwrap_or(&route.provider);
        let exchange = AssertUnwindSafe(async { provider.send(attempt).await }).catch_unwind();
        fail_point!("before_request");
        let outcome = match timeout_at(self.deadline + OVERRUN, exchange).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => {
                Outcome::new(Verdict::Unknown(Doubt::ConnectionLost)).with_detail("the provider's code panicked")
            }
            Err(_) => {
                Outcome::new(Verdict::Unknown(Doubt::Timeout)).with_detail("the provider's code overran its deadline")
            }
        };
        fail_point!("after_request");
        let took = began.elapsed();
        meters.duration.record(took);
        if let Some(span) = span {
            span.end(&outcome);
        }

        let Outcome { mut verdict, http_status, detail, excerpt, mut quiet_for, kept } = outcome;
        let (route, attempt, said) = (route.name.as_str(), number, detail.as_deref());
        match &mut verdict {
            Verdict::Accepted { receipt } => {
                *receipt = receipt.take().map(storable);
                meters.acknowledged.increment(1);
                tracing::debug!(%id, route, attempt, http_status, "acknowledged");
            }
            Verdict::NotAccepted(proof) => {
                if let Proof::Deferred { retry_after } = proof {
                    *retry_after = retry_after.map(|wait| wait.min(LONGEST_QUIET));
                    quiet_for = *retry_after;
                }
                meters.not_accepted.increment(1);
                tracing::info!(%id, route, attempt, http_status, proof = proof.as_str(), detail = said, "not accepted");
            }
            Verdict::Unknown(doubt) => {
                meters.unknown.increment(1);
                tracing::warn!(%id, route, attempt, http_status, reason = %doubt.reason(), detail = said, "the outcome is unknown");
            }
        }
        let (http_status, detail) = (http_status.map(i32::from), detail.map(storable));
        let result = AttemptResult { attempt, claim: self.claim, verdict, http_status, detail };
        Ended {
            id,
            claim: self.claim,
            destination,
            record: Some(record),
            took,
            health: Health::default(),
            quiet_for: quiet_for.filter(|wait| !wait.is_zero()),
            event: Event::Result(result),
            excerpt: excerpt.map(storable),
            kept,
        }
    }
}

/// PostgreSQL refuses a NUL in text, and one result that cannot be stored would stop the route.
pub(crate) fn storable(mut text: String) -> String {
    text.retain(|character| character != '\0');
    text.truncate(text.floor_char_boundary(1024));
    text
}

/// A route's metrics, looked up once.
pub(super) struct Meters {
    acknowledged: Counter,
    not_accepted: Counter,
    unknown: Counter,
    duration: Histogram,
    start_delay: Histogram,
    pub commit: Histogram,
    pub in_flight: Gauge,
}

impl Meters {
    pub fn new(route: &Route) -> Self {
        let name = || route.name.clone();
        let attempts =
            |verdict: &'static str| counter!("sendproof_attempts_total", "route" => name(), "verdict" => verdict);
        if route.webhooks.is_some() {
            counter!("sendproof_endpoints_unreadable_total", "route" => name()).increment(0);
        }
        // A series that starts at zero lets `increase` see its first event.
        State::ALL.iter().for_each(|&state| telemetry::count_transitions(&route.name, state, 0));
        Self {
            acknowledged: attempts("acknowledged"),
            not_accepted: attempts("not_accepted"),
            unknown: attempts("unknown"),
            duration: histogram!("sendproof_attempt_duration_seconds", "route" => name()),
            start_delay: histogram!("sendproof_start_delay_seconds", "route" => name()),
            commit: histogram!("sendproof_commit_duration_seconds", "route" => name()),
            in_flight: gauge!("sendproof_attempts_in_flight", "route" => name()),
        }
    }
}
