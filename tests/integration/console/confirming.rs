//! Acting is safe: what a confirmation says, and what a second click or a forged link does.

use super::*;

const NOTICE: &str = "[role=status]";

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn nothing_is_chosen_beforehand_and_what_is_confirmed_is_done_once() {
    let scene = Scene::with(Lab::new(), &["refunds"]);
    let refunds = [(); 3].map(|()| scene.reach("refunds", "always lost", "destination => 'bank'", "unresolved"));
    let (order, held) = (scene.unresolved(), scene.held());
    let browser = scene.browse("/inbox");
    assert_eq!(browser.texts("main :checked:not([value=ticked])").len(), 0);
    for sent in [&order, &held] {
        browser.open(&scene.url(&format!("/intents/{}", sent.id)));
        assert!(browser.texts("#actions details").len() > 1);
        assert_eq!(browser.texts("#actions [open], #actions input:checked").len(), 0);
    }

    confirm_a_list(&scene, &browser, &refunds);
    assert_eq!((scene.lab.intent(&order).state.as_str(), scene.sends(&order)), ("unresolved", 1));
    pause_all(&scene, &browser);

    // A notice is shown once, and no link brings one.
    for path in ["/", "/?done=pause&count=2&notice=Paused", "/inbox?done=cancel&count=300&sendproof_notice=Cancelled"] {
        browser.open(&scene.url(path));
        assert_eq!(browser.texts(NOTICE), [""; 0], "{path}");
    }
}

fn confirm_a_list(scene: &Scene, browser: &Browser, refunds: &[Sent; 3]) {
    browser.open(&scene.url("/inbox?view=unresolved&route=refunds&destination=bank"));
    browser.click(".bulk [value=all]");
    browser.click(".bulk [value=resolve]");
    browser.shows("What did you find?");
    assert_eq!(browser.texts("main :checked, #confirm").len(), 0);
    give_finding(browser, "not_accepted", "the bank has none");
    assert_eq!(browser.texts("h1, .consequences"), ["Resolve 3 intents?", "3 intents on refunds will be sent again."]);
    assert_eq!(
        browser.texts("#filter dd"),
        ["All that match", "Unresolved", "refunds", "bank", "Not accepted", "the bank has none"]
    );
    browser.inspect("confirm");
    assert_eq!(refunds.each_ref().map(|sent| scene.sends(sent)), [1; 3]);

    double_click(scene, browser, "select from sendproof.open_intents where route = 'refunds'");
    browser.wait_for(NOTICE);
    assert_eq!(browser.texts("[role=status], [role=alert]"), ["Recorded the evidence for 3 intents."]);
    until("the second attempts", || refunds.iter().all(|sent| scene.sends(sent) == 2));
    scene.lab.drain();

    // Another finding from a page of before is no double click.
    browser.open(&scene.url(&format!("/intents/{}", refunds[0].id)));
    browser.click("#resolve summary");
    browser.click("[value=abandoned]");
    browser.press("[name=evidence]", "in their log");
    let other_tab = scene.sign_in("operator");
    assert_eq!(other_tab.confirm(&other_tab.page_of(&refunds[0]), RESOLVE).status, 303);
    browser.click("#resolve button");
    assert_mentions(&browser.shows("Nothing was changed"), "out of date");
    assert_eq!(scene.lab.intent(&refunds[0]).state, "acknowledged");
    assert_eq!(refunds.each_ref().map(|sent| scene.sends(sent)), [2; 3]);
}

fn pause_all(scene: &Scene, browser: &Browser) {
    let paused = || scene.lab.column::<String>("select name from sendproof.routes where paused_at is not null", &[]);
    let ask = || {
        browser.open(&scene.url("/"));
        browser.click("[href='/switch?to=pause']");
        browser.shows("Pause 3 routes?");
    };
    scene.lab.execute(
        "alter table sendproof.routes add constraint last_one_fails check (name <> 'refunds' or paused_at is null)",
    );
    ask();
    browser.click("#confirm");
    browser.shows("The database cannot be used just now");
    assert_eq!(paused(), [""; 0]);

    scene.lab.execute("alter table sendproof.routes drop constraint last_one_fails");
    ask();
    double_click(scene, browser, "select from sendproof.routes where name = 'gated'");
    browser.wait_for(NOTICE);
    assert_eq!(browser.texts("[role=status], [role=alert]"), ["Paused 3 routes."]);
    assert_eq!(paused().len(), 3);
}
