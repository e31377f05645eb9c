use std::time::Duration;

use crate::support::*;

fn answering(body: &'static str) -> Provider {
    Provider::new(move |_| Reply::ok().body(body))
}

fn lookup(site: &Provider, more: &str) -> String {
    format!("timeout = '1s'\nlookup = {{ url = '{}/{{id}}', every = '100ms', {more} }}", site.url)
}

/// Waits until the provider has been asked a few more times, so that its earlier answers have been weighed.
fn hear_out(site: &Provider) {
    site.wait_for(site.count() + 3);
}

#[test]
fn a_refusal_counts_only_once_the_request_can_no_longer_be_in_flight() {
    let (lab, site) = (Lab::new(), answering(r#"{"status": "not_accepted"}"#));
    let provider = Provider::new(|request| if request.nth == 1 { Reply::Reset } else { Reply::ok() });
    lab.route("orders", &provider.url, &lookup(&site, "settle = '1s', confirm = false"));
    lab.start("run");
    let sent = lab.send("orders", "x");
    assert_eq!(lab.wait(&sent, "acknowledged").attempts, 2);
    let gap =
        "select extract(epoch from max(at) - min(at))::float8 from sendproof.transitions where state = 'attempted'";
    assert!(lab.value::<f64>(gap, &[]) >= 2.0);
    assert!(site.count() > 1, "it was not asked before `settle`");
}

#[test]
fn what_is_no_evidence_leaves_it_unresolved() {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::Reset));
    let refusal = r#"{"status": "not_accepted"}"#;
    let sites = [
        ("missing", Provider::new(move |_| Reply::status(404).body(refusal)), ""),
        ("failing", Provider::new(move |_| Reply::status(500).body(refusal)), ""),
        ("garbled", answering("not_accepted"), ""),
        ("unlisted", answering(r#"{"status": "failed"}"#), ""),
        ("forgetful", answering(refusal), ", within = '1s'"),
    ];
    for (route, site, more) in &sites {
        lab.route(route, &provider.url, &lookup(site, &format!("settle = '1ms'{more}")));
        lab.send(route, "x");
    }
    lab.start("run");
    for (_, site, _) in &sites {
        until("questions past `settle`", || {
            site.requests().iter().any(|last| last.at > site.requests()[0].at + Duration::from_millis(1500))
        });
    }
    assert_eq!(lab.states(), [("unresolved", 5)]);
    provider.assert_each_once(5);
}

#[test]
fn a_refusal_from_after_a_change_of_endpoint_proves_nothing() {
    let (lab, provider, site) =
        (Lab::new(), Provider::new(|_| Reply::Reset), answering(r#"{"status": "not_accepted"}"#));
    let serve = |path: &str, settings: &str| {
        lab.write("url", &format!("{}/{path}", provider.url));
        lab.route("orders", "", &format!("max_attempts = 1\nurl = {{ file = 'url' }}\n{settings}"));
        lab.start("run")
    };
    let (first, sent) = (serve("old", "timeout = '1s'"), lab.send("orders", "x"));
    lab.wait(&sent, "unresolved");
    first.kill();
    serve("new", &lookup(&site, "settle = '1ms'"));
    until("the deadline", || lab.value("select max(at) + '1.1s' < now() from sendproof.transitions", &[]));
    hear_out(&site);
    assert_eq!(lab.intent(&sent).state, "unresolved");
    lab.write("url", &format!("{}/old", provider.url));
    lab.wait(&sent, "failed");
}

#[test]
fn other_shapes_are_mapped_and_an_acknowledged_intent_moves_on() {
    let lab = Lab::new();
    let provider = Provider::new(|request| match &*request.path {
        "/send" => Reply::ok().body(format!(r#"{{"id": "a/{}"}}"#, request.text())),
        "/status/a%2F1" => Reply::ok().body(r#"{"data": [{"state": "DELIVERED"}]}"#),
        _ => Reply::ok().body(r#"{"data": [{"state": 550}]}"#),
    });
    let elsewhere = answering(r#"{"status": "confirmed"}"#);
    let (login, words) =
        ("headers = { Authorization = 'Bearer ours' }", "{ confirmed = ['delivered'], undelivered = ['550'] }");
    let mapped = format!("url = '{}/status/{{receipt}}', status = '/data/0/state', statuses = {words}", provider.url);
    lab.route("sms", &format!("{}/send", provider.url), &format!("{login}\nlookup = {{ {mapped} }}"));
    lab.route("other", &provider.url, &format!("{login}\n{}", lookup(&elsewhere, "headers = { X-Key = 'theirs' }")));
    lab.start("run");
    assert_eq!(lab.wait(&lab.send("sms", "1"), "confirmed").receipt.unwrap(), "a/1");
    lab.wait(&lab.send("sms", "2"), "undelivered");
    lab.wait(&lab.send("other", "3"), "confirmed");
    assert!(provider.requests().iter().all(|request| request.header("authorization") == "Bearer ours"));
    let asked = &elsewhere.requests()[0];
    assert_eq!([asked.header("authorization"), asked.header("x-key")], ["", "theirs"]);
}

#[test]
fn the_fleet_shares_one_rate() {
    let (lab, provider, site) = (Lab::new(), Provider::new(|_| Reply::Reset), answering("{}"));
    lab.route("orders", &provider.url, &lookup(&site, "rate = '20/s'"));
    let fleet = [lab.start("run"), lab.start("worker"), lab.start("worker")];
    // Each learns of the others from its next heartbeat.
    let all_have_beaten = "select min(seen_at) > $1 from sendproof.processes";
    let joined: std::time::SystemTime = lab.value("select now()", &[]);
    until("a heartbeat of each", || lab.value(all_have_beaten, &[&joined]));
    lab.send_many("orders", 200);
    site.wait_for(70);
    let asked = site.requests();
    assert!(asked[69].at - asked[0].at > Duration::from_millis(2500), "{:?}", asked[69].at - asked[0].at);
    assert!(fleet.iter().all(|worker| worker.metric("sendproof_lookups_total", &[("answer", "nothing")]) > Some(0.0)));
}
