//! Resolves the rows of a provider's export: all of them, or none.

use super::act::BATCH;
use super::sheet::Row;
use super::{Failure, Guards, Progress, Report, Resolution};
use crate::store::{Locking, Store};

const NAMED: usize = 20;

pub(crate) async fn import(
    store: &Store,
    mut rows: Vec<Row>,
    evidence: &str,
    guards: Guards,
    progress: Progress<'_>,
) -> Result<Report, Failure> {
    let (mut report, book) = (guards.start(rows.len())?, store.rule_book().await?);
    // Locks are taken in the order of ids, as everywhere, so two imports cannot deadlock.
    rows.sort_by_key(|row| (row.id, row.attempt));
    let (mut ledger, mut refusals) = (store.begin().await?, Vec::new());
    for (done, batch) in (0..).step_by(BATCH).zip(rows.chunks(BATCH)) {
        ledger.lock(&batch.iter().map(|row| row.id).collect::<Vec<_>>(), Locking::Wait).await?;
        for Row { line, id, finding, attempt, receipt } in batch.iter().cloned() {
            let event = Resolution { finding, evidence: evidence.to_owned(), attempt, receipt }.event();
            let event =
                event.map_err(|error| Failure::Invalid(format!("line {line}: {error}; nothing was changed")))?;
            let (was, rules) =
                ledger.record(id).map_or((None, book.of("")), |found| (Some(found.state), book.of(&found.route)));
            refusals.extend(report.note(id, was, ledger.apply(id, &event, rules)).map(|why| (line, why)));
        }
        ledger.write().await?;
        progress(done + batch.len(), rows.len());
    }
    if guards.dry_run || !refusals.is_empty() {
        ledger.roll_back().await?;
    } else {
        ledger.commit().await?;
    }
    if refusals.is_empty() {
        return Ok(report);
    }
    refusals.sort();
    let named: String = refusals.iter().take(NAMED).map(|(line, why)| format!("\nline {line}: {why}")).collect();
    Err(Failure::Refused(format!(
        "{} of {} rows are refused, so nothing was changed:{named}",
        refusals.len(),
        rows.len()
    )))
}
