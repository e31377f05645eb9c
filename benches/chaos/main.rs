//! The campaign behind `./dev chaos`. docs/chaos.md gives the method.

mod callbacks;
mod campaign;
mod checker;
mod clock;
mod customers;
mod database;
mod faults;
mod fleet;
mod link;
mod people;
mod provider;
mod reader;
mod report;
mod restores;
mod workload;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use callbacks::Callbacks;
use customers::Customers;
use faults::World;
use fleet::{Member, Program, Server};
use link::Link;
use provider::Provider;

const WORKERS: usize = 3;
const RELAYS: usize = 2;
const INTENTS_A_SECOND: u64 = 3500;

/// Sends intents through real processes and private servers while faults strike. Exits 1 if a promise is broken.
#[derive(Parser)]
#[command(bin_name = "./dev chaos")]
struct Options {
    /// Decides the faults, and how the hosts and the provider behave
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many intents the hosts commit
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u32).range(1..=20_000_000))]
    intents: u32,
    /// How many faults strike; the first 17 are one of each kind
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(..=10_000))]
    faults: u32,
    /// How many restores come on top of the faults: by turns, a real one and a bare `sendproof restored`
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u32).range(..=100))]
    restores: u32,
    /// The least time that the hosts take over it [default: 1 for every 3,500 intents, and at least 16]
    #[arg(long, value_parser = value_parser!(u64).range(1..=36_000))]
    seconds: Option<u64>,
    /// After the faults, how many seconds may pass with no new intent at the provider; what is open then counts as lost
    #[arg(long, default_value_t = 120, value_parser = value_parser!(u64).range(1..=36_000))]
    drain: u64,
    /// The binary to try
    #[arg(long, env = "SENDPROOF_BIN")]
    binary: PathBuf,
    /// An older binary to start on; the fleet is upgraded from it under load
    #[arg(long, value_name = "BINARY")]
    upgrade_from: Option<PathBuf>,
    #[arg(long, env = "DEV_SERVERS", hide = true)]
    servers: PathBuf,
    /// Cargo passes it to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

impl Options {
    fn flow(&self) -> Duration {
        Duration::from_secs(self.seconds.unwrap_or((u64::from(self.intents) / INTENTS_A_SECOND).max(16)))
    }
}

/// One thread, to leave the processor to what is being tried.
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a runtime"));

fn promises_hold(options: &Options, program: &Program) -> Result<bool> {
    let (postgres, rabbitmq) =
        (Server::find(&options.servers, "postgres")?, Server::find(&options.servers, "rabbitmq")?);
    let api_port = fleet::free_port()?;
    let provider = Provider::start(options.seed, Callbacks::to(api_port)?, program.folder.join(workload::URL_FILE))?;
    fs::write(program.folder.join("sendproof.toml"), workload::configuration(provider.address, api_port))?;
    fleet::run(program.command(postgres.port).arg("migrate"))?;

    let start = |role, count| -> Result<Vec<_>> {
        (1..=count).map(|number| Member::start(program, role, number, &postgres, &rabbitmq)).collect()
    };
    let (workers, relays, hosts) = (start("worker", WORKERS)?, start("relay", RELAYS)?, Link::to(postgres.port)?);
    let api = Member::start(program, "api", 1, &postgres, &rabbitmq)?;
    let customers = Customers::add_endpoints(api_port, provider.address)?;
    let (program, (forgotten, stops, clean_stops)) = (program.clone(), Default::default());
    let world = World {
        program,
        workers,
        relays,
        api,
        postgres,
        rabbitmq,
        hosts,
        provider,
        customers,
        forgotten,
        stops,
        clean_stops,
    };
    let orders: Vec<_> = (0..options.intents).map(workload::order).collect();
    let faults = faults::schedule(options);

    let interrupt = RUNTIME.spawn(async { tokio::signal::ctrl_c().await.map(|()| clock::end()) });
    let course = campaign::run(options, &world, &orders, &faults);
    ensure!(!interrupt.is_finished(), "interrupted");
    // Nothing may change while the accounts are read.
    world.members().try_for_each(Member::end)?;
    RUNTIME.block_on(report::judge(options, &world, &orders, &faults, &course?))
}

fn find(binary: &Path) -> Result<PathBuf> {
    binary.canonicalize().with_context(|| format!("there is no binary at {}", binary.display()))
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let (binary, older) = (find(&options.binary)?, options.upgrade_from.as_deref().map(find).transpose()?);
    let folder = TempDir::with_prefix("sendproof-chaos-")?;
    let program = Program { binary, folder: folder.path().into() };
    program.install(older.as_ref().unwrap_or(&program.binary))?;
    if older.is_none() {
        clock::note_began_upgraded();
    }
    let held = promises_hold(&options, &program);
    if let Ok(true) = held {
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("\nThe campaign failed. The processes' logs are in {}", folder.keep().display());
    held.map(|_| ExitCode::FAILURE)
}
