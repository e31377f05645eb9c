//! Signing in, and what guards a session.

use std::time::{Duration, SystemTime};

use aws_lc_rs::hmac;

use super::*;

#[test]
fn a_session_holds_on_any_replica_until_it_expires_or_its_token_changes() {
    let scene = Scene::new();
    let session = scene.sign_in("operator");
    assert_hides(&session.cookie, &token("operator"));
    let replica = Session { api: Api::of(&scene.lab), ..session.clone() };
    scene.lab.start("api");
    replica.get("/").assert(200, "Overview");
    assert_eq!(replica.confirm(&session.page_of(&scene.unresolved()), RESOLVE).status, 303);

    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let (expiry, rest) = session.cookie.strip_prefix("sendproof_session=").unwrap().split_once('.').unwrap();
    assert!(expiry.parse::<u64>().unwrap() <= now + 12 * 3600);
    let signed = |expiry: u64| {
        let key = hmac::Key::new(hmac::HMAC_SHA256, token("operator").as_bytes());
        let claim = format!("sendproof console session\noperator\n{expiry}.0");
        format!("{expiry}.0.{}", hex::encode(hmac::sign(&key, claim.as_bytes())))
    };
    let prolonged = format!("{}.{rest}", now + 1_000_000);
    for (value, status) in
        [(signed(now + 600), 200), (signed(now - 1), 303), (prolonged, 303), (token("operator"), 303)]
    {
        let cookie = format!("other=é; sendproof_session={value}");
        assert_eq!(Session { cookie, ..session.clone() }.get("/").status, status, "{value}");
    }

    let viewer = scene.sign_in("viewer");
    scene.lab.write("operator.token", &token("rotated"));
    until("the session to end", || [&session, &replica].iter().all(|at| at.get("/").header("location") == "/sign-in"));
    assert_eq!(viewer.get("/").status, 200);
    assert_mentions(viewer.post("/sign-out", &[]).header("set-cookie"), "sendproof_session=; Max-Age=0");
}

#[test]
fn signing_in_needs_a_token_and_leads_only_to_this_site() {
    let scene = Scene::new();
    let stranger = Session { api: scene.api.clone(), cookie: String::new(), proof: String::new() };
    assert_eq!(stranger.get("/inbox?view=held").header("location"), "/sign-in?next=%2Finbox%3Fview%3Dheld");
    let pages = [stranger.get("/"), stranger.page_of(&scene.held()), stranger.get("/switch?to=pause")];
    for page in pages.into_iter().chain(["/review", "/act", "/switch"].map(|path| stranger.post(path, &[]))) {
        assert!(page.header("location").starts_with("/sign-in") && page.html.is_empty(), "{page:?}");
    }
    for wrong in ["", &token("nobody")] {
        let refused = stranger.post("/sign-in", &[("token", wrong)]);
        refused.assert(403, "not known");
        assert_eq!(refused.header("set-cookie"), "");
    }
    let elsewhere =
        ["//example.com", "/\\example.com", "/\t/example.com", "https://example.com"].map(|next| (next, "/"));
    for (next, lands) in elsewhere.into_iter().chain([("/inbox?view=held", "/inbox?view=held")]) {
        assert_eq!(stranger.post("/sign-in", &[("token", &token("viewer")), ("next", next)]).header("location"), lands);
    }
    for (origin, ending) in [("http://ops.example", "SameSite=Lax"), ("https://ops.example", "SameSite=Lax; Secure")] {
        let request = stranger.form("/sign-in", &[("token", &token("viewer"))]);
        let page = fetch(request.header("host", "ops.example").header("origin", origin));
        assert!(page.header("set-cookie").ends_with(&format!("HttpOnly; {ending}")), "{page:?}");
    }
}

#[test]
fn a_form_from_another_site_or_session_does_nothing() {
    let scene = Scene::new();
    let (session, sent) = (scene.sign_in("operator"), scene.held());
    let (page, token) = (session.page_of(&sent), token("operator"));
    let intent = page.field("intent");
    let fields = [
        ("verb", "cancel"),
        ("intent", &intent),
        ("count", "1"),
        ("token", &token),
        ("to", "pause"),
        ("route", "gated"),
    ];
    for path in ["/act", "/review", "/switch", "/sign-out", "/sign-in"] {
        for (name, value) in [
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-site", "same-site"),
            ("origin", "https://example.com"),
            ("origin", "null"),
        ] {
            fetch(session.form(path, &fields).header(name, value)).assert(403, "another site");
        }
    }
    for proof in [String::new(), scene.sign_in("operator").proof] {
        for path in ["/act", "/review", "/switch", "/sign-out"] {
            Session { proof: proof.clone(), ..session.clone() }
                .post(path, &fields)
                .assert(403, "not from this session");
        }
    }
    assert_eq!(session.get(&format!("/act?verb=cancel&intent={intent}&count=1&proof={}", session.proof)).status, 405);
    assert_eq!(scene.lab.intent(&sent).state, "held");

    assert_eq!(fetch(session.form("/act", &fields[..3]).header("origin", &scene.api.url)).status, 303);
    assert_eq!(scene.lab.intent(&sent).state, "cancelled");
}

#[test]
fn every_page_forbids_inline_scripts_frames_and_other_hosts() {
    let scene = Scene::new();
    let (session, intent) = (scene.sign_in("operator"), format!("/intents/{}", scene.unresolved().id));
    for path in ["/", "/inbox", &intent, "/intents/nonsense", "/sign-in", "/switch?to=pause"] {
        let page = session.get(path);
        assert_eq!(
            page.header("content-security-policy"),
            "default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self'; connect-src 'self'; \
             form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
        );
        let headers = ["content-type", "x-content-type-options", "cache-control"].map(|name| page.header(name));
        assert_eq!(headers, ["text/html; charset=utf-8", "nosniff", "no-store"]);
        assert_eq!(page.between("<script", "</script>"), [r#" type="module" src="/console.js">"#]);
        ["style=", "://"].iter().for_each(|banned| assert_hides(&page.html, banned));
    }
}

#[test]
fn a_token_and_its_sessions_stop_while_its_file_is_gone_or_empty() {
    let scene = Scene::new();
    let (session, other) = (scene.sign_in("operator"), scene.sign_in("viewer"));
    let statuses = || {
        let call = scene.api.request(Method::GET, "/v1/intents").bearer_auth(token("operator"));
        let sign_in = post(&scene.api, "/sign-in", &[("token", &token("operator"))]);
        [fetch(call).status, session.get("/inbox").status, fetch(sign_in).status]
    };
    let soon = Duration::from_secs(10);
    for is_removed in [true, false] {
        if is_removed {
            std::fs::remove_file(scene.lab.path("operator.token")).unwrap();
        } else {
            scene.lab.write("operator.token", "\n");
        }
        watch("the token to stop", soon, statuses, |statuses| *statuses == [401, 303, 403]);
        assert_eq!(other.get("/inbox").status, 200);
        scene.lab.write("operator.token", &token("operator"));
        watch("the token to work again", soon, statuses, |statuses| *statuses == [200, 200, 303]);
    }
}
