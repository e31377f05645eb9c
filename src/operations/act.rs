//! Applies an action to one intent or to many.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::databases::Targets;
use super::{Action, Databases, Failure, Progress};
use crate::decision::schema::StateSchema;
use crate::decision::{Applied, Event, RuleError, Source, State, codes, decide};
use crate::store::{Filter, Order, RuleBook, Store, Target, Transaction};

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
    /// How many of those that it changes it leaves in each state.
    #[serde(skip)]
    pub outcomes: BTreeMap<State, usize>,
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
    pub(super) fn new(id: Uuid, was: Option<State>, outcome: Result<Applied, RuleError>) -> Self {
        let (result, state, why) = match outcome {
            Ok(applied) if applied.contradiction => (Effect::Contradiction, Some(applied.state), None),
            Ok(applied) => (Effect::Recorded, Some(applied.state), None),
            Err(RuleError::Unchanged) => (Effect::Unchanged, was, None),
            Err(_) if was.is_none() => (Effect::Refused, None, Some("there is no such intent".to_owned())),
            Err(refusal) => (Effect::Refused, was, Some(refusal.to_string())),
        };
        Self { id, result, state, why }
    }
}

impl Report {
    pub(super) fn note(&mut self, item: Item) {
        if let (Effect::Recorded | Effect::Contradiction, Some(state)) = (item.result, item.state) {
            *self.outcomes.entry(state).or_default() += 1;
        }
        let count = match item.result {
            Effect::Recorded => &mut self.recorded,
            Effect::Unchanged => &mut self.unchanged,
            Effect::Contradiction => &mut self.contradictions,
            Effect::Refused => &mut self.refused,
        };
        *count += 1;
        if *count <= LISTED {
            self.results.push(item);
        }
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
    databases: &Databases,
    filter: &Filter,
    action: &Action,
    guards: Guards,
    progress: Progress<'_>,
) -> Result<Report, Failure> {
    require_selection(filter)?;
    let by_id_alone = *filter == Filter { ids: filter.ids.clone(), ..Filter::default() };
    if !by_id_alone {
        return act_on(&databases.targets(&action.narrow(filter.clone())).await?, action, guards, progress).await;
    }
    let mut seen = HashSet::new();
    let named: Vec<_> = filter.ids.iter().filter(|&&id| seen.insert(id)).map(|&id| Target { id, seq: None }).collect();
    let (mut targets, missing) = databases.locate(&named, Filter::default()).await?;
    // Any database will refuse those, and say why.
    targets.extend(databases.stores().next().filter(|_| !missing.is_empty()).map(|store| (store.clone(), missing)));
    act_on(&targets, action, guards, progress).await
}

/// No action ever means every intent by default.
pub(super) fn require_selection(filter: &Filter) -> Result<(), Failure> {
    if *filter == Filter::default() {
        return Err(Failure::Invalid("name the intents by id, or give a filter such as a route".into()));
    }
    Ok(())
}

pub(super) async fn act_on(
    targets: &Targets,
    action: &Action,
    guards: Guards,
    progress: Progress<'_>,
) -> Result<Report, Failure> {
    let mut report = guards.start(targets.iter().map(|(_, targets)| targets.len()).sum())?;
    if targets.is_empty() {
        // A faulty request is refused even where nothing matches.
        action.event(chrono::Utc::now(), Source::Operator)?;
    }
    let mut planned = Vec::new();
    for (store, targets) in targets {
        let event = action.event(store.now().await?, store.source().await?)?;
        // It speaks for the attempts that have ended by now, however long the batches take.
        let targets =
            if matches!(event, Event::RefuseAll { .. }) { pin(store, targets).await? } else { targets.clone() };
        planned.push((store, event, targets));
    }
    let mut done = 0;
    for (store, event, targets) in planned {
        let book = store.rule_book().await?;
        for batch in targets.chunks(BATCH) {
            let transaction = store.begin().await?;
            let wishes: Vec<_> = batch.iter().map(|&target| (target, &event)).collect();
            let items = apply(&transaction, &wishes, &book, guards.dry_run).await?;
            transaction.commit().await?;
            items.into_iter().for_each(|item| report.note(item));
            done += batch.len();
            progress(done, report.matched);
        }
    }
    Ok(report)
}

/// Gives each target that has no `seq` the step at which it stands now.
async fn pin(store: &Store, targets: &[Target]) -> Result<Vec<Target>, Failure> {
    let ids: Vec<_> = targets.iter().filter(|target| target.seq.is_none()).map(|target| target.id).collect();
    let found = if ids.is_empty() { Vec::new() } else { store.targets(&Filter { ids, ..Filter::default() }).await? };
    let found: HashMap<_, _> = found.into_iter().map(|target| (target.id, target)).collect();
    Ok(targets.iter().map(|target| *found.get(&target.id).unwrap_or(target)).collect())
}

/// Applies each event to its intent, in order. One that moves meanwhile is judged again, unless its target has a `seq`.
pub(super) async fn apply(
    transaction: &Transaction,
    wishes: &[(Target, &Event)],
    book: &RuleBook,
    dry_run: bool,
) -> Result<Vec<Item>, Failure> {
    let mut items = Vec::with_capacity(wishes.len());
    let moved = try_once(transaction, wishes, book, dry_run, &mut items).await?;
    for index in moved {
        let mut again = Vec::new();
        try_once(transaction, &wishes[index..=index], book, dry_run, &mut again).await?;
        items.splice(index..=index, again);
    }
    Ok(items)
}

/// `decide` says what each will do, or why not. The public function then does it, if the intent is still at the step
/// that was judged. Gives the places of those that were not.
async fn try_once(
    transaction: &Transaction,
    wishes: &[(Target, &Event)],
    book: &RuleBook,
    dry_run: bool,
    items: &mut Vec<Item>,
) -> Result<Vec<usize>, Failure> {
    let ids: Vec<_> = wishes.iter().map(|(target, _)| target.id).collect();
    let mut records: HashMap<_, _> =
        transaction.records(&ids).await?.into_iter().map(|record| (record.id, record)).collect();
    let (mut orders, mut places) = (Vec::new(), Vec::new());
    for &(Target { id, seq }, event) in wishes {
        let was = records.get(&id).map(|record| record.state());
        let as_seen = records.get_mut(&id).filter(|record| seq.is_none_or(|seq| seq == record.last_step.seq));
        let outcome = as_seen.ok_or(RuleError::Stale).and_then(|record| {
            let decision = decide(record, event, book.of(&record.route), transaction.now)?;
            orders.push(Order { id, seq: record.last_step.seq, event });
            places.push((items.len(), was));
            let applied = Applied::by(&decision);
            *record = decision.record;
            record.last_step.seq += 1;
            Ok(applied)
        });
        items.push(Item::new(id, was, outcome));
    }
    if dry_run {
        return Ok(Vec::new());
    }
    if transaction.is_restore_pending {
        return Err(Failure::Restored);
    }
    let mut moved = Vec::new();
    for ((index, was), is_done) in places.into_iter().zip(transaction.carry_out(&orders).await?) {
        if !is_done {
            items[index] = Item::new(items[index].id, was, Err(RuleError::Stale));
            moved.push(index);
        }
    }
    Ok(moved)
}
