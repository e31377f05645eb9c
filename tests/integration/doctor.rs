//! `doctor` finds each fault by itself, says how to mend it, and sends nothing.

use serde_json::Value;

use crate::support::*;

struct Report(Value);

impl Report {
    fn of(lab: &Lab, status: i32) -> Self {
        let output = lab.try_cli("doctor --json");
        assert_eq!(output.status, Some(status), "{output:?}");
        Self(serde_json::from_str(&output.stdout).unwrap())
    }

    #[track_caller]
    fn has(&self, check: &str, level: &str, word: &str) {
        let fits = |finding: &Value| {
            finding["check"] == check
                && finding["level"] == level
                && finding.to_string().contains(word)
                && finding["mend"].is_null() == (level == "ok")
        };
        assert!(self.0["findings"].as_array().unwrap().iter().any(fits), "no {level} for {check}: {:#}", self.0);
    }
}

#[test]
fn a_sound_installation_passes_and_no_request_is_made() {
    let (lab, provider, authority) = (Lab::new(), Provider::accepting(), Authority::new());
    let https = Proxy::https(provider.address(), &authority);
    lab.write("ca.pem", &authority.pem());
    lab.route("orders", https.url.as_str(), "ca_file = 'ca.pem'");
    let report = Report::of(&lab, 0);
    report.has("queue orders", "ok", "not there yet");
    report.has("workers orders", "warning", "sendproof worker");

    lab.start("run");
    until("the consumer", || lab.cli("doctor").contains("1 consumers"));
    let report = Report::of(&lab, 0);
    for check in ["database", "durability", "schema", "workers orders", "broker", "route orders"] {
        report.has(check, "ok", "");
    }
    assert_eq!(provider.count(), 0);
}

#[test]
fn every_fault_is_named_in_one_run() {
    let server = Server::postgres();
    server.configure("fsync = off\nsynchronous_commit = off\nautovacuum = off");
    server.start();
    let (lab, provider, closed) = (Lab::unmigrated_on(server.url.clone()), Provider::accepting(), Port::reserve());
    let https = Proxy::https(provider.address(), &Authority::new());
    lab.route("untrusted", https.url.as_str(), "");
    lab.route("closed", &format!("http://{}/hunter2", closed.address()), "");
    lab.route("secretless", &provider.url, "headers = { Authorization = { env = 'NOT_SET' } }");
    lab.broker().declare_classic(&lab.queue("closed"));

    let report = Report::of(&lab, 1);
    report.has("durability", "problem", "fsync = on");
    report.has("durability", "warning", "synchronous_commit");
    report.has("vacuum", "warning", "autovacuum");
    report.has("schema", "problem", "sendproof migrate");
    report.has("queue closed", "problem", "other arguments");
    report.has("route closed", "problem", "refused");
    report.has("route untrusted", "problem", "not trusted");
    report.has("route secretless", "problem", "NOT_SET");
    assert_hides(&report.0.to_string(), "hunter2");

    lab.set("database.url", format!("postgres://app:hunter2@{}/app", closed.address()));
    lab.set("broker.url", format!("amqp://app:hunter2@{}", closed.address()));
    let report = Report::of(&lab, 1);
    report.has("database", "problem", "database.url");
    report.has("broker", "problem", "broker.url");
    assert_hides(&report.0.to_string(), "hunter2");
}

#[test]
fn it_names_a_route_that_intents_are_held_for_and_nobody_has() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.start("run");
    let waited = lab.try_cli("send odrers {} --wait 60s");
    assert_mentions(&waited.stdout, "unknown_route");
    assert_mentions(&waited.stderr, "sendproof explain");
    let report = lab.try_cli("doctor").stdout;
    assert_mentions(
        report.lines().find(|line| line.contains("workers odrers")).expect(&report),
        "no running process has",
    );
}
