//! A stand-in HTTP provider on a raw socket. Its ledger is the judge of what was sent.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use socket2::SockRef;

use super::{PATIENCE, Port, Sent, watch};

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub at: Instant,
    /// 1 for the first request with this idempotency key, 2 for the next.
    pub nth: usize,
    /// 1 for the first request on its connection.
    pub nth_on_connection: usize,
}

impl Request {
    /// Every value under that name, joined with commas.
    pub fn header(&self, name: &str) -> String {
        let named = self.headers.iter().filter(|(known, _)| known.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value.as_str()).collect::<Vec<_>>().join(",")
    }

    pub fn id(&self) -> String {
        self.header("idempotency-key")
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }
}

/// What the provider does once a request is in its ledger.
pub enum Reply {
    /// Answers, and keeps the connection.
    Http {
        status: u16,
        headers: String,
        body: String,
    },
    /// Writes these bytes, which may be none, and closes.
    Raw(Vec<u8>),
    Reset,
    /// Says nothing until the client hangs up.
    Silence,
}

impl Reply {
    pub fn ok() -> Self {
        Self::status(200)
    }

    pub fn status(status: u16) -> Self {
        Self::Http { status, headers: String::new(), body: String::new() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        let Self::Http { headers, .. } = &mut self else { panic!("only an HTTP reply has headers") };
        headers.push_str(&format!("{name}: {value}\r\n"));
        self
    }

    pub fn body(mut self, text: impl Into<String>) -> Self {
        let Self::Http { body, .. } = &mut self else { panic!("only an HTTP reply has a body") };
        *body = text.into();
        self
    }

    /// Holds the reply back until the gate is open.
    pub fn behind(self, gate: &Gate) -> Self {
        let (open, opened) = &*gate.0;
        drop(opened.wait_timeout_while(open.lock().unwrap(), 3 * PATIENCE, |open| !*open));
        self
    }
}

/// Keeps requests in flight for exactly as long as a test needs.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }
}

pub struct Provider {
    /// With no path, and no slash at the end.
    pub url: String,
    port: Port,
    shared: Arc<Shared>,
}

struct Shared {
    behave: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    ledger: Mutex<Ledger>,
    stopped: AtomicBool,
}

#[derive(Default)]
struct Ledger {
    requests: Vec<Request>,
    by_id: HashMap<String, usize>,
}

impl Provider {
    pub fn new(behave: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::on(Port::reserve(), behave)
    }

    pub fn accepting() -> Self {
        Self::new(|_| Reply::ok())
    }

    /// Takes requests at once, and accepts them when the gate opens.
    pub fn gated() -> (Self, Gate) {
        let gate = Gate::default();
        let held = gate.clone();
        (Self::new(move |_| Reply::ok().behind(&held)), gate)
    }

    pub fn on(port: Port, behave: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind(port.address()).unwrap();
        SockRef::from(&listener).listen(4096).unwrap();
        let shared = Arc::new(Shared { behave: Box::new(behave), ledger: Mutex::default(), stopped: false.into() });
        let provider = Self { url: format!("http://{}", port.address()), port, shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !shared.stopped.load(Ordering::SeqCst)) {
                let shared = shared.clone();
                // An error here is a client that went away, which tests cause on purpose.
                thread::spawn(move || shared.serve(&stream?));
            }
        });
        provider
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.ledger.lock().unwrap().requests.clone()
    }

    pub fn requests_for(&self, sent: &Sent) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.id() == sent.id.to_string()).collect()
    }

    pub fn count(&self) -> usize {
        self.shared.ledger.lock().unwrap().requests.len()
    }

    /// The body of every request, sorted.
    pub fn bodies(&self) -> Vec<String> {
        let mut bodies: Vec<_> = self.requests().iter().map(Request::text).collect();
        bodies.sort();
        bodies
    }

    #[track_caller]
    pub fn wait_for(&self, requests: usize) {
        watch(&format!("{requests} requests"), PATIENCE, || self.count(), |count| *count >= requests);
    }

    #[track_caller]
    pub fn assert_each_once(&self, intents: usize) {
        let distinct = self.shared.ledger.lock().unwrap().by_id.len();
        assert_eq!((self.count(), distinct), (intents, intents), "(requests, distinct ids)");
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees the flag.
        drop(TcpStream::connect(self.address()));
    }
}

impl Shared {
    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        for nth_on_connection in 1.. {
            let request = self.record(read_request(&mut reader, nth_on_connection)?);
            match (self.behave)(&request) {
                Reply::Http { status, headers, body } => {
                    let reply =
                        format!("HTTP/1.1 {status} Reply\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
                    stream.write_all(reply.as_bytes())?;
                }
                Reply::Raw(bytes) => return stream.write_all(&bytes),
                Reply::Reset => return SockRef::from(stream).set_linger(Some(Duration::ZERO)),
                Reply::Silence => return io::copy(&mut reader, &mut io::sink()).map(drop),
            }
        }
        Ok(())
    }

    fn record(&self, mut request: Request) -> Request {
        let mut ledger = self.ledger.lock().unwrap();
        request.nth = *ledger.by_id.entry(request.id()).and_modify(|count| *count += 1).or_insert(1);
        ledger.requests.push(request.clone());
        request
    }
}

fn read_request(reader: &mut impl BufRead, nth_on_connection: usize) -> io::Result<Request> {
    let mut next_line = || reader.lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()));
    let first = next_line()?;
    let mut words = first.split(' ').map(String::from);
    let (method, path) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
    let mut headers = Vec::new();
    while let Some((name, value)) = next_line()?.split_once(':') {
        headers.push((name.into(), value.trim().into()));
    }
    let mut request =
        Request { method, path, headers, body: Vec::new(), at: Instant::now(), nth: 0, nth_on_connection };
    request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
    reader.read_exact(&mut request.body)?;
    Ok(request)
}
