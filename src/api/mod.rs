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
use crate::operations::Databases;

/// What one configuration gives.
struct Shared {
    databases: Databases,
    callbacks: Callbacks,
    tokens: Tokens,
    oidc: Option<console::Oidc>,
    routes: Vec<String>,
    /// Those of them that set `repeats`.
    routes_with_repeats: BTreeSet<String>,
    /// Those of the `webhooks` kind.
    webhooks: BTreeMap<String, webhooks::WebhookRoute>,
    /// What a link to the portal starts with.
    base_url: String,
    lasting: Arc<Lasting>,
}

/// The limits that hold across reloads.
#[derive(Default)]
pub(crate) struct Lasting {
    room: Room,
    /// Callbacks have their own, since they are read before anyone knows who sent them.
    callback_room: Room,
    portal_use: portal::Usage,
}

/// Reads the secrets that it needs, so that a missing one is a fault of the configuration.
pub(crate) fn router(config: &Config, databases: Databases, lasting: &Arc<Lasting>) -> Result<Router, ConfigError> {
    let with_repeats = config.routes.iter().filter(|(_, route)| route.rules().repeats.is_some());
    let shared = Shared {
        tokens: Tokens::new(config, &databases)?,
        oidc: console::Oidc::new(config)?,
        callbacks: Callbacks::new(config)?,
        routes: config.routes.keys().cloned().collect(),
        routes_with_repeats: with_repeats.map(|(name, _)| name.clone()).collect(),
        webhooks: webhooks::routes_of(config)?,
        base_url: config.base_url(),
        lasting: Arc::clone(lasting),
        databases,
    };
    let router = paths::router().merge(mcp::router()).merge(console::router()).merge(portal::router());
    let shared = Arc::new(shared);
    let framing = axum::middleware::from_fn_with_state(Arc::clone(&shared), console::frame_errors);
    Ok(replies::finish(router.with_state(shared)).layer(framing))
}
