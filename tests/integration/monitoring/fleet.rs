//! A real Prometheus scrapes a running fleet.

use serde_json::Value as Json;

use crate::support::*;

/// Each query of the dashboard with its panel's title, as Grafana would send it with "All" chosen.
fn dashboard_queries() -> Vec<(String, String)> {
    let dashboard: Json = serde_json::from_str(&read("dashboards/sendproof.json")).unwrap();
    let mut queries = Vec::new();
    let mut add = |title: &Json, query: &str| {
        let query = query.replace("$namespace", ".*").replace("$database", ".*").replace("$route", ".*");
        let query = query.replace("$__rate_interval", "5m");
        queries.push((title.as_str().unwrap().to_owned(), query));
    };
    for panel in dashboard["panels"].as_array().unwrap() {
        if panel["type"] == "row" {
            assert_eq!(panel["collapsed"], false, "a collapsed row hides its panels from this test");
            continue;
        }
        panel["targets"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|target| add(&panel["title"], target["expr"].as_str().unwrap()));
    }
    for variable in dashboard["templating"]["list"].as_array().unwrap().iter().filter(|it| it["type"] == "query") {
        let arguments = variable["query"].as_str().unwrap().strip_prefix("label_values(").unwrap();
        add(&variable["label"], arguments.rsplit_once(',').unwrap().0);
    }
    queries
}

/// The first query of that panel.
fn panel(title: &str) -> String {
    dashboard_queries().into_iter().find(|(known, _)| known == title).expect(title).1
}

/// Each metric that a query names, with its label matchers.
fn selectors(query: &str) -> impl Iterator<Item = &str> {
    query.match_indices("sendproof_").map(|(start, _)| {
        let rest = &query[start..];
        let name = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
        &rest[..if rest[name..].starts_with('{') { rest.find('}').unwrap() + 1 } else { name }]
    })
}

#[test]
fn a_lost_reply_fires_the_alert_until_it_is_resolved() {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::Reset));
    lab.route("orders", &provider.url, "");
    let prometheus = Prometheus::scraping(&["relay", "relay", "worker"].map(|role| lab.start(role)));
    prometheus.wait_for(&panel("Unresolved intents"), &[0.0]);
    prometheus.wait_for_alerts(&[]);

    let sent = lab.send("orders", "an order");
    prometheus.wait_for(r#"sendproof_intents{route="orders", state="unresolved"}"#, &[1.0, 1.0]);
    prometheus.wait_for_alerts(&["SendproofIntentsUnresolved: Route orders has 1 unresolved."]);
    prometheus.wait_for(&panel("Unresolved intents"), &[1.0]);
    prometheus.wait_for(&format!("({}) > bool 0", panel("Oldest unresolved")), &[1.0]);

    lab.cli(&format!("resolve {} --as acknowledged --evidence 'their log has it'", sent.id));
    prometheus.wait_for(&panel("Oldest unresolved"), &[0.0]);
    prometheus.wait_for_alerts(&[]);

    lab.try_cli(&format!("resolve {} --as not-accepted --evidence 'their export lacks it'", sent.id));
    let contradiction = "SendproofContradiction: Evidence went against the record of route orders: 1 in the last hour.";
    prometheus.wait_for_alerts(&[contradiction]);
    prometheus.wait_for(&panel("Contradictions in the last hour"), &[1.0]);
    provider.assert_each_once(1);
}

#[test]
fn each_database_is_counted_and_named_by_itself() {
    let (lab, billing, provider) = (Lab::new(), Lab::new(), Provider::new(|_| Reply::Reset));
    let proxy = Proxy::to(&billing.database_url);
    lab.route("orders", &provider.url, "");
    lab.unset("database");
    lab.unset("broker");
    lab.set("databases.shop.url", &lab.database_url);
    lab.set("databases.billing.url", &proxy.url);
    let prometheus = Prometheus::scraping(&[lab.start("run")]);

    lab.send("orders", "an order");
    billing.send("orders", "an invoice");
    prometheus.wait_for_alerts(&[
        "SendproofIntentsUnresolved: Database billing: Route orders has 1 unresolved.",
        "SendproofIntentsUnresolved: Database shop: Route orders has 1 unresolved.",
    ]);
    prometheus.wait_for(&panel("Unresolved intents"), &[2.0]);
    // Rules match these with a database's gauges, which would fail in silence if one lacked the label.
    let unnamed = r#"{__name__=~"sendproof_(errors|attempts|transitions)_total", database=""}"#;
    assert_eq!(prometheus.values(unnamed), [0.0; 0]);

    proxy.cut_off();
    prometheus.wait_for(r#"ALERTS{alertname="SendproofDatabaseDown", database="billing"}"#, &[1.0]);
    prometheus.wait_for(r#"count(ALERTS{alertname="SendproofDatabaseDown"})"#, &[1.0]);
    provider.assert_each_once(2);
}

#[test]
fn every_shipped_query_evaluates_against_series_that_a_healthy_fleet_has() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.webhooks_route("hooks");
    lab.set_toml("routes.hooks.allow_http", "true");
    lab.set_toml("routes.hooks.allow_networks", "['127.0.0.1/32']");
    lab.cli(&format!("endpoints add hooks --tenant acme --url {}", provider.url));
    let prometheus = Prometheus::scraping(&["relay", "worker"].map(|role| lab.start(role)));
    let (panels, rules) = (dashboard_queries(), prometheus.rules());
    assert!(!panels.is_empty() && !rules.is_empty());

    for (title, query) in &panels {
        // Rates need traffic between two scrapes, and an idle route's quantile is not a number.
        let look = || {
            lab.send("orders", "an order");
            lab.connect().execute("select sendproof.publish('hooks', 'acme', 'order.paid', '{}')");
            prometheus.values(query)
        };
        watch(&format!("numbers in {title}: {query}"), PATIENCE, look, |seen| {
            !seen.is_empty() && seen.iter().all(|value| value.is_finite())
        });
    }
    let alerts = rules.iter().map(|rule| rule["query"].as_str().unwrap());
    for selector in panels.iter().map(|(_, query)| query.as_str()).chain(alerts).flat_map(selectors) {
        until(&format!("a series for {selector}"), || !prometheus.values(selector).is_empty());
    }
    watch(
        "every rule to be healthy and inactive",
        PATIENCE,
        || prometheus.rules(),
        |rules| rules.iter().all(|rule| rule["health"] == "ok" && rule["state"] == "inactive"),
    );
}

#[test]
fn replicas_do_not_multiply_a_count_and_one_that_is_cut_off_reports_none() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let proxy = Proxy::to(&lab.database_url);
    lab.set("database.url", &proxy.url);
    let cut_off = lab.start("relay");
    lab.set("database.url", &lab.database_url);
    let prometheus = Prometheus::scraping(&[cut_off.clone(), lab.start("relay"), lab.start("relay")]);
    let backlog = panel("Backlog").replace(r#"route=~".*""#, r#"route="orders""#);
    let by_replica = r#"sum by (instance) (sendproof_intents{route="orders"})"#;

    lab.send_many("orders", 10);
    prometheus.wait_for(by_replica, &[10.0; 3]);
    prometheus.wait_for(&backlog, &[10.0]);

    lab.start("worker");
    assert_eq!(lab.drain(), [("acknowledged", 10)]);
    prometheus.wait_for(by_replica, &[0.0; 3]);
    prometheus.wait_for(&backlog, &[0.0]);

    proxy.cut_off();
    prometheus.wait_for(by_replica, &[0.0; 2]);
    prometheus.wait_for("sum(up)", &[3.0]);
    prometheus.wait_for(&backlog, &[0.0]);
    let (status, page) = cut_off.get("/metrics");
    assert_eq!(status, 200);
    assert_mentions(&page, "sendproof_build_info");
    for name in ["intents", "oldest_intent_age_seconds", "route_paused", "route_workers", "contradictions_total"] {
        assert_hides(&page, &format!("sendproof_{name}"));
    }

    proxy.restore();
    prometheus.wait_for(by_replica, &[0.0; 3]);
    provider.assert_each_once(10);
}

#[test]
fn a_contradiction_is_counted_on_a_route_that_no_process_has_any_longer() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    let old = lab.start("run");
    let sent = lab.send("orders", "an order");
    lab.wait(&sent, "acknowledged");
    old.kill();
    lab.unset("routes.orders");
    lab.route("mail", &provider.url, "");
    let (relay, orders) = (lab.start("relay"), [("route", "orders")]);
    until("the route to be gone", || relay.metric("sendproof_route_workers", &orders).is_none());

    relay.wait_for_metric("sendproof_contradictions_total", &orders, 0.0);
    lab.try_cli(&format!("resolve {} --as not-accepted --evidence 'their export lacks it'", sent.id));
    relay.wait_for_metric("sendproof_contradictions_total", &orders, 1.0);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_memory_alarm_starts_the_blocked_brokers_alert_and_its_end_clears_it() {
    let rabbitmq = Server::rabbitmq();
    rabbitmq.start();
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.set("broker.url", &rabbitmq.url);
    lab.route("orders", &provider.url, "");
    let prometheus = Prometheus::scraping(&["relay", "worker"].map(|role| lab.start(role)));
    lab.wait(&lab.send("orders", "before"), "acknowledged");
    // Still pending: the wait before it fires is left to promtool.
    let alert = r#"ALERTS{alertname="SendproofBrokerBlocked"}"#;

    rabbitmq.control(&["ctl", "set_vm_memory_high_watermark", "0"]);
    // RabbitMQ tells only a connection that publishes.
    let mut sent = 1;
    until("the alert to start", || {
        lab.send("orders", "during");
        sent += 1;
        prometheus.values(alert) == [1.0]
    });

    rabbitmq.control(&["ctl", "set_vm_memory_high_watermark", "0.6"]);
    prometheus.wait_for(alert, &[]);
    assert_eq!(lab.drain(), [("acknowledged", sent)]);
    provider.assert_each_once(sent);
}
