//! The Helm chart, against a real kube-apiserver. `./dev check-chart` installs the tools and runs these.

mod api;
mod cluster;
mod gitops;
mod lifecycle;
mod pod;
mod values;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/charts/sendproof");

fn items(list: &serde_json::Value) -> &[serde_json::Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// They share one API server, since its start is most of their time.
#[test]
#[ignore = "run with ./dev check-chart"]
fn the_api_and_the_gitops_forms_are_installed_and_serve() {
    let cluster = cluster::Cluster::start();
    api::serves_tokens_and_callbacks_behind_its_service_and_ingress(&cluster);
    cluster.define("external-secrets.io", "v1", "ExternalSecret");
    cluster.define("gateway.networking.k8s.io", "v1", "HTTPRoute");
    gitops::helm_installs_and_upgrades_a_release_that_makes_its_own_secrets(&cluster);
    gitops::rendered_objects_install_and_upgrade_with_no_hook(&cluster);
}
