//! A person's way through the console, in Chromium.

use serde_json::json;

use super::*;

const KEY: &str = r#""><img src=x onerror=alert(1) class=injected>"#;
const DESTINATION: &str = "</td><script class=injected>alert(2)</script>";
const RECEIPT: &str = "<b class=injected>re_1</b> &amp;";

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn an_operator_signs_in_resolves_and_approves_and_markup_stays_text() {
    let (scene, browser) = (Scene::new(), Browser::start());
    let open = |path: &str| browser.open(&format!("{}{path}", scene.api.url));
    let look = |name: &str, words: &[&str]| {
        for words in words {
            browser.shows(words);
        }
        assert_eq!(browser.evaluate("document.querySelectorAll('.injected, body script').length"), 0, "{name}");
        browser.inspect(name);
    };
    open("/inbox");
    look("sign-in", &["API token"]);
    browser.press("[name=token]", &(token("operator") + ENTER));
    look("inbox-empty", &["Nothing needs you"]);
    assert_eq!(browser.evaluate("document.cookie"), "");

    let doubt = scene.reach(
        "orders",
        "lost <i class=injected>",
        &format!("key => '{KEY}', destination => '{DESTINATION}'"),
        "unresolved",
    );
    let held = scene.reach(
        "gated",
        r#"{"text": "Your refund is on its way."}"#,
        "key => 'reply-311', destination => 'room-1'",
        "held",
    );
    let long =
        scene.reach("orders", "lost", "key => repeat('k', 1024), destination => repeat('d', 1024)", "unresolved");
    scene.unresolved();
    scene.reach("orders", "x", "", "acknowledged");
    browser.click("nav [href='/']");
    look("overview", &["No proof either way"]);
    browser.click("nav [href='/inbox']");
    look("inbox", &[KEY, DESTINATION]);

    browser.press("[name=q]", &format!("{KEY}{ENTER}"));
    look("search", &["receipt, destination or tenant is", KEY]);
    browser.press(".lead a", ENTER);
    look("unresolved", &["What to do next", KEY, DESTINATION, "lost <i class=injected>"]);
    browser.press("#resolve summary", ENTER);
    browser.press("[value=acknowledged]", " ");
    browser.press("[name=evidence]", "in the provider's <u class=injected>log</u>");
    browser.press("[name=receipt]", &format!("{RECEIPT}{ENTER}"));
    look("resolved", &["Recorded the evidence", RECEIPT, "<u class=injected>log</u>", "by token operator"]);
    let resolved = scene.lab.intent(&doubt);
    assert_eq!((resolved.state.as_str(), resolved.receipt.as_deref()), ("acknowledged", Some(RECEIPT)));
    assert_eq!(scene.provider.requests_for(&doubt).len(), 1);

    browser.press("[name=q]", &format!("{}{ENTER}", held.id));
    browser.click("#approve summary");
    look("held", &["Your refund is on its way."]);
    assert!(scene.provider.requests_for(&held).is_empty());
    browser.click("#approve button");
    browser.shows("Approved 1 intent.");
    scene.lab.wait(&held, "acknowledged");
    assert_eq!(scene.provider.requests_for(&held).len(), 1);

    open(&format!("/intents/{}", long.id));
    browser.click("#resolve summary");
    look("long", &["What to do next"]);
    open("/inbox");
    browser.click(".bulk [value=all]");
    browser.click(".bulk [value=resolve]");
    look("review", &["Resolve 2 intents?"]);
    give_finding(&browser, "abandoned", "no record");
    scene.lab.cli(&format!("resolve {} --as confirmed --evidence seen", long.id));
    browser.click("#confirm");
    look("stale", &["out of date"]);
    assert_eq!(scene.lab.states().of("abandoned"), 0);

    open("/");
    browser.click("[href='/switch?to=pause']");
    browser.shows("Pause 2 routes?");
    browser.click("#confirm");
    look("paused", &["paused by token operator"]);
    assert_hides(&browser.log(), "Content Security Policy");

    open("/");
    browser.click(".who button");
    browser.shows("API token");
    open("/inbox");
    browser.shows("API token");
}

/// The boxes and buttons that are chosen, and the text that stands in the fields.
fn filled_in(browser: &Browser) -> serde_json::Value {
    // Forms are restored after the page has loaded.
    until("the page to load", || browser.evaluate("document.readyState") == "complete");
    browser.evaluate(
        "new Promise(done => setTimeout(() => requestAnimationFrame(() => done(
            [...document.querySelectorAll('main input:checked, main textarea, main [name=receipt]')]
                .map(field => field.value).filter(Boolean)))))",
    )
}

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn going_back_after_a_bulk_action_ticks_no_row_and_fills_in_no_evidence() {
    let scene = Scene::new();
    let [chosen, others @ ..] = [(); 3].map(|()| scene.unresolved());
    let browser = scene.browse("/inbox");
    browser.click(&format!("[aria-label='Select {}']", chosen.id));
    browser.click(".bulk [value=resolve]");
    give_finding(&browser, "not_accepted", "not in their log");
    browser.click("#confirm");
    browser.shows("Recorded the evidence for 1 intent");
    scene.lab.wait(&chosen, "acknowledged");

    browser.back();
    browser.back();
    browser.back();
    assert_hides(&browser.shows("All that match"), &chosen.id.to_string());
    assert_eq!(filled_in(&browser), json!(["ticked"]));
    browser.click(".bulk [value=resolve]");
    browser.shows("Select some intents first");
    assert!(others.iter().all(|other| scene.provider.requests_for(other).len() == 1));

    // "All that match" means other intents the second time.
    browser.back();
    browser.click(".bulk [value=all]");
    browser.click(".bulk [value=resolve]");
    give_finding(&browser, "acknowledged", "both are in their log");
    browser.click("#confirm");
    browser.shows("Recorded the evidence for 2 intents");
    scene.unresolved();
    browser.back();
    browser.back();
    browser.reload();
    browser.shows("Resolve 1 intent?");
    assert_eq!(filled_in(&browser), json!([]));
    browser.back();
    browser.wait_for(".bulk");
    assert_eq!(filled_in(&browser), json!(["ticked"]));
}

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn going_back_to_an_intent_does_not_offer_the_last_attempts_evidence_for_the_next() {
    let scene = Scene::new();
    let sent = scene.reach("orders", "always lost", "", "unresolved");
    let browser = scene.browse(&format!("/intents/{}", sent.id));
    browser.click("#resolve summary");
    browser.click("[value=not_accepted]");
    browser.press("[name=evidence]", "not in their log");
    browser.click("#resolve button");
    browser.shows("Recorded the evidence");
    scene.provider.wait_for(2);
    scene.lab.wait(&sent, "unresolved");

    browser.back();
    browser.shows("attempt 2");
    assert_eq!(filled_in(&browser), json!([]));

    browser.click("#replay summary");
    browser.click("[name=accept_duplicate_risk]");
    browser.click("#replay button");
    browser.shows("Ordered a replay");
    scene.provider.wait_for(3);
    scene.lab.wait(&sent, "unresolved");
    browser.back();
    browser.shows("attempt 3");
    assert_eq!(filled_in(&browser), json!([]));
}
