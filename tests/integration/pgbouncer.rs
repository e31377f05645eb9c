//! Behind PgBouncer in transaction mode, where each transaction may get another server connection.

use crate::support::*;

/// Migrates, delivers under policy and flow control, acts and audits. Returns how each keyed intent ended.
fn work_a_day(lab: &Lab) -> Vec<String> {
    let provider = Provider::new(|request| match (request.text().as_str(), request.nth) {
        ("busy", 1) => Reply::status(429),
        ("refused", 1) => Reply::status(400),
        ("lost", 1) => Reply::Reset,
        _ => Reply::ok(),
    });
    let settings = "allow = [{ destination = 'vault', approval = true }, {}]
                    repeats = { within = '5m', then = 'suppress' }
                    rate = '200/s'
                    breaker = true
                    max_unresolved = 5";
    lab.route("orders", &provider.url, settings);
    lab.route("bulk", &provider.url, "");
    let fleet = ["run", "relay", "worker"].map(|role| lab.start(role));

    lab.cli("route pause orders");
    for key in ["busy", "refused", "lost", "withdrawn"] {
        lab.cli(&format!("send orders {key} --key {key}"));
    }
    lab.cli("send orders guarded --key guarded --destination vault");
    let turns: Vec<_> = (0..10).map(|turn| format!("turn {turn}")).collect();
    for turn in &turns {
        lab.send_with("orders", turn, "ordering_key => 'one'");
    }
    lab.send_many("bulk", 300);
    lab.cli("cancel --key withdrawn --expect 1");
    lab.cli("route resume orders");
    lab.reach([("acknowledged", 311), ("failed", 1), ("unresolved", 1), ("held", 1), ("cancelled", 1)]);

    lab.cli("send orders busy --key repeated");
    lab.cli("approve --key guarded --for 1h --expect 1");
    lab.cli("retry --key refused --expect 1");
    lab.cli("resolve --key lost --expect 1 --as confirmed --evidence 'in the export'");
    lab.reach([("acknowledged", 313), ("confirmed", 1), ("cancelled", 2)]);
    lab.cli("audit verify");
    lab.cli("status");

    let bodies = provider.requests().into_iter().map(|request| request.text());
    assert_eq!(bodies.filter(|body| body.starts_with("turn")).collect::<Vec<_>>(), turns);
    assert_eq!(provider.count(), 314 + 2, "one request each, and one more for each of the two refusals");
    fleet.iter().for_each(|process| assert_hides(&process.log(), "prepared statement"));
    let ends =
        "select concat_ws(' ', key, state, reason, attempts) from sendproof.intents where key is not null order by 1";
    lab.column(ends, &[])
}

#[test]
fn two_server_connections_give_the_same_results_as_direct_ones() {
    let pooled = Lab::pooled();
    let results = work_a_day(&pooled);
    let connections = "select count(*) from pg_stat_activity where datname = current_database() and usename <> user";
    assert!((1..=2).contains(&pooled.value::<i64>(connections, &[])));
    drop(pooled);
    assert_eq!(results, work_a_day(&Lab::new()));
}
