//! A file that exports are added to.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, ensure};

use super::{Chain, LINE_BYTES, Line};

const LINE_START: &[u8] = br#"{"line":"#;

pub(crate) struct ExportFile(File);

impl ExportFile {
    /// Gives the chain to go on from. Half a line, which a run that was killed may have left, is removed.
    pub fn open(path: &Path) -> anyhow::Result<(Self, Chain)> {
        // It names recipients.
        let file = Self(File::options().read(true).append(true).create(true).mode(0o600).open(path)?);
        file.0.try_lock().context("another export is writing to it")?;
        let size = file.0.metadata()?.len();
        let (mut end, mut tail) = file.line_before(size)?;
        let not_ours = "it does not end like an export, so nothing was added";
        if let Ok(whole) = serde_json::from_slice::<Line>(&tail) {
            // It lacks only its line end.
            let chain = Chain { lines: whole.line, link: whole.link.to_owned() };
            (&file.0).write_all(b"\n")?;
            return Ok((file, chain));
        }
        ensure!(tail.starts_with(LINE_START) || LINE_START.starts_with(&tail), not_ours);
        let (whole_size, mut chain) = (end, Chain::default());
        while end > 0 && chain.lines == 0 {
            (end, tail) = file.line_before(end - 1)?;
            if !tail.trim_ascii().is_empty() {
                let last: Line = serde_json::from_slice(&tail).ok().context(not_ours)?;
                chain = Chain { lines: last.line, link: last.link.to_owned() };
            }
        }
        file.0.set_len(whole_size)?;
        // Or a power cut could lose a new file after its records were marked.
        File::open(path.canonicalize()?.parent().unwrap_or(Path::new("/")))?.sync_all()?;
        Ok((file, chain))
    }

    /// What stands between the last line end before `end`, and `end`; and where that starts.
    fn line_before(&self, end: u64) -> anyhow::Result<(u64, Vec<u8>)> {
        let mut size = 64 * 1024;
        loop {
            let start = end.saturating_sub(size);
            let mut bytes = vec![0; (end - start) as usize];
            self.0.read_exact_at(&mut bytes, start)?;
            let line_start = bytes.iter().rposition(|&byte| byte == b'\n').map(|place| place + 1);
            if let Some(place) = line_start.or((start == 0).then_some(0)) {
                return Ok((start + place as u64, bytes.split_off(place)));
            }
            ensure!(size < LINE_BYTES, "its last line is over the limit of {LINE_BYTES} bytes");
            size *= 4;
        }
    }

    pub fn keep(&self, lines: &[u8]) -> io::Result<()> {
        (&self.0).write_all(lines)?;
        self.0.sync_data()
    }
}
