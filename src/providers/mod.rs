//! Providers turn one exchange into a typed verdict. They decide nothing else.

mod amqp;
mod auth;
mod chat;
mod contract;
mod custom;
mod field_name;
mod http;
mod lookup;
mod mail;
mod masking;
mod profile;
mod reloading;
mod replies;
mod smtp;
#[cfg(test)]
mod tests;
mod transport;

use std::sync::Arc;

pub(crate) use self::http::Webhooks;
pub use contract::{Attempt, Invalid, Message, Outcome, Provider};
pub(crate) use custom::Kinds;
pub use custom::Setup;
pub(crate) use lookup::{Answer, Lookup, Question};
pub(crate) use profile::check_examples;
pub(crate) use reloading::Reloading;

use crate::config::{ConfigError, Kind, Route};

/// Sets up a route's provider. It reads the route's secrets and files, and opens no connection.
pub(crate) fn build(name: &str, route: &Route, kinds: &Kinds) -> Result<Arc<dyn Provider>, ConfigError> {
    if let Some(profile) = &route.profile {
        return Ok(Arc::new(profile::build(name, route, profile)?));
    }
    match route.kind {
        Kind::Http => Ok(Arc::new(http::Http::new(name, route)?)),
        Kind::Telegram => Ok(Arc::new(chat::Chat::<chat::Telegram>::new(name, route)?)),
        Kind::Slack => Ok(Arc::new(chat::Chat::<chat::Slack>::new(name, route)?)),
        Kind::Smtp => Ok(Arc::new(smtp::Smtp::new(name, route)?)),
        Kind::Amqp => Ok(Arc::new(amqp::Amqp::new(name, route)?)),
        Kind::Webhooks => Ok(Arc::new(Webhooks::new(name, route)?)),
        _ => kinds.build(name, route),
    }
}

pub(crate) fn build_lookup(name: &str, route: &Route) -> Result<Option<Arc<dyn Lookup>>, ConfigError> {
    Ok(match &route.lookup {
        Some(lookup) if lookup.url.is_some() => Some(Arc::new(http::HttpLookup::new(name, route)?)),
        Some(_) if route.kind == Kind::Slack => Some(Arc::new(chat::ReadBack::new(name, route)?)),
        _ => None,
    })
}
