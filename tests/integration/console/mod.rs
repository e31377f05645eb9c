//! The console, as a browser meets it.

mod actions;
mod browser;
mod oidc;
mod pages;
mod portal;
mod sessions;
mod webdriver;

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use url::form_urlencoded::Serializer;

use crate::support::*;

/// An intent's first request gets 500 if its payload starts with `lost`, and 422 if it is `bad`. Every request
/// for `always lost` gets 500. `gated` needs approvals.
struct Scene {
    lab: Lab,
    api: Api,
    provider: Provider,
}

fn token(name: &str) -> String {
    format!("{name}-0123456789abcdef")
}

impl Scene {
    fn new() -> Self {
        let provider = Provider::new(|request| match (request.text().as_str(), request.nth) {
            ("bad", 1) => Reply::status(422),
            ("always lost", _) => Reply::status(500),
            (text, 1) if text.starts_with("lost") => Reply::status(500),
            _ => Reply::ok(),
        });
        let lab = Lab::new();
        lab.route("orders", &provider.url, "");
        lab.route("gated", &provider.url, "allow = [{ approval = true }]");
        let tokens = [
            ("operator", "operator", ""),
            ("approver", "approver", ""),
            ("viewer", "viewer", ""),
            ("host", "host", ""),
            ("witness", "witness", ""),
            ("one-route", "operator", ", routes = ['gated']"),
            ("one-sender", "operator", ", sender = 'agent'"),
        ]
        .map(|(name, role, limit)| {
            let file = lab.write(&format!("{name}.token"), &token(name));
            format!("{{ name = '{name}', role = '{role}', token = {{ file = '{file}' }}{limit} }}")
        });
        lab.set_toml("api.tokens", &format!("[{}]", tokens.join(", ")));
        let api = Api::of(&lab);
        lab.start("run");
        Self { lab, api, provider }
    }

    fn reach(&self, route: &str, payload: &str, arguments: &str, state: &str) -> Sent {
        let sent = self.lab.send_with(route, payload, arguments);
        self.lab.wait(&sent, state);
        sent
    }

    fn unresolved(&self) -> Sent {
        self.reach("orders", "lost-words", "", "unresolved")
    }

    fn held(&self) -> Sent {
        self.reach("gated", "held-words", "", "held")
    }

    fn sign_in(&self, name: &str) -> Session {
        let signed_in = fetch(post(&self.api, "/sign-in", &[("token", &token(name))]));
        let cookie = signed_in.header("set-cookie").split(';').next().unwrap().to_owned();
        let mut session = Session { api: self.api.clone(), cookie, proof: String::new() };
        session.proof = session.get("/inbox").field("proof");
        session
    }
}

#[derive(Clone)]
struct Session {
    api: Api,
    cookie: String,
    proof: String,
}

impl Session {
    fn get(&self, path: &str) -> Page {
        fetch(self.api.request(Method::GET, path).header("cookie", self.cookie.as_bytes()))
    }

    fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        post(&self.api, path, &[fields, &[("proof", &self.proof)]].concat()).header("cookie", &self.cookie)
    }

    fn post(&self, path: &str, fields: &[(&str, &str)]) -> Page {
        fetch(self.form(path, fields))
    }

    fn page_of(&self, sent: &Sent) -> Page {
        self.get(&format!("/intents/{}", sent.id))
    }

    /// Submits the form that `page` holds for an action.
    fn confirm(&self, page: &Page, fields: &[(&str, &str)]) -> Page {
        self.post("/act", &[fields, &[("intent", &page.field("intent")), ("count", &page.field("count"))]].concat())
    }
}

const RESOLVE: &[(&str, &str)] = &[("verb", "resolve"), ("finding", "acknowledged"), ("evidence", "in their log")];

#[derive(Debug)]
struct Page {
    status: u16,
    headers: HeaderMap,
    html: String,
}

impl Page {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// What stands between each `before` and the next `after`.
    fn between(&self, before: &str, after: &str) -> Vec<&str> {
        self.html.split(before).skip(1).map(|rest| rest.split(after).next().unwrap()).collect()
    }

    fn fields(&self, name: &str) -> Vec<&str> {
        self.between(&format!(r#"name="{name}" value=""#), "\"")
    }

    #[track_caller]
    fn field(&self, name: &str) -> String {
        self.fields(name).first().unwrap_or_else(|| panic!("no field {name} in {self:?}")).to_string()
    }

    /// The name and value of each row's box.
    fn ticks(&self) -> Vec<(&str, &str)> {
        let boxes = self.between(r#"type="checkbox" name=""#, r#"" aria-label"#);
        boxes.into_iter().map(|tick| tick.split_once(r#"" value=""#).unwrap()).collect()
    }

    fn listed(&self) -> Vec<&str> {
        self.between(r#"href="/intents/"#, "\"")
    }

    #[track_caller]
    fn assert(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{}", self.html);
        assert_mentions(&self.html, words);
    }
}

fn post(api: &Api, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
    let request = api.request(Method::POST, path).header("content-type", "application/x-www-form-urlencoded");
    request.body(Serializer::new(String::new()).extend_pairs(fields).finish())
}

fn fetch(request: RequestBuilder) -> Page {
    let reply = request.send().unwrap();
    Page { status: reply.status().as_u16(), headers: reply.headers().clone(), html: reply.text().unwrap() }
}
