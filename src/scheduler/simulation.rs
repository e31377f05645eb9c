//! Drives the whole scheduler over a table in memory, in simulated time.
//!
//! A failure names its seed. `SIMULATION_SEEDS=7..8` runs that one again, and a longer range searches further.

mod fleet;
mod table;
mod worker;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use fleet::Fleet;
use table::{Row, Table};
use uuid::Uuid;
use worker::Worker;

use super::*;
use crate::decision::tests::{ACCEPTED, UNKNOWN, at, rules, stored};
use crate::decision::{AttemptResult, Breaker, Changes, Event, Flow, Proof, Rate, Rules, Terms, Verdict, decide};

const TICK: Duration = Duration::from_millis(10);
const SECOND: Duration = Duration::from_secs(1);

const HEALTHY: [&str; 4] = ["a", "b", "c", "d"];
/// These refuse every connection. There are enough to open the route's breaker.
const DEAD: [&str; 4] = ["dead 1", "dead 2", "dead 3", "dead 4"];
/// Never answers.
const HANGING: &str = "hanging";

/// The database's clock and a process's own, which move together.
#[derive(Clone, Copy)]
struct Clock {
    now: Time,
    instant: Instant,
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SIMULATION_SEEDS") else { return usual };
    let (from, to) = text.split_once("..").expect("SIMULATION_SEEDS is a range such as 0..100");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn everything_for_healthy_destinations_is_sent_once_without_stalling_and_within_the_rates() {
    for seed in seeds(0..64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let flow = Flow {
            rate: (seed & 1 > 0).then(|| Rate::per_second(random.u32(20..100))),
            destination_rate: (seed & 2 > 0).then(|| Rate::per_second(random.u32(5..30))),
            breaker: (seed & 4 > 0).then_some(Breaker { after: 3, cooldown: SECOND }),
            ..Flow::default()
        };
        let (mut fleet, mut healthy) = (Fleet::new(seed, flow), Vec::new());
        fleet.ticket_faults = if seed & 8 > 0 { 5 } else { 0 };
        let dead = if seed & 16 > 0 { &DEAD[..] } else { &DEAD[..1] };
        for _ in 0..12 {
            let destination = random.choice([&HEALTHY[..], dead, &[HANGING]].concat()).unwrap();
            let (priority, tenant) = (random.u8(4..7), random.choice(["", "x", "y"]).unwrap());
            let delay = if random.u8(..4) == 0 { SECOND } else { Duration::ZERO };
            for _ in 0..random.usize(1..30) {
                let id = fleet.send(destination, priority, tenant, delay);
                healthy.extend(HEALTHY.contains(&destination).then_some(id));
            }
            fleet.table.is_paused = random.u8(..6) == 0;
            fleet.run_for(TICK * random.u32(..60));
        }
        fleet.table.is_paused = false;
        fleet.deliver(&healthy, SECOND * 90);
        fleet.check_rates();
    }
}

fn route_rate() -> Flow {
    Flow { rate: Some(Rate::per_second(20)), ..Flow::default() }
}

fn destination_rate() -> Flow {
    Flow { destination_rate: Some(Rate::per_second(5)), ..Flow::default() }
}

/// A fleet that is a moment into a large backlog of one tenant at priority 5.
fn busy_fleet(seed: u64, flow: Flow) -> Fleet {
    let mut fleet = Fleet::new(seed, flow);
    for destination in HEALTHY.into_iter().cycle().take(if flow.is_metered() { 300 } else { 2500 }) {
        fleet.send(destination, 5, "large", Duration::ZERO);
    }
    fleet.run_for(SECOND / 10);
    fleet
}

/// These must be delivered soon, and before most of what was left of the backlog.
fn check_they_pass_the_backlog(mut fleet: Fleet, ids: &[Uuid], seed: u64) {
    let (before, all) = (fleet.starts.len(), fleet.table.rows.len());
    fleet.deliver(ids, SECOND * 2);
    let (meanwhile, left) = (fleet.starts.len() - before, all - before);
    assert!(meanwhile < left / 2, "seed {seed}: {meanwhile} of the {left} that were left went first");
    fleet.check_rates();
}

#[test]
fn an_urgent_intent_passes_a_backlog_even_where_it_waits_for_a_rate() {
    for seed in seeds(0..9) {
        let mut fleet = busy_fleet(seed, [Flow::default(), route_rate(), destination_rate()][seed as usize % 3]);
        let urgent = HEALTHY.map(|destination| fleet.send(destination, 0, "large", Duration::ZERO));
        check_they_pass_the_backlog(fleet, &urgent, seed);
    }
}

fn check_small_tenants_pass(seed: u64, flow: Flow) {
    let mut fleet = busy_fleet(seed, flow);
    // Their names sort on both sides of the large one's.
    let small = ["", "early", "small"].map(|tenant| fleet.send(HEALTHY[0], 5, tenant, Duration::ZERO));
    check_they_pass_the_backlog(fleet, &small, seed);
}

#[test]
fn small_tenants_do_not_wait_for_a_large_ones_backlog() {
    for seed in seeds(0..4) {
        check_small_tenants_pass(seed, Flow::default());
        check_small_tenants_pass(seed, route_rate());
    }
}

/// How many intents of each of three tenants start. Three seconds and the first burst make about 175.
fn shares_of_a_rate(seed: u64) -> [usize; 3] {
    let mut fleet = Fleet::new(seed, Flow { rate: Some(Rate::per_second(50)), ..Flow::default() });
    let backlogs = [("x", 300), ("y", 100), ("z", 100)].map(|(tenant, count)| {
        HEALTHY.into_iter().cycle().take(count).map(|to| fleet.send(to, 5, tenant, Duration::ZERO)).collect::<Vec<_>>()
    });
    fleet.run_for(SECOND * 3);
    backlogs.map(|ids| fleet.starts.iter().filter(|(_, id)| ids.contains(id)).count())
}

#[test]
fn tenants_with_backlogs_get_equal_shares_of_a_rate() {
    for seed in seeds(0..6) {
        let shares = shares_of_a_rate(seed);
        assert!(shares.iter().all(|share| (50..=66).contains(share)), "seed {seed}: {shares:?}");
    }
}

#[test]
fn a_tenants_name_does_not_decide_its_share() {
    let runs: Vec<_> = (0..40).map(shares_of_a_rate).collect();
    let means = [0, 1, 2].map(|tenant| runs.iter().map(|shares| shares[tenant]).sum::<usize>() / runs.len());
    assert!(means.iter().all(|mean| (56..=60).contains(mean)), "{means:?}");
}
