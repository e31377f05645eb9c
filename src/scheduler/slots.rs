//! Shares one worker's slots among destinations, so that slow ones, however many, leave room for the rest.
//! It also remembers how each destination's last attempt went.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::doubt_window::DoubtWindow;
use super::gates::is_failure;
use crate::decision::{Rules, Verdict, WaitKey};

/// A destination may have this many attempts under way for each slot that it leaves free: seven eighths in all.
const PER_FREE_SLOT: usize = 7;
/// A quicker destination frees a slot sooner than parking its intents would pay.
pub(crate) const BUSY: Duration = Duration::from_millis(50);
/// Destinations that take this long share the slots that the quick ones can spare.
const SLOW: Duration = Duration::from_secs(1);
/// How long the quick destinations' use of slots is remembered.
const PEAK_TIME: Duration = Duration::from_secs(2);
/// At least this many destinations are remembered, and at most twice as many.
const REMEMBERED: usize = 10_000;
/// A longer run of failures says that the destination is down, and nothing of the route.
const LONGEST_CHANCE_RUN: u32 = 3;
/// The most attempts that a worker has under way to one customer's endpoint.
const PER_ENDPOINT: usize = 64;

/// The right to one attempt. It must go back through [`Slots::release`] or [`Slots::finish`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slot {
    pace: Pace,
    /// Whether the destination's last attempt was accepted.
    pub is_healthy: bool,
    /// Its place in the order in which this worker's attempts started.
    number: u64,
}

/// What was known of a destination when its slot was reserved. Intents that name none count as quick.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Pace {
    Quick,
    Unknown,
    Slow,
}

/// What an attempt's end says of the route's health.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Health {
    /// Whether the destination's attempt before this one was accepted.
    pub was_healthy: bool,
    /// Whether it ended unknown at a destination that is not plainly down.
    pub is_stray_doubt: bool,
    /// Whether that makes `breaker.share` of the attempts around it.
    pub reaches_doubt_share: bool,
}

struct Destination {
    under_way: usize,
    /// Since when it has had attempts under way and ended none.
    silent_since: Instant,
    last_took: Option<Duration>,
    was_accepted: bool,
    failures: u32,
}

pub(crate) struct Slots {
    concurrency: usize,
    has_endpoints: bool,
    recent: HashMap<String, Destination>,
    older: HashMap<String, Destination>,
    /// By pace.
    under_way: [usize; 3],
    /// The most slots that were lately in use when a quick attempt ended, the slow ones' aside.
    quick_peak: (usize, Instant),
    /// When an attempt last ended that was not known to be quick.
    unproven_ended_at: Instant,
    /// Whether a quick destination has come more than once, so that slots are worth keeping for such.
    has_regulars: bool,
    /// Whether any destination's attempt was accepted.
    pub knows_healthy: bool,
    doubts: DoubtWindow,
}

impl Slots {
    pub fn new(rules: &Rules, now: Instant) -> Self {
        Self {
            concurrency: rules.concurrency as usize,
            has_endpoints: rules.flow.has_endpoints,
            recent: HashMap::default(),
            older: HashMap::default(),
            under_way: [0; 3],
            quick_peak: (0, now),
            unproven_ended_at: now,
            has_regulars: false,
            knows_healthy: false,
            doubts: DoubtWindow::new(rules.flow.doubt_share),
        }
    }

    /// Takes one of `free` slots. Failing that, it says what to park the intent on, or None if a slot will soon be free.
    pub fn reserve(&mut self, destination: Option<&str>, free: usize, now: Instant) -> Result<Slot, Option<WaitKey>> {
        let known = self.destination(destination, now);
        let (taken, latency, is_healthy) = (known.under_way, known.latency(now), known.was_accepted);
        let endpoint_room = known.room_as_endpoint();
        let pace = match known.last_took {
            _ if destination.is_none() => Pace::Quick,
            _ if latency >= SLOW => Pace::Slow,
            Some(_) => Pace::Quick,
            None => Pace::Unknown,
        };
        if destination.is_some() && share_left(taken, free) == 0 || self.has_endpoints && endpoint_room == 0 {
            return Err((latency >= BUSY).then(|| WaitKey::destination(destination)));
        }
        if pace == Pace::Slow && self.room_for_slow(now) == 0 {
            return Err(Some(WaitKey::Slow));
        }
        if pace == Pace::Unknown && self.room_for_unproven() == 0 {
            // It may be quick, so it must not queue behind the backlog of those that are known to be slow.
            return Err((now >= self.unproven_ended_at + SLOW).then(|| WaitKey::destination(destination)));
        }

        if self.under_way[Pace::Unknown as usize] + self.under_way[Pace::Slow as usize] == 0 {
            self.unproven_ended_at = now;
        }
        self.under_way[pace as usize] += 1;
        let known = self.destination(destination, now);
        if known.under_way == 0 {
            known.silent_since = now;
        }
        known.under_way += 1;
        Ok(Slot { pace, is_healthy, number: 0 })
    }

    pub fn start(&mut self, slot: Slot) -> Slot {
        Slot { number: self.doubts.start(), ..slot }
    }

    /// For a slot that made no request.
    pub fn release(&mut self, slot: Slot, destination: Option<&str>, now: Instant) {
        self.under_way[slot.pace as usize] -= 1;
        self.destination(destination, now).under_way -= 1;
    }

    pub fn finish(
        &mut self,
        slot: Slot,
        destination: Option<&str>,
        verdict: &Verdict,
        took: Duration,
        now: Instant,
    ) -> Health {
        let not_slow = self.under_way[Pace::Quick as usize] + self.under_way[Pace::Unknown as usize];
        if took < SLOW && not_slow >= self.quick_use(now) {
            self.quick_peak = (not_slow, now);
        }
        if slot.pace != Pace::Quick {
            self.unproven_ended_at = now;
        }
        self.has_regulars |= destination.is_some() && slot.pace == Pace::Quick && took < SLOW;
        self.under_way[slot.pace as usize] -= 1;

        let is_accepted = matches!(verdict, Verdict::Accepted { .. });
        self.knows_healthy |= is_accepted;
        let known = self.destination(destination, now);
        known.under_way -= 1;
        known.silent_since = now;
        known.last_took = Some(took);
        known.failures = if is_failure(verdict) { known.failures.saturating_add(1) } else { 0 };
        let was_healthy = std::mem::replace(&mut known.was_accepted, is_accepted);
        let is_stray_doubt = matches!(verdict, Verdict::Unknown(_)) && known.failures <= LONGEST_CHANCE_RUN;
        Health { was_healthy, is_stray_doubt, reaches_doubt_share: is_stray_doubt && self.doubts.add(slot.number) }
    }

    /// How many more of `free` slots could go to the intents that are parked on this key. None if there is no limit.
    pub fn room_for(&self, key: &WaitKey, free: usize, now: Instant) -> Option<usize> {
        match key {
            WaitKey::Slow => Some(self.room_for_slow(now).min(free)),
            WaitKey::Destination(name) if !name.is_empty() => {
                let known = self.recent.get(name)?;
                if self.has_endpoints {
                    return Some(known.room_as_endpoint());
                }
                if known.last_took.is_none() && self.room_for_unproven() == 0 {
                    return Some(0);
                }
                (known.latency(now) >= BUSY).then(|| share_left(known.under_way, free))
            }
            _ => None,
        }
    }

    /// The quick destinations keep twice what they lately used, from an eighth to three quarters of the slots.
    fn room_for_slow(&self, now: Instant) -> usize {
        // Most endpoints are not known to be quick, since there are more of them than are remembered.
        let least = self.concurrency / if self.has_endpoints { 2 } else { 8 };
        let kept = (2 * self.quick_use(now)).clamp(least, self.concurrency * 3 / 4);
        (self.concurrency - kept).saturating_sub(self.under_way[Pace::Slow as usize]).min(self.room_for_unproven())
    }

    /// A destination that was never tried may hang, so the last eighth is for those that are known to be quick.
    fn room_for_unproven(&self) -> usize {
        let kept = if self.has_regulars { self.concurrency / 8 } else { 0 };
        let unproven = self.under_way[Pace::Unknown as usize] + self.under_way[Pace::Slow as usize];
        (self.concurrency - kept).saturating_sub(unproven)
    }

    fn quick_use(&self, now: Instant) -> usize {
        let (peak, at) = self.quick_peak;
        if now < at + PEAK_TIME { peak } else { 0 }
    }

    fn destination(&mut self, destination: Option<&str>, now: Instant) -> &mut Destination {
        // No destination holds a NUL. Comparing empty strings is slow, since their pointers lead nowhere.
        let name = destination.unwrap_or("\0");
        if !self.recent.contains_key(name) {
            let unknown =
                Destination { under_way: 0, silent_since: now, last_took: None, was_accepted: false, failures: 0 };
            let known = self.older.remove(name).unwrap_or(unknown);
            if self.recent.len() >= REMEMBERED {
                self.older.retain(|_, known| known.under_way > 0);
                self.older.extend(self.recent.drain());
            }
            self.recent.insert(name.to_owned(), known);
        }
        self.recent.get_mut(name).expect("it was just put there")
    }
}

impl Destination {
    /// One that may be hanging gets one request at a time, which leaves the least doubt and takes one slot.
    fn room_as_endpoint(&self) -> usize {
        if self.was_accepted { PER_ENDPOINT } else { 1 }.saturating_sub(self.under_way)
    }

    /// How long it takes to answer, at the least.
    fn latency(&self, now: Instant) -> Duration {
        let silence = if self.under_way > 0 { now.duration_since(self.silent_since) } else { Duration::ZERO };
        silence.max(self.last_took.unwrap_or_default())
    }
}

/// How many more of `free` slots a destination may take. Its first attempt may take the last.
fn share_left(taken: usize, free: usize) -> usize {
    let room = (PER_FREE_SLOT * free.saturating_sub(1)).saturating_sub(taken).div_ceil(PER_FREE_SLOT + 1);
    if taken == 0 { room.max(1).min(free) } else { room }
}
