//! `audit verify` and `audit export`.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;

use super::each_database::{self, Finished, checked, connect};
use super::meter::Meter;
use super::output::{self, Output, plain, table};
use crate::config::Config;
use crate::operations::{self, Chain, ExportFile};

pub(super) async fn verify(config: &Config, out: Output) -> anyhow::Result<ExitCode> {
    each_database::run(config, out, async |store| {
        let (store, meter) = (checked(store).await?, Meter::start());
        let audit = operations::verify(&store, &|done, all| meter.show(done, all)).await?;
        let read = format!("Read {} intents and {} steps", audit.intents, audit.steps);
        let text = if audit.faulty == 0 {
            format!("{read}. Every chain is whole, every step legal, and every retry follows proof.")
        } else {
            let faults = audit.faults.iter().map(|found| vec![found.id.to_string(), found.fault.clone()]);
            format!("{}\n\n{read}. {} intents have a fault.", table(&["id", "fault"], faults), audit.faulty)
        };
        Ok(Finished { is_well: audit.faulty == 0, ..Finished::new(audit, text) })
    })
    .await
}

pub(super) fn verify_file(path: &Path, out: Output) -> anyhow::Result<ExitCode> {
    let audit = File::open(path).and_then(|file| operations::verify_file(BufReader::new(file)));
    let audit = audit.with_context(|| format!("cannot read {}", path.display()))?;
    out.print(&audit, |audit| {
        let read = format!("Read {} records", audit.records);
        if audit.faulty == 0 {
            return format!(
                "{read}. Every line and every chain is whole. The last link is {}.",
                plain(&audit.last_link)
            );
        }
        let faults = audit.faults.iter().map(|found| vec![found.line.to_string(), found.fault.clone()]);
        format!("{}\n\n{read}. {} lines have a fault.", table(&["line", "fault"], faults), audit.faulty)
    })?;
    Ok(if audit.faulty == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A database that cannot be read keeps no other out of the export.
pub(super) async fn export(
    config: &Config,
    path: Option<&Path>,
    with_exported: bool,
    out: Output,
) -> anyhow::Result<ExitCode> {
    let open = |path: &Path| ExportFile::open(path).with_context(|| format!("cannot add to {}", path.display()));
    let (file, chain): (_, Option<Chain>) = path.map(open).transpose()?.unzip();
    let keep = |lines: &[u8]| match &file {
        Some(file) => file.keep(lines),
        None => io::stdout().write_all(lines).and_then(|()| io::stdout().flush()),
    };
    let (mut chain, mut records, mut status) = (chain.unwrap_or_default(), 0, ExitCode::SUCCESS);
    for settings in config.databases() {
        match async { operations::export(&checked(connect(settings)?).await?, with_exported, &mut chain, keep).await }
            .await
        {
            Ok(count) => records += count,
            // As a plain I/O error, a closed pipe would pass for success.
            Err(error) if error.is::<io::Error>() => anyhow::bail!("cannot write the export: {error}"),
            Err(error) => {
                output::note(&format!("error: {}: {error:#}", settings.table()));
                status = ExitCode::FAILURE;
            }
        }
    }
    keep(&chain.end()?)?;
    let summary = format!("Exported {records} records. The last link is {}.", chain.link);
    match file {
        Some(_) => out.print(&json!({ "records": records, "last_link": chain.link }), |_| summary)?,
        None => output::note(&summary),
    }
    Ok(status)
}
