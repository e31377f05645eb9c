//! Every route of the API and the portal, tried by those who must get nothing from it.

use std::collections::BTreeSet;

use super::*;

/// Each route, the status that another tenant gets from it, and the query or body that aims it at the tenant `acme`.
const ROUTES: &str = r#"
    GET /v1/routes/{route}/endpoints 200
    POST /v1/routes/{route}/endpoints 403 {"tenant": "acme", "url": "URL"}
    GET /v1/routes/{route}/endpoints/{id} 404
    PATCH /v1/routes/{route}/endpoints/{id} 404 {"url": "URL"}
    DELETE /v1/routes/{route}/endpoints/{id} 404
    GET /v1/routes/{route}/endpoints/{id}/secret 404
    POST /v1/routes/{route}/endpoints/{id}/rotate 404
    POST /v1/routes/{route}/endpoints/{id}/test 404
    POST /v1/routes/{route}/portal-links 403 {"tenant": "acme"}
    POST /v1/events 403 {"route": "hooks", "tenant": "acme", "event_type": "a", "payload": "x"}
    POST /v1/intents 403 {"route": "hooks", "tenant": "acme", "destination": "ENDPOINT", "payload": "x"}
    POST /v1/intents/batch 403 {"intents": [{"route": "hooks", "tenant": "acme", "destination": "ENDPOINT", "payload": "x"}]}
    GET /v1/intents 200
    GET /v1/changes 200
    GET /v1/intents/{id} 404
    GET /v1/intents/{id}/explain 404
    GET /v1/intents/{id}/evidence 404
    GET /v1/intents/{id}/payload 404
    POST /v1/intents/{id}/replay 404 {"accept_duplicate_risk": true}
    POST /v1/intents/{id}/resolve 404 {"status": "not_accepted", "evidence": "x", "all_attempts": true}
    POST /v1/intents/{id}/retry 404
    POST /v1/intents/{id}/approve 404 {"for": "1h"}
    POST /v1/intents/{id}/release 404
    POST /v1/intents/{id}/cancel 404
    POST /v1/intents/{id}/erase 404
    POST /v1/intents/replay?route=hooks 200 {"accept_duplicate_risk": true}
    POST /v1/intents/resolve?route=hooks 200 {"status": "acknowledged", "evidence": "x"}
    POST /v1/intents/retry?route=hooks 200
    POST /v1/intents/approve?route=hooks 200 {"for": "1h"}
    POST /v1/intents/release?route=hooks 200
    POST /v1/intents/cancel?route=hooks 200
    POST /v1/intents/erase?route=hooks 200
    POST /v1/approvals 403 {"approval": "a", "route": "hooks", "payload": "x", "expires_at": "2999-01-01T00:00:00Z"}
    GET /v1/routes 403
    POST /v1/routes/{route}/pause 403
    POST /v1/routes/{route}/resume 403
    POST /v1/routes/{route}/probe 403
    GET /v1/evidence/{route} 401
    POST /v1/evidence/{route} 401
    GET /portal/{route}/{link} 200
    POST /portal/{route}/{link}/endpoints 303
    GET /portal/{route}/{link}/endpoints/{id} 404
    POST /portal/{route}/{link}/endpoints/{id}/change 404
    POST /portal/{route}/{link}/endpoints/{id}/switch 404
    POST /portal/{route}/{link}/endpoints/{id}/rotate 404
    POST /portal/{route}/{link}/endpoints/{id}/delete 404
    POST /portal/{route}/{link}/endpoints/{id}/test 404
    POST /portal/{route}/{link}/endpoints/{id}/retry 404
    GET /portal/{route}/{link}/endpoints/{id}/deliveries/{delivery} 404
    POST /portal/{route}/{link}/endpoints/{id}/deliveries/{delivery}/settle 404
"#;

/// The method and path of each route that the product has.
fn served(site: &Site) -> BTreeSet<String> {
    let mut routes = BTreeSet::new();
    for (path, item) in site.call(200, "GET /openapi.json", Value::Null)["paths"].as_object().unwrap() {
        routes.extend(item.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())));
    }
    for call in read(in_repository("src/api/portal/mod.rs")).split(".route(").skip(1) {
        let (path, handlers) = (call.split('"').nth(1).unwrap(), call.split('"').nth(2).unwrap());
        let methods = ["get", "post", "put", "patch", "delete"].into_iter();
        let methods: Vec<_> = methods.filter(|method| handlers.contains(&format!("{method}("))).collect();
        assert!(!methods.is_empty(), "{path} has no method that this test knows");
        routes.extend(methods.iter().map(|method| format!("{} {path}", method.to_uppercase())));
    }
    routes
}

#[test]
fn no_route_serves_another_tenant_an_expired_link_or_a_deleted_endpoint() {
    let site = Site::running(&format!("callback_secret = '{}'", WebhookKey(1).secret()));
    let table: Vec<_> = ROUTES
        .trim()
        .lines()
        .map(|line| {
            let words: Vec<_> = line.trim().splitn(4, ' ').collect();
            (format!("{} {}", words[0], words[1]), words[2].parse::<u16>().unwrap(), *words.get(3).unwrap_or(&"{}"))
        })
        .collect();
    let listed: BTreeSet<_> = table.iter().map(|(route, ..)| route.split('?').next().unwrap().to_owned()).collect();
    let served = served(&site);
    assert_eq!(Vec::from_iter(listed.symmetric_difference(&served)), [""; 0], "the table must list every route");

    let (endpoint, rivals_own) = (site.add("acme", "/always/500"), site.add("rival", "/rival"));
    let doubt = site.reach("acme", "unresolved").id.to_string();
    let seq = site.call(200, &format!("GET /v1/intents/{doubt}"), Value::Null)["seq"].to_string();
    let [own, rival, expired] =
        [("acme", "1h"), ("rival", "1h"), ("acme", "1s")].map(|(tenant, life)| site.link(tenant, life));
    until("the link to expire", || site.visit(&format!("GET {expired}"), &[]).0 != 200);
    let forged = format!("{}{}", &own[..own.len() - 1], if own.ends_with('0') { '1' } else { '0' });

    let url = site.url("/new");
    let form =
        [("url", &*url), ("enabled", "false"), ("overlap", "0s"), ("since", "1h"), ("answer", "never"), ("seq", &seq)];
    let attempt = |route: &str, body: &str, name: &str, link: &str| {
        let id = if route.contains("/intents/") { &doubt } else { &endpoint.id };
        let request = route.replace("/portal/{route}/{link}", link).replace("{route}", "hooks");
        let request = request.replace("{id}", id).replace("{delivery}", &doubt);
        let (status, reply) = if route.contains("{link}") {
            site.visit(&request, &form)
        } else {
            let body = serde_json::from_str(&body.replace("URL", &url).replace("ENDPOINT", &endpoint.id)).unwrap();
            let (status, reply) = site.call_as(name, &request, &body);
            (status, reply.to_string())
        };
        ["/always/500", &endpoint.secret].into_iter().for_each(|secret| assert_hides(&reply, secret));
        (status, reply)
    };
    let acmes_rows = || {
        ["endpoints", "intents"]
            .map(|table| site.lab.dump(&format!("(select * from sendproof.{table} where tenant = 'acme')")))
    };

    let before = acmes_rows();
    for (route, status, body) in &table {
        let (seen, reply) = attempt(route, body, "rival", &rival);
        assert_eq!(seen, *status, "another tenant: {route}: {reply}");
        if seen == 200 {
            [&endpoint.id, &doubt].into_iter().for_each(|id| assert_hides(&reply, id));
        }
        if route.contains("{delivery}") {
            let (seen, reply) = attempt(&route.replace("{id}", &rivals_own.id), body, "rival", &rival);
            assert_eq!(seen, 404, "under an endpoint of its own: {route}: {reply}");
        }
        // The API takes no link, so it is tried with a token that nobody has.
        let refusal = if route.contains("{link}") { 403 } else { 401 };
        for link in [&expired, &forged] {
            assert_eq!(attempt(route, body, "nobody", link).0, refusal, "an expired or forged link: {route}");
        }
        if route.contains("/v1/routes/") {
            for name in ["viewer", "agent"] {
                assert_eq!(attempt(route, body, name, "").0, 403, "{name}: {route}");
            }
        }
    }
    assert_eq!(acmes_rows(), before);

    site.call(204, &format!("DELETE {}", endpoint.path("")), Value::Null);
    for (route, _, body) in &table {
        let (seen, reply) = attempt(route, body, "acme", &own);
        let is_about_it = route.contains("/endpoints/{id}");
        assert!(if is_about_it { seen == 404 } else { seen < 500 }, "a deleted endpoint: {route}: {seen} {reply}");
        // So that the next route cannot withdraw what this one would have sent.
        site.lab.drain();
    }
    assert_eq!(site.received("/always/500").len(), 1);
}
