//! Shares a route's `concurrency` and `rate` among the workers of one process. There is one for each database, and
//! after a reload also one that is finishing its attempts.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::decision::Rate;

/// A batch that takes longer is taken to be stuck, and its slots go to the others.
const STUCK_AFTER: Duration = Duration::from_millis(500);
/// As for a gate.
const BURST: Duration = Duration::from_millis(500);
/// How long a deep backlog waits for its next shift, unless so many wait that shifts would be too short.
const OFF_SHIFT: Duration = Duration::from_millis(300);
/// Each change of shift costs a few small batches.
const SHORTEST_SHIFT: Duration = Duration::from_millis(75);
/// With fewer slots, batches are small however they are shared.
const SHIFTS_FROM: usize = 32;

/// What one worker is doing.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub running: usize,
    /// The slots of its batches, and since when no batch has ended while one was under way.
    pub reserved: usize,
    pub reserved_at: Option<Instant>,
    /// Results that wait for a batch.
    pub unstored: usize,
    /// How many intents it could claim.
    pub demand: usize,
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
    began: Instant,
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
        Self { concurrency, rate, next_turn: first_turn, began: first_turn, members: BTreeMap::new() }
    }

    pub fn note(&mut self, member: u64, usage: Usage) {
        let member = self.members.entry(member).or_default();
        member.usage = usage;
        member.waits_since = member.waits_since.filter(|_| usage.demand > 0);
    }

    pub fn has_rivals(&self, member: u64) -> bool {
        self.members.iter().any(|(key, other)| *key != member && other.usage.demand > 0)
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

    /// Deep backlogs work in shifts, a few at a time, since large batches cost far less for each intent than small ones.
    /// A member with little to send never waits for a shift. This gives those that are off.
    fn off_shift(&self, now: Instant) -> Vec<u64> {
        if self.members.len() <= 2 || self.rate.is_some() || self.concurrency < SHIFTS_FROM {
            return Vec::new();
        }
        let is_deep = |usage: &Usage| usage.demand >= self.concurrency / 4 && !usage.is_stuck(now);
        let mut deep: Vec<_> =
            self.members.iter().filter(|(_, member)| is_deep(&member.usage)).map(|(key, _)| *key).collect();
        let on = (deep.len() / 3).max(2);
        if deep.len() <= on {
            return Vec::new();
        }
        let shift = (OFF_SHIFT / (deep.len() - on) as u32).max(SHORTEST_SHIFT);
        let first = now.duration_since(self.began).div_duration_f64(shift) as usize % deep.len();
        deep.rotate_left(first);
        deep.split_off(on)
    }

    /// How many attempts this member's next batch may start. Those that have waited longer go first.
    pub fn allowance(&mut self, member: u64, processes: u32, now: Instant) -> usize {
        let turns = self.turns(processes, now);
        let off_shift = self.off_shift(now);
        let Some(me) = self.members.get(&member).filter(|_| !off_shift.contains(&member)) else { return 0 };
        let (mut held, mut rivals, mut ahead) = (0, 0, 0);
        for (key, other) in self.members.iter().filter(|(key, _)| **key != member) {
            held += other.usage.held(now);
            if other.usage.demand > 0 && !other.usage.is_stuck(now) && !off_shift.contains(key) {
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

    const BUSY: Usage = Usage { running: 0, reserved: 0, reserved_at: None, unstored: 0, demand: 100 };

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
    fn deep_backlogs_work_in_shifts_and_a_shallow_one_never_waits() {
        let start = Instant::now();
        let mut sharing = Sharing::new(90, None, start);
        (0..4).for_each(|member| sharing.note(member, BUSY));
        sharing.note(4, Usage { demand: 1, ..BUSY });
        let middle_of = |shift: u32| start + OFF_SHIFT / 2 * shift + OFF_SHIFT / 4;
        let mut allowances = |shift| [0, 1, 2, 3, 4].map(|member| sharing.allowance(member, 1, middle_of(shift)));
        assert_eq!([0, 1, 3].map(&mut allowances), [[30, 30, 0, 0, 30], [0, 30, 30, 0, 30], [30, 0, 0, 30, 30]]);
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
