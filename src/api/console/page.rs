//! Turning a template, or an error, into a reply.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::words;
pub(super) use crate::api::html::render;
use crate::api::problem::Problem;
use crate::operations::Failure;

pub(super) type Page = Result<Response, Trouble>;

/// What the API would answer, as a page.
#[derive(Template)]
#[template(path = "trouble.html")]
pub(super) struct Trouble {
    status: StatusCode,
    detail: String,
}

impl Trouble {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }

    fn heading(&self) -> &str {
        match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::SERVICE_UNAVAILABLE => "Not available just now",
            _ => "Nothing was changed",
        }
    }
}

impl From<Problem> for Trouble {
    fn from(problem: Problem) -> Self {
        Self::new(problem.status, problem.detail)
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Problem::from(failure).into()
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        render(self.status, &self)
    }
}
