//! What one configuration asks of the work on every database.

use std::collections::BTreeMap;
use std::sync::Arc;

use metrics::gauge;

use super::Role;
use crate::config::{Config, ConfigError};
use crate::decision::Rules;
use crate::providers::Kinds;
use crate::traces::Traces;
use crate::worker::{Budget, LiveRoute, Route};

#[derive(Default)]
pub(super) struct Plan {
    pub config: Config,
    pub rules: Vec<(String, Rules)>,
    /// Empty unless the process is a worker.
    pub routes: BTreeMap<String, Planned>,
}

#[derive(Clone)]
pub(super) struct Planned {
    pub route: LiveRoute,
    pub budget: Arc<Budget>,
}

impl Plan {
    /// Unless `rebuilds_all`, a route that is as it was keeps its provider, and so its workers.
    pub fn next(
        &self,
        config: Config,
        role: Role,
        kinds: &Kinds,
        traces: Option<&Traces>,
        rebuilds_all: bool,
    ) -> Result<Self, ConfigError> {
        let rules: Vec<_> = config.routes.iter().map(|(name, route)| (name.clone(), route.rules())).collect();
        let spans_databases = config.databases().len() > 1;
        let mut routes = BTreeMap::new();
        for (name, rules) in rules.iter().filter(|_| role.includes(Role::Worker)) {
            let old = self.routes.get(name).map(|old| (old, old.route.current()));
            let same_limits = old.as_ref().filter(|(_, was)| {
                (was.rules.concurrency, was.rules.flow.rate) == (rules.concurrency, rules.flow.rate)
                    && spans_databases == (self.config.databases().len() > 1)
            });
            let unchanged = same_limits.filter(|(_, was)| {
                !rebuilds_all
                    && was.rules.version == rules.version
                    && config.agrees_on(&self.config, &format!("routes.{name}"))
                    && config.routes[name].callback_url == self.config.routes[name].callback_url
            });
            let planned = match unchanged {
                Some((old, _)) => Planned::clone(old),
                None => Planned {
                    route: Route::build(name, &config.routes[name], kinds, traces)?,
                    budget: same_limits
                        .map_or_else(|| Budget::new(rules, spans_databases), |(old, _)| Arc::clone(&old.budget)),
                },
            };
            routes.insert(name.clone(), planned);
        }
        Ok(Self { config, rules, routes })
    }

    /// The limit holds for the whole process, so this gauge has no `database`.
    pub fn report_concurrency(&self, before: &Self) {
        for name in before.routes.keys().chain(self.routes.keys()) {
            let concurrency = self.routes.get(name).map_or(0, |planned| planned.route.current().rules.concurrency);
            gauge!("sendproof_worker_concurrency", "route" => name.clone()).set(concurrency);
        }
    }
}
