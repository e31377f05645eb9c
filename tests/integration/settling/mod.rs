//! Doubt is settled without a person: by lookups, callbacks and replays.

mod callbacks;
mod events;
mod lookups;
mod replays;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};

use serde_json::json;

use crate::support::*;

const KEY: WebhookKey = WebhookKey(7);
const INTENTS: usize = 1000;

type Accepted = Arc<Mutex<HashMap<String, usize>>>;

/// Loses the reply to every first request, having accepted the even ones. It answers lookups truthfully.
fn lossy(deduplicates: bool, on_loss: impl Fn(String, bool) + Send + Sync + 'static) -> (Provider, Accepted) {
    let accepted = Accepted::default();
    let record = Arc::clone(&accepted);
    let provider = Provider::new(move |request| {
        let mut record = record.lock().unwrap();
        if request.method == "GET" {
            let status = if record.contains_key(&request.path[1..]) { "acknowledged" } else { "not_accepted" };
            return Reply::ok().body(json!({ "status": status }).to_string());
        }
        let accepts = request.nth > 1 || request.text().parse::<u32>().unwrap() % 2 == 0;
        if accepts {
            let count = record.entry(request.id()).or_default();
            *count = if deduplicates { 1 } else { *count + 1 };
        }
        if request.nth > 1 {
            return Reply::ok();
        }
        on_loss(request.id(), accepts);
        Reply::Reset
    });
    (provider, accepted)
}

fn all_settle(lab: &Lab, provider: &Provider, accepted: &Accepted, requests: usize) {
    lab.send_many("orders", INTENTS as i32);
    lab.reach([("acknowledged", INTENTS)]);
    let accepted = accepted.lock().unwrap();
    assert_eq!((accepted.len(), accepted.values().max()), (INTENTS, Some(&1)));
    assert_eq!(provider.requests().iter().filter(|request| request.method == "POST").count(), requests);
    lab.cli("audit verify");
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_thousand_lost_replies_are_settled_by_lookups() {
    let (lab, (provider, accepted)) = (Lab::new(), lossy(false, |_, _| ()));
    let lookup =
        format!("url = '{}/{{id}}', settle = '1s', every = '5s', rate = '2000/s', confirm = false", provider.url);
    lab.route("orders", &provider.url, &format!("timeout = '4s'\nlookup = {{ {lookup} }}"));
    let _fleet = [lab.start("run"), lab.start("worker")];
    all_settle(&lab, &provider, &accepted, INTENTS * 3 / 2);
}

#[test]
#[ignore = "slow: run ./dev test-slow"]
fn a_thousand_lost_replies_are_settled_by_callbacks() {
    let (lab, (losses, lost)) = (Lab::new(), mpsc::channel());
    let (provider, accepted) = lossy(false, move |id, accepts| losses.send((id, accepts)).unwrap());
    lab.route("orders", &provider.url, &format!("callback_secret = '{}'", KEY.secret()));
    let api = Api::of(&lab);
    lab.start("run");
    let lost = Arc::new(Mutex::new(lost));
    let callers = [(); 8].map(|()| {
        let (api, lost) = (api.clone(), Arc::clone(&lost));
        std::thread::spawn(move || {
            for n in 0..INTENTS / 8 {
                let (id, accepts) = lost.lock().unwrap().recv().unwrap();
                let status = if accepts { "acknowledged" } else { "not_accepted" };
                let body = json!({ "id": id, "attempt": 1, "status": status });
                for _ in 0..1 + usize::from(n % 5 == 0) {
                    assert_eq!(api.call_back("orders", KEY, 0, &body).0, 200);
                }
            }
        })
    });
    all_settle(&lab, &provider, &accepted, INTENTS * 3 / 2);
    callers.into_iter().for_each(|caller| caller.join().unwrap());
}

#[test]
fn a_thousand_lost_replies_are_settled_by_replays() {
    let (lab, (provider, accepted)) = (Lab::new(), lossy(true, |_, _| ()));
    lab.route("orders", &provider.url, "replay_within = '1h'");
    let _fleet = [lab.start("run"), lab.start("worker")];
    all_settle(&lab, &provider, &accepted, INTENTS * 2);
}
