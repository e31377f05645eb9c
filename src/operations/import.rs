//! Resolves the rows of a provider's export: all of them, or none.

use std::collections::HashSet;

use super::act::{BATCH, apply};
use super::csv::Row;
use super::{Attempts, Databases, Failure, Guards, Progress, Report, Resolution};
use crate::store::{Filter, Store, Target};

const NAMED: usize = 20;

/// No transaction spans databases, so with several every one is tried before any is changed.
pub(crate) async fn import(
    databases: &Databases,
    mut rows: Vec<Row>,
    evidence: &str,
    guards: Guards,
    progress: Progress<'_>,
) -> Result<Report, Failure> {
    guards.start(rows.len())?;
    // Locks are taken in the order of ids, as everywhere, so two imports cannot deadlock.
    rows.sort_by_key(|row| (row.id, row.attempt));
    let parts = by_database(databases, rows).await?;
    if parts.len() > 1 && !guards.dry_run {
        import_parts(&parts, evidence, true, progress).await?;
    }
    import_parts(&parts, evidence, guards.dry_run, progress).await
}

/// The rows that no database has come first, and are refused.
async fn by_database(databases: &Databases, mut rows: Vec<Row>) -> Result<Vec<(Store, Vec<Row>)>, Failure> {
    let mut parts = Vec::new();
    if databases.only().is_err() {
        let mut targets: Vec<_> = rows.iter().map(|row| Target { id: row.id, seq: None }).collect();
        targets.dedup_by_key(|target| target.id);
        for (store, found) in databases.locate(&targets, Filter::default()).await?.0 {
            let here: HashSet<_> = found.iter().map(|target| target.id).collect();
            parts.push((store, rows.extract_if(.., |row| here.contains(&row.id)).collect()));
        }
    }
    if let Some(store) = databases.stores().next().filter(|_| !rows.is_empty()) {
        parts.insert(0, (store.clone(), rows));
    }
    Ok(parts)
}

async fn import_parts(
    parts: &[(Store, Vec<Row>)],
    evidence: &str,
    dry_run: bool,
    progress: Progress<'_>,
) -> Result<Report, Failure> {
    let matched = parts.iter().map(|(_, rows)| rows.len()).sum();
    let (mut report, mut refusals, mut done) = (Report { dry_run, matched, ..Report::default() }, Vec::new(), 0);
    let mut committed = Vec::new();
    for (store, rows) in parts {
        let (book, source) = (store.rule_book().await?, store.source().await?);
        let transaction = store.begin().await?;
        for batch in rows.chunks(BATCH) {
            let mut events = Vec::with_capacity(batch.len());
            for Row { line, finding, attempt, receipt, .. } in batch.iter().cloned() {
                let attempt = attempt.map(Attempts::One);
                let event = Resolution { finding, evidence: evidence.to_owned(), attempt, receipt }.event(source);
                events.push(
                    event.map_err(|error| Failure::Invalid(format!("line {line}: {error}; nothing was changed")))?,
                );
            }
            let targets = batch.iter().map(|row| Target { id: row.id, seq: None });
            for (row, item) in
                batch.iter().zip(apply(&transaction, &Vec::from_iter(targets.zip(&events)), &book, false).await?)
            {
                refusals.extend(item.why.clone().map(|why| (row.line, why)));
                report.note(item);
            }
            done += batch.len();
            progress(done, matched);
        }
        if dry_run || !refusals.is_empty() {
            transaction.roll_back().await?;
        } else {
            transaction.commit().await?;
            committed.extend(store.name());
        }
    }
    if refusals.is_empty() {
        return Ok(report);
    }
    refusals.sort();
    let named: String = refusals.iter().take(NAMED).map(|(line, why)| format!("\nline {line}: {why}")).collect();
    let changed =
        if committed.is_empty() { "nothing was".to_owned() } else { format!("only {} was", committed.join(", ")) };
    Err(Failure::Refused(format!("{} of {matched} rows are refused, so {changed} changed:{named}", refusals.len())))
}
