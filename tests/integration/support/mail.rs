//! A mail server that misbehaves on cue, and keeps its own record.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use super::{Authority, Port, RUNTIME, block_on};

/// What the server does at a step. At the final dot it stores the mail unless it says 4yz or 5yz.
#[derive(Clone, Copy)]
pub enum Act {
    Usual,
    Say(&'static str),
    Late(Duration),
    Stall,
    Reset,
}

#[derive(Clone, Default)]
pub struct Record {
    /// Every line outside a mail, and whether TLS protected it.
    pub commands: Vec<(String, bool)>,
    /// Every mail that came with its final dot.
    pub offered: Vec<String>,
    pub stored: Vec<String>,
}

pub struct MailServer {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    listener: JoinHandle<()>,
    _port: Port,
}

type Script = dyn Fn(&str, usize) -> Act + Send + Sync;

struct Shared {
    script: Box<Script>,
    tls: Option<TlsAcceptor>,
    implicit: bool,
    record: Mutex<Record>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl MailServer {
    pub fn accepting() -> Self {
        Self::new(|_, _| Act::Usual)
    }

    /// `script` gets the step (`greeting`, `handshake`, a verb or `.`) and the connection's number, from 0.
    pub fn new(script: impl Fn(&str, usize) -> Act + Send + Sync + 'static) -> Self {
        Self::start(Box::new(script), None, false)
    }

    /// With STARTTLS, or TLS from the first byte if `implicit`.
    pub fn secure(
        authority: &Authority,
        implicit: bool,
        script: impl Fn(&str, usize) -> Act + Send + Sync + 'static,
    ) -> Self {
        Self::start(Box::new(script), Some(authority.acceptor()), implicit)
    }

    fn start(script: Box<Script>, tls: Option<TlsAcceptor>, implicit: bool) -> Self {
        let (port, shared) = (Port::reserve(), Arc::new(Shared { script, tls, implicit, record: Mutex::default() }));
        let (listener, serving) = (block_on(TcpListener::bind(port.address())).unwrap(), shared.clone());
        let listener = RUNTIME.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
                connections.spawn(serving.clone().serve(Box::new(stream), connections.len()));
            }
        });
        Self { address: port.address(), shared, listener, _port: port }
    }

    pub fn record(&self) -> Record {
        self.shared.record.lock().unwrap().clone()
    }
}

impl Drop for MailServer {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, stream: Box<dyn Stream>, number: usize) -> io::Result<()> {
        let (mut stream, mut secure, mut login_lines) = (BufReader::new(stream), false, 0);
        let mut step = if self.implicit { "handshake" } else { "greeting" }.to_owned();
        let mut line = String::new();
        loop {
            let usual = match step.as_str() {
                "greeting" => "220 ready",
                "EHLO" if self.tls.is_some() && !secure => "250-hello\r\n250 STARTTLS",
                "EHLO" => "250-hello\r\n250 AUTH LOGIN PLAIN",
                "STARTTLS" => "220 go on",
                "AUTH" if login_lines > 0 => "334 go on",
                "AUTH" => "235 welcome",
                "DATA" => "354 go on",
                "." => "250 2.0.0 queued as 4711",
                "QUIT" => "221 bye",
                _ => "250 ok",
            };
            let act = (self.script)(&step, number);
            let reply = if let Act::Say(reply) = act { reply } else { usual };
            if step == "." {
                let mut record = self.record.lock().unwrap();
                record.offered.push(line.clone());
                record.stored.extend((!reply.starts_with(['4', '5'])).then(|| line.clone()));
            }
            match act {
                Act::Late(delay) => tokio::time::sleep(delay).await,
                Act::Stall => return tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop),
                Act::Reset => return Ok(()),
                Act::Usual | Act::Say(_) => {}
            }
            if step == "handshake" {
                stream = BufReader::new(Box::new(self.tls.as_ref().unwrap().accept(stream.into_inner()).await?));
                secure = true;
                if self.implicit {
                    step = "greeting".into();
                    continue;
                }
            } else {
                stream.write_all(format!("{reply}\r\n").as_bytes()).await?;
                stream.flush().await?;
            }
            if step == "STARTTLS" && reply.starts_with('2') {
                step = "handshake".into();
            } else if reply.starts_with("354") {
                (step, line) = (".".into(), read_mail(&mut stream).await?);
            } else {
                line = read_line(&mut stream).await?.trim_end().into();
                self.record.lock().unwrap().commands.push((line.clone(), secure));
                if login_lines > 0 {
                    login_lines -= 1;
                } else {
                    step = line.split(' ').next().unwrap().into();
                    login_lines = if line == "AUTH LOGIN" { 2 } else { 0 };
                }
            }
        }
    }
}

async fn read_line(stream: &mut BufReader<Box<dyn Stream>>) -> io::Result<String> {
    let mut line = String::new();
    stream.read_line(&mut line).await?;
    if line.ends_with('\n') { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// As lax as any real server about what ends a mail.
async fn read_mail(stream: &mut BufReader<Box<dyn Stream>>) -> io::Result<String> {
    let mut mail = String::new();
    loop {
        let line = read_line(stream).await?;
        if line.trim_end_matches(['\r', '\n']) == "." {
            return Ok(mail);
        }
        mail.push_str(line.strip_prefix('.').unwrap_or(&line));
    }
}
