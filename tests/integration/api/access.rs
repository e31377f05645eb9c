//! What each token may do, and may learn.

use super::*;

/// With the route `hooks` too. Nothing is delivered.
fn site_with_webhooks() -> Site {
    let mut site = Site::start("api");
    site.process.kill();
    let settings = "kind = 'webhooks'\nallow_http = true\nallow_networks = ['127.0.0.1/32']";
    site.lab.route("hooks", "", &format!("{settings}\nsecrets_key = '{}='", "A".repeat(43)));
    site.lab.unset("routes.hooks.url");
    site.process = site.lab.start("api");
    site
}

fn is_of_webhooks(pattern: &str) -> bool {
    ["/endpoints", "/portal-links", "/events"].iter().any(|part| pattern.contains(part))
}

/// Gives its id.
fn add_endpoint(site: &Site) -> String {
    let (status, added) = site.post("operator", "/v1/routes/hooks/endpoints", sound_body(site, "endpoints"));
    assert_eq!(status, 201, "{added}");
    added["id"].as_str().unwrap().to_owned()
}

fn sound_body(site: &Site, word: &str) -> Value {
    match word {
        "endpoints" => json!({ "tenant": "shop", "url": site.provider.url }),
        "portal-links" => json!({ "tenant": "shop" }),
        "events" => json!({ "route": "hooks", "tenant": "shop", "event_type": "paid", "payload": "x" }),
        "{id}" => json!({ "description": "changed" }),
        _ => body_for(word),
    }
}

fn stored(site: &Site) -> [impl PartialEq + std::fmt::Debug + use<>; 2] {
    ["endpoints", "intents"].map(|table| site.lab.dump(&format!("(select * from sendproof.{table} order by id)")))
}

#[test]
fn every_endpoint_answers_every_role_and_no_token_as_documented() {
    let site = site_with_webhooks();
    let endpoints = site.endpoints();
    assert_eq!(endpoints.len(), 37);
    for (method, pattern) in endpoints {
        let word = pattern.rsplit('/').next().unwrap();
        let (allowed, success) = match (method.as_str(), word) {
            ("POST", "endpoints" | "test" | "portal-links" | "events") => ("host operator", 201),
            ("DELETE", "{id}") => ("host operator", 204),
            (_, "endpoints" | "{id}" | "secret" | "rotate") if is_of_webhooks(&pattern) => ("host operator", 200),
            ("GET", "intents" | "{id}" | "explain" | "evidence" | "routes" | "changes") => {
                ("host viewer approver operator witness", 200)
            }
            ("POST", "intents" | "batch") => ("host operator", 201),
            (_, "cancel") => ("host approver operator", 200),
            (_, "payload" | "approve") => ("approver operator", 200),
            (_, "approvals") => ("approver operator", 204),
            (_, "resolve") => ("operator witness", 200),
            (_, "retry" | "release" | "replay" | "erase" | "pause" | "resume" | "probe") => ("operator", 200),
            _ => panic!("say who may use {pattern}"),
        };
        let is_action = ACTIONS.contains(&word);
        // Of the actions, only `cancel`, `approve` and `erase` fit an intent that is pending.
        let success = if is_action && !matches!(word, "cancel" | "approve" | "erase") && pattern.contains("{id}") {
            409
        } else {
            success
        };
        let names = ["stranger", "host", "viewer", "approver", "operator", "witness"];
        for token in std::iter::once(None).chain(names.map(Some)) {
            let (route, id) = if is_of_webhooks(&pattern) {
                ("hooks", add_endpoint(&site))
            } else {
                ("chat", site.lab.send("chat", "hello").id.to_string())
            };
            let path = pattern.replace("{id}", &id).replace("{route}", route);
            let query = if is_action && path == pattern { format!("id={id}") } else { String::new() };
            let expected = match token {
                None | Some("stranger") => 401,
                Some(role) if allowed.contains(role) => success,
                Some(_) => 403,
            };
            let body = if method == Method::GET { String::new() } else { sound_body(&site, word).to_string() };
            let before = stored(&site);
            let ask = |query: &str, body: &str| site.call(token, method.clone(), &format!("{path}?{query}"), body);
            let (status, answer) = ask(&query, &body);
            assert_eq!(status, expected, "{token:?} {method} {pattern}: {answer}");
            if matches!(expected, 401 | 403) {
                assert_eq!(stored(&site), before, "{token:?} {method} {pattern}");
            } else {
                assert_refused(ask("colour=red", &body), 400, "colour");
                if matches!(method, Method::POST | Method::PATCH) {
                    assert_refused(ask(&query, r#"{"colour": 1}"#), 400, "colour");
                }
            }
            // A tenant can have only so many.
            if route == "hooks" {
                site.call(Some("operator"), Method::DELETE, &format!("/v1/routes/hooks/endpoints/{id}"), "");
            }
        }
    }
}

#[test]
fn a_limited_token_cannot_tell_anothers_intent_from_none() {
    let site = Site::start("api");
    let theirs = site.send("bob", json!({ "route": "once", "payload": "private", "key": "theirs" }));
    site.send("ann", json!({ "route": "chat", "payload": "hello", "key": "ours" }));
    for token in ["ann", "chat-only"] {
        for (method, pattern) in site.endpoints().into_iter().filter(|(_, path)| path.contains("/intents/{id}")) {
            let body = body_for(pattern.rsplit('/').next().unwrap()).to_string();
            let [real, unreal] = [&theirs.id.to_string(), NO_SUCH_ID].map(|id| {
                let (status, answer) = site.call(Some(token), method.clone(), &pattern.replace("{id}", id), &body);
                (status, answer.to_string().replace(id, "ID"))
            });
            assert_eq!((real.0, &real), (404, &unreal), "{token} {pattern}");
        }
        assert_eq!(site.keys(token, ""), ["ours"]);
        for query in ["key=theirs".to_owned(), format!("id={}", theirs.id)] {
            assert_eq!(site.keys(token, &query), [""; 0]);
            for action in ACTIONS {
                let path = format!("/v1/intents/{action}?state=pending&{query}");
                assert_eq!(site.post(token, &path, body_for(action)).1["matched"], 0, "{token} {path}");
            }
        }
        assert_eq!(site.post(token, "/v1/routes/once/pause", "").0, 403);
        assert_eq!(site.post(token, "/v1/approvals", body_for("approvals")).0, 403);
    }
    assert_eq!(site.get("ann", "/v1/intents?sender=bob").0, 403);
    assert_eq!(site.get("chat-only", "/v1/intents?route=once").0, 403);
    assert_eq!(site.get("ann", "/v1/routes").0, 403);
    assert_hides(&site.get("chat-only", "/v1/routes").1.to_string(), "once");
    assert_eq!(site.post("ann", "/v1/intents", json!({ "route": "chat", "payload": 1, "sender": "bob" })).0, 403);
    assert_eq!(site.post("chat-only", "/v1/intents", json!({ "route": "once", "payload": 1 })).0, 403);
    assert_eq!(site.lab.states(), [("pending", 2)]);
}

#[test]
fn a_limited_token_cannot_tell_anothers_endpoint_from_none() {
    let site = site_with_webhooks();
    let theirs = add_endpoint(&site);
    let before = stored(&site);
    let paths: Vec<_> = site.endpoints().into_iter().filter(|(_, path)| path.contains("/endpoints/{id}")).collect();
    assert_eq!(paths.len(), 6);
    for (token, status, why) in [("ann", 403, "one sender"), ("chat-only", 403, "route"), ("acme", 404, "endpoint")] {
        for (method, pattern) in &paths {
            let body = sound_body(&site, pattern.rsplit('/').next().unwrap()).to_string();
            let [real, unreal] = [&theirs, NO_SUCH_ID].map(|id| {
                let path = pattern.replace("{route}", "hooks").replace("{id}", id);
                let answer = site.call(Some(token), method.clone(), &path, &body);
                assert_refused(answer.clone(), status, why);
                answer.1.to_string().replace(id, "ID")
            });
            assert_eq!(real, unreal, "{token} {method} {pattern}");
        }
    }
    assert_eq!(stored(&site), before);
}

#[test]
fn anothers_key_tells_only_that_it_is_taken_and_never_reopens() {
    let site = Site::start("run");
    let theirs = site.send("bob", json!({ "route": "once", "payload": "bad", "key": "k", "scope": "shared" }));
    site.lab.wait(&theirs, "failed");
    let taken = json!({ "type": "about:blank", "title": "Conflict", "status": 409, "detail": "the key is taken by another intent" });
    for (token, route) in [("ann", "once"), ("chat-only", "chat")] {
        for (payload, on_conflict) in
            [("bad", "error"), ("bad", "keep_first"), ("other", "error"), ("other", "keep_first")]
        {
            let intent = json!({
                "route": route, "scope": "shared", "key": "k", "payload": payload, "on_conflict": on_conflict, "reopen_failed": true
            });
            assert_eq!(site.post(token, "/v1/intents", &intent), (409, taken.clone()));
            let (status, problem) = site.post(token, "/v1/intents/batch", json!({ "intents": [intent] }));
            assert_eq!((status, problem.get("id"), problem.get("state")), (409, None, None));
        }
    }
    let pack = site.get("bob", &path_of(&theirs, "/evidence")).1;
    assert_eq!((&pack["state"], &pack["attempts"], &pack["reissues"]), (&json!("failed"), &json!(1), &json!([])));
}

#[test]
fn a_wait_behind_anothers_intent_does_not_name_it() {
    let site = Site::start("run");
    let repeat = json!({ "route": "once", "payload": "lost" });
    let ordered = json!({ "route": "chat", "payload": "lost", "ordering_key": "room" });
    for (intent, state) in [(repeat, "held"), (ordered, "pending")] {
        let theirs = site.send("bob", &intent);
        site.lab.wait(&theirs, "unresolved");
        let ours = site.send("ann", &intent);
        site.lab.wait(&ours, state);
        let seen_by = |token| {
            ["", "/explain", "/evidence"].map(|rest| site.get(token, &path_of(&ours, rest)).1.to_string()).concat()
        };
        assert_mentions(&seen_by("operator"), &theirs.id.to_string());
        assert_hides(&seen_by("ann"), &theirs.id.to_string());
        assert_hides(&seen_by("ann"), "bob");
    }
}

#[test]
fn a_token_for_some_routes_can_neither_take_nor_probe_a_key_of_another_route() {
    let site = Site::start("api");
    // Only another process has this route.
    site.lab.route("elsewhere", &site.provider.url, "");
    site.lab.start("worker");
    for scope in ["once", "elsewhere"] {
        site.lab.send_with(scope, "theirs", "key => 'taken'");
        let intent = |key| json!({ "route": "chat", "payload": "x", "scope": scope, "key": key });
        let [taken, free] = ["taken", "free"].map(|key| site.post("chat-only", "/v1/intents", intent(key)));
        assert_eq!(taken, free);
        assert_refused(free, 403, "another route's scope");
        let batch = json!({ "intents": [body_for("intents"), intent("free")] });
        assert_refused(site.post("chat-only", "/v1/intents/batch", batch), 403, "another route's scope");
        assert_eq!(site.lab.send_with(scope, "theirs", "key => 'free'").result, "stored");
    }
    assert_eq!(site.keys("operator", "route=chat"), [""; 0]);

    for (token, scope, key) in [
        ("chat-only", "chat", Some("k")),
        ("chat-only", "tenant-1", Some("k")),
        ("chat-only", "once", None),
        ("host", "once", Some("k")),
    ] {
        let sent = site.send(token, json!({ "route": "chat", "payload": "x", "scope": scope, "key": key }));
        assert_eq!(site.lab.intent(&sent).scope.as_deref(), Some(scope));
    }
}

#[test]
fn a_token_with_a_scope_has_its_keys_there_and_meets_no_others() {
    let site = Site::start("api");
    site.send("bob", json!({ "route": "chat", "payload": "theirs", "key": "k" }));
    let intent = |scope: Option<&str>| json!({ "route": "chat", "payload": "x", "key": "k", "scope": scope });
    let sent = site.send("own-scope", intent(None));
    assert_eq!(site.lab.intent(&sent).scope.as_deref(), Some("agent-7"));
    assert_eq!(site.post("own-scope", "/v1/intents", intent(Some("agent-7"))).1["result"], "already_stored");
    for scope in ["chat", "tenant-1"] {
        assert_refused(site.post("own-scope", "/v1/intents", intent(Some(scope))), 403, "another scope");
    }
}

#[test]
fn a_witness_gives_evidence_and_cannot_give_up() {
    let site = Site::start("run");
    for status in ["acknowledged", "confirmed", "undelivered", "not_accepted"] {
        let sent = site.make("chat", "lost", "unresolved");
        let abandon = json!({ "status": "abandoned", "evidence": "tired" });
        for path in [path_of(&sent, "/resolve"), "/v1/intents/resolve?route=chat".into()] {
            assert_refused(site.post("witness", &path, &abandon), 403, "the role witness may not");
        }
        assert_eq!(site.lab.intent(&sent).state, "unresolved");

        let evidence = json!({ "status": status, "evidence": "seen" });
        let (code, answer) = site.post("witness", &path_of(&sent, "/resolve"), evidence);
        let state = if status == "not_accepted" { "pending" } else { status };
        assert_eq!((code, &answer["result"], &answer["state"]), (200, &json!("recorded"), &json!(state)));
        assert_mentions(&site.get("witness", &path_of(&sent, "")).1["history"].to_string(), "token witness");
    }
}

#[test]
fn a_tenants_token_sends_reads_and_replaces_only_its_own() {
    let lab = Lab::new();
    let api = Api::of(&lab);
    lab.set_toml("api.tokens", "[{ name = 'a', role = 'host', token = 'tenant-a-0123456789abcdef', tenant = 'a' }]");
    lab.start("api");
    let theirs = lab.send_with("chat", "x", "key => 'theirs', tenant => 'b'");
    let call = |method, path: &str, body: Value| {
        answer(api.request(method, path).bearer_auth("tenant-a-0123456789abcdef").json(&body))
    };
    let send = |mut body: Value| {
        body["route"] = "chat".into();
        call(Method::POST, "/v1/intents", body)
    };

    let own = send(json!({ "payload": "one", "key": "own" })).1;
    assert_eq!(send(json!({ "payload": "x", "tenant": "b" })).0, 403);
    assert_eq!(send(json!({ "payload": "x", "after": theirs.id })).0, 400);
    assert_eq!(send(json!({ "payload": "y", "key": "theirs", "on_conflict": "replace" })).0, 409);
    assert_eq!(lab.intent(&theirs).state, "pending");
    let (status, replaced) = send(json!({ "payload": "two", "key": "own", "on_conflict": "replace" }));
    assert_eq!((status, &replaced["result"]), (201, &json!("replaced")));

    let listed = call(Method::GET, "/v1/intents", json!({})).1;
    let ids: Vec<_> =
        listed["intents"].as_array().unwrap().iter().map(|intent| (&intent["id"], &intent["tenant"])).collect();
    assert_eq!(ids, [(&own["id"], &json!("a")), (&replaced["id"], &json!("a"))]);
    assert_eq!(call(Method::GET, &format!("/v1/intents/{}", theirs.id), json!({})).0, 404);
    assert_eq!(call(Method::GET, "/v1/routes", json!({})).0, 403);
}
