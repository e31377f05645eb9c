//! The portal's three pages.

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;

use super::acting::Draft;
use super::visit::{Frame, Visit};
use super::wording;
use crate::api::html::fields::link;
use crate::api::html::{render, words};
use crate::api::problem::Problem;
use crate::decision::State;
use crate::endpoints::Endpoint;
use crate::operations::{Detail, MOST_ENDPOINTS, WithSecret};
use crate::store::{DeliveryFilter, IntentView, StepView};

const PAGE: usize = 25;
const TABS: [(&str, &str, Option<State>); 3] =
    [("", "All", None), ("doubts", "In doubt", Some(State::Unresolved)), ("failed", "Failed", Some(State::Failed))];

/// A form that was refused, as it was filled in.
pub(super) type Refused = Option<(Draft, Problem)>;

/// The status of the page, what its form holds, and what is wrong with that.
fn form(refused: Refused, otherwise: Draft) -> (StatusCode, Draft, Option<String>) {
    refused.map_or((StatusCode::OK, otherwise, None), |(draft, problem)| {
        (
            problem.status,
            draft,
            Some(words::capitalized(problem.detail.replace('`', "").replace("event_types", "event types"))),
        )
    })
}

#[derive(Template)]
#[template(path = "portal_home.html")]
struct Home<'a> {
    frame: &'a Frame,
    notice: Option<String>,
    /// Each with its number of doubts.
    endpoints: Vec<(Endpoint, i64)>,
    draft: Draft,
    fault: Option<String>,
}

pub(super) async fn home(visit: Visit) -> Response {
    visit.frame.finish(home_with(&visit, None).await)
}

pub(super) async fn home_with(visit: &Visit, refused: Refused) -> Result<Response, Problem> {
    let mut endpoints = visit.endpoints.list(None, None, None, MOST_ENDPOINTS).await?;
    endpoints.sort_by_key(|endpoint| endpoint.created_at);
    let doubts = visit.endpoints.count_doubts(&endpoints).await?;
    let with_doubts = |endpoint: Endpoint| {
        let count = doubts.get(&endpoint.id).copied().unwrap_or(0);
        (endpoint, count)
    };
    let (status, draft, fault) = form(refused, Draft::default());
    let (notice, endpoints) = (wording::notice(&visit.fields), endpoints.into_iter().map(with_doubts).collect());
    Ok(render(status, &Home { frame: &visit.frame, notice, endpoints, draft, fault }))
}

#[derive(Template)]
#[template(path = "portal_endpoint.html")]
struct EndpointPage<'a> {
    frame: &'a Frame,
    notice: Option<String>,
    here: String,
    endpoint: Endpoint,
    secret: String,
    shows_secret: bool,
    doubts: i64,
    tab: &'static str,
    deliveries: Vec<IntentView>,
    older: Option<String>,
    draft: Draft,
    fault: Option<String>,
}

pub(super) async fn endpoint(visit: Visit) -> Response {
    visit.frame.finish(endpoint_with(&visit, None).await)
}

pub(super) async fn endpoint_with(visit: &Visit, refused: Refused) -> Result<Response, Problem> {
    let Visit { frame, endpoints, id, fields, .. } = visit;
    let WithSecret { endpoint, secret } = endpoints.with_secret(*id).await?;
    let (tab, _, state) =
        TABS.into_iter().find(|(code, ..)| fields.all("show").any(|shown| shown == *code)).unwrap_or(TABS[0]);
    let filter = DeliveryFilter { state, since: None, before: fields.parsed("before")? };
    let mut deliveries = endpoints.deliveries(&endpoint, filter, PAGE as i64 + 1).await?;
    let here = format!("{}/endpoints/{id}", frame.home);
    let older = (deliveries.len() > PAGE)
        .then(|| link(&here, &[("show", tab), ("before", &deliveries[PAGE - 1].id.to_string())]));
    deliveries.truncate(PAGE);
    let doubts = endpoints.count_doubts(std::slice::from_ref(&endpoint)).await?.into_values().sum();
    let (status, draft, fault) = form(refused, Draft::of(&endpoint));
    let (notice, shows_secret) =
        (wording::notice(fields), fields.all("done").any(|done| ["added", "rotated"].contains(&done)));
    let page = EndpointPage {
        frame,
        notice,
        here,
        endpoint,
        secret,
        shows_secret,
        doubts,
        tab,
        deliveries,
        older,
        draft,
        fault,
    };
    Ok(render(status, &page))
}

#[derive(Template)]
#[template(path = "portal_delivery.html")]
struct DeliveryPage<'a> {
    frame: &'a Frame,
    notice: Option<String>,
    endpoint: Endpoint,
    intent: IntentView,
    history: Vec<StepView>,
    excerpt: Option<String>,
}

impl DeliveryPage<'_> {
    fn is_moving(&self) -> bool {
        self.intent.state == State::Attempted || self.intent.state.is_open() && self.intent.attempts == 0
    }
}

pub(super) async fn delivery(visit: Visit) -> Response {
    let page = async {
        let endpoint = visit.endpoints.get(visit.id).await?;
        let (Detail { intent, history }, excerpt) = visit.endpoints.delivery(&endpoint, visit.delivery).await?;
        let notice = wording::notice(&visit.fields);
        Ok(render(StatusCode::OK, &DeliveryPage { frame: &visit.frame, notice, endpoint, intent, history, excerpt }))
    };
    visit.frame.finish(page.await)
}
