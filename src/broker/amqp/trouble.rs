//! Spaces out the tries at something that keeps failing, and logs each change once.

use std::time::Duration;

use tokio::time::Instant;

use crate::broker::BrokerError;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Bounds how long work stays stopped after the broker is back.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Trouble(Option<Failure>);

struct Failure {
    error: BrokerError,
    pause: Duration,
    retry_at: Instant,
}

impl Trouble {
    /// Repeats the last error until it is time to try again.
    pub(super) fn check(&self) -> Result<(), BrokerError> {
        match &self.0 {
            Some(failure) if Instant::now() < failure.retry_at => Err(failure.error.clone()),
            _ => Ok(()),
        }
    }

    pub(super) fn record(&mut self, error: &BrokerError) {
        let last = self.0.take();
        if last.as_ref().is_none_or(|last| last.error != *error) {
            tracing::warn!(%error, "broker trouble; intents wait in the database while we keep trying");
        }
        let pause = last.map_or(FIRST_PAUSE, |last| (last.pause * 2).min(LONGEST_PAUSE));
        self.0 = Some(Failure { error: error.clone(), pause, retry_at: Instant::now() + pause });
    }

    /// Returns whether there was trouble.
    pub(super) fn clear(&mut self) -> bool {
        self.0.take().is_some()
    }

    pub(super) fn pause(&self) -> Duration {
        self.0.as_ref().map_or(FIRST_PAUSE, |failure| failure.pause)
    }
}
