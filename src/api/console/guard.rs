//! What stands between a browser and every page.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::page::Trouble;

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; connect-src 'self'; \
                      form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

pub(super) async fn guard(request: Request, next: Next) -> Response {
    let removal = super::notice::removal(request.headers()).filter(|_| request.method().is_safe());
    let mut response = if request.method().is_safe() || is_from_here(request.headers()) {
        next.run(request).await
    } else {
        Trouble::new(StatusCode::FORBIDDEN, "the request came from another site, so nothing was done").into_response()
    };
    let is_page =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    if let Some(Ok(removal)) = removal.filter(|_| is_page).map(HeaderValue::try_from) {
        response.headers_mut().append(header::SET_COOKIE, removal);
    }
    protect(response)
}

pub(super) fn protect(mut response: Response) -> Response {
    response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    response.headers_mut().insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}

/// Browsers send `Sec-Fetch-Site` only over TLS or to localhost, and `Origin` with every form.
/// The scheme is not compared, since a proxy may have ended TLS.
fn is_from_here(headers: &HeaderMap) -> bool {
    match (headers.get("sec-fetch-site"), headers.get(header::ORIGIN)) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            let named = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
            named.zip(headers.get(header::HOST)).is_some_and(|((_, named), host)| host == named)
        }
        (None, None) => true,
    }
}
