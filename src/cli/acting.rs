//! The commands that change something.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;

use super::arguments::{Acting, Resolve, RouteCommand};
use super::meter::Meter;
use super::output::{self, Output, cell, table};
use crate::config::Config;
use crate::database::DbError;
use crate::operations::{self, Action, Databases, Guards, Report, Resolution};
use crate::store::{Adopted, Store};

/// Room for about a million rows of ids and statuses.
const CSV_MIB: u64 = 64;

pub(super) async fn resolve(databases: &Databases, resolve: Resolve, out: Output) -> anyhow::Result<ExitCode> {
    let Resolve { finding, evidence, from, attempt, receipt, acting } = resolve;
    if let Some((finding, evidence)) = finding.zip(evidence.clone()) {
        return act(databases, acting, &Action::Resolve(Resolution { finding, evidence, attempt, receipt }), out).await;
    }
    let file = from.unwrap_or_default();
    let rows = operations::read_csv(&read_file(&file)?)?;
    let evidence = evidence.unwrap_or_else(|| format!("listed in {}", file.file_name().unwrap_or_default().display()));
    let (guards, meter) = (Guards { dry_run: acting.dry_run, expect: acting.expect }, Meter::start());
    let report = operations::import(databases, rows, &evidence, guards, &|done, all| meter.show(done, all)).await;
    drop(meter);
    conclude(&report?, out)
}

fn read_file(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(CSV_MIB * 1024 * 1024 + 1).read_to_end(&mut bytes));
    let size = read.with_context(|| format!("cannot read {}", path.display()))?;
    anyhow::ensure!(
        size as u64 <= CSV_MIB * 1024 * 1024,
        "{} is over the limit of {CSV_MIB} MiB; split it",
        path.display()
    );
    Ok(bytes)
}

pub(super) async fn act(databases: &Databases, on: Acting, action: &Action, out: Output) -> anyhow::Result<ExitCode> {
    let (guards, meter) = (Guards { dry_run: on.dry_run, expect: on.expect }, Meter::start());
    let report =
        operations::act(databases, &on.selection.into(), action, guards, &|done, all| meter.show(done, all)).await;
    drop(meter);
    conclude(&report?, out)
}

pub(super) async fn route(
    databases: &Databases,
    config: &Config,
    command: RouteCommand,
    out: Output,
) -> anyhow::Result<()> {
    let (route, paused) = match command {
        RouteCommand::Pause { route } => (route, true),
        RouteCommand::Resume { route } => (route, false),
        RouteCommand::Probe { route } => return probe(databases, config, &route, out).await,
    };
    operations::set_paused(databases, std::slice::from_ref(&route), paused, |route| config.routes.contains_key(route))
        .await?;
    out.print(&serde_json::json!({ "route": route, "paused": paused }), |_| {
        let what = if paused { "is paused: no new attempt starts, and its intents wait" } else { "is running" };
        output::plain(&format!("Route {route} {what}."))
    })
}

async fn probe(databases: &Databases, config: &Config, route: &str, out: Output) -> anyhow::Result<()> {
    let breakers = operations::probe(databases, route, config.routes.contains_key(route)).await?;
    out.print(&serde_json::json!({ "route": route, "breakers_open": breakers }), |_| {
        let what = if breakers == 0 { "has no open breaker" } else { "sends its next probes now" };
        output::plain(&format!("Route {route} {what}."))
    })
}

pub(super) async fn restored(store: &Store, lossless: bool, out: Output) -> anyhow::Result<()> {
    store.announce_restore(lossless).await?;
    let adopted = match if lossless { Ok(Adopted::Lossless) } else { store.adopt(false).await } {
        // Only the role `service` may write the doubt, so an operator leaves that to a relay.
        Err(DbError::Denied { .. }) => Adopted::NoChange,
        adopted => adopted?,
    };
    let doubted = if let Adopted::Doubted(count) = adopted { Some(count) } else { None };
    out.print(&serde_json::json!({ "lossless": lossless, "unresolved": doubted }), |_| {
        let see = "See `sendproof list --reason database-restored`.";
        match adopted {
            Adopted::Lossless => "The next change of cluster or timeline will be taken to have lost nothing.".into(),
            Adopted::Doubted(count) => format!("{count} intents are now unresolved. {see}"),
            Adopted::NoChange => format!("Nothing more is sent until a relay has dealt with it. {see}"),
        }
    })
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
