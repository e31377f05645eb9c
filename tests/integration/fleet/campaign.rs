//! Three PostgreSQL servers under load, each with its own fault, while the configuration is reloaded.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{Scope, scope, sleep};
use std::time::{Duration, Instant};

use super::*;

/// How long each fault lasts, and the calm before it.
const SPELL: Duration = Duration::from_secs(8);
const SEND_EVERY: Duration = Duration::from_millis(20);
const RELOAD_EVERY: Duration = Duration::from_millis(1500);
const SLOWEST_P99: Duration = Duration::from_secs(1);
/// Stored just before a fault, so that it strikes attempts under way.
const BURST: usize = 300;

/// An application, and its record of what it has committed. It has no connection during its database's fault.
struct Host {
    name: &'static str,
    database: Mutex<Option<Database>>,
    committed: Mutex<Vec<(String, Instant)>>,
}

impl Host {
    /// `not_before` is SQL.
    fn store(&self, count: usize, not_before: &str) {
        let Some(database) = &*self.database.lock().unwrap() else { return };
        let (mut committed, began) = (self.committed.lock().unwrap(), Instant::now());
        let payloads: Vec<_> = (committed.len()..).take(count).map(|n| format!("{} {n}", self.name)).collect();
        let sql = format!("select sendproof.send('orders', p, not_before => {not_before}) from unnest($1::text[]) p");
        database.try_query(&sql, &[&payloads]).unwrap();
        committed.extend(payloads.into_iter().map(|payload| (payload, began)));
    }

    fn connect(&self, server: Option<&Server>) {
        *self.database.lock().unwrap() = server.map(|server| Database::connect(&server.url));
    }
}

fn is_rejected(payload: &str) -> bool {
    payload.ends_with("77")
}

/// Goes on until what it gives is dropped.
fn repeat<'a>(scope: &'a Scope<'a, '_>, every: Duration, mut step: impl FnMut() + Send + 'a) -> Sender<()> {
    let (going, stopped) = channel();
    scope.spawn(move || {
        while stopped.recv_timeout(every) == Err(RecvTimeoutError::Timeout) {
            step();
        }
    });
    going
}

/// Gives when the fault lasted, which is until its host could send again.
fn strike(fault: impl FnOnce()) -> Range<Instant> {
    sleep(SPELL);
    let began = Instant::now();
    fault();
    began..Instant::now()
}

#[test]
#[ignore = "slow: run ./dev chaos-databases"]
fn one_is_crashed_one_frozen_and_one_restored() {
    let servers = [(); 3].map(|()| Server::postgres());
    let hosts =
        ["crashed", "frozen", "restored"].map(|name| Host { name, database: None.into(), committed: Mutex::default() });
    let provider = Provider::new(|request| {
        sleep(Duration::from_millis(20));
        Reply::status(if is_rejected(&request.text()) { 422 } else { 200 })
    });
    let lab = Lab::unmigrated();
    if let Some(program) = std::env::var_os("SENDPROOF_BIN") {
        lab.use_program(std::path::absolute(program).unwrap());
    }
    lab.unset("database");
    for (host, server) in hosts.iter().zip(&servers) {
        server.start();
        host.connect(Some(server));
        lab.set(&format!("databases.{}.url", host.name), &server.url);
    }
    lab.route("orders", &provider.url, "concurrency = 16");
    lab.cli("migrate");
    let fleet = ["relay", "worker", "worker"].map(|role| lab.start_following(role));

    let (mut backup, mut forgotten) = (None, 0..0);
    let faults = scope(|scope| {
        let _load = hosts.each_ref().map(|host| repeat(scope, SEND_EVERY, || host.store(1, "null")));
        let (mut round, lab, fleet) = (0, &lab, &fleet);
        let _reloading = repeat(scope, RELOAD_EVERY, move || {
            round += 1;
            if round % 3 == 0 {
                fleet.iter().for_each(Process::hang_up);
            } else {
                lab.set("routes.orders.timeout", format!("{}s", 30 + round));
            }
        });
        let interrupt = |host: &Host| {
            let before = provider.count();
            host.store(BURST, "null");
            host.connect(None);
            provider.wait_for(before + BURST / 5);
        };
        let crash = strike(|| {
            interrupt(&hosts[0]);
            servers[0].crash();
            sleep(SPELL);
            servers[0].start();
            hosts[0].connect(Some(&servers[0]));
        });
        let freeze = strike(|| {
            interrupt(&hosts[1]);
            servers[1].freeze_for(SPELL);
            hosts[1].connect(Some(&servers[1]));
        });
        let restore = strike(|| {
            let (host, stored) = (&hosts[2], || hosts[2].committed.lock().unwrap().len());
            // The copy has these as pending, and they are sent after it was made.
            host.store(BURST, "now() + '4 s'");
            let (first, copy) = (stored(), backup.insert(servers[2].copy("recovery")));
            sleep(SPELL);
            host.connect(None);
            forgotten = first..stored();
            servers[2].crash();
            copy.configure("restore_command = 'false'");
            copy.start();
            let restored = Database::connect(&copy.url);
            until("the end of recovery", || restored.value("select not pg_is_in_recovery()", &[]));
            lab.set("databases.restored.url", &copy.url);
            until("the doubt", || restored.states().of("unresolved") >= BURST);
            host.connect(Some(copy));
        });
        sleep(SPELL / 2);
        [crash, freeze, restore]
    });

    let mut arrivals: HashMap<_, Vec<_>> = HashMap::new();
    let states = hosts.each_ref().map(|host| host.database.lock().unwrap().as_ref().unwrap().drain());
    provider.requests().iter().for_each(|request| arrivals.entry(request.text()).or_default().push(request.at));
    let mut violations = Vec::new();
    for (host, states) in hosts.iter().zip(states) {
        println!("{}: {states:?}", host.name);
        let may_be_forgotten = if host.name == "restored" { forgotten.clone() } else { 0..0 };
        violations.extend(violations_of(host, &arrivals, &may_be_forgotten));
    }
    println!("{} requests, and {:?} reloads in the processes", provider.count(), fleet.each_ref().map(reloads));
    println!(
        "\n| fault | healthy databases | intents | median | p99 | longest |\n| --- | --- | --- | --- | --- | --- |"
    );
    for (struck, fault) in hosts.iter().zip(faults) {
        // In the first half of a calm, the last fault's database is still catching up.
        for (when, span) in [("before", fault.start - SPELL / 2..fault.start), ("during", fault)] {
            let healthy = hosts.iter().filter(|host| host.name != struck.name);
            let mut delays: Vec<_> = (healthy.flat_map(|host| host.committed.lock().unwrap().clone()))
                .filter(|(_, at)| span.contains(at))
                .map(|(payload, at)| arrivals.get(&payload).map_or(PATIENCE, |times| times[0] - at))
                .collect();
            delays.sort();
            let [median, p99, longest] = [50, 99, 100].map(|percent| delays[(delays.len() - 1) * percent / 100]);
            let figures = [median, p99, longest].map(|delay| format!("{} ms", delay.as_millis())).join(" | ");
            println!("| {} | {when} | {} | {figures} |", struck.name, delays.len());
            if when == "during" && p99 > SLOWEST_P99 {
                violations.push(format!("while one was {}, the others' p99 was {p99:?}", struck.name));
            }
        }
    }
    assert!(violations.is_empty(), "{} violations: {:#?}", violations.len(), &violations[..violations.len().min(20)]);
    assert!(fleet.iter().all(|process| process.is_running() && reloads(process) >= 20));
    lab.cli("audit verify");
}

/// Holds what the host committed against its database and the provider's record.
fn violations_of(
    host: &Host,
    arrivals: &HashMap<String, Vec<Instant>>,
    may_be_forgotten: &Range<usize>,
) -> Vec<String> {
    let sql =
        "select o.payload, i.state, coalesce(i.reason, '') from sendproof.intents i join sendproof.outbox o using (id)";
    let rows = host.database.lock().unwrap().as_ref().unwrap().try_query(sql, &[]).unwrap();
    let outcomes: HashMap<&str, (&str, &str)> = rows.iter().map(|row| (row.get(0), (row.get(1), row.get(2)))).collect();
    let judge = |(number, (payload, _)): (usize, &(String, Instant))| {
        let (outcome, requests) = (outcomes.get(payload.as_str()), arrivals.get(payload).map_or(0, Vec::len));
        let violation = match (outcome, requests) {
            (_, 2..) => "duplicate",
            (Some(("acknowledged", _)), 1) if !is_rejected(payload) => return None,
            (Some(("failed", _)), 1) if is_rejected(payload) => return None,
            (Some(("failed", _)), _) => "false `failed`",
            (Some(("unresolved", "database_restored")), _) if number < may_be_forgotten.end => return None,
            (None, _) if may_be_forgotten.contains(&number) => return None,
            _ => "loss",
        };
        Some(format!("{violation}: {payload} is {outcome:?} after {requests} requests"))
    };
    host.committed.lock().unwrap().iter().enumerate().filter_map(judge).collect()
}
