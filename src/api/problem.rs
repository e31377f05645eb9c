//! Errors as RFC 9457 problem details, and the reading of a body that may cause one.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde_json::json;

use crate::database::DbError;
use crate::operations::Failure;

const BODY_WITHIN: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Problem {
    pub status: StatusCode,
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotFound(_) => Self::new(StatusCode::NOT_FOUND, failure),
            Failure::Invalid(_) => Self::new(StatusCode::BAD_REQUEST, failure),
            Failure::Forbidden(_) => Self::new(StatusCode::FORBIDDEN, failure),
            Failure::Refused(_) | Failure::KeyTaken { .. } => Self::new(StatusCode::CONFLICT, failure),
            Failure::Restored => Self::new(StatusCode::SERVICE_UNAVAILABLE, failure),
            Failure::Database(error) => error.into(),
        }
    }
}

impl From<DbError> for Problem {
    fn from(error: DbError) -> Self {
        match error {
            DbError::Refused { code, message, .. } if code.starts_with("22") => {
                Self::new(StatusCode::BAD_REQUEST, message)
            }
            error => {
                tracing::warn!(%error, "a request failed");
                Self::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "the database cannot be used just now; the request may or may not have taken effect",
                )
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, detail } = self;
        let body = json!({ "type": "about:blank", "title": status.canonical_reason(), "status": status.as_u16(), "detail": detail });
        (status, [(header::CONTENT_TYPE, "application/problem+json")], body.to_string()).into_response()
    }
}

/// A declared length over the limit is refused before a byte is read.
pub(super) async fn read_body(body: Body, most_bytes: usize) -> Result<Bytes, Problem> {
    let too_large = || {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body must be whole, and at most {most_bytes} bytes"))
    };
    if body.size_hint().lower() > most_bytes as u64 {
        return Err(too_large());
    }
    let read = tokio::time::timeout(BODY_WITHIN, axum::body::to_bytes(body, most_bytes)).await;
    let too_slow =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, format!("the body must arrive within {BODY_WITHIN:?}"));
    read.map_err(too_slow)?.map_err(|_| too_large())
}
