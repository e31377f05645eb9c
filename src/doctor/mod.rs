//! Checks everything that a process depends on, changes nothing, and says how to mend what it finds.

mod database;
mod endpoints;
mod grants;
mod routes;
mod settling;

use std::fmt::Display;

use futures_util::future::join_all;
use serde::Serialize;

use crate::config::Config;
use crate::decision::codes;
use crate::providers::Kinds;

codes! {
    pub(crate) enum Level {
        Ok = "ok",
        Warning = "warning",
        Problem = "problem",
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    pub check: String,
    pub level: Level,
    pub found: String,
    pub mend: Option<String>,
}

impl Finding {
    fn ok(check: impl Display, found: impl Display) -> Self {
        Self { database: None, check: check.to_string(), level: Level::Ok, found: found.to_string(), mend: None }
    }

    fn warning(check: impl Display, found: impl Display, mend: impl Display) -> Self {
        Self { level: Level::Warning, mend: Some(mend.to_string()), ..Self::ok(check, found) }
    }

    fn problem(check: impl Display, found: impl Display, mend: impl Display) -> Self {
        Self { level: Level::Problem, ..Self::warning(check, found, mend) }
    }
}

/// One failure hides no other: each part is checked by itself.
pub(crate) async fn examine(config: &Config, kinds: &Kinds) -> Vec<Finding> {
    let of_databases = config.databases().into_iter().map(async |settings| {
        let (own, queues) =
            tokio::join!(database::examine(config, settings), routes::queues(config, settings.name.as_deref()));
        own.into_iter().chain(queues).map(|finding| Finding { database: settings.name.clone(), ..finding })
    });
    let (databases, providers) = tokio::join!(join_all(of_databases), routes::providers(config, kinds));
    databases.into_iter().flatten().chain(providers).collect()
}
