//! What a route's worker, its attempts and its lookups share.

use std::sync::Arc;

use crate::config::{self, ConfigError};
use crate::decision::Rules;
use crate::providers::{self, Kinds, Lookup, Provider, Reloading};
use crate::traces::Traces;

pub(crate) struct Route {
    pub name: String,
    /// The endpoint changes with the URL's file.
    rules: Reloading<Rules>,
    pub provider: Arc<dyn Provider>,
    pub lookup: Option<Arc<dyn Lookup>>,
    pub traces: Option<Traces>,
}

impl Route {
    /// Reads the route's secrets and files, and opens no connection.
    pub fn build(
        name: &str,
        settings: &config::Route,
        kinds: &Kinds,
        traces: Option<&Traces>,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            name: name.to_owned(),
            provider: providers::build(name, settings, kinds)?,
            lookup: providers::build_lookup(name, settings)?,
            rules: Reloading::new(name, settings, |_, settings| Ok(settings.rules()))?,
            traces: traces.cloned(),
        })
    }

    pub fn rules(&self) -> Arc<Rules> {
        self.rules.current()
    }
}
