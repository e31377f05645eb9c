//! Bounds on settings. They catch slips of the hand and keep later arithmetic from overflowing.

use std::ops::RangeInclusive;
use std::time::Duration;

use humantime::format_duration;

pub(super) const TIMEOUT: RangeInclusive<Duration> = Duration::from_millis(10)..=Duration::from_hours(1);
pub(super) const BACKOFF: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_hours(30 * 24);
pub(super) const REPUBLISH_AFTER: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_hours(24);
pub(super) const WINDOW: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_hours(366 * 24);
pub(super) const RETENTION: RangeInclusive<Duration> = Duration::ZERO..=Duration::from_hours(100 * 366 * 24);
pub(super) const CONCURRENCY: RangeInclusive<u32> = 1..=10_000;
pub(super) const THRESHOLD: RangeInclusive<u32> = 1..=1_000_000;
pub(super) const MAX_ATTEMPTS: RangeInclusive<u32> = 1..=10_000;

/// A prefix, a route and a dot between them must fit AMQP's 255 bytes for a queue's name.
const NAME_CHARS: usize = 100;

pub(super) fn duration(value: Duration, range: RangeInclusive<Duration>) -> Result<(), String> {
    require(range.contains(&value), || {
        format!("must be from {} to {}", format_duration(*range.start()), format_duration(*range.end()))
    })
}

pub(super) fn count(value: u32, range: RangeInclusive<u32>) -> Result<(), String> {
    require(range.contains(&value), || format!("must be from {} to {}", range.start(), range.end()))
}

pub(super) fn name(name: &str) -> Result<(), String> {
    let fits = name.len() <= NAME_CHARS
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    require(fits, || {
        format!("a name is 1 to {NAME_CHARS} letters, digits, `_`, `.` or `-`, and starts with a letter or digit")
    })
}

pub(super) fn pointer(text: &str) -> Result<(), String> {
    require(text.is_empty() || text.starts_with('/'), || "must be a JSON pointer, such as \"/id\"")
}

pub(super) fn require<P: Into<String>>(holds: bool, problem: impl FnOnce() -> P) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem().into()) }
}
