//! Reading a request's body, within limits of size, time, nesting and memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::problem::Problem;

/// For a body with no payload in it. The limit on connections bounds what these take together.
pub(super) const SMALL_BYTES: usize = 64 * 1024;
/// Room for the largest payload with every byte escaped.
pub(super) const LARGE_BYTES: usize = 8 * 1024 * 1024;
const ALL_LARGE_BYTES: usize = 4 * LARGE_BYTES;
/// One caller always leaves room for another's largest body.
const ONE_CALLERS_BYTES: usize = ALL_LARGE_BYTES - LARGE_BYTES;
const ROOM_WITHIN: Duration = Duration::from_secs(5);
/// A body has this long, and a second more for each `BYTES_A_SECOND` that have come, up to `BODY_WITHIN`.
const FIRST_BYTES_WITHIN: Duration = Duration::from_secs(3);
const BYTES_A_SECOND: usize = 32 * 1024;
const BODY_WITHIN: Duration = Duration::from_secs(10);
/// A body this far behind that pace needs one of `SLOW_PLACES`, so that slow senders cannot take every connection.
const SLOW_AFTER: Duration = Duration::from_secs(1);
static SLOW_PLACES: Semaphore = Semaphore::const_new(256);
const DEEPEST: usize = 128;

/// The memory that large bodies share.
pub(super) struct Room {
    all: Arc<Semaphore>,
    /// By the name of a token or a route, of which the configuration has few.
    callers: Mutex<HashMap<String, Arc<Semaphore>>>,
}

/// Hold it for as long as anything made from the body lives.
#[derive(Default)]
pub(super) struct Reserved(Vec<OwnedSemaphorePermit>);

impl Default for Room {
    fn default() -> Self {
        Self { all: Arc::new(Semaphore::new(ALL_LARGE_BYTES)), callers: Mutex::default() }
    }
}

impl Room {
    pub async fn read(&self, caller: &str, body: Body) -> Result<(Bytes, Reserved), Problem> {
        self.read_up_to(caller, body, LARGE_BYTES).await
    }

    /// Room is taken only by a sender that has shown that it sends. One that names no length gets twice what it has sent.
    pub async fn read_up_to(&self, caller: &str, body: Body, most_bytes: usize) -> Result<(Bytes, Reserved), Problem> {
        let mut reader = Reader::new(body, most_bytes)?;
        let (mut reserved, mut room) = (Reserved::default(), SMALL_BYTES);
        while reader.read_past(room).await? {
            let wanted = reader.declared.unwrap_or((reader.bytes.len() * 2).min(most_bytes));
            let (asked_at, more) = (Instant::now(), wanted.saturating_sub(room) as u32);
            for shared in [self.of(caller), Arc::clone(&self.all)] {
                let granted = timeout_at(asked_at + ROOM_WITHIN, shared.acquire_many_owned(more)).await;
                let busy = || {
                    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too many large bodies at once; nothing was stored")
                };
                reserved.0.push(granted.ok().and_then(Result::ok).ok_or_else(busy)?);
            }
            // That wait was ours, and does not count against the sender.
            reader.began += asked_at.elapsed();
            reader.bytes.reserve_exact(wanted.saturating_sub(reader.bytes.len()));
            room = wanted;
        }
        Ok((reader.bytes.into(), reserved))
    }

    fn of(&self, caller: &str) -> Arc<Semaphore> {
        let mut callers = self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(callers.entry(caller.to_owned()).or_insert_with(|| Arc::new(Semaphore::new(ONE_CALLERS_BYTES))))
    }
}

struct Reader {
    body: Body,
    declared: Option<usize>,
    most_bytes: usize,
    /// Copied as they come: kept apart, one-byte chunks would take many times their size.
    bytes: Vec<u8>,
    began: Instant,
    slow_place: Option<SemaphorePermit<'static>>,
}

fn too_large(most_bytes: usize) -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {most_bytes} bytes"))
}

impl Reader {
    /// A declared length over the limit is refused before a byte is read.
    fn new(body: Body, most_bytes: usize) -> Result<Self, Problem> {
        let declared = body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        if declared.is_some_and(|size| size > most_bytes) {
            return Err(too_large(most_bytes));
        }
        Ok(Self { body, declared, most_bytes, bytes: Vec::new(), began: Instant::now(), slow_place: None })
    }

    /// Reads until it has more than `size` bytes, and then says true, or until the end.
    async fn read_past(&mut self, size: usize) -> Result<bool, Problem> {
        while self.bytes.len() <= size {
            let earned = Duration::from_secs_f64(self.bytes.len() as f64 / BYTES_A_SECOND as f64);
            let grace = if self.slow_place.is_some() { FIRST_BYTES_WITHIN } else { SLOW_AFTER };
            match timeout_at(self.began + (grace + earned).min(BODY_WITHIN), self.body.frame()).await {
                Ok(None) => return Ok(false),
                Ok(Some(frame)) => {
                    let data =
                        frame.map_err(|_| Problem::invalid("the body broke off"))?.into_data().unwrap_or_default();
                    if self.bytes.len() + data.len() > self.most_bytes {
                        return Err(too_large(self.most_bytes));
                    }
                    self.bytes.extend_from_slice(&data);
                }
                Err(_) => self.slow_place = Some(self.take_slow_place()?),
            }
        }
        Ok(true)
    }

    fn take_slow_place(&self) -> Result<SemaphorePermit<'static>, Problem> {
        let why = match self.slow_place {
            None => "too many bodies are arriving slowly; send this one at once".to_owned(),
            Some(_) => {
                format!("the body must arrive at {BYTES_A_SECOND} bytes a second or more, and within {BODY_WITHIN:?}")
            }
        };
        let place = self.slow_place.is_none().then(|| SLOW_PLACES.try_acquire().ok()).flatten();
        place.ok_or_else(|| Problem::new(StatusCode::REQUEST_TIMEOUT, why))
    }
}

pub(super) async fn read_body(body: Body, most_bytes: usize) -> Result<Bytes, Problem> {
    let mut reader = Reader::new(body, most_bytes)?;
    reader.read_past(most_bytes).await?;
    Ok(reader.bytes.into())
}

/// Nothing, or `null`, counts as an empty object.
pub(super) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Problem> {
    let bytes = match bytes.trim_ascii() {
        b"" | b"null" => b"{}",
        [b'{', ..] => bytes,
        _ => return Err(Problem::invalid("expected a JSON object")),
    };
    if is_too_deep(bytes) {
        return Err(Problem::invalid(format!("the JSON is nested over the limit of {DEEPEST} levels")));
    }
    serde_json::from_slice(bytes).map_err(Problem::invalid)
}

/// The parser's own limit leaves out a value that is kept as written.
fn is_too_deep(json: &[u8]) -> bool {
    let (mut depth, mut in_string, mut bytes) = (0usize, false, json.iter());
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) if depth == DEEPEST => return true,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
