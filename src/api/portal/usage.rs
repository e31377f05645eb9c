//! How much each tenant has used the portal this minute, in this process.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use axum::http::StatusCode;

use crate::api::problem::Problem;

const ACTIONS: u32 = 60;
const PAGES: u32 = 600;

#[derive(Default)]
pub(in crate::api) struct Usage(Mutex<Minute>);

#[derive(Default)]
struct Minute {
    began: Option<std::time::Instant>,
    /// By route, tenant, and whether they were actions.
    counts: HashMap<(String, String, bool), u32>,
}

impl Usage {
    pub(super) fn count(&self, route: &str, tenant: &str, is_action: bool) -> Result<(), Problem> {
        let mut minute = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if minute.began.is_none_or(|began| began.elapsed().as_secs() >= 60) {
            *minute = Minute { began: Some(std::time::Instant::now()), counts: HashMap::new() };
        }
        let count = minute.counts.entry((route.to_owned(), tenant.to_owned(), is_action)).or_default();
        *count = count.saturating_add(1);
        let (most, what) = if is_action { (ACTIONS, "actions") } else { (PAGES, "pages") };
        if *count > most {
            let why = format!("the limit is {most} {what} a minute; wait a little, and try again");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        Ok(())
    }
}
