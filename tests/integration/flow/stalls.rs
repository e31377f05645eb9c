//! Ways in which work once stood still, or was done over and over.

use super::*;

/// A lost ticket is not replaced in time, so a stall fails the test instead of slowing it.
fn unforgiving_lab() -> Lab {
    let lab = Lab::new();
    lab.set("broker.republish_after", "1h");
    lab
}

/// A lab whose own queries do not count in `rows_read`.
fn counting_lab() -> Lab {
    let lab = Lab::new();
    lab.execute("set track_counts = off");
    lab
}

/// Ends the process, and gives the rows and index entries read so far. Unlike time, that is the same on a busy machine.
fn rows_read(lab: &Lab, process: &Process) -> i64 {
    rows_read_from("%", lab, process)
}

fn rows_read_from(tables_like: &str, lab: &Lab, process: &Process) -> i64 {
    process.kill();
    // A backend reports its counts at the latest when it ends.
    let others = "select count(*) from pg_stat_activity
                  where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()";
    until("its connections to end", || lab.value::<i64>(others, &[]) == 0);
    let read = "select ((select sum(seq_tup_read) from pg_stat_user_tables where relname like $1)
                      + (select sum(idx_tup_read) from pg_stat_user_indexes where relname like $1))::bigint";
    lab.value(read, &[&tables_like])
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn two_workers_with_a_backlog_never_wait_for_republish_after() {
    let (lab, provider) = (unforgiving_lab(), Provider::accepting());
    lab.route("chat", &provider.url, "concurrency = 8");
    let _fleet = [lab.start("relay"), lab.start("worker"), lab.start("worker")];
    for round in 1..=3 {
        lab.send_many("chat", 1000);
        provider.wait_for(1000 * round);
    }
    lab.reach([("acknowledged", 3000)]);
    provider.assert_each_once(3000);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn two_hundred_dead_destinations_do_not_stop_a_healthy_one() {
    // One status leaves doubt, and the other asks for a retry.
    for status in [500, 429] {
        let provider = Provider::new(move |request| Reply::status(if request.path == "/well" { 200 } else { status }));
        let lab = unforgiving_lab();
        chat(&lab, &provider, "concurrency = 8\nbreaker = { after = 3, cooldown = '1h' }");
        let relay = lab.start("run");
        lab.wait(&lab.send_with("chat", "x", "destination => 'well'"), "acknowledged");
        send_to(&lab, "'dead-' || n % 200", 2000);
        until("a breaker", || relay.metric("sendproof_breakers_open", &[("route", "chat")]) > Some(0.0));

        send_to(&lab, "'well'", 30);
        watch("the healthy destination", PATIENCE, || lab.states(), |states| states.of("acknowledged") == 31);
    }
}

#[test]
fn one_hanging_destination_in_ten_does_not_take_every_slot() {
    let provider = Provider::new(|request| if request.path == "/0" { Reply::Silence } else { Reply::ok() });
    let lab = unforgiving_lab();
    chat(&lab, &provider, "concurrency = 16\ntimeout = '5m'");
    send_to(&lab, "n % 10", 1000);
    lab.start("run");
    let states = watch("the other nine", PATIENCE, || lab.states(), |states| states.of("acknowledged") == 900);
    assert!((1..16).contains(&states.of("attempted")), "{states:?}");
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn an_open_transaction_that_cancelled_intents_delays_only_those() {
    for (ending, their_state) in [("commit", "cancelled"), ("rollback", "acknowledged")] {
        let (lab, provider) = (Lab::new(), Provider::accepting());
        lab.route("chat", &provider.url, "concurrency = 4");
        send_to(&lab, "'touched'", 300);
        // Some of them have tickets by then, and the rest do not.
        lab.start("relay");
        until("the first tickets", || lab.states().of("queued") > 0);
        let host = lab.connect();
        host.execute("begin");
        let cancel = "select count(*) filter (where sendproof.cancel(id)) from sendproof.intents";
        assert_eq!(host.value::<i64>(cancel, &[]), 300);

        send_to(&lab, "'other'", 200);
        lab.start("worker");
        watch("the others", PATIENCE, || lab.states(), |states| states.of("acknowledged") == 200);
        provider.assert_each_once(200);

        host.execute(ending);
        lab.drain();
        let touched = "select distinct state from sendproof.intents where destination = 'touched'";
        assert_eq!(lab.column::<String>(touched, &[]), [their_state]);
    }
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn repeats_take_linear_work() {
    for (then, state) in [("hold", "held"), ("suppress", "cancelled")] {
        let [few, many] = [400, 1600].map(|count| {
            let (lab, provider) = (counting_lab(), Provider::accepting());
            lab.route("chat", &provider.url, &format!("repeats = {{ within = '1h', then = '{then}' }}"));
            lab.execute(&format!(
                "insert into sendproof.outbox (route, payload) select 'chat', 'same' from generate_series(1, {count})"
            ));
            let process = lab.start("run");
            lab.reach([("acknowledged", 1), (state, count - 1)]);
            provider.assert_each_once(1);
            rows_read(&lab, &process)
        });
        // Linear work grows 4 times, and quadratic work 16.
        assert!(few > 0 && many < 8 * few, "{then}: {few} rows read for 400 repeats, and {many} for 1,600");
    }
}

#[test]
fn replays_on_one_ordering_key_follow_each_other_at_once() {
    let provider = Provider::new(|request| if request.nth == 1 { Reply::Reset } else { Reply::ok() });
    let lab = unforgiving_lab();
    lab.route("chat", &provider.url, "replay_within = '1h'");
    lab.execute(
        "insert into sendproof.outbox (route, payload, ordering_key) select 'chat', n, 'a' from generate_series(1, 12) n",
    );
    lab.start("run");
    lab.reach([("acknowledged", 12)]);
    let arrivals: Vec<u32> = provider.requests().iter().map(|request| request.text().parse().unwrap()).collect();
    assert_eq!(arrivals, (1..=12).flat_map(|n| [n, n]).collect::<Vec<_>>());
}

#[test]
fn a_backlog_on_an_unknown_route_is_not_read_again_and_again() {
    const BACKLOG: i32 = 3000;
    let (lab, provider) = (counting_lab(), Provider::accepting());
    lab.route("chat", &provider.url, "");
    lab.send_many("unknown", BACKLOG);
    let process = lab.start("run");
    lab.reach([("held", BACKLOG as usize)]);
    let to_hold_them = rows_read(&lab, &process);
    // Or the index entries that they left behind are read for as long as another test's transaction lasts.
    lab.execute("vacuum (index_cleanup on) sendproof.open_intents");

    // Waiting for this one gives the relay time for several rounds of its chores.
    let process = lab.start("run");
    lab.wait(&lab.send_with("chat", "x", "not_before => now() + '5 s'"), "acknowledged");
    let since = rows_read(&lab, &process) - to_hold_them;
    assert!(to_hold_them > 0 && since < 2 * i64::from(BACKLOG), "{since} rows were read after the backlog was held");
}

#[test]
fn the_cap_on_doubt_does_not_read_the_doubts_of_a_restore() {
    const RESTORED: i32 = 1000;
    const BATCHES: i32 = 50;
    let (lab, provider) = (counting_lab(), Provider::accepting());
    lab.route("chat", &provider.url, "concurrency = 1\nmax_unresolved = 5");
    lab.send_many("chat", RESTORED);
    lab.cli("restored");
    let process = lab.start("run");
    lab.reach([("unresolved", RESTORED as usize)]);
    let to_restore = rows_read_from("details", &lab, &process);

    lab.send_many("chat", BATCHES);
    let process = lab.start("run");
    lab.reach([("unresolved", RESTORED as usize), ("acknowledged", BATCHES as usize)]);
    let since = rows_read_from("details", &lab, &process) - to_restore;
    assert!(since < i64::from(RESTORED), "{since} rows of doubts were read for {BATCHES} intents");
}

#[test]
fn a_long_line_on_one_ordering_key_does_not_hold_up_another_key() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("chat", &provider.url, "");
    lab.send_with("chat", "first", "ordering_key => 'long', not_before => now() + '1 day'");
    // Each intent of a line leaves one of these. At an idle relay's pace, they would outlast the test's patience.
    lab.execute(
        "insert into sendproof.wakeups (route, ordering_key) select 'chat', 'long' from generate_series(1, 300000)",
    );
    let other = lab.send_with("chat", "other", "ordering_key => 'short'");
    lab.start("run");
    lab.wait(&other, "acknowledged");
    provider.assert_each_once(1);
}
