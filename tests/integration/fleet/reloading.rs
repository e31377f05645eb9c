//! A configuration that changes under a running process.

use std::fs;
use std::os::unix::fs::symlink;

use super::*;

/// Makes the change, and waits until the process has taken it.
#[track_caller]
fn reload(process: &Process, change: impl FnOnce()) {
    let before = reloads(process);
    change();
    until("the reload", || reloads(process) > before);
}

#[test]
fn routes_change_under_an_attempt_and_a_faulty_file_changes_nothing() {
    let (lab, (old, gate), new) = (Lab::new(), Provider::gated(), Provider::accepting());
    lab.route("orders", &old.url, "");
    let process = lab.start_following("run");
    let under_way = lab.send("orders", "under way");
    old.wait_for(1);
    // By these settings, the old provider's 200 would leave doubt.
    reload(&process, || lab.route("orders", &new.url, "replies = [{ status = [200], verdict = 'unresolved' }]"));
    lab.wait(&lab.send("orders", "changed"), "unresolved");
    reload(&process, || process.hang_up());
    reload(&process, || {
        lab.unset("routes.orders");
        lab.route("added", &new.url, "");
    });
    process.wait_for_metric("sendproof_worker_concurrency", &[("route", "added")], 64.0);
    let left = lab.send("orders", "removed");
    lab.wait(&lab.send("added", "added"), "acknowledged");
    gate.open();
    assert_eq!(lab.wait(&under_way, "acknowledged").attempts, 1);

    lab.write("sendproof.toml", "[routes.added");
    process.wait_for_metric("sendproof_config_valid", &[], 0.0);
    assert_mentions(&process.log(), "the last good one stays in force");
    lab.wait(&lab.send("added", "faulty"), "acknowledged");
    assert_eq!(lab.intent(&left).attempts, 0);
    assert_eq!(process.metric("sendproof_config_needs_restart", &[]), Some(0.0));

    reload(&process, || lab.set("broker.republish_after", "3s"));
    process.wait_for_metric("sendproof_config_valid", &[], 1.0);
    assert_eq!(process.metric("sendproof_config_needs_restart", &[]), Some(1.0));
    assert_mentions(process.log().lines().find(|line| line.contains("only after a restart")).unwrap(), "broker");
    lab.route("orders", &new.url, "");
    lab.wait(&left, "acknowledged");
    assert_eq!(old.bodies(), ["under way"]);
    assert_eq!(new.bodies(), ["added", "changed", "faulty", "removed"]);
    lab.cli("audit verify");
}

#[test]
fn tokens_and_databases_come_and_go_with_a_config_maps_links() {
    let ((east, west, link), provider) = (two_databases(), Provider::accepting());
    let api = Api::of(&east);
    east.route("orders", &provider.url, "");
    east.unset("broker.url");
    east.unset("databases.west");
    set_tokens(&east, &[("old", "")]);
    // As the kubelet does it: the file is a link into `..data`, and that link is swapped.
    let swap = |version: &str| {
        fs::create_dir(east.path(version)).unwrap();
        fs::copy(east.path("sendproof.toml"), east.path(version).join("mounted.toml")).unwrap();
        symlink(version, east.path("..next")).unwrap();
        fs::rename(east.path("..next"), east.path("..data")).unwrap();
    };
    swap("..1");
    symlink("..data/mounted.toml", east.path("mounted.toml")).unwrap();
    let process = east.start_following("run --config mounted.toml");

    let (front, client) = (Proxy::to(&api.url.parse().unwrap()), reqwest::blocking::Client::builder().no_proxy());
    let (url, client) = (front.url.join("/v1/intents").unwrap(), client.build().unwrap());
    let status = |token| {
        let reply = client.get(url.clone()).bearer_auth(secret(token)).send().unwrap();
        (reply.status().as_u16(), reply.text().unwrap()).0
    };
    assert_eq!(["old", "new"].map(status), [200, 401]);
    set_tokens(&east, &[("new", "")]);
    east.set("databases.west.url", &link.url);
    reload(&process, || swap("..2"));
    assert_eq!((["old", "new"].map(status), front.connections()), ([401, 200], 1));
    west.wait(&west.send("orders", "added"), "acknowledged");

    east.unset("databases.east");
    east.route("later", &provider.url, "");
    reload(&process, || swap("..3"));
    let left = east.send("orders", "removed");
    west.wait(&west.send("later", "later"), "acknowledged");
    west.wait(&west.send("orders", "kept"), "acknowledged");
    let connections =
        "select count(*) from pg_stat_activity where datname = current_database() and application_name ~ 'sendproof'";
    until("its connections to close", || {
        std::env::var_os("DEV_PGBOUNCER").is_some() || east.value::<i64>(connections, &[]) == 0
    });
    assert_eq!(call(&api, "new", &format!("GET /v1/intents/{}", left.id), Value::Null).0, 404);
    assert_eq!(provider.bodies(), ["added", "kept", "later"]);
}
