//! The console, as a browser meets it.

mod actions;
mod browser;
mod confirming;
mod finding;
mod layout;
mod oidc;
mod pages;
mod portal;
mod sessions;
mod triage;
mod webdriver;

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use url::form_urlencoded::Serializer;

use self::webdriver::{Browser, ENTER};
use crate::support::*;

/// An intent's first request gets 500 if its payload starts with `lost`, and 422 if it is `bad`. Every request
/// for `always lost` gets 500. `receipt` is accepted with a body. `gated` needs approvals.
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
        Self::with(Lab::new(), &[])
    }

    /// Each of `more_routes` is like `orders`.
    fn with(lab: Lab, more_routes: &[&str]) -> Self {
        let provider = Provider::new(|request| match (request.text().as_str(), request.nth) {
            ("bad", 1) => Reply::status(422),
            ("always lost", _) => Reply::status(500),
            (text, 1) if text.starts_with("lost") => Reply::status(500),
            ("receipt", _) => Reply::ok().body(r#"{"id": "re_77", "fee": "0.35 EUR"}"#),
            _ => Reply::ok(),
        });
        for route in ["orders"].iter().chain(more_routes) {
            lab.route(route, &provider.url, "keep = { fee = '/fee' }");
        }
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

    /// Moves the start of its doubt into the past.
    fn age(&self, sent: &Sent, by: &str) {
        self.lab.execute(&format!(
            "update sendproof.open_intents set since = since - interval '{by}' where id = '{id}';
             update sendproof.details set unresolved_at = unresolved_at - interval '{by}' where id = '{id}'",
            id = sent.id
        ));
    }

    fn sends(&self, sent: &Sent) -> usize {
        self.provider.requests_for(sent).len()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.api.url)
    }

    /// A browser in which the operator has signed in.
    fn browse(&self, path: &str) -> Browser {
        let browser = Browser::start();
        browser.open(&self.url(path));
        browser.press("[name=token]", &(token("operator") + ENTER));
        browser.wait_for(".who");
        browser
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

    /// The page that an action leads to, with its notice.
    fn follow(&self, done: &Page) -> Page {
        assert_eq!(done.status, 303, "{}", done.html);
        let cookie = format!("{}; {}", self.cookie, done.header("set-cookie").split(';').next().unwrap());
        Self { cookie, ..self.clone() }.get(done.header("location"))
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

/// Fills in the first step of resolving a list, and waits for the confirmation.
#[track_caller]
fn give_finding(browser: &Browser, finding: &str, evidence: &str) {
    browser.click(&format!("[value={finding}]"));
    browser.press("[name=evidence]", evidence);
    browser.click("#continue");
    browser.wait_for("#confirm");
}

/// Clicks `#confirm` until two of its requests are in the database at once, held up there by `lock`.
fn double_click(scene: &Scene, browser: &Browser, lock: &str) {
    let holder = scene.lab.connect();
    holder.execute(&format!("begin; {lock} for update"));
    let waiting =
        "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    std::thread::scope(|scope| {
        // The driver answers only once the next page has come.
        scope.spawn(|| {
            browser.evaluate(
                "(function click(pause) {
                    document.getElementById('confirm').click();
                    setTimeout(click, pause, pause * 4);
                })(200)",
            )
        });
        until("both requests", || scene.lab.value::<i64>(waiting, &[]) >= 2);
        holder.execute("commit");
    });
}

/// The ids of the list's rows.
fn rows(browser: &Browser) -> Vec<String> {
    browser.texts(".intents .id")
}

fn ids<const N: usize>(intents: [&Sent; N]) -> [String; N] {
    intents.map(|sent| sent.id.to_string())
}
