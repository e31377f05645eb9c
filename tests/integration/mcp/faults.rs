//! What a model is told when the database or the API does not answer.

use super::{Client, TOKEN, meaning};
use crate::support::*;

#[test]
fn a_commit_whose_reply_is_lost_is_not_known_and_its_key_finds_it() {
    let lab = Lab::new();
    let database = Proxy::to(&lab.user("host"));
    lab.set("database.url", &database.url);
    let client = Client::start(&lab, "--route chat");
    database.lose_reply_to("commit\0");
    let answer = client.send("hello", Some("k"));
    assert_eq!(answer["error"], "not_known");
    assert_mentions(meaning(&answer), "same key is safe");
    lab.reach([("pending", 1)]);
    assert_eq!(client.send("hello", Some("k"))["result"], "already_stored");
}

#[test]
fn a_request_goes_once_to_the_given_url_and_only_the_apis_refusal_is_proof() {
    let (lab, elsewhere) = (Lab::unmigrated(), Provider::accepting());
    let location = elsewhere.url.clone();
    let api = Provider::new(move |request| {
        let problem = |status| Reply::status(status).header("content-type", "application/problem+json");
        match serde_json::from_slice::<serde_json::Value>(&request.body).unwrap()["payload"].as_str().unwrap() {
            "reset" => Reply::Reset,
            "moved" => Reply::status(307).header("location", &location),
            "garbled" => Reply::status(201).body("<html>"),
            "proxy" => Reply::status(409).body("<html>"),
            "down" => problem(503).body(r#"{"detail": "no database"}"#),
            _ => problem(403).body(r#"{"detail": "limited to other routes"}"#),
        }
    });
    lab.set_env("SENDPROOF_API_TOKEN", TOKEN);
    ["HTTP_PROXY", "http_proxy", "ALL_PROXY"].iter().for_each(|name| lab.set_env(name, &elsewhere.url));
    let client = Client::start(&lab, &format!("--route chat --api http://{}/outbox/", api.address()));
    for content in ["reset", "moved", "garbled", "proxy", "down"] {
        let answer = client.send(content, None);
        assert_eq!(answer["error"], "not_known", "{content}");
        assert_mentions(meaning(&answer), "Do not send it again");
    }
    let refused = client.send("forbidden", None);
    assert_eq!(refused["error"], "not_stored");
    assert_mentions(&refused.to_string(), "limited to other routes");
    assert_eq!((api.count(), elsewhere.count()), (6, 0));
    let first = &api.requests()[0];
    assert_eq!((first.path.as_str(), first.header("authorization")), ("/outbox/v1/intents", format!("Bearer {TOKEN}")));
}

#[test]
fn the_api_needs_its_token_from_the_environment_and_a_closed_port_stores_nothing() {
    let (lab, closed) = (Lab::unmigrated(), Port::reserve());
    let flags = format!("--route chat --api http://{}", closed.address());
    assert_mentions(&lab.cli_fails(2, &format!("mcp {flags}")), "SENDPROOF_API_TOKEN");
    lab.set_env("SENDPROOF_API_TOKEN", TOKEN);
    assert_hides(&lab.cli_fails(2, &format!("mcp {}", flags.replace("//", "//me:hunter2@"))), "hunter2");
    let client = Client::start(&lab, &flags);
    assert_eq!(client.send("hello", None)["error"], "not_stored");
    assert_eq!(client.status(uuid::Uuid::new_v4())["error"], "not_known");
}
