//! The database is the host's, and other software has its way with it.

use crate::support::*;

fn delivers(lab: &Lab) {
    let provider = Provider::accepting();
    lab.route("orders", &provider.url, "");
    let process = lab.start("run");
    lab.wait(&lab.send_with("orders", "x", "ordering_key => 'k'"), "acknowledged");
    provider.assert_each_once(1);
    process.kill();
}

#[test]
fn a_publication_for_all_tables_stops_nothing() {
    let lab = Lab::new();
    lab.execute("create publication changes for all tables");
    delivers(&lab);
    for table in lab.tables() {
        lab.execute(&format!("delete from {table} where false"));
    }
}

#[test]
fn migrate_mends_a_schema_that_was_loaded_without_its_rows() {
    let (original, lab) = (Lab::new(), Lab::unmigrated());
    let dump = original.path("schema.sql").display().to_string();
    postgres_tool("pg_dump", &original.database_url, &["--schema-only", "--no-acl", "--no-owner", "--file", &dump]);
    postgres_tool("psql", &lab.database_url, &["--set=ON_ERROR_STOP=1", "--file", &dump]);
    assert_mentions(&lab.cli_fails(1, "status"), "sendproof migrate");
    lab.cli("migrate");
    delivers(&lab);
}

#[test]
fn a_test_suite_may_truncate_every_table() {
    let lab = Lab::new();
    lab.send("orders", "from an earlier test");
    let truncate = format!("truncate {} restart identity cascade", lab.tables().join(", "));
    lab.execute(&truncate);
    assert_eq!(lab.send("orders", "x").result, "stored");

    lab.execute("truncate sendproof.installation");
    let error = lab.try_send("'orders', 'private words'").unwrap_err();
    assert_eq!(error.code, "55000");
    assert_mentions(&error.message, "sendproof migrate");
    assert_hides(&format!("{error:?}"), "private words");

    lab.execute(&truncate);
    assert_eq!(lab.cli_as(&lab.database_url, "migrate").status, Some(0));
    delivers(&lab);
}

#[test]
fn a_server_that_will_not_tell_its_timeline_serves_and_doctor_says_so() {
    let lab = Lab::unmigrated();
    // Aurora refuses this function.
    lab.execute(
        "alter function pg_catalog.pg_current_wal_lsn rename to replaced;
         create function pg_catalog.pg_current_wal_lsn() returns pg_lsn language plpgsql
         as $$ begin raise feature_not_supported; end $$",
    );
    lab.cli("migrate");
    delivers(&lab);
    assert_mentions(&lab.try_cli("doctor").stdout, "does not tell its timeline");
}

#[test]
fn rules_from_a_later_release_stop_no_process() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.execute(
        r#"insert into sendproof.routes (name, rules) values ('later',
           '{"allow": [{"operation": "refund"}], "backoff": {"jitter": 1}, "require": ["tenant"], "novel": 1}')"#,
    );
    lab.route("orders", &provider.url, "");
    lab.start("run");
    let expired = lab.send_with("orders", "x", "not_before => '2999-01-01', expires_at => now()");
    lab.wait(&expired, "cancelled");
    lab.cli(&format!("explain {}", expired.id));
}

#[test]
fn whatever_stops_dispatch_shows_in_doctor_and_the_metrics() {
    let (lab, provider) = (Lab::new(), Provider::accepting());
    lab.execute(
        "create function public.refuse() returns trigger language plpgsql as $$ begin raise 'a stray trigger'; end $$",
    );
    lab.route("orders", &provider.url, "");
    let sent = lab.send("orders", "x");
    let tables: Vec<_> =
        lab.tables().into_iter().filter(|table| !table.ends_with("processes") && !table.ends_with("routes")).collect();
    for table in &tables {
        lab.execute(&format!(
            "create trigger stray before insert or update on {table} for each row execute function public.refuse()"
        ));
    }
    let process = lab.start("run");
    let report =
        watch("doctor", PATIENCE, || lab.try_cli("doctor"), |report| report.stdout.contains("a stray trigger"));
    assert_eq!(report.status, Some(1));
    assert!(process.metric("sendproof_errors_total", &[("task", "dispatch")]) > Some(0.0));

    // Dropping the triggers would lock every table at once, and could deadlock with the process.
    lab.execute(
        "create or replace function public.refuse() returns trigger language plpgsql as $$ begin return new; end $$",
    );
    lab.wait(&sent, "acknowledged");
    until("doctor to pass", || lab.try_cli("doctor").status == Some(0));
}

#[test]
fn another_installations_tickets_are_logged_and_counted() {
    let (ours, theirs, provider) = (Lab::new(), Lab::new(), Provider::accepting());
    theirs.set("broker.prefix", &ours.name);
    for lab in [&ours, &theirs] {
        lab.route("orders", &provider.url, "");
    }
    let worker = ours.start("worker");
    theirs.start("relay");
    theirs.send("orders", "x");
    until("the count", || worker.metric("sendproof_foreign_tickets_total", &[("route", "orders")]) > Some(0.0));
    until("the log line", || worker.log().contains("two broker prefixes"));
    assert_eq!(provider.count(), 0);
}
