//! Shares a route's `concurrency` and `rate` among the workers of one process. There is one for each database, and
//! after a reload also one that is finishing its attempts.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::decision::Rate;

/// A batch that takes longer is taken to be stuck, and its slots go to the others.
const STUCK_AFTER: Duration = Duration::from_millis(500);
/// As for a gate.
const BURST: Duration = Duration::from_millis(500);

/// What one worker is doing.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub running: usize,
    /// The slots of its batches, and since when no batch has ended while one was under way.
    pub reserved: usize,
    pub reserved_at: Option<Instant>,
    /// Results that wait for a batch.
    pub unstored: usize,
    /// Whether it has intents that it could claim.
    pub has_demand: bool,
}

#[derive(Default)]
struct Member {
    usage: Usage,
    /// Since when it has asked and got nothing.
    waits_since: Option<Instant>,
}

pub(crate) struct Sharing {
    concurrency: usize,
    /// Set only where several databases share it. One database's own gate keeps it otherwise.
    rate: Option<Rate>,
    next_turn: Instant,
    members: BTreeMap<u64, Member>,
}

impl Usage {
    fn is_stuck(&self, now: Instant) -> bool {
        self.reserved_at.is_some_and(|at| now > at + STUCK_AFTER)
    }

    fn held(&self, now: Instant) -> usize {
        if self.is_stuck(now) { self.running } else { self.running + self.reserved + self.unstored }
    }
}

impl Sharing {
    pub fn new(concurrency: usize, rate: Option<Rate>, first_turn: Instant) -> Self {
        Self { concurrency, rate, next_turn: first_turn, members: BTreeMap::new() }
    }

    pub fn note(&mut self, member: u64, usage: Usage) {
        let member = self.members.entry(member).or_default();
        member.usage = usage;
        member.waits_since = member.waits_since.filter(|_| usage.has_demand);
    }

    pub fn has_rivals(&self, member: u64) -> bool {
        self.members.iter().any(|(key, other)| *key != member && other.usage.has_demand)
    }

    pub fn leave(&mut self, member: u64) {
        self.members.remove(&member);
    }

    /// Each worker process of the fleet has an equal part of the rate, so that no database needs to be up for it.
    fn interval(&self, processes: u32) -> Option<Duration> {
        Some(self.rate?.interval() * processes.max(1))
    }

    fn turns(&mut self, processes: u32, now: Instant) -> usize {
        let Some(interval) = self.interval(processes) else { return usize::MAX };
        self.next_turn = self.next_turn.max(now.checked_sub(BURST.saturating_sub(interval)).unwrap_or(now));
        now.checked_duration_since(self.next_turn).map_or(0, |saved| 1 + saved.div_duration_f64(interval) as usize)
    }

    /// How many attempts this member's next batch may start. Those that have waited longer go first.
    pub fn allowance(&mut self, member: u64, processes: u32, now: Instant) -> usize {
        let turns = self.turns(processes, now);
        let Some(me) = self.members.get(&member) else { return 0 };
        let (mut held, mut rivals, mut ahead) = (0, 0, 0);
        for (_, other) in self.members.iter().filter(|(key, _)| **key != member) {
            held += other.usage.held(now);
            if other.usage.has_demand && !other.usage.is_stuck(now) {
                rivals += 1;
                ahead += usize::from(other.waits_since.is_some_and(|at| me.waits_since.is_none_or(|mine| at < mine)));
            }
        }
        // Its own results are stored by the batch that takes their places.
        let mine = me.usage.running + me.usage.reserved;
        let fair = self.concurrency.div_ceil(rivals + 1).saturating_sub(mine);
        let allowance = self.concurrency.saturating_sub(held + mine).min(turns).saturating_sub(ahead).min(fair);
        let me = self.members.entry(member).or_default();
        me.waits_since = (allowance == 0 && fair > 0).then(|| me.waits_since.unwrap_or(now));
        allowance
    }

    pub fn spend_turns(&mut self, count: usize, processes: u32) {
        self.next_turn += self.interval(processes).unwrap_or_default() * count as u32;
    }

    /// For attempts that were allowed and not claimed.
    pub fn return_turns(&mut self, count: usize, processes: u32) {
        let unused = self.interval(processes).unwrap_or_default() * count as u32;
        self.next_turn = self.next_turn.checked_sub(unused).unwrap_or(self.next_turn);
    }

    /// When a member that got nothing should ask again. None if only its own work can change the answer.
    pub fn ask_again_at(&self, now: Instant) -> Option<Instant> {
        const SOON: Duration = Duration::from_millis(10);
        (self.members.len() > 1 || self.rate.is_some()).then(|| self.next_turn.max(now + SOON))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUSY: Usage = Usage { running: 0, reserved: 0, reserved_at: None, unstored: 0, has_demand: true };

    #[test]
    fn slots_go_where_the_demand_is_and_never_past_the_limit() {
        let now = Instant::now();
        let mut sharing = Sharing::new(8, None, now);
        sharing.note(1, BUSY);
        sharing.note(2, Usage::default());
        assert_eq!(sharing.allowance(1, 1, now), 8);
        sharing.note(1, Usage { running: 7, ..BUSY });
        sharing.note(2, BUSY);
        assert_eq!((sharing.allowance(1, 1, now), sharing.allowance(2, 1, now)), (0, 1));
        sharing.note(1, BUSY);
        assert_eq!((sharing.allowance(1, 1, now), sharing.allowance(2, 1, now)), (4, 4));
    }

    #[test]
    fn a_stuck_batch_gives_up_its_slots() {
        let now = Instant::now();
        let mut sharing = Sharing::new(8, None, now);
        sharing.note(1, Usage { running: 1, reserved: 7, reserved_at: Some(now), ..BUSY });
        sharing.note(2, BUSY);
        assert_eq!(sharing.allowance(2, 1, now), 0);
        assert_eq!(sharing.allowance(2, 1, now + STUCK_AFTER * 2), 7);
    }

    #[test]
    fn members_take_turns_at_this_processs_part_of_the_rate() {
        let start = Instant::now();
        let mut sharing = Sharing::new(8, Some(Rate::per_second(20)), start);
        let mut sent = [0; 3];
        (0..3).for_each(|member| sharing.note(member, BUSY));
        for tick in 0..900 {
            for member in 0..3 {
                let allowed = sharing.allowance(
                    member,
                    2,
                    start + Duration::from_millis(10) * tick + Duration::from_micros(member),
                );
                sharing.spend_turns(allowed, 2);
                sent[member as usize] += allowed;
            }
        }
        assert_eq!(sent, [30, 30, 30]);
    }
}
