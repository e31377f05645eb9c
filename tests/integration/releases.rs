//! A database that an earlier release left behind opens under this one.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::*;

const ROUTE: &str = "allow = [{ destination = 'vault', approval = true }, {}]\ntimeout = '10s'";
const VIEWS: [&str; 2] = ["intents", "transitions"];

/// Each intent's key and payload are the state that it was left in.
fn keys_in_their_state(lab: &Lab) -> i64 {
    lab.value("select count(distinct key) from sendproof.intents where key = state", &[])
}

fn restore(dump: &Path) -> Lab {
    let lab = Lab::unmigrated();
    lab.connect().execute(&read(dump));
    // A dump only gets older.
    lab.set_toml("retention", "{ payloads = '100y', records = '100y' }");
    lab.cli("migrate");
    lab.set("database.url", lab.user("service"));
    lab
}

fn assert_views_are_as_they_were(lab: &Lab, dump: &Path) {
    let before: Value = serde_json::from_str(&read(dump.with_extension("json"))).unwrap();
    lab.execute("set timezone = 'UTC'");
    for view in VIEWS {
        // A view may have gained columns.
        let lost = format!(
            "select old from jsonb_array_elements($1) old
             where not exists (select from sendproof.{view} new where to_jsonb(new) @> old)"
        );
        assert_eq!(lab.column::<Value>(&lost, &[&before[view]]), [Value::Null; 0], "{view}");
        assert_eq!(lab.dump(&format!("sendproof.{view}")).lines().count(), before[view].as_array().unwrap().len());
    }
}

#[test]
fn every_released_database_migrates_keeps_its_records_and_delivers() {
    let mut dumps = files_under("tests/releases");
    dumps.retain(|path| path.extension().is_some_and(|extension| extension == "sql"));
    assert!(!dumps.is_empty());
    for dump in dumps {
        let (lab, provider) = (restore(&dump), Provider::accepting());
        // An intent reads `queued` only until its ticket expires, and the dump's did long ago.
        lab.execute("update sendproof.tickets set expires_at = expires_at + interval '100 years'");
        assert_views_are_as_they_were(&lab, &dump);
        assert_eq!(keys_in_their_state(&lab), 11);
        lab.execute("update sendproof.tickets set expires_at = expires_at - interval '100 years'");
        lab.cli("audit verify");
        assert_eq!(lab.send_with("orders", "confirmed", "key => 'confirmed'").result, "already_stored");

        lab.route("orders", &provider.url, ROUTE);
        lab.start("run");
        assert_eq!(lab.drain().of("unresolved"), 2, "the one that was, and the attempt that lost its worker");
        assert_eq!(provider.bodies(), ["pending", "queued"]);
        assert_eq!(keys_in_their_state(&lab), 8);
        lab.cli("approve --key held --for 1h --expect 1");
        lab.cli("retry --key failed --expect 1");
        lab.drain();
        provider.wait_for(4);
        assert_eq!(provider.bodies(), ["failed", "held", "pending", "queued"]);
        lab.cli("audit verify");
    }
}

fn leave_an_intent_in_every_state(lab: &Lab) {
    let provider = Provider::new(|request| match request.text().as_str() {
        "failed" => Reply::status(400),
        "unresolved" | "abandoned" => Reply::status(500).body("out of order"),
        "attempted" => Reply::Silence,
        _ => Reply::ok().body(r#"{"id": "receipt-1"}"#),
    });
    lab.route("orders", &provider.url, ROUTE);
    let send = |state: &str| lab.send_with("orders", state, &format!("key => '{state}'"));
    assert!(lab.cancel(&send("cancelled")));
    let (relay, worker) = (lab.start("relay"), lab.start("worker"));
    lab.wait(&lab.send_with("orders", "held", "key => 'held', destination => 'vault'"), "held");
    for state in ["acknowledged", "confirmed", "undelivered", "failed", "unresolved", "abandoned"] {
        send(state);
    }
    lab.drain();
    for state in ["confirmed", "undelivered", "abandoned"] {
        let id: uuid::Uuid = lab.value("select id from sendproof.intents where key = $1", &[&state]);
        lab.cli(&format!("resolve {id} --as {state} --evidence 'in the export'"));
    }
    lab.wait(&send("attempted"), "attempted");
    worker.kill();
    lab.wait(&send("queued"), "queued");
    relay.kill();
    send("pending");
    assert_eq!(keys_in_their_state(lab), 11);
}

#[test]
#[ignore = "./dev dump-release runs it"]
fn dump_this_release() {
    assert_eq!(gethostname::gethostname(), "release-host", "the dump would name this machine; use ./dev dump-release");
    let lab = Lab::unmigrated();
    lab.cli("migrate");
    leave_an_intent_in_every_state(&lab);
    lab.cli("restored --lossless");

    let file = lab.write("dump.sql", "");
    postgres_tool("pg_dump", &lab.database_url, &["--no-owner", "--inserts", "--file", &file]);
    let dump = read(file);
    // The first is for psql alone, and PostgreSQL 15 and 16 lack the second.
    let is_portable = |line: &&str| !line.starts_with('\\') && !line.starts_with("SET transaction_timeout");
    let statements =
        dump.split("\n\n").filter(|block| !block.trim_start().starts_with("--\n") && !block.starts_with("-- Dumped"));
    let lines: Vec<_> = statements.flat_map(str::lines).filter(is_portable).filter(|line| !line.is_empty()).collect();
    let path = in_repository(concat!("tests/releases/", env!("CARGO_PKG_VERSION"), ".sql"));
    fs::write(&path, format!("-- Written by ./dev dump-release.\n{}\n", lines.join("\n"))).unwrap();

    lab.execute("set timezone = 'UTC'");
    let views =
        VIEWS.map(|view| format!("\"{view}\": [\n{}\n]", lab.dump(&format!("sendproof.{view}")).replace('\n', ",\n")));
    fs::write(path.with_extension("json"), format!("{{{}}}\n", views.join(",\n"))).unwrap();
}

#[test]
fn a_right_that_was_granted_by_hand_outlasts_the_migration() {
    let lab = Lab::unmigrated();
    lab.connect().execute(&read(in_repository("tests/releases/0.1.0.sql")));
    lab.execute("grant execute on function sendproof.send to pg_monitor");
    lab.cli("migrate");
    let granted = "select proname::text from pg_proc
                   where pronamespace = 'sendproof'::regnamespace and proname !~ '^_'
                     and has_function_privilege('pg_monitor', oid, 'execute')";
    assert_eq!(lab.column::<String>(granted, &[]), ["send"]);
}

#[test]
fn a_host_in_the_middle_of_a_send_does_not_wait_for_the_migration() {
    let lab = Lab::unmigrated();
    lab.connect().execute(&read(in_repository("tests/releases/0.1.0.sql")));
    let host = lab.connect();
    host.execute("begin; set local lock_timeout = '50ms'; lock sendproof.outbox in row exclusive mode");
    let migration = lab.spawn("migrate");
    let is_waiting = "select exists (select from pg_locks where relation = 'sendproof.outbox'::regclass and not granted
                                     and database = (select oid from pg_database where datname = current_database()))";
    until("the migration to wait for the host", || lab.value(is_waiting, &[]));

    assert_eq!(host.send("orders", "x").result, "stored");
    host.execute("commit");
    assert!(migration.wait_for_exit().success());
}

#[test]
fn the_feed_has_what_happened_to_an_old_record_after_the_migration() {
    let (lab, provider) = (restore(&in_repository("tests/releases/0.1.0.sql")), Provider::accepting());
    lab.execute("select sendproof.resolve(id, 'confirmed', 'seen') from sendproof.intents where key = 'unresolved'");
    lab.route("orders", &provider.url, ROUTE);
    lab.start("run");
    let changes = || lab.column::<String>("select key || ' ' || state from sendproof.changes() order by 1", &[]);
    let seen = watch("four changes", PATIENCE, changes, |seen| seen.len() >= 4);
    assert_eq!(seen, ["attempted unresolved", "pending acknowledged", "queued acknowledged", "unresolved confirmed"]);
}
