//! Acting on intents and routes.

use super::*;

#[test]
fn each_action_takes_effect_under_its_tokens_name() {
    let site = Site::start("run");
    site.make("once", "twice", "acknowledged");
    for (action, sent, state, requests) in [
        ("resolve", site.make("chat", "lost", "unresolved"), "confirmed", 1),
        ("replay", site.make("chat", "lost", "unresolved"), "unresolved", 2),
        ("retry", site.make("chat", "bad", "failed"), "failed", 2),
        ("cancel", site.make("guarded", "a", "held"), "cancelled", 0),
        ("approve", site.make("guarded", "b", "held"), "acknowledged", 1),
        ("release", site.make("once", "twice", "held"), "acknowledged", 1),
    ] {
        let (path, mut body) = (path_of(&sent, &format!("/{action}")), body_for(action));
        let seq = site.get("viewer", &path_of(&sent, "")).1["seq"].as_u64().unwrap();
        body["seq"] = json!(seq - 1);
        let (status, stale) = site.post("operator", &path, &body);
        assert_eq!(
            (status, &stale["result"], &stale["state"]),
            (409, &json!("refused"), &json!(site.lab.intent(&sent).state))
        );
        body["seq"] = json!(seq);
        assert_eq!(site.post("operator", &path, &body).1["result"], "recorded", "{action}");
        until(action, || site.provider.requests_for(&sent).len() == requests);
        site.lab.wait(&sent, state);
        let record = site.get("viewer", &path_of(&sent, "")).1;
        let step = record["history"].as_array().unwrap().iter().find(|step| step["seq"] == seq + 1).unwrap();
        assert_mentions(step["owner"].as_str().unwrap(), "token operator");
    }
}

#[test]
fn a_filter_is_guarded_and_never_means_everything() {
    let site = Site::start("api");
    site.lab.send_many("chat", 3);
    let other = site.lab.send("once", "x");
    let cancel = |query: &str, body: &str| site.post("host", &format!("/v1/intents/cancel?{query}"), body);
    assert_refused(cancel("expect=4", ""), 400, "filter");
    assert_refused(site.post("ann", "/v1/intents/cancel", ""), 400, "filter");
    assert_refused(cancel("route=chat&expect=2", ""), 409, "3 intents match");
    assert_refused(cancel("route=chat", r#"{"seq": 1}"#), 400, "seq");
    assert_refused(cancel("route=chat", r#"{"dry_run": true}"#), 400, "dry_run");
    assert_eq!(cancel("route=chat&dry_run=true", "").1["recorded"], 3);
    for (action, body, word) in [
        ("/replay", json!({}), "accept_duplicate_risk"),
        ("/replay", json!({ "accept_duplicate_risk": false }), "accept_duplicate_risk"),
        ("/resolve", json!({ "status": "confirmed", "evidence": " " }), "evidence"),
        ("/approve", json!({}), "expires_at"),
        ("/approve", json!({ "expires_at": "2001-01-01T00:00:00Z" }), "a second to a year"),
    ] {
        assert_refused(site.post("operator", &path_of(&other, action), body), 400, word);
    }
    assert_eq!(site.lab.states(), [("pending", 4)]);
    assert_eq!(cancel("route=chat&expect=3", "").1["recorded"], 3);
    assert_eq!(site.lab.states(), [("pending", 1), ("cancelled", 3)]);
}

#[test]
fn approvals_keep_their_exact_expiry_and_a_pause_shows() {
    let site = Site::start("run");
    let (expires_at, held) = (in_an_hour(), site.make("guarded", "later", "held"));
    let approval =
        |payload| json!({ "approval": "a", "route": "guarded", "expires_at": expires_at, "payload": payload });
    assert_eq!(site.post("approver", "/v1/approvals", approval("before")).0, 204);
    assert_refused(site.post("approver", "/v1/approvals", approval("other")), 409, "taken");
    assert_refused(site.post("operator", "/v1/routes/gaurded/pause", ""), 409, "gaurded");
    assert_eq!(site.post("operator", "/v1/routes/guarded/pause", "").1, json!({ "route": "guarded", "paused": true }));
    let route = site.get("viewer", "/v1/routes").1["routes"][1].take();
    assert_eq!((&route["paused"], &route["states"]), (&json!(true), &json!({ "held": 1 })));
    assert_mentions(route["switched_by"].as_str().unwrap(), "token operator");

    let named = site.send("host", json!({ "route": "guarded", "payload": "before", "approval": "a" }));
    assert_eq!(site.post("approver", &path_of(&held, "/approve"), json!({ "expires_at": expires_at })).0, 200);
    site.post("operator", "/v1/routes/guarded/resume", "");
    for sent in [named, held] {
        site.lab.wait(&sent, "acknowledged");
        assert_eq!(site.get("viewer", &path_of(&sent, "/evidence")).1["approval_expires_at"], expires_at);
    }
}
