//! Refusals, doubts, and endpoints that fail alone.

use super::*;

#[test]
fn a_refusal_is_retried_and_410_or_long_failure_disables_and_tells_the_host() {
    let site = Site::running("disable_after = '2s'\nmax_attempts = 100\nnotify = { route = 'outcomes' }");
    let mended = site.add("mended", "/first/404");
    let sent = site.reach("mended", "acknowledged");
    assert_eq!(site.receiver.requests_for(&sent).len(), 2);
    assert_eq!(site.show(&mended)["health"], "healthy");

    for (told, (reason, path)) in [("gone", "/always/410"), ("failing", "/always/404")].into_iter().enumerate() {
        let endpoint = site.add(reason, path);
        let sent = site.reach(reason, "failed");
        assert_eq!(site.receiver.requests_for(&sent).len() == 1, reason == "gone");
        let shown = site.show(&endpoint);
        assert_eq!([&shown["health"], &shown["disabled_reason"]], ["disabled", reason]);
        let words = watch("word to the host", PATIENCE, || site.received("/outcomes"), |words| words.len() > told);
        assert_eq!(
            serde_json::from_slice::<Value>(&words[told].body).unwrap(),
            json!({ "type": "endpoint.disabled", "endpoint": endpoint.id, "route": "hooks", "tenant": reason, "reason": reason })
        );
        assert!(site.publish_with(&format!("'{reason}', 'a', 'x'::text")).is_empty());

        assert_eq!(site.change(&endpoint, json!({ "enabled": true, "url": site.url("/") }))["health"], "healthy");
        site.reach(reason, "acknowledged");
    }
    assert_eq!(site.lab.drain(), [("acknowledged", 5), ("failed", 2)]);
}

#[test]
fn a_doubt_is_replayed_only_under_the_declaration_and_to_the_url_that_it_was_sent_under() {
    let gate = Gate::default();
    let held = gate.clone();
    let site = Site::with(Provider::new(move |request| by_path(request).behind(&held)), "");
    site.lab.start("run");
    let declared = json!({ "deduplicates_for": "1h" });
    let [_, in_flight, later] =
        ["declared", "in-flight", "later"].map(|tenant| site.add_with(tenant, "/first/500", declared.clone()));
    let [_, too_late] = ["silent", "too-late"].map(|tenant| site.add(tenant, "/first/500"));
    let [replayed, doubts @ ..] =
        ["declared", "in-flight", "later", "silent", "too-late"].map(|tenant| site.publish(tenant));
    site.receiver.wait_for(5);

    // The pause holds the replays back, so that one URL changes between a doubt and its replay.
    let switch =
        |verb| assert_eq!(site.call_as("operator", &format!("POST /v1/routes/hooks/{verb}"), &Value::Null).0, 200);
    switch("pause");
    site.change(&in_flight, json!({ "url": site.url("/moved") }));
    site.change(&too_late, declared);
    gate.open();
    until("the results", || site.lab.states().of("attempted") == 0);
    site.change(&later, json!({ "url": site.url("/moved") }));
    switch("resume");

    site.lab.wait(&replayed, "acknowledged");
    // A later doubt has had its replay too, so theirs would have come by now.
    site.reach("declared", "acknowledged");
    site.lab.reach([("acknowledged", 2), ("unresolved", 4)]);
    assert_eq!(site.receiver.requests_for(&replayed).len(), 2);
    assert_eq!(doubts.map(|sent| site.receiver.requests_for(&sent).len()), [1; 4]);
    assert_mentions(&site.lab.cli(&format!("show {}", replayed.id)), "deduplicates for 1h, as declared by token host");
}

#[test]
fn each_endpoint_has_its_own_breaker_and_rate_and_the_route_has_no_breaker() {
    let site = Site::running("breaker = { after = 3, cooldown = '1h' }");
    let dead: Vec<_> = (0..6).map(|number| format!("/always/404/{number}")).collect();
    let endpoints: Vec<_> = dead.iter().map(|path| site.add("dead", path)).collect();
    site.add_with("acme", "/slow", json!({ "rate": "1/h" }));
    site.add("acme", "/quick");
    let publish = |tenant: &str, events| {
        (0..events).for_each(|_| drop(site.publish_with(&format!("'{tenant}', 'a', 'x'::text"))))
    };

    publish("dead", 5);
    site.receiver.wait_for(18);
    publish("acme", 20);
    until("the quick one's events", || site.lab.states().of("acknowledged") >= 21);
    assert_eq!(dead.iter().map(|path| site.received(path).len()).collect::<Vec<_>>(), [3; 6]);
    assert_eq!(["/slow", "/quick"].map(|path| site.received(path).len()), [1, 20]);

    // Neither a mended endpoint nor a deleted one waits for the cooldown.
    site.change(&endpoints[0], json!({ "url": site.url("/mended") }));
    until("the mended one's events", || site.received("/mended").len() == 5);
    site.call(204, &format!("DELETE {}", endpoints[1].path("")), Value::Null);
    watch("the deleted one's events to fail", PATIENCE, || site.lab.states(), |states| states.of("failed") == 5);
    site.change(&endpoints[2], json!({ "enabled": false }));
    watch("the disabled one's events to fail", PATIENCE, || site.lab.states(), |states| states.of("failed") == 10);
    assert_eq!(site.receiver.count(), 18 + 21 + 5);
}

#[test]
fn a_doubt_does_not_become_a_failure_when_its_endpoint_is_disabled_deleted_or_gone() {
    let gate = Gate::default();
    let held = gate.clone();
    let doubt_then_gone =
        move |request: &Request| Reply::status(if request.nth == 1 { 500 } else { 410 }).behind(&held);
    let site = Site::with(Provider::new(doubt_then_gone), "");
    site.lab.start("run");
    let tenants = ["disabled", "deleted", "gone"];
    let [disabled, deleted, gone] =
        tenants.map(|tenant| site.add_with(tenant, "/", json!({ "deduplicates_for": "1h" })));
    let doubts = tenants.map(|tenant| site.publish(tenant));
    site.receiver.wait_for(3);
    site.change(&disabled, json!({ "enabled": false }));
    site.call(204, &format!("DELETE {}", deleted.path("")), Value::Null);
    gate.open();

    until("the replay's 410", || site.show(&gone)["disabled_reason"] == "gone");
    // A later doubt has had its replay too, so theirs would have come by now.
    let later = site.add_with("later", "/", json!({ "deduplicates_for": "1h" }));
    site.publish("later");
    until("the later replay's 410", || site.show(&later)["disabled_reason"] == "gone");
    assert_eq!(site.lab.drain(), [("unresolved", 4)]);
    assert_eq!(doubts.map(|sent| site.receiver.requests_for(&sent).len()), [1, 1, 2]);
}
