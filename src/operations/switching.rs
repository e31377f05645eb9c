//! Pausing, resuming and probing routes, in every database that is covered.

use super::{Databases, Failure};
use crate::store::{Filter, Store};

/// Each database switches all of the routes or none. One that is down keeps no other from it, and is named in the error.
pub(crate) async fn set_paused(
    databases: &Databases,
    routes: &[String],
    paused: bool,
    is_configured: impl Fn(&String) -> bool,
) -> Result<(), Failure> {
    let (up, down) = databases.reachable().await?;
    for route in routes.iter().filter(|route| !is_configured(route)) {
        require_known(&up, route).await?;
    }
    let switch = |store: Store| {
        let routes = routes.to_vec();
        async move { Ok(store.set_paused(&routes, paused).await?) }
    };
    up.gather(switch, |_| false).await?;
    if down.is_empty() { Ok(()) } else { Err(Failure::DoneInPart(down)) }
}

/// Sends the next probe of each open breaker at once, and gives their number.
pub(crate) async fn probe(databases: &Databases, route: &str, is_configured: bool) -> Result<i32, Failure> {
    let (up, down) = databases.reachable().await?;
    if !is_configured {
        require_known(&up, route).await?;
    }
    let probe = |store: Store| {
        let route = route.to_owned();
        async move { Ok(store.probe(&route).await?) }
    };
    let breakers = up.gather(probe, |_| false).await?.iter().sum();
    if down.is_empty() { Ok(breakers) } else { Err(Failure::DoneInPart(down)) }
}

/// A mistyped name must not pass for a pause or a probe.
async fn require_known(databases: &Databases, route: &str) -> Result<(), Failure> {
    let on_route = Filter { routes: vec![route.to_owned()], ..Filter::default() };
    for store in databases.stores() {
        if store.routes().await?.iter().any(|known| known.name == route)
            || !store.list(&on_route, None, 1).await?.is_empty()
        {
            return Ok(());
        }
    }
    Err(Failure::Refused(format!("no process, intent or configuration names the route {route:?}")))
}
