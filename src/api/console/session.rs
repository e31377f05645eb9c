//! Signing in. A session is a cookie that is signed with its token, so any replica can check it with no store,
//! and it ends when the token changes. [`super::oidc`] makes the sessions of people.

use std::sync::Arc;

use askama::Template;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use chrono::Utc;
use uuid::Uuid;

use super::fields::{Fields, link};
use super::page::{Page, Trouble, render};
use crate::api::Shared;
use crate::api::body::read_body;
use crate::api::tokens::Tokens;
use crate::operations::Caller;

pub(super) const COOKIE: &str = "sendproof_session";
pub(super) const LIFETIME_SECONDS: i64 = 12 * 3600;
const SIGN_IN_BYTES: usize = 64 * 1024;
/// Holds the largest selection.
const FORM_BYTES: usize = 1024 * 1024;

/// A request of someone who is signed in.
pub(super) struct Visit {
    pub caller: Caller,
    /// Goes in every form. Another site cannot know it.
    pub proof: String,
    /// Whether any route sends to customers' endpoints.
    pub has_endpoints: bool,
    /// The databases that did not answer, and that the page leaves out.
    pub unreachable: Vec<String>,
    pub notice: Option<String>,
}

/// A form that one of the session's own pages sent.
pub(super) struct Posted(pub Visit, pub Fields);

impl Visit {
    pub fn new(caller: Caller, proof: String) -> Self {
        Self { caller, proof, has_endpoints: false, unreachable: Vec::new(), notice: None }
    }

    pub fn of(headers: &HeaderMap, shared: &Shared) -> Option<Self> {
        let visit = cookies(headers, COOKIE).iter().find_map(|cookie| {
            resume(&shared.tokens, cookie).or_else(|| shared.oidc.as_ref()?.resume(&shared.databases, cookie))
        })?;
        Some(Self {
            has_endpoints: !shared.webhooks.is_empty(),
            notice: super::notice::read(headers, &visit.proof),
            ..visit
        })
    }

    pub fn check_proof(&self, given: Option<String>) -> Result<(), Trouble> {
        let why = "the form is not from this session, so nothing was done; load its page again";
        if given.is_some_and(|proof| same(&proof, &self.proof)) {
            Ok(())
        } else {
            Err(Trouble::new(StatusCode::FORBIDDEN, why))
        }
    }

    /// For a page that lists: it keeps to the `database` that the fields name, or else to those that answer.
    pub async fn narrowed(self, fields: &Fields) -> Result<Self, Trouble> {
        let (caller, unreachable) = self.caller.in_database(fields.text("database").as_deref())?.in_reachable().await?;
        Ok(Self { caller, unreachable, ..self })
    }
}

fn sign(key: &hmac::Key, purpose: &str, caller: &Caller, claim: &str) -> String {
    hex::encode(hmac::sign(key, format!("sendproof console {purpose}\n{}\n{claim}", caller.name).as_bytes()))
}

pub(super) fn same(one: &str, other: &str) -> bool {
    verify_slices_are_equal(one.as_bytes(), other.as_bytes()).is_ok()
}

/// The cookie is `EXPIRY.NONCE.SIGNATURE`.
fn begin(tokens: &Tokens, token: &str) -> Option<String> {
    let name = &tokens.caller(token)?.name;
    let (caller, key) = tokens.signing_keys().find(|(caller, _)| caller.name == *name)?;
    let claim = format!("{}.{}", Utc::now().timestamp() + LIFETIME_SECONDS, Uuid::new_v4().simple());
    Some(format!("{claim}.{}", sign(&key, "session", caller, &claim)))
}

fn resume(tokens: &Tokens, cookie: &str) -> Option<Visit> {
    let (claim, signature) = cookie.rsplit_once('.')?;
    claim.split_once('.')?.0.parse().ok().filter(|&expiry: &i64| expiry > Utc::now().timestamp())?;
    let (caller, key) =
        tokens.signing_keys().find(|(caller, key)| same(&sign(key, "session", caller, claim), signature))?;
    Some(Visit::new(caller.clone(), sign(&key, "form", caller, claim)))
}

/// The values of the request's cookies of that name.
pub(super) fn cookies(headers: &HeaderMap, name: &str) -> Vec<String> {
    // Other applications on the host may set cookies that are not ASCII.
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let all = lines.collect::<Vec<_>>().join(";");
    all.split(';').filter_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('=')).map(String::from).collect()
}

impl FromRequestParts<Arc<Shared>> for Visit {
    type Rejection = Redirect;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Redirect> {
        Self::of(&parts.headers, shared).ok_or_else(|| {
            let wanted = parts.uri.path_and_query().filter(|path| parts.method.is_safe() && path.as_str() != "/");
            Redirect::to(&link("/sign-in", &[("next", wanted.map_or("", |path| path.as_str()))]))
        })
    }
}

impl FromRequest<Arc<Shared>> for Posted {
    type Rejection = Response;

    async fn from_request(request: Request, shared: &Arc<Shared>) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let visit = Visit::from_request_parts(&mut parts, shared).await.map_err(Redirect::into_response)?;
        let body = read_body(body, FORM_BYTES).await.map_err(|problem| Trouble::from(problem).into_response())?;
        let fields = Fields::read(&body);
        visit.check_proof(fields.text("proof")).map_err(Trouble::into_response)?;
        Ok(Self(visit, fields))
    }
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    next: &'a str,
    notice: Option<&'a str>,
    oidc_url: Option<String>,
    takes_tokens: bool,
}

impl<'a> SignIn<'a> {
    fn new(shared: &Shared, next: &'a str, notice: Option<&'a str>) -> Self {
        let oidc_url = shared.oidc.as_ref().map(|oidc| oidc.start_url(next));
        let takes_tokens = oidc_url.is_none() || shared.tokens.signing_keys().next().is_some();
        Self { next, notice, oidc_url, takes_tokens }
    }
}

/// The sign-in page again, saying what went wrong.
pub(super) fn refuse(shared: &Shared, status: StatusCode, next: &str, notice: &str) -> Response {
    render(status, &SignIn::new(shared, next, Some(notice)))
}

/// Only a path of this site: browsers read `//host` and `/\host` as another.
pub(super) fn next_page(fields: &Fields) -> String {
    let is_plain = |path: &str| path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let is_ours = |path: &String| path.starts_with('/') && !path.starts_with("//") && is_plain(path);
    fields.text("next").filter(is_ours).unwrap_or("/".into())
}

pub(super) async fn ask(State(shared): State<Arc<Shared>>, query: Fields) -> Response {
    render(StatusCode::OK, &SignIn::new(&shared, &next_page(&query), None))
}

pub(super) async fn sign_in(State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Body) -> Page {
    let fields = Fields::read(&read_body(body, SIGN_IN_BYTES).await?);
    let next = next_page(&fields);
    Ok(match begin(&shared.tokens, fields.text("token").unwrap_or_default().trim()) {
        Some(session) => set_session(&headers, &session, LIFETIME_SECONDS, &next),
        None => refuse(&shared, StatusCode::FORBIDDEN, &next, "That token is not known here."),
    })
}

pub(super) async fn sign_out(headers: HeaderMap, _: Posted) -> Response {
    set_session(&headers, "", 0, "/sign-in")
}

/// The browser's `Origin` tells whether it uses TLS, whatever proxies stand between.
fn set_session(headers: &HeaderMap, value: &str, seconds: i64, next: &str) -> Response {
    let uses_tls = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    ([(header::SET_COOKIE, set_cookie(COOKIE, value, seconds, uses_tls))], Redirect::to(next)).into_response()
}

/// The value of a `Set-Cookie` header.
pub(super) fn set_cookie(name: &str, value: &str, seconds: i64, uses_tls: bool) -> String {
    let secure = if uses_tls { "; Secure" } else { "" };
    format!("{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}")
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn no_cookie_but_the_one_that_was_issued_resumes_a_session(
        (place, removed) in (any::<proptest::sample::Index>(), 0..120_usize),
        inserted in arbitrary::text(&["9", ".", "99999999999.a.b"]),
    ) {
        static TOKENS: std::sync::LazyLock<Tokens> = std::sync::LazyLock::new(|| {
            let settings = "database.url = 'postgres://app@127.0.0.1:1/never-opened'
                            api.tokens = [{ name = 'ann', role = 'viewer', token = 'sixteen-letters!' }]";
            let config = crate::config::Config::parse("sendproof.toml".as_ref(), settings).unwrap();
            let store = crate::store::Store::new(crate::database::Database::new(&config.database, 1).unwrap(), "test");
            Tokens::new(&config, &crate::operations::Databases::of([store])).unwrap()
        });
        let issued = begin(&TOKENS, "sixteen-letters!").unwrap();
        prop_assert!(resume(&TOKENS, &issued).is_some());
        let (mut cookie, start) = (issued.clone(), place.index(issued.len()));
        cookie.replace_range(start..issued.len().min(start + removed), &inserted);
        prop_assert_eq!(resume(&TOKENS, &cookie).is_some(), cookie == issued);
    }

    #[test]
    fn no_form_leads_to_another_site(form in arbitrary::bytes(&["next=/inbox?a=b", "next=/%5Cb.example", "next=/%09/b.example"])) {
        let site = url::Url::parse("https://console.example/").unwrap();
        prop_assert_eq!(site.join(&next_page(&Fields::read(&form))).unwrap().origin(), site.origin());
    }
}
