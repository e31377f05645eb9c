//! A relay's plan for one route: how many tickets to have out, for which intents, and when to look again.
//!
//! The backlog waits in the database, and only a short window of it has tickets. So an urgent intent, or a small
//! tenant's, is never far from the front. Losing this plan costs one survey and nothing else.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use crate::decision::{Rate, WaitKey};

/// How many tenants of each priority a survey finds.
pub(crate) const SURVEY_KEYS: usize = 1000;
const PRIORITIES: usize = 10;
/// The window holds what the workers took in this long, if that is more than the least window.
const WINDOW_TIME: Duration = Duration::from_millis(250);
/// Small, since the workers that come may be slow, and what follows must wait for these.
const WINDOW_WITHOUT_WORKERS: usize = 16;
const LARGEST_WINDOW: usize = 32_768;
const LARGEST_TICKET: usize = 512;
/// Polling costs hosts nothing, where NOTIFY would slow their commits. A route is polled after an eighth of the
/// time since it last had work, within these bounds.
const BUSY_POLL: Duration = Duration::from_millis(1);
const IDLE_POLL: Duration = Duration::from_millis(250);
/// For one of several databases that has long had no work. A due intent must still start within a second.
const THRIFTY_POLL: Duration = Duration::from_millis(500);
/// A full window lasts the workers most of `WINDOW_TIME`, and has room again after a quarter of it.
const FULL_POLL: Duration = Duration::from_millis(30);
/// A survey reads past the index entries of intents that have gone, so it is slow until vacuum has run.
/// One that is quicker than this is made at every poll of a route with no backlog.
const QUICK_SURVEY: Duration = Duration::from_millis(2);
/// Only a survey finds a new priority or tenant, whose intent must start within a second.
const LONGEST_SURVEY_GAP: Duration = Duration::from_millis(600);
/// A rank is drawn before its commit. The floor of a drained key trails by this many microseconds, and a survey
/// finds what commits later still.
const COMMIT_LAG: i64 = 250_000;
/// How many drained keys are still tried between surveys.
const DRAINED_KEYS: usize = 16;

/// What the route's live workers can do.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Capacity {
    pub workers: usize,
    pub slots: usize,
    pub rate: Option<Rate>,
}

/// What one look at the route found.
#[derive(Debug, Default)]
pub(crate) struct Poll {
    pub is_paused: bool,
    /// How many intents have a ticket.
    pub tickets_out: usize,
    /// How soon a gate lets out parked intents.
    pub release_in: Option<Duration>,
    /// From a survey: the keys that are ready, each with the rank of its first intent.
    pub survey: Option<Vec<(String, i64)>>,
}

/// Up to `share` intents of one key, from the rank `floor` on.
#[derive(Debug, Clone)]
pub(crate) struct Pick {
    pub key: String,
    pub floor: i64,
    pub share: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Picked {
    pub count: usize,
    pub last_rank: Option<i64>,
}

pub(crate) struct Dispatch {
    pub capacity: Capacity,
    pub is_thrifty: bool,
    priorities: [Tenants; PRIORITIES],
    /// The priority of the last ready intents that got tickets.
    last_priority: usize,
    tickets_out: usize,
    /// When the workers were seen to have taken how many.
    taken: VecDeque<(Instant, usize)>,
    is_release_due: bool,
    is_window_full: bool,
    release_at: Option<Instant>,
    survey_at: Instant,
    worked_at: Instant,
}

/// The ready keys of one priority, one for each tenant.
#[derive(Default)]
struct Tenants {
    keys: BTreeMap<String, Source>,
    /// The key that had the last turn.
    served: String,
    /// Whether there are more tenants than the survey found.
    has_more: bool,
}

struct Source {
    floor: i64,
    is_drained: bool,
}

impl Dispatch {
    pub fn new(now: Instant) -> Self {
        Self {
            capacity: Capacity::default(),
            is_thrifty: false,
            priorities: Default::default(),
            last_priority: 0,
            tickets_out: 0,
            taken: VecDeque::new(),
            is_release_due: false,
            is_window_full: false,
            release_at: None,
            survey_at: now,
            worked_at: now,
        }
    }

    /// If the next poll should be a survey: for each priority, the key that had the last turn.
    pub fn survey_after(&self, now: Instant) -> Option<Vec<String>> {
        let is_page_used = self.priorities.iter().any(|tenants| tenants.has_more && tenants.keys.is_empty());
        let served = self.priorities.iter().map(|tenants| tenants.served.clone());
        (self.survey_at <= now || is_page_used).then(|| served.collect())
    }

    /// Takes in a poll that took so long.
    pub fn polled(&mut self, poll: Poll, took: Duration, now: Instant) {
        self.taken.push_back((now, self.tickets_out.saturating_sub(poll.tickets_out)));
        while self.taken.pop_front_if(|(at, _)| *at + WINDOW_TIME < now).is_some() {}
        self.tickets_out = poll.tickets_out;
        self.is_release_due = !poll.is_paused && poll.release_in == Some(Duration::ZERO);
        self.release_at = poll.release_in.filter(|_| !poll.is_paused).map(|wait| now + wait);
        if poll.is_paused {
            self.priorities.iter_mut().for_each(Tenants::forget);
            return;
        }
        let Some(found) = poll.survey else {
            self.sources().for_each(|source| source.is_drained = false);
            return;
        };
        self.priorities.iter_mut().for_each(Tenants::keep_a_few_floors);
        let mut counts = [0; PRIORITIES];
        for (key, first_rank) in found {
            counts[priority_of(&key)] += 1;
            self.expect(key, first_rank);
        }
        for (tenants, count) in self.priorities.iter_mut().zip(counts) {
            tenants.has_more = count >= SURVEY_KEYS;
        }
        let is_affordable = took < QUICK_SURVEY && !self.is_window_full;
        self.survey_at =
            now + if is_affordable { Duration::ZERO } else { (took * 20).min(LONGEST_SURVEY_GAP).max(took) };
    }

    /// Notes that this ready key has an intent of this rank.
    fn expect(&mut self, key: String, rank: i64) {
        let source =
            self.priorities[priority_of(&key)].keys.entry(key).or_insert(Source { floor: rank, is_drained: true });
        source.floor = if source.is_drained { rank } else { rank.min(source.floor) };
        source.is_drained = false;
    }

    fn sources(&mut self) -> impl Iterator<Item = &mut Source> {
        self.priorities.iter_mut().flat_map(|tenants| tenants.keys.values_mut())
    }

    /// Enough that no worker waits for the relay, and little enough that what comes later can soon pass.
    fn window(&self) -> usize {
        let Capacity { slots, rate, .. } = self.capacity;
        let for_slots = if slots == 0 { WINDOW_WITHOUT_WORKERS } else { slots * 2 };
        let for_rate = rate.map_or(usize::MAX, |rate| (WINDOW_TIME * 2).div_duration_f64(rate.interval()) as usize);
        let taken: usize = self.taken.iter().map(|(_, count)| count).sum();
        for_slots.min(for_rate).max(taken).clamp(4, LARGEST_WINDOW)
    }

    /// Waiting for a quarter of the window keeps batches large under load.
    fn room(&self) -> usize {
        let window = self.window();
        Some(window.saturating_sub(self.tickets_out)).filter(|&room| room >= window / 4).unwrap_or(0)
    }

    /// A ticket goes to one worker, so each should get several.
    pub fn ticket_size(&self) -> usize {
        (self.window() / (4 * self.capacity.workers.max(1))).clamp(1, LARGEST_TICKET)
    }

    /// How many parked intents the gates may let out now. They share the room with those that are ready.
    pub fn room_for_parked(&self) -> usize {
        match self.next_priority() {
            _ if !self.is_release_due => 0,
            Some(_) => self.room().div_ceil(2),
            None => self.room(),
        }
    }

    fn next_priority(&self) -> Option<usize> {
        self.priorities.iter().position(|tenants| tenants.has_more || tenants.keys.values().any(|key| !key.is_drained))
    }

    /// The ready intents to issue tickets for: equal shares for the next tenants of the first priority that has any.
    pub fn next_picks(&self) -> Vec<Pick> {
        let Some(priority) = self.next_priority() else { return Vec::new() };
        let window = self.window();
        // What is more urgent than the tickets that are out need not wait for room.
        let may_pass = priority < self.last_priority && self.tickets_out < 2 * window;
        let room = if may_pass { self.room().max(window / 4) } else { self.room() };

        let Tenants { keys, served, .. } = &self.priorities[priority];
        let in_turn = keys.iter().filter(|(key, _)| *key > served).chain(keys.iter().filter(|(key, _)| *key <= served));
        let sources: Vec<_> = in_turn.filter(|(_, source)| !source.is_drained).take(room).collect();
        let share = room / sources.len().max(1);
        sources.into_iter().map(|(key, source)| Pick { key: key.clone(), floor: source.floor, share }).collect()
    }

    /// Takes in what the picks gave, parked ones included.
    pub fn picked(&mut self, picks: &[Pick], picked: &[Picked], now: Instant) {
        let had_room = self.room() > 0;
        let first = picks.first().filter(|first| first.key.starts_with("ready/"));
        let first_of_all = first.filter(|first| self.priorities[priority_of(&first.key)].are_all_among(picks));
        for (pick, &Picked { count, last_rank }) in picks.iter().zip(picked) {
            self.tickets_out += count;
            if count > 0 {
                self.worked_at = now;
            }
            if !pick.key.starts_with("ready/") {
                continue;
            }
            let priority = priority_of(&pick.key);
            let tenants = &mut self.priorities[priority];
            let is_drained = count < pick.share;
            if tenants.has_more || is_drained && tenants.keys.len() > DRAINED_KEYS {
                tenants.keys.remove(&pick.key);
            } else {
                let floor = last_rank.map_or(pick.floor, |rank| if is_drained { rank - COMMIT_LAG } else { rank });
                tenants.keys.insert(pick.key.clone(), Source { floor, is_drained });
            }
            if count > 0 || tenants.has_more {
                tenants.served.clone_from(&pick.key);
            }
            if count > 0 && had_room {
                self.last_priority = priority;
            }
        }
        // The last in line is the likeliest to be given back and lose its turn, so the tenants take turns at that too.
        if let Some(first) = first_of_all {
            self.priorities[priority_of(&first.key)].served.clone_from(&first.key);
        }
    }

    /// Takes in where the intents whose wait has just ended now stand.
    pub fn woken(&mut self, places: impl Iterator<Item = (WaitKey, i64)>, now: Instant) {
        for (key, rank) in places {
            self.worked_at = now;
            if matches!(key, WaitKey::Ready { .. }) {
                self.expect(key.to_string(), rank);
            }
        }
    }

    /// Notes work that issued no ticket. More of it may be waiting, so the next poll comes soon.
    pub fn worked(&mut self, now: Instant) {
        self.worked_at = now;
    }

    /// Ends a poll, and says how soon the next is due.
    pub fn rest(&mut self, now: Instant) -> Duration {
        self.is_window_full = self.room() == 0;
        if !self.is_window_full && self.next_priority().is_some() {
            return BUSY_POLL;
        }
        let least = if self.is_window_full { FULL_POLL } else { BUSY_POLL };
        let most = if self.is_thrifty { THRIFTY_POLL } else { IDLE_POLL };
        let rest = (now.duration_since(self.worked_at) / 8).clamp(least, most);
        let until_release = self.release_at.filter(|_| !self.is_window_full).map(|at| at.duration_since(now));
        until_release.map_or(rest, |wait| wait.clamp(least, rest))
    }
}

impl Tenants {
    fn are_all_among(&self, picks: &[Pick]) -> bool {
        !self.has_more && self.keys.values().filter(|source| !source.is_drained).count() == picks.len()
    }

    fn forget(&mut self) {
        self.keys.clear();
        self.has_more = false;
    }

    /// A survey names the keys that have intents. The floors of a few others are worth keeping for their next.
    fn keep_a_few_floors(&mut self) {
        if self.keys.len() > DRAINED_KEYS {
            self.keys.clear();
        }
        self.keys.values_mut().for_each(|source| source.is_drained = true);
    }
}

/// A ready key is spelt `ready/PRIORITY/TENANT`.
fn priority_of(key: &str) -> usize {
    key.chars().nth("ready/".len()).and_then(|digit| digit.to_digit(10)).map_or(PRIORITIES - 1, |digit| digit as usize)
}
