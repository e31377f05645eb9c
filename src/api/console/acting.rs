//! Acting on intents. A form names each one with the step at which it was seen, and the count that was confirmed.

use std::collections::BTreeMap;

use askama::Template;
use axum::http::StatusCode;
use uuid::Uuid;

use super::consequence::{self, Consequence};
use super::fields::{Fields, invalid};
use super::page::{Page, Trouble, render};
use super::selection::Selection;
use super::session::{Posted, Visit};
use super::verb::{Offer, Verb};
use super::{notice, words};
use crate::decision::RuleError;
use crate::operations::{Action, Caller, Effect, Failure, Finding, Guards, Item, Report};
use crate::store::{Filter, IntentView, Target};

const MOST_AT_ONCE: usize = 10_000;
const SHOWN: usize = 10;
pub(super) const DRY_RUN: Guards = Guards { dry_run: true, expect: None };

#[derive(Template)]
#[template(path = "review.html")]
struct Review {
    visit: Visit,
    verb: Verb,
    selection: Selection,
    /// Whether it is for all that match, and not for those that were ticked.
    takes_all: bool,
    offer: Offer,
    /// None while the finding is still to be chosen.
    consequences: Option<Vec<Consequence>>,
    /// The fields of the finding, to be passed on.
    answers: Vec<(&'static str, String)>,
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

pub(super) fn changed(report: &Report) -> usize {
    report.recorded + report.contradictions
}

fn refusals(report: Report) -> Vec<Item> {
    report.results.into_iter().filter(|item| matches!(item.result, Effect::Refused | Effect::Unchanged)).collect()
}

impl Review {
    fn is_grave(&self) -> bool {
        self.verb.is_grave() || self.consequences.iter().flatten().any(|consequence| consequence.sends)
    }
}

/// Fixes which intents are meant, so that none which turns up later is swept along. Resolving comes here twice, since
/// its consequence depends on the finding.
pub(super) async fn review(Posted(visit, form): Posted) -> Page {
    let visit = visit.narrowed(&form).await?;
    let (verb, selection): (Verb, _) = (form.required("verb")?, Selection::read(&form)?);
    let has_finding = verb == Verb::Resolve && form.text("finding").is_some();
    let (caller, action) = (&visit.caller, if has_finding { verb.filled_in(&form)? } else { verb.sample() });
    caller.need(action.right())?;

    let (takes_all, seen) = (form.text("scope").is_some_and(|scope| scope == "all"), seen(&form)?);
    let seen = if takes_all && !has_finding { BTreeMap::new() } else { seen };
    let mut intents = if !seen.is_empty() {
        caller.list(Filter { ids: seen.keys().copied().collect(), ..Filter::default() }, None, i64::MAX).await?
    } else if takes_all && !has_finding {
        caller.browse(selection.listing(), None, MOST_AT_ONCE + 1).await?
    } else {
        Vec::new()
    };
    let has_more = intents.len() > MOST_AT_ONCE || form.text("has_more").is_some();
    intents.truncate(MOST_AT_ONCE);

    let (chosen, step) = (intents.len(), |intent: &IntentView| seen.get(&intent.id).copied().unwrap_or(intent.seq));
    // One that has moved stays in, so that the dry run says so.
    intents.retain(|intent| verb.is_for(intent) || step(intent) != intent.seq);
    let targets: Vec<_> = intents.iter().map(|intent| Target { id: intent.id, seq: Some(step(intent)) }).collect();
    let report = if targets.is_empty() { Report::default() } else { caller.act_on(&targets, &action, DRY_RUN).await? };
    let targets = intents.iter().map(|intent| format!("{}:{}", intent.id, step(intent))).collect::<Vec<_>>().join(" ");
    let (count, left_out) = (changed(&report), chosen - intents.len());
    let routes = intents.iter().map(|intent| intent.route.as_str()).collect();
    let consequences = (verb != Verb::Resolve || has_finding).then(|| consequence::of(verb, &report, &routes));
    let shown: Vec<_> = report.results.iter().filter(|item| item.result == Effect::Recorded).take(SHOWN).collect();
    intents.retain(|intent| shown.iter().any(|item| item.id == intent.id));

    let findings = Finding::ALL.iter().copied().filter(|finding| caller.may(finding.right())).collect();
    let offer = Offer { findings, doubts: Vec::new(), takes_receipt: false };
    let answers =
        ["finding", "evidence", "attempt"].into_iter().filter_map(|name| Some((name, form.text(name)?))).collect();
    let refusals = refusals(report);
    let page = Review {
        visit,
        verb,
        selection,
        takes_all,
        offer,
        consequences,
        answers,
        intents,
        targets,
        count,
        left_out,
        has_more,
        refusals,
    };
    Ok(render(StatusCode::OK, &page))
}

pub(super) async fn act(Posted(visit, form): Posted) -> Page {
    let (verb, count): (Verb, usize) = (form.required("verb")?, form.required("count")?);
    let (action, selection) = (verb.filled_in(&form)?, Selection::read(&form)?);
    let targets: Vec<_> = seen(&form)?.into_iter().map(|(id, seq)| Target { id, seq: Some(seq) }).collect();
    let (back, next) = match (&targets[..], form.text("view")) {
        ([Target { id, .. }], None) => (format!("/intents/{id}"), format!("/intents/{id}")),
        _ => (selection.link(), selection.afterwards().link()),
    };
    let Some(report) = to_the_end(carry_out(visit.caller.clone(), targets, action, count)).await? else {
        return Ok(notice::go_to(&next, &visit, &verb.notice(count)));
    };
    let (changed, refusals) = (if report.dry_run { 0 } else { changed(&report) }, refusals(report));
    let is_stale = refusals.iter().any(|item| item.why == Some(RuleError::Stale.to_string()));
    Ok(render(StatusCode::CONFLICT, &Refused { visit, changed, is_stale, refusals, back }))
}

/// A second click makes the browser drop its first request, which must not stop halfway.
pub(super) async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    tokio::spawn(work).await.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()))
}

/// None once `count` intents have been through the action, by this request or by its double. Otherwise, why not.
async fn carry_out(
    caller: Caller,
    targets: Vec<Target>,
    action: Action,
    count: usize,
) -> Result<Option<Report>, Failure> {
    let trial = caller.act_on(&targets, &action, DRY_RUN).await?;
    if changed(&trial) > count
        || changed(&trial) < count && changed(&trial) + caller.count_done(&targets, &action).await? < count
    {
        return Ok(Some(trial));
    }
    let report = caller.act_on(&targets, &action, Guards::default()).await?;
    let is_done = changed(&report) == count || caller.count_done(&targets, &action).await? >= count;
    Ok((!is_done).then_some(report))
}
