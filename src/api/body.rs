//! Reading a request's body, within limits of size, time, nesting and memory.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::problem::Problem;

/// For a body with no payload in it. The limit on connections bounds what these take together.
pub(super) const SMALL_BYTES: usize = 64 * 1024;
/// Room for the largest payload with every byte escaped.
pub(super) const LARGE_BYTES: usize = 8 * 1024 * 1024;
const ALL_LARGE_BYTES: usize = 4 * LARGE_BYTES;
const ROOM_WITHIN: Duration = Duration::from_secs(5);
const BODY_WITHIN: Duration = Duration::from_secs(10);
const DEEPEST: usize = 128;

/// The memory that large bodies share.
pub(super) struct Room(Semaphore);

impl Default for Room {
    fn default() -> Self {
        Self(Semaphore::new(ALL_LARGE_BYTES))
    }
}

impl Room {
    /// Hold the permit for as long as anything made from the body lives.
    pub async fn read(&self, body: Body) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Problem> {
        self.read_up_to(body, LARGE_BYTES).await
    }

    pub async fn read_up_to(
        &self,
        body: Body,
        most_bytes: usize,
    ) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Problem> {
        let size = declared_size(&body, most_bytes)?.unwrap_or(most_bytes);
        let mut permit = None;
        if size > SMALL_BYTES {
            let busy =
                || Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too many large bodies at once; nothing was stored");
            let granted = timeout(ROOM_WITHIN, self.0.acquire_many(size as u32)).await;
            permit = Some(granted.ok().and_then(Result::ok).ok_or_else(busy)?);
        }
        let bytes = read_body(body, most_bytes).await?;
        // A chunked body had to reserve the most that it could be.
        Ok((bytes.clone(), permit.and_then(|mut reserved| reserved.split(bytes.len()))))
    }
}

fn too_large(most_bytes: usize) -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {most_bytes} bytes"))
}

fn declared_size(body: &Body, most_bytes: usize) -> Result<Option<usize>, Problem> {
    match body.size_hint().exact() {
        Some(size) if size > most_bytes as u64 => Err(too_large(most_bytes)),
        size => Ok(size.map(|size| size as usize)),
    }
}

/// A declared length over the limit is refused before a byte is read.
pub(super) async fn read_body(mut body: Body, most_bytes: usize) -> Result<Bytes, Problem> {
    let mut bytes = Vec::with_capacity(declared_size(&body, most_bytes)?.unwrap_or(0));
    // Copied as they come: kept apart, one-byte chunks would take many times their size.
    let read = async {
        while let Some(frame) = body.frame().await {
            let data = frame.map_err(|_| Problem::invalid("the body broke off"))?.into_data().unwrap_or_default();
            if bytes.len() + data.len() > most_bytes {
                return Err(too_large(most_bytes));
            }
            bytes.extend_from_slice(&data);
        }
        Ok(bytes.into())
    };
    let too_slow =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, format!("the body must arrive within {BODY_WITHIN:?}"));
    timeout(BODY_WITHIN, read).await.map_err(too_slow)?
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
