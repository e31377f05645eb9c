//! Sending and listing.

use super::*;

#[test]
fn each_form_of_payload_reaches_the_provider_byte_for_byte() {
    let site = Site::start("run");
    let forms: [(&str, &[u8]); 4] = [
        (r#""payload": "a \"b\"\n\u00e9\u0000""#, "a \"b\"\né\0".as_bytes()),
        (r#""payload": {"z": 1.50,  "a": ["\u00e9"]} "#, br#"{"z": 1.50,  "a": ["\u00e9"]}"#),
        (r#""payload": 12345678901234567890123"#, b"12345678901234567890123"),
        (r#""payload_base64": "/wAB""#, &[255, 0, 1]),
    ];
    let read_back = forms.map(|(field, bytes)| {
        let sent = site.send("host", format!(r#"{{"route": "chat", "headers": {{"x-trace": "7"}}, {field}}}"#));
        site.lab.wait(&sent, "acknowledged");
        let request = &site.provider.requests_for(&sent)[0];
        assert_eq!((&request.body[..], request.header("x-trace").as_str()), (bytes, "7"));
        site.get("approver", &path_of(&sent, "/payload")).1
    });
    assert_eq!(read_back[0]["payload"], "a \"b\"\né\0");
    assert_eq!(
        read_back[3],
        json!({ "payload": null, "payload_base64": "/wAB", "headers": { "x-trace": "7" }, "excerpt": null })
    );
    assert_hides(&site.process.log(), "12345678901234567890123");
}

#[test]
fn a_known_key_answers_with_its_first_intent() {
    let site = Site::start("run");
    let first = site.send("bob", json!({ "route": "chat", "key": "k", "payload": "bad" }));
    site.lab.wait(&first, "failed");
    for (payload, on_conflict, reopens, status, result) in [
        ("bad", "error", false, 200, "already_stored"),
        ("other", "error", false, 409, "conflict"),
        ("other", "keep_first", false, 200, "conflict"),
        ("bad", "error", true, 200, "reopened"),
    ] {
        let again = json!({ "route": "chat", "key": "k", "payload": payload, "on_conflict": on_conflict, "reopen_failed": reopens });
        let (got, answer) = site.post("bob", "/v1/intents", again);
        assert_eq!((got, &answer["result"], &answer["id"]), (status, &json!(result), &json!(first.id)));
        assert_eq!(answer["state"], if reopens { "pending" } else { "failed" });
    }
    let record = site.get("bob", &path_of(&first, "")).1;
    assert_eq!((&record["sender"], &record["sender_evidence"]), (&json!("bob"), &json!("API token bob")));
    assert_mentions(record["history"][0]["owner"].as_str().unwrap(), "token bob");
}

fn batch(keys: &[&str], payload: &str) -> Value {
    let intents: Vec<_> = keys.iter().map(|key| json!({ "route": "chat", "key": key, "payload": payload })).collect();
    json!({ "intents": intents })
}

#[test]
fn a_batch_is_stored_whole_or_not_at_all() {
    let site = Site::start("api");
    let post = |token, body: Value| site.post(token, "/v1/intents/batch", body);
    let (status, first) = post("host", batch(&["a", "b"], "x"));
    assert_eq!(
        (status, post("host", batch(&["b", "a"], "x")).1["intents"][1]["id"].clone()),
        (201, first["intents"][0]["id"].clone())
    );
    assert_eq!(post("host", batch(&["a"], "x")).0, 200);

    let (status, problem) = post("host", batch(&["new", "b"], "y"));
    assert_eq!((status, &problem["index"], &problem["id"]), (409, &json!(1), &first["intents"][1]["id"]));
    assert_refused(post("host", batch(&["new", ""], "x")), 400, "intents[1]: key is empty");
    let after_a_sound_one = |intent| json!({ "intents": [{ "route": "chat", "payload": 1, "key": "new" }, intent] });
    assert_refused(post("host", after_a_sound_one(json!({ "route": "chat" }))), 400, "intents[1]: payload");
    assert_refused(post("chat-only", after_a_sound_one(json!({ "route": "once", "payload": 1 }))), 403, "routes");
    assert_refused(post("host", batch(&["new"; 1001], "x")), 400, "at most 1000");
    assert_eq!(site.keys("viewer", ""), ["a", "b"]);
    assert_eq!(post("host", batch(&["new"; 1000], "x")).1["intents"][999]["result"], "already_stored");
}

#[test]
fn pages_stay_stable_while_intents_come_and_move() {
    let site = Site::start("api");
    site.post("host", "/v1/intents/batch", batch(&["a", "b", "c", "d", "e"], "x"));
    let next = |query: &str| {
        site.get("viewer", &format!("/v1/intents?{query}")).1["next"]
            .as_str()
            .map(|id| format!("state=pending&limit=2&after={id}"))
    };
    assert_eq!(site.keys("viewer", "state=pending&limit=2"), ["a", "b"]);
    let second = next("state=pending&limit=2").unwrap();
    site.post("host", "/v1/intents/cancel?key=b", "");
    site.send("ann", json!({ "route": "once", "key": "f&g é", "payload": 1, "destination": "room" }));
    assert_eq!(site.keys("viewer", &second), ["c", "d"]);
    let third = next(&second).unwrap();
    assert_eq!((site.keys("viewer", &third), next(&third)), (vec!["e".into(), "f&g é".into()], None));

    for query in ["route=once", "sender=ann", "destination=room", "key=f%26g+%C3%A9"] {
        assert_eq!(site.keys("viewer", query), ["f&g é"], "{query}");
    }
    let soon = in_an_hour();
    for (query, count) in [
        ("reason=requested", 1),
        ("state=cancelled&state=pending", 6),
        ("http_status=500", 0),
        (&format!("since={soon}"), 0),
        (&format!("until={soon}"), 6),
    ] {
        assert_eq!(site.keys("viewer", query).len(), count, "{query}");
    }
    for query in ["limit=0", "limit=1001", "after=x", "state=sent", "since=soon", "key=a&key=b"] {
        assert_refused(site.get("viewer", &format!("/v1/intents?{query}")), 400, query.split('=').next().unwrap());
    }
}
