//! Keeps one slow destination from taking all of a worker's attempts.

use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

/// A destination may have this many attempts under way for each slot that it leaves free: seven eighths in all.
const PER_FREE_SLOT: usize = 7;
/// A quicker destination frees a slot sooner than parking its intents would pay.
pub(super) const SLOW: Duration = Duration::from_millis(50);

/// The destinations with attempts under way. Intents that name none are not limited.
#[derive(Clone, Default)]
pub(super) struct Slots(HashMap<String, Load>);

#[derive(Clone)]
struct Load {
    under_way: usize,
    last_start: Instant,
    last_took: Duration,
}

impl Slots {
    /// For a claim that is not yet committed.
    pub fn reserve(&mut self, destination: &str) {
        match self.0.get_mut(destination) {
            Some(load) => load.under_way += 1,
            None => {
                let load = Load { under_way: 1, last_start: Instant::now(), last_took: Duration::ZERO };
                self.0.insert(destination.to_owned(), load);
            }
        }
    }

    pub fn started(&mut self, destination: &str) {
        self.reserve(destination);
        self.0.get_mut(destination).into_iter().for_each(|load| load.last_start = Instant::now());
    }

    /// Ends a reservation, or an attempt that took so long.
    pub fn release(&mut self, destination: &str, took: Option<Duration>) {
        match self.0.get_mut(destination) {
            Some(load) if load.under_way > 1 => {
                (load.under_way, load.last_took) = (load.under_way - 1, took.unwrap_or(load.last_took));
            }
            _ => drop(self.0.remove(destination)),
        }
    }

    /// How many more it may start, beyond `planned`, of `free` slots. Its first may take the last.
    pub fn room_for(&self, destination: &str, planned: usize, free: usize) -> usize {
        let taken = planned + self.0.get(destination).map_or(0, |load| load.under_way);
        let room = (PER_FREE_SLOT * free.saturating_sub(1)).saturating_sub(taken).div_ceil(PER_FREE_SLOT + 1);
        if taken == 0 { room.max(1).min(free) } else { room }
    }

    pub fn is_slow(&self, destination: &str) -> bool {
        self.0.get(destination).is_some_and(|load| load.last_took.max(load.last_start.elapsed()) >= SLOW)
    }
}
