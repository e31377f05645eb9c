//! A real process dies at each fail point in the source, and the provider's record judges what follows.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::*;

const KEY: WebhookKey = WebhookKey(7);
const CONCURRENCY: usize = 4;
const BATCH: usize = 3 * CONCURRENCY;

/// Who dies, where, and how many intents that may leave in doubt.
const DELIVERY: [(&str, &str, RangeInclusive<usize>); 12] = [
    ("run", "after_claim", 1..=CONCURRENCY),
    ("run", "before_request", 1..=CONCURRENCY),
    ("run", "after_request", 1..=CONCURRENCY),
    ("run", "before_result", 1..=CONCURRENCY),
    ("run", "before_claim", 0..=0),
    ("run", "after_result", 0..=CONCURRENCY),
    ("run", "before_ack", 0..=CONCURRENCY),
    ("run", "after_ack", 0..=CONCURRENCY),
    ("relay", "before_dispatch", 0..=0),
    ("relay", "after_dispatch", 0..=0),
    ("relay", "before_publish", 0..=0),
    ("relay", "after_publish", 0..=0),
];

struct Trial {
    lab: Lab,
    provider: Provider,
    /// How often the provider accepted each id.
    accepted: Arc<Mutex<HashMap<String, i32>>>,
    enqueued: usize,
    reached: BTreeSet<String>,
}

#[test]
fn no_crash_loses_or_doubles_an_intent() {
    let mut trial = Trial::new();
    trial.crash_while_migrating();
    for (role, point, doubt) in DELIVERY {
        trial.crash_while_delivering(role, point, doubt);
    }
    trial.crash_while_sweeping();
    trial.crash_while_answering_others();
    trial.crash_while_looking_up();

    trial.lab.start("run");
    trial.lab.reach([("acknowledged", trial.enqueued)]);
    trial.check("the end");
    trial.lab.cli("audit verify");
    assert_eq!(trial.reached, points_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")));
}

impl Trial {
    /// The provider accepts every request, and answers lookups truthfully.
    fn new() -> Self {
        let accepted = Arc::<Mutex<HashMap<_, _>>>::default();
        let record = Arc::clone(&accepted);
        let provider = Provider::new(move |request| {
            let mut record = record.lock().unwrap();
            if request.method == "POST" {
                *record.entry(request.id()).or_default() += 1;
                return Reply::ok();
            }
            let status = if record.contains_key(&request.path[1..]) { "acknowledged" } else { "not_accepted" };
            Reply::ok().body(json!({ "status": status }).to_string())
        });
        let trial = Self { lab: Lab::unmigrated(), provider, accepted, enqueued: 0, reached: BTreeSet::new() };
        trial.lab.set("broker.republish_after", "1s");
        trial.configure("");
        trial
    }

    fn configure(&self, more: &str) {
        let usual = format!("timeout = '5s'\nconcurrency = {CONCURRENCY}\ncallback_secret = '{}'", KEY.secret());
        self.lab.route("orders", &self.provider.url, &format!("{usual}\n{more}"));
    }

    fn enqueue(&mut self) {
        self.lab.send_many("orders", BATCH as i32);
        self.enqueued += BATCH;
    }

    fn crash(&mut self, words: &str, point: &str) {
        self.crash_on(words, point, |_| ());
    }

    fn crash_on(&mut self, words: &str, point: &str, provoke: impl FnOnce(&Process)) {
        self.lab.set_env("SENDPROOF_FAIL_POINT", point);
        let process = self.lab.spawn(words);
        self.lab.set_env("SENDPROOF_FAIL_POINT", "");
        provoke(&process);
        until(&format!("a death at {point}"), || !process.is_running());
        assert_mentions(&process.log(), &format!("died at the fail point {point}"));
        self.reached.insert(point.into());
    }

    /// What must hold at every moment.
    fn check(&self, when: &str) {
        let accepted = self.accepted.lock().unwrap().clone();
        let rows = self.lab.try_query("select id::text, state, attempts from sendproof.intents", &[]).unwrap();
        assert_eq!(rows.len(), self.enqueued, "{when}");
        for row in rows {
            let (id, state, attempts): (&str, &str, i32) = (row.get(0), row.get(1), row.get(2));
            let requests = accepted.get(id).copied().unwrap_or(0);
            assert!(requests <= 1, "{when}: {id} was sent twice");
            assert!(requests <= attempts, "{when}: {id} was sent with no attempt on record");
            let is_true = match state {
                "acknowledged" => self.accepted.lock().unwrap().contains_key(id),
                "attempted" | "unresolved" => true,
                "pending" | "queued" => requests == 0,
                _ => false,
            };
            assert!(is_true, "{when}: {id} is {state} after {requests} requests");
        }
    }

    fn in_doubt(&self) -> usize {
        let states = self.lab.states();
        states.of("attempted") + states.of("unresolved")
    }

    /// A sound process works until no intent is in these states.
    fn recover_from(&self, states: &[&str]) {
        let process = self.lab.start("run");
        watch("recovery", PATIENCE, || self.lab.states(), |seen| states.iter().all(|state| seen.of(state) == 0));
        process.terminate();
        assert!(process.wait_for_exit().success());
    }

    fn crash_while_migrating(&mut self) {
        for (point, commits) in [("before_migration", false), ("after_migration", true)] {
            self.crash("migrate", point);
            assert_eq!(self.lab.value::<bool>("select to_regnamespace('sendproof') is not null", &[]), commits);
        }
        self.lab.set("database.url", self.lab.user("service"));
    }

    fn crash_while_delivering(&mut self, role: &str, point: &str, doubt: RangeInclusive<usize>) {
        let before = self.in_doubt();
        self.enqueue();
        self.crash(role, point);
        self.check(point);
        self.recover_from(&["pending", "queued"]);
        self.check(point);
        let left = self.in_doubt() - before;
        assert!(doubt.contains(&left), "{point} left {left} in doubt");
    }

    fn crash_while_sweeping(&mut self) {
        self.enqueue();
        self.crash("run", "after_request");
        for (point, commits) in [("before_lapse", false), ("after_lapse", true)] {
            let before = self.lab.states().of("unresolved");
            self.crash("relay", point);
            assert_eq!(self.lab.states().of("unresolved") > before, commits, "{point}");
        }
        self.recover_from(&["pending", "queued", "attempted"]);
        self.check("the sweep");
    }

    /// A host, an operator and a provider each hear no answer, and ask again.
    fn crash_while_answering_others(&mut self) {
        let mut doubted =
            self.lab.column::<String>("select id::text from sendproof.intents where state = 'unresolved'", &[]);
        doubted.retain(|id| self.accepted.lock().unwrap().contains_key(id));
        let (api, send) = (Api::of(&self.lab), "send orders x --key once");
        for (point, state) in [("before_commit", "unresolved"), ("after_commit", "acknowledged")] {
            self.crash(send, point);
            self.enqueued += usize::from(point == "after_commit");
            self.crash(&format!("resolve {} --as acknowledged --evidence seen", doubted[0]), point);
            self.crash_on("api", point, |process| {
                process.wait_until_ready();
                let body = json!({ "id": doubted[1], "status": "acknowledged" });
                assert!(api.callback("orders", KEY, 0, &body).send().is_err(), "it answered before its commit");
            });
            let sql = "select state from sendproof.intents where id::text = any($1)";
            assert_eq!(self.lab.column::<String>(sql, &[&&doubted[..2]]), [state; 2], "{point}");
            self.check(point);
        }
        assert_eq!(self.lab.cli_json(send)["result"], "already_stored");
        self.recover_from(&["pending", "queued"]);
    }

    fn crash_while_looking_up(&mut self) {
        let url = &self.provider.url;
        self.configure(&format!("lookup = {{ url = '{url}/{{id}}', settle = '1s', every = '1s', confirm = false }}"));
        for point in ["before_question", "after_question", "before_answer", "after_answer"] {
            self.crash("worker", point);
            self.check(point);
        }
    }
}

fn points_in(path: &Path) -> BTreeSet<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| points_in(&entry.unwrap().path())).collect();
    }
    let source = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    source.split("fail_point!(").skip(1).map(|call| call.split('"').nth(1).unwrap().to_owned()).collect()
}
