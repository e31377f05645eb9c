//! Connections to both servers are replaced without a restart.

use std::time::Duration;

use crate::support::*;

/// A silent connection is replaced within a minute. The rest is for the work that follows.
const SILENCE_LIMIT: Duration = Duration::from_secs(90);

fn proxied(lab: &Lab, server: &str) -> Proxy {
    let proxy = Proxy::to(if server == "database" { &lab.database_url } else { &lab.broker_url });
    lab.set(&format!("{server}.url"), &proxy.url);
    proxy
}

fn survives_being_cut_off_from(server: &str) {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    let proxy = proxied(&lab, server);
    lab.route("orders", &provider.url, "concurrency = 8");
    let processes = [lab.start("relay"), lab.start("worker")];
    lab.send_many("orders", 100);
    provider.wait_for(8);

    proxy.cut_off();
    gate.open();
    let before = proxy.connections();
    until("tries to reconnect", || proxy.connections() >= before + 4);
    for process in &processes {
        assert_eq!(process.get("/healthz").0, 200);
    }
    proxy.restore();
    lab.reach([("acknowledged", 100)]);

    proxy.cut();
    lab.send_many("orders", 100);
    lab.reach([("acknowledged", 200)]);
    provider.assert_each_once(200);
}

#[test]
fn a_database_outage_leaves_no_doubt() {
    survives_being_cut_off_from("database");
}

#[test]
fn a_broker_outage_leaves_no_doubt() {
    survives_being_cut_off_from("broker");
}

fn replaces_silent_connections_to(server: &str) {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    let proxy = proxied(&lab, server);
    lab.route("orders", &provider.url, "");
    lab.start("relay");
    lab.start("worker");
    lab.send_many("orders", 200);
    lab.drain();

    proxy.silence();
    lab.send_many("orders", 10);
    watch("delivery to resume", SILENCE_LIMIT, || lab.states(), |states| *states == [("acknowledged", 210)]);
    provider.assert_each_once(210);
}

#[test]
fn a_silent_database_connection_is_replaced() {
    replaces_silent_connections_to("database");
}

#[test]
fn a_silent_broker_connection_is_replaced() {
    replaces_silent_connections_to("broker");
}

#[test]
fn a_lost_answer_to_the_write_of_a_result_repeats_only_the_write() {
    let lab = Lab::new();
    let provider = Provider::new(|_| Reply::ok().body(r#"{"id": "receipt-on-the-wire"}"#));
    let proxy = proxied(&lab, "database");
    lab.route("orders", &provider.url, "");
    let process = lab.start("run");
    proxy.lose_reply_to("receipt-on-the-wire");
    let sent = lab.send("orders", "x");
    lab.wait(&sent, "acknowledged");

    process.terminate();
    assert!(process.wait_for_exit().success());
    assert!(proxy.has_lost_reply());
    assert_eq!(lab.history(&sent), ["pending", "attempted", "acknowledged"]);
    provider.assert_each_once(1);
}

#[test]
fn a_process_started_before_the_broker_says_so_waits_and_then_delivers() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    let proxy = proxied(&lab, "broker");
    lab.route("orders", &provider.url, "");
    proxy.cut_off();
    let process = lab.spawn("run");
    let sent = lab.send("orders", "x");
    until("a second try", || proxy.connections() >= 4);
    assert_mentions(&process.log(), "broker");

    proxy.restore();
    lab.wait(&sent, "acknowledged");
}

#[test]
fn a_command_names_the_database_that_it_cannot_reach() {
    let (lab, nobody) = (Lab::unmigrated(), Port::reserve());
    lab.set("database.url", format!("postgres://app@{}/app", nobody.address()));
    let complaint = lab.cli_fails(1, "status");
    assert_mentions(&complaint, &nobody.address().to_string());
    assert_mentions(&complaint, "refused");
}
