//! The same backlog for graphile-worker, measured in the same way.

use std::process::Command;

use anyhow::Result;

use crate::drain::{Drained, Meter, await_arrivals};
use crate::process::{Process, output_of};
use crate::sink::{Nginx, Sink};
use crate::site::{PAYLOAD, Site};
use crate::{Options, cores, until};

const JOBS: &str = "graphile_worker._private_jobs";

pub fn drain(options: &Options, count: u64) -> Result<Drained> {
    let (site, sink) = (Site::empty(options)?, Nginx::start()?);
    let node = |verb| {
        let mut command = Command::new("node");
        command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peer/worker.js"), verb, site.url.as_str()]);
        command
    };
    output_of(&mut node("migrate"))?;
    site.database.execute(&format!(
        "select count(*) from graphile_worker.add_jobs(array(
             select json_populate_record(null::graphile_worker.job_spec,
                                         json_build_object('identifier', 'deliver', 'payload', ({PAYLOAD})::json))
             from generate_series(1, {count}) n))"
    ))?;
    site.database.execute("vacuum analyze")?;

    let meter = Meter::start(&site.database)?;
    // A Node process uses one core.
    let workers = (0..cores().min(8)).map(|_| Process::spawn("graphile-worker", node("work").arg(sink.url())));
    let mut workers = workers.collect::<Result<Vec<_>>>()?;
    await_arrivals(&sink, count, &mut workers)?;
    until("graphile-worker to complete its jobs", || site.database.is_empty(JOBS))?;
    meter.finish(&sink, count, &workers)
}
