//! The benchmark behind `./dev bench`. docs/performance.md gives the method.

mod console;
mod databases;
mod drain;
mod endpoints;
mod export;
mod feed;
mod host;
mod idle;
mod latency;
mod life;
mod peer;
mod process;
mod report;
mod scenarios;
mod sink;
mod site;
mod steady;
mod upgrade;
mod waiters;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::{Parser, ValueEnum};
use tokio::runtime::{Builder, Runtime};
use url::Url;

use scenarios::{Bench, Scenario};

/// Measures sendproof. Keep the machine otherwise idle.
#[derive(Parser)]
#[command(bin_name = "./dev bench")]
struct Options {
    /// What to measure; everything by default
    scenarios: Vec<Scenario>,
    /// Multiplies every count and duration; try 0.1 for a quick run
    #[arg(long, default_value_t = 1.0, value_parser = scale)]
    scale: f64,
    /// Sets the scale for one scenario: replaces the first number in its description
    #[arg(long, conflicts_with = "scale", value_parser = clap::value_parser!(u64).range(1..))]
    size: Option<u64>,
    /// Put this run's figures in docs/performance.md, and draw its plot again
    #[arg(long, conflicts_with_all = ["scale", "size"])]
    write: bool,
    /// The binary to measure
    #[arg(long, env = "SENDPROOF_BIN")]
    binary: PathBuf,
    /// The binary of release 0.1.0, without which `upgrade` is left out
    #[arg(long, env = "DEV_RELEASED_BIN")]
    released_binary: Option<PathBuf>,
    #[arg(long, env = "DATABASE_URL", hide = true)]
    database_url: Url,
    #[arg(long, env = "AMQP_URL", hide = true)]
    amqp_url: String,
    /// Cargo passes it to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

impl Options {
    fn count(&self, full: u64) -> u64 {
        (full as f64 * self.scale).round().max(1.0) as u64
    }

    fn includes(&self, scenario: Scenario) -> bool {
        let is_possible = scenario != Scenario::Upgrade || self.released_binary.is_some();
        self.scenarios.contains(&scenario) || self.scenarios.is_empty() && is_possible
    }
}

fn scale(text: &str) -> Result<f64> {
    let scale = text.parse()?;
    ensure!((0.01..=10.0).contains(&scale), "it must be from 0.01 to 10");
    Ok(scale)
}

/// One thread, to stay out of the way of what is measured.
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a runtime"));
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Sleeps. After Ctrl-C it fails instead, so that the run unwinds and removes its databases and queues.
fn pause(time: Duration) -> Result<()> {
    ensure!(!INTERRUPTED.load(Ordering::Relaxed), "interrupted");
    thread::sleep(time);
    Ok(())
}

fn until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds()? {
        ensure!(Instant::now() < deadline, "gave up waiting for {what}");
        pause(Duration::from_millis(50))?;
    }
    Ok(())
}

fn cores() -> u64 {
    thread::available_parallelism().map_or(1, |count| count.get() as u64)
}

fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share).ceil() as usize).max(1) - 1]
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    ensure!(options.binary.is_file(), "there is no binary at {}", options.binary.display());
    options.binary = options.binary.canonicalize()?;
    if let Some(path) = &mut options.released_binary {
        *path = path.canonicalize().with_context(|| format!("there is no binary at {}", path.display()))?;
    }
    if let Some(size) = options.size {
        let [scenario] = options.scenarios[..] else { bail!("--size goes with exactly one scenario") };
        options.scale = size as f64 / scenario.full_size() as f64;
    }
    RUNTIME.spawn(async { INTERRUPTED.store(tokio::signal::ctrl_c().await.is_ok(), Ordering::Relaxed) });

    let mut bench = Bench::new(&options)?;
    let mut failed = Vec::new();
    for &scenario in Scenario::value_variants() {
        if options.includes(scenario) {
            pause(Duration::ZERO)?;
            if let Err(error) = bench.run(scenario) {
                eprintln!("{scenario} failed: {error:#}");
                failed.push(scenario.to_string());
            }
        }
    }
    ensure!(failed.is_empty(), "these scenarios failed, so nothing was written: {}", failed.join(", "));
    if options.write { bench.report.write() } else { Ok(()) }
}
