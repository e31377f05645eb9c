//! The `[api]` listener.

mod acting;
mod body;
mod call;
mod callbacks;
mod console;
mod html;
mod mcp;
mod paths;
mod portal;
mod problem;
mod query;
mod reading;
mod replies;
mod routing;
mod sending;
mod server;
mod tokens;
mod webhooks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Router;
use body::Room;
use callbacks::Callbacks;
pub(crate) use server::listen;
use tokens::Tokens;

use crate::config::{Config, ConfigError};
use crate::operations::Waiters;
use crate::store::Store;

struct Shared {
    store: Store,
    callbacks: Callbacks,
    tokens: Tokens,
    room: Room,
    /// Those of the configuration.
    routes: Vec<String>,
    /// Those of them that set `repeats`.
    routes_with_repeats: BTreeSet<String>,
    waiters: Waiters,
    /// The routes of the `webhooks` kind.
    webhooks: BTreeMap<String, webhooks::WebhookRoute>,
    portal_use: portal::Usage,
    /// What a link to the portal starts with.
    base_url: String,
}

/// Reads the secrets that it needs, so that a missing one stops the start.
pub(crate) fn router(config: &Config, store: Store, waiters: Waiters) -> Result<Router, ConfigError> {
    let tokens = Tokens::new(config, &store)?;
    let routes = config.routes.keys().cloned().collect();
    let with_repeats = config.routes.iter().filter(|(_, route)| route.rules().repeats.is_some());
    let routes_with_repeats = with_repeats.map(|(name, _)| name.clone()).collect();
    let (callbacks, room) = (Callbacks::new(config)?, Room::new());
    let shared = Arc::new(Shared {
        store,
        callbacks,
        tokens,
        room,
        routes,
        routes_with_repeats,
        waiters,
        webhooks: webhooks::routes_of(config)?,
        portal_use: portal::Usage::default(),
        base_url: config.base_url(),
    });
    Ok(replies::finish(
        paths::router().merge(mcp::router()).merge(console::router()).merge(portal::router()).with_state(shared),
    ))
}
