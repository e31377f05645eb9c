//! Applies an action to one intent or to many.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::{Action, Failure, Progress};
use crate::decision::schema::StateSchema;
use crate::decision::{Event, Record, Refusal, State, Time, codes, decide};
use crate::store::{Applied, Filter, Locking, RuleBook, Store, Target};

/// Small enough that no row stays locked for long.
pub(super) const BATCH: usize = 1000;
/// How many results of each kind a report spells out.
const LISTED: usize = 100;

#[derive(Debug, Clone, Copy, Default, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Guards {
    /// Say what would happen, and change nothing.
    #[param(required = false)]
    pub dry_run: bool,
    /// Change nothing unless exactly this many match.
    pub expect: Option<usize>,
}

codes! {
    #[derive(ToSchema)]
    pub(crate) enum Effect {
        Recorded = "recorded",
        Unchanged = "unchanged",
        Contradiction = "contradiction",
        Refused = "refused",
    }
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub(crate) struct Report {
    pub dry_run: bool,
    pub matched: usize,
    pub recorded: usize,
    pub unchanged: usize,
    pub contradictions: usize,
    pub refused: usize,
    /// The first hundred of each kind.
    pub results: Vec<Item>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Item {
    pub id: Uuid,
    pub result: Effect,
    #[schema(value_type = Option<StateSchema>)]
    pub state: Option<State>,
    pub why: Option<String>,
}

impl Item {
    pub(super) fn new(id: Uuid, was: Option<State>, outcome: Result<Applied, Refusal>) -> Self {
        let (result, state, why) = match outcome {
            Ok(applied) if applied.contradiction => (Effect::Contradiction, Some(applied.state), None),
            Ok(applied) => (Effect::Recorded, Some(applied.state), None),
            Err(Refusal::Unchanged) => (Effect::Unchanged, was, None),
            Err(_) if was.is_none() => (Effect::Refused, None, Some("there is no such intent".to_owned())),
            Err(refusal) => (Effect::Refused, was, Some(refusal.to_string())),
        };
        Self { id, result, state, why }
    }
}

impl Report {
    /// Gives the reason, if it was refused.
    pub(super) fn note(&mut self, id: Uuid, was: Option<State>, outcome: Result<Applied, Refusal>) -> Option<String> {
        let item = Item::new(id, was, outcome);
        let count = match item.result {
            Effect::Recorded => &mut self.recorded,
            Effect::Unchanged => &mut self.unchanged,
            Effect::Contradiction => &mut self.contradictions,
            Effect::Refused => &mut self.refused,
        };
        *count += 1;
        let why = item.why.clone();
        if *count <= LISTED {
            self.results.push(item);
        }
        why
    }
}

impl Guards {
    pub(super) fn start(self, matched: usize) -> Result<Report, Failure> {
        match self.expect {
            Some(expected) if expected != matched => Err(Failure::Refused(format!(
                "{matched} intents match, not the expected {expected}; nothing was changed"
            ))),
            _ => Ok(Report { dry_run: self.dry_run, matched, ..Report::default() }),
        }
    }
}

/// Acts on what `filter` matches. An intent that moves between the match and its turn is refused.
pub(crate) async fn act(
    store: &Store,
    filter: &Filter,
    action: &Action,
    guards: Guards,
    progress: Progress<'_>,
) -> Result<Report, Failure> {
    require_selection(filter)?;
    let by_id_alone = *filter == Filter { ids: filter.ids.clone(), ..Filter::default() };
    let targets = if by_id_alone {
        let mut seen = HashSet::new();
        filter.ids.iter().filter(|&&id| seen.insert(id)).map(|&id| Target { id, seq: None }).collect()
    } else {
        store.targets(&action.narrow(filter.clone())).await?
    };
    act_on(store, &targets, action, guards, progress).await
}

/// No action ever means every intent by default.
pub(super) fn require_selection(filter: &Filter) -> Result<(), Failure> {
    if *filter == Filter::default() {
        return Err(Failure::Invalid("name the intents by id, or give a filter such as a route".into()));
    }
    Ok(())
}

pub(super) async fn act_on(
    store: &Store,
    targets: &[Target],
    action: &Action,
    guards: Guards,
    progress: Progress<'_>,
) -> Result<Report, Failure> {
    let (event, book) = (action.event(store.now().await?)?, store.rule_book().await?);
    let mut report = guards.start(targets.len())?;
    for (done, batch) in (0..).step_by(BATCH).zip(targets.chunks(BATCH)) {
        if guards.dry_run || matches!(event, Event::Cancel | Event::Approve { .. }) {
            through_function(store, batch, &event, &book, &mut report).await?;
        } else {
            through_ledger(store, batch, &event, &book, &mut report).await?;
        }
        progress(done + batch.len(), targets.len());
    }
    Ok(report)
}

async fn through_ledger(
    store: &Store,
    batch: &[Target],
    event: &Event,
    book: &RuleBook,
    report: &mut Report,
) -> Result<(), Failure> {
    let mut ledger = store.begin_locking(&ids(batch), Locking::Wait).await?;
    for target in batch {
        let was = ledger.record(target.id).map(|record| record.state);
        let rules = as_seen(target, ledger.record(target.id)).map(|record| book.of(&record.route));
        report.note(target.id, was, rules.and_then(|rules| ledger.apply(target.id, event, rules)));
    }
    Ok(ledger.commit().await?)
}

/// For what roles without the ledger may do: judge without a lock, then call the public function.
async fn through_function(
    store: &Store,
    batch: &[Target],
    event: &Event,
    book: &RuleBook,
    report: &mut Report,
) -> Result<(), Failure> {
    let records: HashMap<_, _> =
        store.records(&ids(batch)).await?.into_iter().map(|record| (record.id, record)).collect();
    let ledger = store.begin().await?;
    let judge = |target| foresee(as_seen(target, records.get(&target.id))?, event, book, ledger.now);
    let judged: Vec<_> = batch.iter().map(|target| (target.id, judge(target))).collect();
    let allowed: Vec<_> = judged.iter().filter(|(_, outcome)| outcome.is_ok()).map(|&(id, _)| id).collect();
    let done: HashSet<_> =
        if report.dry_run { allowed } else { ledger.call(event, &allowed).await? }.into_iter().collect();
    ledger.commit().await?;
    for (id, outcome) in judged {
        let outcome = outcome.and_then(|applied| if done.contains(&id) { Ok(applied) } else { Err(Refusal::Stale) });
        report.note(id, records.get(&id).map(|record| record.state), outcome);
    }
    Ok(())
}

fn foresee(record: &Record, event: &Event, book: &RuleBook, now: Time) -> Result<Applied, Refusal> {
    decide(record, event, book.of(&record.route), now).map(|decision| Applied::by(&decision))
}

fn as_seen<'a>(target: &Target, record: Option<&'a Record>) -> Result<&'a Record, Refusal> {
    record.filter(|record| target.seq.is_none_or(|seq| seq == record.seq)).ok_or(Refusal::Stale)
}

fn ids(targets: &[Target]) -> Vec<Uuid> {
    targets.iter().map(|target| target.id).collect()
}
