//! What hosts call: `sendproof.send`, `INSERT`, `COPY` and `sendproof.cancel`.

use std::collections::HashSet;
use std::thread;

use crate::support::*;

#[test]
fn every_payload_type_arrives_byte_for_byte() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.start("run");
    let payloads: [(&str, &[u8]); 7] = [
        (r"'C:\new \x41 é'", r"C:\new \x41 é".as_bytes()),
        (r"'\x41'::text", br"\x41"),
        ("'short'::varchar", b"short"),
        (r#"'{"b":1.50,  "a":1, "a":2}'::json"#, br#"{"b":1.50,  "a":1, "a":2}"#),
        (r#"'{"b":1.50,  "a":1}'::jsonb"#, br#"{"a": 1, "b": 1.50}"#),
        (r"'\x00ff0d0a'::bytea", b"\x00\xff\r\n"),
        ("''", b""),
    ];
    for (literal, bytes) in payloads {
        let sent = lab.try_send(&format!("'orders', {literal}")).unwrap();
        lab.wait(&sent, "acknowledged");
        assert_eq!(provider.requests_for(&sent)[0].body, bytes, "{literal}");
    }
}

#[test]
fn a_new_intent_is_visible_at_once_with_a_time_ordered_id() {
    let lab = Lab::new();
    let sent = lab.send_with("orders", "{}", "key => 'evt-1', destination => 'room-1'");
    assert_eq!((&*sent.result, &*sent.state, sent.id.get_version_num()), ("stored", "pending", 7));
    let intent = lab.intent(&sent);
    assert_eq!((&*intent.state, intent.attempts), ("pending", 0));
    assert_eq!([intent.scope, intent.key, intent.destination].map(Option::unwrap), ["orders", "evt-1", "room-1"]);
    assert_eq!(lab.history(&sent), ["pending"]);
}

#[test]
fn a_payload_may_be_one_mebibyte_and_no_more() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    for too_big in ["repeat('x', 1048577)", "repeat('é', 524289)", "repeat('x', 1048577)::bytea"] {
        assert_mentions(&lab.try_send(&format!("'orders', {too_big}")).unwrap_err().message, "payload");
    }
    let insert = "insert into sendproof.outbox (route, payload) values ('orders', repeat('x', 1048577))";
    assert_mentions(&lab.try_query(insert, &[]).unwrap_err().message, "payload");

    lab.send("orders", &"x".repeat(1 << 20));
    lab.start("run");
    assert_eq!(lab.drain(), [("acknowledged", 1)]);
    assert_eq!(provider.requests()[0].body.len(), 1 << 20);
}

#[test]
fn a_bad_argument_is_refused_by_name() {
    let lab = Lab::new();
    for (arguments, name) in [
        ("null, 'x'", "route"),
        ("'', 'x'", "route"),
        ("'orders', null::text", "payload"),
        ("'orders', 'x', key => ''", "key"),
        ("'orders', 'x', on_conflict => 'overwrite'", "on_conflict"),
        ("'orders', 'x', max_attempts => 0", "max_attempts"),
        ("'orders', 'x', headers => '[]'", "header"),
        (r#"'orders', 'x', headers => '{"a": 1}'"#, "header"),
    ] {
        assert_mentions(&lab.try_send(arguments).expect_err(arguments).message, name);
    }
    assert_eq!(lab.states(), []);
}

#[test]
fn a_key_names_one_intent_within_its_scope() {
    let lab = Lab::new();
    let first = lab.send_with("orders", "x", "key => 'k'");
    let again = lab.send_with("orders", "x", "key => 'k', max_attempts => 2, headers => '{\"trace\": \"2\"}'");
    assert_eq!((again.id, &*again.result, &*again.state), (first.id, "already_stored", "pending"));

    assert_eq!(lab.send_with("orders", "x", "key => 'k', scope => 'other'").result, "stored");
    assert_eq!(lab.send_with("mail", "x", "key => 'k'").result, "stored");
    assert_ne!(lab.send("orders", "x").id, lab.send("orders", "x").id);
    assert_eq!(lab.states(), [("pending", 5)]);
}

#[test]
fn a_key_with_other_content_is_a_conflict_and_the_first_stands() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let first = lab.send_with("orders", "first", "key => 'evt-7'");
    for other in ["'orders', 'second'", "'orders', 'first', destination => 'b'", "'mail', 'first', scope => 'orders'"] {
        let error = lab.try_send(&format!("{other}, key => 'evt-7'")).unwrap_err();
        assert_eq!(error.code, "SP001");
        assert_mentions(&error.message, "evt-7");
        assert!(error.hint.is_some());
    }
    let kept = lab.send_with("orders", "second", "key => 'evt-7', on_conflict => 'keep_first'");
    assert_eq!((kept.id, &*kept.result), (first.id, "conflict"));

    lab.start("run");
    assert_eq!(lab.drain(), [("acknowledged", 1)]);
    assert_eq!(provider.bodies(), ["first"]);
}

#[test]
fn hosts_that_race_on_a_key_store_it_once() {
    let lab = Lab::new();
    let hosts: Vec<_> = (0..12).map(|_| lab.connect()).collect();
    let racing: Vec<_> =
        hosts.into_iter().map(|host| thread::spawn(move || host.send_with("orders", "x", "key => 'k'"))).collect();
    let answers: Vec<_> = racing.into_iter().map(|host| host.join().unwrap()).collect();
    assert_eq!(answers.iter().filter(|sent| sent.result == "stored").count(), 1);
    assert_eq!(answers.iter().map(|sent| sent.id).collect::<HashSet<_>>().len(), 1);
}

#[test]
fn fingerprints_follow_the_content_and_differ_between_databases() {
    let (lab, other) = (Lab::new(), Lab::new());
    let fingerprint = |lab: &Lab, payload| lab.intent(&lab.send("orders", payload)).fingerprint;
    assert_eq!(fingerprint(&lab, "yes"), fingerprint(&lab, "yes"));
    assert_ne!(fingerprint(&lab, "yes"), fingerprint(&lab, "no"));
    assert_ne!(fingerprint(&lab, "yes"), fingerprint(&other, "yes"));
}

#[test]
fn insert_and_copy_enqueue_too() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let insert = "insert into sendproof.outbox (route, payload, key) values ('orders', 'inserted', 'k')";
    let copy = "copy sendproof.outbox (route, payload, key) from stdin (format csv)";
    lab.execute(insert);
    lab.execute("insert into sendproof.outbox (route, payload_bytes) values ('orders', 'binary'::bytea)");
    assert_eq!(lab.copy_in(copy, "orders,copied 1,c\norders,copied 2,\n").unwrap(), 2);

    assert_eq!(lab.try_query(insert, &[]).unwrap_err().code, "23505");
    assert_eq!(lab.copy_in(copy, "orders,again,c\n").unwrap_err().code().unwrap().code(), "23505");
    lab.execute(&format!("{insert} on conflict do nothing"));
    assert_eq!(lab.send_with("orders", "copied 1", "key => 'c'").result, "already_stored");

    lab.start("run");
    assert_eq!(lab.drain(), [("acknowledged", 4)]);
    assert_eq!(provider.bodies(), ["binary", "copied 1", "copied 2", "inserted"]);
}

#[test]
fn cancel_withdraws_only_what_has_not_been_attempted() {
    let (lab, (provider, gate)) = (Lab::new(), Provider::gated());
    lab.route("orders", &provider.url, "");
    lab.start("relay");
    let (queued, kept) = (lab.send("orders", "queued"), lab.send("orders", "kept"));
    let pending = lab.send_with("orders", "pending", "not_before => now() + '1 hour'");
    lab.wait(&queued, "queued");
    for withdrawn in [&queued, &pending] {
        assert!(lab.cancel(withdrawn));
        assert!(!lab.cancel(withdrawn));
        assert_eq!(lab.intent(withdrawn).outcome(), ("cancelled", "requested"));
    }

    lab.start("worker");
    provider.wait_for(1);
    assert!(!lab.cancel(&kept));
    gate.open();
    assert_eq!(lab.drain(), [("acknowledged", 1), ("cancelled", 2)]);
    assert_eq!(provider.bodies(), ["kept"]);
}

#[test]
fn an_open_transaction_that_repeated_a_key_does_not_hold_up_its_intent() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let sent = lab.send_with("orders", "x", "key => 'k'");
    let host = lab.connect();
    host.execute("begin");
    assert_eq!(host.send_with("orders", "x", "key => 'k', reopen_failed => true").result, "already_stored");

    lab.start("run");
    lab.wait(&sent, "acknowledged");
    host.execute("commit");
    provider.assert_each_once(1);
}

#[test]
fn an_open_transaction_that_cancelled_one_intent_does_not_hold_up_the_others() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let doomed = lab.send("orders", "doomed");
    lab.send_many("orders", 20);
    lab.start("relay");
    lab.wait(&doomed, "queued");
    let host = lab.connect();
    host.execute("begin");
    assert!(host.cancel(&doomed));

    lab.start("worker");
    provider.wait_for(20);
    lab.wait(&lab.send("orders", "later"), "acknowledged");
    assert!(provider.requests_for(&doomed).is_empty());

    host.execute("rollback");
    assert_eq!(lab.drain(), [("acknowledged", 22)]);
    provider.assert_each_once(22);
}
