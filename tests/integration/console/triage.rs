//! The console says where to look, and keeps itself fresh.

use super::*;

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn the_oldest_doubt_leads_an_outage_is_one_line_and_a_refresh_keeps_the_selection() {
    let scene = Scene::with(Lab::new(), &["archive", "refunds"]);
    let doubt = |route, age| {
        let sent = scene.reach(route, "lost", "", "unresolved");
        scene.age(&sent, age);
        sent
    };
    let outage = ["190 min", "187 min", "184 min"].map(|age| doubt("refunds", age));
    let later = doubt("refunds", "20 min");
    let orders = ["41 min", "40 min"].map(|age| doubt("orders", age));
    scene.held();

    let browser = scene.browse("/");
    assert_eq!(browser.texts(".routes .badges a"), ["refunds", "orders", "gated", "archive"]);
    let ages = browser.texts(".routes .oldest");
    assert!(ages[0] == "3 h" && ["41 min", "42 min"].contains(&&*ages[1]) && ages[2..] == ["–", "–"], "{ages:?}");
    browser.shows("The oldest is 3 h old");
    // This once, the page's own timer does it.
    let oldest = doubt("archive", "5 h");
    browser.shows("The oldest is 5 h old");
    assert_eq!(browser.texts(".routes .badges a")[0], "archive");
    scene.lab.cli(&format!("resolve {} --as confirmed --evidence seen", oldest.id));

    browser.click("nav [href='/inbox']");
    browser.wait_for("#groups");
    assert_eq!(browser.texts("#groups .count"), ["3", "2", "1"]);
    assert_eq!(
        browser.texts("#groups a"),
        ["refunds", "orders", "refunds"].map(|route| format!("{route}: Ambiguous reply"))
    );
    browser.click("#groups a");
    browser.shows("Only those whose doubt began");
    assert_eq!(rows(&browser), ids(outage.each_ref()));
    browser.back();
    browser.click("#groups button");
    give_finding(&browser, "acknowledged", "their outage lost only replies");
    assert_mentions(&browser.texts("#filter")[0], "Route refunds Reason Ambiguous reply Doubt began");
    browser.click("#confirm");
    browser.shows("Recorded the evidence for 3 intents.");
    assert_eq!(browser.texts("#groups .count"), ["2", "1"]);
    assert!(outage.iter().all(|sent| scene.lab.intent(sent).state == "acknowledged" && scene.sends(sent) == 1));
    assert_eq!(scene.lab.states().of("unresolved"), 3);

    refresh_a_selection(&scene, &browser, &later, &orders[0]);
}

fn refresh_a_selection(scene: &Scene, browser: &Browser, moves: &Sent, stays: &Sent) {
    // Coming back to the tab refreshes it at once.
    let refresh_to = |words: &str| {
        browser.evaluate("document.dispatchEvent(new Event('visibilitychange'))");
        browser.shows(words);
    };
    let ticked = || browser.texts("tr:has(:checked) .id");
    for sent in [moves, stays] {
        browser.click(&format!("[aria-label='Select {}']", sent.id));
    }
    refresh_to(&scene.unresolved().id.to_string());
    assert_eq!(ticked(), ids([moves, stays]));
    assert_eq!(browser.evaluate("document.activeElement.ariaLabel"), format!("Select {}", stays.id));
    let freshness = browser.texts("#freshness").remove(0);
    assert!(freshness.starts_with("Updated ") && freshness.ends_with(" s ago."), "{freshness}");

    // It is still listed, but in doubt over a later attempt.
    let again = scene.reach("orders", "always lost", "", "unresolved");
    refresh_to(&again.id.to_string());
    browser.click(&format!("[aria-label='Select {}']", again.id));
    scene.lab.cli(&format!("resolve {} --as not_accepted --evidence none", again.id));
    until("the second attempt", || scene.sends(&again) == 2);
    scene.lab.cli(&format!("resolve {} --as confirmed --evidence seen", moves.id));
    scene.lab.drain();
    refresh_to("2 that you selected changed, and are no longer selected");
    assert_eq!(ticked(), ids([stays]));

    scene.lab.write("operator.token", &token("rotated"));
    until("the page to say that it is old", || {
        refresh_to("Inbox");
        browser.texts("#freshness")[0].contains("your session has ended")
    });
    browser.shows("Not updated for");
    assert_eq!(ticked(), ids([stays]));
    browser.inspect("inbox-stale");
}
