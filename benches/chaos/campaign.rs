//! Runs the hosts and the faults, and then waits for the work to end.

use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::checker::Order;
use crate::database::Database;
use crate::faults::{Fault, World};
use crate::workload::{HOSTS, ROUTES};
use crate::{Options, clock, people, reader};

/// Repeats, events for a disabled endpoint and what is never approved don't reach the provider. A few always wait in doubt.
const SHARE_THAT_FLOWS: f64 = 0.92;
/// A fault waits until the provider has seen its share of the intents, or no new one for this long.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Course {
    pub faults_took: Duration,
    pub all_took: Duration,
    /// How many intents had reached the provider when the faults ended.
    pub seen_under_faults: usize,
}

pub fn run(options: &Options, world: &World, orders: &[Order], faults: &[Fault]) -> Result<Course> {
    people::create_hosts_tables(Database::at(world.postgres.port))?;
    let start = Instant::now();
    thread::scope(|threads| {
        let mut helpers = Vec::new();
        for number in 0..HOSTS {
            let database = Database::at(world.hosts.address.port());
            helpers.push(spawn(threads, move || people::host(number, options, database)));
        }
        for tenant in 0..world.customers.endpoints.len() as u32 {
            helpers.push(spawn(threads, move || world.customers.keep_changing(tenant, options.seed)));
        }
        let operator = spawn(threads, || people::operator(&world.provider, Database::at(world.postgres.port)));
        let reader = clock::began_upgraded()
            .then(|| spawn(threads, || reader::follow(options.seed, world.hosts.address.port())));

        for (index, fault) in faults.iter().enumerate() {
            let share = (fault.place * SHARE_THAT_FLOWS * orders.len() as f64) as usize;
            await_share(world, share, PATIENCE);
            if clock::is_over() {
                break;
            }
            let (time, seen, name) = (start.elapsed().as_secs_f64(), world.provider.intents_seen(), fault.kind.name);
            eprintln!("{time:6.1} s  {seen:>8} sent  fault {}: {name}", index + 1);
            let striking = spawn(threads, move || fault.strike(world).context(name));
            // Otherwise a short campaign would spend most of its faults on a database that is down.
            if fault.is_restore() {
                clock::wait_until(|| striking.is_finished());
            }
            helpers.push(striking);
        }
        clock::pause(Duration::from_secs(1));
        clock::wait_until(|| start.elapsed() > options.flow());
        clock::calm();
        world.provider.calm();
        threads.spawn(|| {
            await_share(world, usize::MAX, Duration::from_secs(options.drain));
            clock::end();
        });
        let (faults_took, seen_under_faults) = (start.elapsed(), world.provider.intents_seen());

        let mut errors: Vec<_> = helpers.into_iter().filter_map(error_of).collect();
        if errors.is_empty() {
            eprintln!("{:6.1} s  the faults are over", start.elapsed().as_secs_f64());
            errors.extend(drain(world, orders).err());
        }
        clock::end();
        errors.extend(error_of(operator));
        errors.extend(reader.and_then(error_of));
        let course = Course { faults_took, all_took: start.elapsed(), seen_under_faults };
        // One thread's error cuts the others short, and only it is the cause.
        errors.into_iter().min_by_key(|error| error.is::<clock::CutShort>()).map_or(Ok(course), Err)
    })
}

/// Waits until the provider has seen more than `share` intents, or no new one for `patience`.
fn await_share(world: &World, share: usize, patience: Duration) {
    let (mut seen, mut moved_at) = (0, Instant::now());
    clock::wait_until(|| {
        let now_seen = world.provider.intents_seen();
        if now_seen > seen {
            (seen, moved_at) = (now_seen, Instant::now());
        }
        seen > share || moved_at.elapsed() > patience
    });
}

/// An error ends the campaign.
fn spawn<'scope>(
    threads: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> Result<()> + Send + 'scope,
) -> ScopedJoinHandle<'scope, Result<()>> {
    threads.spawn(|| work().inspect_err(|_| clock::end()))
}

fn error_of(thread: ScopedJoinHandle<'_, Result<()>>) -> Option<anyhow::Error> {
    thread.join().expect("a thread panicked").err()
}

/// Waits until only the forbidden intents are open. If time runs out first, the checker reports the rest.
fn drain(world: &World, orders: &[Order]) -> Result<()> {
    let forbidden: Vec<_> = (0..orders.len()).filter(|&key| orders[key].forbidden).map(|key| key.to_string()).collect();
    let is_done = "select not exists (
                       select from sendproof.intents
                       where route = any ($1) and state in ('pending', 'queued', 'held', 'attempted', 'unresolved')
                         and not (state = 'held' and key = any ($2)))";
    let mut database = Database::at(world.postgres.port);
    while !clock::is_over() {
        world.members().try_for_each(|member| member.ensure_running())?;
        match database.insist(async |client| client.query_one(is_done, &[&&ROUTES[..], &forbidden]).await) {
            Ok(row) if row.get(0) => break,
            Err(error) if !error.is::<clock::CutShort>() => return Err(error),
            _ => clock::pause(Duration::from_secs(1)),
        }
    }
    Ok(())
}
