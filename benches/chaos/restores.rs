//! Restores: one that is only announced, and one that really goes back in time.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use crate::checker::Forgotten;
use crate::database::Database;
use crate::faults::World;
use crate::workload::KEY;
use crate::{clock, fleet};

/// The time that is forgotten lasts until the provider has seen this many more intents, or for `LONGEST_GAP`.
const INTENTS_IN_GAP: usize = 500;
const LONGEST_GAP: Duration = Duration::from_secs(10);

/// Nothing is forgotten, but sendproof must doubt its whole backlog.
pub fn announce(world: &World) -> Result<()> {
    clock::wait_until(clock::is_upgraded);
    let _up = world.postgres.take_turn();
    fleet::run(world.program.command(world.postgres.port).arg("restored"))
}

/// Copies the data, lets the work go on, and then starts the copy as a new timeline. The processes are not told.
pub fn go_back(world: &World) -> Result<()> {
    clock::wait_until(clock::is_upgraded);
    // With the broker down no attempt would be made, and so none forgotten.
    clock::wait_until(|| !world.rabbitmq.is_down());
    let (server, port) = (world.postgres.take_turn(), world.postgres.port);
    let (data, backup) = (server.folder.join("data"), server.folder.join("backup"));

    // While the server is down nothing is stored, so this time parts exactly what is kept from what is forgotten.
    server.control("crash", port)?;
    let restore_point = SystemTime::now();
    fleet::run(Command::new("cp").arg("-a").arg(&data).arg(&backup))?;
    server.control("start", port)?;

    let (start, enough) = (Instant::now(), world.provider.intents_seen() + INTENTS_IN_GAP);
    clock::wait_until(|| world.provider.intents_seen() >= enough || start.elapsed() > LONGEST_GAP);
    server.control("crash", port)?;

    // On a port that nobody else knows, the doomed timeline holds still while it is read.
    let quiet_port = fleet::free_port()?;
    server.control("start", quiet_port)?;
    let forgotten = stored_after(restore_point, Database::at(quiet_port))?;
    world.forgotten.lock().expect("a fault panicked").push(forgotten);
    server.control("crash", quiet_port)?;

    fs::remove_dir_all(&data)?;
    fs::rename(&backup, &data)?;
    fs::write(data.join("recovery.signal"), "")?;
    server.control("start", port)?;
    // The server says that it has started while it still recovers.
    Database::at(port).insist(async |client| client.batch_execute("select").await)
}

fn stored_after(time: SystemTime, mut database: Database) -> Result<Forgotten> {
    let intents = format!("select id, {KEY} from sendproof.intents where created_at > $1 and key is not null");
    let claims = "select intent_id, attempt from sendproof.transitions
                  where at > $1 and state = 'attempted' and source = 'policy'";
    let mut read = |statement: &str| database.insist(async |client| client.query(statement, &[&time]).await);
    let pair = |row: &tokio_postgres::Row| (row.get(0), row.get::<_, i32>(1) as u32);
    Ok(Forgotten {
        intents: read(&intents)?.iter().map(pair).collect(),
        attempts: read(claims)?.iter().map(pair).collect(),
    })
}
