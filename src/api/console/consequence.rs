//! What an action will come to, in words, from its dry run.

use std::collections::BTreeSet;

use super::verb::Verb;
use super::words::counted;
use crate::decision::State;
use crate::operations::Report;

pub(super) struct Consequence {
    pub text: String,
    /// A class of the stylesheet.
    pub tone: &'static str,
    pub sends: bool,
}

/// What will be sent comes first.
pub(super) fn of(verb: Verb, report: &Report, routes: &BTreeSet<&str>) -> Vec<Consequence> {
    let place = match Vec::from_iter(routes)[..] {
        [] => String::new(),
        [route] => format!(" on {route}"),
        _ => format!(" among {} routes", routes.len()),
    };
    let consequences = report.outcomes.iter().map(|(&state, &count)| {
        let (what, sends) = match (verb, state) {
            (Verb::Replay, _) => ("will be sent again, and may arrive twice".into(), true),
            (Verb::Approve | Verb::Release, _) => ("will be sent, if policy then allows".into(), true),
            (Verb::Cancel, _) => ("will be cancelled, and never sent".into(), false),
            (_, State::Pending) => ("will be sent again".into(), true),
            (_, State::Failed) => ("will be closed as failed, with no attempt left".into(), false),
            (_, State::Abandoned) => ("will be closed without knowing, and not sent again".into(), false),
            (_, State::Unresolved | State::Attempted) => ("will stay in doubt, over another attempt".into(), false),
            (_, state) => (format!("will be closed as {state}, and not sent again"), false),
        };
        let tone = if sends { "unresolved" } else { "pending" };
        Consequence { text: format!("{}{place} {what}.", counted(count, "intent")), tone, sends }
    });
    let against = (report.contradictions > 0).then(|| Consequence {
        text: format!(
            "For {}, this goes against the record, and raises an alert.",
            counted(report.contradictions, "intent")
        ),
        tone: "failed",
        sends: false,
    });
    consequences.chain(against).collect()
}
