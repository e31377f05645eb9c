//! A route as a worker uses it.

use std::sync::Arc;

use crate::config::{self, ConfigError, Kind};
use crate::decision::Rules;
use crate::providers::{self, Kinds, Lookup, Provider, Reloading, Webhooks};
use crate::traces::Traces;

/// Built from one reading of the route's secrets, so the endpoint in `rules` is the one that `provider` sends to.
pub(crate) struct Route {
    pub name: String,
    pub rules: Rules,
    pub provider: Arc<dyn Provider>,
    /// Set on a route whose destinations are customers' endpoints.
    pub webhooks: Option<Webhooks>,
    pub lookup: Option<Arc<dyn Lookup>>,
    pub traces: Option<Traces>,
    /// Whether the provider's own events come back, some of which name only a receipt.
    pub hears_events: bool,
    /// The operations that the provider does not deduplicate, although it does others. None stands for the default one.
    pub never_replayed: Vec<Option<String>>,
}

/// Gives a new [`Route`] whenever one of its secrets changes.
pub(crate) type LiveRoute = Arc<Reloading<Route>>;

impl Route {
    /// Reads the route's secrets and files, and opens no connection.
    pub fn build(
        name: &str,
        settings: &config::Route,
        kinds: &Kinds,
        traces: Option<&Traces>,
    ) -> Result<LiveRoute, ConfigError> {
        let (kinds, traces) = (kinds.clone(), traces.cloned());
        let build = move |name: &str, settings: &config::Route| {
            Ok(Self {
                name: name.to_owned(),
                rules: settings.rules(),
                provider: providers::build(name, settings, &kinds)?,
                webhooks: (settings.kind == Kind::Webhooks).then(|| Webhooks::new(name, settings)).transpose()?,
                lookup: providers::build_lookup(name, settings)?,
                traces: traces.clone(),
                hears_events: settings.hears_events(),
                never_replayed: settings.operations_not_deduplicated(),
            })
        };
        Reloading::new(name, settings, build).map(Arc::new)
    }
}
