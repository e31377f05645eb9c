//! Waiting for an intent, and following changes, as a token.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Caller, texts_of};
use crate::operations::{Detail, Failure, Waiters, read_changes};
use crate::store::{Change, IntentView, Store};

/// How many changes are read at a time, once some have been passed over.
const STRIDE: usize = 1000;
/// Bounds the work for a token that sees few of the changes.
const MOST_READS: usize = 10;

#[derive(Serialize, ToSchema)]
pub(crate) struct ChangePage {
    changes: Vec<Change>,
    /// The `after` of the next call. It moves past changes that the token may not see, and is null only while there
    /// has been no change.
    next: Option<String>,
}

impl Caller {
    /// The intent, once it is closed, held or unresolved, or when the time is up.
    pub async fn wait_for(&self, id: Uuid, wait: Duration) -> Result<IntentView, Failure> {
        let waiters = self.databases.waiters(&self.databases.store_of(id).await?);
        let _place = waiters.admit()?;
        self.wait_with(waiters, id, wait).await
    }

    async fn wait_with(&self, waiters: &Waiters, id: Uuid, wait: Duration) -> Result<IntentView, Failure> {
        let is_seen = |found: &IntentView| self.sees(&found.route, found.sender.as_deref(), found.tenant.as_deref());
        waiters.intent(id, wait, is_seen).await
    }

    pub async fn wait_and_show(&self, id: Uuid, wait: Duration) -> Result<Detail, Failure> {
        if wait.is_zero() {
            return self.show(id).await;
        }
        let waiters = self.databases.waiters(&self.databases.store_of(id).await?);
        // Kept until the history is read, since that may have to queue for the connection.
        let _place = waiters.admit()?;
        let mut detail = Detail::of(waiters.store(), self.wait_with(waiters, id, wait).await?).await?;
        self.conceal(id, texts_of(&mut detail.history));
        Ok(detail)
    }

    /// Returns as soon as there is a change for this token, or when the time is up.
    pub async fn changes(&self, after: Option<String>, limit: usize, wait: Duration) -> Result<ChangePage, Failure> {
        let waiters = self.databases.waiters(self.store()?);
        let mut page = ChangePage { changes: Vec::new(), next: after };
        if wait.is_zero() {
            self.fill(self.store()?, &mut page, limit).await?;
            return Ok(page);
        }
        let _place = waiters.admit()?;
        // Watched from before the first read, so that no change can fall between the two.
        let (mut feed_end, mut time_up) = (waiters.feed_end(), pin!(waiters.time_up(wait)));
        loop {
            feed_end.mark_unchanged();
            let is_at_end = self.fill(waiters.store(), &mut page, limit).await?;
            if !page.changes.is_empty() || time_up.as_mut().now_or_never().is_some() {
                return Ok(page);
            }
            if is_at_end {
                tokio::select! {
                    () = &mut time_up => return Ok(page),
                    Ok(()) = feed_end.changed() => {}
                }
            }
        }
    }

    /// Adds the changes that the token sees, and says whether it read to the feed's end.
    async fn fill(&self, store: &Store, page: &mut ChangePage, limit: usize) -> Result<bool, Failure> {
        for read in 0..MOST_READS {
            let most = if read == 0 { limit } else { STRIDE };
            let changes = read_changes(store, page.next.as_deref(), most, self.sender.is_some()).await?;
            let is_at_end = changes.len() < most;
            for change in changes {
                page.next = Some(change.cursor.clone());
                if self.sees(&change.route, change.sender.as_deref(), change.tenant.as_deref()) {
                    page.changes.push(change);
                }
                if page.changes.len() == limit {
                    return Ok(false);
                }
            }
            if is_at_end {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
