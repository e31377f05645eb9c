//! The Helm chart, against a real kube-apiserver. `./dev check-chart` installs the tools and runs these.

mod api;
mod cluster;
mod lifecycle;
mod pod;
mod values;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/sendproof");

fn items(list: &serde_json::Value) -> &[serde_json::Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
