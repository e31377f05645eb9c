//! From a host's commit to the provider.

use std::sync::mpsc;

use crate::support::*;

#[test]
fn a_commit_is_sent_once_however_late_and_a_rollback_never() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.start("run");
    let (slow, undecided) = (lab.connect(), lab.connect());
    slow.execute("begin");
    undecided.execute("begin");
    let overtaken = slow.send("orders", "overtaken");
    undecided.send("orders", "rolled back");
    lab.wait(&lab.send("orders", "first"), "acknowledged");

    undecided.execute("rollback");
    slow.execute("commit");
    assert_eq!(lab.drain(), [("acknowledged", 2)]);
    assert_eq!(provider.bodies(), ["first", "overtaken"]);
    assert_eq!(lab.history(&overtaken), ["pending", "attempted", "acknowledged"]);
}

#[test]
fn a_request_finds_its_attempt_already_committed() {
    let lab = Lab::new();
    let (observer, (report, seen)) = (lab.connect(), mpsc::channel());
    let provider = Provider::new(move |request| {
        let sql = "select state || ' ' || attempts from sendproof.intents where id::text = $1";
        report.send(observer.value::<String>(sql, &[&request.id()])).unwrap();
        Reply::ok()
    });
    lab.route("orders", &provider.url, "");
    lab.start("run");
    lab.send_many("orders", 50);
    assert_eq!(lab.drain(), [("acknowledged", 50)]);
    assert_eq!(seen.try_iter().collect::<Vec<_>>(), ["attempted 1"; 50]);
}

#[test]
fn a_fleet_sends_each_intent_of_a_backlog_once() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.route("mail", &provider.url, "");
    for role in ["relay", "relay", "worker", "worker", "run"] {
        lab.start(role);
    }
    lab.send_many("orders", 1500);
    lab.send_many("mail", 500);
    assert_eq!(lab.drain(), [("acknowledged", 2000)]);
    provider.assert_each_once(2000);
}

#[test]
fn one_process_delivers_without_a_broker_and_keeps_nothing_only_in_memory() {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.unset("broker");
    lab.route("orders", &provider.url, "concurrency = 4");
    lab.send_many("orders", 200);
    let first = lab.start("run");
    provider.wait_for(4);
    first.terminate();
    gate.open();
    assert!(first.wait_for_exit().success());

    lab.start("run");
    assert_eq!(lab.drain(), [("acknowledged", 200)]);
    provider.assert_each_once(200);
}

#[test]
fn an_intent_waits_for_not_before() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.start("run");
    lab.send_with("orders", "tomorrow", "not_before => now() + '1 day'");
    let soon = lab.send_with("orders", "soon", "not_before => now() + '2 seconds'");
    lab.wait(&soon, "acknowledged");

    let waited = "select t.at >= i.created_at + '1.9 seconds' from sendproof.intents i
                  join sendproof.transitions t on t.intent_id = i.id and t.state = 'attempted'";
    assert!(lab.value::<bool>(waited, &[]));
    assert_eq!(lab.states(), [("acknowledged", 1), ("pending", 1)]);
    assert_eq!(provider.bodies(), ["soon"]);
}

#[test]
fn an_intent_that_expires_while_workers_are_down_is_cancelled_and_never_sent() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.start("relay");
    let stale = lab.send_with("orders", "stale", "expires_at => now() + '1 second'");
    lab.send_with("orders", "fresh", "expires_at => now() + '1 day'");
    assert_eq!(lab.wait(&stale, "cancelled").outcome(), ("cancelled", "expired"));

    lab.start("worker");
    assert_eq!(lab.drain(), [("acknowledged", 1), ("cancelled", 1)]);
    assert_eq!(provider.bodies(), ["fresh"]);
}

#[test]
fn a_worker_does_not_send_what_expired_after_it_was_queued() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let relay = lab.start("relay");
    let stale = lab.send_with("orders", "stale", "expires_at => now() + '3 seconds'");
    let fresh = lab.send("orders", "fresh");
    // An intent is `queued` before its ticket is published, so only the broker can tell that there is one.
    let (broker, queue, mut tickets) = (lab.broker(), lab.queue("orders"), Vec::new());
    until("a ticket", || {
        tickets.extend(broker.take(&queue));
        tickets.iter().any(|ticket| ticket.windows(16).any(|id| id == fresh.id.as_bytes()))
    });
    relay.terminate();
    relay.wait_for_exit();
    tickets.iter().for_each(|ticket| broker.publish(&queue, ticket));
    let expired = "select now() > created_at + '3.1 seconds' from sendproof.intents where id = $1";
    until("the expiry", || lab.value(expired, &[&stale.id]));

    lab.start("worker");
    lab.wait(&fresh, "acknowledged");
    lab.start("relay");
    assert_eq!(lab.drain(), [("acknowledged", 1), ("cancelled", 1)]);
    assert_eq!(provider.bodies(), ["fresh"]);
}

#[test]
fn a_route_that_hangs_uses_only_its_concurrency_and_delays_no_other() {
    let (lab, (slow, gate), quick) = (Lab::new(), Provider::gated(), Provider::accepting());
    lab.route("slow", &slow.url, "concurrency = 3\ntimeout = '2m'");
    lab.route("quick", &quick.url, "");
    lab.start("run");
    lab.send_many("slow", 300);
    slow.wait_for(3);

    lab.wait(&lab.send("quick", "x"), "acknowledged");
    assert_eq!((slow.count(), lab.states().of("attempted")), (3, 3));
    gate.open();
    assert_eq!(lab.drain(), [("acknowledged", 301)]);
}

#[test]
fn metrics_count_verdicts_and_open_intents() {
    let lab = Lab::new();
    let provider = Provider::new(|request| Reply::status(request.text().parse().unwrap()));
    lab.route("orders", &provider.url, "");
    let process = lab.start("run");
    let in_state = |state| [("route", "orders"), ("state", state)];
    process.wait_for_metric("sendproof_intents", &in_state("unresolved"), 0.0);
    for status in ["200", "200", "400", "500"] {
        lab.send("orders", status);
    }

    for (verdict, count) in [("acknowledged", 2.0), ("not_accepted", 1.0), ("unknown", 1.0)] {
        process.wait_for_metric("sendproof_attempts_total", &[("route", "orders"), ("verdict", verdict)], count);
    }
    process.wait_for_metric("sendproof_transitions_total", &in_state("failed"), 1.0);
    process.wait_for_metric("sendproof_intents", &in_state("unresolved"), 1.0);
    until("an age", || process.metric("sendproof_oldest_intent_age_seconds", &in_state("unresolved")) > Some(0.0));
    assert_eq!(process.get("/healthz").0, 200);

    lab.send("made-up-route", "x");
    let unknown = |state| process.metric("sendproof_intents", &[("route", "_unknown"), ("state", state)]);
    until("the unknown route to be counted", || unknown("pending") == Some(1.0) || unknown("held") == Some(1.0));
    assert_hides(&process.get("/metrics").1, "made-up-route");
}
