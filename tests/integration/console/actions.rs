//! Who may do what, and what happens to a page that is out of date.

use super::*;

#[test]
fn a_page_offers_what_is_legal_and_within_the_role() {
    let scene = Scene::new();
    let (doubt, held) = (scene.unresolved(), scene.held());
    let (failed, accepted) =
        (scene.reach("orders", "bad", "", "failed"), scene.reach("orders", "x", "", "acknowledged"));
    for (role, offers, reads_payloads) in [
        ("operator", ["resolve replay", "approve release cancel", "resolve retry", "resolve"], true),
        ("approver", ["", "approve cancel", "", ""], true),
        ("host", ["", "cancel", "", ""], false),
        ("witness", ["resolve", "", "resolve", "resolve"], false),
        ("viewer", [""; 4], false),
    ] {
        let session = scene.sign_in(role);
        let pages = [&doubt, &held, &failed, &accepted].map(|sent| session.page_of(sent));
        assert_eq!(pages.each_ref().map(|page| page.fields("verb").join(" ")), offers, "{role}");
        assert_eq!(pages[1].html.contains("held-words"), reads_payloads, "{role}");
    }
    let operator = scene.sign_in("operator");
    assert_eq!(operator.page_of(&accepted).fields("finding"), ["confirmed", "undelivered"]);

    let page = operator.page_of(&doubt);
    for session in ["approver", "host", "viewer"].map(|role| scene.sign_in(role)) {
        session.confirm(&page, RESOLVE).assert(403, "may not");
        session.post("/review", &[("verb", "replay"), ("scope", "all")]).assert(403, "may not");
        session.post("/switch", &[("to", "pause"), ("route", "orders")]).assert(403, "may not");
    }
    operator.confirm(&page, &RESOLVE[..2]).assert(400, "evidence is required");
    operator.confirm(&page, &[("verb", "replay")]).assert(400, "accept_duplicate_risk");
    assert_eq!(scene.lab.intent(&doubt).state, "unresolved");

    operator.confirm(&page, &[("verb", "replay"), ("accept_duplicate_risk", "on")]);
    operator.confirm(&operator.page_of(&failed), &[("verb", "retry")]);
    for sent in [&doubt, &failed] {
        scene.lab.wait(sent, "acknowledged");
        assert_eq!(scene.provider.requests_for(sent).len(), 2);
    }
}

#[test]
fn a_limited_token_sees_and_changes_only_its_own() {
    let scene = Scene::new();
    let own = scene.reach("gated", "x", "sender => 'agent', key => 'k'", "held");
    let other = scene.reach("orders", "lost", "key => 'k'", "unresolved");
    scene.reach("orders", "x", "", "acknowledged");
    let others_page = scene.sign_in("operator").page_of(&other);
    for session in ["one-route", "one-sender"].map(|name| scene.sign_in(name)) {
        for path in ["/inbox", "/inbox?q=k"] {
            assert_eq!(session.get(path).listed(), [own.id.to_string()]);
        }
        session.get(&format!("/inbox?q={}", other.id)).assert(200, "Nothing was found");
        session.page_of(&other).assert(404, "there is no intent");
        session.confirm(&others_page, RESOLVE).assert(404, "there is no intent");
        session.post("/review", &[("verb", "resolve"), ("scope", "all")]).assert(200, "Nothing to resolve");
    }
    let pause = |name| scene.sign_in(name).post("/switch", &[("to", "pause"), ("route", "orders")]);
    pause("one-route").assert(404, "has no route");
    pause("one-sender").assert(403, "limited to one sender");
    assert_eq!(scene.sign_in("one-sender").get("/").header("location"), "/inbox");
    let overview = scene.sign_in("one-route").get("/");
    overview.assert(200, "<b>0</b> accepted");
    assert_hides(&overview.html, "orders");
}

#[test]
fn an_action_on_a_stale_page_is_refused_and_says_why() {
    let scene = Scene::new();
    let (session, sent) = (scene.sign_in("operator"), scene.unresolved());
    let page = session.page_of(&sent);
    scene.lab.cli(&format!("resolve {} --as abandoned --evidence none", sent.id));
    // The rules alone would allow this one.
    let refused = session.confirm(&page, RESOLVE);
    refused.assert(409, "out of date");
    refused.assert(409, "Abandoned");
    assert_eq!(scene.lab.intent(&sent).state, "abandoned");
}

#[test]
fn a_bulk_action_changes_exactly_what_was_confirmed_or_nothing() {
    let scene = Scene::new();
    let (session, held) = (scene.sign_in("operator"), [(); 4].map(|()| scene.held()));
    scene.unresolved();
    let review = || session.post("/review", &[("verb", "cancel"), ("scope", "all")]);
    let (of_four, ticks) = (review(), session.get("/inbox?view=held"));
    of_four.assert(200, "Cancel 4 intents?");
    of_four.assert(200, "not apply to 1 other intent");
    scene.lab.cancel(&held[0]);
    session.confirm(&of_four, &[("verb", "cancel")]).assert(409, "Nothing was changed");
    assert_eq!(scene.lab.states().of("held"), 3);

    let ticks = ticks.ticks();
    let ticked = session.post("/review", &[("verb", "approve"), ticks[0], ticks[1]]);
    ticked.assert(200, "Approve 1 intent?");
    ticked.assert(200, "The record has moved on");
    session.confirm(&ticked, &[("verb", "approve"), ("period", "1h")]);
    scene.lab.wait(&held[1], "acknowledged");

    let (of_two, latecomer) = (review(), scene.held());
    let done = session.confirm(&of_two, &[("verb", "cancel")]);
    let inbox = session.follow(&done);
    inbox.assert(200, "Cancelled 2 intents.");
    inbox.assert(200, &latecomer.id.to_string());
    assert_eq!(scene.lab.states(), [("acknowledged", 1), ("cancelled", 3), ("held", 1), ("unresolved", 1)]);
    session.post("/review", &[("verb", "cancel")]).assert(200, "Select some intents first");
}

#[test]
fn routes_are_paused_and_resumed_after_a_confirmation() {
    let scene = Scene::new();
    let session = scene.sign_in("operator");
    let paused = || scene.lab.column::<String>("select name from sendproof.routes where paused_at is not null", &[]);
    assert_eq!(session.get("/switch?to=pause").fields("route"), ["gated", "orders"]);
    session.post("/switch", &[("to", "pause")]).assert(400, "route");
    assert!(paused().is_empty());

    let both = [("to", "pause"), ("route", "gated"), ("route", "orders")];
    assert_eq!(session.post("/switch", &both).status, 303);
    session.follow(&session.post("/switch", &both)).assert(200, "Paused 2 routes.");
    let by_another = scene.sign_in("one-route").post("/switch", &both[..2]);
    by_another.assert(409, "already paused, by token operator");
    let sent = scene.lab.send("orders", "x");
    session.get("/switch?to=resume&route=orders").assert(200, "1 on the way");
    session.post("/switch", &[("to", "resume"), ("route", "orders")]);
    scene.lab.wait(&sent, "acknowledged");
    assert_eq!(paused(), ["gated"]);
}

#[test]
fn a_witness_is_offered_evidence_and_nothing_else() {
    let scene = Scene::new();
    let (session, doubt) = (scene.sign_in("witness"), scene.unresolved());
    scene.held();
    // Once beside the group, and once below the list.
    assert_eq!(session.get("/inbox").fields("verb"), ["resolve"; 2]);
    assert_hides(&session.get("/").html, "/switch");
    let review = session.post("/review", &[("verb", "resolve"), ("scope", "all")]);
    for page in [&session.page_of(&doubt), &review] {
        assert_eq!(page.fields("finding"), ["acknowledged", "confirmed", "undelivered", "not_accepted"]);
        assert_hides(&page.html, "lost-words");
        let abandon = [("verb", "resolve"), ("finding", "abandoned"), ("evidence", "tired")];
        session.confirm(page, &abandon).assert(403, "may not");
        session.confirm(page, &[("verb", "replay"), ("accept_duplicate_risk", "on")]).assert(403, "may not");
    }
    session.post("/switch", &[("to", "pause"), ("route", "orders")]).assert(403, "may not");
    assert_eq!(session.confirm(&review, RESOLVE).status, 303);
    assert_eq!(scene.lab.intent(&doubt).state, "acknowledged");
}

#[test]
fn what_was_found_of_one_attempt_is_refused_for_the_next() {
    let scene = Scene::new();
    let (session, sent) = (scene.sign_in("operator"), scene.reach("orders", "always lost", "", "unresolved"));
    let (page, inbox) = (session.page_of(&sent), session.get("/inbox"));
    inbox.assert(200, "attempt 1");
    let ticked = [("verb", "resolve"), inbox.ticks()[0]];
    let review = session.post("/review", &ticked);
    let refusal = [("verb", "resolve"), ("finding", "not_accepted"), ("evidence", "not in their log")];
    assert_eq!(session.confirm(&page, &refusal).status, 303);
    scene.provider.wait_for(2);
    scene.lab.wait(&sent, "unresolved");

    for form in [&page, &review] {
        // The very same form is a double of the first, and is only told its result.
        session.follow(&session.confirm(form, &refusal)).assert(200, "Recorded the evidence for 1 intent.");
        session.confirm(form, &[refusal[0], refusal[1], ("evidence", "nor today")]).assert(409, "out of date");
        session.confirm(form, &[("verb", "replay"), ("accept_duplicate_risk", "on")]).assert(409, "out of date");
    }
    session.post("/review", &ticked).assert(200, "Nothing to resolve");
    session.get("/inbox").assert(200, "attempt 2");
    assert_eq!(scene.lab.history(&sent).iter().filter(|state| *state == "attempted").count(), 2);
    assert_eq!((scene.lab.intent(&sent).state.as_str(), scene.provider.count()), ("unresolved", 2));
}

#[test]
fn every_action_that_is_sent_twice_is_done_once_and_answered_alike() {
    let scene = Scene::new();
    let session = scene.sign_in("operator");
    let steps_of_operator =
        "select count(*) from sendproof.history where intent_id = $1 and owner like 'token operator%'";
    let abandon = [("verb", "resolve"), ("finding", "abandoned"), ("evidence", "two\r\nlines ")];
    for (sent, fields, state, sends) in [
        (scene.unresolved(), RESOLVE, "acknowledged", 1),
        (scene.unresolved(), &abandon, "abandoned", 1),
        (scene.unresolved(), &[("verb", "replay"), ("accept_duplicate_risk", "on")], "acknowledged", 2),
        (scene.reach("orders", "bad", "", "failed"), &[("verb", "retry")], "acknowledged", 2),
        (scene.held(), &[("verb", "approve"), ("period", "1h")], "acknowledged", 1),
        (scene.held(), &[("verb", "release")], "held", 0),
        (scene.held(), &[("verb", "cancel")], "cancelled", 0),
    ] {
        let page = session.page_of(&sent);
        for _ in 0..2 {
            session.follow(&session.confirm(&page, fields)).assert(200, " 1 intent.</p>");
            scene.lab.wait(&sent, state);
        }
        assert_eq!((scene.lab.value(steps_of_operator, &[&sent.id]), scene.sends(&sent)), (1_i64, sends), "{fields:?}");
    }
}
