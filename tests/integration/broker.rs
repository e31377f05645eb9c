//! Tickets permit nothing, so whatever the broker does to them is harmless.

use crate::support::*;

#[test]
fn tickets_hold_no_payload_and_may_be_lost_doubled_or_garbage() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let (broker, queue) = (lab.broker(), lab.queue("orders"));
    broker.declare_ours(&queue);
    lab.start("relay");
    let sent = lab.send_with("orders", "confidential", "key => 'confidential', destination => 'confidential'");
    let ticket = watch("a ticket", PATIENCE, || broker.take(&queue), Option::is_some).unwrap();
    assert_hides(&String::from_utf8_lossy(&ticket), "confidential");

    let worker = lab.start("worker");
    lab.wait(&sent, "acknowledged");
    let flipped: Vec<u8> = ticket.iter().map(|byte| byte ^ 1).collect();
    for body in [&ticket, &ticket, &ticket[1..], &flipped, b"", b"\xff{[", &vec![7; 1 << 20]] {
        broker.publish(&queue, body);
    }
    lab.wait(&lab.send("orders", "later"), "acknowledged");
    assert!(worker.is_running());
    provider.assert_each_once(2);
}

#[test]
fn a_ticket_on_the_wrong_queue_is_not_sent_to_that_routes_provider() {
    let (lab, orders, mail) = (Lab::new(), Provider::accepting(), Provider::accepting());
    lab.route("orders", &orders.url, "");
    lab.route("mail", &mail.url, "");
    let broker = lab.broker();
    ["orders", "mail"].iter().for_each(|route| broker.declare_ours(&lab.queue(route)));
    lab.start("relay");
    lab.send("orders", "an order");
    let ticket = watch("a ticket", PATIENCE, || broker.take(&lab.queue("orders")), Option::is_some).unwrap();
    broker.publish(&lab.queue("mail"), &ticket);

    lab.start("worker");
    lab.send("mail", "a letter");
    assert_eq!(lab.drain(), [("acknowledged", 2)]);
    assert_eq!([orders.bodies(), mail.bodies()], [["an order"], ["a letter"]]);
}

#[test]
fn work_resumes_after_the_queue_is_deleted() {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.route("orders", &provider.url, "concurrency = 4");
    lab.start("relay");
    lab.start("worker");
    lab.send_many("orders", 100);
    provider.wait_for(4);

    lab.broker().delete(&lab.queue("orders"));
    gate.open();
    lab.send_many("orders", 100);
    assert_eq!(lab.drain(), [("acknowledged", 200)]);
    provider.assert_each_once(200);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn work_resumes_after_the_broker_returns_with_an_empty_disk() {
    let rabbitmq = Server::rabbitmq();
    rabbitmq.start();
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.set("broker.url", &rabbitmq.url);
    lab.route("orders", &provider.url, "concurrency = 4\ntimeout = '2m'");
    lab.start("relay");
    lab.start("worker");
    lab.send_many("orders", 100);
    provider.wait_for(4);

    rabbitmq.crash();
    gate.open();
    lab.send_many("orders", 100);
    rabbitmq.wipe();
    rabbitmq.start();
    assert_eq!(lab.drain(), [("acknowledged", 200)]);
    provider.assert_each_once(200);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn the_documented_permissions_are_enough_and_doctor_names_each_that_is_missing() {
    let rabbitmq = Server::rabbitmq();
    rabbitmq.start();
    let (lab, provider, mut url) = (Lab::new(), Provider::accepting(), rabbitmq.url.clone());
    url.set_username("app").and(url.set_password(Some("secret"))).unwrap();
    lab.set("broker.url", &url);
    lab.set("broker.prefix", "sendproof");
    lab.set("broker.republish_after", "10m");
    lab.route("orders", &provider.url, "");
    let (queues, exchange, nothing) = (r"^sendproof\.", r"^amq\.default$", "^$");
    assert_mentions(&read("docs/connections.md"), &format!("set_permissions app '{queues}' '{exchange}' '{queues}'"));
    rabbitmq.control(&["ctl", "add_user", "app", "secret"]);
    let permit = |configure, write, read| rabbitmq.control(&["ctl", "set_permissions", "app", configure, write, read]);
    let doctor_asks_for = |permission: &str| {
        let report = lab.try_cli("doctor --json");
        assert_eq!(report.status, Some(1), "{report:?}");
        assert_mentions(&report.stdout, &format!("needs `{permission}`"));
    };

    permit(queues, exchange, nothing);
    doctor_asks_for("read");
    permit(queues, queues, queues);
    doctor_asks_for("write");
    permit(queues, exchange, queues);
    assert_mentions(&lab.cli("doctor"), "not there yet");

    // The one ticket must outlast the inspection, since no relay is left to publish another.
    let (sent, admin) = (lab.send("orders", "x"), Broker::connect(&rabbitmq.url));
    admin.declare_ours("sendproof.orders");
    let relay = lab.start("relay");
    let ticket = watch("a ticket", PATIENCE, || admin.take("sendproof.orders"), Option::is_some).unwrap();
    relay.kill();
    admin.publish("sendproof.orders", &ticket);
    assert_mentions(&lab.cli("doctor"), "0 consumers");
    let worker = lab.start("worker");
    lab.wait(&sent, "acknowledged");
    assert_eq!(worker.metric("sendproof_garbage_tickets_total", &[]), Some(0.0));

    permit(nothing, exchange, queues);
    doctor_asks_for("configure");
}

#[test]
fn a_queue_that_gives_no_answer_twice_is_replaced() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let (broker, queue, proxy) = (lab.broker(), lab.queue("orders"), Proxy::to(&lab.broker_url));
    broker.declare_ours(&queue);
    broker.publish(&queue, b"in the old queue");
    proxy.never_answer(&queue);
    proxy.never_answer(&queue);
    lab.set("broker.url", proxy.url.as_str());
    let relay = lab.start("relay");
    let sent = lab.send("orders", "an order");
    watch("the replacement", 2 * PATIENCE, || relay.log(), |log| log.contains("deleting it and declaring it again"));

    lab.wait(&sent, "queued");
    let first = watch("a ticket", PATIENCE, || broker.take(&queue), Option::is_some).unwrap();
    assert_ne!(first, b"in the old queue");
}
