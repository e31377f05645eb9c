//! Every route at a glance, with doubt first.

use std::cmp::Reverse;
use std::time::Duration;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use futures_util::try_join;

use super::fields::{Fields, invalid, link};
use super::page::{Page, render};
use super::plot::Plot;
use super::selection::View;
use super::session::Visit;
use super::words::{self, Count};
use crate::decision::State;
use crate::operations::{Right, RouteStatus};
use crate::store::Cause;

const SPANS: [(&str, &str, Duration); 3] = [
    ("5m", "5 minutes", Duration::from_mins(5)),
    ("1h", "1 hour", Duration::from_hours(1)),
    ("24h", "24 hours", Duration::from_hours(24)),
];

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    visit: Visit,
    rows: Vec<Row>,
    plot: Plot,
    span: &'static str,
    may_switch: bool,
}

struct Row {
    status: RouteStatus,
    plot: Plot,
}

/// Something that keeps a route's intents from moving. `tone` is a class of the stylesheet.
struct Badge {
    text: String,
    tone: &'static str,
}

pub(super) fn count(status: &RouteStatus, states: &[State]) -> Count {
    Count { number: states.iter().map(|&state| status.count(state)).sum(), is_capped: false }
}

/// Greater for a route that needs a person more: the oldest doubt, then whatever stops it, then what waits.
fn need(status: &RouteStatus) -> impl Ord + use<> {
    let own = |number: i64| if status.has_endpoints { 0 } else { number };
    let doubt = status.oldest_unresolved_seconds.map_or(0, |seconds| own(seconds as i64 + 1));
    let is_stopped = status.workers == 0 || own(status.breakers_open) > 0;
    (doubt, is_stopped, status.count(State::Held), status.paused, count(status, View::Moving.states()).number)
}

impl Row {
    fn oldest_doubt(&self) -> Option<String> {
        self.status.oldest_unresolved_seconds.map(|seconds| words::period(seconds as i64))
    }

    fn database(&self) -> &str {
        self.status.database.as_deref().unwrap_or_default()
    }

    fn count(&self, view: View) -> Count {
        count(&self.status, view.states())
    }

    fn link(&self, view: View) -> String {
        link("/inbox", &[("view", view.as_str()), ("route", &self.status.route), ("database", self.database())])
    }

    fn switch(&self) -> String {
        link(
            "/switch",
            &[
                ("to", if self.status.paused { "resume" } else { "pause" }),
                ("route", &self.status.route),
                ("database", self.database()),
            ],
        )
    }

    fn badges(&self) -> Vec<Badge> {
        let badges = [
            self.status.has_endpoints.then(|| Badge { text: "Customers settle its doubts".into(), tone: "cancelled" }),
            self.status.paused.then(|| Badge { text: "Paused".into(), tone: "held" }),
            (self.status.workers == 0).then(|| Badge { text: "No worker".into(), tone: "failed" }),
            (self.status.breakers_open > 0 && !self.status.has_endpoints)
                .then(|| Badge { text: "Breaker open".into(), tone: "failed" }),
        ];
        let waits = self.status.waiting.iter().map(|(cause, count)| {
            let (words, tone) = match cause {
                Cause::Breaker => ("behind a breaker", "failed"),
                Cause::Account => ("for a refused account", "failed"),
                Cause::MaxUnresolved => ("at the cap on doubt", "failed"),
                Cause::RetryAfter => ("in a Retry-After", "held"),
                Cause::Rate => ("waiting for the rate", "held"),
                Cause::DestinationRate => ("waiting for a destination's rate", "held"),
                Cause::SlowDestination => ("for a slow destination", "held"),
                Cause::OrderingKey => ("behind an ordering key", "held"),
                Cause::Prerequisite => ("for a prerequisite", "held"),
                Cause::Repeat => ("behind a repeat", "held"),
            };
            Badge { text: format!("{count} {words}"), tone }
        });
        badges.into_iter().flatten().chain(waits).collect()
    }
}

impl Overview {
    /// Customers' doubts are theirs to settle, and are left out.
    fn total(&self, view: View) -> Count {
        self.rows
            .iter()
            .filter(|row| view != View::Unresolved || !row.status.has_endpoints)
            .map(|row| row.count(view))
            .sum()
    }

    fn oldest_doubt(&self) -> Option<String> {
        let seconds = self
            .rows
            .iter()
            .filter(|row| !row.status.has_endpoints)
            .filter_map(|row| row.status.oldest_unresolved_seconds)
            .reduce(f64::max)?;
        Some(words::period(seconds as i64))
    }

    fn spans(&self) -> impl Iterator<Item = (&'static str, &'static str, bool)> {
        SPANS.into_iter().map(|(code, name, _)| (code, name, name == self.span))
    }

    fn paused(&self) -> usize {
        self.rows.iter().filter(|row| row.status.paused).count()
    }
}

pub(super) async fn show(visit: Visit, query: Fields) -> Page {
    if !visit.caller.sees_all_senders() {
        return Ok(Redirect::to("/inbox").into_response());
    }
    let visit = visit.narrowed(&query).await?;
    let wanted = query.text("span").unwrap_or("1h".into());
    let span = SPANS.into_iter().find(|(code, ..)| *code == wanted);
    let (_, span, length) = span.ok_or_else(|| invalid("span", "expected 5m, 1h or 24h"))?;
    let (mut overview, flow) = try_join!(visit.caller.overview(), visit.caller.flow(length))?;
    overview.routes.sort_by_key(|status| Reverse(need(status)));
    let row = |status: RouteStatus| Row {
        plot: Plot::of(&flow.of_route(&status.route, status.database.as_deref()), length),
        status,
    };
    let rows = overview.routes.into_iter().map(row).collect();
    let may_switch = visit.caller.may(Right::Operate);
    Ok(render(StatusCode::OK, &Overview { visit, rows, plot: Plot::of(&flow, length), span, may_switch }))
}
