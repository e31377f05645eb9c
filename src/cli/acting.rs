//! The commands that change something.

use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;

use super::arguments::{Acting, Resolve, Send};
use super::output::{self, Output, cell, table};
use crate::operations::{self, Action, Guards, Report, Resolution};
use crate::store::{Intent, Store};

/// One byte past the payload's limit is enough for the database to refuse it by name.
const READ_AT_MOST: u64 = 1024 * 1024 + 1;

pub(super) async fn send(store: &Store, send: Send, out: Output) -> anyhow::Result<()> {
    let mut payload = send.payload.into_vec();
    if payload == b"-" {
        payload.clear();
        std::io::stdin().take(READ_AT_MOST).read_to_end(&mut payload)?;
    }
    let intent = Intent {
        route: send.route,
        payload,
        destination: send.destination,
        key: send.key,
        scope: send.scope,
        on_conflict: send.on_conflict,
        reopen_failed: send.reopen_failed,
        headers: send.headers.into_iter().collect(),
        not_before: send.not_before,
        expires_at: send.expires_at,
        max_attempts: send.max_attempts,
        ordering_key: send.ordering_key,
        sender: send.sender,
        sender_evidence: send.sender_evidence,
        approval: send.approval,
    };
    for answer in operations::send(store, &[intent]).await? {
        out.print(&answer, |answer| format!("{}  {}  {}", answer.id, answer.result, answer.state))?;
    }
    Ok(())
}

pub(super) async fn resolve(store: &Store, resolve: Resolve, out: Output) -> anyhow::Result<ExitCode> {
    let Resolve { finding, evidence, attempt, receipt, acting } = resolve;
    act(store, acting, &Action::Resolve(Resolution { finding, evidence, attempt, receipt }), out).await
}

pub(super) async fn act(store: &Store, on: Acting, action: &Action, out: Output) -> anyhow::Result<ExitCode> {
    let guards = Guards { dry_run: on.dry_run, expect: on.expect };
    conclude(&operations::act(store, &on.selection.into(), action, guards, &|_, _| {}).await?, out)
}

fn conclude(report: &Report, out: Output) -> anyhow::Result<ExitCode> {
    out.print(report, report_text)?;
    for item in &report.results {
        if let Some(why) = &item.why {
            output::note(&format!("error: {}: {why}", item.id));
        }
    }
    Ok(if report.refused == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn report_text(report: &Report) -> String {
    const SHOWN: usize = 20;
    let counts = [
        (report.recorded, "recorded"),
        (report.unchanged, "unchanged"),
        (report.contradictions, "recorded as evidence against the record"),
        (report.refused, "refused"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
    let lead = if report.dry_run { "Dry run, nothing was changed: " } else { "" };
    let summary = format!("{lead}{} matched{}.", report.matched, counts.collect::<String>());
    if report.results.is_empty() {
        return summary;
    }
    let rows = report
        .results
        .iter()
        .take(SHOWN)
        .map(|item| vec![item.id.to_string(), item.result.to_string(), cell(item.state)]);
    let more = if report.matched > SHOWN { "\n..." } else { "" };
    format!("{}{more}\n\n{summary}", table(&["id", "result", "state"], rows))
}
