//! What the page after an action says of it. It travels in a cookie that is signed for the session, so no link can
//! make the console say that something was done.

use aws_lc_rs::hmac;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};

use super::session::{Visit, cookies, same, set_cookie};

const COOKIE: &str = "sendproof_notice";

fn sign(proof: &str, text: &str) -> String {
    hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, proof.as_bytes()), text.as_bytes()))
}

pub(super) fn go_to(page: &str, visit: &Visit, text: &str) -> Response {
    let value = format!("{}.{}", hex::encode(text), sign(&visit.proof, text));
    ([(header::SET_COOKIE, set_cookie(COOKIE, &value, 60, false))], Redirect::to(page)).into_response()
}

pub(super) fn read(headers: &HeaderMap, proof: &str) -> Option<String> {
    cookies(headers, COOKIE).iter().find_map(|cookie| {
        let (text, signature) = cookie.split_once('.')?;
        String::from_utf8(hex::decode(text).ok()?).ok().filter(|text| same(&sign(proof, text), signature))
    })
}

/// The `Set-Cookie` that removes the request's notice, once a page has shown it.
pub(super) fn removal(headers: &HeaderMap) -> Option<String> {
    (!cookies(headers, COOKIE).is_empty()).then(|| set_cookie(COOKIE, "", 0, false))
}
