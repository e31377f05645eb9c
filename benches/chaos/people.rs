//! Those who use the database from outside: hosts, an approver and an operator.

use std::mem;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error, Row};
use uuid::Uuid;

use crate::database::Database;
use crate::provider::{PAYLOAD, Provider};
use crate::workload::{self, BATCH, HOSTS, LOOKUP_ROUTES, MAX_ATTEMPTS, ROUTES, SETTLE, TIMEOUT};
use crate::{Options, clock};

/// From one of a host's batches to its next.
const STRIDE: u32 = BATCH * HOSTS;

/// The hosts keep their places in the same database, so a restore takes them back too, and they repeat what it forgot.
pub fn create_hosts_tables(mut database: Database) -> Result<()> {
    let statement = format!(
        "create table if not exists places as select n as host, n * {BATCH} as next from generate_series(0, {HOSTS} - 1) n;
         create table if not exists skipped (key integer)"
    );
    database.insist(async |client| client.batch_execute(&statement).await)
}

/// Commits this host's share of the intents at an even pace. It returns once each is known to be committed, and no
/// restore can follow.
pub fn host(number: u32, options: &Options, mut database: Database) -> Result<()> {
    let (mut dice, host) = (Rng::with_seed(options.seed ^ u64::from(number + 1)), number as i32);
    let batch = |first: u32| first..options.intents.min(first + BATCH);
    let (mut start, mut latest) = (Instant::now(), 0);
    loop {
        let is_calm = clock::is_calm();
        let place = "select next from places where host = $1";
        let first = database.insist(async |client| client.query_one(place, &[&host]).await)?.get::<_, i32>(0) as u32;
        // The last turn has no intents of its own, and gives the late approvals of the one before.
        if first >= options.intents + STRIDE {
            if is_calm {
                return Ok(());
            }
            latest = first;
            clock::pause(Duration::from_millis(200));
            continue;
        }
        let (keys, previous) = (batch(first), first.checked_sub(STRIDE).map_or(0..0, batch));
        let due = options.flow().mul_f64(f64::from(first.min(options.intents)) / f64::from(options.intents));
        // After a restore it keeps its pace. All that it stored in a rush would turn unresolved with the rest.
        if first < mem::replace(&mut latest, first) {
            start = Instant::now() - due;
        }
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
                let advance = "update places set next = $3 where host = $1 and next >= $2";
                if client.execute(advance, &[&host, &(first as i32), &((first + STRIDE) as i32)]).await? == 0 {
                    // A restore forgot earlier batches, and they must go first.
                    return client.batch_execute("rollback").await;
                }
                approve(client, previous.clone(), true).await?;
                approve(client, keys.clone(), false).await?;
                let (events, others): (Vec<_>, Vec<_>) =
                    keys.clone().partition(|&key| workload::route(key) == "webhooks");
                publish(client, &events).await?;
                let (chained, plain): (Vec<_>, Vec<_>) = others
                    .into_iter()
                    .partition(|&key| workload::order(key).after.is_some() || workload::has_draft(key));
                enqueue(client, plain, by_send).await?;
                for key in chained {
                    enqueue_with_draft_or_prerequisite(client, key).await?;
                }
                client.batch_execute(ending).await
            })?;
        }
    }
}

/// Notes each event for which `publish` returned no intent.
async fn publish(client: &Client, keys: &[u32]) -> Result<(), Error> {
    if keys.is_empty() {
        return Ok(());
    }
    let (keys, tenants): (Vec<_>, Vec<_>) =
        keys.iter().map(|&key| (key as i32, workload::tenant(key).to_string())).unzip();
    let statement = format!(
        "insert into skipped select message from unnest($1::int[], $2::text[]) t (message, tenant)
         where (select count(*) from sendproof.publish('webhooks', t.tenant, 'order.paid', {PAYLOAD}, message::text)) = 0"
    );
    client.execute(&statement, &[&keys, &tenants]).await.map(drop)
}

/// A draft's payload carries a number that no order has.
async fn enqueue_with_draft_or_prerequisite(client: &Client, key: u32) -> Result<(), Error> {
    let order = workload::order(key);
    let (after, after_route) = order.after.map(|after| (after.to_string(), workload::route(after))).unzip();
    let send = format!(
        "select sendproof.send($1, {PAYLOAD}, key => $2, max_attempts => $3, on_conflict => $4,
                               after => (select id from sendproof.intents where scope = $5 and key = $6))
         from (select $7::int) t (message)"
    );
    let draft = workload::has_draft(key).then_some(("keep_first", 999_999_999));
    for (on_conflict, message) in draft.into_iter().chain([("replace", order.message as i32)]) {
        let (route, key, limit) = (workload::route(key), key.to_string(), order.max_attempts as i32);
        client.execute(&send, &[&route, &key, &limit, &on_conflict, &after_route, &after, &message]).await?;
    }
    Ok(())
}

async fn enqueue(client: &Client, keys: Vec<u32>, by_send: bool) -> Result<(), Error> {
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
                case when route in ('approval', 'whatsapp') then 'desk-' || n % 7 end as destination,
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

/// An unresolved intent, as the operator read it.
struct Doubt {
    id: Uuid,
    seq: i32,
    attempts: i32,
    is_accepted: bool,
}

const EVIDENCE: &str = "read in the provider's ledger";

/// Settles doubt from the provider's books, once no request can still be on its way.
pub fn operator(provider: &Provider, mut database: Database) -> Result<()> {
    // A restore stands for an attempt. It is also all that can leave a lookup unable to refuse, so only then
    // does the operator help on those routes, and after the lookup has had its chance.
    let ripe = "select id, seq, attempts from sendproof.intents i,
                    lateral (select max(at) as latest, bool_or(reason = 'database_restored') as restored
                             from sendproof.transitions t
                             where t.intent_id = i.id and (t.state = 'attempted' or t.reason = 'database_restored')) t
                where route = any ($1) and state = 'unresolved' and (restored or route <> all ($2))
                  and latest < now() - make_interval(secs => $3) * case when route = any ($2) then 2 else 1 end
                order by id";
    while !clock::is_over() {
        let round = database.insist(async |client| {
            let rows =
                client.query(ripe, &[&&ROUTES[..], &&LOOKUP_ROUTES[..], &(TIMEOUT + SETTLE).as_secs_f64()]).await?;
            for rows in rows.chunks(100) {
                let read = |row: &Row| {
                    let id = row.get(0);
                    Doubt { id, seq: row.get(1), attempts: row.get(2), is_accepted: provider.has_accepted(id) }
                };
                let doubts: Vec<_> = rows.iter().map(read).collect();
                if clock::is_upgraded() {
                    resolve_together(client, &doubts).await?;
                } else {
                    resolve_by_attempt(client, &doubts).await?;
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

/// With `seq`, an intent that has moved on since it was read, as by a replay, is left alone.
async fn resolve_together(client: &Client, doubts: &[Doubt]) -> Result<(), Error> {
    let statement = "select sendproof.resolve(id, case when accepted then 'acknowledged' else 'not_accepted' end, $4,
                                              all_attempts => not accepted, seq => seq)
                     from unnest($1::uuid[], $2::int[], $3::bool[]) t (id, seq, accepted)";
    let (ids, seqs, accepted): (Vec<_>, Vec<_>, Vec<_>) = doubts.iter().map(|d| (d.id, d.seq, d.is_accepted)).collect();
    client.execute(statement, &[&ids, &seqs, &accepted, &EVIDENCE]).await.map(drop)
}

/// As release 0.1.0 needs it. The views don't say which attempts are in doubt, so each is refused in turn.
async fn resolve_by_attempt(client: &Client, doubts: &[Doubt]) -> Result<(), Error> {
    for &Doubt { id, attempts, is_accepted, .. } in doubts {
        let (status, first) = if is_accepted { ("acknowledged", attempts) } else { ("not_accepted", 1) };
        for attempt in first..=attempts {
            match client.execute("select sendproof.resolve($1, $2, $3, $4)", &[&id, &status, &EVIDENCE, &attempt]).await
            {
                // That attempt is not in doubt.
                Err(error) if error.code() == Some(&SqlState::from_code("SP002")) => {}
                done => drop(done?),
            }
        }
    }
    Ok(())
}
