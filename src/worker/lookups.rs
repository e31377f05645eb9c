//! Asks the provider about a route's intents in doubt, and about acknowledged ones that it may yet confirm.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use metrics::counter;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use super::Route;
use super::attempt::storable;
use crate::database::DbError;
use crate::decision::{Event, Evidence, LookupTimes, Source};
use crate::presence::View;
use crate::providers::{Answer, Lookup, Question};
use crate::store::{Lease, Locking, Store};
use crate::telemetry::Outage;

const AT_ONCE: usize = 32;
/// The shortest and the longest time between two looks for work.
const BUSY_POLL: Duration = Duration::from_millis(50);
const IDLE_POLL: Duration = Duration::from_secs(1);
const LONGEST_QUESTION: Duration = Duration::from_secs(30);
const PAYLOAD_BYTES: i32 = 64 * 1024;

pub(crate) struct Lookups {
    route: Arc<Route>,
    lookup: Arc<dyn Lookup>,
    times: LookupTimes,
    store: Store,
    fleet: watch::Receiver<View>,
    asking: JoinSet<(Lease, Answer)>,
    /// How far this worker's share of the rate is used up.
    spent_until: Instant,
    provider_outage: Outage,
}

impl Lookups {
    pub fn of(route: &Arc<Route>, store: &Store, fleet: &watch::Receiver<View>) -> Option<Self> {
        let (lookup, times) = route.lookup.clone().zip(route.rules().lookup)?;
        let (route, store, fleet) = (Arc::clone(route), store.clone(), fleet.clone());
        let (asking, spent_until, provider_outage) = (JoinSet::new(), Instant::now(), Outage::of("lookup"));
        Some(Self { route, lookup, times, store, fleet, asking, spent_until, provider_outage })
    }

    /// An answer that is lost here is simply asked for again.
    pub async fn run(mut self) {
        let mut outage = Outage::of("lookup_store");
        loop {
            let began = Instant::now();
            let rest = match async { self.record_answers().await.and(self.ask_more().await) }.await {
                Ok(is_busy) => {
                    outage.over();
                    if is_busy { BUSY_POLL } else { (self.times.every / 2).clamp(BUSY_POLL, IDLE_POLL) }
                }
                Err(error) => outage.failed(&error),
            };
            sleep_until(began + rest).await;
        }
    }

    /// Says whether anything is under way.
    async fn ask_more(&mut self) -> Result<bool, DbError> {
        let workers = self.fleet.borrow().routes.get(&self.route.name).map_or(1, |workers| workers.count.max(1));
        let (interval, now) = (self.times.rate.interval() * workers.unsigned_abs(), Instant::now());
        self.spent_until = self.spent_until.max(now - BUSY_POLL * 2);
        let earned =
            now.checked_duration_since(self.spent_until).map_or(0, |free| 1 + free.div_duration_f64(interval) as usize);
        let most = earned.min(AT_ONCE - self.asking.len());
        if most == 0 {
            return Ok(true);
        }
        let leases = self.store.lease_lookups(&self.route.name, most as i32, &self.times).await?;
        if !leases.is_empty() {
            self.spent_until += interval * leases.len() as u32;
            let ids: Vec<_> = leases.iter().map(|lease| lease.id).collect();
            let messages = self.store.messages(&ids, PAYLOAD_BYTES).await?;
            let mut messages: HashMap<_, _> = messages.into_iter().map(|message| (message.id, message)).collect();
            for (lease, message) in
                leases.into_iter().filter_map(|lease| messages.remove(&lease.id).map(|found| (lease, found)))
            {
                let question = Question {
                    id: lease.id,
                    destination: message.destination,
                    receipt: lease.receipt.clone(),
                    payload: message.payload,
                    first_attempt_at: lease.first_attempt_at,
                    deadline: Instant::now() + self.route.rules().timeout.min(LONGEST_QUESTION),
                };
                let lookup = Arc::clone(&self.lookup);
                self.asking.spawn(async move {
                    fail_point!("before_question");
                    let answer = lookup.ask(&question).await;
                    fail_point!("after_question");
                    (lease, answer)
                });
            }
        }
        Ok(!self.asking.is_empty())
    }

    async fn record_answers(&mut self) -> Result<(), DbError> {
        let mut events = Vec::new();
        while let Some(asked) = self.asking.try_join_next() {
            events.extend(asked.ok().and_then(|(lease, answer)| self.hear(&lease, answer)));
        }
        if events.is_empty() {
            return Ok(());
        }
        let ids: Vec<_> = events.iter().map(|&(id, _)| id).collect();
        let (mut ledger, rules) = (self.store.begin_locking(&ids, Locking::Skip).await?, self.route.rules());
        if !ledger.same_lineage {
            return ledger.roll_back().await;
        }
        for (id, event) in &events {
            if let Ok(applied) = ledger.apply(*id, event, &rules) {
                tracing::debug!(%id, route = self.route.name, state = %applied.state, "a lookup gave evidence");
            }
        }
        fail_point!("before_answer");
        ledger.commit().await?;
        fail_point!("after_answer");
        Ok(())
    }

    fn hear(&mut self, lease: &Lease, answer: Answer) -> Option<(Uuid, Event)> {
        let (said, evidence) = match answer {
            Answer::Evidence { status, receipt } => (status.as_str(), Some((status, receipt))),
            Answer::Nothing => ("nothing", None),
            Answer::Failed { why, retry_after } => {
                self.provider_outage.failed(&format_args!("route {}: {why}", self.route.name));
                self.spent_until =
                    retry_after.map_or(self.spent_until, |wait| self.spent_until.max(Instant::now() + wait));
                ("error", None)
            }
        };
        counter!("sendproof_lookups_total", "route" => self.route.name.clone(), "answer" => said).increment(1);
        let (status, receipt) = evidence?;
        let source = Source::Lookup { asked_at: lease.at, attempts: lease.attempts };
        Some((
            lease.id,
            Event::Evidence(Evidence { source, status, attempt: None, receipt: receipt.map(storable), text: None }),
        ))
    }
}
