//! `status`, `list` and `show`.

use std::process::ExitCode;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use uuid::Uuid;

use super::arguments::List;
use super::output::{self, Output, age, cell, fields, table, time};
use crate::decision::State;
use crate::operations::{self, Databases, Detail, Failure, Overview};
use crate::store::{Filter, IntentView, StepView, Store};

const PAGE: usize = 2000;

pub(super) async fn status(databases: &Databases, out: Output) -> anyhow::Result<ExitCode> {
    let overview = operations::overview(databases, true).await?;
    out.print(&overview, status_text)?;
    if overview.unreachable.is_empty() {
        Ok(ExitCode::SUCCESS)
    } else {
        Err(Failure::Unreachable(overview.unreachable).into())
    }
}

/// With its database, if that has a name.
fn route_name(route: &str, database: Option<&String>) -> String {
    database.map_or_else(|| route.to_owned(), |database| format!("{route} in {database}"))
}

fn status_text(overview: &Overview) -> String {
    if overview.routes.is_empty() {
        return "No intents, and no process is serving a route.".to_owned();
    }
    let in_use = |state: &State| state.is_open() || overview.routes.iter().any(|route| route.count(*state) > 0);
    let states: Vec<_> = State::ALL.iter().copied().filter(in_use).collect();
    let header: Vec<_> = ["route", "workers"].into_iter().chain(states.iter().map(|state| state.as_str())).collect();
    let rows = overview.routes.iter().map(|route| {
        let name = route_name(&route.route, route.database.as_ref()) + if route.paused { " (paused)" } else { "" };
        [name, route.workers.to_string()]
            .into_iter()
            .chain(states.iter().map(|&state| route.count(state).to_string()))
            .collect()
    });
    let in_doubt: i64 = overview.routes.iter().map(|route| route.count(State::Unresolved)).sum();
    let doubt = match overview.routes.iter().filter_map(|route| route.oldest_unresolved_seconds).reduce(f64::max) {
        Some(oldest) => {
            format!("{in_doubt} in doubt, the oldest for {}. See `sendproof list --state unresolved`.", age(oldest))
        }
        None => "Nothing is in doubt.".to_owned(),
    };
    let waits = overview.routes.iter().flat_map(|route| {
        route.waiting.iter().map(|(cause, count)| {
            output::plain(&format!("{}: {count} wait for {cause}.", route_name(&route.route, route.database.as_ref())))
                + "\n"
        })
    });
    format!("{}\n\n{}{doubt}", table(&header, rows), waits.collect::<String>())
}

/// Prints page by page, so that a million intents take no more memory than a thousand.
pub(super) async fn list(databases: &Databases, list: List, out: Output) -> anyhow::Result<()> {
    let filter = Filter::from(list.selection);
    let (mut after, mut printed) = (list.after, 0);
    let limit = if list.limit == 0 { usize::MAX } else { list.limit };
    let has_more = loop {
        let wanted = PAGE.min(limit - printed);
        let mut page = databases.list(&filter, after, wanted as i64 + 1).await?;
        let has_more = page.len() > wanted;
        page.truncate(wanted);
        let is_first = printed == 0;
        output::write(&if list.csv {
            operations::write_csv(&page, is_first)?
        } else {
            page_text(&page, is_first, out)?.into()
        })?;
        (after, printed) = (page.last().map(|intent| intent.id), printed + page.len());
        if !has_more || printed == limit {
            break has_more;
        }
    };
    if out.json {
        output::write(b"\n]\n")?;
    }
    match after {
        Some(last) if has_more => output::note(&format!("More match: add --after {last}, or --limit 0 for all.")),
        None if !out.json => output::note("No intent matches."),
        _ => {}
    }
    Ok(())
}

fn page_text(page: &[IntentView], is_first: bool, out: Output) -> anyhow::Result<String> {
    if out.json {
        let lines = page.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        return Ok(format!("{}\n{}", if is_first { "[" } else { "," }, lines.join(",\n")));
    }
    if page.is_empty() {
        return Ok(String::new());
    }
    let header: &[&str] =
        if is_first { &["id", "route", "state", "reason", "attempts", "destination", "key", "created"] } else { &[] };
    let row = |intent: &IntentView| {
        let IntentView { id, route, state, reason, attempts, destination, key, created_at, .. } = intent.clone();
        vec![
            id.to_string(),
            route_name(&route, intent.database.as_ref()),
            state.to_string(),
            reason,
            attempts.to_string(),
            cell(destination),
            cell(key),
            time(created_at),
        ]
    };
    Ok(table(header, page.iter().map(row)) + "\n")
}

pub(super) async fn show(store: &Store, id: Uuid, with_payload: bool, out: Output) -> anyhow::Result<()> {
    let detail = operations::show(store, id).await?;
    if !with_payload {
        return out.print(&detail, detail_text);
    }
    let content = store.content(id).await?.ok_or(Failure::NotFound(id))?;
    let as_text = content.payload.as_deref().and_then(|bytes| str::from_utf8(bytes).ok());
    let as_base64 = content.payload.as_deref().filter(|_| as_text.is_none()).map(|bytes| STANDARD.encode(bytes));
    let mut whole = json!(detail);
    whole["payload"] = json!(as_text);
    whole["payload_base64"] = json!(as_base64);
    whole["headers"] = json!(content.headers);
    whole["excerpt"] = json!(content.excerpt);
    out.print(&whole, |_| {
        let guarded = fields([
            ("payload", as_text.or(content.payload.is_none().then_some("(erased)")).map(str::to_owned)),
            ("payload (base64)", as_base64.clone()),
            ("headers", content.headers.as_ref().map(ToString::to_string)),
            ("last reply", content.excerpt.clone()),
        ]);
        format!("{}\n\n{guarded}", detail_text(&detail))
    })
}

fn detail_text(detail: &Detail) -> String {
    let intent = detail.intent.clone();
    let summary = fields([
        ("id", Some(intent.id.to_string())),
        ("state", Some(format!("{} ({})", intent.state, intent.reason))),
        ("database", intent.database),
        ("route", Some(intent.route)),
        ("operation", intent.operation),
        ("destination", intent.destination),
        ("scope", intent.key.is_some().then_some(intent.scope)),
        ("key", intent.key),
        ("ordering key", intent.ordering_key),
        ("after", intent.after.map(|id| id.to_string())),
        ("tenant", intent.tenant),
        ("priority", Some(intent.priority.to_string())),
        ("sender", intent.sender),
        ("sender evidence", intent.sender_evidence),
        ("approval", intent.approval),
        ("attempts", Some(intent.attempts.to_string())),
        ("receipt", intent.receipt),
        ("reply", intent.reply.map(|reply| reply.to_string())),
        ("expires", intent.expires_at.map(time)),
        ("route version", intent.route_version),
        ("fingerprint", Some(intent.fingerprint)),
    ]);
    format!("{summary}\n\n{}", history_text(&detail.history))
}

pub(super) fn history_text(history: &[StepView]) -> String {
    let row = |step: &StepView| {
        let StepView { seq, at, state, reason, attempt, owner, .. } = step.clone();
        vec![seq.to_string(), time(at), state, reason, cell(attempt), owner, step.summary()]
    };
    table(&["step", "at", "state", "reason", "attempt", "by", "evidence"], history.iter().map(row))
}
