//! Managing endpoints: the limits, and the command line.

use super::*;

#[test]
fn each_limit_is_named_in_its_refusal() {
    let site = Site::new("");
    site.lab.start("api");
    let refused =
        |status, request: &str, body, limit| assert_mentions(text(&site.call(status, request, body)["detail"]), limit);
    let add = format!("POST {ENDPOINTS}");
    let many_headers: Value = (0..21).map(|number| (format!("x-{number}"), "a")).collect();
    for (field, value, limit) in [
        ("tenant", json!("t".repeat(513)), "512 bytes"),
        ("url", json!(site.url(&"/a".repeat(1024))), "2048 bytes"),
        ("url", json!(site.url("/").replace("//", "//user:word@")), "user or password"),
        ("description", json!("d".repeat(201)), "200 bytes"),
        ("event_types", json!(vec!["a"; 101]), "1 to 100 patterns"),
        ("event_types", json!(["a".repeat(101)]), "1 to 100 letters"),
        ("headers", many_headers, "limit of 20"),
        ("headers", json!({ "a": "b".repeat(8192) }), "8192 bytes"),
        ("headers", json!({ "a": "b\r\nc: d" }), "line break"),
        ("headers", json!({ "Webhook-Id": "a" }), "cannot set webhook-id"),
        ("headers", json!({ "Host": "a" }), "cannot set host"),
        ("deduplicates_for", json!("2y"), "from a second to a year"),
    ] {
        let mut settings = json!({ "tenant": "acme", "url": site.url("/") });
        settings[field] = value;
        refused(400, &add, settings, limit);
    }
    for (field, value, limit) in [
        ("tenant", "t".repeat(513), "512 bytes"),
        ("event_type", "e".repeat(101), "1 to 100"),
        ("key", "k".repeat(901), "900 bytes"),
        ("payload", "p".repeat((1 << 20) + 1), "1 MiB"),
    ] {
        let mut event = json!({ "route": "hooks", "tenant": "acme", "event_type": "a", "payload": "x" });
        event[field] = value.into();
        refused(400, "POST /v1/events", event, limit);
    }
    refused(400, "POST /v1/routes/hooks/portal-links", json!({ "tenant": "acme", "expires_in": "8d" }), "7 days");

    let rotate = format!("POST {}", site.add("acme", "/").path("/rotate"));
    refused(400, &rotate, json!({ "overlap": "31d" }), "30 days");
    (0..4).for_each(|_| drop(site.call(200, &rotate, json!({}))));
    refused(409, &rotate, json!({}), "at most 4 earlier secrets");

    (1..100).for_each(|_| drop(site.add("acme", "/")));
    refused(409, &add, json!({ "tenant": "acme", "url": site.url("/") }), "at most 100 endpoints");
    site.add("rival", "/");
    assert_eq!(site.publish_with("'acme', repeat('e', 100), 'x'::text, repeat('k', 900)").len(), 100);
}

#[test]
fn a_hosts_database_user_manages_endpoints_and_publishes_from_the_command_line() {
    let site = Site::running("");
    let host = site.lab.user("host");
    let cli = |words: &str| {
        let output = site.lab.cli_as(&host, &format!("{words} --json"));
        assert_eq!(output.status, Some(0), "{words}: {output:?}");
        serde_json::from_str::<Value>(&output.stdout).unwrap()
    };
    let added =
        cli(&format!("endpoints add hooks --tenant acme --url {} --header 'X-Team: a' --rate 50/s", site.url("/")));
    let on_it = |verb: &str, flags: &str| cli(&format!("endpoints {verb} hooks {} {flags}", text(&added["id"])));
    assert_eq!((&on_it("show", "")["secret"], &on_it("show", "--secret")["secret"]), (&Value::Null, &added["secret"]));
    let changed = on_it("change", "--rate none --event-type user.*");
    assert_eq!(
        json!([changed["rate"], changed["event_types"], changed["header_names"]]),
        json!([null, ["user.*"], ["X-Team"]])
    );
    on_it("disable", "");
    assert_eq!(cli("endpoints list hooks --tenant acme --health disabled")[0]["id"], added["id"]);
    on_it("enable", "");
    let rotated = on_it("rotate", "--overlap 0s");

    for result in ["stored", "already_stored"] {
        assert_eq!(
            cli("publish hooks hello --tenant acme --event-type user.new --key k")["intents"][0]["result"],
            result
        );
    }
    on_it("test", "");
    site.lab.reach([("acknowledged", 2)]);
    site.receiver.assert_each_once(2);
    site.receiver.requests().iter().for_each(|request| assert_signed(request, &[text(&rotated["secret"])]));
    let link = cli("endpoints portal-link hooks --tenant acme");
    assert_mentions(&site.visit(&text(&link["url"]).replace(&site.api.url, "GET "), &[]).1, text(&added["id"]));
    assert_eq!(cli("endpoints reseal hooks")["resealed"], 0);

    let viewed = site.lab.cli_as(&site.lab.user("viewer"), &format!("endpoints delete hooks {}", text(&added["id"])));
    assert_mentions(&viewed.stderr, "permission denied");
    on_it("delete", "");
    assert_eq!(cli("endpoints list hooks"), json!([]));
}
