//! The commands that set sendproof up.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use serde_json::json;

use super::each_database::{self, Finished, checked};
use super::output::{Output, plain, table};
use crate::broker::Broker;
use crate::config::{Config, ConfigError, Role, starter};
use crate::database;
use crate::doctor::{self, Finding, Level};
use crate::operations::Databases;
use crate::providers::{Kinds, check_examples};
use crate::worker::Route;

const DEFAULT_FILE: &str = "sendproof.toml";

pub(super) fn init(path: Option<&Path>, kind: &str, out: Output) -> anyhow::Result<()> {
    let path = path.unwrap_or(DEFAULT_FILE.as_ref());
    let text = starter(kind)?;
    let written = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot create {}", path.display()))?;
    out.print(&json!({ "created": path.to_string_lossy() }), |_| {
        let in_force = text.lines().filter(|line| !line.starts_with('#'));
        let variables: Vec<_> = in_force.filter_map(|line| line.split_once("env = \"")?.1.split('"').next()).collect();
        let set = if variables.is_empty() { String::new() } else { format!(" and set {}", variables.join(" and ")) };
        format!("Wrote {}. Edit it{set}, then run `sendproof migrate` and `sendproof run`.", path.display())
    })
}

pub(super) fn check(config: &Config, kinds: &Kinds, path: Option<&Path>, out: Output) -> anyhow::Result<()> {
    if path.is_none() && !Path::new(DEFAULT_FILE).exists() {
        return Err(
            ConfigError::invalid(DEFAULT_FILE, "there is no such file here; `sendproof init` writes one").into()
        );
    }
    let stores: Vec<_> = config.databases().into_iter().map(each_database::connect).collect::<Result<_, _>>()?;
    let database = stores.iter().map(|store| store.database().describe()).collect::<Vec<_>>().join(" ");
    let broker = Broker::new(&config.broker)?.describe();
    let _checks_its_secrets = crate::api::router(config, Databases::of(stores), &Arc::default())?;
    let routes =
        config.routes.iter().map(|(name, route)| Route::build(name, route, kinds, None).map(|live| live.current()));
    let routes: Vec<_> = routes.collect::<Result<_, _>>()?;
    config.refuse_contradictions()?;
    for profile in config.routes.values().filter_map(|route| route.profile.as_ref()) {
        if let Some(failure) = check_examples(profile).1.into_iter().next() {
            return Err(failure.into());
        }
    }
    let listed = routes
        .iter()
        .map(|route| json!({ "route": route.name, "kind": route.rules.kind, "version": route.rules.version }));
    out.print(
        &json!({ "ok": true, "database": database, "broker": broker, "routes": listed.collect::<Vec<_>>() }),
        |_| {
            let rows = routes
                .iter()
                .map(|route| vec![route.name.clone(), route.rules.kind.clone(), route.rules.version.clone()]);
            let routes = table(&["route", "kind", "version"], rows);
            format!("The configuration is valid.\ndatabase  {database}\nbroker    {broker}\n\n{routes}")
        },
    )
}

pub(super) fn print_migration(from: Option<&str>, for_tests: bool, out: Output) -> anyhow::Result<()> {
    let sql = database::migrate::script(from, for_tests).map_err(|problem| ConfigError::invalid("--from", problem))?;
    if out.json {
        out.print(&json!({ "sql": sql }), |_| String::new())
    } else {
        Ok(super::output::write(sql.as_bytes())?)
    }
}

pub(super) async fn migrate(config: &Config, for_tests: bool, out: Output) -> anyhow::Result<ExitCode> {
    each_database::run(config, out, async |store| {
        let applied = database::migrate::migrate(store.database(), for_tests).await?;
        let text = match applied.as_slice() {
            [] => "The schema is up to date.".to_owned(),
            names => format!("Applied {}.", names.join(", ")),
        };
        Ok(Finished::new(json!({ "applied": applied }), text))
    })
    .await
}

pub(super) async fn doctor(config: &Config, kinds: &Kinds, out: Output) -> anyhow::Result<ExitCode> {
    let findings = doctor::examine(config, kinds).await;
    let is_well = findings.iter().all(|finding| finding.level != Level::Problem);
    out.print(&json!({ "ok": is_well, "findings": findings }), |_| {
        let rows = findings.iter().flat_map(|Finding { database, check, level, found, mend }| {
            let check = database.as_ref().map_or_else(|| check.clone(), |name| format!("{name}: {check}"));
            let mend = mend.iter().map(|mend| vec![String::new(), String::new(), format!("To mend: {mend}")]);
            std::iter::once(vec![level.to_string(), check, found.clone()]).chain(mend)
        });
        table(&[], rows)
    })?;
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) async fn grant(config: &Config, role: Option<Role>, db_user: &str, out: Output) -> anyhow::Result<ExitCode> {
    each_database::run(config, out, async |store| {
        checked(store).await?.grant(role, db_user).await.map_err(|error| match error {
            database::DbError::Denied { .. } => {
                anyhow::anyhow!("only the owner of the schema `sendproof` can grant and revoke")
            }
            other => other.into(),
        })?;
        let text = role.map_or(format!("{db_user} has no role now."), |role| format!("{db_user} has the role {role}."));
        Ok(Finished::new(json!({ "db_user": db_user, "role": role }), plain(&text)))
    })
    .await
}
