//! `migrate` is safe to run at any time, from anywhere.

use std::collections::HashSet;
use std::thread;

use crate::support::*;

#[test]
fn ten_migrations_race_on_an_empty_database_and_all_succeed() {
    let (lab, provider) = (Lab::unmigrated(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| lab.cli("migrate"));
        }
    });
    let sent = lab.send("orders", "x");
    lab.cli("migrate");
    lab.start("run");
    lab.wait(&sent, "acknowledged");
}

#[test]
fn neither_a_start_nor_a_needless_migration_waits_for_an_open_transaction() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    // This lock lets reads and writes by, and stops DDL.
    let host = lab.connect();
    host.execute(&format!("begin; lock {} in row exclusive mode", lab.tables().join(", ")));

    lab.cli("migrate");
    lab.start("run");
    lab.wait(&lab.send("orders", "x"), "acknowledged");
}

#[test]
fn a_blocked_migration_yields_and_tries_again() {
    let lab = Lab::unmigrated();
    let rival = lab.connect();
    rival.execute("begin; create schema sendproof");
    let migration = lab.spawn("migrate");

    let waiting = "select xact_start::text from pg_stat_activity
                   where datname = current_database() and wait_event_type = 'Lock' and xact_start is not null";
    let mut tries = HashSet::new();
    until("a second try", || {
        tries.extend(lab.column::<String>(waiting, &[]));
        tries.len() >= 2
    });
    rival.execute("rollback");
    assert!(migration.wait_for_exit().success());
    assert_eq!(lab.send("orders", "x").result, "stored");
}

#[test]
fn running_processes_carry_on_when_columns_are_added() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.route("orders", &provider.url, "");
    lab.start("relay");
    lab.start("worker");
    lab.send_with("orders", "before", "key => 'before'");
    let tables = lab.tables();
    for table in &tables {
        lab.send_many("orders", 50);
        lab.execute(&format!("alter table {table} add column from_the_next_release text"));
    }
    lab.send_with("orders", "after", "key => 'after'");

    let intents = 50 * tables.len() + 2;
    assert_eq!(lab.drain(), [("acknowledged", intents)]);
    provider.assert_each_once(intents);
}

#[test]
fn a_database_without_the_schema_gets_the_advice_to_migrate() {
    let lab = Lab::unmigrated();
    assert_mentions(&lab.cli_fails(1, "status"), "sendproof migrate");
    lab.route("orders", &format!("http://{}", Port::reserve().address()), "");
    let process = lab.spawn("run");
    until("the advice", || process.log().contains("sendproof migrate"));
}
