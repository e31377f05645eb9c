//! Errors as RFC 9457 problem details.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::database::DbError;
use crate::decision::State;
use crate::decision::schema::StateSchema;
use crate::operations::Failure;
use crate::store::Enqueued;

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug)]
pub(super) struct Problem {
    pub status: StatusCode,
    pub detail: String,
    about: About,
}

/// The intent that stood in the way, if the token may see it.
#[derive(Debug, Default, Serialize, ToSchema)]
pub(super) struct About {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Uuid>,
    /// `conflict` for a key, `refused` for an action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<StateSchema>)]
    pub state: Option<State>,
    /// The place in its batch, from 0, of the intent whose key is taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
}

/// An error, per RFC 9457.
#[derive(Serialize, ToSchema)]
pub(super) struct ProblemDetails {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    detail: String,
    #[serde(flatten)]
    about: About,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string(), about: About::default() }
    }

    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn conflict(detail: impl ToString, about: About) -> Self {
        Self { about, ..Self::new(StatusCode::CONFLICT, detail) }
    }

    pub fn at(mut self, index: usize) -> Self {
        self.detail = format!("intents[{index}]: {}", self.detail);
        self.about.index = (self.status == StatusCode::CONFLICT).then_some(index);
        self
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotFound(_) | Failure::NoEndpoint(_) => Self::new(StatusCode::NOT_FOUND, failure),
            Failure::Invalid(_) => Self::new(StatusCode::BAD_REQUEST, failure),
            Failure::Forbidden(_) => Self::new(StatusCode::FORBIDDEN, failure),
            Failure::KeyTaken { first: Some(Enqueued { id, result, state }), .. } => Self::conflict(
                "the key is taken by an intent with another route, destination or payload",
                About { id: Some(id), result: Some(result.as_str()), state: Some(state), index: None },
            ),
            Failure::Refused(_) | Failure::KeyTaken { .. } => Self::new(StatusCode::CONFLICT, failure),
            Failure::CursorGone(_) => Self::new(StatusCode::GONE, failure),
            Failure::Restored | Failure::TooManyWaiters | Failure::Unreachable(_) | Failure::DoneInPart(_) => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, failure)
            }
            Failure::Database(error) => error.into(),
        }
    }
}

impl From<DbError> for Problem {
    fn from(error: DbError) -> Self {
        if let Some(why) = error.invalid_argument() {
            return Self::invalid(why);
        }
        match error {
            DbError::Refused { code, message, .. } if code == "SP001" => Self::new(StatusCode::CONFLICT, message),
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
        let Self { status, detail, about } = self;
        let title = status.canonical_reason().unwrap_or_default();
        let body = ProblemDetails { r#type: "about:blank", title, status: status.as_u16(), detail, about };
        let retry = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(header::RETRY_AFTER, "1")]);
        (status, retry, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(body)).into_response()
    }
}
