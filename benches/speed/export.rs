//! `audit export`, and `audit verify --file`.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::pause;
use crate::process::Process;
use crate::site::Site;

/// `site` has `count` closed records.
pub fn measure(site: &Site, count: u64) -> Result<String> {
    let folder = TempDir::new()?;
    let file = folder.path().join("export.jsonl");
    let run = |verb| watch(site.command("audit").args([verb, "--json", "--file"]).arg(&file), count);
    let (export, verify) = (run("export")?, run("verify")?);
    Ok(format!("{export}, {} bytes each; verified in {verify}", file.metadata()?.len() / count))
}

fn watch(command: &mut Command, count: u64) -> Result<String> {
    let (began, mut process, mut megabytes) = (Instant::now(), Process::spawn("audit", command)?, 0.0);
    while let Ok(peak) = process.peak_megabytes() {
        megabytes = peak;
        pause(Duration::from_millis(50))?;
    }
    let printed: serde_json::Value = serde_json::from_str(&process.output()?)?;
    ensure!(printed["records"] == count, "expected {count} records: {printed}");
    Ok(format!("{:.0} s and {megabytes:.0} MB", began.elapsed().as_secs_f64()))
}
