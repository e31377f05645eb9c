//! The portal, without a browser. `console::portal` walks through it in one.

use reqwest::Method;

use super::*;

#[test]
fn strangers_text_stays_text_and_payloads_are_not_shown() {
    let site = Site::running("portal = { name = '<i class=injected>' }");
    let endpoint = site.add_with("acme", "/always/500/'&lt;", json!({ "description": MARKUP }));
    let (doubt, link) = (site.reach("acme", "unresolved"), site.link("acme", "1h"));
    let here = format!("{link}/endpoints/{}", endpoint.id);
    let quoted = format!("\">{MARKUP}");
    let form =
        ["url", "description", "event_types", "headers", "rate", "deduplicates_for"].map(|name| (name, &*quoted));
    for (request, status) in [
        (format!("GET {link}"), 200),
        (format!("GET {here}"), 200),
        (format!("GET {here}/deliveries/{}", doubt.id), 200),
        (format!("POST {link}/endpoints"), 400),
        (format!("POST {here}/change"), 400),
    ] {
        let (seen, page) = site.visit(&request, if status == 400 { &form } else { &[] });
        assert_eq!(seen, status, "{request}: {page}");
        assert_mentions(&page, "script class=injected&#62;alert(1)");
        ["<script", "injected>", "'&lt;", "payload-words"].into_iter().for_each(|raw| assert_hides(&page, raw));
    }
}

#[test]
fn only_the_listed_origins_may_frame_it_and_its_link_is_not_passed_on() {
    let site = Site::new("");
    for (origins, ancestors) in [
        ("[]", "'none'"),
        ("['https://a.example/', 'https://b.example:8443']", "https://a.example https://b.example:8443"),
    ] {
        site.lab.set_toml("routes.hooks.portal.frame_origins", origins);
        let process = site.lab.start("api");
        for path in [site.link("acme", "1h"), site.link("acme", "1h") + "/endpoints/none", "/portal/hooks/00".into()] {
            let reply = site.api.request(Method::GET, &path).send().unwrap();
            let header = |name| reply.headers().get(name).map_or("", |value| value.to_str().unwrap());
            let policy = header("content-security-policy");
            assert!(policy.starts_with("default-src 'none';"), "{policy}");
            assert_eq!(policy.split_once("frame-ancestors ").unwrap().1, ancestors);
            let others = ["x-frame-options", "set-cookie", "referrer-policy", "cache-control"].map(header);
            assert_eq!(others, ["", "", "no-referrer", "no-store"]);
        }
        process.kill();
    }
}

#[test]
fn a_tenant_has_sixty_actions_a_minute_whatever_its_link() {
    let site = Site::new("");
    site.lab.start("api");
    let act = |tenant| site.visit(&format!("POST {}/endpoints", site.link(tenant, "1h")), &[("url", &site.url("/"))]);
    (0..60).for_each(|_| assert_eq!(act("acme").0, 303));
    let (status, page) = act("acme");
    assert_eq!(status, 429);
    assert_mentions(&page, "60 actions a minute");
    assert_eq!(site.lab.value::<i64>("select count(*) from sendproof.endpoints", &[]), 60);
    assert_eq!(act("rival").0, 303);
    assert_eq!(site.visit(&format!("GET {}", site.link("acme", "1h")), &[]).0, 200);
}

#[test]
fn an_answer_given_twice_sends_again_only_once() {
    let site = Site::running("");
    let endpoint = site.add("acme", "/always/500");
    let doubt = site.reach("acme", "unresolved");
    let seq = site.call(200, &format!("GET /v1/intents/{}", doubt.id), Value::Null)["seq"].to_string();
    let settle = format!("POST {}/endpoints/{}/deliveries/{}/settle", site.link("acme", "1h"), endpoint.id, doubt.id);
    let answer = || site.visit(&settle, &[("answer", "never"), ("seq", &seq)]);
    assert_eq!(answer().0, 303);
    site.receiver.wait_for(2);
    site.lab.wait(&doubt, "unresolved");

    let (status, page) = answer();
    assert_eq!(status, 409);
    assert_mentions(&page, "has changed since the page was loaded");
    assert_eq!(site.lab.drain(), [("unresolved", 1)]);
    assert_eq!(site.receiver.count(), 2);
    assert_mentions(&site.lab.cli(&format!("show {}", doubt.id)), "portal acme");
}
