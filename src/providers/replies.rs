//! What an HTTP reply proves.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use http::header::{DATE, RETRY_AFTER};
use serde_json::value::RawValue;

use crate::config::Statuses;
use crate::decision::{Doubt, Proof, Verdict};

/// Real providers ask for hours. More than a day is taken for a mistake.
pub(super) const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(24);
pub(super) const RECEIPT_CHARS: usize = 256;

/// Refusals are an allow-list. The verdict has no receipt yet.
pub(super) fn verdict(status: u16, headers: &HeaderMap, overrides: &Statuses) -> Verdict {
    let accepted = Verdict::Accepted { receipt: None };
    let deferred = || Verdict::NotAccepted(Proof::Deferred { retry_after: retry_after(headers) });
    let rejected = Verdict::NotAccepted(Proof::Rejected);
    match status {
        200..=299 => accepted,
        _ if overrides.acknowledged.contains(&status) => accepted,
        _ if overrides.retry.contains(&status) => deferred(),
        _ if overrides.rejected.contains(&status) => rejected,
        401 | 408 | 421 | 425 | 429 => deferred(),
        301 | 307 | 308 | 400 | 402..=406 | 410 | 411 | 413..=415 | 422 | 431 => rejected,
        _ => Verdict::Unknown(Doubt::AmbiguousReply),
    }
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let wait = match text(RETRY_AFTER)?.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX),
        // The provider's own `Date` cancels any difference between its clock and ours.
        _ => date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).unwrap_or_default(),
    };
    Some(wait.min(LONGEST_RETRY_AFTER))
}

pub(super) fn receipt(body: &[u8], pointer: &str) -> Option<String> {
    word(body, pointer).filter(|word| !["true", "false"].contains(&word.as_str()))
}

/// The string, number or boolean at a JSON pointer. A number keeps its digits, however many.
pub(super) fn word(body: &[u8], pointer: &str) -> Option<String> {
    if body.is_empty() {
        return None;
    }
    let document = str::from_utf8(body).ok()?.trim();
    let found = pointer.split('/').skip(1).try_fold(document, child)?;
    let receipt = match found.as_bytes().first()? {
        b'"' => serde_json::from_str(found).ok()?,
        b'-' | b'0'..=b'9' | b't' | b'f' => serde_json::from_str::<&RawValue>(found).ok()?.get().to_owned(),
        _ => return None,
    };
    // Part of a receipt would name nothing, or something else.
    let fits = (1..=RECEIPT_CHARS).contains(&receipt.chars().count()) && !receipt.contains('\0');
    fits.then_some(receipt)
}

fn child<'a>(json: &'a str, token: &str) -> Option<&'a str> {
    let child: &RawValue = if json.starts_with('[') {
        serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(token.parse::<usize>().ok()?)?
    } else {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
        if token.contains('~') {
            members.get(&token.replace("~1", "/").replace("~0", "~"))?
        } else {
            members.get(token)?
        }
    };
    Some(child.get())
}
