//! The `[api]` listener.

mod callbacks;
mod problem;
mod server;
mod tokens;

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use callbacks::Callbacks;
pub(crate) use server::listen;
use tokens::Tokens;

use crate::config::{Config, ConfigError};
use crate::store::Store;

struct Shared {
    store: Store,
    callbacks: Callbacks,
    tokens: Tokens,
    /// Those of the configuration.
    routes: Vec<String>,
}

/// Reads the secrets that it needs, so that a missing one stops the start.
pub(crate) fn router(config: &Config, store: Store) -> Result<Router, ConfigError> {
    let tokens = Tokens::new(config.api.as_ref().map_or(&[], |api| &api.tokens), &store)?;
    let routes = config.routes.keys().cloned().collect();
    let shared = Arc::new(Shared { store, callbacks: Callbacks::new(config)?, tokens, routes });
    Ok(Router::new().route("/v1/evidence/{route}", post(callbacks::receive)).with_state(shared))
}
