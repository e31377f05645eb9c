//! `profile show` and `profile check`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::json;

use super::output::{self, Output, plain};
use crate::config::{ConfigError, Profile, expected_one_of, profile};
use crate::providers::check_examples;

pub(super) fn show(kind: &str, out: Output) -> anyhow::Result<()> {
    let Some((kind, text)) = Profile::built_in_file(kind) else {
        let kinds: Vec<_> = profile::BUILT_IN.iter().map(|(kind, _)| *kind).collect();
        return Err(ConfigError::invalid("KIND", expected_one_of(kind, &kinds)).into());
    };
    if out.json {
        return out.print(&json!({ "kind": kind, "profile": text }), |_| String::new());
    }
    Ok(output::write(text.as_bytes())?)
}

pub(super) fn check(file: &Path, out: Output) -> anyhow::Result<ExitCode> {
    let (examples, failures) = check_examples(&Arc::new(Profile::load(file)?));
    let failures: Vec<_> = failures.iter().map(ToString::to_string).collect();
    out.print(&json!({ "ok": failures.is_empty(), "examples": examples, "failures": failures }), |_| {
        let lines: String = failures.iter().map(|failure| plain(failure) + "\n").collect();
        format!("{lines}{} of {examples} examples pass.", examples - failures.len())
    })?;
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
