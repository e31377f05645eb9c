//! `audit export`: closed records as JSON lines, each linked to the line before it.
//!
//! A line is `{"line":N,"record":{…},"link":"…"}`. The last line of each run has null for its record, so that a file
//! which was cut short is told from one that is whole.

mod file;
mod verifying;

use std::io::{self, Write};

use aws_lc_rs::digest::{Context, SHA256};
pub(crate) use file::ExportFile;
use serde::Deserialize;
use serde_json::value::RawValue;
pub(crate) use verifying::verify_file;

use crate::store::Store;

/// The longest history is 10,000 attempts. This is far beyond it.
const LINE_BYTES: u64 = 64 * 1024 * 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    line: u64,
    #[serde(borrow)]
    record: &'a RawValue,
    link: &'a str,
}

/// The end of an export so far.
#[derive(Clone, Default)]
pub(crate) struct Chain {
    lines: u64,
    /// In hexadecimal, and empty at first.
    pub link: String,
}

impl Chain {
    fn extend(&mut self, record: &str) {
        self.lines += 1;
        let mut hash = Context::new(&SHA256);
        hash.update(format!("{} {} ", self.link, self.lines).as_bytes());
        hash.update(record.as_bytes());
        self.link = hex::encode(hash.finish());
    }

    fn write(&mut self, record: &str, to: &mut Vec<u8>) -> io::Result<()> {
        self.extend(record);
        writeln!(to, r#"{{"line":{},"record":{record},"link":"{}"}}"#, self.lines, self.link)
    }

    /// The line that ends a run.
    pub fn end(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        self.write("null", &mut line).map(|()| line)
    }
}

/// Gives the number of records. `keep` must return only once the lines are safe, since retention may then remove them.
pub(crate) async fn export(
    store: &Store,
    with_exported: bool,
    chain: &mut Chain,
    mut keep: impl FnMut(&[u8]) -> io::Result<()>,
) -> anyhow::Result<usize> {
    let (until, mut closings, mut count) = (store.now().await?, Vec::new(), 0);
    loop {
        closings = store.closings_to_export(closings.last(), until, with_exported).await?;
        if closings.is_empty() {
            return Ok(count);
        }
        let (records, mut lines) = (store.records_to_export(&closings).await?, Vec::new());
        records.iter().try_for_each(|record| chain.write(record, &mut lines))?;
        keep(&lines)?;
        store.note_exported(&closings).await?;
        count += records.len();
    }
}
