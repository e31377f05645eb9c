//! The `amqp` kind, against RabbitMQ.

use lapin::types::AMQPValue;

use crate::support::*;

fn route(lab: &Lab, name: &str, url: impl AsRef<str>, settings: &str) {
    lab.route(name, url.as_ref(), &format!("kind = 'amqp'\n{settings}"));
}

fn send(lab: &Lab, route: &str, payload: &str, key: &str) -> Sent {
    lab.send_with(route, payload, &format!("destination => '{key}'"))
}

#[test]
fn a_confirmed_publish_is_persistent_and_has_the_id_and_the_headers() {
    let lab = Lab::new();
    let broker = lab.broker();
    let (queue, other) = (broker.listen(&lab.name, false), broker.listen(&lab.queue("other"), false));
    route(&lab, "events", &lab.broker_url, "content_type = 'text/plain'\nheaders = { tenant = 'ours' }");
    assert_mentions(&lab.try_cli("doctor").stdout, "connected, and made no request");
    lab.start("run");
    let headers =
        serde_json::json!({"tenant": "theirs", "trace": "t", "sendproof-attempt": "9", "CC": other, "BCC": other});
    let sent =
        lab.try_send(&format!(r"'events', '\x00ff'::bytea, destination => '{queue}', headers => '{headers}'")).unwrap();
    assert_eq!(lab.wait(&sent, "acknowledged").receipt, None);

    let message = broker.take_whole(&queue).unwrap();
    assert_eq!((message.data.as_slice(), *message.properties.delivery_mode()), (&[0, 255][..], Some(2)));
    assert_eq!(*message.properties.message_id(), Some(sent.id.to_string().into()));
    assert_eq!(*message.properties.content_type(), Some("text/plain".into()));
    let text = |value: &str| AMQPValue::LongString(value.into());
    let expected = [("sendproof-attempt", AMQPValue::LongLongInt(1)), ("tenant", text("ours")), ("trace", text("t"))];
    assert_eq!(
        *message.properties.headers().as_ref().unwrap().inner(),
        expected.map(|(name, value)| (name.into(), value)).into()
    );
    assert_eq!((broker.take(&queue), broker.take(&other)), (None, None));
}

#[test]
fn returns_nacks_and_invalid_messages_leave_their_neighbours_alone() {
    let lab = Lab::new();
    let (broker, crowded) = (lab.broker(), lab.queue("crowded"));
    let (queue, beside_the_full) = (broker.listen(&lab.name, false), broker.listen(&crowded, false));
    broker.listen(&crowded, true);
    route(&lab, "events", &lab.broker_url, "exchange = 'amq.direct'\nconcurrency = 8");
    let long = "private0815".repeat(30);
    let mut expected = Vec::new();
    for number in 0..30 {
        expected.push((send(&lab, "events", &number.to_string(), &lab.name), "acknowledged", 1));
        expected.push((send(&lab, "events", "private0815", &lab.queue("nowhere")), "failed", 1));
        if number % 10 == 0 {
            expected.push((send(&lab, "events", "nacked", &crowded), "unresolved", 1));
            expected.push((send(&lab, "events", "x", &long), "failed", 0));
            expected.push((lab.send_with("events", "x", &format!(r#"headers => '{{"{long}": ""}}'"#)), "failed", 0));
        }
    }
    lab.set_env("RUST_LOG", "trace");
    let process = lab.start("run");
    lab.drain();

    for (sent, state, attempts) in expected {
        let intent = lab.intent(&sent);
        assert_eq!((intent.state.as_str(), intent.attempts), (state, attempts), "{intent:?}");
    }
    assert_eq!(broker.take_all(&queue).len(), 30);
    assert_eq!(broker.take_all(&beside_the_full), ["nacked"; 3]);
    assert_hides(&(process.log() + &lab.dump("sendproof.transitions")), "private0815");
}

#[test]
fn a_missing_exchange_a_wrong_password_and_a_dead_port_are_safe_retries() {
    let (lab, nobody) = (Lab::new(), Port::reserve());
    route(&lab, "missing", &lab.broker_url, &format!("exchange = '{}'\nmax_attempts = 2", lab.name));
    route(&lab, "wrong", &lab.broker_url, "password = 'hush4711'\nmax_attempts = 2");
    route(&lab, "dead", format!("amqp://app:hush4711@{}", nobody.address()), "max_attempts = 2");
    let process = lab.start("run");
    for sent in ["missing", "wrong", "dead"].map(|name| send(&lab, name, "x", &lab.name)) {
        let intent = lab.wait(&sent, "failed");
        assert_eq!((intent.outcome().1, intent.attempts), ("attempts_exhausted", 2));
    }
    assert_mentions(&process.log(), "404");
    assert_hides(&(process.log() + &lab.dump("sendproof.transitions")), "hush4711");
}

#[test]
fn a_connection_is_reused_and_one_that_fell_silent_causes_no_doubt() {
    let lab = Lab::new();
    let (broker, proxy) = (lab.broker(), Proxy::to(&lab.broker_url));
    let queue = broker.listen(&lab.name, false);
    route(&lab, "events", &proxy.url, "concurrency = 1");
    let sent = ["a", "b"].map(|body| send(&lab, "events", body, &queue));
    lab.start("run");
    sent.iter().for_each(|sent| drop(lab.wait(sent, "acknowledged")));
    assert_eq!(proxy.connections(), 1);

    proxy.silence();
    let later = lab.send_with("events", "c", &format!("destination => '{queue}', not_before => now() + interval '1s'"));
    assert_eq!(lab.wait(&later, "acknowledged").attempts, 1);
    assert_eq!(broker.take_all(&queue), ["a", "b", "c"]);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_closed_channel_is_doubt_for_one_message_and_an_alarm_ends_at_the_deadline() {
    let (rabbitmq, authority, port) = (Server::rabbitmq(), Authority::new(), Port::reserve());
    let (certificate, key) = rabbitmq.install_certificate(&authority);
    rabbitmq.configure(&format!(
        "max_message_size = 900000\nlisteners.ssl.1 = {}\nssl_options.keyfile = {key}\nssl_options.certfile = {certificate}\n",
        port.address()
    ));
    rabbitmq.start();
    let (lab, broker) = (Lab::new(), Broker::connect(&rabbitmq.url));
    let queue = broker.listen("key", false);
    lab.write("ca.pem", &authority.pem());
    route(&lab, "events", format!("amqps://guest:guest@localhost:{}", port.number), "ca_file = 'ca.pem'");
    route(&lab, "hasty", &rabbitmq.url, "timeout = '4s'");
    let oversized = send(&lab, "events", &"x".repeat(1_000_000), &queue);
    (0..10).for_each(|number| drop(send(&lab, "events", &number.to_string(), &queue)));
    let process = lab.start("run");
    assert_eq!(lab.drain(), [("acknowledged", 10), ("unresolved", 1)]);
    assert_eq!(lab.intent(&oversized).state, "unresolved");
    assert_eq!(broker.take_all(&queue).len(), 10);

    // The broker stops reading, so most of this one is still on our side at the deadline.
    rabbitmq.control(&["ctl", "set_vm_memory_high_watermark", "0"]);
    rabbitmq.control(&[
        "ctl",
        "eval",
        "fun Wait() -> case rabbit_alarm:get_alarms() of [] -> Wait(); _ -> ok end end().",
    ]);
    lab.wait(&send(&lab, "hasty", &"x".repeat(800_000), &queue), "unresolved");
    assert_mentions(&process.log(), "alarm");
    rabbitmq.control(&["ctl", "set_vm_memory_high_watermark", "0.9"]);
    lab.wait(&send(&lab, "events", "after", &queue), "acknowledged");
    assert_eq!(broker.take_all(&queue).iter().map(String::len).collect::<Vec<_>>(), ["after".len()]);
}

#[test]
fn a_refused_login_blames_the_account_and_a_missing_exchange_does_not() {
    let lab = Lab::new();
    let mut closed = lab.broker_url.clone();
    closed.set_path(&lab.name);
    route(&lab, "password", &lab.broker_url, "password = 'hush4711'");
    route(&lab, "vhost", closed, "");
    route(&lab, "exchange", &lab.broker_url, &format!("exchange = '{}'", lab.name));
    let process = lab.start("run");
    for (name, proof) in [("password", "account"), ("vhost", "account"), ("exchange", "not_sent")] {
        let id = send(&lab, name, "x", &lab.name).id.to_string();
        let refusal =
            || process.log().lines().find(|line| line.contains(&id) && line.contains("not accepted")).map(String::from);
        until("a refusal", || refusal().is_some());
        assert_mentions(&refusal().unwrap(), proof);
    }
}

#[test]
fn a_return_of_a_delayed_message_is_doubt() {
    let lab = Lab::new();
    let broker = lab.broker();
    let queue = broker.listen(&lab.name, false);
    route(&lab, "plain", &lab.broker_url, "");
    route(&lab, "delayed", &lab.broker_url, "headers = { x-delay = '5000' }");
    lab.start("run");
    let nowhere = lab.queue("nowhere");
    let own_header = format!(r#"destination => '{nowhere}', headers => '{{"x-delay": "5000"}}'"#);
    lab.wait(&lab.send_with("plain", "x", &own_header), "unresolved");
    lab.wait(&send(&lab, "delayed", "x", &nowhere), "unresolved");
    lab.wait(&send(&lab, "delayed", "x", &queue), "acknowledged");
    lab.wait(&send(&lab, "plain", "x", "amq.rabbitmq.reply-to.requester"), "unresolved");
    lab.wait(&send(&lab, "plain", "x", &nowhere), "failed");
}
