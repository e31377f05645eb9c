//! The `[api]` listener.

mod callbacks;
mod problem;
mod server;

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use callbacks::Callbacks;
pub(crate) use server::listen;

use crate::config::{Config, ConfigError};
use crate::store::Store;

struct Shared {
    store: Store,
    callbacks: Callbacks,
}

/// Reads the secrets that it needs, so that a missing one stops the start.
pub(crate) fn router(config: &Config, store: Store) -> Result<Router, ConfigError> {
    let shared = Arc::new(Shared { store, callbacks: Callbacks::new(config)? });
    Ok(Router::new().route("/v1/evidence/{route}", post(callbacks::receive)).with_state(shared))
}
