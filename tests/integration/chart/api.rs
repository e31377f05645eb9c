//! The API's objects, and its pod with only the Secrets that the chart gives it.

use serde_json::json;

use super::cluster::Cluster;
use super::items;
use super::pod::Pod;
use crate::support::*;

const TOKEN: &str = "an-operators-token-in-the-secret";

pub fn serves_tokens_and_callbacks_behind_its_service_and_ingress(cluster: &Cluster) {
    let (lab, provider, ports) = (Lab::unmigrated(), Provider::accepting(), [Port::reserve(), Port::reserve()]);
    let key = WebhookKey(7);
    let secrets = json!({ "database-url": lab.database_url.as_str(), "on-call": TOKEN, "callback": key.secret(), "provider": "x" });
    let secret =
        json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "sendproof" }, "stringData": secrets });
    cluster.submit("create", &secret).unwrap();
    let reference = |key| json!({ "secretKeyRef": { "name": "sendproof", "key": key } });
    let route = json!({
        "url": provider.url, "headers": { "Authorization": reference("provider") }, "callback_secret": reference("callback"),
    });
    let controller = json!([{ "namespaceSelector": { "matchLabels": { "role": "ingress" } } }]);
    let ingress = json!({ "enabled": true, "host": "outbox.example", "tlsSecret": "outbox-tls" });
    let values = json!({
        "metrics": { "port": ports[0].number },
        "api": { "enabled": true, "port": ports[1].number, "ingress": ingress },
        "networkPolicy": { "enabled": true, "apiFrom": controller },
        "config": {
            "api": { "tokens": [{ "name": "on-call", "role": "operator", "token": reference("on-call") }] },
            "routes": { "orders": route },
        },
    });
    cluster.install(&values);

    let deployment = cluster.get("deployment sendproof-api");
    cluster.admit(&deployment).unwrap();
    assert_hides(&cluster.helm("get all sendproof").unwrap(), TOKEN);
    for (role, secret) in [("api", "provider"), ("api", "amqp-url"), ("worker", "on-call"), ("relay", "on-call")] {
        assert_hides(&cluster.get(&format!("deployment sendproof-{role}")).to_string(), secret);
    }

    // From the Ingress, through the Service and the policy, to the pod's port.
    let ingress = &cluster.get("ingress sendproof-api")["spec"];
    assert_eq!(ingress["tls"], json!([{ "hosts": [ingress["rules"][0]["host"]], "secretName": "outbox-tls" }]));
    let backend = &ingress["rules"][0]["http"]["paths"][0]["backend"]["service"];
    let service = &cluster.get(&format!("service {}", backend["name"].as_str().unwrap()))["spec"];
    assert_eq!(service["selector"], deployment["spec"]["selector"]["matchLabels"]);
    assert_eq!(service["ports"][0]["name"], backend["port"]["name"]);
    let port = &service["ports"][0]["targetPort"];
    let admitted = |role| {
        let policy = cluster.get(&format!("networkpolicy sendproof-{role}"));
        let rule = items(&policy["spec"]["ingress"]).iter().find(|rule| rule["ports"][0]["port"] == *port);
        rule.map(|rule| rule["from"].clone())
    };
    assert_eq!([admitted("api"), admitted("worker")], [Some(controller), None]);

    let mut pod = Pod::start(cluster, &deployment);
    pod.wait_for_probe("readinessProbe", 200);
    let api = Api::at(pod.address_of(port));
    let store =
        || api.request(reqwest::Method::POST, "/v1/intents").json(&json!({ "route": "orders", "payload": "x" }));
    assert_eq!([answer(store()).0, answer(store().bearer_auth(TOKEN)).0], [401, 201]);
    let evidence = json!({ "id": uuid::Uuid::new_v4(), "status": "acknowledged" });
    assert_eq!([WebhookKey(8), key].map(|key| api.call_back("orders", key, 0, &evidence).0), [401, 404]);
    pod.terminate();
    assert!(pod.wait_for_exit().success());
    cluster.helm("uninstall sendproof").unwrap();
}
