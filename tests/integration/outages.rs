//! Servers that are there and will not serve: cut off at the worst moment, read-only, alarmed or strict.

use std::time::{Duration, Instant};

use crate::support::*;

fn wait_for_failures(worker: &Process) {
    let failures = || worker.metric("sendproof_errors_total", &[("task", "worker")]);
    watch("the worker's transactions to fail", PATIENCE, failures, |failures| *failures >= Some(3.0));
}

#[test]
fn a_worker_cut_off_for_longer_than_its_leases_sends_nothing_new_and_leaves_no_doubt() {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.route("orders", &provider.url, "concurrency = 4\ntimeout = '5s'");
    lab.start("relay");
    let (worker, proxy) = worker_behind_proxy(&lab);
    lab.send_many("orders", 20);
    provider.wait_for(4);
    proxy.cut_off();
    gate.open();

    wait_for_failures(&worker);
    until("the leases to end", || lab.states().of("unresolved") == 4);
    assert_eq!(provider.count(), 4);
    proxy.restore();
    lab.reach([("acknowledged", 20)]);
    provider.assert_each_once(20);
}

#[test]
fn a_claim_whose_commit_is_not_confirmed_is_not_sent_and_costs_no_attempt() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "max_attempts = 1");
    lab.start("relay");
    let (_worker, proxy) = worker_behind_proxy(&lab);
    // The commit follows the write at once, so it nearly always reaches the server before the connection closes.
    until("a claim that committed unheard", || {
        proxy.lose_reply_to("_store_usual_claims");
        let sent = lab.send("orders", "x");
        let attempts = lab.wait(&sent, "acknowledged").attempts;
        assert!(proxy.has_lost_reply());
        let requests: Vec<_> = provider.requests_for(&sent).iter().map(|it| it.header("sendproof-attempt")).collect();
        assert_eq!(requests, [attempts.to_string()]);
        lab.history(&sent) == ["pending", "attempted", "pending", "attempted", "acknowledged"]
    });
}

#[test]
fn read_only_connections_send_nothing_and_are_replaced_without_a_restart() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let worker = lab.start("worker");
    lab.set("database.url", &lab.database_url);
    lab.start("relay");

    // A session keeps the setting that it began with, as a pooled connection keeps the server that it led to.
    let user = format!("{}_service", lab.name);
    lab.execute(&format!("alter role {user} set default_transaction_read_only = on"));
    lab.execute(&format!("select pg_terminate_backend(pid, 10000) from pg_stat_activity where usename = '{user}'"));
    lab.send_many("orders", 20);
    wait_for_failures(&worker);
    assert_mentions(&worker.log(), "read-only");
    assert_eq!(provider.count(), 0);

    lab.execute(&format!("alter role {user} reset default_transaction_read_only"));
    lab.reach([("acknowledged", 20)]);
    provider.assert_each_once(20);
}

#[test]
fn a_queue_with_other_arguments_is_named_and_stops_only_its_route_until_it_is_deleted() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.route("mail", &provider.url, "");
    let (broker, queue) = (lab.broker(), lab.queue("orders"));
    broker.declare_classic(&queue);
    let processes = [lab.start("relay"), lab.start("worker")];
    let stuck = lab.send("orders", "x");
    lab.wait(&lab.send("mail", "y"), "acknowledged");
    let names_both = |line: &str| line.contains(&queue) && line.contains("other arguments") && line.contains("arg 'x-");
    for process in &processes {
        watch("the queue and the difference", PATIENCE, || process.log(), |log| log.lines().any(names_both));
    }
    assert_eq!(lab.intent(&stuck).state, "pending");

    broker.delete(&queue);
    lab.wait(&stuck, "acknowledged");
    provider.assert_each_once(2);
}

/// One test, since RabbitMQ is slow to start.
#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_brokers_alarm_and_its_limits_on_consumers_lose_nothing() {
    let rabbitmq = Server::rabbitmq();
    rabbitmq.start();
    workers_drain_and_processes_stop_promptly_under_an_alarm(&rabbitmq);
    no_ticket_is_held_through_a_providers_long_wait(&rabbitmq);
}

fn workers_drain_and_processes_stop_promptly_under_an_alarm(rabbitmq: &Server) {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.set("broker.url", &rabbitmq.url);
    lab.route("orders", &provider.url, "concurrency = 4\ntimeout = '2m'");
    // A relay hears of an alarm only when it publishes, and the first route's window of tickets may be full.
    lab.route("later", &provider.url, "timeout = '2m'");
    // A ticket that a starting queue refused would wait for a retry, which the alarm would then block.
    let broker = Broker::connect(&rabbitmq.url);
    broker.declare_ours(&lab.queue("orders"));
    broker.declare_ours(&lab.queue("later"));
    let worker = lab.start("worker");
    lab.send_many("orders", 40);
    // These tickets must outlive the time that the alarm takes to raise.
    lab.set("broker.republish_after", "5m");
    let first_relay = lab.start("relay");
    provider.wait_for(4);
    let with_tickets = 4 + watch("tickets that wait", PATIENCE, || lab.states().of("queued"), |&queued| queued > 0);
    rabbitmq.control(&["ctl", "set_vm_memory_high_watermark", "0"]);
    first_relay.kill();

    lab.set("broker.republish_after", "2s");
    let (relay, mut sent) = (lab.start("relay"), 40);
    until("the alarm to be exported", || {
        lab.send("later", "during");
        sent += 1;
        relay.metric("sendproof_broker_blocked", &[]) == Some(1.0)
    });
    until("the alarm to be logged", || relay.log().contains("memory or disk alarm"));
    gate.open();
    until("the worker to drain the queue", || lab.states().of("acknowledged") >= with_tickets);
    let open = "select count(*) from pg_stat_activity where usename = $1::text and xact_start is not null";
    let open = || lab.value::<i64>(open, &[&format!("{}_service", lab.name)]);
    // Sooner than the server would end an idle transaction by itself.
    watch("no transaction to be open", Duration::from_secs(5), open, |open| *open == 0);
    assert_eq!(relay.metric("sendproof_broker_blocked", &[]), Some(1.0));
    for process in [relay, worker] {
        let began = Instant::now();
        process.terminate();
        assert!(process.wait_for_exit().success());
        assert!(began.elapsed() < Duration::from_secs(8), "it took {:?} to stop", began.elapsed());
    }

    lab.start("run");
    rabbitmq.control(&["ctl", "set_vm_memory_high_watermark", "0.9"]);
    lab.reach([("acknowledged", sent)]);
    provider.assert_each_once(sent);
}

fn no_ticket_is_held_through_a_providers_long_wait(rabbitmq: &Server) {
    let limits = "application:set_env([{rabbit, [{consumer_timeout, 4000}, {channel_tick_interval, 500}]}]).";
    rabbitmq.control(&["ctl", "eval", limits]);
    rabbitmq.control(&["ctl", "set_policy", "--apply-to", "queues", "strict", "orders$", r#"{"delivery-limit": 2}"#]);
    let provider = Provider::new(|request| match (&*request.text(), request.nth) {
        ("first", 1) => Reply::status(429).header("Retry-After", "8"),
        _ => Reply::ok(),
    });
    let (lab, broker) = (Lab::new(), Broker::connect(&rabbitmq.url));
    lab.set("broker.url", &rabbitmq.url);
    lab.route("orders", &provider.url, "concurrency = 4");
    broker.declare_ours(&lab.queue("orders"));
    let process = lab.start("run");
    let first = lab.send_with("orders", "first", "destination => 'room'");
    until("the refusal", || lab.history(&first).len() >= 3);
    (0..20).for_each(|_| drop(lab.send_with("orders", "behind", "destination => 'room'")));

    // Shows that this broker does close the channel of a consumer that holds on.
    broker.declare_classic("bystander");
    broker.publish("bystander", b"x");
    let holder = broker.hold("bystander");
    until("the consumer time-out", || !holder.status().connected());

    lab.reach([("acknowledged", 21)]);
    let requests = provider.requests();
    assert_eq!(requests.len(), 22);
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(8));
    assert!(!process.log().contains("broker trouble"), "{}", process.log());
}

#[test]
fn the_api_says_that_its_database_is_down_before_it_was_ever_ready() {
    let (lab, token) = (Lab::unmigrated(), "a-token-of-16-bytes");
    let (api, nowhere) = (Api::of(&lab), Port::reserve());
    lab.set("database.url", format!("postgres://app@{}/app", nowhere.address()));
    lab.set_toml("api.tokens", &format!("[{{ name = 'a', role = 'viewer', token = '{token}' }}]"));
    let process = lab.spawn("api");
    until("the listeners", || process.get("/readyz").0 == 503);
    let (status, problem) = answer(api.request(reqwest::Method::GET, "/v1/intents").bearer_auth(token));
    assert_eq!(status, 503);
    assert_mentions(&problem.to_string(), "the database cannot be used");
}
