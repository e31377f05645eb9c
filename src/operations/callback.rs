//! Evidence from the provider itself, unasked.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::act::BATCH;
use super::action::check_receipt;
use super::{Databases, Effect, Failure, Item};
use crate::callbacks::Heard;
use crate::decision::schema::StatusSchema;
use crate::decision::{Event, Evidence, Record, Rules, Source, Status};
use crate::store::{Locking, Store, Transaction};

/// Other fields are ignored.
#[derive(Deserialize, ToSchema)]
pub(crate) struct Callback {
    id: Uuid,
    #[schema(value_type = StatusSchema)]
    status: Status,
    attempt: Option<i32>,
    receipt: Option<String>,
}

/// One that is doubled or stale is no failure, or the provider would keep sending it.
pub(crate) async fn call_back(
    databases: &Databases,
    route: &str,
    rules: &Rules,
    callback: Callback,
) -> Result<Item, Failure> {
    let Callback { id, status, attempt, receipt } = callback;
    check_receipt(receipt.as_deref())?;
    let event = Event::Evidence(Evidence { source: Source::Callback, status, attempt, receipt, text: None });
    let mut transaction = databases.store_of(id).await?.begin_locking(&[id], Locking::Wait).await?;
    // A route's secret speaks for that route's intents alone.
    let was = transaction.record(id).filter(|record| record.route == route).map(|record| record.state());
    let outcome = match was {
        None => Err(Failure::NotFound(id)),
        Some(_) if transaction.is_restore_pending => Err(Failure::Restored),
        Some(_) => Ok(Item::new(id, was, transaction.apply(id, &event, rules))),
    };
    transaction.commit().await?;
    outcome
}

/// Applies a provider's own events in their order, and gives what came of each: nothing, if it is not this route's.
///
/// After a failure the provider sends them all again, and those that were stored change nothing.
pub(crate) async fn hear(
    databases: &Databases,
    route: &str,
    rules: &Rules,
    events: Vec<Heard>,
) -> Result<Vec<Option<Effect>>, Failure> {
    let (count, asked) = (events.len(), Arc::new((route.to_owned(), rules.clone(), events)));
    let ask = |store: Store| {
        let asked = Arc::clone(&asked);
        async move { hear_in(&store, &asked.0, &asked.1, &asked.2).await }
    };
    let effect = |answers: &[Vec<Option<Effect>>], place: usize| answers.iter().find_map(|effects| effects[place]);
    let answers = databases.gather(ask, |answers| (0..count).all(|place| effect(answers, place).is_some())).await?;
    Ok((0..count).map(|place| effect(&answers, place)).collect())
}

async fn hear_in(store: &Store, route: &str, rules: &Rules, events: &[Heard]) -> Result<Vec<Option<Effect>>, Failure> {
    let mut effects = Vec::with_capacity(events.len());
    for batch in events.chunks(BATCH) {
        let mut transaction = store.begin().await?;
        if transaction.is_restore_pending {
            transaction.roll_back().await?;
            return Err(Failure::Restored);
        }
        let ids = lock_intents(&mut transaction, route, batch).await?;
        for (Heard { receipt, status, .. }, id) in batch.iter().cloned().zip(ids) {
            let evidence = Evidence { source: Source::ProviderEvent, status, attempt: None, receipt, text: None };
            effects.push(id.map(|id| {
                let was = transaction.record(id).map(Record::state);
                Item::new(id, was, transaction.apply(id, &Event::Evidence(evidence), rules)).result
            }));
        }
        transaction.commit().await?;
    }
    Ok(effects)
}

/// The intent of each event, if it is one of this route's. An event that has an id is matched by that alone.
async fn lock_intents(
    transaction: &mut Transaction,
    route: &str,
    events: &[Heard],
) -> Result<Vec<Option<Uuid>>, Failure> {
    let named: BTreeSet<_> = events.iter().filter_map(|event| event.id).collect();
    transaction.lock(&Vec::from_iter(named), Locking::Wait).await?;

    // Indexed first, since a later event of this very batch may have only the receipt.
    let was_attempted =
        |id| transaction.record(id).is_some_and(|record| record.route == route && record.attempts.made > 0);
    let brought =
        events.iter().filter_map(|event| event.id.filter(|&id| was_attempted(id)).zip(event.receipt.as_deref()));
    transaction.index_receipts(route, &brought.collect::<Vec<_>>()).await?;

    let unnamed = events.iter().filter(|event| event.id.is_none()).filter_map(|event| event.receipt.as_deref());
    let by_receipt = transaction.find_by_receipts(route, &unnamed.collect::<Vec<_>>()).await?;
    transaction.lock(&by_receipt.values().copied().collect::<Vec<_>>(), Locking::Wait).await?;

    let ids = events.iter().map(|event| event.id.or_else(|| by_receipt.get(event.receipt.as_ref()?).copied()));
    Ok(ids.map(|id| id.filter(|&id| transaction.record(id).is_some_and(|record| record.route == route))).collect())
}
