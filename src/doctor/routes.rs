//! Each route's queue, and the way to its provider.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;

use super::Finding;
use super::settling::lost_replies;
use crate::broker::{Broker, QueueFacts};
use crate::config::{Config, Route};
use crate::providers::{self, Kinds};

const REACH_WITHIN: Duration = Duration::from_secs(10);
const CONNECTION: &str = "check broker.url (or SENDPROOF_AMQP_URL), the password and the vhost";

pub(super) async fn queues(config: &Config, database: Option<&str>) -> Vec<Finding> {
    let broker = match Broker::new(&config.broker) {
        Ok(broker) => broker.for_database(database),
        Err(error) => return vec![Finding::problem("broker", error, CONNECTION)],
    };
    let routes: Vec<_> = config.routes.keys().map(String::as_str).collect();
    match broker.inspect(&routes).await {
        Ok(facts) => {
            let queues = routes.iter().zip(facts).map(|(route, facts)| queue(route, facts));
            std::iter::once(Finding::ok("broker", broker.describe())).chain(queues).collect()
        }
        Err(error) => vec![Finding::problem("broker", error, CONNECTION)],
    }
}

fn queue(route: &str, facts: QueueFacts) -> Finding {
    let check = format!("queue {route}");
    match facts {
        Ok(Some(consumers)) => Finding::ok(check, format!("a quorum queue with {consumers} consumers")),
        Ok(None) => Finding::ok(check, "not there yet; the first process declares it"),
        Err(error) => {
            let mend = "the broker's user must be able to configure and read it, and to write to amq.default";
            Finding::problem(check, error, mend)
        }
    }
}

pub(super) async fn providers(config: &Config, kinds: &Kinds) -> Vec<Finding> {
    let reached = join_all(config.routes.iter().map(|(name, route)| provider(name, route, kinds))).await;
    let settling = config.routes.iter().map(|(name, route)| lost_replies(name, route, config.api.is_some()));
    reached.into_iter().zip(settling).flat_map(<[_; 2]>::from).collect()
}

async fn provider(name: &str, route: &Route, kinds: &Kinds) -> Finding {
    let check = format!("route {name}");
    let provider = match providers::build_lookup(name, route).and_then(|_| providers::build(name, route, kinds)) {
        Ok(provider) => provider,
        Err(error) => {
            return Finding::problem(check, error, "mend that setting, or run this where the route's secrets are");
        }
    };
    if let Some(preparing) = provider.prepare()
        && let Err(cause) = preparing.await
    {
        return Finding::problem(
            check,
            cause,
            "check the route's `auth`, and the way to whoever issues its credential",
        );
    }
    let Some(reach) = provider.reach(Instant::now() + REACH_WITHIN) else {
        return Finding::ok(check, "the settings are valid; this kind has no check of its connection");
    };
    if let Err(cause) = reach.await {
        return Finding::problem(
            check,
            cause,
            "check the route's host and port, its ca_file and proxy, and the egress rules",
        );
    }
    let Some(trial) = provider.try_credential(Instant::now() + REACH_WITHIN) else {
        return Finding::ok(check, "connected, and made no request");
    };
    match trial.await {
        Ok(()) => Finding::ok(check, "the provider takes the credential"),
        Err(cause) => Finding::problem(check, cause, "check the route's credential, and its account at the provider"),
    }
}
