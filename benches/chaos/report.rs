//! Reads the database's account, has it judged, and prints the figures as Markdown.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use serde::Deserialize;
use tokio_postgres::{Client, Row};
use uuid::Uuid;

use crate::campaign::Course;
use crate::checker::{Breach, DISABLED, Forgotten, Order, Outcome, Record, Violation, check};
use crate::faults::{Fault, KINDS, RESTORES, UPGRADE, World};
use crate::workload::KEY;
use crate::{Options, clock, database, reader};

const EXAMPLES: usize = 5;
const BREACHES: [(Breach, &str); 6] = [
    (Breach::Duplicate, "duplicates"),
    (Breach::Loss, "losses"),
    (Breach::FalseFailed, "false `failed`"),
    (Breach::OutOfOrder, "order violations"),
    (Breach::Uncommitted, "sent without a commit"),
    (Breach::Unapproved, "sent without approval"),
];

/// Each stay in `unresolved`, by its reason and by what ended it. The last row is the total.
const DOUBT: &str = "
    with steps as (
        select intent_id, seq, at, state, reason, source, lag(state) over (partition by intent_id order by seq) as was
        from sendproof.transitions
        where intent_id in (select intent_id from sendproof.transitions where state = 'unresolved')
    ), stays as (
        select intent_id, state, reason,
               case when lead(at) over later is null then 'nothing' else coalesce(lead(source) over later, 'worker') end as ender,
               extract(epoch from coalesce(lead(at) over later, now()) - at)::float8 as seconds
        from steps where state is distinct from was
        window later as (partition by intent_id order by seq)
    )
    select coalesce('`' || reason || '`', 'all'), coalesce(ender, ''), count(distinct intent_id),
           coalesce(percentile_disc(array[0.5, 0.99, 1]) within group (order by seconds), '{0,0,0}')
    from stays where state = 'unresolved'
    group by grouping sets ((reason, ender), ()) order by reason, ender";

/// A draft has lost its key to its replacement. Any other intent without one fails the count of the audit.
const DRAFTS: &str =
    "select count(*) from sendproof.intents where key is null and reason = 'replaced' and attempts = 0";

/// How many doubts of a route this source ended with an acceptance.
const SETTLED: &str = "
    select count(*) from sendproof.intents i, sendproof.transitions t
    where i.route = $1 and t.intent_id = i.id and t.source = $2 and t.state in ('acknowledged', 'confirmed')
      and (select reason = 'replay' or state = 'unresolved' from sendproof.transitions where intent_id = i.id and seq = t.seq - 1)";

#[derive(Deserialize)]
struct Audit {
    intents: usize,
    steps: usize,
    faulty: usize,
    faults: Vec<serde_json::Value>,
}

/// Says whether every promise held.
pub async fn judge(
    options: &Options,
    world: &World,
    orders: &[Order],
    faults: &[Fault],
    course: &Course,
) -> Result<bool> {
    let mut verify = world.program.command(world.postgres.port);
    let auditing = tokio::task::spawn_blocking(move || verify.args(["audit", "verify", "--json"]).output());
    let client = database::connect(world.postgres.port).await?;
    let (records, doubt) = tokio::try_join!(records(&client), client.query(DOUBT, &[]))?;
    let ledger = world.provider.ledger();
    let forgotten = std::mem::take(&mut *world.forgotten.lock().expect("a fault panicked"));
    let skipped = client.query("select key from skipped", &[]).await?;
    let skipped: HashSet<_> = skipped.iter().map(|row| row.get::<_, i32>(0) as u32).collect();
    let violations = check(orders, &skipped, &ledger, &records, &forgotten);
    let output = auditing.await??;
    let audit: Audit = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("audit verify failed: {}", String::from_utf8_lossy(&output.stderr)))?;
    let drafts: i64 = client.query_one(DRAFTS, &[]).await?.get(0);
    let unaudited = (records.len() + drafts as usize).abs_diff(audit.intents);

    let Options { seed, intents, faults: fault_count, restores, .. } = options;
    let accepted = ledger.iter().filter(|request| request.outcome == Outcome::Accepted).count();
    println!(
        "\n`./dev chaos --seed {seed} --intents {intents} --faults {fault_count} --restores {restores} --seconds {}`",
        options.flow().as_secs()
    );
    println!(
        "\nThe faults took {} s, and the work ended {} s later. The provider saw {} requests for {} intents, and accepted {accepted}.",
        course.faults_took.as_secs(),
        (course.all_took - course.faults_took).as_secs(),
        ledger.len(),
        world.provider.intents_seen(),
    );
    println!(
        "It had seen {} of those intents when the faults ended. In rolling restarts, {} of {} processes exited 0 in time.",
        course.seen_under_faults,
        world.clean_stops.load(Relaxed),
        world.stops.load(Relaxed),
    );
    for Forgotten { intents, attempts } in &forgotten {
        println!("A restore forgot {} intents and {} attempts.", intents.len(), attempts.len());
    }

    heading(&["violation", "count"]);
    for (breach, name) in BREACHES {
        println!("| {name} | {} |", violations.iter().filter(|found| found.breach == breach).count());
    }
    println!("| faulty or missed in `audit verify`, of {} steps | {} |", audit.steps, audit.faulty + unaudited);
    let [steps, missed, surplus] = if clock::began_upgraded() { reader::account(&client).await? } else { [0; 3] };
    println!("| missed or doubled by the feed's reader, of {steps} changes | {} |", missed + surplus);
    print_outcomes(&records);
    print_doubt(&doubt);
    if clock::began_upgraded() {
        let settled = async |route: &str, source: &str| {
            client.query_one(SETTLED, &[&route, &source]).await.map(|row| row.get::<_, i64>(0))
        };
        let (replayed, told) = (settled("matrix", "provider").await?, settled("whatsapp", "callback").await?);
        println!("\nReplays settled {replayed} doubts of the route `matrix`, and events {told} of `whatsapp`.");
        ensure!(options.intents < 5000 || replayed.min(told) > 0, "a hosted route settled no doubt by itself");
        let (changes, replayed) = (world.customers.changes.load(Relaxed), settled("webhooks", "provider").await?);
        println!(
            "On `webhooks`, endpoints changed {changes} times under load, {} events found theirs disabled, and replays settled {replayed} doubts.",
            skipped.len()
        );
        ensure!(options.intents < 5000 || changes > 0, "no endpoint changed under load");
        // A short campaign has so few of these doubts that restores and changes can end the replays of all.
        ensure!(options.intents < 50_000 || replayed > 0, "no replay settled a doubt of `webhooks`");
    }
    let answers = world.provider.callbacks.answers();
    heading(&["answer to a callback", "count"]);
    answers.iter().for_each(|(answer, count)| println!("| {answer} | {count} |"));
    heading(&["fault", "count"]);
    for kind in KINDS.iter().chain(&RESTORES).chain([&UPGRADE]) {
        println!("| {} | {} |", kind.name, faults.iter().filter(|fault| fault.kind.name == kind.name).count());
    }

    print_examples(&client, &violations).await?;
    audit.faults.iter().take(EXAMPLES).for_each(|fault| eprintln!("audit verify: {fault}"));
    // The operator would settle everything, and hide that no callback was ever heard.
    ensure!(answers.values().sum::<usize>() < 100 || answers.contains_key("recorded"), "no callback was recorded");
    Ok(violations.is_empty() && output.status.success() && audit.faulty + unaudited == 0 && missed + surplus == 0)
}

async fn records(client: &Client) -> Result<Vec<Record>, tokio_postgres::Error> {
    let statement = format!(
        "select id, {KEY}, state,
                case when route = 'webhooks' and reason = 'rejected'
                      and exists (select from sendproof.transitions t
                                  where t.intent_id = i.id and t.state = 'failed' and t.evidence = 'its endpoint is disabled')
                     then '{DISABLED}' else reason end,
                attempts
         from sendproof.intents i where key is not null"
    );
    let rows = client.query_raw(&statement, [0; 0]).await?;
    let record = |row: Row| Record {
        id: row.get(0),
        key: row.get::<_, i32>(1) as u32,
        state: row.get(2),
        reason: row.get(3),
        attempts: row.get::<_, i32>(4) as u32,
    };
    rows.map_ok(record).try_collect().await
}

fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

fn print_outcomes(records: &[Record]) {
    let mut counts = BTreeMap::<_, usize>::new();
    for record in records {
        *counts.entry((&record.state, &record.reason)).or_default() += 1;
    }
    heading(&["ended as", "reason", "intents"]);
    for ((state, reason), count) in counts {
        println!("| `{state}` | `{reason}` | {count} |");
    }
}

fn print_doubt(rows: &[Row]) {
    heading(&["unresolved for", "settled by", "intents", "median", "99th percentile", "longest"]);
    for row in rows {
        let (reason, ender, count): (&str, &str, i64) = (row.get(0), row.get(1), row.get(2));
        let times: Vec<_> = row.get::<_, Vec<f64>>(3).iter().map(|seconds| format!("{seconds:.1} s")).collect();
        println!("| {reason} | {ender} | {count} | {} |", times.join(" | "));
    }
}

/// With their histories, since the database ends with the command.
async fn print_examples(client: &Client, violations: &[Violation]) -> Result<()> {
    let history = "select concat_ws(' ', at, state, reason, attempt, verdict, source, owner)
                   from sendproof.transitions where intent_id = $1 order by seq";
    for (breach, name) in BREACHES {
        for found in violations.iter().filter(|found| found.breach == breach).take(EXAMPLES) {
            eprintln!("\n{name}: {} {}", found.id.as_ref().map(Uuid::to_string).unwrap_or_default(), found.detail);
            for step in client.query(history, &[&found.id]).await? {
                eprintln!("    {}", step.get::<_, &str>(0));
            }
        }
    }
    Ok(())
}
