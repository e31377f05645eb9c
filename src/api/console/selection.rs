//! Which intents a list shows, as its links and forms carry that.

use super::fields::{Fields, link};
use super::page::Trouble;
use super::words;
use crate::decision::{State, Time, codes};
use crate::store::{DoubtGroup, Filter, Listing};

codes! {
    pub(super) enum View {
        Attention = "attention",
        Unresolved = "unresolved",
        Held = "held",
        Moving = "moving",
        Accepted = "accepted",
        Undelivered = "undelivered",
        Failed = "failed",
        Cancelled = "cancelled",
        Abandoned = "abandoned",
    }
}

impl View {
    pub fn states(self) -> &'static [State] {
        match self {
            Self::Attention => &[State::Unresolved, State::Held],
            Self::Unresolved => &[State::Unresolved],
            Self::Held => &[State::Held],
            Self::Moving => &[State::Pending, State::Queued, State::Attempted],
            Self::Accepted => &[State::Acknowledged, State::Confirmed],
            Self::Undelivered => &[State::Undelivered],
            Self::Failed => &[State::Failed],
            Self::Cancelled => &[State::Cancelled],
            Self::Abandoned => &[State::Abandoned],
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Attention => "Needs you".into(),
            Self::Moving => "On the way".into(),
            other => words::label(other),
        }
    }

    pub fn when_empty(self) -> (&'static str, &'static str) {
        match self {
            Self::Attention => ("Nothing needs you", "No intent is in doubt, and policy holds none."),
            Self::Unresolved => ("Nothing is in doubt", "An attempt that ends with no proof either way shows here."),
            Self::Held => ("Nothing is held", "An intent that policy stops, say for an approval, shows here."),
            Self::Moving => ("Nothing is on the way", "No intent is pending, queued or being attempted."),
            Self::Accepted => ("Nothing was accepted", "An intent that is acknowledged or confirmed shows here."),
            Self::Undelivered => {
                ("Nothing is undelivered", "An intent that was accepted and did not arrive shows here.")
            }
            Self::Failed => ("Nothing has failed", "An intent that is proven never accepted shows here."),
            Self::Cancelled => ("Nothing was cancelled", "An intent that was withdrawn, or expired, shows here."),
            Self::Abandoned => ("Nothing was abandoned", "An intent that was closed without knowing shows here."),
        }
    }
}

/// An empty text matches all.
#[derive(Clone)]
pub(super) struct Selection {
    pub view: View,
    pub database: String,
    pub route: String,
    pub reason: String,
    pub destination: String,
    /// One group of doubts: the first and last time at which they arose.
    pub doubted: Option<(Time, Time)>,
    /// It takes the place of the view.
    pub search: String,
}

impl Selection {
    pub fn read(fields: &Fields) -> Result<Self, Trouble> {
        let [database, route, reason, destination, search] = ["database", "route", "reason", "destination", "q"]
            .map(|name| fields.text(name).unwrap_or_default().trim().to_owned());
        // One end alone must not widen a list that is acted on.
        let doubted = match (fields.text("from"), fields.text("to")) {
            (None, None) => None,
            _ => Some((fields.required("from")?, fields.required("to")?)),
        };
        Ok(Self {
            view: fields.parsed("view")?.unwrap_or(View::Attention),
            database,
            route,
            reason,
            destination,
            doubted,
            search,
        })
    }

    pub fn of_group(&self, group: &DoubtGroup) -> Self {
        let DoubtGroup { database, route, reason, first_at, last_at, .. } = group.clone();
        let (database, doubted) = (database.unwrap_or_default(), Some((first_at, last_at)));
        Self { view: View::Unresolved, database, route, reason, doubted, ..self.clone() }
    }

    /// Reasons differ from state to state, so they stay behind.
    pub fn in_view(&self, view: View) -> Self {
        Self { view, reason: String::new(), doubted: None, ..self.clone() }
    }

    /// Where to go once its intents have been acted on, and may have left it.
    pub fn afterwards(&self) -> Self {
        if self.doubted.is_some() {
            Self { database: String::new(), route: String::new(), ..self.in_view(View::Attention) }
        } else {
            self.clone()
        }
    }

    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let Self { view, database, route, reason, destination, doubted, search } = self.clone();
        let (from, to) = doubted.map(|(from, to)| (from.to_rfc3339(), to.to_rfc3339())).unwrap_or_default();
        let names = ["view", "database", "route", "reason", "destination", "from", "to", "q"];
        names.into_iter().zip([view.to_string(), database, route, reason, destination, from, to, search]).collect()
    }

    pub fn link(&self) -> String {
        self.link_after("")
    }

    pub fn link_after(&self, id: &str) -> String {
        let fields = self.fields();
        link(
            "/inbox",
            &fields.iter().map(|(name, value)| (*name, value.as_str())).chain([("after", id)]).collect::<Vec<_>>(),
        )
    }

    pub fn listing(&self) -> Listing {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        if !self.search.is_empty() {
            return Listing { search: given(&self.search), ..Listing::default() };
        }
        let filter = Filter {
            states: self.view.states().to_vec(),
            routes: given(&self.route).into_iter().collect(),
            // The list shows a reason as a label, and people type what they see.
            reasons: given(&self.reason.to_lowercase().replace([' ', '-'], "_")).into_iter().collect(),
            destination: given(&self.destination),
            ..Filter::default()
        };
        Listing { filter, doubted: self.doubted, hides_customers_doubts: self.route.is_empty(), search: None }
    }

    pub fn is_narrowed(&self) -> bool {
        self.doubted.is_some()
            || [&self.database, &self.route, &self.reason, &self.destination].iter().any(|text| !text.is_empty())
    }

    /// Each of its conditions, for a confirmation to name.
    pub fn conditions(&self) -> Vec<(&'static str, String)> {
        if !self.search.is_empty() {
            return vec![("Search", self.search.clone())];
        }
        let Self { view, database, route, reason, destination, doubted, .. } = self.clone();
        let conditions = [
            ("List", view.name()),
            ("Database", database),
            ("Route", if route.is_empty() { "Every route".into() } else { route }),
            ("Reason", words::label(reason)),
            ("Destination", destination),
            ("Doubt began", doubted.map(|(from, to)| words::span(from, to)).unwrap_or_default()),
        ];
        conditions.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }
}
