//! One test's own database, queues, configuration and processes.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use serde_json::Value as Json;
use tempfile::TempDir;
use toml::{Table, Value};
use url::Url;

use super::pgbouncer::PgBouncer;
use super::{Broker, Database, Process, server_url};

/// What every route has unless its test says otherwise.
const ROUTE_DEFAULTS: &str = r#"
    kind = "http"
    timeout = "30s"
    backoff = { initial = "20ms", max = "100ms" }
    breaker = false
    rate = false
    destination_rate = false
"#;

/// Dereferences to a connection to its database. Everything is removed when it is dropped.
pub struct Lab {
    /// The name of the database, and the prefix of the queues.
    pub name: String,
    pub database_url: Url,
    pub broker_url: Url,
    database: Database,
    admin_url: Url,
    pooler: Option<PgBouncer>,
    folder: TempDir,
    config: Mutex<Table>,
    routes: Mutex<BTreeSet<String>>,
    /// Every `[databases.NAME]` that it has had, since each has queues.
    databases: Mutex<BTreeSet<String>>,
    users: Mutex<Vec<String>>,
    program: Mutex<PathBuf>,
    environment: Mutex<Vec<(String, String)>>,
    processes: Mutex<Vec<Process>>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Output {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    /// A migrated database on the shared PostgreSQL, and queues on the shared RabbitMQ.
    ///
    /// Its processes have only the `service` role, so every test also shows that this is enough.
    pub fn new() -> Self {
        Self::unmigrated().migrated()
    }

    /// The same, with its processes behind PgBouncer. `DEV_PGBOUNCER` makes this so for every lab.
    pub fn pooled() -> Self {
        Self::create(server_url("DATABASE_URL"), true).migrated()
    }

    fn migrated(self) -> Self {
        self.cli("migrate");
        self.set("database.url", self.user("service"));
        self
    }

    fn divert(&self, text: &str) -> String {
        self.pooler.as_ref().map_or_else(|| text.into(), |pooler| pooler.divert(text))
    }

    /// The URL of a new database user that has this role and nothing else.
    pub fn user(&self, role: &str) -> Url {
        let (name, mut url) = (format!("{}_{role}", self.name), self.database_url.clone());
        self.execute(&format!("create role {name} login password '{name}'"));
        self.users.lock().unwrap().push(name.clone());
        let granted = self.cli_as(&self.database_url, &format!("grant {role} {name}"));
        assert_eq!(granted.status, Some(0), "{granted:?}");
        url.set_username(&name).and(url.set_password(Some(&name))).unwrap();
        url
    }

    pub fn cli_as(&self, database_url: &Url, words: &str) -> Output {
        finish(self.command(words).env("SENDPROOF_DATABASE_URL", self.divert(database_url.as_str())))
    }

    pub fn unmigrated() -> Self {
        Self::create(server_url("DATABASE_URL"), std::env::var_os("DEV_PGBOUNCER").is_some())
    }

    pub fn unmigrated_on(admin_url: Url) -> Self {
        Self::create(admin_url, false)
    }

    fn create(admin_url: Url, is_pooled: bool) -> Self {
        let name = format!("sendproof_test_{:012x}", fastrand::u64(..1 << 48));
        Database::connect(&admin_url).execute(&format!("create database {name}"));
        let mut database_url = admin_url.clone();
        database_url.set_path(&name);
        let lab = Self {
            database: Database::connect(&database_url),
            broker_url: server_url("AMQP_URL"),
            pooler: is_pooled.then(|| PgBouncer::before(&admin_url)),
            folder: TempDir::new().unwrap(),
            name,
            database_url,
            admin_url,
            config: Mutex::default(),
            routes: Mutex::default(),
            databases: Mutex::default(),
            users: Mutex::default(),
            program: Mutex::new(env!("CARGO_BIN_EXE_sendproof").into()),
            environment: Mutex::default(),
            processes: Mutex::default(),
        };
        lab.set("database.url", &lab.database_url);
        lab.set("broker.url", &lab.broker_url);
        lab.set("broker.prefix", &lab.name);
        lab.set("broker.republish_after", "2s");
        lab
    }

    /// Another connection, as a second host would have.
    pub fn connect(&self) -> Database {
        Database::connect(&self.database_url)
    }

    pub fn broker(&self) -> Broker {
        Broker::connect(&self.broker_url)
    }

    pub fn queue(&self, route: &str) -> String {
        format!("{}.{route}", self.name)
    }

    /// Adds or replaces a route. `settings` is TOML, and goes over the defaults and the URL.
    pub fn route(&self, name: &str, url: &str, settings: &str) {
        let mut route: Table = ROUTE_DEFAULTS.parse().unwrap();
        route.insert("url".into(), url.into());
        route.extend(settings.parse::<Table>().unwrap());
        self.routes.lock().unwrap().insert(name.into());
        self.edit(&format!("routes.{name}"), Some(route.into()));
    }

    /// A `webhooks` route with no endpoint.
    pub fn webhooks_route(&self, name: &str) {
        let key = "A".repeat(43) + "=";
        self.route(name, "", &format!("kind = 'webhooks'\nsecrets_key = '{key}'"));
        self.unset(&format!("routes.{name}.url"));
    }

    /// Sets a key such as `broker.url` to a string, for processes started from now on.
    pub fn set(&self, key: &str, text: impl AsRef<str>) {
        self.edit(key, Some(self.divert(text.as_ref()).into()));
    }

    /// Sets a key to any value, written as in TOML.
    pub fn set_toml(&self, key: &str, value: &str) {
        self.edit(key, Some(value.parse().unwrap()));
    }

    pub fn unset(&self, key: &str) {
        self.edit(key, None);
    }

    fn edit(&self, key: &str, value: Option<Value>) {
        let mut config = self.config.lock().unwrap();
        let mut path = key.split('.');
        let last = path.next_back().unwrap();
        let table = path
            .fold(&mut *config, |table, name| table.entry(name).or_insert(Table::new().into()).as_table_mut().unwrap());
        match value {
            Some(value) => table.insert(last.into(), value),
            None => table.remove(last),
        };
        let named = config.get("databases").and_then(Value::as_table).into_iter().flat_map(Table::keys);
        self.databases.lock().unwrap().extend(named.cloned());
        self.write("sendproof.toml", &config.to_string());
    }

    /// Sets a variable for processes started from now on.
    pub fn set_env(&self, name: &str, value: impl AsRef<str>) {
        self.environment.lock().unwrap().push((name.into(), self.divert(value.as_ref())));
    }

    /// Runs that example in place of `sendproof` from now on.
    pub fn use_example(&self, name: &str) {
        self.use_program(super::example(name));
    }

    pub fn use_program(&self, path: impl Into<PathBuf>) {
        *self.program.lock().unwrap() = path.into();
    }

    /// A path in the processes' working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Replaces a file in one step, so that a running process never reads half of it. Returns its path.
    pub fn write(&self, name: &str, content: &str) -> String {
        fs::write(self.path(".next"), content).unwrap();
        fs::rename(self.path(".next"), self.path(name)).unwrap();
        self.path(name).display().to_string()
    }

    /// `words` is split at spaces, except inside single quotes. None of the caller's variables are passed on.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(&*self.program.lock().unwrap());
        for (index, part) in words.split('\'').enumerate() {
            if index % 2 == 0 {
                command.args(part.split_whitespace())
            } else {
                command.arg(part)
            };
        }
        command.current_dir(&self.folder).stdin(Stdio::null());
        command.env_clear().envs(self.environment.lock().unwrap().clone());
        command
    }

    pub fn try_cli(&self, words: &str) -> Output {
        finish(&mut self.command(words))
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn cli(&self, words: &str) -> String {
        let output = self.try_cli(words);
        assert_eq!(output.status, Some(0), "sendproof {words}: {output:?}");
        output.stdout
    }

    #[track_caller]
    pub fn cli_json(&self, words: &str) -> Json {
        serde_json::from_str(&self.cli(&format!("{words} --json"))).unwrap()
    }

    /// Runs a command that must end with `status`, and returns its complaint.
    #[track_caller]
    pub fn cli_fails(&self, status: i32, words: &str) -> String {
        let output = self.try_cli(words);
        assert_eq!(output.status, Some(status), "sendproof {words}: {output:?}");
        output.stderr
    }

    /// Starts `run`, `relay` or `worker`, and waits until it is ready.
    #[track_caller]
    pub fn start(&self, role: &str) -> Process {
        let process = self.spawn(role);
        process.wait_until_ready();
        process
    }

    /// It has a copy of the configuration, so that later edits reach only later processes.
    pub fn spawn(&self, words: &str) -> Process {
        let copy =
            tempfile::Builder::new().suffix("-sendproof.toml").disable_cleanup(true).tempfile_in(&self.folder).unwrap();
        fs::copy(self.path("sendproof.toml"), &copy).unwrap();
        self.spawn_command(self.command(words), Some(copy.path()))
    }

    /// Starts a process that follows every edit of the configuration, and waits until it is ready.
    #[track_caller]
    pub fn start_following(&self, role: &str) -> Process {
        let process = self.spawn_command(self.command(role), None);
        process.wait_until_ready();
        process
    }

    fn spawn_command(&self, mut command: Command, config: Option<&Path>) -> Process {
        command.envs(config.map(|path| ("SENDPROOF_CONFIG", path)));
        let mut processes = self.processes.lock().unwrap();
        let process = Process::spawn(command, self.path(&format!("{}.log", processes.len())));
        processes.push(process.clone());
        process
    }

    fn remove_from_servers(&self) {
        let admin = Database::connect(&self.admin_url);
        admin.execute(&format!("drop database {} with (force)", self.name));
        self.users.lock().unwrap().iter().for_each(|user| admin.execute(&format!("drop role {user}")));
        let broker = self.broker();
        for route in self.routes.lock().unwrap().iter() {
            broker.delete(&self.queue(route));
            for database in self.databases.lock().unwrap().iter() {
                broker.delete(&format!("{}.{database}", self.queue(route)));
            }
        }
    }
}

fn finish(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Deref for Lab {
    type Target = Database;

    fn deref(&self) -> &Database {
        &self.database
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let failed = std::thread::panicking();
        for (index, process) in self.processes.lock().unwrap().iter().enumerate() {
            process.kill();
            if failed {
                let log = process.log();
                let lines: Vec<_> = log.lines().collect();
                println!(
                    "--- the end of process {index}'s log\n{}",
                    lines[lines.len().saturating_sub(30)..].join("\n")
                );
            }
        }
        // On its own thread, since a second panic on this one would abort the whole run.
        let removed = std::thread::scope(|scope| scope.spawn(|| self.remove_from_servers()).join());
        assert!(failed || removed.is_ok(), "could not clean up");
    }
}
