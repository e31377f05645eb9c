//! A release whose Secrets come from one of its own objects, in the small mode and with named databases.

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::items;
use super::pod::Pod;
use crate::support::*;

const RUN: &str = "deployment sendproof-run";

fn values(provider: &Provider, ports: &[Port; 2]) -> Value {
    let gateway = json!({ "enabled": true, "parentRefs": [{ "name": "edge" }], "hostnames": ["outbox.example"] });
    json!({
        "run": { "enabled": true },
        "metrics": { "port": ports[0].number },
        "api": { "enabled": true, "port": ports[1].number, "httpRoute": gateway },
        "sidecars": [{ "name": "proxy", "image": "proxy.example/proxy:1" }],
        "config": { "routes": { "orders": { "url": provider.url } } },
        "extraObjects": [],
    })
}

fn add_database(values: &mut Value, name: &str) {
    values["config"]["databases"][name] = json!({ "url": { "secretKeyRef": { "name": name, "key": "url" } } });
    values["extraObjects"].as_array_mut().unwrap().push(json!({
        "apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret", "metadata": { "name": name },
        "spec": { "target": { "template": { "data": { "url": "{{ .url }}" } } } },
    }));
}

/// Stands in for the operator, which can make the Secret only once the release's object is there.
fn make_secret(cluster: &Cluster, name: &str, lab: &Lab) {
    let wish = cluster.get(&format!("externalsecret {name}"));
    assert_eq!(wish["spec"]["target"]["template"]["data"]["url"], "{{ .url }}");
    let data = json!({ "url": lab.database_url.as_str() });
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name }, "stringData": data });
    cluster.submit("create", &secret).unwrap();
}

pub fn helm_installs_and_upgrades_a_release_that_makes_its_own_secrets(cluster: &Cluster) {
    let (first, second, ports) = (Provider::accepting(), Provider::accepting(), [Port::reserve(), Port::reserve()]);
    let databases = [("shop", Lab::unmigrated()), ("billing", Lab::unmigrated())];
    let mut values = values(&first, &ports);

    // An install, and then an upgrade that needs another Secret.
    for (name, lab) in &databases {
        add_database(&mut values, name);
        cluster.write_release(&values).unwrap();
        make_secret(cluster, name, lab);
        let job = cluster.waiting_job().unwrap();
        let pod = &job["spec"]["template"]["spec"];
        assert_eq!(items(&pod["containers"]).len(), 1, "any other container would keep the Job from ending");
        assert_eq!(pod["initContainers"][0]["restartPolicy"], "Always");
        cluster.run_job(job).unwrap();
    }
    assert_eq!(cluster.kubectl("get deployments --output name").unwrap(), "deployment.apps/sendproof-run\n");
    let deployment = cluster.get(RUN);
    cluster.admit(&deployment).unwrap();
    let mut pod = Pod::start(cluster, &deployment);
    pod.wait_for_probe("readinessProbe", 200);
    for (_, lab) in &databases {
        lab.wait(&lab.send("orders", "before"), "acknowledged");
    }

    // From the HTTPRoute, through the Service, to the pod's port.
    let route = cluster.get("httproute sendproof-api");
    let backend = &route["spec"]["rules"][0]["backendRefs"][0];
    let service = &cluster.get(&format!("service {}", backend["name"].as_str().unwrap()))["spec"];
    assert_eq!(service["ports"][0]["port"], backend["port"]);
    assert_eq!(service["selector"], deployment["spec"]["selector"]["matchLabels"]);
    let api = Api::at(pod.address_of(&service["ports"][0]["targetPort"]));
    assert_eq!(answer(api.request(reqwest::Method::GET, "/v1/intents")).0, 401);

    values["config"]["routes"]["orders"]["url"] = json!(second.url);
    cluster.upgrade(&values).unwrap();
    assert_eq!(cluster.get(RUN)["spec"]["template"], deployment["spec"]["template"]);
    pod.refresh(cluster, &deployment);
    until("the pod to reload", || pod.log().contains("reloaded the configuration"));
    let (shop, mut sent) = (&databases[0].1, 2);
    until("the changed route to be used", || {
        shop.wait(&shop.send("orders", "after"), "acknowledged");
        sent += 1;
        !second.requests().is_empty()
    });
    first.assert_each_once(sent - 1);
    second.assert_each_once(1);

    pod.terminate();
    assert!(pod.wait_for_exit().success());
    cluster.helm("uninstall sendproof").unwrap();
}

pub fn rendered_objects_install_and_upgrade_with_no_hook(cluster: &Cluster) {
    let (lab, provider, ports) = (Lab::unmigrated(), Provider::accepting(), [Port::reserve(), Port::reserve()]);
    let mut values = values(&provider, &ports);
    add_database(&mut values, "crm");
    cluster.render_and_apply(&values).unwrap();
    make_secret(cluster, "crm", &lab);

    // Nothing orders the two here, so the pod itself must wait.
    let (job, deployment) = (cluster.waiting_job().unwrap(), cluster.get(RUN));
    let pod = Pod::start(cluster, &deployment);
    until("the pod to find no schema", || pod.log().contains("run `sendproof migrate`"));
    assert_eq!(pod.probe("readinessProbe"), Some(503));
    cluster.run_job(job.clone()).unwrap();
    pod.wait_for_probe("readinessProbe", 200);
    lab.wait(&lab.send("orders", "an order"), "acknowledged");
    provider.assert_each_once(1);

    // Argo CD does order them. An object that has no wave is in wave 0.
    let wave = |object: &Value| object["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"].clone();
    assert_eq!([wave(&job), wave(&deployment), wave(&cluster.get("configmap sendproof-config"))], ["0", "1", "1"]);

    // The API server would refuse a change to the Job that is there.
    values["image"] = json!({ "tag": "next" });
    cluster.render_and_apply(&values).unwrap();
    let next = cluster.waiting_job().unwrap();
    assert_eq!(next["spec"]["template"]["spec"]["containers"][0]["image"], "sendproof:next");
}
