// The benchmark's peer: graphile-worker, tuned for throughput, posting each job's payload to a URL.
//   node worker.js migrate DATABASE_URL
//   node worker.js work DATABASE_URL SINK_URL
import { argv } from "node:process";
import { URL } from "node:url";
import { Logger, run, runMigrations } from "graphile-worker";
import { Pool } from "undici";

const JOBS_AT_ONCE = 64;
// A line for each job would slow it down. The benchmark counts what arrives.
const logger = new Logger(() => () => {});

/**
 * @param {URL} sink
 * @returns {import("graphile-worker").Task}
 */
function postingTo(sink) {
  const connections = new Pool(sink.origin, { connections: JOBS_AT_ONCE });
  const headers = { "content-type": "application/json" };
  return async (payload) => {
    const reply = await connections.request({
      method: "POST",
      path: sink.pathname,
      headers,
      body: JSON.stringify(payload),
    });
    await reply.body.dump();
    if (reply.statusCode !== 200) throw new Error(`the sink answered ${reply.statusCode}`);
  };
}

const [command, connectionString, sinkUrl] = argv.slice(2);
if (command === "migrate") {
  await runMigrations({ connectionString, logger });
} else {
  const batching = { localQueue: { size: 2000 }, completeJobBatchDelay: 50, failJobBatchDelay: 50 };
  const worker = { connectionString, logger, concurrentJobs: JOBS_AT_ONCE, maxPoolSize: 25, ...batching };
  await run({ preset: { worker }, taskList: { deliver: postingTo(new URL(sinkUrl)) }, parsedCronItems: [] });
}
