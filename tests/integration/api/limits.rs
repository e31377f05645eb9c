//! Requests that are malformed, large or slow.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread::{scope, sleep};
use std::time::Duration;

use super::*;

const MIB: usize = 1024 * 1024;

/// Sends these bytes and no more, and gives the reply's status, or nothing if the server only hangs up.
fn status_after(site: &Site, parts: &[&[u8]]) -> String {
    let stream = TcpStream::connect(site.api.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    scope(|scope| {
        scope.spawn(|| parts.iter().try_for_each(|part| (&stream).write_all(part)));
        let mut line = String::new();
        (&stream).take(12).read_to_string(&mut line).unwrap();
        line.replace("HTTP/1.1 ", "")
    })
}

fn head(token: &str, path: &str, framing: &str) -> Vec<u8> {
    format!("POST {path} HTTP/1.1\r\nhost: test\r\nauthorization: Bearer {}\r\n{framing}\r\n\r\n", secret(token)).into()
}

/// An API that has been started again after this change to its configuration.
fn site_with(change: impl FnOnce(&Site)) -> Site {
    let site = Site::start("api");
    site.process.kill();
    change(&site);
    Site { process: site.lab.start("api"), ..site }
}

#[test]
fn bad_input_is_refused_by_name_and_counted_under_fixed_labels() {
    let site = Site::start("api");
    let nested = |levels| format!(r#""payload": {}"\"[{{"{}"#, "[".repeat(levels), "]".repeat(levels));
    let text = |piece: &str, times| format!(r#""payload": "{}""#, piece.repeat(times));
    let intent = |fields: &str| format!(r#"{{"route": "chat", {fields}}}"#);
    let headers: serde_json::Map<_, _> = (0..101).map(|n| (n.to_string(), json!(""))).collect();
    for (fields, status, word) in [
        (r#""payload": null"#, 400, "payload"),
        (r#""payload": "\ud800""#, 400, "payload"),
        (r#""payload": 1, "payload": 2"#, 400, "duplicate"),
        (r#""payload": 1, "payload_base64": "AA==""#, 400, "not both"),
        (r#""payload_base64": "*""#, 400, "payload_base64"),
        (r#""payload": 1, "key": "\u0000""#, 400, "0x00"),
        (r#""payload": 1, "headers": {"a": 1}"#, 400, "headers"),
        (r#""payload": 1, "expires_at": "-9999-01-01T00:00:00Z""#, 400, "range"),
        (r#""payload": "#, 400, "column"),
        (&format!(r#""payload": 1, "headers": {}"#, json!(headers)), 400, "100"),
        (&nested(128), 400, "128 levels"),
        (&nested(MIB), 400, "128 levels"),
        (&text("x", MIB + 1), 400, "1 MiB"),
        (&text("x", 8 * MIB), 413, "limit"),
    ] {
        assert_refused(site.post("host", "/v1/intents", intent(fields)), status, word);
    }
    assert_refused(site.post("host", "/v1/intents", "[]"), 400, "object");
    assert_eq!(site.lab.states(), []);
    site.send("host", intent(&nested(127)));
    site.send("host", intent(&text(r"\u0001", MIB)));

    assert_refused(site.get("host", "/v1/intents/seven"), 400, "seven");
    assert_refused(site.post("host", "/v1/evidence/%FF", ""), 400, "UTF-8");
    assert_refused(site.get("host", "/v1/seven"), 404, "path");
    assert_refused(site.call(None, "SEVEN".parse().unwrap(), "/v1/intents", ""), 405, "method");
    for (method, endpoint, status) in
        [("GET", "/v1/intents/{id}", "400"), ("GET", "other", "404"), ("other", "/v1/intents", "405")]
    {
        let labels = [("method", method), ("endpoint", endpoint), ("status", status)];
        assert_eq!(site.process.metric("sendproof_api_requests_total", &labels), Some(1.0), "{labels:?}");
    }
    assert_hides(&site.process.get("/metrics").1.to_lowercase(), "seven");
}

#[test]
fn the_token_the_role_and_the_length_are_judged_before_the_body_comes() {
    let site = site_with(|site| site.lab.webhooks_route("hooks"));
    for (_, pattern) in site.endpoints().into_iter().filter(|(method, _)| method == Method::POST) {
        let path = pattern.replace("{id}", NO_SUCH_ID).replace("{route}", "hooks");
        for (token, length, status) in [("stranger", 9, "401"), ("viewer", 9, "403"), ("operator", 8 * MIB + 1, "413")]
        {
            assert_eq!(
                status_after(&site, &[&head(token, &path, &format!("content-length: {length}"))]),
                status,
                "{path}"
            );
        }
    }
    let chunked = head("host", "/v1/intents", "transfer-encoding: chunked");
    assert_eq!(status_after(&site, &[&chunked, b"900000\r\n", &vec![b' '; 9 * MIB]]), "413");
    assert_eq!(status_after(&site, &[&chunked, b"1c\r\n{\"route\":\"chat\",\"payload\":1}\r\n0\r\n\r\n"]), "201");
    assert_eq!(status_after(&site, &[&head("host", "/v1/intents", &format!("x: {}", "y".repeat(70_000)))]), "431");
}

#[test]
fn slow_and_large_requests_are_dropped_in_bounded_memory_while_others_are_served() {
    let site = Site::start("api");
    let before = site.process.peak_mib();
    let (large, unfinished) =
        (head("host", "/v1/intents", &format!("content-length: {}", 8 * MIB)), vec![b' '; 8 * MIB - 1]);
    scope(|scope| {
        let half_a_head = scope.spawn(|| status_after(&site, &[b"GET /v1/intents HTTP/1.1\r\n"]));
        let senders: Vec<_> = (0..50).map(|_| scope.spawn(|| status_after(&site, &[&large, &unfinished]))).collect();
        until("the large bodies to be read", || site.process.peak_mib() > before + 24);
        site.send("host", body_for("intents"));
        let statuses: std::collections::BTreeSet<_> =
            senders.into_iter().map(|sender| sender.join().unwrap()).collect();
        assert_eq!(Vec::from_iter(statuses), ["408", "503"]);
        assert_eq!(half_a_head.join().unwrap(), "");
    });
    let grown = site.process.peak_mib() - before;
    assert!(grown < 130, "400 MiB of bodies took {grown} MiB");
    site.send("host", json!({ "route": "chat", "payload": "x".repeat(MIB) }));
}

/// Opens a chunked body of `first` bytes.
fn trickler(site: &Site, token: &str, path: &str, first: usize) -> TcpStream {
    let mut stream = TcpStream::connect(site.api.url.trim_start_matches("http://")).unwrap();
    stream.write_all(&head(token, path, "transfer-encoding: chunked")).unwrap();
    stream.write_all(format!("{first:x}\r\n{}\r\n", " ".repeat(first)).as_bytes()).unwrap();
    stream.set_nonblocking(true).unwrap();
    stream
}

/// Adds a byte to each body now and then, until all are answered, and gives the statuses.
fn trickle(mut streams: Vec<TcpStream>) -> Vec<String> {
    let (mut statuses, mut line) = (Vec::new(), [0; 12]);
    until("the tricklers to be dropped", || {
        streams.retain(|mut stream| match stream.read(&mut line) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => stream.write_all(b"1\r\n \r\n").is_ok(),
            read => {
                statuses.push(String::from_utf8_lossy(&line[..read.unwrap()]).replace("HTTP/1.1 ", ""));
                false
            }
        });
        streams.is_empty()
    });
    statuses
}

#[test]
fn senders_that_trickle_chunks_are_dropped_and_keep_nobody_out() {
    let form = "{ signature = 'standard_webhooks', id = '/id', rules = [{ when = {}, status = 'confirmed' }] }";
    let settings = format!("callback_secret = '{}'\ncallback = {form}", WebhookKey(1).secret());
    let site = site_with(|site| site.lab.route("events", &site.provider.url, &settings));
    let before = site.process.peak_mib();
    // More than there are places for slow bodies. One in four has sent enough to be given room.
    let callers = [("bob", "/v1/intents"), ("nobody", "/v1/evidence/events"), ("nobody", "/v1/evidence/chat")];
    let streams = (0..360).map(|number| {
        let (token, path) = callers[number % 3];
        trickler(&site, token, path, if number % 4 == 0 && !path.ends_with("chat") { 70_000 } else { 1 })
    });
    let streams = streams.collect();
    scope(|scope| {
        let tricklers = scope.spawn(|| trickle(streams));
        let large = json!({ "route": "chat", "payload": "x".repeat(MIB) }).to_string();
        site.send("bob", body_for("intents"));
        site.send("bob", &large);
        let event = json!({ "id": NO_SUCH_ID, "padding": "x".repeat(MIB) });
        assert_eq!(site.api.callback("events", WebhookKey(1), 0, &event).send().unwrap().status(), 200);

        // A slow link that keeps the pace, while the tricklers have every place.
        let mut stream = TcpStream::connect(site.api.url.trim_start_matches("http://")).unwrap();
        stream.write_all(&head("host", "/v1/intents", &format!("content-length: {}", large.len()))).unwrap();
        for part in large.as_bytes().chunks(MIB / 8) {
            stream.write_all(part).unwrap();
            sleep(Duration::from_millis(200));
        }
        let mut line = [0; 12];
        stream.read_exact(&mut line).unwrap();
        assert_eq!(String::from_utf8_lossy(&line), "HTTP/1.1 201");
        assert_eq!(tricklers.join().unwrap(), ["408"; 360]);
    });
    let grown = site.process.peak_mib() - before;
    assert!(grown < 80, "360 tricklers took {grown} MiB");
}
