//! Finding intents in two databases, and settling them from a provider's export.

use super::*;
use crate::fleet::two_databases;

const UUID_KEY: &str = "3f2b8c1e-9d4a-4e6b-8a57-0c1d2e3f4a5b";

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn intents_are_found_by_search_and_by_tab_in_whichever_database_answers() {
    let (east, west, link) = two_databases();
    let scene = Scene::with(east, &[]);
    let in_west = |payload: &str, arguments: &str, state| {
        let sent = west.send_with("orders", payload, arguments);
        west.wait(&sent, state);
        sent
    };
    let first = in_west("x", "tenant => 'acme'", "acknowledged");
    let all = format!(
        "key => '{UUID_KEY}', destination => 'room 7', tenant => 'acme', priority => 2, after => '{}'",
        first.id
    );
    let second = in_west("receipt", &all, "acknowledged");
    let doubt = scene.reach("orders", "lost", "key => 'order-1', tenant => 'acme'", "unresolved");
    let (failed, cancelled, abandoned) = (in_west("bad", "", "failed"), scene.held(), scene.unresolved());
    scene.lab.cancel(&cancelled);
    scene.lab.cli(&format!("resolve {} --as abandoned --evidence none", abandoned.id));
    let undelivered = scene.unresolved();
    scene.lab.cli(&format!("resolve {} --as undelivered --evidence bounced", undelivered.id));

    let browser = scene.browse("/inbox");
    for (tab, listed) in [
        ("accepted", ids([&second, &first]).to_vec()),
        ("undelivered", ids([&undelivered]).to_vec()),
        ("failed", ids([&failed]).to_vec()),
        ("cancelled", ids([&cancelled]).to_vec()),
        ("abandoned", ids([&abandoned]).to_vec()),
    ] {
        browser.click(&format!(".tabs [href$={tab}]"));
        browser.wait_for(&format!(".tabs [href$={tab}][aria-current]"));
        assert_eq!(rows(&browser), listed, "{tab}");
    }
    browser.inspect("closed");

    let search = |text: &str| {
        browser.evaluate("document.querySelector('[role=search] input').value = ''");
        browser.press("[role=search] input", &format!("  {text} {ENTER}"));
    };
    for (text, found) in [
        ("order-1", ids([&doubt]).to_vec()),
        (UUID_KEY, ids([&second]).to_vec()),
        ("re_77", ids([&second]).to_vec()),
        ("room 7", ids([&second]).to_vec()),
        ("acme", ids([&doubt, &second, &first]).to_vec()),
        ("acm", Vec::new()),
    ] {
        search(text);
        until(text, || browser.texts(".heading code") == [text]);
        assert_eq!(rows(&browser), found, "{text}");
    }
    search(&second.id.to_string());
    browser.wait_for("#record");
    let (record, prerequisite) = (browser.texts("#record").remove(0), format!("Prerequisite {}", first.id));
    for fact in ["Database west", "Tenant acme", "Priority 2", &prerequisite, r#"Kept reply {"fee":"0.35 EUR"}"#] {
        assert_mentions(&record, fact);
    }
    browser.inspect("record");
    browser.click("#record a");
    browser.shows(&format!("Inbox / {}", first.id));

    link.cut_off();
    search("acme");
    browser.shows("do not answer, and are left out: west");
    assert_eq!(rows(&browser), ids([&doubt]));
    browser.open(&scene.url(&format!("/intents/{}", second.id)));
    browser.shows("Not available just now");
    browser.click("nav [href='/']");
    browser.shows("do not answer, and are left out: west");
    browser.inspect("database-down");
    browser.click("nav [href='/inbox']");
    browser.click("#groups button");
    give_finding(&browser, "acknowledged", "in their log");
    assert_mentions(&browser.texts("#filter")[0], "Database east");
    browser.click("#confirm");
    // The list that follows is of every database again.
    assert_mentions(&browser.shows("Recorded the evidence for 1 intent."), "are left out: west");
    assert_eq!(scene.lab.intent(&doubt).state, "acknowledged");

    browser.open(&scene.url("/switch?to=pause"));
    browser.click("#confirm");
    browser.shows("done in every database but these, which cannot be used just now: west");
    let paused = "select count(paused_at) from sendproof.routes";
    assert_eq!([&scene.lab, &west].map(|lab| lab.value::<i64>(paused, &[])), [2, 0]);
}

#[test]
#[ignore = "needs Chromium: ./dev check-console"]
fn an_export_is_previewed_and_applied_once_or_refused_whole() {
    let scene = Scene::new();
    let (had, unnamed) = (scene.unresolved(), scene.unresolved());
    let lost = scene.reach("orders", "always lost", "", "unresolved");
    let browser = scene.browse("/inbox");
    let upload = |rows: &str| {
        let file = scene.lab.write("export.csv", &format!("id,status,receipt\n{},acknowledged,re_1\n{rows}", had.id));
        browser.press("[type=file]", &file);
        browser.click("#preview");
    };
    browser.click("[href='/upload']");
    upload(&format!("{},perhaps,\n", lost.id));
    browser.shows("Line 3");
    browser.inspect("upload-refused");
    upload(&format!("{UUID_KEY},confirmed,\n"));
    browser.shows("1 of 2 rows name no intent");
    upload(&"\n".repeat(5 << 20));
    browser.shows("over the limit of 5 MiB");

    browser.open(&scene.url("/upload"));
    upload(&format!("{},not_accepted,\n", lost.id));
    browser.shows("Apply export.csv?");
    assert_eq!(
        browser.texts(".consequences li"),
        [
            "1 intent on orders will be sent again.",
            "1 intent on orders will be closed as acknowledged, and not sent again."
        ]
    );
    browser.inspect("upload-preview");
    assert_eq!((scene.lab.states().of("unresolved"), scene.provider.count()), (3, 3));

    let form = browser.evaluate("[...new FormData(document.querySelector('main form'))]");
    double_click(&scene, &browser, "select from sendproof.open_intents");
    browser.wait_for("[role=status]");
    assert_eq!(browser.texts("[role=status], [role=alert]"), ["Recorded the evidence for 2 intents."]);
    until("the second attempt", || scene.sends(&lost) == 2);
    scene.lab.drain();

    // Sent once more, the file says nothing of the second attempt.
    let answer = browser.evaluate(&format!(
        "(body => {{
            {form}.forEach(([name, value]) => body.append(name, value));
            return fetch('/upload', {{ method: 'POST', body }}).then(reply => reply.text());
        }})(new FormData())"
    ));
    assert_mentions(answer.as_str().unwrap(), "Recorded the evidence for 2 intents.");
    assert_eq!(scene.lab.drain(), [("acknowledged", 1), ("unresolved", 2)]);
    assert_eq!([&had, &unnamed, &lost].map(|sent| scene.sends(sent)), [1, 1, 2]);
    assert_eq!(scene.lab.intent(&had).receipt.as_deref(), Some("re_1"));
}
