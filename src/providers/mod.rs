//! Providers turn one exchange into a typed verdict. They decide nothing else.

mod contract;
mod http;
mod masking;
mod reloading;
mod replies;
#[cfg(test)]
mod tests;
mod transport;

use std::sync::Arc;

pub use contract::{Attempt, Invalid, Message, Outcome, Provider};

use crate::config::{ConfigError, Kind, Route};

/// Sets up a route's provider. It reads the route's secrets and files, and opens no connection.
pub(crate) fn build(name: &str, route: &Route) -> Result<Arc<dyn Provider>, ConfigError> {
    match route.kind {
        Kind::Http => Ok(Arc::new(http::Http::new(name, route)?)),
    }
}
