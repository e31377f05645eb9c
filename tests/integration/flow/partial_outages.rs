//! A provider that loses some replies never fails ten times in a row, yet each loss is a doubt for a person.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

/// With this cooldown, a breaker that opens stays open until the test asks for a probe.
const BREAKER: &str = "concurrency = 4\nbreaker = { after = 10, cooldown = '1h' }";

/// Answers 500 to the first request of one intent in `every`, until the flag is set.
fn losing_one_in(every: u32) -> (Provider, Arc<AtomicBool>) {
    let mended = Arc::new(AtomicBool::new(false));
    let is_mended = Arc::clone(&mended);
    let provider = Provider::new(move |request| {
        let is_unlucky = request.nth == 1 && request.text().parse().is_ok_and(|n: u32| n.is_multiple_of(every));
        Reply::status(if is_unlucky && !is_mended.load(Ordering::SeqCst) { 500 } else { 200 })
    });
    (provider, mended)
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_third_in_doubt_opens_the_breaker_and_traffic_returns_after_a_probe() {
    for destination in ["'room'", "n"] {
        let (lab, (provider, mended)) = (Lab::new(), losing_one_in(3));
        chat(&lab, &provider, BREAKER);
        send_to(&lab, destination, 600);
        let (last, relay) = (lab.send_with("chat", "x", "destination => 'last'"), lab.start("run"));
        shows_wait(&lab, &relay, &last, "breaker", "breaker");
        until("the attempts under way", || lab.states().of("attempted") == 0);

        mended.store(true, Ordering::SeqCst);
        lab.cli("route probe chat");
        let states = lab.work_off();
        // Ten open it. With no breaker there would be 200.
        assert!((10..=30).contains(&states.of("unresolved")), "to {destination}: {states:?}");
        provider.assert_each_once(601);
        relay.wait_for_metric("sendproof_breakers_open", &[("route", "chat")], 0.0);
    }
}

#[test]
fn doubt_below_the_share_stops_nothing() {
    let (lab, (provider, _)) = (Lab::new(), losing_one_in(10));
    chat(&lab, &provider, BREAKER);
    send_to(&lab, "n", 300);
    lab.start("run");
    lab.reach([("acknowledged", 270), ("unresolved", 30)]);
}

#[test]
fn a_route_that_settles_its_own_doubts_goes_on() {
    let (lab, (provider, _)) = (Lab::new(), losing_one_in(3));
    chat(&lab, &provider, &format!("{BREAKER}\nreplay_within = '1h'"));
    send_to(&lab, "n", 300);
    lab.start("run");
    lab.reach([("acknowledged", 300)]);
    assert_eq!(provider.count(), 400);
}
