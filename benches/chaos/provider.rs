//! A provider that misbehaves and keeps a true ledger. It never deduplicates.
//! It reads only the id and the payload, which stand at fixed places, so that it is cheap without optimisation.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;
use uuid::Uuid;

use crate::checker::{Outcome, Request};
use crate::link::serve;
use crate::workload::TIMEOUT;

/// SQL for the payload that carries the number `message`.
pub const PAYLOAD: &str = r#"'{"message":"' || lpad(message::text, 9, '0') || '"}'"#;

const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\n{\"id\":\"r\"}";
const BUSY: &[u8] = b"HTTP/1.1 429 Too Many Requests\r\ncontent-length: 0\r\n\r\n";
const INVALID: &[u8] = b"HTTP/1.1 422 Unprocessable Content\r\ncontent-length: 0\r\n\r\n";
const BROKEN: &[u8] = b"HTTP/1.1 500 Internal Server Error\r\ncontent-length: 0\r\n\r\n";
/// Past the worker's patience, and well inside `settle`.
const STALL: Duration = TIMEOUT.saturating_add(Duration::from_secs(1));

#[derive(Clone, Copy)]
pub enum Conduct {
    Accept,
    Dawdle,
    Refuse,
    Reject,
    Stall,
    LoseReply,
    Break,
}

struct Books {
    seed: u64,
    ledger: Vec<Request>,
    /// For each id: how many requests came, and whether one was accepted.
    intents: HashMap<Uuid, (u64, bool), foldhash::fast::RandomState>,
    ordered_conduct: Vec<Conduct>,
    is_calm: bool,
}

#[derive(Clone)]
pub struct Provider(Arc<Mutex<Books>>);

impl Provider {
    pub fn start(seed: u64) -> Result<(Self, SocketAddr)> {
        let books =
            Books { seed, ledger: vec![], intents: HashMap::default(), ordered_conduct: vec![], is_calm: false };
        let provider = Self(Arc::new(Mutex::new(books)));
        let serving = provider.clone();
        Ok((provider, serve(move |stream| serving.clone().converse(stream))?))
    }

    pub fn treat_next(&self, requests: usize, conduct: Conduct) {
        self.books().ordered_conduct.extend(vec![conduct; requests]);
    }

    /// From now on it accepts everything.
    pub fn calm(&self) {
        self.books().is_calm = true;
    }

    pub fn intents_seen(&self) -> usize {
        self.books().intents.len()
    }

    pub fn has_accepted(&self, id: Uuid) -> bool {
        self.books().intents.get(&id).is_some_and(|&(_, accepted)| accepted)
    }

    pub fn ledger(&self) -> Vec<Request> {
        self.books().ledger.clone()
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().expect("the provider panicked")
    }

    async fn converse(self, mut stream: TcpStream) -> Option<()> {
        let mut buffer = [0; 2048];
        loop {
            let mut length = 0;
            while !matches!(buffer[..length], [b'P', .., b'}'] | [b'G', .., b'\r', b'\n', b'\r', b'\n']) {
                length += stream.read(&mut buffer[length..]).await.ok().filter(|&read| read > 0)?;
            }
            let request = &buffer[..length];
            if request[0] == b'G' {
                let accepted = self.has_accepted(id_in(&request["GET /".len()..]));
                let body = format!(r#"{{"status":"{}"}}"#, if accepted { "acknowledged" } else { "not_accepted" });
                let reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
                stream.write_all(reply.as_bytes()).await.ok()?;
            } else {
                let digits = str::from_utf8(&request[length - 11..length - 2]).ok();
                let message = digits.and_then(|digits| digits.parse().ok()).unwrap_or(u32::MAX);
                stream.write_all(self.take(id_in(&request["POST /".len()..]), message).await?).await.ok()?;
            }
        }
    }

    /// Gives the reply, or None to hang up.
    async fn take(&self, id: Uuid, message: u32) -> Option<&'static [u8]> {
        let (conduct, mut dice) = self.books().choose(id, message);
        let either = if dice.bool() { Outcome::Accepted } else { Outcome::NotTaken };
        let (outcome, reply) = match conduct {
            Conduct::Accept | Conduct::Dawdle => (Outcome::Accepted, Some(OK)),
            Conduct::Refuse => (Outcome::NotTaken, Some(BUSY)),
            Conduct::Reject => (Outcome::Rejected, Some(INVALID)),
            Conduct::Stall | Conduct::LoseReply => (either, None),
            Conduct::Break => (either, Some(BROKEN)),
        };
        // While it stalls, a lookup hears `not_accepted` of a request that may yet be accepted.
        if let Conduct::Stall = conduct {
            sleep(STALL).await;
        }
        self.books().enter(Request { id, message, outcome });
        if let Conduct::Dawdle = conduct {
            sleep(Duration::from_millis(dice.u64(20..400))).await;
        }
        reply
    }
}

/// An unreadable id goes in the ledger as one that no intent has.
fn id_in(path: &[u8]) -> Uuid {
    path.get(..36).and_then(|id| Uuid::try_parse_ascii(id).ok()).unwrap_or_default()
}

impl Books {
    fn choose(&mut self, id: Uuid, message: u32) -> (Conduct, Rng) {
        let (requests, _) = self.intents.entry(id).or_default();
        *requests += 1;
        let mut dice = Rng::with_seed(self.seed ^ (u64::from(message) << 32) ^ (*requests << 24));
        let usual = match dice.u32(..1000) {
            0..50 => Conduct::Dawdle,
            50..70 => Conduct::Refuse,
            70..73 => Conduct::Reject,
            73..75 => Conduct::LoseReply,
            75..77 => Conduct::Break,
            77 => Conduct::Stall,
            _ => Conduct::Accept,
        };
        (if self.is_calm { Conduct::Accept } else { self.ordered_conduct.pop().unwrap_or(usual) }, dice)
    }

    fn enter(&mut self, request: Request) {
        self.intents.entry(request.id).or_default().1 |= request.outcome == Outcome::Accepted;
        self.ledger.push(request);
    }
}
