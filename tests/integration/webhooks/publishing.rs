//! Publishing, and what reaches the endpoints.

use super::*;

#[test]
fn an_event_fans_out_in_the_hosts_transaction_and_is_signed_for_each_endpoint() {
    let site = Site::running("");
    let all = site.add("acme", "/all?via=us");
    let invoices =
        site.add_with("acme", "/invoices", json!({ "event_types": ["invoice.*"], "headers": { "X-Team": "a" } }));
    site.add_with("acme", "/others", json!({ "event_types": ["invoice_paid", "invoice", "user.*"] }));
    site.add_with("acme", "/off", json!({ "enabled": false }));
    site.add("rival", "/rival");

    site.lab.execute("begin");
    assert_eq!(site.publish_with("'acme', 'invoice.paid', 'undone'::text, 'k'").len(), 2);
    site.lab.execute("rollback; begin");
    let sent = site.publish_with(r#"'acme', 'invoice.paid', '{"n":  1}'::json, 'k'"#);
    assert_eq!(site.lab.connect().states(), []);
    site.lab.execute("commit");

    site.lab.reach([("acknowledged", 2)]);
    site.receiver.assert_each_once(2);
    for (endpoint, path, team) in [(all, "/all?via=us", ""), (invoices, "/invoices", "a")] {
        let request = &site.received(path)[0];
        let own = sent.iter().find(|sent| site.lab.intent(sent).destination.as_ref() == Some(&endpoint.id)).unwrap();
        assert_eq!(request.text(), r#"{"n":  1}"#);
        let headers = ["webhook-id", "sendproof-event-type", "content-type", "x-team"].map(|name| request.header(name));
        assert_eq!(headers, [&own.id.to_string(), "invoice.paid", "application/json", team]);
        assert_signed(request, &[&endpoint.secret]);
    }
    site.lab.cli("audit verify");
}

#[test]
fn a_repeated_key_stores_nothing_even_for_an_endpoint_that_was_added_since() {
    let site = Site::running("");
    let publish = |status, tenant: &str, key: &str, payload: &str| {
        let event = json!({ "route": "hooks", "tenant": tenant, "event_type": "a", "payload": payload, "key": key });
        site.call(status, "POST /v1/events", event)
    };
    assert_eq!(publish(200, "acme", "unheard", "x")["intents"], json!([]));
    let endpoint = site.add("acme", "/early");
    let first = publish(201, "acme", "k", "x")["intents"][0].take();
    site.lab.reach([("acknowledged", 1)]);

    site.add("acme", "/late");
    let known =
        json!([{ "id": first["id"], "endpoint": endpoint.id, "result": "already_stored", "state": "acknowledged" }]);
    assert_eq!(publish(200, "acme", "k", "x")["intents"], known);
    assert_eq!(publish(200, "acme", "unheard", "x")["intents"], json!([]));
    assert_mentions(text(&publish(409, "acme", "k", "y")["detail"]), "another type or payload");

    site.add("rival", "/rival");
    publish(201, "rival", "k", "y");
    site.lab.reach([("acknowledged", 2)]);
    assert_eq!(site.receiver.bodies(), ["x", "y"]);
}

#[test]
fn a_plain_send_reaches_an_endpoint_only_as_its_tenant() {
    let site = Site::running("");
    let endpoint = site.add("acme", "/");
    for name in ["rival", "host", "acme"] {
        let intent = json!({ "route": "hooks", "destination": endpoint.id, "payload": name });
        assert_eq!(site.call_as(name, "POST /v1/intents", &intent).0, 201);
    }
    site.lab.reach([("failed", 2), ("acknowledged", 1)]);
    assert_eq!(site.receiver.bodies(), ["acme"]);
    assert_mentions(&site.lab.dump("sendproof.transitions"), "no endpoint of its tenant");
}

#[test]
fn retention_forgets_an_event_only_after_all_its_intents() {
    let site = Site::new("");
    site.lab.set("retention.records", "1s");
    site.lab.set("retention.payloads", "1s");
    site.lab.start("run");
    site.add("doubter", "/always/500");
    site.add("doubter", "/");
    site.add("acme", "/");
    let publish = |tenant: &str| site.publish_with(&format!("'{tenant}', 'a', 'x'::text, 'k'"));
    assert_eq!(["doubter", "acme", "nobody"].map(|tenant| publish(tenant).len()), [2, 1, 0]);

    site.lab.reach([("unresolved", 1)]);
    let events = || site.lab.column::<String>("select tenant from sendproof.events", &[]);
    watch("the closed events to go", PATIENCE, events, |tenants| tenants == &["doubter"]);
    assert_eq!(site.lab.value::<i64>("select count(*) from sendproof.deliveries", &[]), 1);
    let results = |tenant| publish(tenant).into_iter().map(|sent| sent.result).collect::<Vec<_>>();
    assert_eq!([results("doubter"), results("acme")], [["already_stored"], ["stored"]]);
}
