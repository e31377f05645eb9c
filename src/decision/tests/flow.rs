//! Gates, against a clock that the test moves.

use std::collections::BTreeMap;

use super::*;
use crate::decision::flow::{Breaker, Flow, Gates, Wait};

const ID: uuid::Uuid = uuid::Uuid::nil();

fn gates(flow: Flow) -> Gates {
    Gates {
        flow,
        timeout: Duration::from_secs(30),
        now: at(0),
        gates: BTreeMap::new(),
        unresolved: 0,
        recovered: false,
    }
}

fn starts(gates: &mut Gates, destination: &str) -> bool {
    gates.admit(&stored(), Some(destination)).map(|()| gates.claimed(ID, Some(destination))).is_ok()
}

#[test]
fn a_rate_is_kept_and_nearly_reached_however_the_claims_fall() {
    for (seed, text) in (0..).zip(["1/s", "3/s", "30/s", "100/m", "2000/s"]) {
        let (rate, mut random) = (Rate::try_from(text.to_owned()).unwrap(), fastrand::Rng::with_seed(seed));
        let (mut gates, mut times) = (gates(Flow { rate: Some(rate), ..Flow::default() }), Vec::new());
        while gates.now < at(60) {
            while starts(&mut gates, "a") {
                times.push(gates.now);
            }
            gates.now += Duration::from_millis(random.u64(..40));
        }
        let each_second = 1.0 / rate.interval().as_secs_f64();
        let busiest =
            (0..times.len()).map(|n| times[n..].partition_point(|&time| time < times[n] + Duration::from_secs(2)));
        assert!(busiest.max().unwrap() as f64 <= each_second * 3.0, "{text}");
        assert!(times.len() as f64 >= each_second * 57.0, "{text}: {}", times.len());
    }
}

#[test]
fn probes_go_one_at_a_time_at_growing_intervals_until_one_is_answered() {
    let mut gates =
        gates(Flow { breaker: Some(Breaker { after: 2, cooldown: Duration::from_secs(1) }), ..Flow::default() });
    for verdict in [UNKNOWN, REJECTED, DEFERRED] {
        gates.learn(ID, Some("a"), &verdict);
        assert!(starts(&mut gates, "a"), "a rejection ends a run of failures");
    }
    gates.learn(ID, Some("a"), &UNKNOWN);
    let mut probes = Vec::new();
    for second in 0..128 {
        gates.now = at(second);
        if starts(&mut gates, "a") {
            probes.push(second);
            assert!(!starts(&mut gates, "a"));
            gates.learn(ID, Some("a"), &UNKNOWN);
        }
        assert!(starts(&mut gates, "b"));
    }
    assert_eq!(probes, [1, 3, 7, 15, 31, 63, 95, 127]);
    gates.learn(ID, Some("a"), &ACCEPTED);
    assert!(starts(&mut gates, "a") && starts(&mut gates, "a"));
}

#[test]
fn the_routes_probe_prefers_a_destination_that_has_not_failed() {
    let mut gates = gates(Flow { breaker: Some(Breaker::default()), ..Flow::default() });
    (0..10).for_each(|n| gates.learn(ID, Some(&n.to_string()), &UNKNOWN));
    assert_eq!(gates.admit(&stored(), Some("new")), Err(Wait::Route(at(10))));
    gates.now = at(10);
    assert!(!starts(&mut gates, "0") && starts(&mut gates, "new") && !starts(&mut gates, "newer"));
    gates.learn(ID, Some("new"), &ACCEPTED);
    assert!(gates.recovered && starts(&mut gates, "0"));
}
