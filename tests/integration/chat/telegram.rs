use super::*;

fn refusal(status: u16, description: &str) -> String {
    json!({"ok": false, "error_code": status, "description": description}).to_string()
}

fn telegram(provider_url: &str, settings: &str) -> Lab {
    let lab = Lab::new();
    chat_route(&lab, "chat", "telegram", provider_url, settings);
    lab
}

#[test]
fn plain_text_goes_once_as_it_is_and_with_no_parse_mode() {
    let provider = Provider::new(|_| accepted());
    let lab = telegram(&provider.url, "");
    lab.start("run");
    let markup = r#"*a* <b>b</b> [c](tg://user?id=1) ", "chat_id": 2, "x": ""#;
    let longest = "😀".repeat(4096);
    let intent = lab.wait(&send_to(&lab, "chat", "-1001234567890", markup), "acknowledged");
    lab.wait(&send_to(&lab, "chat", "@news", &longest), "acknowledged");

    assert_eq!(intent.receipt.as_deref(), Some("77"));
    assert_eq!(provider.requests()[0].path, format!("/bot123:{SECRET}/sendMessage"));
    assert_eq!(
        posted(&provider),
        [json!({"chat_id": -1_001_234_567_890_i64, "text": markup}), json!({"chat_id": "@news", "text": longest})]
    );
}

#[test]
fn a_message_that_was_taken_before_a_reset_is_not_sent_again() {
    let provider = Provider::new(|request| if request.nth == 1 { Reply::Reset } else { accepted() });
    let lab = telegram(&provider.url, "");
    lab.start("run");
    lab.wait(&send_to(&lab, "chat", "1", "lost"), "unresolved");
    send_to(&lab, "chat", "2", "later");
    assert_eq!(lab.drain(), [("acknowledged", 1), ("unresolved", 1)]);
    assert_eq!(provider.count(), 2);
}

#[test]
fn a_slow_send_whose_sender_is_killed_arrives_once_however_often_it_is_reissued() {
    let gate = Gate::default();
    let held = gate.clone();
    let provider = Provider::new(move |_| accepted().behind(&held));
    let lab = telegram(&provider.url, "timeout = '8s'");
    let sender = lab.start("run");
    let issue = |times: usize| {
        lab.send_with("chat", "hello", &format!("destination => '{times}', key => '{times}', reopen_failed => true"))
    };
    let first = [3, 5].map(issue);
    provider.wait_for(2);
    sender.kill();

    lab.start("run");
    for (times, sent) in [3, 5].into_iter().zip(&first) {
        (1..times).for_each(|_| assert_eq!(issue(times).result, "already_stored"));
        gate.open();
        lab.wait(sent, "unresolved");
        assert_eq!(issue(times).state, "unresolved");
    }
    assert_eq!(lab.drain(), [("unresolved", 2)]);
    assert_eq!(provider.count(), 2);
}

#[test]
fn a_refused_message_fails_and_can_be_reopened() {
    let provider = Provider::new(|request| match request.nth {
        1 => Reply::status(400).body(refusal(400, "Bad Request: chat not found")),
        _ => accepted(),
    });
    let lab = telegram(&provider.url, "");
    lab.start("run");
    let issue = || lab.send_with("chat", "hello", "destination => '1', key => 'k', reopen_failed => true");
    let sent = issue();
    assert_eq!(lab.wait(&sent, "failed").outcome(), ("failed", "rejected"));
    assert_eq!(provider.count(), 1);

    assert_eq!(issue().result, "reopened");
    lab.wait(&sent, "acknowledged");
    assert_eq!(provider.count(), 2);
}

#[test]
fn a_dead_port_is_retried_until_it_comes_up() {
    let port = Port::reserve();
    let lab = telegram(&format!("http://{}", port.address()), "max_attempts = 10000");
    lab.start("run");
    let sent = send_to(&lab, "chat", "1", "hello");
    watch("a safe retry", PATIENCE, || lab.intent(&sent), |intent| intent.state == "pending" && intent.attempts > 0);

    let provider = Provider::on(port, |_| accepted());
    lab.wait(&sent, "acknowledged");
    assert_eq!(provider.count(), 1);
}

#[test]
fn each_reply_proves_what_the_table_says() {
    let row = |status, description, state, requests| (status, refusal(status, description), state, requests);
    let rows = vec![
        (200, r#"{"ok": true}"#.into(), "acknowledged", 1),
        row(429, "Too Many Requests", "acknowledged", 2),
        row(401, "Unauthorized: invalid token specified", "acknowledged", 2),
        row(400, "Bad Request: chat not found", "failed", 1),
        row(403, "Forbidden: bot was blocked by the user", "failed", 1),
        row(404, "Not Found", "failed", 1),
        row(400, "Logged out", "unresolved", 1),
        row(500, "Internal Server Error: restart", "unresolved", 1),
        row(502, "Bad Gateway", "unresolved", 1),
        row(409, "Conflict", "unresolved", 1),
        row(200, "No", "unresolved", 1),
        (200, "<html>".into(), "unresolved", 1),
        (400, "<html>".into(), "unresolved", 1),
        (429, r#"{"ok": true}"#.into(), "unresolved", 1),
    ];
    check_evidence("telegram", "", rows);
}

#[test]
fn the_routes_statuses_override_the_table() {
    let rows = [(500, "failed", 1), (503, "acknowledged", 2), (409, "acknowledged", 1), (502, "unresolved", 1)];
    let rows = rows.map(|(status, state, requests)| (status, refusal(status, "No"), state, requests));
    check_evidence("telegram", "statuses = { rejected = [500], retry = [503], acknowledged = [409] }", rows.into());
}

#[test]
fn a_revoked_token_leaves_only_the_send_in_flight_in_doubt() {
    let provider = Provider::new(|request| match request.path.as_str() {
        "/bot1:new/sendMessage" => accepted(),
        _ => Reply::status(401).body(refusal(401, "Unauthorized")),
    });
    let lab = telegram(&provider.url, "max_attempts = 10000");
    lab.write("token", "1:old\n");
    lab.set_toml("routes.chat.token", "{ file = 'token' }");
    lab.start("run");
    lab.wait(&send_to(&lab, "chat", "1", "in flight"), "unresolved");
    send_to(&lab, "chat", "2", "afterwards");
    provider.wait_for(3);

    lab.write("token", "1:new\n");
    assert_eq!(lab.drain(), [("acknowledged", 1), ("unresolved", 1)]);
}

#[test]
fn a_flood_wait_in_the_body_is_kept() {
    check_two_second_wait("telegram", || answer(429, json!({"ok": false, "parameters": {"retry_after": 2}})));
}

#[test]
fn json_passes_the_apis_fields_on_and_a_doubled_key_once() {
    let provider = Provider::new(|_| accepted());
    let lab = telegram(&provider.url, "payload_format = 'json'");
    lab.start("run");
    let payload = r#"{"reply_parameters": {"chat_id": 2}, "text": "<b>a</b>", "parse_mode": "HTML",
                      "message_thread_id": 9, "reply_parameters": {"message_id": 5}}"#;
    lab.wait(&send_to(&lab, "chat", "1", payload), "acknowledged");
    let mut expected = fields(payload.as_bytes());
    expected["chat_id"] = 1.into();
    assert_eq!(posted(&provider), [expected]);
    assert_eq!(provider.bodies()[0].matches("chat_id").count(), 1);
}

#[test]
fn a_message_that_cannot_be_valid_or_names_another_recipient_fails_with_no_request() {
    let overlong = json!({"text": "é".repeat(4097)}).to_string();
    let cases = [
        ("", r#"{"text": "a"}"#, "destination"),
        ("007", r#"{"text": "a"}"#, "destination"),
        ("@elsewhere,@b", r#"{"text": "a"}"#, "destination"),
        ("1", r#"{"text": "a", "chat_id": "@elsewhere"}"#, "destination"),
        ("1", r#"{"chat\u005fid": "@elsewhere", "text": "a", "chat_id": 1}"#, "destination"),
        ("1", r#"{"text": "a", "business_connection_id": "elsewhere"}"#, "destination"),
        ("1", r#"{"text": "a", "direct_messages_topic_id": 2}"#, "destination"),
        ("1", r#"{"text": "a", "ephemeral_message_parameters": {}}"#, "destination"),
        ("1", r#"{"text": "a", "reply_parameters": {"chat_id": "@elsewhere"}}"#, "destination"),
        ("1", r#"{"text": "a", "reply_parameters": "{\"chat_id\": 2}"}"#, "not an object"),
        ("1", r#"{"text": "a", "method": "elsewhere"}"#, "none of"),
        ("1", r#"{"text": ["a", "b"]}"#, "not a string"),
        ("1", r#"{"text": " "}"#, "no text"),
        ("1", r#"{"text": "a"} {"text": "b"}"#, "JSON object"),
        ("1", &overlong, "4096"),
    ];
    check_invalid("telegram", "payload_format = 'json'", &cases);
}
