//! The server, its durability, the schema and the fleet that it knows of.

use super::Finding;
use crate::config::{self, Config};
use crate::database::Database;
use crate::database::migrate::{MigrateError, check_schema};
use crate::store::{Health, Store};

/// Longer than any ordinary transaction, and long enough to leave many dead rows under load.
const OLD_SNAPSHOT_SECONDS: f64 = 300.0;
const CONNECTION: &str =
    "check database.url (or SENDPROOF_DATABASE_URL), the password, and that the server admits this host";

pub(super) async fn examine(config: &Config, settings: &config::Database) -> Vec<Finding> {
    let store = match Database::new(settings, 1) {
        Ok(database) => Store::new(database, "doctor"),
        Err(error) => return vec![Finding::problem("database", error, CONNECTION)],
    };
    let health = match store.health().await {
        Ok(health) => health,
        Err(error) => return vec![Finding::problem("database", error, CONNECTION)],
    };
    let server = format!("PostgreSQL {} at {}", health.version, store.database().describe());
    let mut findings = vec![if health.is_standby {
        Finding::problem("database", format!("{server} is a read-only standby"), "point database.url at the primary")
    } else {
        Finding::ok("database", server)
    }];
    findings.extend(durability(&health, settings.lossless_failover));
    findings.extend(upkeep(&health));
    match check_schema(store.database()).await {
        Ok(()) => {
            findings.push(Finding::ok("schema", "this release can run on it"));
            findings.extend(super::grants::examine(&store).await);
            if store.is_restore_pending().await.unwrap_or(false) {
                let found = "the database was restored or failed over, and nothing is sent until that is dealt with";
                findings.push(Finding::problem("restore", found, "start a relay, or run `sendproof restored`"));
            }
            if !health.is_standby && store.knows_timeline().await.is_ok_and(|knows| !knows) {
                let found = "the server does not tell its timeline, so a restore can go unnoticed";
                findings.push(Finding::warning("restore", found, "run `sendproof restored` after every restore"));
            }
            findings.extend(fleet(config, &store).await);
            findings.extend(super::endpoints::examine(config, &store).await);
            findings.extend(dispatch(&store).await);
        }
        Err(error @ (MigrateError::Missing | MigrateError::Outdated | MigrateError::Emptied)) => {
            findings.push(Finding::problem("schema", error, "run `sendproof migrate` as the schema's owner"));
        }
        Err(error) => findings.push(Finding::problem("schema", error, "no process starts until this is mended")),
    }
    findings
}

fn durability(health: &Health, lossless_failover: bool) -> Vec<Finding> {
    let set = |name| format!("set {name} = on in the server's settings");
    let problem = |found, mend: String| Finding::problem("durability", found, mend);
    let warning = |found, mend: String| Finding::warning("durability", found, mend);
    let findings = [
        (!health.fsync)
            .then(|| problem("fsync is off, so a power cut can forget attempts and send twice", set("fsync"))),
        health.has_unlogged_tables.then(|| {
            problem("one of sendproof's tables is unlogged, so a crash empties it", "ALTER TABLE ... SET LOGGED".into())
        }),
        (!health.full_page_writes).then(|| {
            let mend = format!("{}, unless the file system never tears a page", set("full_page_writes"));
            warning("full_page_writes is off, so a power cut can corrupt records", mend)
        }),
        (health.synchronous_commit == "off").then(|| {
            let found =
                "synchronous_commit is off: attempts are flushed anyway, but a crash can lose a host's last commits";
            warning(found, set("synchronous_commit"))
        }),
        health.has_only_async_replicas.then(|| {
            let mend = "set synchronous_standby_names, if a replica is ever promoted".into();
            if lossless_failover {
                return problem("lossless_failover is set, and every replica is asynchronous", mend);
            }
            warning("every replica is asynchronous, so a failover leaves open intents unresolved", mend)
        }),
    ];
    let findings: Vec<_> = findings.into_iter().flatten().collect();
    if findings.is_empty() { vec![Finding::ok("durability", "commits reach the disk")] } else { findings }
}

fn upkeep(health: &Health) -> Option<Finding> {
    if !health.autovacuum {
        return Some(Finding::warning("vacuum", "autovacuum is off, so delivery slows down", "set autovacuum = on"));
    }
    (health.oldest_snapshot_seconds > OLD_SNAPSHOT_SECONDS).then(|| {
        let found = format!("a transaction has kept dead rows from vacuum for {:.0} s", health.oldest_snapshot_seconds);
        Finding::warning("vacuum", found, "find it in pg_stat_activity by xact_start, and end it")
    })
}

/// A process is ready even while its work keeps failing, so each tells the database what is wrong.
async fn dispatch(store: &Store) -> Vec<Finding> {
    let (failures, has_relay) = match futures_util::try_join!(store.failures(), store.has_live_relay()) {
        Ok(read) => read,
        Err(error) => {
            return vec![Finding::problem("dispatch", error, "use a database user that has one of sendproof's roles")];
        }
    };
    let mut findings = Vec::new();
    for (process, error) in failures {
        findings.push(Finding::problem(
            "dispatch",
            format!("{process} keeps failing at {error}"),
            "mend what the error names",
        ));
    }
    if !has_relay {
        findings.push(Finding::warning(
            "dispatch",
            "no relay is running",
            "start `sendproof relay` or `sendproof run`",
        ));
    }
    if findings.is_empty() {
        vec![Finding::ok("dispatch", "a relay is running, and no task keeps failing")]
    } else {
        findings
    }
}

async fn fleet(config: &Config, store: &Store) -> Vec<Finding> {
    let known = match store.routes().await {
        Ok(known) => known,
        Err(error) => {
            return vec![Finding::problem("workers", error, "use a database user that has one of sendproof's roles")];
        }
    };
    let finding = |name: &String| {
        let check = format!("workers {name}");
        match known.iter().find(|route| route.name == *name) {
            Some(route) if route.paused => {
                Finding::warning(check, "the route is paused", format!("sendproof route resume {name}"))
            }
            Some(route) if route.account_refused => Finding::problem(
                check,
                "the provider refuses the route's credential, quota or account",
                format!("mend that, then `sendproof route probe {name}`"),
            ),
            Some(route) if route.workers > 0 => Finding::ok(check, format!("{} running", route.workers)),
            _ => {
                Finding::warning(check, "none is running", "start `sendproof worker` or `sendproof run` with this file")
            }
        }
    };
    let stranded =
        store.stranded_routes().await.unwrap_or_default().into_iter().filter(|name| !config.routes.contains_key(name));
    let unknown = stranded.map(|name| {
        let found = "intents are held for this route, which no running process has";
        Finding::warning(format!("workers {name}"), found, "add the route, or mend the name that the host sends to")
    });
    config.routes.keys().map(finding).chain(unknown).collect()
}
