//! Puts the roles of one process together, follows its configuration, and takes it all down on SIGTERM.

mod database;
mod plan;
mod probes;
mod process;
mod reload;

use process::Process;
use reload::Watcher;
use tokio::signal::unix::{SignalKind, signal};

use crate::config::ConfigFile;
use crate::providers::Kinds;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    All,
    Relay,
    Worker,
    Api,
}

impl Role {
    fn includes(self, part: Self) -> bool {
        self == Self::All || self == part
    }

    fn name(self) -> &'static str {
        match self {
            Self::All => "run",
            Self::Relay => "relay",
            Self::Worker => "worker",
            Self::Api => "api",
        }
    }
}

pub(crate) async fn serve(file: ConfigFile, kinds: &Kinds, role: Role) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (mut watcher, config) = Watcher::start(file)?;
    let mut process = Process::start(config, kinds, role).await?;
    watcher.report();
    let outcome = loop {
        tokio::select! {
            error = process.tend() => break Err(error),
            change = watcher.next() => watcher.reload(change, &mut process),
            _ = terminate.recv() => break Ok(()),
            _ = interrupt.recv() => break Ok(()),
        }
    };
    process.drain().await;
    outcome
}
