//! Pages hold up under many long names, and when something is wrong.

use super::*;

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn thirty_long_routes_fit_a_phone_and_every_error_is_a_page_with_a_way_back() {
    let names: Vec<_> = (1..=30).map(|number| format!("{:w<98}{number:02}", "payments_europe_west_refunds_")).collect();
    let scene = Scene::with(Lab::new(), &names.iter().map(String::as_str).collect::<Vec<_>>());
    let doubts: Vec<_> = names.iter().map(|route| scene.lab.send(route, "lost")).collect();
    scene.lab.reach([("unresolved", 30)]);
    let browser = scene.browse("/");
    assert_eq!(browser.texts(".routes tbody tr").len(), 32);
    browser.inspect("long-overview");
    browser.click("[href='/switch?to=pause']");
    browser.shows("Pause 32 routes?");
    browser.inspect("long-pause");
    browser.click("nav [href='/inbox']");
    browser.shows("and 20 more groups");
    browser.inspect("long-inbox");
    browser.click("#groups button");
    give_finding(&browser, "not_accepted", "not in their log");
    browser.inspect("long-confirm");

    for (path, words) in [
        ("/no/such/page", "There is no such page"),
        ("/act", "cannot be opened by itself"),
        ("/intents/nonsense", "not the id of an intent"),
        ("/intents/00000000-0000-0000-0000-000000000000", "There is no intent"),
        ("/inbox?view=sent", "The field view is not valid"),
        ("/switch?to=pause&route=nowhere", "has no route"),
    ] {
        browser.open(&scene.url(path));
        browser.shows(words);
        assert_eq!(browser.texts(".who b, main a"), ["operator", "Go to the inbox"], "{path}");
    }
    browser.inspect("error");
    // A fault that is planted shows that axe does look.
    browser.evaluate("document.querySelector('h1').style.color = '#eee'");
    assert_mentions(&browser.serious_faults().to_string(), "color-contrast");
    browser.click("main a");
    browser.shows(&doubts[0].id.to_string());

    browser.click(".who button");
    browser.shows("API token");
    browser.open(&scene.url("/no/such/page"));
    browser.shows("There is no such page");
    browser.inspect("error-signed-out");
    browser.click(".card a");
    browser.press("[name=token]", &(token("viewer") + ENTER));
    browser.wait_for(".who");
    browser.open(&scene.url("/upload"));
    assert_mentions(&browser.shows("Not allowed"), "Go to the inbox");
}
