//! Lists of intents: what waits for a person, and what a search finds.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use uuid::Uuid;

use super::fields::{Fields, link};
use super::page::{Page, Trouble, render};
use super::session::Visit;
use super::verb::Verb;
use super::words;
use crate::decision::{State, codes};
use crate::store::{Filter, IntentView};

const PAGE: usize = 50;

codes! {
    pub(super) enum View {
        Attention = "attention",
        Unresolved = "unresolved",
        Held = "held",
        Moving = "moving",
        Failed = "failed",
    }
}

impl View {
    pub fn states(self) -> &'static [State] {
        match self {
            Self::Attention => &[State::Unresolved, State::Held],
            Self::Unresolved => &[State::Unresolved],
            Self::Held => &[State::Held],
            Self::Moving => &[State::Pending, State::Queued, State::Attempted],
            Self::Failed => &[State::Failed],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Attention => "Needs you",
            Self::Unresolved => "Unresolved",
            Self::Held => "Held",
            Self::Moving => "On the way",
            Self::Failed => "Failed",
        }
    }

    fn when_empty(self) -> (&'static str, &'static str) {
        match self {
            Self::Attention => ("Nothing needs you", "No intent is in doubt, and policy holds none."),
            Self::Unresolved => ("Nothing is in doubt", "An attempt that ends with no proof either way shows here."),
            Self::Held => ("Nothing is held", "An intent that policy stops, say for an approval, shows here."),
            Self::Moving => ("Nothing is on the way", "No intent is pending, queued or being attempted."),
            Self::Failed => ("Nothing has failed", "An intent that is proven never accepted shows here."),
        }
    }
}

/// Which intents a list shows. An empty text matches all.
pub(super) struct Selection {
    view: View,
    database: String,
    route: String,
    reason: String,
    destination: String,
    /// A key, in any state.
    search: String,
}

impl Selection {
    pub fn read(fields: &Fields) -> Result<Self, Trouble> {
        let [database, route, reason, destination, search] =
            ["database", "route", "reason", "destination", "q"].map(|name| fields.text(name).unwrap_or_default());
        Ok(Self {
            view: fields.parsed("view")?.unwrap_or(View::Attention),
            database,
            route,
            reason,
            destination,
            search,
        })
    }

    pub fn fields(&self) -> Vec<(&'static str, &str)> {
        let Self { view, database, route, reason, destination, search } = self;
        vec![
            ("view", view.as_str()),
            ("database", database),
            ("route", route),
            ("reason", reason),
            ("destination", destination),
            ("q", search),
        ]
    }

    pub fn link(&self, more: &[(&str, &str)]) -> String {
        link("/inbox", &[&self.fields()[..], more].concat())
    }

    pub fn filter(&self) -> Filter {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Filter {
            states: if self.search.is_empty() { self.view.states().to_vec() } else { Vec::new() },
            routes: given(&self.route).into_iter().collect(),
            // The list shows a reason as a label, and people type what they see.
            reasons: given(&self.reason.trim().to_lowercase().replace([' ', '-'], "_")).into_iter().collect(),
            destination: given(&self.destination),
            key: given(&self.search),
            ..Filter::default()
        }
    }

    fn is_narrowed(&self) -> bool {
        [&self.database, &self.route, &self.reason, &self.destination].iter().any(|text| !text.is_empty())
    }
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox {
    visit: Visit,
    selection: Selection,
    intents: Vec<IntentView>,
    verbs: Vec<Verb>,
    notice: Option<String>,
    first_page: Option<String>,
    next_page: Option<String>,
}

impl Inbox {
    /// Reasons differ from state to state, so that filter stays behind.
    fn tabs(&self) -> impl Iterator<Item = (&'static str, String, bool)> {
        let Selection { view: current, database, route, destination, .. } = &self.selection;
        View::ALL.iter().map(move |view| {
            let fields =
                [("view", view.as_str()), ("database", database), ("route", route), ("destination", destination)];
            (view.name(), link("/inbox", &fields), view == current)
        })
    }

    fn suggestions(&self) -> [(&'static str, std::collections::BTreeSet<&str>); 2] {
        let of = |field: fn(&IntentView) -> &str| self.intents.iter().map(field).collect();
        [("routes", of(|intent| &intent.route)), ("reasons", of(|intent| &intent.reason))]
    }
}

pub(super) async fn show(visit: Visit, query: Fields) -> Page {
    let visit = visit.narrowed(&query).await?;
    let (selection, caller) = (Selection::read(&query)?, &visit.caller);
    // A key may look like an id, so one that names no intent is then tried as a key.
    if let Ok(id) = selection.search.trim().parse::<Uuid>()
        && !caller.list(Filter { ids: vec![id], ..Filter::default() }, None, 1).await?.is_empty()
    {
        return Ok(Redirect::to(&format!("/intents/{id}")).into_response());
    }
    let after = query.parsed("after")?;
    let mut intents = caller.list(selection.filter(), after, PAGE as i64 + 1).await?;
    let next_page = (intents.len() > PAGE).then(|| selection.link(&[("after", &intents[PAGE - 1].id.to_string())]));
    intents.truncate(PAGE);
    let is_of_use = |verb: &Verb| caller.may(verb.sample().right()) && intents.iter().any(|intent| verb.is_for(intent));
    let verbs = Verb::ALL.iter().copied().filter(is_of_use).collect();
    let (notice, first_page) = (Verb::notice(&query)?, after.map(|_| selection.link(&[])));
    Ok(render(StatusCode::OK, &Inbox { visit, selection, intents, verbs, notice, first_page, next_page }))
}
