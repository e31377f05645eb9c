//! The whole file, and its sections other than routes.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::secret::without_line_end;
use super::source::Source;
use super::{Api, ConfigError, Database, Route, Secret, limits};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub database: Database,
    #[serde(rename = "databases")]
    pub(super) named_databases: BTreeMap<String, Database>,
    pub broker: Broker,
    pub metrics: Metrics,
    pub api: Option<Api>,
    pub retention: Retention,
    pub routes: BTreeMap<String, Route>,
    #[serde(skip)]
    pub(super) source: Arc<Source>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Broker {
    pub url: Option<Secret>,
    pub password: Option<Secret>,
    pub ca_file: Option<PathBuf>,
    pub prefix: String,
    #[serde(with = "humantime_serde")]
    pub republish_after: Duration,
}

impl Default for Broker {
    fn default() -> Self {
        Self {
            url: None,
            password: None,
            ca_file: None,
            prefix: "sendproof".to_owned(),
            republish_after: Duration::from_secs(30),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Metrics {
    pub listen: SocketAddr,
}

impl Default for Metrics {
    fn default() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, 9464).into() }
    }
}

/// How long a closed intent keeps its payload, and its record.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Retention {
    #[serde(with = "humantime_serde")]
    pub payloads: Duration,
    #[serde(with = "humantime_serde")]
    pub records: Duration,
    /// Whether a record stays until `audit export` has written it out.
    pub after_export: bool,
}

impl Default for Retention {
    fn default() -> Self {
        Self { payloads: Duration::from_hours(7 * 24), records: Duration::from_hours(90 * 24), after_export: false }
    }
}

impl Config {
    /// Whether a table, such as `routes.orders`, is written the same in both. A route's name may hold dots.
    pub(crate) fn agrees_on(&self, other: &Self, table: &str) -> bool {
        self.source.table(table) == other.source.table(table)
    }

    /// Takes `text` as the content of `file`, and leaves the environment out.
    #[cfg(test)]
    pub(crate) fn parse(file: &Path, text: &str) -> Result<Self, ConfigError> {
        Self::parse_with(file, text, &[])
    }

    pub(super) fn parse_with(file: &Path, text: &str, added_kinds: &[&str]) -> Result<Self, ConfigError> {
        let (mut config, source) = Source::parse::<Self>(file, text)?;
        let source = Arc::new(source);
        config.broker.validate(&source)?;
        let Retention { payloads, records, .. } = config.retention;
        for (key, value) in [("retention.payloads", payloads), ("retention.records", records)] {
            limits::duration(value, limits::RETENTION).map_err(|problem| source.error(key, problem))?;
        }

        config.anchor_databases(&source)?;
        let broker = &mut config.broker;
        broker.url.iter_mut().chain(&mut broker.password).for_each(|secret| secret.anchor(source.folder()));
        broker.ca_file = broker.ca_file.take().map(|path| source.folder().join(path));

        if let Some(api) = &mut config.api {
            api.anchor(&source)?;
        }
        for (name, route) in &mut config.routes {
            let public_url = config.api.as_ref().and_then(|api| api.public_url.as_ref());
            route.callback_url = public_url.map(|url| format!("{url}/v1/evidence/{name}"));
            route.anchor(name, &source);
            route.find_profile(name, source.folder(), added_kinds)?;
            route.validate(name)?;
        }
        config.source = source;
        Ok(config)
    }

    /// Where a browser reaches the `[api]` listener.
    pub(crate) fn base_url(&self) -> String {
        let api = self.api.clone().unwrap_or_default();
        api.public_url.unwrap_or_else(|| format!("http://{}", api.listen))
    }

    pub(super) fn apply_environment(&mut self, lookup: impl Fn(&str) -> Option<String>) -> Result<(), ConfigError> {
        let variable =
            |name| lookup(name).map(|value| without_line_end(&value).to_owned()).filter(|value| !value.is_empty());
        let secret = |name| variable(name).map(Secret::literal);
        self.database.url =
            secret("SENDPROOF_DATABASE_URL").or(self.database.url.take()).or_else(|| secret("DATABASE_URL"));
        self.broker.url = secret("SENDPROOF_AMQP_URL").or(self.broker.url.take());
        let address = |name| {
            let invalid = |_| ConfigError::invalid(name, "expected an address and port, such as 0.0.0.0:8000");
            variable(name).map(|text| text.parse::<SocketAddr>().map_err(invalid)).transpose()
        };
        self.metrics.listen = address("SENDPROOF_METRICS_LISTEN")?.unwrap_or(self.metrics.listen);
        // It moves the listener, and never turns it on.
        if let Some((listen, api)) = address("SENDPROOF_API_LISTEN")?.zip(self.api.as_mut()) {
            api.listen = listen;
        }
        Ok(())
    }
}

impl Broker {
    fn validate(&self, source: &Source) -> Result<(), ConfigError> {
        let reserved = self.prefix.split('.').next() == Some("amq");
        let checks = [
            ("broker.prefix", limits::name(&self.prefix)),
            ("broker.prefix", limits::require(!reserved, || "RabbitMQ reserves queue names that start with `amq.`")),
            ("broker.republish_after", limits::duration(self.republish_after, limits::REPUBLISH_AFTER)),
        ];
        checks.into_iter().try_for_each(|(key, check)| check.map_err(|problem| source.error(key, problem)))
    }
}

#[cfg(test)]
crate::arbitrary::properties! {
    #[test]
    fn any_file_is_refused_by_name_or_gives_rules_that_survive_being_stored(
        text in arbitrary::text(&[
            include_str!("starter.toml"),
            "[routes.a]\nurl = 'http://a/'\ntimeout = '5s'\nrate = '30/s'\nbreaker = { after = 3 }\nconcurrency = 8",
            "[routes.b]\nkind = 'slack'\ntoken = { env = 'T' }\nallow = [{ sender = 'a*' }]\nrepeats.within = '5m'",
            "[api]\ntokens = [{ name = 'a', role = 'host', token = 'x' }]\n[retention]\nrecords = '90d'",
        ])
    ) {
        match Config::parse(Path::new(crate::config::file::DEFAULT_FILE), &text) {
            Ok(config) => for rules in config.routes.values().map(Route::rules) {
                prop_assert_eq!(&serde_json::from_value::<crate::decision::Rules>(serde_json::json!(rules)).unwrap(), &rules);
            },
            Err(error) => prop_assert!(error.to_string().starts_with(crate::config::file::DEFAULT_FILE), "{error}"),
        }
    }
}
