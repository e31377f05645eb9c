//! The route matrix, required evidence, unknown routes and pauses.

use crate::support::*;

#[test]
fn the_first_matching_rule_decides_and_a_release_checks_again() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    let rules = r#"{ sender = "agent-*", destination = "vault", approval = true }, { sender = "agent-*" }"#;
    lab.route("chat", &provider.url, &format!("require = ['key', 'sender']\nallow = [{rules}]"));
    let first = lab.start("run");
    let send = |payload, arguments| lab.send_with("chat", payload, arguments);
    let allowed = send("allowed", "key => '1', sender => 'agent-7', destination => 'room'");
    let guest = send("guest", "key => '2', sender => 'guest'");
    let held = [
        (&guest, "not_allowed"),
        (&send("vault", "key => '3', sender => 'agent-7', destination => 'vault'"), "approval_required"),
        (&send("keyless", "sender => 'agent-7'"), "missing_evidence"),
        (&send("nameless", "key => '4', sender => ''"), "missing_evidence"),
    ];
    lab.wait(&allowed, "acknowledged");
    for (sent, reason) in held {
        assert_eq!(lab.wait(sent, "held").outcome(), ("held", reason));
    }
    let version = lab.cli_json("config check")["routes"][0]["version"].clone();
    for sent in [&allowed, &guest] {
        assert_eq!(lab.cli_json(&format!("show {}", sent.id))["history"][1]["route_version"], version);
    }

    lab.cli(&format!("release {}", guest.id));
    until("a second check", || lab.history(&guest) == ["pending", "held", "pending", "held"]);
    first.kill();
    lab.route("chat", &provider.url, "allow = [{ sender = 'guest' }]");
    lab.start("run");
    lab.cli("release --reason not-allowed --expect 1");
    lab.wait(&guest, "acknowledged");
    assert_eq!(provider.bodies(), ["allowed", "guest"]);
}

#[test]
fn an_unknown_route_is_held_and_moves_on_once_a_process_has_it() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("old", &provider.url, "");
    lab.start("run");
    let sent = lab.send("new", "x");
    assert_eq!(lab.wait(&sent, "held").outcome(), ("held", "unknown_route"));
    assert_eq!(lab.cli_json(&format!("explain {}", sent.id))["stopped_at"], "route");
    lab.route("new", &provider.url, "");
    lab.start("worker");
    lab.wait(&sent, "acknowledged");
    assert_eq!(lab.history(&sent), ["pending", "held", "pending", "attempted", "acknowledged"]);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn no_attempt_is_claimed_once_pause_has_returned() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "concurrency = 4");
    lab.route("other", &provider.url, "");
    let fleet = [lab.start("run"), lab.start("worker"), lab.start("worker")];
    lab.send_many("orders", 2500);
    provider.wait_for(50);
    lab.cli("route pause orders");
    let attempts = || lab.value::<i64>("select sum(attempts) from sendproof.intents where route = 'orders'", &[]);
    let at_the_pause = attempts();
    assert!(at_the_pause < 2500, "the pause came too late to show anything");
    until("the tickets to be given up", || lab.states().of("queued") + lab.states().of("attempted") == 0);

    fleet.iter().for_each(Process::kill);
    let relay = lab.start("run");
    lab.wait(&lab.send("other", "x"), "acknowledged");
    relay.wait_for_metric("sendproof_route_paused", &[("route", "orders")], 1.0);
    assert_mentions(&lab.cli(&format!("explain {}", lab.send("orders", "last").id)), "sendproof route resume orders");
    assert_eq!(attempts(), at_the_pause);

    assert_mentions(&lab.cli_fails(1, "route pause odrers"), "odrers");
    lab.cli("route resume orders");
    lab.reach([("acknowledged", 2502)]);
    provider.assert_each_once(2502);
}
