//! Pausing and resuming routes.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;

use super::fields::{Fields, invalid};
use super::notice;
use super::overview::count;
use super::page::{Page, Trouble, render};
use super::selection::View;
use super::session::{Posted, Visit};
use super::words::{self, Count};
use crate::api::Shared;
use crate::decision::codes;
use crate::operations::{Right, RouteStatus};

codes! {
    enum Switch {
        Pause = "pause",
        Resume = "resume",
    }
}

#[derive(Template)]
#[template(path = "switch.html")]
struct Review {
    visit: Visit,
    to: Switch,
    /// Empty for all of them.
    database: String,
    /// Each with how many of its intents are on their way.
    routes: BTreeMap<String, Count>,
}

impl Switch {
    fn is_made(self, status: &RouteStatus) -> bool {
        status.paused == (self == Self::Pause)
    }

    /// Those that the fields name, or with no names all that it would change.
    async fn routes(self, visit: &Visit, fields: &Fields) -> Result<BTreeMap<String, Count>, Trouble> {
        visit.caller.need(Right::Operate)?;
        let (rows, named) = (visit.caller.overview().await?.routes, fields.all("route").collect::<Vec<_>>());
        let mut routes: BTreeMap<_, Count> = BTreeMap::new();
        for row in rows.iter().filter(|row| !self.is_made(row) && (named.is_empty() || named.contains(&&*row.route))) {
            routes.entry(row.route.clone()).or_default().number += count(row, View::Moving.states()).number;
        }
        // What this person has switched already, as with a double click, is no news to them.
        let is_own = |row: &&RouteStatus| row.switched_by.as_ref().is_some_and(|by| visit.caller.is_actor(by));
        for row in rows.iter().filter(is_own).filter(|row| named.contains(&&*row.route)) {
            routes.entry(row.route.clone()).or_default();
        }
        let Some(name) = named.iter().find(|name| !routes.contains_key(**name)) else { return Ok(routes) };
        let Some(status) = rows.iter().find(|status| status.route == *name) else {
            return Err(Trouble::new(StatusCode::NOT_FOUND, format!("the overview has no route {name:?}")));
        };
        let by = status.switched_by.as_ref().map(|by| format!(", by {by}")).unwrap_or_default();
        Err(Trouble::new(StatusCode::CONFLICT, format!("the page was out of date: {name} is already {self}d{by}")))
    }
}

pub(super) async fn review(visit: Visit, query: Fields) -> Page {
    let (to, visit): (Switch, _) = (query.required("to")?, visit.narrowed(&query).await?);
    let (routes, database) = (to.routes(&visit, &query).await?, query.text("database").unwrap_or_default());
    Ok(render(StatusCode::OK, &Review { visit, to, database, routes }))
}

pub(super) async fn switch(State(shared): State<Arc<Shared>>, Posted(mut visit, form): Posted) -> Page {
    let to: Switch = form.required("to")?;
    form.text("route").ok_or_else(|| invalid("route", "name at least one"))?;
    visit.caller = visit.caller.in_database(form.text("database").as_deref())?;
    let routes: Vec<_> = to.routes(&visit, &form).await?.into_keys().collect();
    visit.caller.set_paused(&routes, to == Switch::Pause, &shared.routes).await?;
    Ok(notice::go_to("/", &visit, &format!("{}d {}.", words::label(to), words::counted(routes.len(), "route"))))
}
