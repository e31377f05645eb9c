//! An approval covers one intent, to one destination, until it expires.

use crate::support::*;

fn lab_for(provider: &Provider) -> Lab {
    let lab = Lab::new();
    lab.route("chat", &provider.url, "allow = [{ approval = true }]\nconcurrency = 4");
    lab
}

fn approve(database: &Database, arguments: &str) {
    database.execute(&format!("select sendproof.approve({arguments})"));
}

#[test]
fn it_must_fit_the_route_destination_and_payload_and_be_unexpired() {
    let provider = Provider::accepting();
    let lab = lab_for(&provider);
    lab.start("run");
    for (name, terms, reason) in [
        ("route", "'mail', 'room', now() + '1h'", "approval_required"),
        ("room", "'chat', 'room-2', now() + '1h'", "approval_required"),
        ("nowhere", "'chat', null, now() + '1h'", "approval_required"),
        ("payload", "'chat', 'room', now() + '1h', 'other words'", "approval_required"),
        ("old", "'chat', 'room', now()", "approval_expired"),
        ("exact", r"'chat', 'room', now() + '1h', '\x6578616374'::bytea", "accepted"),
    ] {
        approve(&lab, &format!("'{name}', {terms}"));
        let sent = lab.send_with("chat", name, &format!("destination => 'room', approval => '{name}'"));
        lab.drain();
        assert_eq!(lab.intent(&sent).outcome().1, reason, "{name}");
    }
    approve(&lab, "'old', 'chat', 'room', now() + '1h'");
    lab.reach([("acknowledged", 2), ("held", 4)]);
    assert_eq!(provider.bodies(), ["exact", "old"]);
    for (terms, code) in [("'old', 'chat', 'vault', now()", "SP001"), ("'new', 'chat', 'room', 'infinity'", "22023")] {
        assert_eq!(lab.try_query(&format!("select sendproof.approve({terms})"), &[]).unwrap_err().code, code);
    }
}

#[test]
fn racing_workers_use_each_approval_once_whenever_it_is_given() {
    let provider = Provider::accepting();
    let lab = lab_for(&provider);
    let _fleet = [lab.start("run"), lab.start("worker"), lab.start("worker")];
    for n in 0..25 {
        lab.execute(&format!(
            "insert into sendproof.outbox (route, payload, approval) select 'chat', '{n}', 'a{n}' from generate_series(1, 12)"
        ));
        approve(&lab, &format!("'a{n}', 'chat', null, now() + '1h'"));
    }
    lab.reach([("acknowledged", 25), ("held", 275)]);
    let mut bodies = provider.bodies();
    bodies.dedup();
    assert_eq!((bodies.len(), provider.count()), (25, 25));
}

#[test]
fn a_retry_is_checked_again_and_an_approver_can_let_it_go_on() {
    let gate = Gate::default();
    let held = gate.clone();
    let provider = Provider::new(move |request| Reply::status(if request.nth == 1 { 429 } else { 200 }).behind(&held));
    let lab = lab_for(&provider);
    approve(&lab, "'a', 'chat', null, now() + '1h'");
    lab.start("run");
    let sent = lab.send_with("chat", "x", "approval => 'a'");
    provider.wait_for(1);
    approve(&lab, "'a', 'chat', null, now()");
    gate.open();
    assert_eq!(lab.wait(&sent, "held").outcome(), ("held", "approval_expired"));

    let approved = lab.cli_as(&lab.user("approver"), "approve --route chat --for 1h --expect 1");
    assert_eq!(approved.status, Some(0), "{approved:?}");
    assert_eq!(lab.wait(&sent, "acknowledged").attempts, 2);
    assert_mentions(&lab.cli(&format!("evidence {}", sent.id)), &format!("{}_approver", lab.name));
    lab.cli("audit verify");
}

#[test]
fn an_approvers_open_transaction_stalls_nobody_else() {
    let provider = Provider::accepting();
    let (lab, terms) = (lab_for(&provider), "'chat', null, now() + '1h'");
    approve(&lab, &format!("'busy', {terms}"));
    approve(&lab, &format!("'free', {terms}"));
    let approver = lab.connect();
    approver.execute("begin");
    approve(&approver, &format!("'busy', {terms}"));
    let waiting = lab.send_with("chat", "busy", "approval => 'busy'");
    let free = lab.send_with("chat", "free", "approval => 'free'");
    lab.start("run");
    lab.wait(&free, "acknowledged");
    assert_eq!(provider.bodies(), ["free"]);
    approver.execute("commit");
    lab.wait(&waiting, "acknowledged");
}
