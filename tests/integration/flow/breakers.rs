use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

/// Answers 500, except at `/well`, until the flag is set.
fn ailing() -> (Provider, Arc<AtomicBool>) {
    let mended = Arc::new(AtomicBool::new(false));
    let is_mended = Arc::clone(&mended);
    let status = move |path: &str| if path == "/well" || is_mended.load(Ordering::SeqCst) { 200 } else { 500 };
    (Provider::new(move |request| Reply::status(status(&request.path))), mended)
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_backlog_waits_behind_an_open_breaker_and_spends_no_attempts() {
    // One dead destination, and then many.
    for (destination, is_route_wide) in [("'dead'", false), ("'dead-' || n", true)] {
        let (lab, (provider, mended)) = (Lab::new(), ailing());
        chat(&lab, &provider, "concurrency = 4\nbreaker = { after = 5, cooldown = '500ms' }");
        let fleet = fleet(&lab);
        send_to(&lab, destination, 600);
        let last = lab.send_with("chat", "x", "destination => 'dead'");
        fleet[0].wait_for_metric("sendproof_breakers_open", &[("route", "chat")], 1.0);
        shows_wait(
            &lab,
            &fleet[0],
            &last,
            "breaker",
            if is_route_wide { "the route's breaker" } else { "recipient's breaker" },
        );
        let well = lab.send_with("chat", "x", "destination => 'well'");
        if !is_route_wide {
            lab.wait(&well, "acknowledged");
        }
        provider.wait_for(provider.count() + 1);

        mended.store(true, Ordering::SeqCst);
        let states = lab.drain();
        assert!((5..=30).contains(&states.of("unresolved")), "{states:?}");
        provider.assert_each_once(602);
        fleet[0].wait_for_metric("sendproof_breakers_open", &[("route", "chat")], 0.0);
    }
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn at_the_cap_on_doubt_no_first_attempt_starts_and_replays_still_go() {
    let (lab, (provider, mended)) = (Lab::new(), ailing());
    chat(&lab, &provider, "concurrency = 3\nmax_unresolved = 3");
    let relay = lab.start("run");
    send_to(&lab, "n", 1100);
    let last = lab.send_with("chat", "x", "destination => 'well'");
    shows_wait(&lab, &relay, &last, "max_unresolved", "max_unresolved");
    let in_doubt = lab.states().of("unresolved");
    assert!((3..=5).contains(&in_doubt) && provider.count() == in_doubt, "{in_doubt} of {}", provider.count());

    mended.store(true, Ordering::SeqCst);
    lab.cli("replay --route chat --accept-duplicate-risk");
    lab.work_off();
    lab.reach([("acknowledged", 1101)]);
    assert_eq!(provider.count(), 1101 + in_doubt);
    assert_eq!(provider.requests().iter().filter(|request| request.nth > 1).count(), in_doubt);
}

#[test]
fn an_account_refusal_makes_the_route_wait_until_a_probe_or_a_new_secret() {
    for by_new_secret in [false, true] {
        let (lab, mended) = (Lab::new(), Arc::new(AtomicBool::new(false)));
        let is_mended = Arc::clone(&mended);
        let provider = Provider::new(move |_| Reply::status(if is_mended.load(Ordering::SeqCst) { 200 } else { 403 }));
        chat(&lab, &provider, "concurrency = 4\nstatuses.account = [403]\nbreaker.cooldown = '1h'");
        lab.set("routes.chat.headers.X-Key.file", lab.write("key", "wrong"));
        send_to(&lab, "n", 99);
        let (last, process) = (lab.send_with("chat", "x", "destination => 'last'"), lab.start("run"));
        process.wait_for_metric("sendproof_account_refused", &[("route", "chat")], 1.0);
        shows_wait(&lab, &process, &last, "account", "sendproof route probe chat");
        assert_mentions(&lab.try_cli("doctor").stdout, "refuses the route's credential");
        assert!(provider.count() <= 4 && lab.states().of("failed") == 0, "{} requests", provider.count());

        mended.store(true, Ordering::SeqCst);
        if by_new_secret {
            lab.write("key", "right");
        } else {
            assert_eq!(lab.cli_json("route probe chat")["breakers_open"], 1);
        }
        lab.reach([("acknowledged", 100)]);
        process.wait_for_metric("sendproof_account_refused", &[("route", "chat")], 0.0);
    }
}
