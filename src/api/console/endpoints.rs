//! Customers' endpoints, by health.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;

use super::fields::{Fields, link};
use super::page::{Page, Trouble, render};
use super::session::Visit;
use super::words;
use crate::api::Shared;
use crate::endpoints::{Endpoint, Health};
use crate::store::{EndpointCount, EndpointFilter};

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "endpoints.html")]
struct Endpoints {
    visit: Visit,
    routes: Vec<String>,
    route: String,
    tenant: String,
    /// None for all of a tenant's.
    health: Option<Health>,
    counts: Vec<EndpointCount>,
    endpoints: Vec<Endpoint>,
    next_page: Option<String>,
}

impl Endpoints {
    fn tabs(&self) -> impl Iterator<Item = (Health, i64, String)> {
        [Health::Failing, Health::Disabled, Health::Healthy].into_iter().map(|health| {
            let count = self.counts.iter().filter(|row| row.route == self.route && row.health == health);
            (
                health,
                count.map(|row| row.count).sum(),
                link("/endpoints", &[("route", &self.route), ("health", health.as_str())]),
            )
        })
    }
}

pub(super) async fn show(State(shared): State<Arc<Shared>>, visit: Visit, query: Fields) -> Page {
    let visit = visit.narrowed(&query).await?;
    let routes: Vec<_> =
        shared.webhooks.keys().filter(|route| visit.caller.need_route(route).is_ok()).cloned().collect();
    let route = query.text("route").or_else(|| routes.first().cloned()).filter(|route| routes.contains(route));
    let route =
        route.ok_or_else(|| Trouble::new(StatusCode::NOT_FOUND, "there is no such route of the `webhooks` kind"))?;
    let tenant = query.text("tenant").map(|tenant| tenant.trim().to_owned());
    let health = query.parsed("health")?.or(tenant.is_none().then_some(Health::Failing));
    let filter = EndpointFilter { route: route.clone(), id: None, tenant: tenant.clone(), health };
    let mut endpoints = visit.caller.survey_endpoints(&filter, query.parsed("after")?, PAGE as i64 + 1).await?;
    let tenant = tenant.unwrap_or_default();
    let next_page = (endpoints.len() > PAGE).then(|| {
        let (health, after) = (health.map_or("", Health::as_str), endpoints[PAGE - 1].id.to_string());
        link("/endpoints", &[("route", &route), ("tenant", &tenant), ("health", health), ("after", &after)])
    });
    endpoints.truncate(PAGE);
    let counts = visit.caller.count_endpoints().await?;
    Ok(render(StatusCode::OK, &Endpoints { visit, routes, route, tenant, health, counts, endpoints, next_page }))
}
