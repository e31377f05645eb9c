//! What will settle a lost reply on a route.

use humantime::format_duration;

use super::Finding;
use crate::config::Route;

pub(super) fn lost_replies(name: &str, route: &Route, has_api: bool) -> Finding {
    let (check, rules) = (format!("lost replies {name}"), route.rules());
    let mut ways = Vec::new();
    ways.extend(rules.replay_within.map(|within| format!("a replay within {}", format_duration(within))));
    ways.extend(rules.lookup.map(|_| "a lookup".to_owned()));
    ways.extend(
        rules.flow.has_endpoints.then(|| "each endpoint's owner, in the portal or by `deduplicates_for`".to_owned()),
    );
    // Why callbacks that the provider can send will not be heard.
    let mut unheard = route.callback_form().and(route.events_heard().err());
    if route.hears_callbacks() {
        if has_api {
            ways.push("the provider's callbacks".to_owned());
        } else {
            unheard = Some("there is no [api] section to receive them");
        }
    }
    let found = match (&ways[..], rules.abandon_after) {
        ([], None) => "nothing will settle them: each waits for a person".to_owned(),
        ([], Some(wait)) => format!("nothing will settle them: each is abandoned after {}", format_duration(wait)),
        _ => format!("settled by {}", ways.join(", and by ")),
    };
    match unheard {
        Some(why) => Finding::warning(check, found, format!("the provider's callbacks are not heard: {why}")),
        None => Finding::ok(check, found),
    }
}
