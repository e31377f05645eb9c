//! A route's [`Sharing`] in this process, and one worker's place in it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use crate::decision::Rules;
use crate::scheduler::{Sharing, Usage};

/// One heartbeat and a little more. By then the other processes know of this one, and have left it its part of a rate.
const JOINING: Duration = Duration::from_millis(2250);

pub(crate) struct Budget {
    sharing: Mutex<Sharing>,
    /// A stuck batch may commit after its slots have gone to others. Its attempts then wait here.
    pub(super) requests: Semaphore,
    members: AtomicU64,
}

impl Budget {
    pub fn new(rules: &Rules, spans_databases: bool) -> Arc<Self> {
        let (concurrency, rate) = (rules.concurrency as usize, rules.flow.rate.filter(|_| spans_databases));
        let first_turn = Instant::now() + rate.map_or(Duration::ZERO, |_| JOINING);
        let sharing = Mutex::new(Sharing::new(concurrency, rate, first_turn));
        Arc::new(Self { sharing, requests: Semaphore::new(concurrency), members: AtomicU64::new(0) })
    }
}

pub(super) struct Share {
    pub budget: Arc<Budget>,
    member: u64,
}

impl Share {
    pub fn of(budget: Arc<Budget>) -> Self {
        Self { member: budget.members.fetch_add(1, Ordering::Relaxed), budget }
    }

    fn sharing(&self) -> MutexGuard<'_, Sharing> {
        self.budget.sharing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, usage: Usage) {
        self.sharing().note(self.member, usage);
    }

    /// `choose` is told the most attempts that it may start, and says how many it does. No other worker comes between.
    pub fn take(&self, usage: Usage, processes: u32, now: Instant, choose: impl FnOnce(usize) -> usize) {
        let mut sharing = self.sharing();
        sharing.note(self.member, usage);
        let starting = choose(sharing.allowance(self.member, processes, now));
        sharing.spend_turns(starting, processes);
        sharing.note(self.member, Usage { reserved: usage.reserved + starting, ..usage });
    }

    pub fn has_rivals(&self) -> bool {
        self.sharing().has_rivals(self.member)
    }

    pub fn return_turns(&self, count: usize, processes: u32) {
        self.sharing().return_turns(count, processes);
    }

    pub fn ask_again_at(&self, now: Instant) -> Option<Instant> {
        self.sharing().ask_again_at(now)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.sharing().leave(self.member);
    }
}
