//! "What happened to this message?"

use serde_json::{Value, json};

use crate::support::*;

/// Where it stopped, and the four answers.
fn answers(lab: &Lab, sent: &Sent) -> Value {
    let trace = lab.cli_json(&format!("explain {}", sent.id));
    json!(["stopped_at", "event_accepted", "permitted", "attempted", "delivery_evidence"].map(|name| &trace[name]))
}

#[test]
fn the_ambiguity_drill() {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::Silence));
    let policy = "timeout = '1s'\nrequire = ['key']\nrepeats = { within = '5m', then = 'hold' }\n\
                  allow = [{ destination = 'reviewer-*', approval = true }]";
    lab.route("chat", &provider.url, policy);
    lab.execute(
        "select sendproof.approve('appr-test-009', 'chat', 'reviewer-test-room', '2999-01-01Z'),
                sendproof.approve('appr-test-old', 'chat', 'reviewer-test-room', now())",
    );
    lab.start("run");
    let send = |payload, key, to, approval| {
        lab.send_with("chat", payload, &format!("key => '{key}', destination => '{to}', approval => '{approval}'"))
    };
    let workflow = || send("private words", "evt-test-0042", "reviewer-test-room", "appr-test-009");
    let sent = workflow();
    assert_eq!(lab.wait(&sent, "unresolved").outcome(), ("unresolved", "timeout"));
    let again = workflow();
    assert_eq!((again.id, &*again.result, &*again.state), (sent.id, "already_stored", "unresolved"));
    assert_eq!(lab.states(), [("unresolved", 1)]);
    assert_eq!(answers(&lab, &sent), json!(["provider_receipt", true, true, true, false]));
    assert_mentions(&lab.cli(&format!("explain {}", sent.id)), &format!("sendproof resolve {}", sent.id));

    for (other, reason, boundary) in [
        (send("private words", "evt-test-0043", "reviewer-test-room", "appr-test-009"), "repeat", "idempotency_record"),
        (send("b", "evt-test-0044", "another-room", "appr-test-009"), "not_allowed", "route"),
        (send("c", "evt-test-0045", "reviewer-test-room", "appr-test-old"), "approval_expired", "approval"),
    ] {
        assert_eq!(lab.wait(&other, "held").outcome(), ("held", reason));
        assert_eq!(answers(&lab, &other), json!([boundary, true, false, false, false]));
    }

    let pack = lab.cli_json(&format!("evidence {}", sent.id));
    assert_eq!(pack["recipient"], json!({ "kind": "http", "pattern": "reviewer-*" }));
    assert_eq!(pack["approval_expires_at"], "2999-01-01T00:00:00Z");
    assert_eq!((&pack["key"], &pack["reissues"][0]["times"]), (&json!("evt-test-0042"), &json!(1)));
    lab.cli(&format!("resolve {} --as confirmed --evidence 'seen in reviewer-test-room'", sent.id));
    assert_eq!(answers(&lab, &sent), json!([null, true, true, true, true]));
    for format in ["", "--json"] {
        let pack = lab.cli(&format!("evidence {} {format}", sent.id));
        assert_mentions(&pack, "appr-test-009");
        assert_hides(&pack, "private words");
        assert_hides(&pack, "reviewer-test-room");
    }
    assert_eq!(provider.count(), 1);
    lab.cli("audit verify");
}

#[test]
fn it_stops_at_the_first_boundary_that_is_unproved() {
    let (lab, provider) = (Lab::new(), Provider::new(|request| Reply::status(request.text().parse().unwrap())));
    lab.route("strict", &provider.url, "require = ['sender', 'sender_evidence', 'key']");
    lab.route("rooms", &format!("{}/{{destination}}", provider.url), "");
    lab.start("run");
    let cases = [
        ("strict", "200", "", json!(["event_id", false, false, false, false])),
        ("strict", "200", "key => '1', sender => 's'", json!(["endpoint_verification", false, false, false, false])),
        ("strict", "200", "key => '2', sender_evidence => 'e'", json!(["sender", false, false, false, false])),
        ("rooms", "200", "", json!(["recipient", true, true, false, false])),
        ("rooms", "200", "destination => 'a', expires_at => now()", json!(["attempt", true, true, false, false])),
        ("rooms", "400", "destination => 'a'", json!(["provider_receipt", true, true, true, false])),
        ("rooms", "200", "destination => 'a'", json!([null, true, true, true, true])),
    ];
    for (route, status, arguments, expected) in cases {
        let sent = lab.send_with(route, status, arguments);
        lab.drain();
        assert_eq!(answers(&lab, &sent), expected, "{route} {status} {arguments}");
    }

    let later = lab.send_with("rooms", "200", "ordering_key => 'k', not_before => '2999-01-01Z'");
    let behind = lab.send_with("rooms", "200", "ordering_key => 'k'");
    until("its turn", || lab.cli(&format!("explain {}", later.id)).contains("due at 2999-01-01"));
    assert_mentions(&lab.cli(&format!("explain {}", behind.id)), &format!("sendproof explain {}", later.id));
    assert_eq!(lab.cli_json(&format!("explain {}", later.id))["boundaries"][0]["status"], "not_required");
}
