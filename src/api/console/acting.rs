//! Acting on intents. A form names each one with the step at which it was seen, and the count that was confirmed.

use std::collections::BTreeMap;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use uuid::Uuid;

use super::fields::{Fields, invalid, link};
use super::inbox::Selection;
use super::page::{Page, Trouble, render};
use super::session::{Posted, Visit};
use super::verb::{Offer, Verb};
use super::words;
use crate::decision::RuleError;
use crate::operations::{Effect, Finding, Guards, Item, Report};
use crate::store::{Filter, IntentView, Target};

const MOST_AT_ONCE: usize = 10_000;
const SHOWN: usize = 10;
const DRY_RUN: Guards = Guards { dry_run: true, expect: None };

#[derive(Template)]
#[template(path = "review.html")]
struct Review {
    visit: Visit,
    verb: Verb,
    selection: Selection,
    offer: Offer,
    /// The first few that would change.
    intents: Vec<IntentView>,
    targets: String,
    count: usize,
    left_out: usize,
    has_more: bool,
    refusals: Vec<Item>,
}

#[derive(Template)]
#[template(path = "refused.html")]
struct Refused {
    visit: Visit,
    changed: usize,
    is_stale: bool,
    refusals: Vec<Item>,
    back: String,
}

/// The step at which each intent was seen. A field holds one `ID:STEP`, or several with spaces between.
fn seen(form: &Fields) -> Result<BTreeMap<Uuid, i32>, Trouble> {
    let parse = |word: &str| word.split_once(':').and_then(|(id, seq)| id.parse().ok().zip(seq.parse().ok()));
    let seen: Option<BTreeMap<_, _>> = form.all("intent").flat_map(str::split_whitespace).map(parse).collect();
    seen.filter(|seen| seen.len() <= MOST_AT_ONCE)
        .ok_or_else(|| invalid("intent", format!("expected at most {MOST_AT_ONCE} of ID:STEP")).into())
}

fn changed(report: &Report) -> usize {
    report.recorded + report.contradictions
}

fn refusals(report: Report) -> Vec<Item> {
    report.results.into_iter().filter(|item| matches!(item.result, Effect::Refused | Effect::Unchanged)).collect()
}

/// Fixes which intents are meant, so that none which turns up later is swept along.
pub(super) async fn review(Posted(visit, form): Posted) -> Page {
    let visit = visit.narrowed(&form).await?;
    let (verb, selection): (Verb, _) = (form.required("verb")?, Selection::read(&form)?);
    let (caller, action) = (&visit.caller, verb.sample());
    caller.need(action.right())?;
    let takes_all = form.text("scope").is_some_and(|scope| scope == "all");
    let seen = if takes_all { BTreeMap::new() } else { seen(&form)? };
    let filter = if takes_all {
        selection.filter()
    } else {
        Filter { ids: seen.keys().copied().collect(), ..Filter::default() }
    };
    let mut intents = if takes_all || !seen.is_empty() {
        caller.list(filter, None, MOST_AT_ONCE as i64 + 1).await?
    } else {
        Vec::new()
    };
    let has_more = intents.len() > MOST_AT_ONCE;
    intents.truncate(MOST_AT_ONCE);

    let (chosen, step) = (intents.len(), |intent: &IntentView| seen.get(&intent.id).copied().unwrap_or(intent.seq));
    // One that has moved stays in, so that the dry run says so.
    intents.retain(|intent| verb.is_for(intent) || step(intent) != intent.seq);
    let targets: Vec<_> = intents.iter().map(|intent| Target { id: intent.id, seq: Some(step(intent)) }).collect();
    let report = if targets.is_empty() { Report::default() } else { caller.act_on(&targets, &action, DRY_RUN).await? };
    let targets = intents.iter().map(|intent| format!("{}:{}", intent.id, step(intent))).collect::<Vec<_>>().join(" ");
    let (count, left_out) = (changed(&report), chosen - intents.len());
    let shown: Vec<_> = report.results.iter().filter(|item| item.result == Effect::Recorded).take(SHOWN).collect();
    intents.retain(|intent| shown.iter().any(|item| item.id == intent.id));

    let findings = Finding::ALL.iter().copied().filter(|finding| caller.may(finding.right())).collect();
    let offer = Offer { findings, doubts: Vec::new(), takes_receipt: false };
    let refusals = refusals(report);
    let page = Review { visit, verb, selection, offer, intents, targets, count, left_out, has_more, refusals };
    Ok(render(StatusCode::OK, &page))
}

pub(super) async fn act(Posted(visit, form): Posted) -> Page {
    let (verb, count): (Verb, usize) = (form.required("verb")?, form.required("count")?);
    let (action, selection) = (verb.filled_in(&form)?, Selection::read(&form)?);
    let targets: Vec<_> = seen(&form)?.into_iter().map(|(id, seq)| Target { id, seq: Some(seq) }).collect();
    let (back, next) = match (&targets[..], form.text("view")) {
        ([Target { id, .. }], None) => {
            let page = format!("/intents/{id}");
            (page.clone(), link(&page, &[("done", verb.as_str())]))
        }
        _ => (selection.link(&[]), selection.link(&[("done", verb.as_str()), ("count", &count.to_string())])),
    };

    let mut report = visit.caller.act_on(&targets, &action, DRY_RUN).await?;
    if changed(&report) == count {
        report = visit.caller.act_on(&targets, &action, Guards::default()).await?;
        if changed(&report) == count {
            return Ok(Redirect::to(&next).into_response());
        }
    }
    let (changed, refusals) = (if report.dry_run { 0 } else { changed(&report) }, refusals(report));
    let is_stale = refusals.iter().any(|item| item.why == Some(RuleError::Stale.to_string()));
    Ok(render(StatusCode::CONFLICT, &Refused { visit, changed, is_stale, refusals, back }))
}
