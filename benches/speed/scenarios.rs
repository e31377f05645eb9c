//! What is measured, and how each result is put.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use crate::drain::{Drain, Drained};
use crate::report::{Report, grouped};
use crate::sink::{Nginx, Recorder, Sink};
use crate::site::{Intents, Site};
use crate::{
    Options, console, databases, endpoints, export, host, idle, latency, life, median, peer, quantile, steady, until,
    upgrade, waiters,
};

const USUAL: u64 = 100_000;
const MILLION: u64 = 1_000_000;
const TENANTS: u64 = 10_000;
const NEXT_MONTH: &str = "now() + interval '30 days'";

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Scenario {
    /// 100,000 intents, in turns with graphile-worker
    Drain,
    /// 1,000,000 intents
    Backlog,
    /// 1,000,000 closed records, exported and verified
    Export,
    /// 1,000,000 closed intents, and a drain of a tenth as many
    Closed,
    /// 1,000,000 closed intents and some open ones, and the console's slowest page
    Console,
    /// 1,000,000 that are not yet due, and a drain of a tenth as many
    Scheduled,
    /// 1,000,000 that wait on one ordering key, and a drain of a tenth as many
    Blocked,
    /// 300,000 while a transaction holds an old snapshot
    Snapshot,
    /// 100,000 over 1,000 ordering keys
    Ordered,
    /// 10,000 tenants, each with ten due intents
    Tenants,
    /// 1,000,000 tenants with only a scheduled intent, and a drain of a tenth as many
    ScheduledTenants,
    /// 100,000 different payloads on a route with `repeats`
    Repeats,
    /// 100,000 on a route with a rate that it never reaches
    Rate,
    /// 100,000 on a route of the kind `twilio`
    Profile,
    /// 100,000 while a reader follows the feed of changes
    Feed,
    /// 1,000 waiting API calls, and the database connections that they take
    Waiters,
    /// 10,000 webhook endpoints, of which a tenth are dead and a tenth hang
    Endpoints,
    /// 100,000 webhook endpoints with an event each, and the worker's memory
    ManyEndpoints,
    /// 100,000 intents in four databases, in turns with one database
    Databases,
    /// 50 databases with nothing to send
    IdleDatabases,
    /// 50,000 to a provider that takes 200 ms
    Slow,
    /// 20 seconds of the time from `send` to arrival, at 100 a second
    Latency,
    /// 4 seconds at a time of a host's commits with `send`, and with a bare insert
    Host,
    /// 20 seconds of processor time, with 20 routes and nothing to send
    Idle,
    /// 100,000 deliveries, and the WAL for each
    Wal,
    /// 100,000 intents sent, delivered, erased and removed, and the WAL for each
    Life,
    /// 100,000 closed records with their payloads erased, and the disk for each
    Disk,
    /// 600 seconds of full load with retention running: the last minute against the first
    Steady,
    /// 1,000,000 records of release 0.1.0, upgraded while a host sends
    Upgrade,
}

impl Scenario {
    /// The first number in its description, which `--size` replaces.
    pub fn full_size(self) -> u64 {
        match self {
            Self::Drain
            | Self::Ordered
            | Self::Repeats
            | Self::Rate
            | Self::Profile
            | Self::Feed
            | Self::ManyEndpoints
            | Self::Databases
            | Self::Wal
            | Self::Life
            | Self::Disk => USUAL,
            Self::Backlog
            | Self::Console
            | Self::Export
            | Self::Closed
            | Self::Scheduled
            | Self::Blocked
            | Self::ScheduledTenants
            | Self::Upgrade => MILLION,
            Self::Snapshot => 3 * USUAL,
            Self::Tenants | Self::Endpoints => TENANTS,
            Self::Slow => USUAL / 2,
            Self::Latency | Self::Idle => 20,
            Self::Waiters => 1000,
            Self::IdleDatabases => 50,
            Self::Host => 4,
            Self::Steady => 600,
        }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

pub struct Bench<'a> {
    pub report: Report,
    options: &'a Options,
    /// The plain drain, which the others are compared with.
    usual: Option<Drained>,
    /// What `backlog` leaves is what the next few need.
    worked_off: Option<Site<'a>>,
}

impl<'a> Bench<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        Ok(Self { report: Report::begin(options)?, options, usual: None, worked_off: None })
    }

    pub fn run(&mut self, scenario: Scenario) -> Result<()> {
        let options = self.options;
        let (usual, million) = (Drain::of(options.count(USUAL)), options.count(MILLION));
        let size = options.count(scenario.full_size());
        let worked_off = self
            .worked_off
            .take()
            .filter(|_| matches!(scenario, Scenario::Export | Scenario::Closed | Scenario::Console));
        match scenario {
            Scenario::Drain => self.beside_peer(usual)?,
            Scenario::Backlog => {
                let mut site = Site::migrated(options)?;
                self.compare(&format!("Drain of {}", grouped(million as f64)), Drain::of(million), &mut site)?;
                self.worked_off = Some(site);
            }
            Scenario::Export => {
                let site = worked_off.map_or_else(|| closed(options, million), Ok)?;
                self.report
                    .row(&format!("Export of {} records", grouped(million as f64)), &export::measure(&site, million)?);
                self.worked_off = Some(site);
            }
            Scenario::Closed => {
                let mut site = worked_off.map_or_else(|| closed(options, million), Ok)?;
                self.beside("closed", &mut site)?;
                self.worked_off = Some(site);
            }
            Scenario::Console => {
                let mut site = worked_off.map_or_else(|| closed(options, million), Ok)?;
                let (page, seconds) = console::slowest_page(&mut site, million)?;
                let what = format!("The console beside {} records", grouped(million as f64));
                self.report.row(&what, &format!("{seconds:.2} s for its slowest page, {page}"));
            }
            Scenario::Scheduled => {
                let mut site = Site::migrated(options)?;
                site.load(Intents { not_before: NEXT_MONTH, ..Intents::due(million) })?;
                self.beside("scheduled", &mut site)?;
            }
            Scenario::Blocked => self.beside("blocked", &mut blocked(options, million)?)?,
            Scenario::Snapshot => {
                let drain = Drain { old_snapshot: true, ..Drain::of(size) };
                let what = format!("Drain of {} under an old snapshot", grouped(drain.intents.count as f64));
                self.compare(&what, drain, &mut Site::migrated(options)?)?;
            }
            Scenario::Ordered => {
                let drain = Drain { intents: Intents { ordering_key: "n % 1000", ..usual.intents }, ..usual };
                self.compare("Drain over 1,000 ordering keys", drain, &mut Site::migrated(options)?)?;
            }
            Scenario::Tenants => {
                let drain = Drain { intents: Intents { tenants: Some(size), ..usual.intents }, ..usual };
                let what = format!("Drain over {} tenants", grouped(size as f64));
                self.compare(&what, drain, &mut Site::migrated(options)?)?;
            }
            Scenario::ScheduledTenants => {
                let mut site = Site::migrated(options)?;
                site.load(Intents { not_before: NEXT_MONTH, tenants: Some(size), ..Intents::due(size) })?;
                self.beside("scheduled tenants", &mut site)?;
            }
            Scenario::Repeats => self.with_setting("Drain with `repeats`", "repeats = { within = '1h' }")?,
            Scenario::Rate => self.with_setting("Drain under a rate never reached", "rate = '1000000/s'")?,
            Scenario::Profile => {
                let mut site = Site::migrated(options)?;
                site.kind = "twilio";
                site.route_settings = "account_sid = 'AC1'\ntoken = 'example-token'\nfrom = '+15555550199'";
                let drain = Drain { intents: Intents { destination: "'+15555550100'", ..usual.intents }, ..usual };
                self.compare("Drain through a profile", drain, &mut site)?;
            }
            Scenario::Feed => {
                let drain = Drain { followed: true, ..usual };
                self.compare("Drain with a reader of the feed", drain, &mut Site::migrated(options)?)?;
            }
            Scenario::Waiters => {
                let (few, many) = (waiters::connections(options, waiters::FEW)?, waiters::connections(options, size)?);
                let figure = format!("{few} with {} calls, {many} with {}", waiters::FEW, grouped(size as f64));
                self.report.row("Database connections for waiting calls", &figure);
            }
            Scenario::Endpoints => {
                let run = endpoints::isolation(options, size)?;
                let (share, slowest) = (run.share_of_all_healthy, run.slowest_new_event.as_secs_f64());
                let what = format!("{} endpoints, a fifth dead or hanging", grouped(size as f64));
                let remark =
                    format!(" to the rest, {share:.2} of the rate with all healthy; slowest new event {slowest:.2} s");
                self.report.rate(&what, run.per_second, &remark);
            }
            Scenario::ManyEndpoints => {
                let (per_second, megabytes) = endpoints::drain_healthy(options, size, 1)?;
                let what = format!("An event to each of {} endpoints", grouped(size as f64));
                self.report.rate(&what, per_second, &format!(", with the worker in {megabytes:.0} MB"));
            }
            Scenario::Databases => self.beside_one_database(usual, size)?,
            Scenario::IdleDatabases => {
                let databases::Idle { share_of_a_core, megabytes, connections } = databases::idle(options, size)?;
                let figure = format!(
                    "{:.1}% of a core, {megabytes:.0} MB, and {connections} connections to each",
                    100.0 * share_of_a_core
                );
                self.report.row(&format!("One process, idle, with {size} databases"), &figure);
            }
            Scenario::Slow => {
                let sink = Recorder::start(Duration::from_millis(200))?;
                let drain = Drain { concurrency: 1000, ..Drain::of(size) };
                let rate = drain.run(&mut Site::migrated(options)?, &sink)?.per_second;
                self.report.rate("A 200 ms provider, concurrency 1,000", rate, ", of at most 5,000");
            }
            Scenario::Latency => {
                let times = latency::measure(options, size)?;
                let [p50, p99] = [0.5, 0.99].map(|share| quantile(times.iter().copied(), share));
                let what = format!("`send` to arrival, at {} a second", latency::PER_SECOND);
                self.report.row(&what, &format!("p50 {p50:.1} ms, p99 {p99:.1} ms"));
            }
            Scenario::Host => {
                let pairs = host::measure(options, size)?;
                let send = grouped(median(pairs.iter().map(|pair| pair.0)));
                let ratio = median(pairs.iter().map(|(send, bare)| send / bare));
                let figure = format!("{send} a second, {ratio:.2} of those with a bare outbox insert");
                self.report.row("Host commits with `send`", &figure);
            }
            Scenario::Idle => {
                let (ours, backends) = idle::measure(options, size)?;
                let (all, backends) = (100.0 * (ours + backends), 100.0 * backends);
                let figure = format!("{all:.1}% of a core, {backends:.1}% of a core being PostgreSQL's");
                self.report.row(&format!("Idle, with {} routes", idle::ROUTES), &figure);
            }
            Scenario::Wal => {
                let bytes = usual.run(&mut Site::migrated(options)?, &Nginx::start()?)?.wal_bytes_each;
                self.report.row("WAL for one delivery", &format!("{} bytes", grouped(bytes)));
            }
            Scenario::Life => self.report.row("WAL for a whole life", &life::wal(options, size)?.to_string()),
            Scenario::Disk => {
                self.report.row("Disk for a closed, erased record", &life::disk(options, size)?.to_string());
            }
            Scenario::Steady => {
                let what = format!("{size} s of full load, with retention");
                self.report.row(&what, &steady::measure(options, Duration::from_secs(size))?.to_string());
            }
            Scenario::Upgrade => {
                let what = format!("Upgrade with {} records", grouped(size as f64));
                self.report.row(&what, &upgrade::measure(options, size)?.to_string());
            }
        }
        Ok(())
    }

    fn beside_peer(&mut self, drain: Drain) -> Result<()> {
        let (count, mut ours, mut theirs) = (drain.intents.count, Vec::new(), Vec::new());
        for _ in 0..3 {
            ours.push(drain.run(&mut Site::migrated(self.options)?, &Nginx::start()?)?);
            theirs.push(peer::drain(self.options, count)?);
        }
        let ratios = || ours.iter().zip(&theirs).map(|(ours, theirs)| ours.per_second / theirs.per_second);
        let [least, ratio, most] = [0.0, 0.5, 1.0].map(|share| quantile(ratios(), share));
        let (ours, theirs) = (medians(&ours), medians(&theirs));
        self.usual = Some(ours);

        let report = &mut self.report;
        let remark = format!(", {ratio:.2} times graphile-worker ({least:.2} to {most:.2})");
        report.rate(&format!("Drain of {}", grouped(count as f64)), ours.per_second, &remark);
        report.rate("The same, by graphile-worker", theirs.per_second, "");
        let both = |figure: fn(Drained) -> String| format!("{} (graphile-worker: {})", figure(ours), figure(theirs));
        report.row("Peak memory", &both(|run| format!("{:.0} MB", run.megabytes)));
        report.row("WAL for each intent", &both(|run| format!("{} bytes", grouped(run.wal_bytes_each))));
        report.row("Commits for each intent", &both(|run| format!("{:.4}", run.commits_each)));
        Ok(())
    }

    /// One drain's rate varies by more than the difference that this looks for, so it takes the median of several pairs.
    fn beside_one_database(&mut self, usual: Drain, count: u64) -> Result<()> {
        let mut pairs = Vec::new();
        for _ in 0..databases::PAIRS {
            let one = usual.run(&mut Site::migrated(self.options)?, &Nginx::start()?)?.per_second;
            pairs.push((databases::drain(self.options, count, usual.concurrency)?, one));
        }
        let [least, ratio, most] =
            [0.0, 0.5, 1.0].map(|share| quantile(pairs.iter().map(|(several, one)| several / one), share));
        let what = format!("Drain over {} databases", databases::BUSY);
        let remark = format!(", {ratio:.2} of one database's rate ({least:.2} to {most:.2})");
        self.report.rate(&what, median(pairs.iter().map(|pair| pair.0)), &remark);
        Ok(())
    }

    fn beside(&mut self, kind: &str, site: &mut Site) -> Result<()> {
        let what = format!("Drain beside {} {kind}", grouped(self.options.count(MILLION) as f64));
        self.compare(&what, Drain { scraped: true, ..Drain::of(self.options.count(USUAL)) }, site)
    }

    fn with_setting(&mut self, what: &str, setting: &'static str) -> Result<()> {
        let mut site = Site::migrated(self.options)?;
        site.route_settings = setting;
        self.compare(what, Drain::of(self.options.count(USUAL)), &mut site)
    }

    fn usual(&mut self) -> Result<Drained> {
        let usual = match self.usual {
            Some(usual) => usual,
            None => Drain::of(self.options.count(USUAL)).run(&mut Site::migrated(self.options)?, &Nginx::start()?)?,
        };
        Ok(*self.usual.insert(usual))
    }

    fn compare(&mut self, what: &str, drain: Drain, site: &mut Site) -> Result<()> {
        let usual = self.usual()?;
        let run = drain.run(site, &Nginx::start()?)?;
        let mut remark =
            format!(", {:.2} of the usual rate, in {:.0} MB", run.per_second / usual.per_second, run.megabytes);
        if drain.scraped {
            remark += &format!("; slowest scrape {:.2} s", run.slowest_scrape.as_secs_f64());
        }
        self.report.rate(what, run.per_second, &remark);
        Ok(())
    }
}

fn medians(runs: &[Drained]) -> Drained {
    Drained {
        per_second: median(runs.iter().map(|run| run.per_second)),
        megabytes: median(runs.iter().map(|run| run.megabytes)),
        wal_bytes_each: median(runs.iter().map(|run| run.wal_bytes_each)),
        commits_each: median(runs.iter().map(|run| run.commits_each)),
        slowest_scrape: Duration::ZERO,
    }
}

fn closed(options: &Options, count: u64) -> Result<Site<'_>> {
    let mut site = Site::migrated(options)?;
    Drain::of(count).run(&mut site, &Nginx::start()?)?;
    Ok(site)
}

/// Intents that are due, behind one of their key that is not, after a relay has taken note of them.
fn blocked(options: &Options, count: u64) -> Result<Site<'_>> {
    let (mut site, sink) = (Site::migrated(options)?, Nginx::start()?);
    let behind = Intents { ordering_key: "'stuck'", ..Intents::due(count) };
    site.load(Intents { count: 1, not_before: NEXT_MONTH, ..behind })?;
    site.load(behind)?;
    site.configure(1, sink.url(), 1)?;
    let (mut relay, _) = site.start("relay")?;
    until("the relay to take note", || {
        relay.ensure_running().and_then(|()| site.database.is_empty("sendproof.wakeups"))
    })?;
    Ok(site)
}
