//! Signing in through a real OIDC issuer: `tests/browser/issuer.js`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::Url;

use super::webdriver::{Browser, ENTER};
use super::*;

const SECRET: &str = "the client's secret: 100% +/&";
const ROLES: &str = "{ staff = 'viewer', leads = 'approver', oncall = 'operator' }";
const NOT_STARTED_HERE: &str = "did not start in this browser";
const FAILED: &str = "Single sign-on failed";

/// A console on 127.0.0.1 whose issuer is on `localhost`, which to a browser is another site.
struct Site {
    lab: Lab,
    api: Api,
    provider: Provider,
    issuer_url: String,
    _issuer_port: Port,
}

impl Site {
    fn new(scheme: &str) -> Self {
        let (lab, port, provider) = (Lab::new(), Port::reserve(), Provider::new(|_| Reply::status(500)));
        let (api, issuer_url) = (Api::of(&lab), format!("{scheme}://localhost:{}", port.number));
        lab.route("orders", &provider.url, "");
        lab.set("api.public_url", &api.url);
        lab.set("api.oidc.issuer", &issuer_url);
        lab.set("api.oidc.client_id", "console");
        lab.set_toml("api.oidc.client_secret", &format!("{{ file = '{}' }}", lab.write("client.secret", SECRET)));
        lab.set_toml("api.oidc.scopes", "['email', 'profile', 'groups']");
        lab.set_toml("api.oidc.roles", ROLES);
        Self { lab, api, provider, issuer_url, _issuer_port: port }
    }

    fn start_issuer(&self, tls: Value) -> Running {
        let settings = json!({
            "url": self.issuer_url,
            "tls": tls,
            "client": {
                "client_id": "console",
                "client_secret": SECRET,
                "redirect_uris": [format!("{}/oidc/callback", self.api.url)],
            },
            "people": {
                "u-ada": { "email": "ada@example.com", "email_verified": true, "groups": ["staff", "chess", "oncall"] },
                "u-bob": { "email": "ada@example.com", "email_verified": false, "preferred_username": "bob", "groups": "leads" },
                "u-eve": { "preferred_username": "<i>eve</i>", "groups": ["chess", "operator"] },
                "u-guest": {},
            },
        });
        let mut command = tool("node", &self.lab.path(""));
        command.arg(in_repository("tests/browser/issuer.js")).arg(settings.to_string());
        let issuer = Running::spawn(&mut command, &self.lab.path("issuer.log"));
        watch("the issuer", PATIENCE, || issuer.log(), |log| log.contains("listening"));
        issuer
    }

    fn unresolved(&self) -> Sent {
        let sent = self.lab.send("orders", "lost-words");
        self.lab.wait(&sent, "unresolved");
        sent
    }

    fn browse_as(&self, subject: &str, path: &str) -> Browser {
        let browser = Browser::start();
        browser.open(&format!("{}{path}", self.api.url));
        browser.click("#oidc");
        browser.press("[name=subject]", &format!("{subject}{ENTER}"));
        browser
    }

    /// Gives a visitor with the sign-in's cookie, and the issuer's page that it is sent to.
    fn begin(&self) -> (Session, String) {
        let page = fetch(self.api.request(Method::GET, "/oidc/start"));
        assert_eq!(page.status, 303, "{}", page.html);
        (visitor(&self.api, &page, "sendproof_sign_in"), page.header("location").to_owned())
    }

    /// Goes through the issuer's pages, and gives the path of the console that it leads back to.
    fn log_in(&self, url: &str, subject: &str) -> String {
        let client = reqwest::blocking::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let (client, mut url, mut cookies) = (client.build().unwrap(), Url::parse(url).unwrap(), BTreeMap::new());
        while url.as_str().starts_with(&self.issuer_url) {
            let request = if url.path().starts_with("/interaction/") {
                client.post(url.clone()).body(format!("subject={subject}"))
            } else {
                client.get(url.clone())
            };
            let page = fetch(request.header("cookie", cookies.values().cloned().collect::<Vec<_>>().join("; ")));
            assert_eq!(page.status, 303, "{}", page.html);
            cookies.extend(cookies_of(&page));
            url = url.join(page.header("location")).unwrap();
        }
        url.as_str().strip_prefix(&self.api.url).unwrap().to_owned()
    }

    /// The console's answer when that person comes back from the issuer.
    fn come_back_as(&self, subject: &str) -> Page {
        let (visitor, url) = self.begin();
        visitor.get(&self.log_in(&url, subject))
    }
}

/// Each cookie's name, with its `NAME=VALUE`.
fn cookies_of(page: &Page) -> BTreeMap<String, String> {
    let pairs = page.headers.get_all("set-cookie").iter().map(|line| line.to_str().unwrap().split(';').next().unwrap());
    pairs.map(|pair| (pair.split('=').next().unwrap().to_owned(), pair.to_owned())).collect()
}

#[track_caller]
fn visitor(api: &Api, page: &Page, cookie: &str) -> Session {
    let cookie = cookies_of(page).remove(cookie).unwrap_or_else(|| panic!("no {cookie} in {page:?}"));
    Session { api: api.clone(), cookie, proof: String::new() }
}

fn who(browser: &Browser) -> Value {
    browser.evaluate("[...document.querySelectorAll('.who b, .who small')].map(part => part.textContent)")
}

#[test]
#[ignore = "needs Chromium and Node: ./dev check-console"]
fn a_person_signs_in_acts_under_their_name_and_loses_a_role_by_a_reload() {
    let site = Site::new("http");
    let _issuer = site.start_issuer(Value::Null);
    site.lab.start_following("run");
    let sent = site.unresolved();
    let browser = site.browse_as("u-ada", &format!("/intents/{}", sent.id));
    browser.shows("What to do next");
    assert_eq!(who(&browser), json!(["ada@example.com", "operator"]));
    assert_eq!(browser.evaluate("document.cookie"), "");

    browser.click("#resolve summary");
    browser.click("[value=acknowledged]");
    browser.press("[name=evidence]", "in their log");
    browser.click("#resolve button");
    assert_mentions(&browser.shows("Recorded the evidence"), "by user ada@example.com (u-ada)");
    assert_mentions(&site.lab.cli(&format!("show {} --json", sent.id)), "user ada@example.com (u-ada)");
    assert_eq!(site.lab.intent(&sent).state, "acknowledged");
    assert_eq!(site.provider.requests_for(&sent).len(), 1);

    browser.click(".who button");
    assert_hides(&browser.shows("Continue with single sign-on"), "API token");
    browser.inspect("oidc-sign-in");
    // The issuer still knows her.
    browser.click("#oidc");
    browser.shows("Overview");

    for (roles, shown) in
        [("{ staff = 'viewer' }", json!(["ada@example.com", "viewer"])), ("{ leads = 'approver' }", json!([]))]
    {
        site.lab.set_toml("api.oidc.roles", roles);
        until("the new roles", || {
            browser.reload();
            who(&browser) == shown
        });
    }
    browser.click("#oidc");
    browser.shows("You are ada@example.com, but have no role here");
    assert_hides(&browser.log(), "Content Security Policy");
}

#[test]
#[ignore = "needs Chromium and Node: ./dev check-console"]
fn a_browser_gets_in_nowhere_with_no_role_or_with_anothers_callback() {
    let site = Site::new("http");
    site.lab.set_toml("api.tokens", &format!("[{{ name = 'dana', role = 'viewer', token = '{}' }}]", token("dana")));
    let _issuer = site.start_issuer(Value::Null);
    site.lab.start("api");
    let browser = site.browse_as("u-eve", "/inbox");
    let assert_is_out = || {
        for path in ["/", "/endpoints", "/inbox"] {
            browser.open(&format!("{}{path}", site.api.url));
            assert_eq!(browser.evaluate("location.pathname"), "/sign-in");
        }
    };
    browser.shows("You are <i>eve</i>, but have no role here");
    browser.inspect("oidc-no-role");
    assert_is_out();

    let (starter, url) = site.begin();
    let callback = site.log_in(&url, "u-ada");
    browser.open(&format!("{}{callback}", site.api.url));
    browser.shows(NOT_STARTED_HERE);
    assert_is_out();
    assert_eq!(starter.get(&callback).header("location"), "/", "the callback itself was good");

    browser.press("[name=token]", &(token("dana") + ENTER));
    until("a token to sign in", || who(&browser) == json!(["dana", "viewer"]));
}

#[test]
#[ignore = "needs Node: ./dev check-console"]
fn any_replica_finishes_a_sign_in_and_the_session_opens_only_the_console() {
    let site = Site::new("http");
    let _issuer = site.start_issuer(Value::Null);
    site.lab.start("run");
    let replica = Api::of(&site.lab);
    site.lab.start("api");
    let (starter, url) = site.begin();
    let back = Session { api: replica, ..starter }.get(&site.log_in(&url, "u-bob"));
    let mut bob = visitor(&site.api, &back, "sendproof_session");
    let inbox = bob.get("/inbox");
    inbox.assert(200, "bob</b><small>approver");

    let pause = [("to", "pause"), ("route", "orders")];
    bob.post("/switch", &pause).assert(403, "not from this session");
    bob.proof = inbox.field("proof");
    bob.post("/switch", &pause).assert(403, "the role approver may not");
    assert_eq!(bob.get("/v1/intents").status, 401);
    let as_token = site.api.request(Method::GET, "/v1/intents").bearer_auth(bob.cookie.split_once('=').unwrap().1);
    assert_eq!(fetch(as_token).status, 401);

    site.lab.write("client.secret", "another secret, as long");
    until("the session to end", || bob.get("/").header("location") == "/sign-in");
}

#[test]
#[ignore = "needs Node: ./dev check-console"]
fn an_answer_counts_once_and_only_for_its_own_sign_in() {
    let site = Site::new("http");
    let _issuer = site.start_issuer(Value::Null);
    let process = site.lab.start("api");
    let assert_fails = |page: Page, cause: &str| {
        page.assert(502, FAILED);
        assert!(!cookies_of(&page).contains_key("sendproof_session"));
        assert_mentions(process.log().lines().rfind(|line| line.contains("OIDC")).unwrap(), cause);
    };
    let field = |url: &str, name: &str| {
        url.split(['?', '&']).find(|field| field.starts_with(&format!("{name}="))).unwrap().to_owned()
    };
    let ((first, first_url), (second, second_url)) = (site.begin(), site.begin());
    let callback = site.log_in(&first_url, "u-ada");
    second.get(&callback).assert(403, NOT_STARTED_HERE);
    assert_eq!(first.get(&callback).status, 303);
    assert_fails(first.get(&callback), "invalid_grant");

    // PKCE ties a code to its sign-in, and the nonce an ID token.
    let with_others = |name| first_url.replace(&field(&first_url, name), &field(&second_url, name));
    assert_fails(second.get(&site.log_in(&with_others("state"), "u-ada")), "invalid_grant");
    assert_fails(first.get(&site.log_in(&with_others("nonce"), "u-ada")), "nonce");

    site.come_back_as("u-guest").assert(403, "You are u-guest, but have no role here");
    site.come_back_as("nobody").assert(403, "did not sign you in");
    assert_mentions(&process.log(), "access_denied");
    assert_hides(&process.log(), SECRET);
}

#[test]
#[ignore = "needs Node: ./dev check-console"]
fn an_issuer_that_is_down_stops_only_new_sign_ins_and_its_new_keys_work() {
    let site = Site::new("http");
    site.lab.start("api");
    for _ in 0..2 {
        fetch(site.api.request(Method::GET, "/oidc/start")).assert(502, FAILED);
        let issuer = site.start_issuer(Value::Null);
        let ada = visitor(&site.api, &site.come_back_as("u-ada"), "sendproof_session");
        drop(issuer);
        ada.get("/inbox").assert(200, "ada@example.com");
    }
}

#[test]
#[ignore = "needs Node: ./dev check-console"]
fn an_issuer_with_a_private_certificate_needs_ca_file() {
    let site = Site::new("https");
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let _issuer =
        site.start_issuer(json!({ "cert": identity.cert.pem(), "key": identity.signing_key.serialize_pem() }));
    let process = site.lab.start_following("api");
    let start = || fetch(site.api.request(Method::GET, "/oidc/start"));
    start().assert(502, FAILED);
    assert_mentions(&process.log(), "invalid peer certificate");
    site.lab.set("api.oidc.ca_file", site.lab.write("issuer.pem", &identity.cert.pem()));
    until("the issuer to be trusted", || start().header("location").starts_with(&site.issuer_url));
}

#[test]
fn faulty_settings_are_refused() {
    let site = Site::new("http");
    let good = std::fs::read_to_string(site.lab.path("sendproof.toml")).unwrap();
    let public_url = format!("public_url = \"{}", site.api.url);
    for (right, wrong, complaint) in [
        ("\"operator\"", "\"service\"", "the role `service` is sendproof's own"),
        (&public_url, "# ", "needs api.public_url"),
        (&public_url, &format!("{public_url}/outbox"), "with no path"),
        (&site.issuer_url, "http://issuer.example", "http is only for loopback"),
        ("\"groups\"", "\"two words\"", "each scope must be one word"),
    ] {
        site.lab.write("sendproof.toml", &good.replace(right, wrong));
        assert_mentions(&site.lab.cli_fails(2, "config check"), complaint);
    }
    site.lab.write("sendproof.toml", &good);
    site.lab.write("client.secret", "short");
    assert_mentions(&site.lab.cli_fails(2, "api"), "at least 16 characters");
}
