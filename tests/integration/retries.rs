//! Retries follow proof, keep the id and the bytes, and end.

use std::time::Duration;

use crate::support::*;

fn attempt_numbers(provider: &Provider, sent: &Sent) -> Vec<String> {
    provider.requests_for(sent).iter().map(|request| request.header("sendproof-attempt")).collect()
}

#[test]
fn retries_end_at_the_lower_of_the_routes_bound_and_the_hosts() {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::status(503)));
    lab.route("orders", &provider.url, "max_attempts = 3\nstatuses = { retry = [503] }");
    lab.start("run");
    for (arguments, attempts) in [("", 3), ("max_attempts => 1", 1), ("max_attempts => 9", 3)] {
        let sent = lab.send_with("orders", "same bytes", arguments);
        assert_eq!(lab.wait(&sent, "failed").outcome(), ("failed", "attempts_exhausted"));
        assert_eq!(attempt_numbers(&provider, &sent), ["1", "2", "3"][..attempts]);
    }
    assert_eq!(provider.bodies(), ["same bytes"; 7]);
}

#[test]
fn reopening_keeps_the_id_and_history_and_gives_a_fresh_budget() {
    let lab = Lab::new();
    let provider = Provider::new(|request| Reply::status(if request.nth < 6 { 429 } else { 200 }));
    lab.route("orders", &provider.url, "max_attempts = 2");
    lab.start("run");
    let sent = lab.send_with("orders", "x", "key => 'k', max_attempts => 1");
    lab.wait(&sent, "failed");
    let repeat = lab.send_with("orders", "x", "key => 'k'");
    assert_eq!((&*repeat.result, &*repeat.state), ("already_stored", "failed"));

    let reopened = lab.send_with("orders", "x", "key => 'k', reopen_failed => true");
    assert_eq!((reopened.id, &*reopened.result), (sent.id, "reopened"));
    assert_eq!(lab.wait(&sent, "failed").attempts, 3);
    lab.cli(&format!("retry {}", sent.id));
    assert_eq!(lab.wait(&sent, "failed").attempts, 5);
    lab.cli(&format!("retry {}", sent.id));
    lab.wait(&sent, "acknowledged");

    lab.cli_fails(1, &format!("retry {}", sent.id));
    assert_eq!(lab.send_with("orders", "x", "key => 'k', reopen_failed => true").result, "already_stored");
    assert_eq!(attempt_numbers(&provider, &sent), ["1", "2", "3", "4", "5", "6"]);
    assert_eq!(lab.history(&sent).iter().filter(|state| *state == "failed").count(), 3);
}

#[test]
fn a_closed_port_is_proof_and_the_intent_goes_when_it_opens() {
    let (lab, port) = (Lab::new(), Port::reserve());
    lab.route("orders", &format!("http://{}", port.address()), "max_attempts = 1000");
    lab.start("run");
    let sent = lab.send("orders", "x");
    until("three attempts", || lab.intent(&sent).attempts >= 3);

    let provider = Provider::on(port, |_| Reply::ok());
    lab.wait(&sent, "acknowledged");
    provider.assert_each_once(1);
    assert!(!lab.history(&sent).contains(&"unresolved".into()));
}

#[test]
fn a_retry_comes_no_sooner_than_the_provider_asked() {
    let lab = Lab::new();
    let provider = Provider::new(|request| match request.nth {
        1 => Reply::status(429).header("Retry-After", "2"),
        _ => Reply::ok(),
    });
    lab.route("orders", &provider.url, "");
    lab.start("run");
    lab.wait(&lab.send("orders", "x"), "acknowledged");
    let [first, second] = provider.requests().try_into().unwrap();
    assert!(second.at - first.at >= Duration::from_secs(2));
}

#[test]
fn an_absurd_retry_after_harms_nothing_else() {
    let lab = Lab::new();
    let provider = Provider::new(|request| Reply::status(429).header("Retry-After", &request.text()));
    let healthy = Provider::accepting();
    lab.route("orders", &provider.url, "");
    lab.route("healthy", &healthy.url, "");
    let sent = lab.send("orders", &u64::MAX.to_string());
    lab.start("run");
    provider.wait_for(1);
    lab.wait(&sent, "pending");
    lab.wait(&lab.send("healthy", "x"), "acknowledged");
    assert_eq!(provider.count(), 1);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn backoff_does_not_overflow_in_a_thousand_attempts() {
    let lab = Lab::new();
    let provider = Provider::new(|request| Reply::status(if request.nth <= 1000 { 429 } else { 200 }));
    lab.unset("broker");
    lab.route("orders", &provider.url, "max_attempts = 1001\nbackoff = { initial = '1ms', max = '1ms' }");
    lab.start("run");
    let sent = lab.send("orders", "x");
    for hundreds in 1..=10 {
        provider.wait_for(hundreds * 100);
    }
    assert_eq!(lab.wait(&sent, "acknowledged").attempts, 1001);
    assert_eq!(provider.count(), 1001);
}
