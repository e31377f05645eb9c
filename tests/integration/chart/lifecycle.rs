//! One release, from install to uninstall.

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::pod::Pod;
use super::{CHART, items};
use crate::support::*;

const TOKEN: &str = "Bearer only-in-the-secret";
const RELAY: &str = "deployment sendproof-relay";
const WORKER: &str = "deployment sendproof-worker";

#[test]
#[ignore = "run with ./dev check-chart"]
fn a_release_is_installed_serves_is_upgraded_rolled_back_and_removed() {
    let (lab, (provider, gate), port) = (Lab::unmigrated(), Provider::gated(), Port::reserve());
    // Only so that the lab removes the queue.
    lab.route("orders.eu", &provider.url, "");
    let (database, broker) = (Proxy::to(&lab.database_url), Proxy::to(&lab.broker_url));
    let cluster = Cluster::start();
    let secrets = json!({ "database-url": database.url.as_str(), "amqp-url": broker.url.as_str(), "token": TOKEN });
    let secret =
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "sendproof" }, "stringData": secrets });
    cluster.submit("create", &secret).unwrap();
    let token = json!({ "secretKeyRef": { "name": "sendproof", "key": "token" } });
    let route = json!({ "url": provider.url, "concurrency": 8, "headers": { "Authorization": token } });
    let mut values = json!({
        "metrics": { "port": port.number },
        "config": { "broker": { "prefix": lab.name }, "routes": { "orders.eu": route } },
    });

    cluster.install(&values);
    pods_pass_admission(&cluster);
    assert_hides(&cluster.helm("get all sendproof").unwrap(), TOKEN);
    assert_hides(&cluster.get(RELAY).to_string(), "secrets/sendproof/token");

    // Pods that start during an outage wait for its end, and are not restarted.
    database.cut_off();
    broker.cut_off();
    let mut pods = [RELAY, WORKER].map(|role| Pod::start(&cluster, &cluster.get(role)));
    for pod in &pods {
        pod.wait_for_probe("livenessProbe", 200);
        assert_eq!(pod.probe("readinessProbe"), Some(503));
    }
    database.restore();
    broker.restore();
    pods.iter().for_each(|pod| pod.wait_for_probe("readinessProbe", 200));
    let sent = lab.send("orders.eu", "{}");
    provider.wait_for(1);
    assert_eq!(provider.requests()[0].header("authorization"), TOKEN);

    // Nor does an outage fail the probes of pods that serve.
    database.cut_off();
    broker.cut_off();
    until("the relay to notice", || {
        !pods[0].get(&json!("metrics"), "/metrics").unwrap().contains("sendproof_intents{")
    });
    for pod in &pods {
        assert_eq!([pod.probe("livenessProbe"), pod.probe("readinessProbe")], [Some(200); 2]);
    }
    database.restore();
    broker.restore();

    pods[1].terminate();
    pods[1].wait_for_probe("readinessProbe", 503);
    assert_eq!(pods[1].probe("livenessProbe"), Some(200));
    gate.open();
    assert!(pods[1].wait_for_exit().success());
    assert_eq!(lab.intent(&sent).state, "acknowledged");
    provider.assert_each_once(1);

    only_a_valid_change_that_needs_a_restart_replaces_pods(&cluster, &mut values);
    the_optional_objects_fit_the_release(&cluster, &mut values, &pods[0]);

    cluster.helm("uninstall sendproof").unwrap();
    let kinds = "deployments,jobs,configmaps,pdb,networkpolicies,podmonitors,prometheusrules,scaledobjects,secrets";
    assert_eq!(cluster.kubectl(&format!("get {kinds} --output name")).unwrap(), "secret/sendproof\n");
}

fn pods_pass_admission(cluster: &Cluster) {
    for role in [RELAY, WORKER] {
        let mut deployment = cluster.get(role);
        cluster.admit(&deployment).unwrap();
        deployment["spec"]["template"]["spec"]["securityContext"] = json!({});
        assert_mentions(&cluster.admit(&deployment).unwrap_err(), "violates PodSecurity");
    }
}

fn only_a_valid_change_that_needs_a_restart_replaces_pods(cluster: &Cluster, values: &mut Value) {
    let templates = || [RELAY, WORKER].map(|role| cluster.get(role)["spec"]["template"].clone());
    let configuration = || cluster.get("configmap sendproof-config")["data"].clone();
    let first = (templates(), configuration());

    values["worker"] = json!({ "replicas": 5 });
    cluster.upgrade(values).unwrap();
    assert_eq!([RELAY, WORKER].map(|role| cluster.get(role)["spec"]["replicas"].clone()), [2, 5]);
    assert_eq!(templates(), first.0);

    values["config"]["routes"]["orders.eu"]["timeout"] = "2h".into();
    assert_mentions(&cluster.upgrade(values).unwrap_err(), "must be from 10ms to 1h");
    assert_eq!((templates(), configuration()), first);

    values["config"]["routes"]["orders.eu"]["timeout"] = "2m".into();
    cluster.upgrade(values).unwrap();
    let [relay, worker] = templates();
    assert_eq!(relay, first.0[0]);
    assert_ne!(configuration(), first.1);
    assert_eq!(worker["spec"]["terminationGracePeriodSeconds"], 135);

    cluster.helm("rollback sendproof 2").unwrap();
    assert_eq!((templates(), configuration()), first);
}

fn the_optional_objects_fit_the_release(cluster: &Cluster, values: &mut Value, relay: &Pod) {
    cluster.define("monitoring.coreos.com", "v1", "PodMonitor");
    cluster.define("monitoring.coreos.com", "v1", "PrometheusRule");
    cluster.define("keda.sh", "v1alpha1", "ScaledObject");
    values["podMonitor"] = json!({ "enabled": true });
    values["dashboard"] = json!({ "enabled": true });
    values["prometheusRule"] = json!({
        "enabled": true, "runbookUrl": "https://wiki.example/outbox", "alertLabels": { "team": "mail", "severity": "x" },
    });
    values["networkPolicy"] = json!({ "enabled": true, "egress": [{ "ports": [{ "port": 5432 }] }] });
    values["env"] = json!([{ "name": "RUST_LOG", "value": "debug" }]);
    values["worker"]["egress"] = json!([{ "ports": [{ "port": 443 }] }]);
    values["worker"]["autoscaling"] = json!({ "enabled": true, "prometheusUrl": "http://prometheus.example" });
    cluster.upgrade(values).unwrap();
    pods_pass_admission(cluster);

    let monitor = &cluster.get("podmonitor sendproof-metrics")["spec"];
    assert_mentions(&relay.get(&monitor["podMetricsEndpoints"][0]["port"], "/metrics").unwrap(), "sendproof_intents{");
    for (role, reaches_providers) in [("relay", false), ("worker", true)] {
        let get = |kind| cluster.get(&format!("{kind} sendproof-{role}"))["spec"].clone();
        let (pod, budget, policy) = (&get("deployment")["template"], get("pdb"), get("networkpolicy"));
        for selector in [&monitor["selector"], &budget["selector"], &policy["podSelector"]] {
            let wanted = selector["matchLabels"].as_object().unwrap();
            assert!(wanted.iter().all(|(label, value)| pod["metadata"]["labels"][label] == *value), "{selector}");
        }
        assert_eq!(items(&policy["egress"]).iter().any(|rule| rule["ports"][0]["port"] == 443), reaches_providers);
    }
    assert_eq!(cluster.get("scaledobject sendproof-worker")["spec"]["scaleTargetRef"]["name"], "sendproof-worker");

    let read = |path| std::fs::read_to_string(format!("{CHART}/{path}")).unwrap();
    let dashboard = cluster.get("configmap sendproof-dashboard");
    assert_eq!(dashboard["data"]["sendproof.json"], read("../../dashboards/sendproof.json"));
    let rules = cluster.get("prometheusrule sendproof-alerts");
    let rules = items(&rules["spec"]["groups"]).iter().flat_map(|group| items(&group["rules"]));
    assert!(rules.clone().all(|rule| rule["labels"]["team"] == "mail" && rule["labels"]["severity"] != "x"));
    let links: Vec<_> = rules.filter_map(|rule| rule["annotations"]["runbook_url"].as_str()).collect();
    assert_eq!(links.len(), read("files/alerts.yaml").matches("- alert:").count());
    assert!(links.iter().all(|link| link.starts_with("https://wiki.example/outbox")), "{links:?}");
}
