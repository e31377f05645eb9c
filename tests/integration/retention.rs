//! Retention forgets closed intents, and only those.

use crate::support::*;

#[test]
fn payloads_go_first_and_a_host_can_bring_one_back() {
    let lab = Lab::new();
    let provider = Provider::new(|request| Reply::status(if request.nth == 1 { 400 } else { 200 }).body("reply-words"));
    lab.route("orders", &provider.url, "");
    lab.set("retention.payloads", "1s");
    lab.start("run");
    let arguments = r#"key => 'k', headers => '{"a": "header-words"}'"#;
    let sent = lab.send_with("orders", "payload-words", arguments);
    lab.wait(&sent, "failed");
    until("the erasure", || !lab.tables().iter().any(|table| lab.dump(table).contains("-words")));
    assert_mentions(&lab.cli_fails(1, &format!("retry {}", sent.id)), "retention");
    lab.cli("audit verify");

    assert_eq!(
        lab.send_with("orders", "payload-words", &format!("{arguments}, reopen_failed => true")).result,
        "reopened"
    );
    lab.wait(&sent, "acknowledged");
    assert_eq!(provider.bodies(), ["payload-words"; 2]);
}

#[test]
fn a_ticket_that_outlives_its_record_sends_nothing_and_open_intents_stay() {
    let lab = Lab::new();
    let provider = Provider::new(|request| Reply::status(if request.text() == "doubt" { 500 } else { 200 }));
    lab.route("orders", &provider.url, "repeats = { within = '1h' }");
    lab.set("retention.records", "1s");
    lab.set("retention.payloads", "1s");
    lab.start("relay");
    let (gone, broker) = (lab.send_with("orders", "gone", "key => 'k'"), lab.broker());
    let ticket = watch("its ticket", PATIENCE, || broker.take(&lab.queue("orders")), Option::is_some).unwrap();
    lab.send_with("orders", "gone", "key => 'k'");
    let open = [lab.send("orders", "doubt"), lab.send_with("orders", "later", "not_before => '2999-01-01'")];
    lab.send_many("orders", 1200);
    lab.start("worker");
    lab.reach([("unresolved", 1), ("pending", 1)]);
    for table in lab.tables() {
        assert_hides(&lab.dump(&table), &gone.id.to_string());
    }

    broker.publish(&lab.queue("orders"), &ticket);
    assert_eq!(lab.send_with("orders", "a new event", "key => 'k'").result, "stored");
    lab.reach([("unresolved", 1), ("pending", 1)]);
    provider.assert_each_once(1203);
    for (sent, payload) in open.iter().zip(["doubt", "later"]) {
        assert_eq!(lab.cli_json(&format!("show {} --payload", sent.id))["payload"], payload);
    }
    lab.cli("audit verify");
}
