//! A provider that misbehaves and keeps a true ledger. Only its `replay-` paths deduplicate.
//! It reads no more of a request than it must, so that it is cheap without optimisation.

use std::collections::HashMap;
use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;
use uuid::Uuid;

use crate::callbacks::{Callbacks, Form};
use crate::checker::{Outcome, Request};
use crate::link::serve;
use crate::workload::TIMEOUT;

/// SQL for the payload that carries the number `message`.
pub const PAYLOAD: &str = r#"'{"message":"' || lpad(message::text, 9, '0') || '"}'"#;

const WEBHOOK: &str = "POST /webhooks/";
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

pub struct Provider {
    pub address: SocketAddr,
    pub callbacks: Arc<Callbacks>,
    desk: Desk,
    url_file: PathBuf,
    /// The number of the endpoint in `url_file`. The earlier ones still answer.
    endpoint: Mutex<u32>,
}

/// What each connection needs.
#[derive(Clone)]
struct Desk {
    books: Arc<Mutex<Books>>,
    callbacks: Arc<Callbacks>,
}

impl Provider {
    pub fn start(seed: u64, callbacks: Callbacks, url_file: PathBuf) -> Result<Self> {
        let books =
            Books { seed, ledger: vec![], intents: HashMap::default(), ordered_conduct: vec![], is_calm: false };
        let callbacks = Arc::new(callbacks);
        let desk = Desk { books: Arc::new(Mutex::new(books)), callbacks: callbacks.clone() };
        let serving = desk.clone();
        let address = serve(move |stream| serving.clone().converse(stream))?;
        let provider = Self { address, callbacks, desk, url_file, endpoint: Mutex::new(0) };
        provider.move_endpoint()?;
        Ok(provider)
    }

    /// Points the route `replay` at a new endpoint, which knows no id.
    pub fn move_endpoint(&self) -> Result<()> {
        let mut endpoint = self.endpoint.lock().expect("a fault panicked");
        *endpoint += 1;
        let draft = self.url_file.with_extension("new");
        fs::write(&draft, format!("http://{}/{{id}}/replay-{endpoint}", self.address))?;
        Ok(fs::rename(draft, &self.url_file)?)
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
        self.books().has_accepted(id)
    }

    pub fn ledger(&self) -> Vec<Request> {
        self.books().ledger.clone()
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.desk.books()
    }
}

impl Desk {
    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().expect("the provider panicked")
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
                let accepted = self.books().has_accepted(id_in(&request["GET /".len()..]));
                let body = format!(r#"{{"status":"{}"}}"#, if accepted { "acknowledged" } else { "not_accepted" });
                let reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
                stream.write_all(reply.as_bytes()).await.ok()?;
            } else {
                let text = str::from_utf8(request).unwrap_or_default();
                let (request, calls_back) = read(text);
                stream.write_all(self.take(request, calls_back, text.starts_with(WEBHOOK)).await?).await.ok()?;
            }
        }
    }

    /// Gives the reply, or None to hang up.
    async fn take(&self, request: Request, calls_back: Option<Form>, is_webhook: bool) -> Option<&'static [u8]> {
        let (conduct, mut dice) =
            self.books().choose(request, is_webhook || calls_back.is_some() || request.endpoint.is_some());
        let either = if dice.bool() { Outcome::Accepted } else { Outcome::NotTaken };
        let (outcome, reply) = match conduct {
            Conduct::Accept | Conduct::Dawdle => (Outcome::Accepted, Some(OK)),
            Conduct::Refuse => (Outcome::NotTaken, Some(BUSY)),
            // The kind must try again, so this is no ground for `failed`.
            Conduct::Reject if is_webhook => (Outcome::NotTaken, Some(INVALID)),
            Conduct::Reject => (Outcome::Rejected, Some(INVALID)),
            Conduct::Stall | Conduct::LoseReply => (either, None),
            Conduct::Break => (either, Some(BROKEN)),
        };
        // While it stalls, a lookup hears `not_accepted` of a request that may yet be accepted.
        if let Conduct::Stall = conduct {
            sleep(STALL).await;
        }
        let request = Request { outcome, ..request };
        self.books().enter(request);
        // A callback for every plain success would take the processor, and show little.
        if let Some(form) = calls_back
            && (reply != Some(OK) || dice.u32(..10) == 0)
        {
            let (callbacks, dice) = (self.callbacks.clone(), dice.fork());
            tokio::spawn(async move { callbacks.tell_of(request, form, dice).await });
        }
        if let Conduct::Dawdle = conduct {
            sleep(Duration::from_millis(dice.u64(20..400))).await;
        }
        reply
    }
}

/// Also says in which form its route wants callbacks.
fn read(request: &str) -> (Request, Option<Form>) {
    let path = request.split(' ').nth(1).unwrap_or_default();
    let header = |wanted: &str| {
        let mut headers = request.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map_or("", |(_, value)| value.trim())
    };
    let id = if request.starts_with(WEBHOOK) { header("webhook-id") } else { path.trim_start_matches('/') };
    let message = request
        .rsplit_once("message")
        .and_then(|(_, rest)| rest.trim_start_matches(['\\', '"', ':']).get(..9)?.parse().ok());
    let request = Request {
        id: id_in(id.as_bytes()),
        attempt: header("sendproof-attempt").parse().unwrap_or(0),
        message: message.unwrap_or(u32::MAX),
        endpoint: path.rsplit_once("/replay-").and_then(|(_, number)| number.parse().ok()),
        outcome: Outcome::NotTaken,
    };
    let form = match path.rsplit('/').next() {
        Some("callback") => Some(Form::Ours),
        Some("events") => Some(Form::WhatsApp),
        _ => None,
    };
    (request, form)
}

/// An unreadable id goes in the ledger as one that no intent has.
fn id_in(path: &[u8]) -> Uuid {
    path.get(..36).and_then(|id| Uuid::try_parse_ascii(id).ok()).unwrap_or_default()
}

impl Books {
    fn has_accepted(&self, id: Uuid) -> bool {
        self.intents.get(&id).is_some_and(|&(_, accepted)| accepted)
    }

    /// It is rough where the rules on trial show only once an intent has had several bad attempts.
    fn choose(&mut self, Request { id, message, .. }: Request, is_rough: bool) -> (Conduct, Rng) {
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
            100..800 if is_rough && *requests == 2 => Conduct::LoseReply,
            100..250 if is_rough => Conduct::Refuse,
            250..400 if is_rough => Conduct::LoseReply,
            _ => Conduct::Accept,
        };
        (if self.is_calm { Conduct::Accept } else { self.ordered_conduct.pop().unwrap_or(usual) }, dice)
    }

    fn enter(&mut self, request: Request) {
        self.intents.entry(request.id).or_default().1 |= request.outcome == Outcome::Accepted;
        self.ledger.push(request);
    }
}
