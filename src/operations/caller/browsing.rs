//! The console's lists, as a token or a person sees them.

use std::cmp::Reverse;
use std::time::Duration;

use uuid::Uuid;

use super::Caller;
use crate::operations::Failure;
use crate::store::{DoubtGroup, Filter, IntentView, Listing, Store};

/// Doubts that are further apart than this are taken to have different causes.
const LONGEST_LULL: Duration = Duration::from_mins(5);

impl Caller {
    fn confine_listing(&self, listing: Listing) -> Result<Listing, Failure> {
        Ok(Listing { filter: self.confine(listing.filter)?, ..listing })
    }

    pub async fn browse(
        &self,
        listing: Listing,
        after: Option<Uuid>,
        limit: usize,
    ) -> Result<Vec<IntentView>, Failure> {
        let listing = self.confine_listing(listing)?;
        let ask = |store: Store| {
            let listing = listing.clone();
            async move {
                let ids = store.browse(&listing, after, limit as i64).await?;
                // One may have moved on since.
                let filter = Filter { ids, ..listing.filter };
                Ok(if filter.ids.is_empty() { Vec::new() } else { store.list(&filter, None, i64::MAX).await? })
            }
        };
        let mut intents: Vec<_> = self.databases.gather(ask, |_| false).await?.into_iter().flatten().collect();
        intents.sort_by_key(|intent| intent.id);
        if listing.is_newest_first() {
            intents.reverse();
        }
        intents.truncate(limit);
        Ok(intents)
    }

    /// Whether a search finds only ids and keys, in any of the databases.
    pub async fn is_search_partial(&self) -> Result<bool, Failure> {
        let ask = |store: Store| async move { Ok(store.is_too_large_to_search().await?) };
        Ok(self.databases.gather(ask, |_| false).await?.contains(&true))
    }

    /// The largest first.
    pub async fn doubt_groups(&self, listing: Listing) -> Result<Vec<DoubtGroup>, Failure> {
        let listing = self.confine_listing(listing)?;
        let ask = |store: Store| {
            let listing = listing.clone();
            async move { Ok(store.doubts_by_minute(&listing).await?) }
        };
        let mut groups: Vec<_> = self.databases.gather(ask, |_| false).await?.into_iter().flatten().collect();
        groups.dedup_by(|later, group| {
            let goes_on = (&later.database, &later.route, &later.reason)
                == (&group.database, &group.route, &group.reason)
                && later.first_at <= group.last_at + LONGEST_LULL;
            if goes_on {
                group.last_at = later.last_at;
                group.count += later.count;
            }
            goes_on
        });
        groups.sort_by_key(|group| (Reverse(group.count), group.first_at));
        Ok(groups)
    }
}
