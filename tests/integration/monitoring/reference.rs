//! The metrics reference lists what processes export, no more and no less.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

#[derive(Debug, Default, PartialEq)]
struct Metric {
    kind: String,
    labels: BTreeSet<String>,
    roles: BTreeSet<String>,
}

fn documented() -> BTreeMap<String, Metric> {
    let words = |cell: &str| cell.split([',', ' ', '`']).filter(|word| !word.is_empty()).map(str::to_owned).collect();
    let row = |line: &str| {
        let cells: Vec<_> = line.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        (cells[1].to_owned(), Metric { kind: cells[2].to_owned(), labels: words(cells[3]), roles: words(cells[4]) })
    };
    read("docs/monitoring.md").lines().filter(|line| line.starts_with("| `sendproof_")).map(row).collect()
}

fn note_exports(role: &str, page: &str, metrics: &mut BTreeMap<String, Metric>) {
    for family in page.split("# TYPE ").skip(1) {
        let mut lines = family.lines();
        let (name, kind) = lines.next().unwrap().split_once(' ').unwrap();
        let metric = metrics.entry(name.to_owned()).or_default();
        metric.kind = kind.to_owned();
        metric.roles.insert(role.to_owned());
        let pairs = lines.filter(|line| line.starts_with(name)).filter_map(|line| line.split_once('{'));
        let pairs = pairs.flat_map(|(_, labels)| labels.split(','));
        let labels = pairs.map(|pair| pair.split_once('=').unwrap().0).filter(|label| *label != "le");
        metric.labels.extend(labels.map(str::to_owned));
    }
}

#[test]
fn the_reference_has_each_exported_metric_with_its_type_labels_and_roles() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    let (api, key) = (Api::of(&lab), WebhookKey(1));
    lab.route(
        "orders",
        &provider.url,
        &format!("callback_secret = '{}'\nlookup.url = '{}'", key.secret(), provider.url),
    );
    lab.webhooks_route("hooks");
    let fleet = ["relay", "worker", "api"].map(|role| (role, lab.start(role)));
    api.call_back("orders", key, 0, &serde_json::json!({}));
    lab.wait(&lab.send("orders", "an order"), "acknowledged");

    let documented = documented();
    let differences = || {
        let mut exported = BTreeMap::new();
        fleet.iter().for_each(|(role, process)| note_exports(role, &process.get("/metrics").1, &mut exported));
        let names: BTreeSet<_> = exported.keys().chain(documented.keys()).collect();
        let differing = names.into_iter().filter(|name| exported.get(*name) != documented.get(*name));
        let describe =
            |name: &String| format!("{name}: {:?}, documented as {:?}", exported.get(name), documented.get(name));
        differing.map(describe).collect::<Vec<_>>()
    };
    watch("the metrics to match docs/monitoring.md", PATIENCE, differences, Vec::is_empty);
}

/// A metric that only a fault registers would escape the test above.
#[test]
fn the_reference_has_each_metric_that_the_source_registers() {
    let (documented, source) = (documented(), files_under("src").iter().map(read).collect::<String>());
    for kind in ["counter", "gauge", "histogram"] {
        let calls: Vec<_> = source.split(&format!("{kind}!(")).skip(1).collect();
        assert!(!calls.is_empty(), "no {kind} was found");
        for name in calls.iter().map(|call| call.split('"').nth(1).unwrap()) {
            assert_eq!(documented.get(name).map(|metric| metric.kind.as_str()), Some(kind), "{name}");
        }
    }
}
