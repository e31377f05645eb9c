//! What every endpoint behind a token starts from.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;

use super::Shared;
use super::problem::Problem;
use super::query::{FromQuery, Query};
use crate::operations::Caller;

/// Whose token it is, and the query, which has no parameter that `Q` does not know.
pub(super) struct Call<Q = ()>(pub Caller, pub Q);

impl<Q: FromQuery> FromRequestParts<Arc<Shared>> for Call<Q> {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Response> {
        let Some(caller) = bearer(parts).and_then(|token| shared.tokens.caller(token)) else {
            let problem =
                Problem::new(StatusCode::UNAUTHORIZED, "send a valid token, as `Authorization: Bearer TOKEN`");
            return Err(([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response());
        };
        let (Picked(database), query) =
            Query::parse(parts.uri.query().unwrap_or_default()).map_err(Problem::into_response)?;
        let caller = caller.in_database(database.as_deref()).map_err(|why| Problem::from(why).into_response())?;
        Ok(Self(caller, query))
    }
}

/// `database`, which every path takes.
struct Picked(Option<String>);

impl FromQuery for Picked {
    fn take(query: &mut Query) -> Result<Self, Problem> {
        query.one("database").map(Self)
    }
}

fn bearer(parts: &Parts) -> Option<&str> {
    let (scheme, token) = parts.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
}

/// The variable part of the path.
pub(super) struct Segment<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Segment<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(value)| Self(value)).map_err(|rejection| Problem::invalid(rejection.body_text()))
    }
}
