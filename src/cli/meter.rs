//! Progress of long work, on standard error: one changing line on a terminal, a line now and then elsewhere.

use std::io::{IsTerminal, Write, stderr};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const QUIET_FOR: Duration = Duration::from_secs(1);
const CLEAR_LINE: &str = "\r\x1b[K";

pub(super) struct Meter {
    next_at: Mutex<Instant>,
    on_terminal: bool,
}

impl Meter {
    pub fn start() -> Self {
        Self { next_at: Mutex::new(Instant::now() + QUIET_FOR), on_terminal: stderr().is_terminal() }
    }

    pub fn show(&self, done: usize, all: usize) {
        let mut next_at = self.next_at.lock().unwrap_or_else(PoisonError::into_inner);
        if *next_at <= Instant::now() {
            let (start, end, millis) = if self.on_terminal { (CLEAR_LINE, "", 100) } else { ("", "\n", 5000) };
            let _ = write!(stderr(), "{start}{done} of {all} ({}%){end}", done * 100 / all.max(1));
            *next_at = Instant::now() + Duration::from_millis(millis);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.on_terminal {
            let _ = write!(stderr(), "{CLEAR_LINE}");
        }
    }
}
