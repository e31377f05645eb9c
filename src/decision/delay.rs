//! The wait before a retry. The only user of the `backoff` crate, and only for arithmetic.

use std::time::Duration;

use backoff::ExponentialBackoffBuilder;
use backoff::backoff::Backoff as _;

use super::Backoff;

/// Enough doublings to take a nanosecond past any `max`.
const MOST_DOUBLINGS: usize = 64;

impl Backoff {
    /// The wait after `failures` failures: it doubles up to `max`, and `spread` adds up to a quarter,
    /// so that intents which failed together do not return together.
    pub fn delay(&self, failures: i32, spread: u8) -> Duration {
        let mut series = ExponentialBackoffBuilder::new()
            .with_initial_interval(self.initial)
            .with_multiplier(2.0)
            .with_randomization_factor(0.0)
            .with_max_interval(self.max)
            .with_max_elapsed_time(None)
            .build();
        let steps = usize::try_from(failures).unwrap_or(1).clamp(1, MOST_DOUBLINGS);
        let base = std::iter::from_fn(|| series.next_backoff()).nth(steps - 1).unwrap_or(self.max);
        base.mul_f64(1.0 + f64::from(spread) / 1024.0).min(self.max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_up_to_the_maximum_and_never_overflows() {
        let backoff = Backoff { initial: Duration::from_secs(1), max: Duration::from_secs(3600) };
        let seconds = |failures| backoff.delay(failures, 0).as_secs();
        assert_eq!([0, 1, 2, 3, 12].map(seconds), [1, 1, 2, 4, 2048]);
        assert_eq!([13, 64, 1000, i32::MAX].map(seconds), [3600; 4]);
        assert_eq!(backoff.delay(3, 255).as_millis(), 4996);
        assert_eq!(backoff.delay(1000, 255), backoff.max);
    }
}
