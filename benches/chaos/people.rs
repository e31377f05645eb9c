//! Those who use the database from outside: hosts, an approver and an operator.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};
use uuid::Uuid;

use crate::database::Database;
use crate::provider::{PAYLOAD, Provider};
use crate::workload::{self, BATCH, MAX_ATTEMPTS, OPERATORS_ROUTES, SETTLE, TIMEOUT};
use crate::{Options, clock};

/// Commits this host's share of the intents at an even pace. It returns once each is known to be committed.
pub fn host(number: u32, options: &Options, mut database: Database) -> Result<()> {
    let (start, mut dice) = (Instant::now(), Rng::with_seed(options.seed ^ u64::from(number + 1)));
    let mut previous = 0..0;
    for first in (0..options.intents).step_by(BATCH as usize).filter(|&key| workload::host(key) == number) {
        let keys = first..options.intents.min(first + BATCH);
        let due = options.flow().mul_f64(f64::from(first) / f64::from(options.intents));
        clock::wait_until(|| start.elapsed() >= due);

        // One time in ten it rolls back first, and one time in ten it repeats what it has committed.
        let (endings, by_send) = match dice.u32(..10) {
            0 => (&["rollback", "commit"][..], dice.bool()),
            1 => (&["commit", "commit"][..], dice.bool()),
            _ => (&["commit"][..], dice.u32(..10) == 0),
        };
        for ending in endings {
            database.insist(async |client| {
                client.batch_execute("begin").await?;
                approve(client, previous.clone(), true).await?;
                approve(client, keys.clone(), false).await?;
                enqueue(client, keys.clone(), by_send).await?;
                client.batch_execute(ending).await
            })?;
        }
        previous = keys;
    }
    database.insist(async |client| approve(client, previous.clone(), true).await)
}

async fn enqueue(client: &Client, keys: Range<u32>, by_send: bool) -> Result<(), Error> {
    let (mut numbers, mut routes, mut messages, mut lanes, mut limits) = (vec![], vec![], vec![], vec![], vec![]);
    for key in keys {
        let order = workload::order(key);
        numbers.push(key as i32);
        routes.push(workload::route(key));
        messages.push(order.message as i32);
        lanes.push(order.lane.map(|lane| lane as i32));
        limits.push((order.max_attempts < MAX_ATTEMPTS).then_some(order.max_attempts as i32));
    }
    let rows = format!(
        "select route, n::text as key, {PAYLOAD} as payload, lane::text as ordering_key, max_attempts,
                case when route = 'approval' then 'desk-' || n % 7 end as destination,
                case when route = 'approval' then n::text end as approval
         from unnest($1::int[], $2::text[], $3::int[], $4::int[], $5::int[]) t (n, route, message, lane, max_attempts)
         order by n"
    );
    let statement = if by_send {
        format!(
            "select count(sent.id) from ({rows}) r, sendproof.send(r.route, r.payload, key => r.key,
                 ordering_key => r.ordering_key, max_attempts => r.max_attempts, destination => r.destination,
                 approval => r.approval) sent"
        )
    } else {
        format!(
            "insert into sendproof.outbox (route, key, payload, ordering_key, max_attempts, destination, approval)
             {rows} on conflict do nothing"
        )
    };
    client.execute(&statement, &[&numbers, &routes, &messages, &lanes, &limits]).await.map(drop)
}

async fn approve(client: &Client, keys: Range<u32>, late: bool) -> Result<(), Error> {
    let keys = keys.filter(|&key| workload::route(key) == "approval" && workload::is_approved_late(key) == late);
    let keys: Vec<_> = keys.filter(|&key| !workload::order(key).forbidden).map(|key| key as i32).collect();
    let statement =
        "select sendproof.approve(n::text, 'approval', 'desk-' || n % 7, now() + '1 day') from unnest($1::int[]) n";
    client.execute(statement, &[&keys]).await.map(drop)
}

/// Settles doubt from the provider's books, once no request can still be on its way.
pub fn operator(provider: &Provider, mut database: Database) -> Result<()> {
    let ripe = "select id, attempts from sendproof.intents i
                where route = any ($1) and state = 'unresolved'
                  and (select max(at) from sendproof.transitions t where t.intent_id = i.id and t.state = 'attempted')
                      < now() - make_interval(secs => $2)";
    let resolve = "select sendproof.resolve($1, $2, 'read in the provider''s ledger', $3)";
    while !clock::is_over() {
        let round = database.insist(async |client| {
            for row in client.query(ripe, &[&&OPERATORS_ROUTES[..], &(TIMEOUT + SETTLE).as_secs_f64()]).await? {
                let (id, attempt): (Uuid, i32) = (row.get(0), row.get(1));
                let status = if provider.has_accepted(id) { "acknowledged" } else { "not_accepted" };
                match client.execute(resolve, &[&id, &status, &attempt]).await {
                    // A worker's late result came first.
                    Err(error) if error.code() == Some(&SqlState::from_code("SP002")) => {}
                    done => drop(done?),
                }
            }
            Ok(())
        });
        if !clock::is_over() {
            round?;
        }
        clock::pause(Duration::from_secs(1));
    }
    Ok(())
}
