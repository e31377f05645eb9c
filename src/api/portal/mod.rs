//! The portal, where one tenant manages its endpoints. The link is its only credential: with no cookie it works in
//! any frame, and no other site can act for it.

mod acting;
mod pages;
mod usage;
mod visit;
mod wording;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
pub(super) use usage::Usage;

use super::Shared;

pub(super) fn router() -> Router<Arc<Shared>> {
    Router::new()
        .route("/portal/{route}/{link}", get(pages::home))
        .route("/portal/{route}/{link}/endpoints", post(acting::add))
        .route("/portal/{route}/{link}/endpoints/{id}", get(pages::endpoint))
        .route("/portal/{route}/{link}/endpoints/{id}/change", post(acting::change))
        .route("/portal/{route}/{link}/endpoints/{id}/switch", post(acting::switch))
        .route("/portal/{route}/{link}/endpoints/{id}/rotate", post(acting::rotate))
        .route("/portal/{route}/{link}/endpoints/{id}/delete", post(acting::delete))
        .route("/portal/{route}/{link}/endpoints/{id}/test", post(acting::test))
        .route("/portal/{route}/{link}/endpoints/{id}/retry", post(acting::retry))
        .route("/portal/{route}/{link}/endpoints/{id}/deliveries/{delivery}", get(pages::delivery))
        .route("/portal/{route}/{link}/endpoints/{id}/deliveries/{delivery}/settle", post(acting::settle))
}
