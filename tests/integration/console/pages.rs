//! What the overview counts, and what the inbox finds.

use super::*;

#[test]
fn the_overview_puts_doubt_first_and_counts_what_is_open() {
    let scene = Scene::new();
    let session = scene.sign_in("viewer");
    session.get("/").assert(200, "Nothing closed in this period");
    scene.unresolved();
    scene.reach("orders", "bad", "", "failed");
    let accepted = [(); 3].map(|()| scene.reach("orders", "x", "", "acknowledged"));
    let earlier =
        format!("update sendproof.closings set at = at - interval '2h' where '{}' = any (ids)", accepted[0].id);
    scene.lab.execute(&earlier);
    scene.held();
    let overview = session.get("/");
    assert_eq!(overview.between("<strong>", "<"), ["1", "1", "0"]);
    assert_eq!(overview.between("view=attention&#38;route=", "\""), ["orders", "gated"]);
    overview.assert(200, "<b>2</b> accepted");
    overview.assert(200, "<b>1</b> failed");
    session.get("/?span=24h").assert(200, "<b>3</b> accepted");

    scene.lab.execute(
        "insert into sendproof.outbox (route, payload, not_before) \
         select 'orders', 'x', now() + '1 day' from generate_series(0, 10000)",
    );
    assert_eq!(session.get("/").between("<strong>", "<")[2], "10,001");
}

#[test]
fn the_inbox_pages_filters_and_searches() {
    let scene = Scene::new();
    let session = scene.sign_in("viewer");
    session.get("/inbox").assert(200, "Nothing needs you");
    let doubt = scene.reach("orders", "lost", "destination => 'a&b', key => 'k'", "unresolved").id.to_string();
    scene.lab.send_many("gated", 60);
    scene.lab.reach([("unresolved", 1), ("held", 60)]);
    let first = session.get("/inbox");
    let second = session.get(&first.between(r#"rel="next" href=""#, "\"")[0].replace("&#38;", "&"));
    let oldest_first =
        scene.lab.column::<String>("select id::text from sendproof.intents order by created_at, id", &[]);
    assert_eq!([first.listed(), second.listed()].concat(), oldest_first);
    for filter in ["view=unresolved", "route=orders", "reason=Ambiguous+reply", "destination=a%26b"] {
        assert_eq!(session.get(&format!("/inbox?{filter}")).listed(), [&doubt], "{filter}");
    }

    let namesake = scene.reach("orders", "x", "key => 'k', scope => 'zebra'", "acknowledged").id.to_string();
    assert_eq!(session.get("/inbox?q=k").listed(), [&namesake, &doubt]);
    assert_eq!(session.get(&format!("/inbox?q={doubt}")).header("location"), format!("/intents/{doubt}"));
    for wrong in ["/inbox?view=sent", "/inbox?after=1", "/inbox?q=%00", "/?span=1y"] {
        session.get(wrong).assert(400, "role=\"alert\"");
    }
}

#[test]
fn a_search_of_too_many_records_finds_ids_and_keys_and_says_so() {
    let scene = Scene::new();
    let (session, only_keys) = (scene.sign_in("viewer"), "Only ids and keys were searched");
    let [first, second, to_k] = ["key => 'k'", "key => 'k', scope => 'zebra'", "destination => 'k'"]
        .map(|arguments| scene.reach("orders", "x", arguments, "acknowledged").id.to_string());
    assert_eq!(session.get("/inbox?q=k").listed(), [&to_k, &second, &first]);
    assert!(!session.get("/inbox?q=k").html.contains(only_keys));

    scene.lab.execute("update pg_class set reltuples = 1e8 where oid = 'sendproof.outbox'::regclass");
    session.get("/inbox?q=k").assert(200, only_keys);
    assert_eq!(session.get("/inbox?q=k").listed(), [&second, &first]);
    assert_eq!(session.get(&format!("/inbox?q=k&after={second}")).listed(), [&first]);
    assert_eq!(session.get(&format!("/inbox?q={to_k}")).header("location"), format!("/intents/{to_k}"));
}
