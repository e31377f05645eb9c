//! Providers on loopback. What they record is the measure of every rate.

use std::fs;
use std::net::TcpStream;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpSocket;
use tokio::task::JoinHandle;

use crate::process::{Process, free_address, output_of};
use crate::{RUNTIME, until};

pub trait Sink {
    fn url(&self) -> &str;
    fn count(&self) -> Result<u64>;
    /// From the first request to the last reply.
    fn busy_seconds(&self) -> Result<f64>;
}

/// Answers 200 at once, and logs the millisecond of each request.
pub struct Nginx {
    url: String,
    _process: Process,
    folder: TempDir,
}

impl Nginx {
    /// Seconds since 1970 to three places, and a newline. So the log's size counts its lines.
    const LINE_BYTES: u64 = 15;

    pub fn start() -> Result<Self> {
        let (folder, address) = (TempDir::new()?, free_address()?);
        let config = format!(
            "daemon off; master_process off; pid pid; user nobody {group};
             events {{ worker_connections 8192; }}
             http {{
                 client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
                 log_format time $msec;
                 access_log requests time buffer=64k flush=100ms;
                 keepalive_requests 100000000;
                 server {{ listen {address} backlog=4096; return 200; }}
             }}",
            group = output_of(Command::new("id").args(["-gn", "nobody"]))?.trim(),
        );
        let path = folder.path().join("nginx.conf");
        fs::write(&path, config)?;
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-p"]).arg(folder.path()).arg("-c").arg(path);
        let mut process = Process::spawn("nginx", &mut command)?;
        until("nginx", || process.ensure_running().map(|()| TcpStream::connect(address).is_ok()))?;
        Ok(Self { url: format!("http://{address}/"), _process: process, folder })
    }

    /// Rounded up to the log's millisecond.
    pub fn last_arrival(&self) -> Result<SystemTime> {
        let log = fs::read_to_string(self.folder.path().join("requests"))?;
        let milliseconds: u64 = log.lines().next_back().unwrap_or_default().replace('.', "").parse()?;
        Ok(SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds + 1))
    }
}

impl Sink for Nginx {
    fn url(&self) -> &str {
        &self.url
    }

    fn count(&self) -> Result<u64> {
        Ok(fs::metadata(self.folder.path().join("requests"))?.len() / Self::LINE_BYTES)
    }

    fn busy_seconds(&self) -> Result<f64> {
        let log = fs::read_to_string(self.folder.path().join("requests"))?;
        let time = |line: Option<&str>| line.unwrap_or_default().parse::<f64>();
        Ok(time(log.lines().next_back())? - time(log.lines().next())?)
    }
}

pub struct Arrival {
    pub at: Instant,
    pub body: Vec<u8>,
}

type Arrivals = Arc<Mutex<Vec<Arrival>>>;

/// Answers 200 after a delay, and keeps each request's body and exact time.
pub struct Recorder {
    url: String,
    delay: Duration,
    arrivals: Arrivals,
    accepting: JoinHandle<()>,
}

impl Recorder {
    pub fn start(delay: Duration) -> Result<Self> {
        let _runtime = RUNTIME.enter();
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let listener = socket.listen(4096)?;
        let (url, arrivals) = (format!("http://{}/", listener.local_addr()?), Arrivals::default());
        let shared = arrivals.clone();
        let accepting = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer(stream, delay, shared.clone()));
            }
        });
        Ok(Self { url, delay, arrivals, accepting })
    }

    pub fn arrivals(&self) -> impl std::ops::Deref<Target = Vec<Arrival>> {
        self.arrivals.lock().unwrap()
    }
}

/// Just enough HTTP for sendproof's own requests: a full server would cost too much when not optimised.
async fn answer(stream: tokio::net::TcpStream, delay: Duration, arrivals: Arrivals) -> Result<()> {
    let (mut stream, mut line, mut length) = (BufReader::new(stream), String::new(), 0);
    while stream.read_line(&mut line).await? > 0 {
        if line == "\r\n" {
            let mut body = vec![0; length];
            stream.read_exact(&mut body).await?;
            arrivals.lock().unwrap().push(Arrival { at: Instant::now(), body });
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").await?;
        } else if let Some((name, value)) = line.split_at_checked("content-length:".len())
            && name.eq_ignore_ascii_case("content-length:")
        {
            length = value.trim().parse()?;
        }
        line.clear();
    }
    Ok(())
}

impl Sink for Recorder {
    fn url(&self) -> &str {
        &self.url
    }

    fn count(&self) -> Result<u64> {
        Ok(self.arrivals().len() as u64)
    }

    fn busy_seconds(&self) -> Result<f64> {
        let arrivals = self.arrivals();
        let span = arrivals.first().zip(arrivals.last()).map(|(first, last)| last.at - first.at);
        Ok((span.unwrap_or_default() + self.delay).as_secs_f64())
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}
