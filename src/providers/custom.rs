//! Kinds that a program adds.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use secrecy::ExposeSecret;

use super::Provider;
use crate::config::{ConfigError, Route, Secret};

type BoxError = Box<dyn Error + Send + Sync>;
type Factory = dyn Fn(&Setup) -> Result<Arc<dyn Provider>, BoxError> + Send + Sync;

/// One route's settings, for building its provider.
pub struct Setup {
    name: String,
    route: Route,
}

impl Setup {
    /// The route's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The route's `url`. An error if it has none.
    pub fn url(&self) -> Result<String, BoxError> {
        self.read("url", self.route.url.as_ref())
    }

    /// One of the route's `options`, read from its variable or file if it names one. An error if it is not set.
    pub fn option(&self, name: &str) -> Result<String, BoxError> {
        self.read(&format!("options.{name}"), self.route.options.get(name))
    }

    fn read(&self, key: &str, secret: Option<&Secret>) -> Result<String, BoxError> {
        Ok(secret.ok_or_else(|| format!("`{key}` is required"))?.read()?.expose_secret().to_owned())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Kinds(BTreeMap<String, Arc<Factory>>);

impl Kinds {
    pub fn add<P: Provider>(
        &mut self,
        kind: &str,
        build: impl Fn(&Setup) -> Result<P, BoxError> + Send + Sync + 'static,
    ) {
        self.0.insert(kind.to_owned(), Arc::new(move |setup| Ok(Arc::new(build(setup)?))));
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub(super) fn build(&self, name: &str, route: &Route) -> Result<Arc<dyn Provider>, ConfigError> {
        let factory = self.0.get(route.kind.as_str()).ok_or_else(|| route.unknown_kind(name, &self.names()))?;
        factory(&Setup { name: name.to_owned(), route: route.clone() })
            .map_err(|error| route.error(name, "kind", error))
    }
}
