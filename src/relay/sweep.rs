//! Lapses attempts, expires intents, and holds or frees those whose route comes and goes.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::database::DbError;
use crate::decision::{Event, Reason, Record, State, WaitKey};
use crate::presence::View;
use crate::store::{Chore, Locking, Store};
use crate::telemetry::Outage;

const EVERY: Duration = Duration::from_millis(500);
const TIDY_EVERY: Duration = Duration::from_secs(5);
const BATCH: i32 = 1000;

pub(crate) async fn sweep(store: Store, fleet: watch::Receiver<View>) {
    let mut outage = Outage::of("sweep");
    loop {
        let began = Instant::now();
        let judge_routes = fleet.borrow().is_complete();
        match sweep_once(&store, judge_routes).await {
            Ok(changed) => {
                outage.over();
                if changed < BATCH {
                    // Dead index entries make a sweep slow under an old snapshot. It then runs less often.
                    sleep((began.elapsed() * 10).clamp(store.database().rest(EVERY), EVERY * 4)).await;
                }
            }
            Err(error) => sleep(outage.failed(&error)).await,
        }
    }
}

/// A route whose gates have no rows claims in parallel, and reads none.
pub(crate) async fn tidy_gates(store: Store) {
    let mut outage = Outage::of("tidy");
    loop {
        sleep(TIDY_EVERY).await;
        match store.forget_idle_gates().await {
            Ok(()) => outage.over(),
            Err(error) => sleep(outage.failed(&error)).await,
        }
    }
}

async fn sweep_once(store: &Store, judge_routes: bool) -> Result<i32, DbError> {
    let chores = store.chores(judge_routes, BATCH).await?;
    if chores.is_empty() {
        return Ok(0);
    }
    let book = store.rule_book().await?;
    let ids: Vec<_> = chores.iter().map(|&(id, _)| id).collect();
    let mut transaction = store.begin_locking(&ids, Locking::Skip).await?;
    if transaction.is_restore_pending {
        return transaction.roll_back().await.map(|()| 0);
    }
    // An endpoint's own declaration decides whether a lost attempt is replayed.
    let has_endpoints = |id| transaction.record(id).is_some_and(|record| book.of(&record.route).flow.has_endpoints);
    let to_endpoints = chores.iter().filter(|&&(id, chore)| chore == Chore::Lapse && has_endpoints(id));
    let endpoints = transaction.endpoints_of_intents(&to_endpoints.map(|&(id, _)| id).collect::<Vec<_>>()).await?;
    let (mut changed, mut lapsed) = (0, Vec::new());
    for (id, chore) in chores {
        let Some(record) = transaction.record(id) else { continue };
        let (rules, Some(event)) = (book.of(&record.route), event_for(chore, record)) else { continue };
        let own_rules = endpoints.get(&id).map(|endpoint| endpoint.rules(rules));
        if let Ok(applied) = transaction.apply(id, &event, own_rules.as_ref().unwrap_or(rules)) {
            changed += 1;
            lapsed.extend((applied.state == State::Unresolved).then_some(id));
        }
    }
    fail_point!("before_lapse" if !lapsed.is_empty());
    transaction.commit().await?;
    fail_point!("after_lapse" if !lapsed.is_empty());
    for id in lapsed {
        tracing::warn!(%id, "unresolved: no result came from its worker");
    }
    Ok(changed)
}

/// The chore was found before the row was locked, and another relay may have done it since.
fn event_for(chore: Chore, record: &Record) -> Option<Event> {
    match chore {
        Chore::Expire => Some(Event::Expire),
        Chore::TimeOut => Some(Event::TimeOut),
        Chore::Lapse => Some(Event::Lapse),
        Chore::Recheck => (record.reason == Reason::UNKNOWN_ROUTE).then_some(Event::Wake { leads: None }),
        Chore::Strand => Some(Event::Hold {
            reason: Reason::UNKNOWN_ROUTE,
            why: "no running process has this route".into(),
            awaits: Some(WaitKey::UnknownRoute),
        }),
    }
}
