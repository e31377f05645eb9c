//! A customer's way through the portal, and an operator's look at the endpoints, in Chromium.

use super::webdriver::{Browser, ENTER};
use crate::support::*;
use crate::webhooks::{MARKUP, Site, assert_signed, token};

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn a_customer_adds_an_endpoint_retries_and_settles_and_an_operator_sees_its_health() {
    let site = Site::running("max_attempts = 1\nportal = { name = 'Ledgerly', colour = '#4338ca' }");
    let (browser, home) = (Browser::start(), format!("{}{}", site.api.url, site.link("acme", "1h")));
    let look = |name: &str, words: &[&str]| {
        for words in words {
            browser.shows(words);
        }
        assert_eq!(
            browser.evaluate("document.querySelectorAll('.injected, script:not([src=\"/console.js\"])').length"),
            0,
            "{name}"
        );
        browser.inspect(name);
    };
    browser.open(&home);
    look("portal-empty", &["Add an endpoint"]);
    assert_eq!(
        browser.evaluate("getComputedStyle(document.querySelector('.primary')).backgroundColor"),
        "rgb(67, 56, 202)"
    );
    browser.press("[name=description]", MARKUP);
    browser.press("[name=url]", &(site.url("/webhooks") + ENTER));
    look("portal-added", &["The endpoint is added", "whsec_", MARKUP]);
    let secret = browser.evaluate("document.querySelector('pre.secret').innerText");
    let here = browser.evaluate("location.origin + location.pathname").as_str().unwrap().to_owned();
    let open = |rest: &str| browser.open(&format!("{here}{rest}"));
    let move_to = |path: &str| {
        open("");
        browser.click("#settings summary");
        browser.evaluate("document.querySelector('[name=url]').value = ''");
        browser.press("[name=url]", &(site.url(path) + ENTER));
        browser.shows("Your changes are saved");
    };

    browser.click("#test");
    browser.shows("A test event is on its way");
    site.lab.reach([("acknowledged", 1)]);
    assert_signed(&site.receiver.requests()[0], &[secret.as_str().unwrap()]);
    browser.reload();
    browser.shows("Delivered: you answered 200");

    move_to("/first/404");
    let failed = site.reach("acme", "failed");
    open("?show=failed");
    look("portal-failed", &["you answered 404"]);
    browser.click("#deliveries li a");
    look("portal-reply", &["Refused: you answered 404", MARKUP]);
    open("?show=failed");
    browser.click("#retry button");
    browser.shows("Sending 1 event again");
    site.lab.wait(&failed, "acknowledged");

    move_to(&format!("/first/500/{}", "long".repeat(100)));
    let [had, lost] = [(); 2].map(|()| site.reach("acme", "unresolved"));
    browser.open(&home);
    look("portal-home", &["2 in doubt", "Failing"]);
    for (sent, button, words, requests) in
        [(had, "#have", "will not be sent again", 1), (lost, "#never", "will be sent again", 2)]
    {
        open("?show=doubts");
        browser.click(&format!("#deliveries [href$='{}']", sent.id));
        assert_mentions(&browser.shows("Did you get this event?"), &sent.id.to_string());
        if button == "#have" {
            look("portal-doubt", &[]);
        }
        browser.click(button);
        browser.shows(words);
        site.lab.wait(&sent, "acknowledged");
        assert_eq!(site.receiver.requests_for(&sent).len(), requests);
    }
    move_to("/webhooks");
    // axe skips what is folded away.
    browser.evaluate("document.querySelectorAll('details').forEach(part => (part.name = '', part.open = true))");
    look("portal-endpoint", &["sendproof.test", "invoice.paid"]);
    assert_eq!(browser.evaluate("document.cookie"), "");
    assert_hides(&browser.log(), "Content Security Policy");
    browser.open(&format!("{}/portal/hooks/00", site.api.url));
    look("portal-expired", &["This link has expired"]);

    let failing = site.add(MARKUP, "/always/404/url-words");
    site.reach(MARKUP, "failed");
    browser.open(&format!("{}/sign-in", site.api.url));
    browser.press("[name=token]", &(token("viewer") + ENTER));
    browser.click("nav [href='/endpoints']");
    look("endpoints", &[&failing.id, MARKUP]);
    assert_hides(&browser.shows(&site.url("")), "url-words");
    browser.click(".tabs [href$='healthy']");
    browser.shows("acme");

    // A customer's doubt is not the operator's, until they ask for that route.
    site.add("other", "/first/500");
    let theirs = site.reach("other", "unresolved");
    browser.click("nav [href='/inbox']");
    browser.shows("Nothing needs you");
    browser.press("[name=route]", &format!("hooks{ENTER}"));
    browser.shows(&theirs.id.to_string());
}
