//! Workers that are killed, stopped, frozen or late, and a database that crashes.

use crate::support::*;

#[test]
fn a_killed_worker_leaves_only_its_requests_in_doubt_and_they_are_not_sent_again() {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.route("orders", &provider.url, "concurrency = 5\ntimeout = '5s'");
    lab.start("relay");
    let worker = lab.start("worker");
    lab.send_many("orders", 60);
    provider.wait_for(5);
    worker.kill();

    gate.open();
    lab.start("worker");
    assert_eq!(lab.drain(), [("acknowledged", 55), ("unresolved", 5)]);
    let reasons = lab.column::<String>("select reason from sendproof.intents where state = 'unresolved'", &[]);
    assert_eq!(reasons, ["worker_lost"; 5]);
    provider.assert_each_once(60);
}

#[test]
fn sigterm_waits_for_requests_in_flight_and_leaves_no_doubt() {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.route("orders", &provider.url, "concurrency = 10");
    lab.start("relay");
    let worker = lab.start("worker");
    lab.send_many("orders", 100);
    provider.wait_for(10);

    worker.terminate();
    lab.start("worker");
    assert!(worker.is_running(), "it left with requests in flight");
    gate.open();
    assert!(worker.wait_for_exit().success());
    assert_eq!(lab.drain(), [("acknowledged", 100)]);
    provider.assert_each_once(100);
}

#[test]
fn a_frozen_worker_does_not_overwrite_what_an_operator_settled_meanwhile() {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::Silence));
    lab.route("orders", &provider.url, "timeout = '3s'");
    lab.start("relay");
    let worker = lab.start("worker");
    let sent = lab.send("orders", "x");
    provider.wait_for(1);
    worker.freeze();
    lab.wait(&sent, "unresolved");
    lab.cli(&format!("resolve {} --as confirmed --evidence seen", sent.id));

    worker.thaw();
    worker.terminate();
    assert!(worker.wait_for_exit().success());
    assert_eq!(lab.intent(&sent).state, "confirmed");
    provider.assert_each_once(1);
}

#[test]
fn results_that_arrive_as_their_leases_end_are_never_reverted() {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.route("orders", &provider.url, "concurrency = 1000\ntimeout = '20s'");
    lab.start("relay");
    lab.start("relay");
    let (_worker, proxy) = worker_behind_proxy(&lab);
    lab.send_many("orders", 1000);
    provider.wait_for(1000);
    proxy.stall();
    gate.open();

    // The results are let through while the two relays are turning the lapsed attempts to doubt.
    until("the first lease to end", || lab.states().of("unresolved") > 0);
    proxy.restore();
    lab.reach([("acknowledged", 1000)]);
    let reverted = "select count(*) from sendproof.transitions accepted join sendproof.transitions later using (intent_id)
                    where accepted.state = 'acknowledged' and later.seq > accepted.seq and later.state <> 'acknowledged'";
    assert_eq!(lab.value::<i64>(reverted, &[]), 0);
    provider.assert_each_once(1000);
}

#[test]
fn the_late_refusal_of_an_old_attempt_does_not_settle_a_newer_one() {
    let (lab, gate) = (Lab::new(), Gate::default());
    let held = gate.clone();
    let provider =
        Provider::new(move |request| if request.nth == 1 { Reply::status(429).behind(&held) } else { Reply::Reset });
    lab.route("orders", &provider.url, "timeout = '5s'");
    lab.start("relay");
    let (late, proxy) = worker_behind_proxy(&lab);
    let sent = lab.send("orders", "x");
    provider.wait_for(1);
    proxy.stall();
    gate.open();
    lab.wait(&sent, "unresolved");

    lab.start("worker");
    lab.cli(&format!("resolve {} --as not-accepted --evidence absent", sent.id));
    assert_eq!(lab.wait(&sent, "unresolved").attempts, 2);
    proxy.restore();
    late.terminate();
    assert!(late.wait_for_exit().success());
    assert_eq!((&*lab.intent(&sent).state, provider.count()), ("unresolved", 2));
}

#[test]
fn a_database_crash_forgets_no_attempt_even_where_commits_are_asynchronous_by_default() {
    let postgres = Server::postgres();
    postgres.configure("synchronous_commit = off\nwal_writer_delay = 10s");
    postgres.start();
    let (lab, (provider, gate)) = (Lab::unmigrated_on(postgres.url.clone()), Provider::gated());
    lab.cli("migrate");
    lab.route("orders", &provider.url, "concurrency = 10");
    lab.execute("set synchronous_commit = on");
    lab.send_many("orders", 30);
    lab.start("run");
    provider.wait_for(10);

    postgres.crash();
    postgres.start();
    let database = lab.connect();
    assert_eq!(database.states().of("attempted"), 10);
    gate.open();
    database.reach([("acknowledged", 30)]);
    provider.assert_each_once(30);
}
