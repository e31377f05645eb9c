//! Each role can do what it is for, and no more.

use crate::support::*;

const ROLES: [&str; 5] = ["host", "viewer", "witness", "approver", "operator"];

#[test]
fn every_role_meets_every_statement_and_command() {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::Reset));
    lab.route("orders", &provider.url, "");
    lab.start("run");
    let everyone = "host viewer witness approver operator";
    for role in ROLES {
        let (doubtful, later) =
            (lab.send("orders", "x"), || lab.send_with("orders", "x", "not_before => '2999-01-01'").id);
        lab.wait(&doubtful, "unresolved");
        let another_doubt = || {
            let sent = lab.send("orders", "x");
            lab.wait(&sent, "unresolved");
            sent.id
        };
        let (url, id) = (lab.user(role), doubtful.id);
        let user = Database::connect(&url);
        for (statement, allowed) in [
            ("select from sendproof.intents, sendproof.transitions".into(), everyone),
            ("select sendproof.send('orders', 'x', key => sendproof.derive_key('s', 'a', now(), 'x'))".into(), "host operator"),
            ("insert into sendproof.outbox (route, payload) values ('r', 'x') on conflict (scope, key) do nothing returning id".into(), "host operator"),
            (format!("select sendproof.cancel('{}')", later()), "host approver operator"),
            (format!("select sendproof.approve('{role}', 'orders', 'room', now())"), "approver operator"),
            ("select payload, headers from sendproof.outbox".into(), "approver operator"),
            ("select from sendproof.excerpts".into(), "approver operator"),
            (format!("select sendproof.resolve('{id}', 'acknowledged', 'seen')"), "witness operator"),
            (format!("select sendproof.resolve('{}', 'abandoned', 'seen')", another_doubt()), "operator"),
            (format!("select sendproof.retry('{id}')"), "operator"),
            (format!("select sendproof.release('{id}')"), "operator"),
            (format!("select sendproof.replay('{}')", later()), "operator"),
            ("select sendproof.probe('orders'), sendproof.pause('orders', false)".into(), "operator"),
            ("select sendproof.restored(lossless => true)".into(), "operator"),
            ("insert into sendproof.outbox (route, payload, prepared) values ('r', 'x', null)".into(), ""),
            ("select salt from sendproof.installation".into(), ""),
            ("update sendproof.outbox set destination = 'mine'".into(), ""),
            ("update sendproof.open_intents set state = 'pending'".into(), ""),
            ("update sendproof.closed_intents set state = 'failed'".into(), ""),
            ("delete from sendproof.history".into(), ""),
            ("select sendproof._remove_old_records('0', 1)".into(), ""),
            ("create table sendproof.mine ()".into(), ""),
        ] {
            let outcome = user.try_query(&statement, &[]);
            let expected = if allowed.contains(role) { None } else { Some("42501") };
            assert_eq!(outcome.as_ref().err().map(|error| &*error.code), expected, "{role}: {statement}: {outcome:?}");
        }
        for (words, allowed) in [
            ("status".into(), everyone),
            ("list --state unresolved".into(), everyone),
            (format!("evidence {id}"), everyone),
            (format!("show {id} --payload"), "approver operator"),
            (format!("cancel {}", later()), "host approver operator"),
            (format!("approve {} --for 1h", later()), "approver operator"),
            (format!("resolve {id} --as confirmed --evidence seen"), "witness operator"),
            ("route probe orders".into(), "operator"),
            ("route resume orders".into(), "operator"),
            (format!("grant operator {}", url.username()), ""),
        ] {
            let output = lab.cli_as(&url, &words);
            assert_eq!(output.status, Some(i32::from(!allowed.contains(role))), "{role}: {words}: {output:?}");
            let is_denied = ["permission denied", "only the owner"].iter().any(|words| output.stderr.contains(words));
            assert_eq!(is_denied, !allowed.contains(role), "{role}: {words}: {output:?}");
        }
    }
    for (source, count) in [("operator", 3), ("witness", 2)] {
        let owners: Vec<String> = lab.column("select owner from sendproof.transitions where source = $1", &[&source]);
        assert!(owners.len() == count && owners.iter().all(|owner| owner.ends_with(source)), "{owners:?}");
    }
}

#[test]
fn no_role_but_service_can_write_a_table_or_call_an_internal_writer() {
    let lab = Lab::new();
    let tables = "select relname::text from pg_class where relnamespace = 'sendproof'::regnamespace and relkind in ('r', 'v')
                  and (has_any_column_privilege($1, oid, 'insert, update') or has_table_privilege($1, oid, 'delete, truncate'))
                  and relname <> 'outbox'";
    let readers = "select proname::text from pg_proc where pronamespace = 'sendproof'::regnamespace and prosecdef
                   and proname like '\\_%' and has_function_privilege($1, oid, 'execute') order by 1";
    for role in ROLES {
        let user = lab.user(role);
        assert_eq!(lab.column::<String>(tables, &[&user.username()]), [""; 0], "{role}");
        assert_eq!(
            lab.column::<String>(readers, &[&user.username()]),
            ["_begin", "_facts", "_feed_end", "_policy_facts", "_start"],
            "{role}"
        );
    }
}

#[test]
fn a_hosts_declaration_names_the_host_and_makes_another_target() {
    let lab = Lab::new();
    lab.webhooks_route("hooks");
    lab.cli("endpoints add hooks --tenant a --url https://never-dialled.invalid/");
    let (user, target) = (lab.user("host"), || lab.value::<i64>("select target from sendproof.endpoints", &[]));
    let declare = r#"select sendproof.put_endpoint(to_jsonb(e) || '{"deduplicates_ms": 60000, "declared_by": "another"}')
                     from sendproof.endpoints e"#;
    let undeclared = target();
    Database::connect(&user).execute(declare);
    let declared = target();
    assert_ne!(declared, undeclared);

    Database::connect(&lab.user("operator")).execute(declare);
    assert_eq!(lab.value::<String>("select declared_by from sendproof.endpoints", &[]), user.username());
    assert_eq!(target(), declared);
}

#[test]
fn an_operator_can_do_every_action_through_the_public_functions() {
    let lab = Lab::new();
    let provider =
        Provider::new(|request| Reply::status(if request.nth == 1 { request.text().parse().unwrap() } else { 200 }));
    lab.route("orders", &provider.url, "repeats = { within = '1h' }");
    lab.start("run");
    ["400", "500", "200", "200"].iter().for_each(|status| drop(lab.send("orders", status)));
    lab.reach([("failed", 1), ("unresolved", 1), ("acknowledged", 1), ("held", 1)]);
    let operator = lab.user("operator");
    for words in ["retry", "release", "replay --accept-duplicate-risk"] {
        let output = lab.cli_as(&operator, &format!("{words} --route orders --expect 1"));
        assert_eq!(output.status, Some(0), "{output:?}");
    }
    lab.reach([("acknowledged", 4)]);
    lab.cli("route pause orders");
    let forgotten = lab.send("orders", "201");
    assert_eq!(lab.cli_as(&operator, "restored").status, Some(0));
    assert_eq!(lab.wait(&forgotten, "unresolved").outcome(), ("unresolved", "database_restored"));
    lab.cli("audit verify");
}

#[test]
fn privileged_functions_pin_their_search_path() {
    let unpinned: Vec<String> = Lab::new().column(
        "select proname::text from pg_proc where pronamespace = 'sendproof'::regnamespace and prosecdef
         and not coalesce('search_path=pg_catalog, pg_temp' = any (proconfig), false)",
        &[],
    );
    assert_eq!(unpinned, [""; 0]);
}

#[test]
fn default_privileges_open_nothing_and_doctor_sees_what_goes_beyond_a_role() {
    let lab = Lab::unmigrated();
    lab.execute("alter default privileges grant all on tables to public, pg_monitor");
    lab.cli("migrate");
    assert!(!lab.value::<bool>("select has_table_privilege('pg_monitor', 'sendproof.outbox', 'select')", &[]));
    assert_mentions(&lab.cli_fails(1, "grant host public"), "no database user");

    let url = lab.user("host");
    assert_mentions(&lab.cli("doctor"), &format!("{} has host", url.username()));
    lab.execute(&format!("grant delete on sendproof.history to {}", url.username()));
    assert_mentions(&lab.cli("doctor"), "can also rewrite history");
    lab.cli(&format!("revoke {}", url.username()));
    assert_eq!(Database::connect(&url).try_send("'orders', 'x'").unwrap_err().code, "42501");
}

#[test]
fn a_callers_own_cast_does_not_run_with_the_owners_rights() {
    let lab = Lab::new();
    let user = Database::connect(&lab.user("operator"));
    user.execute(
        "create type pg_temp.mood as enum ('fine');
         create function pg_temp.spell(pg_temp.mood) returns text language plpgsql as $$ begin raise 'it ran'; end $$;
         create cast (pg_temp.mood as text) with function pg_temp.spell;
         select sendproof.send('orders', 'fine'::pg_temp.mood), sendproof.derive_key('s', 'a', now(), 'fine'::pg_temp.mood),
                sendproof.approve('a', 'orders', null, now(), 'fine'::pg_temp.mood)",
    );
    assert_eq!(lab.value::<String>("select payload from sendproof.outbox", &[]), "fine");
    assert_mentions(&user.try_send("'orders', 'x', scope => 'sendproof.notify'").unwrap_err().message, "reserved");
}
