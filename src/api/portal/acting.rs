//! The portal's forms.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::Response;
use chrono::{DateTime, Utc};

use super::pages::{endpoint_with, home_with};
use super::visit::Visit;
use crate::api::html::fields::{Fields, invalid};
use crate::api::problem::Problem;
use crate::endpoints::Endpoint;
use crate::operations::EndpointSettings;

/// An endpoint's form, as text.
#[derive(Default)]
pub(super) struct Draft {
    pub url: String,
    pub description: String,
    pub event_types: String,
    /// Empty keeps those that it has, whose values are never shown.
    pub headers: String,
    pub clears_headers: bool,
    pub rate: String,
    pub deduplicates_for: String,
}

impl Draft {
    pub fn of(endpoint: &Endpoint) -> Self {
        Self {
            url: endpoint.url.clone(),
            description: endpoint.description.clone().unwrap_or_default(),
            event_types: endpoint.event_types.join(", "),
            rate: endpoint.rate.map(String::from).unwrap_or_default(),
            deduplicates_for: endpoint
                .deduplicates_for
                .map(|window| humantime::format_duration(window).to_string())
                .unwrap_or_default(),
            ..Self::default()
        }
    }

    fn read(form: &Fields) -> Self {
        let [url, description, event_types, headers, rate, deduplicates_for] =
            ["url", "description", "event_types", "headers", "rate", "deduplicates_for"]
                .map(|name| form.text(name).unwrap_or_default().trim().to_owned());
        Self {
            url,
            description,
            event_types,
            headers,
            clears_headers: form.text("clear_headers").is_some(),
            rate,
            deduplicates_for,
        }
    }

    fn settings(&self) -> Result<EndpointSettings, Problem> {
        let given = |text: &str| Some((!text.is_empty()).then(|| text.to_owned()));
        let patterns = self.event_types.split([',', ';', ' ', '\r', '\n']).filter(|pattern| !pattern.is_empty());
        let patterns: Vec<_> = patterns.map(str::to_owned).collect();
        let lines = self.headers.lines().filter(|line| !line.trim().is_empty());
        let pairs =
            lines.map(|line| line.split_once(':').map(|(name, value)| (name.trim().into(), value.trim().into())));
        let headers =
            pairs.collect::<Option<_>>().ok_or_else(|| Problem::invalid("write each header as Name: value"))?;
        Ok(EndpointSettings {
            url: Some(self.url.clone()),
            description: given(&self.description),
            event_types: Some(if patterns.is_empty() { vec!["*".into()] } else { patterns }),
            headers: (self.clears_headers || !self.headers.is_empty()).then_some(headers),
            rate: given(&self.rate),
            deduplicates_for: given(&self.deduplicates_for),
            ..EndpointSettings::default()
        })
    }
}

fn is_fault_of_form(problem: &Problem) -> bool {
    [StatusCode::BAD_REQUEST, StatusCode::CONFLICT].contains(&problem.status)
}

/// Does `action`, which gives the page to go to.
async fn then_go(visit: &Visit, action: impl Future<Output = Result<String, Problem>>) -> Response {
    visit.frame.finish(action.await.map(|page| visit.frame.go_to(&page)))
}

pub(super) async fn add(visit: Visit) -> Response {
    let draft = Draft::read(&visit.fields);
    let added: Result<_, Problem> = async { Ok(visit.endpoints.create(draft.settings()?).await?) }.await;
    visit.frame.finish(match added {
        Err(problem) if is_fault_of_form(&problem) => home_with(&visit, Some((draft, problem))).await,
        added => added.map(|added| visit.frame.go_to(&format!("/endpoints/{}?done=added", added.endpoint.id))),
    })
}

pub(super) async fn change(visit: Visit) -> Response {
    let draft = Draft::read(&visit.fields);
    let changed: Result<_, Problem> = async { Ok(visit.endpoints.change(visit.id, draft.settings()?).await?) }.await;
    visit.frame.finish(match changed {
        Err(problem) if is_fault_of_form(&problem) => endpoint_with(&visit, Some((draft, problem))).await,
        changed => changed.map(|_| visit.frame.go_to(&format!("/endpoints/{}?done=saved", visit.id))),
    })
}

pub(super) async fn switch(visit: Visit) -> Response {
    let action = async {
        let settings =
            EndpointSettings { enabled: Some(visit.fields.required("enabled")?), ..EndpointSettings::default() };
        visit.endpoints.change(visit.id, settings).await?;
        Ok(format!("/endpoints/{}?done=saved", visit.id))
    };
    then_go(&visit, action).await
}

pub(super) async fn rotate(visit: Visit) -> Response {
    let action = async {
        visit.endpoints.rotate(visit.id, visit.fields.required::<humantime::Duration>("overlap")?.into()).await?;
        Ok(format!("/endpoints/{}?done=rotated", visit.id))
    };
    then_go(&visit, action).await
}

pub(super) async fn delete(visit: Visit) -> Response {
    let action = async {
        visit.endpoints.delete(visit.id).await?;
        Ok("?done=deleted".into())
    };
    then_go(&visit, action).await
}

pub(super) async fn test(visit: Visit) -> Response {
    let action = async {
        let delivery = visit.endpoints.send_test(visit.id).await?;
        Ok(format!("/endpoints/{}/deliveries/{delivery}?done=tested", visit.id))
    };
    then_go(&visit, action).await
}

pub(super) async fn retry(visit: Visit) -> Response {
    let action = async {
        let ago: Duration = visit.fields.required::<humantime::Duration>("since")?.into();
        let since = chrono::TimeDelta::from_std(ago).ok().and_then(|ago| Utc::now().checked_sub_signed(ago));
        let since = since.unwrap_or_default().max(DateTime::UNIX_EPOCH);
        let count = visit.endpoints.retry_failed(visit.id, since).await?;
        Ok(format!("/endpoints/{}?done=retried&count={count}", visit.id))
    };
    then_go(&visit, action).await
}

pub(super) async fn settle(visit: Visit) -> Response {
    let action = async {
        let (has_it, done) = match visit.fields.text("answer").as_deref() {
            Some("have") => (true, "received"),
            Some("never") => (false, "resent"),
            _ => return Err(invalid("answer", "expected have or never")),
        };
        visit.endpoints.settle(visit.id, visit.delivery, visit.fields.required("seq")?, has_it).await?;
        Ok(format!("/endpoints/{}/deliveries/{}?done={done}", visit.id, visit.delivery))
    };
    then_go(&visit, action).await
}
