//! What the chart makes of its values, with no cluster.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::CHART;
use crate::support::*;

fn helm(words: &str, values: &Value) -> Result<String, String> {
    let home = TempDir::new().unwrap();
    fs::write(home.path().join("values.json"), values.to_string()).unwrap();
    let mut helm = tool("helm", home.path());
    outcome(helm.args(words.split(' ')).args([CHART, "--values", "values.json"]).output().unwrap())
}

fn with_route(route: Value) -> Value {
    json!({ "config": { "routes": { "orders": route } } })
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn the_grace_period_covers_the_longest_timeout() {
    for (routes, seconds) in [
        (json!({ "a": { "kind": "http" } }), 45),
        (json!({ "a": { "timeout": "1500ms" }, "removed": null }), 17),
        (json!({ "a": { "timeout": "1m 08s" }, "b": { "timeout": "9s" } }), 83),
        (json!({ "a": { "timeout": "2m" }, "mail": { "kind": "smtp" } }), 615),
        (json!({ "a": { "timeout": "1h" }, "mail": { "kind": "smtp", "timeout": "5s" } }), 3615),
    ] {
        let rendered = helm("template", &json!({ "config": { "routes": routes } })).unwrap();
        assert_mentions(&rendered, &format!("terminationGracePeriodSeconds: {seconds}\n"));
    }
    let mut values = with_route(json!({ "timeout": "1m" }));
    values["worker"] = json!({ "terminationGracePeriodSeconds": 74 });
    assert_mentions(&helm("template", &values).unwrap_err(), "at least 75");
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn misspelt_values_and_secrets_in_the_clear_are_refused() {
    for (values, culprit) in [
        (json!({ "wroker": {} }), "wroker"),
        (json!({ "worker": { "replica": 3 } }), "replica"),
        (json!({ "relay": { "resources": { "limit": {} } } }), "limit"),
        (with_route(json!({ "timeuot": "1s" })), "timeuot"),
        (with_route(json!({ "timeout": "30" })), "timeout"),
        (with_route(json!({ "token": "abc" })), "token"),
        (with_route(json!({ "signing_secrets": ["whsec_abc"] })), "signing_secrets"),
        (with_route(json!({ "callback_secret": "whsec_abc" })), "callback_secret"),
        (with_route(json!({ "secrets_key": ["abc"] })), "secrets_key"),
        (json!({ "config": { "databases": { "shop": { "url": "postgres://app:abc@db/app" } } } }), "shop"),
        (json!({ "config": { "api": { "oidc": { "client_secret": "abc" } } } }), "client_secret"),
        (with_route(json!({ "headers": { "X-API-Key": "abc" } })), "X-API-Key"),
        (with_route(json!({ "url": "https://abc@api.example/" })), "url"),
        (with_route(json!({ "lookup": { "url": "https://api.example/?access_token=abc" } })), "lookup"),
        (json!({ "config": { "database": { "url": "postgres://app:abc@db/app" } } }), "database"),
        (json!({ "config": { "database": { "url": "postgres://db/app?password=abc" } } }), "database"),
        (json!({ "config": { "broker": { "password": "abc" } } }), "password"),
        (json!({ "config": { "api": { "tokens": [{ "name": "a", "role": "host", "token": "abc" }] } } }), "token"),
    ] {
        let complaint = helm("template", &values).expect_err(&values.to_string());
        assert_mentions(&complaint, "schema");
        assert_mentions(&complaint, culprit);
    }
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn settings_reach_the_file_unchanged_and_references_become_paths() {
    let reference = |key| json!({ "secretKeyRef": { "name": "shop", "key": key } });
    let mut route = json!({
        "url": "https://api.example/a@b/{id}?x=1&y=<2>",
        "id_placeholder": "\"quoted\" \\ {{ .Values }}\n[routes.other] é 🦀",
        "max_unresolved": 10_000_000, "breaker": false, "statuses": { "retry": [503] },
        "allow": [{ "sender": "agent-*", "approval": true }, {}], "headers": { "X.Version": "2" },
        "signing_secrets": [reference("new"), { "env": "OLD" }], "ca_file": reference("ca.crt"),
    });
    let rendered = helm("template --show-only templates/configmap.yaml", &with_route(route.clone())).unwrap();
    let file: Value = toml::from_str(rendered.split_once("sendproof.toml: |").unwrap().1).unwrap();
    route["signing_secrets"][0] = json!({ "file": "secrets/shop/new" });
    route["ca_file"] = "secrets/shop/ca.crt".into();
    assert_eq!(file["routes"], json!({ "orders": route }));
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn only_the_migration_gets_the_owners_credentials() {
    let reference = |name, key| json!({ "url": { "secretKeyRef": { "name": name, "key": key } } });
    let (owner, lesser) = (reference("owner", "uri"), reference("sendproof", "database-url"));
    for values in [
        json!({ "migrations": { "database": owner } }),
        json!({ "migrations": { "databases": { "shop": owner } }, "config": { "databases": { "shop": lesser } } }),
    ] {
        let render = |file| helm(&format!("template --show-only templates/{file}.yaml"), &values).unwrap();
        let migration = render("migrate");
        assert_mentions(&migration, "path: secrets/owner/uri");
        assert_hides(&migration, "database-url");
        assert_hides(&(render("deployments") + &render("configmap")), "owner");
    }
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn a_change_of_the_broker_replaces_pods_and_one_that_is_reloaded_does_not() {
    let pods = |config: Value| {
        let values = json!({ "api": { "enabled": true }, "config": config });
        helm("template --show-only templates/deployments.yaml", &values).unwrap()
    };
    let before = pods(json!({ "routes": { "a": { "url": "https://a.example" } } }));
    let routes = json!({ "a": { "url": "https://b.example", "rate": "5/s" }, "b": { "url": "https://b.example" } });
    assert_eq!(pods(json!({ "routes": routes, "retention": { "after_export": true } })), before);
    let after = pods(json!({ "routes": routes, "broker": { "prefix": "other" } }));
    let changed = before.lines().zip(after.lines()).filter(|(was, is)| was != is);
    assert_eq!(changed.count(), 2, "the relays' checksum and the workers'");
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn the_api_mounts_the_secrets_of_sign_in_and_of_endpoints() {
    let reference = |key| json!({ "secretKeyRef": { "name": "shop", "key": key } });
    let oidc =
        json!({ "client_secret": reference("client"), "ca_file": reference("ca"), "roles": { "On call": "operator" } });
    let hooks = json!({ "kind": "webhooks", "secrets_key": [reference("endpoints")] });
    let config = json!({ "api": { "oidc": oidc }, "routes": { "hooks": hooks } });
    let rendered = helm("template", &json!({ "api": { "enabled": true }, "config": config })).unwrap();
    assert_mentions(&rendered, "ca_file = \"secrets/shop/ca\"");
    let is_api = |object: &&str| object.contains("kind: Deployment") && object.contains("args: [api]");
    let pod = rendered.split("\n---\n").find(is_api).unwrap();
    for key in ["client", "ca", "endpoints"] {
        assert_mentions(pod, &format!("path: secrets/shop/{key}\n"));
    }
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn values_that_contradict_each_other_are_refused() {
    let database = json!({ "url": "postgres://db/app" });
    let named = json!({ "databases": { "shop": database } });
    for (values, complaint) in [
        (json!({ "config": { "database": database, "databases": { "shop": database } } }), "cannot stand beside"),
        (json!({ "config": named, "migrations": { "database": database } }), "in migrations.databases"),
        (json!({ "config": named, "migrations": { "databases": { "shpo": database } } }), "shpo names none"),
        (json!({ "run": { "enabled": true }, "worker": { "autoscaling": { "enabled": true } } }), "no workers"),
        (json!({ "api": { "enabled": true, "httpRoute": { "enabled": true } } }), "must name a Gateway"),
    ] {
        assert_mentions(&helm("template", &values).unwrap_err(), complaint);
    }
    let sidecar = json!({ "migrations": { "sidecars": [{ "name": "proxy", "image": "proxy" }] } });
    assert_mentions(&helm("template --kube-version 1.28.0", &sidecar).unwrap_err(), "Kubernetes 1.29");
}

#[test]
fn the_chart_holds_no_link_and_its_dashboard_is_the_published_one() {
    for path in files_under("charts") {
        assert!(!fs::symlink_metadata(&path).unwrap().is_symlink(), "{path:?} would break in a copy of the chart");
    }
    let (published, copy) = ("dashboards/sendproof.json", "charts/sendproof/files/dashboard.json");
    assert!(read(published) == read(copy), "run: cp {published} {copy}");
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn the_api_is_opt_in_and_refuses_values_that_could_not_serve() {
    assert_hides(&helm("template", &json!({})).unwrap(), "component: api");
    assert_mentions(&helm("template", &json!({ "api": { "enabled": true } })).unwrap(), "[api]\n");
    let exposed = json!({ "enabled": true, "ingress": { "enabled": true, "host": "outbox.example" } });
    for (values, culprit) in [
        (json!({ "api": { "enabled": true, "port": 9464 } }), "metrics.port"),
        (json!({ "api": { "ingress": { "enabled": true } } }), "needs api.enabled"),
        (json!({ "api": { "enabled": true, "ingress": { "enabled": true } } }), "api.ingress.host"),
        (json!({ "api": exposed, "networkPolicy": { "enabled": true } }), "apiFrom"),
        (json!({ "config": { "api": { "listen": "127.0.0.1:1" } } }), "listen"),
    ] {
        assert_mentions(&helm("template", &values).unwrap_err(), culprit);
    }
}

#[test]
#[ignore = "run with ./dev check-chart"]
fn the_manuals_examples_are_valid_values() {
    let manual = fs::read_to_string(format!("{CHART}/../../docs/kubernetes.md")).unwrap();
    let examples: Vec<_> = manual.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!examples.is_empty());
    let home = TempDir::new().unwrap();
    for example in examples.iter().filter(|example| !example.starts_with("apiVersion")) {
        fs::write(home.path().join("values.yaml"), example).unwrap();
        outcome(tool("helm", home.path()).args(["template", CHART, "-f", "values.yaml"]).output().unwrap()).unwrap();
    }
}

#[test]
fn the_schema_has_every_setting_that_the_binary_has() {
    let schema: Value = serde_json::from_slice(&fs::read(format!("{CHART}/values.schema.json")).unwrap()).unwrap();
    let (sections, lab) = (&schema["definitions"]["config"]["properties"], Lab::unmigrated());
    for (table, allowed) in [
        ("", sections),
        ("[database]", &schema["definitions"]["database"]["properties"]),
        ("[broker]", &sections["broker"]["properties"]),
        ("[retention]", &sections["retention"]["properties"]),
        ("[api]", &sections["api"]["properties"]),
        ("[api.oidc]", &sections["api"]["properties"]["oidc"]["properties"]),
        ("[[api.tokens]]", &sections["api"]["properties"]["tokens"]["items"]["properties"]),
        ("[routes.orders]", &schema["definitions"]["route"]["properties"]),
    ] {
        lab.write("sendproof.toml", &format!("{table}\nmisspelt = 1"));
        let complaint = lab.cli_fails(2, "config check");
        let keys: Vec<_> =
            complaint.split_once("expected").expect(&complaint).1.split('`').skip(1).step_by(2).collect();
        assert!(!keys.is_empty(), "{complaint}");
        // The chart sets the listeners itself.
        for key in keys.into_iter().filter(|key| !["metrics", "listen"].contains(key)) {
            assert!(allowed.get(key).is_some(), "add {table} {key} to charts/sendproof/values.schema.json");
        }
    }
}
