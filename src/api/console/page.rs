//! Errors as pages, in the console's own frame.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::session::Visit;
use super::{guard, words};
use crate::api::Shared;
pub(super) use crate::api::html::render;
use crate::api::problem::Problem;
use crate::operations::Failure;

pub(super) type Page = Result<Response, Trouble>;

/// The paths whose errors are for programs, or for customers.
const NOT_OURS: [&str; 3] = ["/v1", "/mcp", "/portal"];

/// What the API would answer. [`frame_errors`] makes the page, since it knows who is signed in.
#[derive(Clone)]
pub(super) struct Trouble {
    status: StatusCode,
    detail: String,
}

#[derive(Template)]
#[template(path = "trouble.html")]
struct SignedIn {
    visit: Visit,
    trouble: Trouble,
}

#[derive(Template)]
#[template(path = "trouble_alone.html")]
struct SignedOut {
    trouble: Trouble,
}

impl Trouble {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }

    fn heading(&self) -> &str {
        match self.status {
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => "Not found",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::SERVICE_UNAVAILABLE => "Not available just now",
            StatusCode::BAD_REQUEST => "That did not work",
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
        (self.status, axum::Extension(self)).into_response()
    }
}

/// It also covers a browser's request for a path that does not exist, or that only takes forms.
pub(in crate::api) async fn frame_errors(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    if NOT_OURS.iter().any(|start| request.uri().path().starts_with(start)) {
        return next.run(request).await;
    }
    let headers = request.headers().clone();
    let mut response = next.run(request).await;
    let wants_html = headers.get(header::ACCEPT).is_some_and(|accepted| accepted.as_bytes().starts_with(b"text/html"));
    let trouble = match (response.extensions_mut().remove::<Trouble>(), response.status()) {
        (Some(trouble), _) => trouble,
        (None, status @ StatusCode::NOT_FOUND) if wants_html => Trouble::new(status, "there is no such page"),
        (None, status @ StatusCode::METHOD_NOT_ALLOWED) if wants_html => {
            Trouble::new(status, "this page is the answer to a form, and cannot be opened by itself")
        }
        _ => return response,
    };
    let page = match Visit::of(&headers, &shared) {
        Some(visit) => render(trouble.status, &SignedIn { visit: Visit { notice: None, ..visit }, trouble }),
        None => render(trouble.status, &SignedOut { trouble }),
    };
    let ((mut parts, _), (page, body)) = (response.into_parts(), page.into_parts());
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.headers.extend(page.headers);
    guard::protect(Response::from_parts(parts, body))
}
