//! Calls that wait. However many there are, one task polls for them, and only while there are any.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Failure;
use crate::database::DbError;
use crate::decision::State;
use crate::store::{Filter, IntentView, Store};

/// Over HTTP and MCP.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(60);
pub(crate) const MOST_WAITERS: usize = 2000;
const SHORTEST_REST: Duration = Duration::from_millis(50);
const LONGEST_REST: Duration = Duration::from_millis(500);

/// For the whole process, whatever the database.
static PLACES: Semaphore = Semaphore::const_new(MOST_WAITERS);

/// What the poller last found of an intent.
type Look = Result<Option<IntentView>, DbError>;

#[derive(Clone)]
pub(crate) struct Waiters(Arc<Shared>);

struct Shared {
    store: Store,
    stop: CancellationToken,
    feed_end: watch::Sender<Option<String>>,
    polling: Mutex<Polling>,
}

#[derive(Default)]
struct Polling {
    is_running: bool,
    /// Those that the poller has not yet taken over.
    newcomers: Vec<Waiter>,
}

struct Waiter {
    id: Uuid,
    looks: watch::Sender<Look>,
}

impl Waiters {
    /// `stop` ends every wait.
    pub fn new(store: Store, stop: CancellationToken) -> Self {
        let feed_end = watch::Sender::new(None);
        Self(Arc::new(Shared { store, stop, feed_end, polling: Mutex::default() }))
    }

    /// For whatever else a waiting call reads, so that a crowd of them takes no connection from other calls.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// Hold the permit while waiting.
    pub fn admit(&self) -> Result<SemaphorePermit<'_>, Failure> {
        PLACES.try_acquire().map_err(|_| Failure::TooManyWaiters)
    }

    pub(super) async fn time_up(&self, wait: Duration) {
        self.0.stop.run_until_cancelled(sleep(wait)).await;
    }

    /// The intent, once it is closed, held or unresolved, or when the time is up. An outage is waited out.
    pub async fn intent(
        &self,
        id: Uuid,
        wait: Duration,
        is_seen: impl Fn(&IntentView) -> bool,
    ) -> Result<IntentView, Failure> {
        let (sender, mut looks) = watch::channel(Ok(None));
        self.0.polling().newcomers.push(Waiter { id, looks: sender });
        self.start_polling();
        let mut time_up = pin!(self.time_up(wait));
        // However short the wait, there is one look.
        let _ = looks.changed().await;
        loop {
            let look = looks.borrow_and_update().clone().map(|found| found.filter(&is_seen));
            let goes_on = match &look {
                Ok(Some(intent)) => matches!(intent.state, State::Pending | State::Queued | State::Attempted),
                Ok(None) => false,
                Err(error) => matches!(error, DbError::Unreachable { .. }),
            };
            if goes_on {
                tokio::select! {
                    biased;
                    () = &mut time_up => {}
                    Ok(()) = looks.changed() => continue,
                }
            }
            return look?.ok_or(Failure::NotFound(id));
        }
    }

    /// Changes whenever the feed has grown.
    pub(super) fn feed_end(&self) -> watch::Receiver<Option<String>> {
        let receiver = self.0.feed_end.subscribe();
        self.start_polling();
        receiver
    }

    fn start_polling(&self) {
        if !std::mem::replace(&mut self.0.polling().is_running, true) {
            tokio::spawn(Arc::clone(&self.0).poll());
        }
    }
}

impl Shared {
    fn polling(&self) -> MutexGuard<'_, Polling> {
        self.polling.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn poll(self: Arc<Self>) {
        let mut waiters = Vec::new();
        while self.gather(&mut waiters) {
            let began = Instant::now();
            if !waiters.is_empty() {
                self.look_at_intents(&waiters).await;
            }
            if !self.feed_end.is_closed() {
                // A failure counts as a change, so that each reader meets the error for itself.
                let end = self.store.feed_end().await.ok();
                self.feed_end.send_if_modified(|known| std::mem::replace(known, end.clone()) != end || end.is_none());
            }
            sleep((began.elapsed() * 5).clamp(SHORTEST_REST, LONGEST_REST)).await;
        }
    }

    /// Takes in the newcomers, drops those that have left, and says whether anyone still waits.
    fn gather(&self, waiters: &mut Vec<Waiter>) -> bool {
        let mut polling = self.polling();
        waiters.append(&mut polling.newcomers);
        waiters.retain(|waiter| !waiter.looks.is_closed());
        polling.is_running = !waiters.is_empty() || !self.feed_end.is_closed();
        polling.is_running
    }

    async fn look_at_intents(&self, waiters: &[Waiter]) {
        let filter = Filter { ids: waiters.iter().map(|waiter| waiter.id).collect(), ..Filter::default() };
        let found = self.store.list(&filter, None, i64::MAX).await;
        let found = found.map(|all| all.into_iter().map(|intent| (intent.id, intent)).collect::<HashMap<_, _>>());
        for Waiter { id, looks } in waiters {
            let _ = looks.send(found.as_ref().map(|found| found.get(id).cloned()).map_err(DbError::clone));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::database::Database;

    /// With no server behind it.
    fn waiters() -> (Waiters, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("url = 'postgres://nobody@/none?host={}'", folder.path().display());
        let database = Database::new(&toml::from_str(&url).unwrap(), 1).unwrap();
        (Waiters::new(Store::new(database, "test"), CancellationToken::new()), folder)
    }

    #[tokio::test]
    async fn the_poller_ends_when_the_last_waiter_has_left() {
        let (waiters, _folder) = waiters();
        let feed_end = waiters.feed_end();
        let left = tokio::time::timeout(SHORTEST_REST, waiters.intent(Uuid::nil(), LONGEST_WAIT, |_| true)).await;
        assert!(left.is_err() && waiters.0.polling().is_running);
        drop(feed_end);
        let began = Instant::now();
        while waiters.0.polling().is_running {
            assert!(began.elapsed() < Duration::from_secs(20), "it still polls");
            sleep(SHORTEST_REST).await;
        }
    }

    #[tokio::test]
    async fn one_waiter_too_many_is_refused_until_another_leaves() {
        let (waiters, _folder) = waiters();
        let mut places: Vec<_> = (0..MOST_WAITERS).map(|_| waiters.admit().unwrap()).collect();
        assert!(matches!(waiters.admit(), Err(Failure::TooManyWaiters)));
        places.pop();
        assert!(waiters.admit().is_ok());
    }
}
