//! Three intents through the real binary: one accepted, one refused and retried, and one whose reply is lost.
//!
//! `./dev demo` runs this with `DATABASE_URL` and `AMQP_URL` set. It works in a database and a queue of its own,
//! and removes both. An argument names another `sendproof` binary to drive. With `--stay`, it serves the console instead.

mod stay;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use http_body_util::{BodyExt, Empty};
use hyper::body::{Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::client::legacy::Client as HttpClient;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_postgres::{Client, NoTls};
use url::Url;
use uuid::Uuid;

const UNRESOLVED_GAUGE: &str = r#"sendproof_intents{route="orders",state="unresolved"}"#;

#[tokio::main]
async fn main() -> Result<()> {
    let variable = |name| std::env::var(name).with_context(|| format!("{name} is not set: run ./dev demo"));
    let (mut database_url, broker_url): (Url, _) = (variable("DATABASE_URL")?.parse()?, variable("AMQP_URL")?);
    let name = format!("sendproof_demo_{:08x}", fastrand::u32(..));
    let admin = connect(&database_url).await?;
    let broker = lapin::Connection::connect(broker_url.trim_end_matches('/'), Default::default()).await;
    let broker = broker.context("cannot reach AMQP_URL")?;
    admin.batch_execute(&format!("create database {name}")).await.context("cannot create the demo's database")?;
    database_url.set_path(&name);

    let stays = std::env::args_os().any(|argument| argument == "--stay");
    let show = async {
        let mut stage = Stage::set(&name, &database_url, &broker_url).await?;
        if stays {
            return stay::serve(&mut stage).await;
        }
        stage.start()?;
        tell(&stage).await
    };
    let outcome = tokio::select! {
        outcome = show => outcome,
        _ = tokio::signal::ctrl_c() => if stays { Ok(()) } else { Err(anyhow::anyhow!("interrupted")) },
    };
    admin.batch_execute(&format!("drop database {name} with (force)")).await?;
    let channel = broker.create_channel().await?;
    for route in stay::ROUTES {
        channel.queue_delete(format!("{name}.{route}").into(), Default::default()).await?;
    }
    outcome
}

async fn tell(stage: &Stage) -> Result<()> {
    stage.host.batch_execute("create table orders (item text)").await?;
    println!("\n1. The provider accepts.");
    let id = stage.place_order("plain").await?;
    stage.report(id, "acknowledged", 1).await?;

    println!("\n2. The provider answers 429. That proves it did not accept, so the same id is sent again.");
    let id = stage.place_order("refuse-once").await?;
    stage.report(id, "acknowledged", 2).await?;

    println!("\n3. The provider accepts, and its reply is lost. A retry would place the order twice, so none is made.");
    let id = stage.place_order("lose-reply").await?;
    stage.report(id, "unresolved", 1).await?;
    stage.show_gauge(1).await?;

    println!("\n4. That metric pages someone, who finds the order in the provider's log.");
    println!("   $ sendproof resolve {id} --as confirmed --evidence 'in the provider log'");
    stage.sendproof(&["resolve", &id.to_string(), "--as", "confirmed", "--evidence", "in the provider log"])?;
    stage.report(id, "confirmed", 1).await?;
    stage.show_gauge(0).await?;

    println!("\nThree orders, each accepted once.\n\n$ sendproof list\n{}", stage.sendproof(&["list"])?);
    Ok(())
}

/// A host's database, a provider, and `sendproof run` between them.
struct Stage {
    binary: PathBuf,
    folder: TempDir,
    host: Client,
    ledger: Ledger,
    provider_url: String,
    metrics_url: String,
    config: toml::Table,
    service: Option<Child>,
}

impl Stage {
    async fn set(name: &str, database_url: &Url, broker_url: &str) -> Result<Self> {
        let binary = match std::env::args_os().skip(1).find(|argument| argument != "--stay") {
            Some(path) => std::path::absolute(path)?,
            None => std::env::current_exe()?.with_file_name("../sendproof"),
        };
        let (ledger, listener) = (Ledger::default(), TcpListener::bind("127.0.0.1:0").await?);
        let provider_url = format!("http://{}/orders", listener.local_addr()?);
        tokio::spawn(provide(listener, ledger.clone()));
        let metrics = TcpListener::bind("127.0.0.1:0").await?.local_addr()?.to_string();
        let (folder, host) = (TempDir::new()?, connect(database_url).await?);
        let metrics_url = format!("http://{metrics}/metrics");
        let (database_url, url) = (database_url.as_str(), provider_url.as_str());
        let config = toml::toml! {
            database = { url = database_url }
            broker = { url = broker_url, prefix = name }
            metrics = { listen = metrics }
            routes = { orders = { kind = "http", url = url } }
        };
        Ok(Self { binary, folder, host, ledger, provider_url, metrics_url, config, service: None })
    }

    fn start(&mut self) -> Result<()> {
        std::fs::write(self.folder.path().join("sendproof.toml"), self.config.to_string())?;
        self.sendproof(&["migrate"])?;
        let log = std::fs::File::create(self.folder.path().join("log"))?;
        self.service = Some(self.command().arg("run").stdout(log.try_clone()?).stderr(log).spawn()?);
        println!("\nhost -> PostgreSQL outbox -> relay -> RabbitMQ -> worker -> a provider that keeps its own count");
        Ok(())
    }

    /// The caller's variables could lead sendproof to a real database.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.env_clear().current_dir(&self.folder);
        command
    }

    fn sendproof(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command().args(arguments).output().with_context(|| self.binary.display().to_string())?;
        ensure!(output.status.success(), "sendproof {}: {}", arguments[0], String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// All that a host does: its own row and the intent, in one transaction.
    async fn place_order(&self, item: &str) -> Result<Uuid> {
        self.host.batch_execute("begin").await?;
        self.host.execute("insert into orders values ($1)", &[&item]).await?;
        let send = "select id from sendproof.send('orders', json_build_object('item', $1::text), key => $1)";
        let id = self.host.query_one(send, &[&item]).await?.get(0);
        self.host.batch_execute("commit").await?;
        Ok(id)
    }

    /// Waits for the state, then sets our record beside the provider's.
    async fn report(&self, id: Uuid, state: &str, requests: u32) -> Result<()> {
        let reached = "select from sendproof.intents where id = $1 and state = $2";
        self.wait_for(state, async || Ok(self.host.query_opt(reached, &[&id, &state]).await?.is_some())).await?;
        let history = "select string_agg(state, ' -> ' order by seq) from sendproof.transitions where intent_id = $1";
        let history: String = self.host.query_one(history, &[&id]).await?.get(0);
        let count = self.ledger.lock().unwrap().get(&id.to_string()).copied().unwrap_or_default();
        println!("   sendproof  {history}");
        println!("   provider   received {}, accepted {}", count.received, count.accepted);
        ensure!((count.received, count.accepted) == (requests, 1), "the provider's count is not what was promised");
        Ok(())
    }

    async fn show_gauge(&self, value: u32) -> Result<()> {
        let client = HttpClient::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
        let sample = format!("{UNRESOLVED_GAUGE} {value}");
        let shown = async || {
            let page = client.get(self.metrics_url.parse()?).await?.into_body().collect().await?.to_bytes();
            Ok(String::from_utf8_lossy(&page).lines().any(|line| line == sample))
        };
        self.wait_for(&sample, shown).await?;
        println!("   /metrics   {sample}");
        Ok(())
    }

    async fn wait_for(&self, what: &str, condition: impl AsyncFn() -> Result<bool>) -> Result<()> {
        let started = Instant::now();
        while !condition().await? {
            if started.elapsed() > Duration::from_secs(30) {
                bail!(
                    "gave up waiting for {what}. The log:\n{}",
                    std::fs::read_to_string(self.folder.path().join("log"))?
                );
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(service) = &mut self.service {
            drop(service.kill().and_then(|()| service.wait()));
        }
    }
}

async fn connect(url: &Url) -> Result<Client> {
    let connected = tokio_postgres::connect(url.as_str(), NoTls).await;
    let (client, connection) = connected.context("cannot reach DATABASE_URL (the demo connects without TLS)")?;
    tokio::spawn(connection);
    Ok(client)
}

/// The provider's own record, by idempotency key. It does not deduplicate.
type Ledger = Arc<Mutex<HashMap<String, Count>>>;

#[derive(Clone, Copy, Default)]
struct Count {
    received: u32,
    accepted: u32,
}

async fn provide(listener: TcpListener, ledger: Ledger) {
    while let Ok((stream, _)) = listener.accept().await {
        let ledger = ledger.clone();
        let service = service_fn(move |request| answer(request, ledger.clone()));
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// An error closes the connection with no reply.
async fn answer(request: Request<Incoming>, ledger: Ledger) -> Result<Response<String>> {
    let id = request.headers().get("idempotency-key").context("no id")?.to_str()?.to_owned();
    let order: serde_json::Value = serde_json::from_slice(&request.into_body().collect().await?.to_bytes())?;
    let mut ledger = ledger.lock().unwrap();
    let receipt = format!(r#"{{"id": "order-{}"}}"#, ledger.len() + usize::from(!ledger.contains_key(&id)));
    let count = ledger.entry(id).or_default();
    count.received += 1;
    if order["item"] == "refuse-once" && count.received == 1 {
        return Ok(Response::builder().status(429).body(String::new())?);
    }
    if order["item"] == "unknown" {
        return Ok(Response::builder().status(422).body(r#"{"error": "no such item"}"#.into())?);
    }
    count.accepted += 1;
    ensure!(order["item"] != "lose-reply", "the reply is lost");
    Ok(Response::new(receipt))
}
