//! Notices that the configuration file has changed. It goes by content, since a swapped link need not change a time.

use std::time::Duration;

use metrics::gauge;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval};

use super::Process;
use crate::config::{Config, ConfigError, ConfigFile};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// The fault may be in another file, such as a secret that is mounted a little later.
const TRY_AGAIN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    File,
    /// SIGHUP, which also reads again the files that routes name.
    Signal,
}

pub(super) struct Watcher {
    file: ConfigFile,
    hangups: Signal,
    looks: Interval,
    /// What was last loaded or refused, and what the last look saw. None stands for a file that cannot be read.
    tried: Option<String>,
    seen: Option<String>,
    /// The last refusal, and when it was.
    fault: Option<(String, Instant)>,
}

impl Watcher {
    pub fn start(file: ConfigFile) -> anyhow::Result<(Self, Config)> {
        let (hangups, text, mut looks) = (signal(SignalKind::hangup())?, file.read()?, interval(LOOK_EVERY));
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let config = file.parse(text.as_deref().unwrap_or_default())?;
        Ok((Self { file, hangups, looks, tried: text.clone(), seen: text, fault: None }, config))
    }

    /// Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Change {
        loop {
            tokio::select! {
                _ = self.hangups.recv() => return Change::Signal,
                _ = self.looks.tick() => {}
            }
            let before = std::mem::replace(&mut self.seen, self.file.read().ok().flatten());
            let is_retry_due = self.fault.as_ref().is_some_and(|(_, at)| at.elapsed() >= TRY_AGAIN);
            // Two looks must agree, or a file that is half written might pass for one with fewer routes.
            if self.seen == before && (self.seen != self.tried || is_retry_due) {
                return Change::File;
            }
        }
    }

    pub fn reload(&mut self, change: Change, process: &mut Process) {
        let text = match (change, &self.seen) {
            (Change::File, Some(seen)) => Ok(Some(seen.clone())),
            _ => self.file.read(),
        };
        self.tried = text.as_ref().ok().cloned().flatten();
        let text =
            text.and_then(|text| text.ok_or_else(|| ConfigError::invalid("sendproof.toml", "there is no such file")));
        let was = self.fault.take().map(|(error, _)| error);
        match text.and_then(|text| process.apply(self.file.parse(&text)?, change == Change::Signal)) {
            Ok(()) => tracing::info!("reloaded the configuration"),
            Err(error) => {
                if change == Change::Signal || was != Some(error.to_string()) {
                    tracing::error!(%error, "the configuration is faulty; the last good one stays in force");
                }
                self.fault = Some((error.to_string(), Instant::now()));
            }
        }
        self.report();
    }

    pub fn report(&self) {
        gauge!("sendproof_config_valid").set(u8::from(self.fault.is_none()));
    }
}
