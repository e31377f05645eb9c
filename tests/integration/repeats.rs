//! Of intents with one content, one goes.

use crate::support::*;

fn watching(provider: &Provider, then: &str) -> Lab {
    let lab = Lab::new();
    lab.route("chat", &provider.url, &format!("concurrency = 8\nrepeats = {{ within = '5m', then = '{then}' }}"));
    lab
}

#[test]
fn racing_workers_send_each_content_once() {
    for (then, state) in [("hold", "held"), ("suppress", "cancelled")] {
        let provider = Provider::accepting();
        let lab = watching(&provider, then);
        let _fleet = [lab.start("run"), lab.start("run"), lab.start("worker")];
        lab.execute(
            "insert into sendproof.outbox (route, payload) select 'chat', n % 30 from generate_series(1, 300) n",
        );
        lab.reach([("acknowledged", 30), (state, 270)]);
        let mut bodies = provider.bodies();
        bodies.dedup();
        assert_eq!((bodies.len(), provider.count()), (30, 30));
    }
}

#[test]
fn the_others_wait_and_the_next_goes_if_the_first_is_refused() {
    for (then, meanwhile, at_last) in [("hold", "held", "held"), ("suppress", "pending", "cancelled")] {
        let is_first = std::sync::atomic::AtomicBool::new(true);
        let provider = Provider::new(move |_| {
            Reply::status(if is_first.swap(false, std::sync::atomic::Ordering::SeqCst) { 500 } else { 200 })
        });
        let lab = watching(&provider, then);
        lab.start("run");
        let first = lab.send_with("chat", "hello", "max_attempts => 1");
        lab.wait(&first, "unresolved");
        let second = lab.send("chat", "hello");
        lab.send("chat", "hello");
        lab.wait(&lab.send_with("chat", "hello", "destination => 'another'"), "acknowledged");
        lab.reach([("unresolved", 1), (meanwhile, 2), ("acknowledged", 1)]);
        assert_eq!(lab.cli_json(&format!("explain {}", second.id))["stopped_at"], "idempotency_record");
        assert_mentions(&lab.cli(&format!("evidence {}", second.id)), &first.id.to_string());

        lab.cli(&format!("resolve {} --as not-accepted --evidence absent", first.id));
        lab.reach([("failed", 1), (at_last, 1), ("acknowledged", 2)]);
        lab.cli(&format!("retry {}", first.id));
        lab.reach([(at_last, 2), ("acknowledged", 2)]);
        assert_eq!(provider.count(), 3);
        lab.cli("audit verify");
    }
}

#[test]
fn one_that_commits_late_is_still_a_repeat_and_a_release_waives_it() {
    let provider = Provider::accepting();
    let lab = watching(&provider, "hold");
    lab.start("run");
    let slow_host = lab.connect();
    slow_host.execute("begin");
    let early = slow_host.send("chat", "hello");
    lab.wait(&lab.send("chat", "hello"), "acknowledged");
    slow_host.execute("commit");
    assert_eq!(lab.wait(&early, "held").outcome(), ("held", "repeat"));
    lab.cli(&format!("release {}", early.id));
    lab.wait(&early, "acknowledged");
    provider.assert_each_once(2);
}

#[test]
fn outside_the_window_it_is_a_new_message() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("chat", &provider.url, "repeats = { within = '1ms', then = 'suppress' }");
    lab.start("run");
    lab.wait(&lab.send("chat", "hello"), "acknowledged");
    lab.wait(&lab.send("chat", "hello"), "acknowledged");
    provider.assert_each_once(2);
}
