//! Secrets stay secret, and can be rotated.

use super::*;

#[test]
fn no_secret_is_in_a_table_a_log_or_a_listing_even_if_the_receiver_echoes_it() {
    let echo = |request: &Request| Reply::status(500).body(format!("echo {}", request.header("authorization")));
    let site = Site::with(Provider::new(echo), "");
    let process = site.lab.start("run");
    let endpoint =
        site.add_with("acme", "/url-words", json!({ "headers": { "Authorization": "Bearer header-words" } }));
    site.reach("acme", "unresolved");
    assert_eq!(site.receiver.requests()[0].header("authorization"), "Bearer header-words");
    let link = site.link("acme", "1h");
    let (status, page) = site.visit(&format!("GET {link}/endpoints/{}", endpoint.id), &[]);
    assert_eq!(status, 200);
    assert_hides(&page, "header-words");

    let tables: String = site.lab.tables().iter().map(|table| site.lab.dump(table)).collect();
    assert_mentions(&tables, "echo ");
    let told = process.log() + &process.get("/metrics").1;
    let listed = site.call(200, &format!("GET {ENDPOINTS}"), Value::Null).to_string();
    for secret in [&endpoint.secret["whsec_".len()..], "header-words", &key(1), link.rsplit('/').next().unwrap()] {
        [&tables, &told, &listed].into_iter().for_each(|text| assert_hides(text, secret));
    }
    assert_hides(&told, "url-words");
    for label in [endpoint.id.as_str(), "acme"] {
        assert_hides(&process.get("/metrics").1, label);
    }
}

#[test]
fn the_old_secret_signs_beside_the_new_until_the_overlap_ends() {
    let site = Site::running("");
    let endpoint = site.add("acme", "/");
    let rotate = |body| text(&site.call(200, &format!("POST {}", endpoint.path("/rotate")), body)["secret"]).to_owned();
    let next = || site.receiver.requests_for(&site.reach("acme", "acknowledged")).remove(0);

    let second = rotate(json!({}));
    assert_signed(&next(), &[&second, &endpoint.secret]);
    let third = rotate(json!({ "overlap": "0s" }));
    assert_signed(&next(), &[&third]);
    let fourth = rotate(json!({ "overlap": "1s" }));
    assert_signed(
        &watch("the overlap to end", PATIENCE, next, |request| !request.header("webhook-signature").contains(' ')),
        &[&fourth],
    );
    assert_eq!(site.call(200, &format!("GET {}", endpoint.path("/secret")), Value::Null)["secret"], fourth);
}

#[test]
fn intents_wait_for_a_missing_key_and_reseal_lets_the_old_key_go() {
    let site = Site::new("");
    let use_keys = |bytes: &[u8]| {
        site.lab
            .set_toml("routes.hooks.secrets_key", &json!(Vec::from_iter(bytes.iter().copied().map(key))).to_string())
    };
    let process = site.lab.start("api");
    let endpoint = site.add("acme", "/");
    process.kill();

    use_keys(&[2]);
    let process = site.lab.start("run");
    let waiting = site.publish("acme");
    let unreadable = || process.metric("sendproof_endpoints_unreadable_total", &[("route", "hooks")]);
    watch("the count of unreadable endpoints", PATIENCE, unreadable, |count| *count >= Some(1.0));
    site.add("other", "/other");
    site.reach("other", "acknowledged");
    assert_eq!((site.lab.intent(&waiting).attempts, site.received("/").len()), (0, 0));
    assert_mentions(&site.lab.try_cli("doctor").stdout, "1 are encrypted under a key that secrets_key does not list");
    assert_mentions(&site.lab.cli_fails(1, "endpoints reseal hooks"), "secrets_key does not list");

    use_keys(&[2, 1]);
    assert_eq!(site.lab.cli_json("endpoints reseal hooks"), json!({ "resealed": 1, "unreadable": 0 }));
    // The process has only the new key.
    site.lab.wait(&waiting, "acknowledged");
    assert_signed(&site.received("/")[0], &[&endpoint.secret]);
    process.wait_for_metric("sendproof_endpoints", &[("route", "hooks"), ("health", "healthy")], 2.0);
}
