//! Sending from several databases at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use super::*;

fn one_database_fails_and_the_other_goes_on(has_broker: bool) {
    let ((east, west, link), (held, gate)) = (two_databases(), Provider::gated());
    let provider = Provider::accepting();
    east.route("orders", &provider.url, "");
    east.route("held", &held.url, "concurrency = 4");
    if !has_broker {
        east.unset("broker.url");
    }
    let process = east.start("run");
    for (name, lab, count) in [("east", &east, 2), ("west", &west, 3)] {
        lab.send_many("orders", count);
        let labels = [("database", name), ("route", "orders"), ("verdict", "acknowledged")];
        process.wait_for_metric("sendproof_attempts_total", &labels, count.into());
        assert_eq!(process.metric("sendproof_database_up", &labels[..1]), Some(1.0));
    }
    assert_eq!(process.metric("sendproof_worker_concurrency", &[("route", "held")]), Some(4.0));
    assert_eq!(process.metric("sendproof_worker_concurrency", &[("database", "east")]), None);

    // It freezes while it has every slot of the route, and before it can store a result.
    west.send_many("held", 20);
    held.wait_for(4);
    link.stall();
    gate.open();
    east.send_many("held", 20);
    watch("east's intents", Duration::from_secs(10), || east.states(), |states| *states == [("acknowledged", 22)]);
    held.assert_each_once(24);
    link.restore();
    west.reach([("acknowledged", 23)]);

    link.cut_off();
    let waiting = west.send("orders", "x");
    process.wait_for_metric("sendproof_database_up", &[("database", "west")], 0.0);
    east.wait(&east.send("orders", "x"), "acknowledged");
    process.terminate();
    assert!(process.wait_for_exit().success());
    east.start("run");
    east.wait(&east.send("orders", "x"), "acknowledged");
    link.restore();
    west.wait(&waiting, "acknowledged");
    provider.assert_each_once(8);
    held.assert_each_once(40);
}

#[test]
fn a_database_that_is_frozen_or_down_holds_up_no_other() {
    one_database_fails_and_the_other_goes_on(true);
}

#[test]
fn nor_does_it_without_a_broker() {
    one_database_fails_and_the_other_goes_on(false);
}

#[test]
fn concurrency_holds_across_databases_and_goes_where_the_demand_is() {
    let ((east, west, _link), gate) = (two_databases(), Gate::default());
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let (seen, held) = (Arc::clone(&most), gate.clone());
    let provider = Provider::new(move |_| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        let reply = Reply::ok().behind(&held);
        sleep(Duration::from_millis(40));
        now.fetch_sub(1, SeqCst);
        reply
    });
    east.route("orders", &provider.url, "concurrency = 6");
    east.unset("broker.url");
    east.start("run");
    east.send_many("orders", 200);
    provider.wait_for(6);
    (0..12).for_each(|_| _ = west.send("orders", "west"));
    gate.open();
    east.reach([("acknowledged", 200)]);
    west.reach([("acknowledged", 12)]);
    provider.assert_each_once(212);
    assert_eq!(most.load(SeqCst), 6);
    let last = provider.requests().iter().rposition(|request| request.text() == "west").unwrap();
    assert!(last < 150, "west waited behind east's backlog, until request {last}");
}

#[test]
fn a_rate_holds_across_databases_and_processes_and_goes_where_the_demand_is() {
    let ((east, west, _link), provider) = (two_databases(), Provider::accepting());
    east.route("orders", &provider.url, "rate = '6/s'");
    // The most requests in any two seconds so far.
    let busiest = || {
        let requests = provider.requests();
        let near = |first: &Request| {
            requests.iter().filter(|other| (first.at..first.at + Duration::from_secs(2)).contains(&other.at)).count()
        };
        requests.iter().map(near).max().unwrap()
    };
    east.start("run");
    east.send_many("orders", 15);
    east.reach([("acknowledged", 15)]);
    assert!(busiest() > 8, "one database had only {} of the 12 turns", busiest());

    east.start("worker");
    east.send_many("orders", 15);
    west.send_many("orders", 15);
    east.reach([("acknowledged", 30)]);
    west.reach([("acknowledged", 15)]);
    provider.assert_each_once(45);
    // Half a second's burst comes on top, and requests bunch on a busy machine. A rate for each would give 28.
    assert!(busiest() <= 18, "{} requests came in two seconds", busiest());
}
