//! Commands and the API, over several databases.

use super::*;

fn databases_of(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["database"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_refused((status, problem): (u16, Value), expected: u16, words: &str) {
    assert_eq!(status, expected, "{problem}");
    assert_mentions(problem["detail"].as_str().unwrap(), words);
}

#[test]
fn migrate_and_doctor_report_on_each_and_a_restore_touches_one() {
    let ((east, west, link), provider) = (two_unmigrated(), Provider::accepting());
    east.route("orders", &provider.url, "");
    east.unset("broker.url");
    let failing = |words: &str| {
        let output = east.try_cli(&format!("{words} --json"));
        assert_eq!(output.status, Some(1), "{output:?}");
        serde_json::from_str::<Value>(&output.stdout).unwrap()
    };
    link.cut_off();
    let report = failing("migrate")["databases"].take();
    assert!(report["east"]["applied"][0] != Value::Null && report["west"]["error"].is_string(), "{report}");
    link.restore();
    let findings = failing("doctor")["findings"].take();
    let schemas = findings.as_array().unwrap().iter().filter(|finding| finding["check"] == "schema");
    let levels: Vec<_> = schemas.map(|finding| json!([finding["database"], finding["level"]])).collect();
    assert_eq!(levels, [json!(["east", "ok"]), json!(["west", "problem"])]);

    let process = east.start("run");
    assert_eq!(east.cli_json("migrate")["databases"]["east"]["applied"], json!([]));
    west.wait(&west.send("orders", "once it has a schema"), "acknowledged");
    process.kill();

    let (kept, doubted) = (east.send("orders", "kept"), west.send("orders", "doubted"));
    assert_mentions(&east.cli_fails(2, "restored"), "name a database");
    assert_eq!(east.cli_json("restored --database west")["unresolved"], 1);
    east.start("run");
    east.wait(&kept, "acknowledged");
    assert_eq!(west.intent(&doubted).outcome(), ("unresolved", "database_restored"));
    assert_eq!(provider.bodies(), ["kept", "once it has a schema"]);
    let audit = east.cli_json("audit verify")["databases"].take();
    assert_eq!([&audit["east"]["intents"], &audit["west"]["intents"]], [1, 2]);

    assert_mentions(&east.cli_fails(2, "status --database north"), "one of east, west");
    let many: String = (0..201).map(|number| format!("databases.d{number}.url = 'postgres://'\n")).collect();
    let token = format!("api.tokens = [{{ name = 'a', role = 'host', token = '{}', database = 'b' }}]", secret("a"));
    for (text, complaint) in [
        ("database.url = 'postgres://'\ndatabases.a.url = 'postgres://'", "cannot stand beside"),
        ("databases.'a.b'.url = 'postgres://'", "a name is 1 to 50"),
        (&format!("databases.{}.url = 'postgres://'", "a".repeat(51)), "a name is 1 to 50"),
        ("databases.a.lossless_failover = true", "databases.a.url"),
        (&many, "200 databases"),
        (&format!("databases.a.url = 'postgres://'\n{token}"), "names no [databases.NAME]"),
    ] {
        east.write("faulty.toml", text);
        assert_mentions(&east.cli_fails(2, "config check --config faulty.toml"), complaint);
    }
    assert_mentions(&east.cli_as(&west.database_url, "status").stderr, "add --database NAME");
    link.cut_off();
    assert_mentions(&east.cli_as(&west.database_url, "list --database west").stdout, &doubted.id.to_string());
}

#[test]
fn commands_the_api_and_callbacks_find_an_intent_wherever_it_is() {
    let ((east, west, link), provider) = (two_databases(), Provider::new(|_| Reply::status(500)));
    let (api, key) = (Api::of(&east), WebhookKey(1));
    east.route("orders", &provider.url, &format!("callback_secret = '{}'", key.secret()));
    let form = "{ signature = 'standard_webhooks', id = '/id', rules = [{ when = {}, status = 'confirmed' }] }";
    east.route("events", &provider.url, &format!("callback_secret = '{}'\ncallback = {form}", key.secret()));
    east.unset("broker.url");
    set_tokens(&east, &[("all", ""), ("western", ", database = 'west'")]);
    east.start("run");
    let get = |token, path: &str| call(&api, token, &format!("GET {path}"), Value::Null);
    let send = |token, query: &str, database: Option<&str>| {
        let intent = json!({ "route": "orders", "payload": "x", "database": database });
        call(&api, token, &format!("POST /v1/intents{query}"), intent)
    };
    let stored = |answer: Value| serde_json::from_value::<Sent>(answer).unwrap();

    assert_mentions(&east.cli_fails(2, "send orders x"), "name a database");
    assert_refused(send("all", "", None), 400, "name a database");
    assert_refused(send("all", "", Some("north")), 400, "one of east, west");
    assert_refused(send("western", "", Some("east")), 400, "one of west");
    assert_refused(get("all", "/v1/changes"), 400, "name a database");
    let eastern = [east.cli_json("send orders x --database east"), send("all", "?database=east", None).1].map(stored);
    let western = [send("all", "", Some("west")).1, send("western", "", None).1].map(stored);
    let events = [east.send("events", "x"), west.send("events", "x")];
    east.reach([("unresolved", 3)]);
    west.reach([("unresolved", 3)]);

    assert_eq!(databases_of(&east.cli_json("list --route orders")), ["east", "east", "west", "west"]);
    assert_eq!(databases_of(&east.cli_json("list --route events --database west")), ["west"]);
    assert_eq!(databases_of(&get("all", "/v1/intents?route=events").1["intents"]), ["east", "west"]);
    assert_eq!(databases_of(&get("western", "/v1/intents").1["intents"]), ["west"; 3]);
    assert_eq!(east.cli_json(&format!("show {}", western[0].id))["database"], "west");
    assert_eq!(get("all", &format!("/v1/intents/{}", western[0].id)).1["database"], "west");
    let foreign = format!("/v1/intents/{}", eastern[0].id);
    assert_eq!(get("western", &foreign).0, 404);
    let evidence = json!({ "status": "confirmed", "evidence": "seen" });
    assert_eq!(call(&api, "western", &format!("POST {foreign}/resolve"), evidence).0, 404);

    let sheet =
        |attempt| format!("id,status,attempt\n{},confirmed\n{},not_accepted,{attempt}", eastern[0].id, western[0].id);
    east.write("export.csv", &sheet(7));
    assert_mentions(&east.cli_fails(1, "resolve --from export.csv"), "nothing was changed");
    assert_eq!(east.states(), [("unresolved", 3)]);
    east.write("export.csv", &sheet(1));
    assert_eq!(east.cli_json("resolve --from export.csv --expect 2")["recorded"], 2);
    until("the second attempt", || provider.requests_for(&western[0]).len() == 2);
    assert_eq!(east.intent(&eastern[0]).state, "confirmed");

    let confirm = |route, sent: &Sent| {
        api.callback(route, key, 0, &json!({ "id": sent.id, "status": "confirmed" })).send().unwrap().status().as_u16()
    };
    assert_eq!([confirm("orders", &western[1]), confirm("events", &events[1])], [200; 2]);
    assert_eq!(west.states().of("confirmed"), 2);

    link.stall();
    assert_eq!([confirm("orders", &eastern[1]), confirm("events", &events[0])], [200; 2]);
    assert_eq!(get("all", &foreign).1["state"], "confirmed");
    assert_eq!(east.states(), [("confirmed", 3)]);
    link.restore();
    link.cut_off();
    assert_eq!(confirm("orders", &western[0]), 503, "the provider must send it again");
    assert_eq!([get("all", "/v1/intents").0, get("all", "/v1/intents?database=east").0], [503, 200]);
    assert_eq!(east.cli_json(&format!("show {}", eastern[0].id))["database"], "east");
    assert_mentions(&east.cli_fails(1, "route pause orders"), "cannot be used just now: west");
    let status = east.try_cli("status --json");
    let (rows, said) =
        (serde_json::from_str::<Value>(&status.stdout).unwrap()["routes"].take(), status.stdout + &status.stderr);
    assert_eq!(databases_of(&rows), ["east"; 2]);
    assert!(rows.as_array().unwrap().iter().any(|row| row["paused"] == true), "{rows}");
    assert_mentions(&said, "west");
}

#[test]
fn endpoints_and_their_portal_keep_to_their_database() {
    let ((east, west, _link), receiver) = (two_databases(), Provider::accepting());
    east.webhooks_route("hooks");
    east.set_toml("routes.hooks.allow_http", "true");
    east.set_toml("routes.hooks.allow_networks", "['127.0.0.1/32']");
    east.unset("broker.url");
    set_tokens(&east, &[("all", "")]);
    let api = Api::of(&east);
    east.start("run");
    let post = |path: &str, body| call(&api, "all", &format!("POST {path}"), body);
    let add = |database: Option<&str>| {
        let url = format!("{}/in-{}", receiver.url, database.unwrap_or_default());
        post("/v1/routes/hooks/endpoints", json!({ "tenant": "acme", "url": url, "database": database }))
    };
    assert_refused(add(None), 400, "name a database");
    let [_, western] = ["east", "west"].map(|name| add(Some(name)).1["id"].as_str().unwrap().to_owned());
    let listed = east.cli_json("endpoints list hooks");
    assert!(matches!(databases_of(&listed)[..], ["east", "west"] | ["west", "east"]), "{listed}");

    let event = json!({ "route": "hooks", "tenant": "acme", "event_type": "paid", "payload": "x", "database": "west" });
    let (status, published) = post("/v1/events", event);
    assert_eq!(status, 201, "{published}");
    east.cli(&format!("endpoints test hooks {western}"));
    west.reach([("acknowledged", 2)]);
    assert_eq!(Vec::from_iter(receiver.requests().into_iter().map(|request| request.path)), ["/in-west"; 2]);

    let made = post("/v1/routes/hooks/portal-links", json!({ "tenant": "acme", "database": "west" })).1;
    let path = made["url"].as_str().unwrap().strip_prefix(&api.url).unwrap();
    let page = api.request(reqwest::Method::GET, path).send().unwrap().text().unwrap();
    assert_mentions(&page, "in-west");
    assert_hides(&page, "in-east");
}
