//! One fleet over many databases, with its reloads and its exports.

mod campaign;
mod export;
mod operating;
mod reloading;
mod serving;

use serde_json::{Value, json};

use crate::support::*;

/// Two migrated databases. The configuration is `east`'s, and reaches `west` through `link`.
pub fn two_databases() -> (Lab, Lab, Proxy) {
    let (east, west, link) = two_unmigrated();
    east.cli("migrate");
    (east, west, link)
}

fn two_unmigrated() -> (Lab, Lab, Proxy) {
    let (east, west) = (Lab::unmigrated(), Lab::unmigrated());
    let link = Proxy::to(&west.database_url);
    east.unset("database");
    east.set("databases.east.url", &east.database_url);
    east.set("databases.west.url", &link.url);
    (east, west, link)
}

fn secret(name: &str) -> String {
    format!("{name}-0123456789abcdef")
}

/// Each is an operator's, with its name and its limits.
fn set_tokens(lab: &Lab, tokens: &[(&str, &str)]) {
    let tokens = tokens
        .iter()
        .map(|(name, limits)| format!("{{ name = '{name}', role = 'operator', token = '{}'{limits} }}", secret(name)));
    lab.set_toml("api.tokens", &format!("[{}]", tokens.collect::<Vec<_>>().join(", ")));
}

/// `request` is a method and a path.
fn call(api: &Api, token: &str, request: &str, body: Value) -> (u16, Value) {
    let (method, path) = request.split_once(' ').unwrap();
    answer(api.request(method.parse().unwrap(), path).bearer_auth(secret(token)).json(&body))
}

fn reloads(process: &Process) -> usize {
    process.log().matches("reloaded the configuration").count()
}
