//! Our signatures and the Standard Webhooks reference library's, each checked by the other side.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use reqwest::Method;
use serde_json::json;

use crate::support::*;

const HEADERS: [&str; 3] = ["webhook-id", "webhook-timestamp", "webhook-signature"];
/// Spacing, a line end and letters that a second encoding would change.
const PAYLOAD: &str = "{ \"note\":  \"Grüße ✓\",\r\n  \"id\": \"__ID__\" }\n";

/// Evaluates one call on the library's `Webhook`, which sees `body` and `arguments`.
fn library(lab: &Lab, secret: &str, call: &str, body: &[u8], arguments: &[&str]) -> Result<String, String> {
    let program = format!(
        "import sys, json, datetime, standardwebhooks; secret, *arguments = sys.argv[1:]; \
         body = open('body', 'rb').read(); print(standardwebhooks.Webhook(secret).{call}, end='')"
    );
    fs::write(lab.path("body"), body).unwrap();
    let mut python = tool("python3", &lab.path(""));
    outcome(python.env("PYTHONUTF8", "1").args(["-c", &program, secret]).args(arguments).output().unwrap())
}

fn verifies(lab: &Lab, secret: &str, request: &Request) -> bool {
    let headers: serde_json::Map<_, _> =
        HEADERS.iter().map(|&name| (name.into(), request.header(name).into())).collect();
    let call = "verify(body, json.loads(arguments[0]))";
    let verdict = library(lab, secret, call, &request.body, &[&json!(headers).to_string()]);
    verdict.inspect_err(|complaint| assert_mentions(complaint, "No matching signature")).is_ok()
}

/// The values for `HEADERS`.
fn signed(lab: &Lab, secret: &str, body: &str, seconds_ago: i64) -> [String; 3] {
    let at = (SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64 - seconds_ago).to_string();
    let call =
        "sign('msg_1', datetime.datetime.fromtimestamp(int(arguments[0]), datetime.timezone.utc), body.decode())";
    let signature = library(lab, secret, call, body.as_bytes(), &[&at]).unwrap();
    ["msg_1".into(), at, signature]
}

#[test]
#[ignore = "run with ./dev interop"]
fn the_library_verifies_every_attempt_over_the_bytes_that_were_sent() {
    let lab = Lab::new();
    let receiver = Provider::new(|request| Reply::status(if request.nth == 1 { 429 } else { 200 }));
    lab.route(
        "hooks",
        &receiver.url,
        &format!("signing_secrets = ['{}']\nid_placeholder = '__ID__'", WebhookKey(1).secret()),
    );
    lab.start("run");
    let sent = lab.send("hooks", PAYLOAD);
    lab.wait(&sent, "acknowledged");

    assert_eq!(receiver.count(), 2);
    for mut request in receiver.requests() {
        assert_eq!(request.header("webhook-id"), sent.id.to_string());
        assert!(verifies(&lab, &WebhookKey(1).secret(), &request));
        assert!(!verifies(&lab, &WebhookKey(2).secret(), &request));
        request.body.pop();
        assert!(!verifies(&lab, &WebhookKey(1).secret(), &request));
    }
}

#[test]
#[ignore = "run with ./dev interop"]
fn both_secrets_verify_during_a_rotation_and_a_replaced_one_stops() {
    let (lab, receiver) = (Lab::new(), Provider::accepting());
    lab.write("first", &WebhookKey(1).secret());
    lab.write("second", &WebhookKey(2).secret());
    lab.route("hooks", &receiver.url, "signing_secrets = [{ file = 'first' }, { file = 'second' }]");
    lab.start("run");
    let verifying_secrets = || {
        let sent = lab.send("hooks", PAYLOAD);
        lab.wait(&sent, "acknowledged");
        [1, 2, 3].map(|byte| verifies(&lab, &WebhookKey(byte).secret(), &receiver.requests_for(&sent)[0]))
    };
    assert_eq!(verifying_secrets(), [true, true, false]);

    lab.write("first", &WebhookKey(3).secret());
    let rotated = watch("the new secret", PATIENCE, verifying_secrets, |seen| *seen != [true, true, false]);
    assert_eq!(rotated, [false, true, true]);
}

#[test]
#[ignore = "run with ./dev interop"]
fn callbacks_that_the_library_signs_settle_doubt() {
    let lab = Lab::new();
    let receiver = Provider::new(|request| if request.nth == 1 { Reply::Reset } else { Reply::ok() });
    lab.route("hooks", &receiver.url, &format!("callback_secret = '{}'", WebhookKey(1).secret()));
    let api = Api::of(&lab);
    lab.start("run");
    let (taken, dropped) = (lab.send("hooks", "taken"), lab.send("hooks", "dropped"));
    lab.reach([("unresolved", 2)]);
    let post = |values: [String; 3], body: &str| {
        let request = api.request(Method::POST, "/v1/evidence/hooks").body(body.to_owned());
        answer(HEADERS.into_iter().zip(values).fold(request, |request, (name, value)| request.header(name, value))).0
    };

    let confirmation = json!({ "id": taken.id, "status": "confirmed", "receipt": "reçu-1" }).to_string();
    for (byte, seconds_ago) in [(2, 0), (1, 600), (1, -600)] {
        assert_eq!(post(signed(&lab, &WebhookKey(byte).secret(), &confirmation, seconds_ago), &confirmation), 401);
    }
    assert_eq!(post(signed(&lab, &WebhookKey(1).secret(), "{}", 0), &confirmation), 401);
    assert_eq!(lab.states(), [("unresolved", 2)]);

    let refusal = json!({ "id": dropped.id, "status": "not_accepted", "attempt": 1 }).to_string();
    for body in [&confirmation, &refusal, &confirmation, &refusal] {
        assert_eq!(post(signed(&lab, &WebhookKey(1).secret(), body, 0), body), 200);
    }
    lab.reach([("confirmed", 1), ("acknowledged", 1)]);
    assert_eq!(lab.intent(&taken).receipt.as_deref(), Some("reçu-1"));
    assert_eq!(receiver.bodies(), ["dropped", "dropped", "taken"]);
}
