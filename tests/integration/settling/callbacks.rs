use serde_json::json;

use super::KEY;
use crate::support::*;

fn listening(provider: &Provider) -> (Lab, Api) {
    let lab = Lab::new();
    lab.route("sms", &provider.url, &format!("callback_secret = '{}'", KEY.secret()));
    lab.route("mail", &provider.url, &format!("callback_secret = '{}'", WebhookKey(8).secret()));
    let api = Api::of(&lab);
    for role in ["relay", "worker", "api"] {
        lab.start(role);
    }
    (lab, api)
}

#[test]
fn only_a_fresh_signature_of_the_intents_own_route_is_heard() {
    let provider = Provider::new(|_| Reply::Reset);
    let (lab, api) = listening(&provider);
    let sent = lab.send("sms", "x");
    lab.wait(&sent, "unresolved");
    let body = json!({ "id": sent.id, "status": "confirmed" });
    for (route, key, age, body, status) in [
        ("sms", WebhookKey(8), 0, &body, 401),
        ("sms", KEY, 400, &body, 401),
        ("sms", KEY, -400, &body, 401),
        ("other", KEY, 0, &body, 401),
        ("mail", WebhookKey(8), 0, &body, 404),
        ("sms", KEY, 0, &json!({ "id": sent.id, "status": "abandoned" }), 400),
        ("sms", KEY, 0, &json!({ "id": sent.id, "status": "confirmed", "receipt": "\0" }), 400),
        ("sms", KEY, 0, &json!({ "id": sent.id, "status": "confirmed", "pad": " ".repeat(66_000) }), 413),
    ] {
        assert_eq!(api.call_back(route, key, age, body).0, status, "{route} {age} {status}");
    }
    assert_eq!(lab.intent(&sent).state, "unresolved");
    let results = ["confirmed", "confirmed", "acknowledged", "undelivered", "undelivered"]
        .map(|status| api.call_back("sms", KEY, 200, &json!({ "id": sent.id, "status": status })).1["result"].clone());
    assert_eq!(results, ["recorded", "unchanged", "unchanged", "contradiction", "unchanged"]);
    assert_eq!((&*lab.intent(&sent).state, provider.count()), ("confirmed", 1));
}

#[test]
fn an_early_one_is_kept_and_its_double_does_not_speak_for_the_next_attempt() {
    let gate = Gate::default();
    let held = gate.clone();
    let provider = Provider::new(move |_| Reply::Reset.behind(&held));
    let (lab, api) = listening(&provider);
    let (accepted, refused) = (lab.send("sms", "a"), lab.send("sms", "b"));
    provider.wait_for(2);
    let say =
        |sent: &Sent, status| api.call_back("sms", KEY, 0, &json!({ "id": sent.id, "attempt": 1, "status": status })).1;
    assert_eq!(say(&accepted, "confirmed")["state"], "confirmed");
    assert_eq!(say(&refused, "not_accepted")["state"], "attempted");
    gate.open();
    assert_eq!(lab.wait(&refused, "unresolved").attempts, 2);
    assert_eq!(say(&refused, "not_accepted")["result"], "refused");
    assert_eq!((lab.drain().of("confirmed"), provider.count()), (1, 3));
    lab.cli("audit verify");
}

#[test]
fn requests_are_signed_with_every_secret_over_the_bytes_sent() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    let secrets = format!("['{}', '{}']", KEY.secret(), WebhookKey(8).secret());
    lab.route("hooks", &provider.url, &format!("signing_secrets = {secrets}\nid_placeholder = 'ID'"));
    lab.start("run");
    let sent = lab.try_send(r#"'hooks', '\xff4944'::bytea, headers => '{"Webhook-Id": "forged"}'"#).unwrap();
    lab.wait(&sent, "acknowledged");
    let [request] = provider.requests().try_into().unwrap();
    let signatures =
        [KEY, WebhookKey(8)].map(|key| key.sign(&request.id(), &request.header("webhook-timestamp"), &request.body));
    assert_eq!(
        (request.header("webhook-id"), request.header("webhook-signature")),
        (request.id(), signatures.join(" "))
    );

    lab.route("hooks", &provider.url, "signing_secrets = ['hunter2']");
    assert_mentions(&lab.cli_fails(2, "config check"), "signing_secrets: expected `whsec_`");
}
