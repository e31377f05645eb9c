//! Whether a route's `secrets_key` opens all of its endpoints.

use super::Finding;
use crate::config::{Config, Kind};
use crate::providers::Webhooks;
use crate::store::Store;

pub(super) async fn examine(config: &Config, store: &Store) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, route) in config.routes.iter().filter(|(_, route)| route.kind == Kind::Webhooks) {
        // The check of the route reports a key that cannot be read.
        let Ok(webhooks) = Webhooks::new(name, route) else { continue };
        let (check, keys) = (format!("endpoints {name}"), webhooks.keys.names());
        let counts =
            tokio::try_join!(store.count_sealed_otherwise(name, &keys), store.count_sealed_otherwise(name, &keys[..1]));
        findings.push(match counts {
            Ok((0, 0)) => Finding::ok(check, "all are encrypted under the first key"),
            Ok((0, older)) => Finding::warning(
                check,
                format!("{older} are encrypted under another key than the first"),
                format!("sendproof endpoints reseal {name}"),
            ),
            Ok((lost, _)) => Finding::problem(
                check,
                format!("{lost} are encrypted under a key that secrets_key does not list, so their intents wait"),
                "put that key back in the list",
            ),
            Err(error) => Finding::warning(check, error, "run this as a host, an operator or the service"),
        });
    }
    findings
}
