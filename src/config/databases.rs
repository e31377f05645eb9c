//! `[database]`, or the `[databases.NAME]` tables that take its place.

use serde::Deserialize;

use super::source::Source;
use super::{Config, ConfigError, Secret, limits};

/// With a prefix and a route, it must fit AMQP's 255 bytes for a queue's name.
const NAME_CHARS: usize = 50;
const MOST_DATABASES: usize = 200;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Database {
    pub url: Option<Secret>,
    pub password: Option<Secret>,
    /// Declares that a change of cluster or timeline never loses a commit.
    pub lossless_failover: bool,
    /// None for `[database]`.
    #[serde(skip)]
    pub name: Option<String>,
}

impl Database {
    /// The dotted name of its table.
    pub fn table(&self) -> String {
        self.name.as_ref().map_or_else(|| "database".to_owned(), |name| format!("databases.{name}"))
    }
}

impl Config {
    /// There is at least one.
    pub(crate) fn databases(&self) -> Vec<&Database> {
        if self.named_databases.is_empty() { vec![&self.database] } else { self.named_databases.values().collect() }
    }

    pub(super) fn anchor_databases(&mut self, source: &Source) -> Result<(), ConfigError> {
        if source.has("databases") && source.has("database") {
            return Err(source.error("database", "cannot stand beside [databases.NAME]; give this one a name too"));
        }
        if self.named_databases.len() > MOST_DATABASES {
            return Err(source.error("databases", format!("the limit is {MOST_DATABASES} databases")));
        }
        for (name, database) in &mut self.named_databases {
            database.name = Some(name.clone());
            // The name follows a route's in a queue's name, where a dot would make two of them alike.
            if limits::name(name).is_err() || name.len() > NAME_CHARS || name.contains('.') {
                let problem = format!(
                    "a name is 1 to {NAME_CHARS} letters, digits, `_` or `-`, and starts with a letter or digit"
                );
                return Err(source.error(&database.table(), problem));
            }
            if database.url.is_none() {
                return Err(source.error(&format!("databases.{name}.url"), "is required"));
            }
        }
        for database in self.named_databases.values_mut().chain([&mut self.database]) {
            database.url.iter_mut().chain(&mut database.password).for_each(|secret| secret.anchor(source.folder()));
        }
        for token in self.api.iter().flat_map(|api| &api.tokens) {
            if token.database.as_ref().is_some_and(|name| !self.named_databases.contains_key(name)) {
                return Err(
                    source.error("api.tokens", format!("{}: `database` names no [databases.NAME] table", token.name))
                );
            }
        }
        Ok(())
    }

    /// Leaves only this database, and the tokens that can use it. `url` takes the place of its own.
    pub(super) fn keep_database(&mut self, name: &str, url: Option<Secret>) -> Result<(), ConfigError> {
        let Some(mut kept) = self.named_databases.remove(name) else {
            let names: Vec<_> = self.named_databases.keys().map(String::as_str).collect();
            let problem = match names.join(", ") {
                none if none.is_empty() => "the configuration has no [databases.NAME] tables".to_owned(),
                names => format!("expected one of {names}"),
            };
            return Err(ConfigError::invalid("--database", problem));
        };
        kept.url = url.or(kept.url);
        self.named_databases = [(name.to_owned(), kept)].into();
        if let Some(api) = &mut self.api {
            api.tokens.retain(|token| token.database.as_deref().is_none_or(|own| own == name));
        }
        Ok(())
    }
}
