use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::*;

fn arrivals(provider: &Provider, path: &str) -> Vec<Instant> {
    provider.requests().iter().filter(|request| request.path.starts_with(path)).map(|request| request.at).collect()
}

/// The whole run takes no less than the rate allows, less a second's burst, and not much more.
#[track_caller]
fn assert_paced(times: &[Instant], each_second: f64) {
    let (took, due) = ((times[times.len() - 1] - times[0]).as_secs_f64(), times.len() as f64 / each_second);
    assert!((due - 1.0..due * 2.0).contains(&took), "{} requests took {took} s", times.len());
}

#[test]
fn a_routes_rate_holds_across_the_fleet() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    chat(&lab, &provider, "rate = '40/s'");
    let _fleet = fleet(&lab);
    send_to(&lab, "n", 240);
    lab.reach([("acknowledged", 240)]);
    assert_paced(&arrivals(&provider, "/"), 40.0);
}

#[test]
fn each_destination_has_its_own_rate_and_delays_no_other() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    chat(&lab, &provider, "destination_rate = '10/s'");
    let _fleet = fleet(&lab);
    send_to(&lab, "'busy-' || n % 2", 121);
    lab.wait(&lab.send_with("chat", "x", "destination => 'quiet'"), "acknowledged");
    assert!(provider.count() < 80, "it waited behind the others");
    lab.reach([("acknowledged", 122)]);
    ["/busy-0", "/busy-1"].iter().for_each(|path| assert_paced(&arrivals(&provider, path), 10.0));
    provider.assert_each_once(122);
}

#[test]
fn a_chat_kind_keeps_to_one_a_second_by_default() {
    let (lab, provider) =
        (Lab::new(), Provider::new(|_| Reply::ok().body(r#"{"ok": true, "result": {"message_id": 1}}"#)));
    lab.route("chat", "", &format!("kind = 'telegram'\ntoken = '1:a'\napi_url = '{}'", provider.url));
    ["url", "rate", "destination_rate"].iter().for_each(|key| lab.unset(&format!("routes.chat.{key}")));
    lab.start("run");
    send_to(&lab, "7", 5);
    lab.reach([("acknowledged", 5)]);
    let times = arrivals(&provider, "/");
    assert!(times[4] - times[0] > Duration::from_millis(3500));
}

#[test]
fn no_replica_asks_again_during_a_retry_after_and_the_waiting_spend_nothing() {
    let is_first = AtomicBool::new(true);
    let provider = Provider::new(move |_| {
        if is_first.swap(false, Ordering::SeqCst) { Reply::status(429).header("Retry-After", "6") } else { Reply::ok() }
    });
    let lab = Lab::new();
    chat(&lab, &provider, "");
    let fleet = fleet(&lab);
    let first = lab.send_with("chat", "x", "destination => 'room'");
    until("the refusal", || lab.intent(&first).outcome() == ("pending", "not_accepted"));
    send_to(&lab, "'room'", 49);
    let last = lab.send_with("chat", "x", "destination => 'room'");
    lab.wait(&lab.send_with("chat", "x", "destination => 'other'"), "acknowledged");
    shows_wait(&lab, &fleet[0], &last, "retry_after", "Retry-After");
    lab.reach([("acknowledged", 52)]);
    let times = arrivals(&provider, "/room");
    assert_eq!(times.len(), 52);
    assert!(times[1] - times[0] >= Duration::from_secs(6));
    assert!(arrivals(&provider, "/other")[0] < times[1]);
}

#[test]
fn the_retry_after_of_a_503_is_kept_though_the_intent_is_in_doubt() {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::status(503).header("Retry-After", "600")));
    chat(&lab, &provider, "");
    let relay = lab.start("run");
    lab.wait(&lab.send_with("chat", "x", "destination => 'room'"), "unresolved");
    shows_wait(&lab, &relay, &lab.send_with("chat", "y", "destination => 'room'"), "retry_after", "Retry-After");
    assert_eq!(provider.count(), 1);
}

#[test]
fn a_wait_for_either_rate_is_shown() {
    for key in ["rate", "destination_rate"] {
        let (lab, provider) = (Lab::new(), Provider::accepting());
        chat(&lab, &provider, &format!("{key} = '1/h'"));
        let (relay, send) = (lab.start("run"), || lab.send_with("chat", "x", "destination => 'room'"));
        lab.wait(&send(), "acknowledged");
        shows_wait(&lab, &relay, &send(), key, &format!("the route's {key}"));
        assert_eq!(provider.count(), 1);
    }
}
