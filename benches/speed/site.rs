//! A scratch database and queues, and the sendproof processes that work on them.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, NoTls, Row};
use url::Url;

use crate::process::{Process, free_address, output_of};
use crate::{Options, RUNTIME, cores, until};

/// SQL for 200 bytes of JSON that carry the number `n`.
pub const PAYLOAD: &str = r#"rpad('{"n":' || n || ',"pad":"', 198, 'x') || '"}'"#;
pub const ROUTE: &str = "orders";

pub struct Database(Client);

impl Database {
    pub fn connect(url: &Url) -> Result<Self> {
        let connecting = tokio_postgres::connect(url.as_str(), NoTls);
        let (client, connection) = RUNTIME.block_on(connecting).context("cannot connect to PostgreSQL")?;
        RUNTIME.spawn(connection);
        Ok(Self(client))
    }

    pub fn execute(&self, sql: &str) -> Result<()> {
        Ok(RUNTIME.block_on(self.0.batch_execute(sql))?)
    }

    pub fn row(&self, sql: &str) -> Result<Row> {
        Ok(RUNTIME.block_on(self.0.query_one(sql, &[]))?)
    }

    pub fn rows(&self, sql: &str, parameters: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>> {
        Ok(RUNTIME.block_on(self.0.query(sql, parameters))?)
    }

    pub fn is_empty(&self, rows: &str) -> Result<bool> {
        Ok(self.row(&format!("select not exists (select from {rows})"))?.get(0))
    }
}

/// What sets a load of intents apart. Its texts are SQL, and may use the intent's number `n`.
#[derive(Clone, Copy)]
pub struct Intents {
    pub count: u64,
    pub not_before: &'static str,
    pub ordering_key: &'static str,
    pub destination: &'static str,
    /// How many tenants they are spread over.
    pub tenants: Option<u64>,
}

impl Intents {
    pub fn due(count: u64) -> Self {
        Self { count, not_before: "null", ordering_key: "null", destination: "null", tenants: None }
    }
}

/// Removed from both servers when dropped.
pub struct Site<'a> {
    pub url: Url,
    pub database: Database,
    /// The binary that commands and processes use from now on.
    pub binary: &'a Path,
    /// TOML that `configure` puts under `[retention]`.
    pub retention: &'static str,
    /// TOML that `configure` adds to each route.
    pub route_settings: &'static str,
    /// Whole sections of TOML that `configure` adds.
    pub sections: String,
    /// A profile gets its URL as `api_url`. `webhooks` gets no URL, and keeps its own `concurrency`.
    pub kind: &'static str,
    /// If it has any, its processes serve these databases in place of its own.
    pub members: Vec<Site<'a>>,
    options: &'a Options,
    name: String,
    folder: TempDir,
    routes: Vec<String>,
    loads: u32,
}

impl<'a> Site<'a> {
    pub fn empty(options: &'a Options) -> Result<Self> {
        let name = format!("sendproof_bench_{:08x}", fastrand::u32(..));
        Database::connect(&options.database_url)?.execute(&format!("create database {name}"))?;
        let mut url = options.database_url.clone();
        url.set_path(&name);
        let (database, folder) = (Database::connect(&url)?, TempDir::new()?);
        Ok(Self {
            url,
            database,
            binary: &options.binary,
            retention: "",
            route_settings: "",
            sections: String::new(),
            kind: "http",
            members: Vec::new(),
            options,
            name,
            folder,
            routes: Vec::new(),
            loads: 0,
        })
    }

    pub fn migrated(options: &'a Options) -> Result<Self> {
        Self::migrated_by(options, &options.binary)
    }

    pub fn migrated_by(options: &'a Options, binary: &'a Path) -> Result<Self> {
        let mut site = Self::empty(options)?;
        site.binary = binary;
        site.configure(0, "", 0)?;
        site.migrate()?;
        Ok(site)
    }

    pub fn migrate(&self) -> Result<()> {
        output_of(&mut self.command("migrate")).map(drop)
    }

    /// The first route is `ROUTE`. Settings that the site does not name keep their defaults.
    pub fn configure(&mut self, routes: usize, url: &str, concurrency: u32) -> Result<()> {
        self.routes = (0..routes).map(|n| if n == 0 { ROUTE.into() } else { format!("{ROUTE}-{n}") }).collect();
        let mut config = format!("[broker]\nprefix = '{}'\n[retention]\n{}\n", self.name, self.retention);
        config += &format!("{}\n", self.sections);
        for member in &self.members {
            config += &format!("[databases.{}]\nurl = '{}'\n", member.name, member.url);
        }
        for route in &self.routes {
            let (kind, url_key) = (self.kind, if self.kind == "http" { "url" } else { "api_url" });
            config += &format!("[routes.{route}]\nkind = '{kind}'\n");
            if kind != "webhooks" {
                config += &format!("{url_key} = '{url}'\nconcurrency = {concurrency}\n");
            }
            config += &format!("{}\n", self.route_settings);
        }
        Ok(fs::write(self.folder.path().join("sendproof.toml"), config)?)
    }

    /// All of sendproof's tables, with their indexes.
    pub fn bytes_on_disk(&self) -> Result<f64> {
        let sql = "select sum(pg_total_relation_size(oid))::float8 from pg_class
                   where relnamespace = 'sendproof'::regnamespace and relkind = 'r'";
        Ok(self.database.row(sql)?.get(0))
    }

    /// A scope that no earlier load has used.
    pub fn new_scope(&mut self) -> String {
        self.loads += 1;
        format!("load-{}", self.loads)
    }

    /// Enqueues as a host's bulk load does, on one connection for each core. Gives the intents' scope.
    pub fn load(
        &mut self,
        Intents { count, not_before, ordering_key, destination, tenants }: Intents,
    ) -> Result<String> {
        let (scope, parts) = (self.new_scope(), cores().min(8));
        // Release 0.1.0 has no such column, so it is named only when it is used.
        let (tenant_column, tenant) = tenants.map_or(("", String::new()), |all| (", tenant", format!(", n % {all}")));
        let insert = |part| {
            let (first, last) = (count * part / parts + 1, count * (part + 1) / parts);
            Database::connect(&self.url)?.execute(&format!(
                "insert into sendproof.outbox (route, scope, key, payload, not_before, ordering_key, destination{tenant_column})
                 select '{ROUTE}', '{scope}', n, {PAYLOAD}, {not_before}, {ordering_key}, {destination}{tenant}
                 from generate_series({first}, {last}) n"
            ))
        };
        thread::scope(|threads| {
            let loaders: Vec<_> = (0..parts).map(|part| threads.spawn(move || insert(part))).collect();
            loaders.into_iter().try_for_each(|loader| loader.join().expect("a loader panicked"))
        })?;
        Ok(scope)
    }

    /// Starts `relay`, `worker` or `api`, and waits until it is ready.
    pub fn start(&self, role: &str) -> Result<(Process, Listener)> {
        let listener = Listener::on(free_address()?)?;
        let mut command = self.command(role);
        let mut process = Process::spawn(role, command.env("SENDPROOF_METRICS_LISTEN", listener.address.to_string()))?;
        until(role, || process.ensure_running().map(|()| listener.get("/readyz").is_ok()))?;
        Ok((process, listener))
    }

    pub fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(self.binary);
        command.arg(verb).current_dir(&self.folder).env_clear();
        command.envs(self.members.is_empty().then_some(("SENDPROOF_DATABASE_URL", self.url.as_str())));
        command.env("SENDPROOF_AMQP_URL", &self.options.amqp_url);
        command
    }

    fn remove(&self) -> Result<()> {
        Database::connect(&self.options.database_url)?.execute(&format!("drop database {} with (force)", self.name))?;
        RUNTIME.block_on(async {
            // To lapin, a last slash names the empty vhost.
            let url = self.options.amqp_url.trim_end_matches('/');
            let broker = lapin::Connection::connect(url, Default::default()).await?;
            let channel = broker.create_channel().await?;
            for route in &self.routes {
                channel.queue_delete(format!("{}.{route}", self.name).into(), Default::default()).await?;
                for member in &self.members {
                    channel
                        .queue_delete(format!("{}.{route}.{}", self.name, member.name).into(), Default::default())
                        .await?;
                }
            }
            Ok(broker.close(200, "done".into()).await?)
        })
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.remove() {
            eprintln!("cannot remove {}: {error:#}", self.name);
        }
    }
}

/// A process's metrics listener.
pub struct Listener {
    address: SocketAddr,
    client: reqwest::blocking::Client,
}

impl Listener {
    fn on(address: SocketAddr) -> Result<Self> {
        let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]);
        // Prometheus's default time-out.
        Ok(Self { address, client: client.timeout(Duration::from_secs(10)).build()? })
    }

    pub fn get(&self, path: &str) -> Result<String> {
        Ok(self.client.get(format!("http://{}{path}", self.address)).send()?.error_for_status()?.text()?)
    }
}
