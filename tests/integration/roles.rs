//! Each role can do what it is for, and no more.

use crate::support::*;

const ROLES: [&str; 4] = ["host", "viewer", "approver", "operator"];

#[test]
fn every_role_meets_every_statement_and_command() {
    let (lab, provider) = (Lab::new(), Provider::new(|_| Reply::Reset));
    lab.route("orders", &provider.url, "");
    lab.start("run");
    let everyone = "host viewer approver operator";
    for role in ROLES {
        let (doubtful, later) =
            (lab.send("orders", "x"), || lab.send_with("orders", "x", "not_before => '2999-01-01'").id);
        lab.wait(&doubtful, "unresolved");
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
            (format!("select sendproof.resolve('{id}', 'acknowledged', 'seen')"), "operator"),
            ("insert into sendproof.outbox (route, payload, prepared) values ('r', 'x', null)".into(), ""),
            ("select salt from sendproof.installation".into(), ""),
            ("update sendproof.outbox set destination = 'mine'".into(), ""),
            ("update sendproof.progress set state = 'pending'".into(), ""),
            ("update sendproof.intents set state = 'pending'".into(), ""),
            ("delete from sendproof.history".into(), ""),
            ("select sendproof._remove_records('0', gen_random_uuid(), 1)".into(), ""),
            ("create table sendproof.mine ()".into(), ""),
        ] {
            let outcome = user.try_query(&statement, &[]);
            assert_eq!(outcome.is_ok(), allowed.contains(role), "{role}: {statement}: {outcome:?}");
        }
        for (words, allowed) in [
            ("status".into(), everyone),
            ("list --state unresolved".into(), everyone),
            (format!("evidence {id}"), everyone),
            (format!("show {id} --payload"), "approver operator"),
            (format!("cancel {}", later()), "host approver operator"),
            (format!("approve {} --for 1h", later()), "approver operator"),
            (format!("resolve {id} --as confirmed --evidence seen"), "operator"),
            ("route resume orders".into(), "operator"),
            (format!("grant operator {}", url.username()), ""),
        ] {
            let output = lab.cli_as(&url, &words);
            assert_eq!(output.status, Some(i32::from(!allowed.contains(role))), "{role}: {words}: {output:?}");
        }
    }
    let owners: Vec<String> = lab.column("select owner from sendproof.transitions where source = 'operator'", &[]);
    assert!(owners.len() == 2 && owners.iter().all(|owner| owner.ends_with("_operator")), "{owners:?}");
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
