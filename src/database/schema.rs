//! The schema's SQL: migrations for the tables, and source files for the functions and views.

use aws_lc_rs::digest::{SHA256, digest};

macro_rules! migration {
    ($name:literal) => {
        Migration { name: $name, sql: include_str!(concat!("../../migrations/", $name, ".sql")) }
    };
}

/// A migration's version is its place here, from 1. Only append, and never edit a released file.
pub(super) const MIGRATIONS: &[Migration] = &[
    migration!("0001_tables"),
    migration!("0002_steps"),
    migration!("0003_enqueue"),
    migration!("0004_resolve"),
    migration!("0005_ledger"),
    migration!("0006_relay"),
    migration!("0007_policy"),
    migration!("0008_retention"),
    migration!("0009_flow"),
    migration!("0010_restores"),
    migration!("0011_grants"),
    migration!("0012_open_and_closed"),
    migration!("0013_hosted_providers"),
    migration!("0014_applications"),
    migration!("0015_endpoints"),
    migration!("0016_exports"),
];

/// Functions and views. They are edited in place, and `migrate` installs them again whenever their text has changed.
const FUNCTIONS: &[&str] = &[
    include_str!("../sql/basics.sql"),
    include_str!("../sql/installation.sql"),
    include_str!("../sql/records.sql"),
    include_str!("../sql/views.sql"),
    include_str!("../sql/handover.sql"),
    include_str!("../sql/enqueue.sql"),
    include_str!("../sql/actions.sql"),
    include_str!("../sql/evidence.sql"),
    include_str!("../sql/erasing.sql"),
    include_str!("../sql/feed.sql"),
    include_str!("../sql/endpoints.sql"),
    include_str!("../sql/policy.sql"),
    include_str!("../sql/routes.sql"),
    include_str!("../sql/worker.sql"),
    include_str!("../sql/dispatch.sql"),
    include_str!("../sql/sweep.sql"),
    include_str!("../sql/retention.sql"),
    include_str!("../sql/roles.sql"),
];

const FOR_TESTS: &str = include_str!("../sql/for_tests.sql");

pub(super) const FINISH: &str = "select sendproof._install(); select sendproof._regrant()";

/// What `{{pinned_plans}}` stands for in a function's header. Statistics always lag a queue, so the
/// planner is left no choice but the indexes, and each plan is made once.
const PINNED_PLANS: &str = "set plan_cache_mode = force_generic_plan set jit = off set enable_seqscan = off \
    set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off set enable_material = off \
    set enable_memoize = off";

/// Goes up with each release, so that an earlier one never puts its functions back.
pub(super) const FUNCTIONS_VERSION: i32 = 2;

/// Release 0.1.0 had this many migrations, and no `sendproof._version`.
pub(super) const FIRST_RELEASE: usize = 11;

/// The second migration reads the server's timeline, which Aurora refuses. `sendproof._install` does its work later.
const FIRST_INSTALL: &str = "insert into sendproof.installation (salt, lineage)
values (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()), sendproof._lineage());";

pub(super) const CREATE_LEDGER: &str = "create table if not exists sendproof.migrations (
    version integer primary key,
    name text not null,
    checksum text not null,
    applied_at timestamptz not null default now())";

pub(super) struct Migration {
    pub name: &'static str,
    sql: &'static str,
}

impl Migration {
    pub fn checksum(&self) -> String {
        checksum(self.sql)
    }

    pub fn statements(&self) -> String {
        with_unix_line_ends(self.sql).replace(FIRST_INSTALL, "")
    }
}

fn checksum(sql: &str) -> String {
    hex::encode(digest(&SHA256, with_unix_line_ends(sql).as_bytes()))
}

/// A checkout on Windows builds a binary with the same checksums.
fn with_unix_line_ends(sql: &str) -> String {
    sql.replace("\r\n", "\n")
}

fn function_sources() -> String {
    FUNCTIONS.concat().replace("{{pinned_plans}}", PINNED_PLANS)
}

pub(super) fn functions_checksum() -> String {
    checksum(&(function_sources() + FOR_TESTS))
}

/// The versions stand in a function, since a TRUNCATE or a dump of the schema alone loses every row.
pub(super) fn functions(for_tests: bool) -> String {
    let (sources, migrations) = (function_sources(), MIGRATIONS.len());
    let for_tests = if for_tests { FOR_TESTS } else { "" };
    format!(
        "set local check_function_bodies = off;
         {sources}{for_tests}
         create or replace function sendproof._version(out migrations integer, out functions integer, out checksum text)
         language sql immutable as $$ select {migrations}, {FUNCTIONS_VERSION}, '{}' $$;
         set local check_function_bodies to default;",
        functions_checksum()
    )
}

/// Notes every migration as applied.
pub(super) fn ledger_rows() -> String {
    let row = |(version, migration): (i32, &Migration)| {
        format!("({version}, '{}', '{}')", migration.name, migration.checksum())
    };
    let rows: Vec<_> = (1..).zip(MIGRATIONS).map(row).collect();
    format!(
        "insert into sendproof.migrations (version, name, checksum) values\n{}\non conflict do nothing",
        rows.join(",\n")
    )
}

/// All that `migrate` would run on a database that has the release `from`, or has no schema.
pub(crate) fn script(from: Option<&str>, for_tests: bool) -> Result<String, String> {
    let this_release = env!("CARGO_PKG_VERSION");
    let applied = match from.map(|version| version.trim_start_matches('v')) {
        None => 0,
        Some(_) if for_tests => return Err("cannot go with --for-tests, which is for a new database".into()),
        Some("0.1.0") => FIRST_RELEASE,
        Some(version) if version == this_release => MIGRATIONS.len(),
        Some(_) => return Err(format!("expected a release: 0.1.0 or {this_release}")),
    };
    let start = if applied == 0 {
        format!("create schema if not exists sendproof;\n{CREATE_LEDGER};\n")
    } else {
        String::new()
    };
    let migrations: String = MIGRATIONS[applied..]
        .iter()
        .map(|migration| format!("\n-- {}\n{}", migration.name, migration.statements()))
        .collect();
    Ok(format!(
        "-- sendproof {this_release}. Run all of it in one transaction.
{start}lock table sendproof.migrations;
do $$ begin
    if (select count(*) from sendproof.migrations) <> {applied} then
        raise exception 'sendproof: this script is for a database at another release; print it again with the right --from';
    end if;
end $$;
{migrations}
{};
{}
{FINISH};
",
        ledger_rows(),
        functions(for_tests)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checksums_ignore_line_endings_only() {
        let checksum = |sql| Migration { name: "0001_test", sql }.checksum();
        assert_eq!(checksum("select 1;\r\n"), checksum("select 1;\n"));
        assert_ne!(checksum("select 1;\n"), checksum("select 2;\n"));
    }

    #[test]
    fn files_are_numbered_by_their_place() {
        for (version, migration) in (1..).zip(MIGRATIONS) {
            assert!(migration.name.starts_with(&format!("{version:04}_")), "{}", migration.name);
        }
    }
}
