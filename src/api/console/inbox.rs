//! Lists of intents: what waits for a person, what has closed, and what a search finds.

use std::collections::BTreeSet;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use futures_util::try_join;

use super::fields::Fields;
use super::page::{Page, render};
use super::selection::{Selection, View};
use super::session::Visit;
use super::verb::Verb;
use super::words;
use crate::decision::State;
use crate::operations::Right;
use crate::store::{DoubtGroup, IntentView};

const PAGE: usize = 50;
const GROUPS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox {
    visit: Visit,
    selection: Selection,
    groups: Vec<DoubtGroup>,
    intents: Vec<IntentView>,
    verbs: Vec<Verb>,
    first_page: Option<String>,
    next_page: Option<String>,
    is_search_partial: bool,
}

impl Inbox {
    fn tabs(&self) -> impl Iterator<Item = (String, String, bool)> {
        View::ALL.iter().map(|&view| (view.name(), self.selection.in_view(view).link(), view == self.selection.view))
    }

    fn suggestions(&self) -> [(&'static str, BTreeSet<&str>); 2] {
        let of = |field: fn(&IntentView) -> &str| self.intents.iter().map(field).collect();
        [("routes", of(|intent| &intent.route)), ("reasons", of(|intent| &intent.reason))]
    }

    /// A search reads whole tables, and what has closed seldom changes.
    fn refreshes(&self) -> bool {
        !self.selection.listing().is_newest_first()
    }
}

pub(super) async fn show(visit: Visit, query: Fields) -> Page {
    let visit = visit.narrowed(&query).await?;
    let (selection, after) = (Selection::read(&query)?, query.parsed("after")?);
    let (caller, listing) = (&visit.caller, selection.listing());
    let has_groups = listing.filter.states.contains(&State::Unresolved) && listing.doubted.is_none() && after.is_none();
    let groups = async { if has_groups { caller.doubt_groups(listing.clone()).await } else { Ok(Vec::new()) } };
    let (groups, mut intents) = try_join!(groups, caller.browse(listing.clone(), after, PAGE + 1))?;
    if let [only] = &intents[..]
        && selection.search.parse() == Ok(only.id)
    {
        return Ok(Redirect::to(&format!("/intents/{}", only.id)).into_response());
    }
    let next_page = (intents.len() > PAGE).then(|| selection.link_after(&intents[PAGE - 1].id.to_string()));
    intents.truncate(PAGE);
    let is_of_use = |verb: &Verb| caller.may(verb.sample().right()) && intents.iter().any(|intent| verb.is_for(intent));
    let (verbs, first_page) = (Verb::ALL.iter().copied().filter(is_of_use).collect(), after.map(|_| selection.link()));
    let is_search_partial = listing.search.is_some() && caller.is_search_partial().await?;
    let page = Inbox { visit, selection, groups, intents, verbs, first_page, next_page, is_search_partial };
    Ok(render(StatusCode::OK, &page))
}
