use super::*;

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_destination_that_hangs_with_ten_thousand_waiting_stops_no_other() {
    let gate = Gate::default();
    let held = gate.clone();
    let provider =
        Provider::new(move |request| if request.path == "/hangs" { Reply::ok().behind(&held) } else { Reply::ok() });
    let lab = Lab::new();
    chat(&lab, &provider, "timeout = '5m'");
    send_to(&lab, "'hangs'", 10_000);
    let parked = lab.send_with("chat", "x", "destination => 'hangs'");
    let relay = lab.start("run");
    lab.wait(&lab.send_with("chat", "x", "destination => 'first'"), "acknowledged");
    shows_wait(&lab, &relay, &parked, "slow_destination", "answers slowly");

    for n in 0..21 {
        lab.wait(&lab.send_with("chat", "x", &format!("destination => 'well-{n}'")), "acknowledged");
    }
    let median = "select percentile_cont(0.5) within group (order by extract(epoch from updated_at - created_at))
                  from sendproof.intents where destination like 'well-%'";
    assert!(lab.value::<f64>(median, &[]) < 1.0);
    assert_eq!(lab.states().of("attempted"), 56);
    gate.open();
    assert_eq!(lab.work_off(), [("acknowledged", 10_023)]);
    provider.assert_each_once(10_023);
}

#[test]
fn a_route_whose_slots_all_hang_stops_no_other() {
    let (lab, (hanging, _gate), healthy) = (Lab::new(), Provider::gated(), Provider::accepting());
    lab.route("slow", &hanging.url, "timeout = '5m'");
    lab.route("fast", &healthy.url, "");
    lab.send_many("slow", 2000);
    lab.start("run");
    hanging.wait_for(64);
    lab.send_many("fast", 500);
    healthy.wait_for(500);
    assert_eq!(hanging.count(), 64);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_fast_backlog_loses_nothing_to_a_late_commit_or_a_lost_queue() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("chat", &provider.url, "concurrency = 128");
    let slow_host = lab.connect();
    slow_host.execute("begin");
    slow_host.send("chat", "late");
    lab.send_many("chat", 9000);
    // What a relay leaves behind if it dies before its tickets reach the broker.
    lab.execute("insert into sendproof.tickets select 'chat', now() + '1s', id, array[id] from sendproof.outbox order by id offset 500 limit 1");
    let _fleet = [lab.start("worker"), lab.start("relay"), lab.start("relay")];
    provider.wait_for(4000);
    slow_host.execute("commit");
    lab.broker().delete(&lab.queue("chat"));
    lab.reach([("acknowledged", 9001)]);
    provider.assert_each_once(9001);
    lab.cli("audit verify");
}

#[test]
fn work_goes_on_under_an_old_snapshot_and_its_age_is_exported() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("chat", &provider.url, "");
    let (relay, report) = (lab.start("run"), lab.connect());
    report.execute("begin isolation level repeatable read; select count(*) from sendproof.intents");
    let age = || relay.metric("sendproof_oldest_snapshot_age_seconds", &[]).unwrap_or_default();
    for round in 1..=3 {
        lab.send_many("chat", 2000);
        lab.reach([("acknowledged", 2000 * round)]);
    }
    until("the age to grow", || age() > 2.0);
    report.execute("commit");
    until("the age to fall", || age() < 1.0);
}
