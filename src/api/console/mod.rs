//! The console: pages rendered here. Its one script only refreshes them. Every rule stands in [`crate::operations::Caller`].

mod acting;
mod consequence;
mod endpoints;
mod guard;
mod inbox;
mod intent;
mod issuer;
mod notice;
mod oidc;
mod overview;
mod page;
mod pausing;
mod plot;
mod selection;
mod session;
mod upload;
mod verb;

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use axum::{Router, middleware};
pub(super) use oidc::Oidc;
pub(super) use page::frame_errors;

use super::Shared;
use super::html::{fields, words};

pub(super) fn router() -> Router<Arc<Shared>> {
    Router::new()
        .route("/", get(overview::show))
        .route("/inbox", get(inbox::show))
        .route("/intents/{id}", get(intent::show))
        .route("/endpoints", get(endpoints::show))
        .route("/review", post(acting::review))
        .route("/act", post(acting::act))
        .route("/upload", get(upload::ask).post(upload::receive))
        .route("/switch", get(pausing::review).post(pausing::switch))
        .route("/sign-in", get(session::ask).post(session::sign_in))
        .route(oidc::START_PATH, get(oidc::start))
        .route(oidc::CALLBACK_PATH, get(oidc::callback))
        .route("/sign-out", post(session::sign_out))
        .route("/console.css", get(([(CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("console.css"))))
        .route("/console.js", get(([(CONTENT_TYPE, "text/javascript; charset=utf-8")], include_str!("console.js"))))
        .route("/icon.svg", get(([(CONTENT_TYPE, "image/svg+xml")], include_str!("icon.svg"))))
        .route_layer(middleware::from_fn(guard::guard))
}
