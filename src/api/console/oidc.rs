//! Signing in as a person, through an OIDC issuer. Both the sign-in under way and the session are cookies that are
//! signed with the client secret, so any replica can take any step with no store.

use std::sync::Arc;

use aws_lc_rs::hmac;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chrono::Utc;
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::fields::{Fields, link};
use super::issuer::{Challenge, Issuer};
use super::page::{Page, Trouble};
use super::session::{self, Visit, cookies, next_page, same, set_cookie};
use crate::api::Shared;
use crate::config::{Config, ConfigError};
use crate::operations::{Caller, Databases};

pub(super) const START_PATH: &str = "/oidc/start";
pub(super) const CALLBACK_PATH: &str = "/oidc/callback";

const PENDING_COOKIE: &str = "sendproof_sign_in";
const PENDING_SECONDS: i64 = 10 * 60;
/// Whoever has a cookie can try to guess its key, with no limit on the rate.
const SHORTEST_SECRET: usize = 16;
/// Browsers drop a cookie of over 4 KiB. This is the room for its part that can grow.
const COOKIE_ROOM: usize = 1800;
/// The record keeps 200 characters of who acted, and the subject must fit too.
const NAME_CHARACTERS: usize = 80;

pub(in crate::api) struct Oidc {
    issuer: Issuer,
    public_url: String,
}

/// A sign-in whose browser is at the issuer.
#[derive(Serialize, Deserialize)]
struct Pending {
    challenge: Challenge,
    next: String,
}

/// What a session holds.
#[derive(Serialize, Deserialize)]
struct Person {
    name: String,
    subject: String,
    /// The claim's values that gave a role at sign-in. Each request maps them again.
    values: Vec<String>,
    /// Gives each session its own proof for forms.
    session: Uuid,
}

impl Oidc {
    pub fn new(config: &Config) -> Result<Option<Self>, ConfigError> {
        let Some(settings) = config.api.as_ref().and_then(|api| api.oidc.as_ref()) else { return Ok(None) };
        if settings.client_secret.read()?.expose_secret().len() < SHORTEST_SECRET {
            let problem = format!("it signs sessions, so it has at least {SHORTEST_SECRET} characters");
            return Err(ConfigError::invalid("api.oidc.client_secret", problem));
        }
        let public_url = config.base_url();
        let issuer = Issuer::new(settings, format!("{public_url}{CALLBACK_PATH}"))
            .map_err(|error| ConfigError::invalid("api.oidc", format!("{error:#}")))?;
        Ok(Some(Self { issuer, public_url }))
    }

    /// A whole URL, since the cookie must be set on the host that the browser comes back to.
    pub(super) fn start_url(&self, next: &str) -> String {
        link(&format!("{}{START_PATH}", self.public_url), &[("next", next)])
    }

    pub(super) fn resume(&self, databases: &Databases, cookie: &str) -> Option<Visit> {
        let person: Person = self.open(session::COOKIE, cookie)?;
        let (_, role) = self.issuer.settings.grants(&person.values).next()?;
        let proof = self.sign("form", &person.session.to_string())?;
        Some(Visit::new(Caller::person(databases, person.name, &person.subject, role), proof))
    }

    /// It covers the settings that give a subject and a value their meaning, so a change of those ends every session.
    fn sign(&self, purpose: &str, text: &str) -> Option<String> {
        let settings = &self.issuer.settings;
        let secret = settings.client_secret.read_unless_withdrawn()?;
        let secret = Some(secret.expose_secret()).filter(|secret| secret.len() >= SHORTEST_SECRET)?;
        let message = json!(["sendproof oidc", purpose, settings.issuer, settings.client_id, settings.claim, text]);
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        Some(hex::encode(hmac::sign(&key, message.to_string().as_bytes())))
    }

    /// The cookie is `CONTENT.SIGNATURE`, and its content starts with its expiry.
    fn seal(&self, name: &str, content: &impl Serialize, seconds: i64) -> Option<String> {
        let text = URL_SAFE_NO_PAD.encode(json!([Utc::now().timestamp() + seconds, content]).to_string());
        Some(format!("{text}.{}", self.sign(name, &text)?))
    }

    fn open<T: DeserializeOwned>(&self, name: &str, cookie: &str) -> Option<T> {
        let (text, signature) = cookie.split_once('.')?;
        if !same(&self.sign(name, text)?, signature) {
            return None;
        }
        let (expiry, content): (i64, T) = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
        (expiry > Utc::now().timestamp()).then_some(content)
    }

    fn set_sealed(&self, name: &str, content: &impl Serialize, seconds: i64) -> Result<String, Trouble> {
        let why = "the client secret is missing or too short, so nobody can sign in";
        let value = self.seal(name, content, seconds).ok_or(Trouble::new(StatusCode::SERVICE_UNAVAILABLE, why))?;
        Ok(set_cookie(name, &value, seconds, self.uses_tls()))
    }

    fn uses_tls(&self) -> bool {
        self.public_url.starts_with("https://")
    }

    fn person(&self, claims: &Value) -> Person {
        let settings = &self.issuer.settings;
        let subject = claims["sub"].as_str().unwrap_or_default();
        let email = claims["email"].as_str().filter(|_| claims["email_verified"] == true);
        let names = [email, claims["preferred_username"].as_str()];
        let name = names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or(subject);
        let claimed: Vec<String> = match &claims[&settings.claim] {
            // At many issuers, anyone can type in any address.
            _ if settings.claim == "email" => email.map(String::from).into_iter().collect(),
            Value::String(value) => vec![value.clone()],
            Value::Array(values) => values.iter().filter_map(Value::as_str).map(String::from).collect(),
            _ => Vec::new(),
        };
        let mut values = Vec::new();
        for (value, _) in settings.grants(&claimed) {
            values.push(value.clone());
            if values.len() > 1 && json!(values).to_string().len() > COOKIE_ROOM {
                values.pop();
                break;
            }
        }
        let name = printable(name).take(NAME_CHARACTERS).collect();
        Person { name, subject: printable(subject).collect(), values, session: Uuid::new_v4() }
    }
}

fn printable(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|letter| if letter.is_control() { char::REPLACEMENT_CHARACTER } else { letter })
}

fn configured(shared: &Shared) -> Result<&Oidc, Trouble> {
    shared.oidc.as_ref().ok_or_else(|| Trouble::new(StatusCode::NOT_FOUND, "single sign-on is not set up here"))
}

/// The cause goes only to the log, since anyone can see this page.
fn failed(shared: &Shared, next: &str, error: &anyhow::Error) -> Response {
    tracing::warn!(error = format!("{error:#}"), "an OIDC sign-in failed");
    let notice = "Single sign-on failed. Try again. If it keeps failing, sendproof’s log says why.";
    session::refuse(shared, StatusCode::BAD_GATEWAY, next, notice)
}

/// A link leads here, and no form: `form-action 'self'` would stop a form's redirect to the issuer.
pub(super) async fn start(State(shared): State<Arc<Shared>>, query: Fields) -> Page {
    let oidc = configured(&shared)?;
    let next = Some(next_page(&query)).filter(|next| json!(next).to_string().len() <= COOKIE_ROOM);
    let next = next.unwrap_or("/".into());
    let (url, challenge) = match oidc.issuer.authorize().await {
        Ok(begun) => begun,
        Err(error) => return Ok(failed(&shared, &next, &error)),
    };
    let cookie = oidc.set_sealed(PENDING_COOKIE, &Pending { challenge, next }, PENDING_SECONDS)?;
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to(url.as_str())).into_response())
}

/// The browser comes from another site, but by GET, so it brings its `SameSite=Lax` cookies.
pub(super) async fn callback(State(shared): State<Arc<Shared>>, headers: HeaderMap, query: Fields) -> Page {
    let oidc = configured(&shared)?;
    let state = query.text("state").unwrap_or_default();
    let pending = cookies(&headers, PENDING_COOKIE)
        .iter()
        .filter_map(|cookie| oidc.open::<Pending>(PENDING_COOKIE, cookie))
        .find(|pending| same(&pending.challenge.state, &state));
    let Some(pending) = pending else {
        let notice = "That sign-in did not start in this browser, or took too long. Sign in again.";
        return Ok(session::refuse(&shared, StatusCode::FORBIDDEN, "/", notice));
    };
    let response = finish(&shared, oidc, pending, &query).await?;
    let spent = set_cookie(PENDING_COOKIE, "", 0, oidc.uses_tls());
    Ok((AppendHeaders([(header::SET_COOKIE, spent)]), response).into_response())
}

async fn finish(shared: &Shared, oidc: &Oidc, Pending { challenge, next }: Pending, query: &Fields) -> Page {
    let Some(code) = query.text("code") else {
        let [error, description] = ["error", "error_description"].map(|name| query.text(name).unwrap_or_default());
        tracing::warn!("the OIDC issuer refused a sign-in: {error:?}, {description:?}");
        let notice = "Your identity provider did not sign you in. sendproof’s log says why.";
        return Ok(session::refuse(shared, StatusCode::FORBIDDEN, &next, notice));
    };
    let person = match oidc.issuer.redeem(code, challenge).await {
        Ok(claims) => oidc.person(&claims),
        Err(error) => return Ok(failed(shared, &next, &error)),
    };
    let Person { name, subject, .. } = &person;
    let claim = &oidc.issuer.settings.claim;
    let Some((_, role)) = oidc.issuer.settings.grants(&person.values).next() else {
        tracing::info!(name, subject, claim, "a person with no role was turned away");
        let notice = format!(
            "You are {name}, but have no role here: nothing in your “{claim}” claim gives one. \
             Ask whoever runs sendproof."
        );
        // An earlier session of this browser must not outlive the news.
        let ended = set_cookie(session::COOKIE, "", 0, oidc.uses_tls());
        let page = session::refuse(shared, StatusCode::FORBIDDEN, &next, &notice);
        return Ok(([(header::SET_COOKIE, ended)], page).into_response());
    };
    let cookie = oidc.set_sealed(session::COOKIE, &person, session::LIFETIME_SECONDS)?;
    tracing::info!(name, subject, %role, "a person signed in");
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to(&next)).into_response())
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn oidc(settings: &str) -> Oidc {
        let text = format!(
            "[api]
             public_url = 'https://console.example'
             [api.oidc]
             issuer = 'http://127.0.0.1:1'
             client_id = 'console'
             client_secret = 'sixteen-letters!'
             {settings}"
        );
        Oidc::new(&Config::parse("sendproof.toml".as_ref(), &text).unwrap()).unwrap().unwrap()
    }

    #[test]
    fn a_cookie_opens_only_in_time_under_its_own_name_and_settings() {
        let [ours, other] = ["", "claim = 'teams'"].map(|claim| oidc(&format!("roles.a = 'viewer'\n{claim}")));
        let cookie = ours.seal("one", &7, 60).unwrap();
        assert_eq!(ours.open("one", &cookie), Some(7));
        assert_eq!(ours.open::<u8>("two", &cookie), None);
        assert_eq!(other.open::<u8>("one", &cookie), None);
        assert_eq!(ours.open::<u8>("one", &ours.seal("one", &7, 0).unwrap()), None);
        assert!(ours.set_sealed("one", &7, 60).is_ok_and(|cookie| cookie.ends_with("; Secure")));
    }

    #[test]
    fn an_address_gives_a_role_only_if_it_is_verified() {
        let oidc = oidc("claim = 'email'\nroles = { 'a@example.com' = 'operator' }");
        for (verified, name, values) in [(true, "a@example.com", 1), (false, "u1", 0)] {
            let person = oidc.person(&json!({ "sub": "u1", "email": "a@example.com", "email_verified": verified }));
            assert_eq!((person.name.as_str(), person.values.len()), (name, values));
        }
    }

    #[test]
    fn a_session_of_many_groups_fits_a_cookie_and_keeps_the_widest() {
        let mut groups: Vec<_> = (0..300).map(|_| Uuid::new_v4().to_string()).collect();
        let roles: Vec<_> = groups.iter().map(|group| format!("roles.{group} = 'viewer'")).collect();
        let oidc = oidc(&format!("{}\nroles.last = 'operator'", roles.join("\n")));
        groups.push("last".into());
        let claims = json!({ "sub": "s".repeat(255), "preferred_username": "😀".repeat(500), "groups": groups });
        let person = oidc.person(&claims);
        assert_eq!(person.values[0], "last");
        assert!(oidc.set_sealed(session::COOKIE, &person, 60).is_ok_and(|cookie| cookie.len() < 4096));
    }
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn no_cookie_but_the_one_that_was_sealed_opens(
        (place, removed) in (any::<proptest::sample::Index>(), 0..120_usize),
        inserted in arbitrary::text(&["A", ".", "=", "Wzk5OTk5OTk5OTk5LDdd."]),
    ) {
        static OIDC: std::sync::LazyLock<Oidc> = std::sync::LazyLock::new(|| tests::oidc("roles.a = 'viewer'"));
        let issued = OIDC.seal("name", &7, 60).unwrap();
        let (mut cookie, start) = (issued.clone(), place.index(issued.len()));
        cookie.replace_range(start..issued.len().min(start + removed), &inserted);
        prop_assert_eq!(OIDC.open::<u8>("name", &cookie).is_some(), cookie == issued);
    }
}
