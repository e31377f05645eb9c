//! The `webhooks` kind: customers' endpoints, and their portal.

mod access;
mod failures;
mod guard;
mod managing;
mod portal;
mod publishing;
mod secrets;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use url::form_urlencoded::Serializer;

use crate::support::*;

const ENDPOINTS: &str = "/v1/routes/hooks/endpoints";
/// The body of each reply that is not a success.
pub const MARKUP: &str = "</pre><script class=injected>alert(1)</script>";

pub fn token(name: &str) -> String {
    format!("{name}-0123456789abcdef")
}

fn key(byte: u8) -> String {
    STANDARD.encode([byte; 32])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// The route `hooks`, and the one server that all its endpoints lead to.
pub struct Site {
    pub lab: Lab,
    pub api: Api,
    pub receiver: Provider,
}

pub struct Endpoint {
    pub id: String,
    secret: String,
}

impl Endpoint {
    fn path(&self, rest: &str) -> String {
        format!("{ENDPOINTS}/{}{rest}", self.id)
    }
}

/// `/always/404` answers so every time, `/first/404` only to an intent's first request, and any other path accepts.
fn by_path(request: &Request) -> Reply {
    match request.path.split('/').collect::<Vec<_>>()[1..] {
        ["always", status, ..] => Reply::status(status.parse().unwrap()).body(MARKUP),
        ["first", status, ..] if request.nth == 1 => Reply::status(status.parse().unwrap()).body(MARKUP),
        _ => Reply::ok(),
    }
}

impl Site {
    /// `settings` is TOML for the route. No process is started.
    pub fn new(settings: &str) -> Self {
        Self::with(Provider::new(by_path), settings)
    }

    pub fn running(settings: &str) -> Self {
        let site = Self::new(settings);
        site.lab.start("run");
        site
    }

    fn with(receiver: Provider, settings: &str) -> Self {
        let lab = Lab::new();
        let usual = "kind = 'webhooks'\nallow_http = true\nallow_networks = ['127.0.0.1/32']";
        lab.route("hooks", "", &format!("{usual}\nsecrets_key = '{}'\n{settings}", key(1)));
        lab.unset("routes.hooks.url");
        lab.route("outcomes", &format!("{}/outcomes", receiver.url), "");
        let tokens = [
            ("host", "host", ""),
            ("operator", "operator", ""),
            ("viewer", "viewer", ""),
            ("agent", "host", ", sender = 'agent'"),
            ("acme", "operator", ", tenant = 'acme'"),
            ("rival", "operator", ", tenant = 'rival'"),
        ]
        .map(|(name, role, limit)| format!("{{ name = '{name}', role = '{role}', token = '{}'{limit} }}", token(name)));
        lab.set_toml("api.tokens", &format!("[{}]", tokens.join(", ")));
        Self { api: Api::of(&lab), lab, receiver }
    }

    /// `request` is a method and a path.
    fn call_as(&self, name: &str, request: &str, body: &Value) -> (u16, Value) {
        let (method, path) = request.split_once(' ').unwrap();
        let reply = self.api.request(method.parse().unwrap(), path).bearer_auth(token(name)).json(body).send().unwrap();
        (reply.status().as_u16(), reply.json().unwrap_or_default())
    }

    /// A host's call, which must get this status.
    #[track_caller]
    fn call(&self, status: u16, request: &str, body: Value) -> Value {
        let (seen, reply) = self.call_as("host", request, &body);
        assert_eq!(seen, status, "{request}: {reply}");
        reply
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.receiver.url)
    }

    #[track_caller]
    pub fn add(&self, tenant: &str, path: &str) -> Endpoint {
        self.add_with(tenant, path, json!({}))
    }

    #[track_caller]
    fn add_with(&self, tenant: &str, path: &str, mut settings: Value) -> Endpoint {
        (settings["tenant"], settings["url"]) = (tenant.into(), self.url(path).into());
        let added = self.call(201, &format!("POST {ENDPOINTS}"), settings);
        Endpoint { id: text(&added["id"]).into(), secret: text(&added["secret"]).into() }
    }

    #[track_caller]
    fn show(&self, endpoint: &Endpoint) -> Value {
        self.call(200, &format!("GET {}", endpoint.path("")), Value::Null)
    }

    #[track_caller]
    fn change(&self, endpoint: &Endpoint, settings: Value) -> Value {
        self.call(200, &format!("PATCH {}", endpoint.path("")), settings)
    }

    /// `arguments` is SQL for those after the route.
    #[track_caller]
    fn publish_with(&self, arguments: &str) -> Vec<Sent> {
        let rows = self.lab.column(&format!("select to_json(p) from sendproof.publish('hooks', {arguments}) p"), &[]);
        rows.into_iter().map(|row| serde_json::from_value(row).unwrap()).collect()
    }

    /// For a tenant that has one endpoint.
    #[track_caller]
    pub fn publish(&self, tenant: &str) -> Sent {
        let [sent] =
            self.publish_with(&format!("'{tenant}', 'invoice.paid', 'payload-words'::text")).try_into().unwrap();
        sent
    }

    #[track_caller]
    pub fn reach(&self, tenant: &str, state: &str) -> Sent {
        let sent = self.publish(tenant);
        self.lab.wait(&sent, state);
        sent
    }

    fn received(&self, path: &str) -> Vec<Request> {
        self.receiver.requests().into_iter().filter(|request| request.path == path).collect()
    }

    /// The path of a link to the portal.
    #[track_caller]
    pub fn link(&self, tenant: &str, lifetime: &str) -> String {
        let made =
            self.call(201, "POST /v1/routes/hooks/portal-links", json!({ "tenant": tenant, "expires_in": lifetime }));
        text(&made["url"]).strip_prefix(&self.api.url).unwrap().into()
    }

    /// Asks the portal for a page, or submits a form.
    fn visit(&self, request: &str, fields: &[(&str, &str)]) -> (u16, String) {
        let (method, path) = request.split_once(' ').unwrap();
        let request = self.api.request(method.parse().unwrap(), path);
        let form = request.header("content-type", "application/x-www-form-urlencoded");
        let reply = form.body(Serializer::new(String::new()).extend_pairs(fields).finish()).send().unwrap();
        (reply.status().as_u16(), reply.text().unwrap())
    }
}

/// Checks by Standard Webhooks that exactly these secrets signed it.
#[track_caller]
pub fn assert_signed(request: &Request, secrets: &[&str]) {
    use aws_lc_rs::hmac;
    let start = format!("{}.{}.", request.header("webhook-id"), request.header("webhook-timestamp"));
    let sign = |secret: &&str| {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &STANDARD.decode(secret.strip_prefix("whsec_").unwrap()).unwrap());
        format!("v1,{}", STANDARD.encode(hmac::sign(&key, &[start.as_bytes(), &request.body].concat())))
    };
    assert_eq!(request.header("webhook-signature"), secrets.iter().map(sign).collect::<Vec<_>>().join(" "));
}
