//! Commands that go through the databases one by one, and report on each.

use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;

use super::output::{self, Output};
use crate::config::{self, Config};
use crate::database::Database;
use crate::database::migrate::check_schema;
use crate::operations::Databases;
use crate::store::Store;

pub(super) fn connect(settings: &config::Database) -> anyhow::Result<Store> {
    let actor = std::env::var("USER").map_or_else(|_| "cli".to_owned(), |user| format!("cli {user}"));
    Ok(Store::new(Database::new(settings, 3)?, &actor))
}

pub(super) async fn checked(store: Store) -> anyhow::Result<Store> {
    check_schema(store.database()).await?;
    Ok(store)
}

/// Several are not checked beforehand, or one that is down would stop every command.
pub(super) async fn open(config: &Config) -> anyhow::Result<Databases> {
    let stores: Vec<_> = config.databases().into_iter().map(connect).collect::<Result<_, _>>()?;
    if let [store] = &stores[..] {
        check_schema(store.database()).await?;
    }
    Ok(Databases::of(stores))
}

/// What a command has to say of one database.
pub(super) struct Finished {
    pub json: serde_json::Value,
    pub text: String,
    pub is_well: bool,
}

impl Finished {
    pub fn new(json: impl Serialize, text: String) -> Self {
        Self { json: json!(json), text, is_well: true }
    }
}

/// One database's failure keeps no other from its turn. With `[databases]`, the JSON has each under its name.
pub(super) async fn run(
    config: &Config,
    out: Output,
    command: impl AsyncFn(Store) -> anyhow::Result<Finished>,
) -> anyhow::Result<ExitCode> {
    let (mut all, mut is_well) = (serde_json::Map::new(), true);
    for settings in config.databases() {
        let outcome = async { command(connect(settings)?).await }.await;
        is_well &= outcome.as_ref().is_ok_and(|finished| finished.is_well);
        match (&settings.name, outcome) {
            (None, outcome) => {
                let finished = outcome?;
                out.print(&finished.json, |_| finished.text)?;
            }
            (Some(name), Ok(finished)) if out.json => _ = all.insert(name.clone(), finished.json),
            (Some(name), Ok(finished)) => output::write(format!("{name}: {}\n", finished.text).as_bytes())?,
            (Some(name), Err(error)) => {
                output::note(&format!("error: {name}: {error:#}"));
                all.insert(name.clone(), json!({ "error": format!("{error:#}") }));
            }
        }
    }
    if out.json && !all.is_empty() {
        out.print(&json!({ "databases": all }), |_| String::new())?;
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
