//! One fleet over several databases, all on the one server.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::drain::{await_arrivals, await_results, ensure_acknowledged, ensure_sent_once};
use crate::process::{cpu_seconds, free_address};
use crate::sink::{Nginx, Sink};
use crate::site::{Intents, Site};
use crate::{Options, pause};

pub const BUSY: u64 = 4;
pub const PAIRS: usize = 7;
const IDLE_SECONDS: u32 = 15;

fn fleet(options: &Options, databases: u64) -> Result<Site<'_>> {
    let mut site = Site::empty(options)?;
    site.members = (0..databases).map(|_| Site::migrated(options)).collect::<Result<_>>()?;
    Ok(site)
}

/// Deliveries a second, of `count` intents that are spread evenly.
pub fn drain(options: &Options, count: u64, concurrency: u32) -> Result<f64> {
    let (mut site, sink, each) = (fleet(options, BUSY)?, Nginx::start()?, count / BUSY);
    site.configure(1, sink.url(), concurrency)?;
    let mut scopes = Vec::new();
    for member in &mut site.members {
        scopes.push(member.load(Intents::due(each))?);
        member.database.execute("vacuum analyze")?;
    }
    let mut processes = [site.start("worker")?.0, site.start("relay")?.0];
    await_arrivals(&sink, each * BUSY, &mut processes)?;
    for (member, scope) in site.members.iter().zip(&scopes) {
        await_results(member)?;
        ensure_acknowledged(member, scope, each)?;
    }
    ensure_sent_once(&sink, each * BUSY)?;
    Ok((each * BUSY) as f64 / sink.busy_seconds()?)
}

pub struct Idle {
    pub share_of_a_core: f64,
    pub megabytes: f64,
    /// The most that any database had, at any look.
    pub connections: i64,
}

/// One process in every role, which is scraped once.
pub fn idle(options: &Options, databases: u64) -> Result<Idle> {
    let (mut site, sink) = (fleet(options, databases)?, Nginx::start()?);
    site.sections = format!("[api]\nlisten = '{}'", free_address()?);
    site.configure(1, sink.url(), 64)?;
    let (mut process, listener) = site.start("run")?;
    // Starting counts as work, and its spare connections take a few seconds to close.
    pause(Duration::from_secs(12))?;
    let (began, before, mut connections) = (Instant::now(), cpu_seconds(process.id()).context("it has ended")?, 0);
    for _ in 0..IDLE_SECONDS {
        pause(Duration::from_secs(1))?;
        let most = "select max(count) from (select count(*) from pg_stat_activity
                    where application_name like 'sendproof%' group by datname) each_database";
        connections = connections.max(site.database.row(most)?.try_get(0)?);
    }
    listener.get("/metrics")?;
    process.ensure_running()?;
    let used = cpu_seconds(process.id()).context("it has ended")? - before;
    Ok(Idle {
        share_of_a_core: used / began.elapsed().as_secs_f64(),
        megabytes: process.peak_megabytes()?,
        connections,
    })
}
