//! Keeps an idle database to two connections. A process that serves fifty would otherwise hold hundreds, since its
//! polls now and then fall together.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

const WHEN_IDLE: usize = 2;
/// Polls are much quicker than this, so a call that waits longer is behind real work.
const PATIENCE: Duration = Duration::from_millis(200);
/// How long after its last work a database counts as busy, and a connection as needed.
pub(super) const QUIET_AFTER: Duration = Duration::from_secs(5);

pub(super) struct Thrift {
    turns: Arc<Semaphore>,
    busy_until: Mutex<Instant>,
}

impl Thrift {
    pub fn new() -> Self {
        Self { turns: Arc::new(Semaphore::new(WHEN_IDLE)), busy_until: Mutex::new(Instant::now()) }
    }

    pub fn note_work(&self) {
        *self.busy_until.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now() + QUIET_AFTER;
    }

    pub fn is_busy(&self) -> bool {
        Instant::now() < *self.busy_until.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hold it while using a connection. A busy database needs none.
    pub async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        if self.is_busy() {
            return None;
        }
        let turn = timeout(PATIENCE, Arc::clone(&self.turns).acquire_owned()).await;
        turn.inspect_err(|_| self.note_work()).ok()?.ok()
    }
}
