// Lambda's runtime: loads one bundle, then serves the invocations that its parent sends, one at a time.
import { pathToFileURL } from "node:url";

const loaded = import(pathToFileURL(process.argv[2]).href);

async function serve({ event, traceId, timeoutMs }) {
  const { handler } = await loaded;
  process.env._X_AMZN_TRACE_ID = traceId;
  const startMs = Date.now();
  const context = { getRemainingTimeInMillis: () => startMs + timeoutMs - Date.now() };
  let timer;
  const timeout = new Promise((resolve) => (timer = setTimeout(resolve, timeoutMs, { timedOut: true })));
  const answer = handler(event, context).then(
    (result) => ({ result }),
    (error) => ({ error: error.message }),
  );
  const outcome = await Promise.race([answer, timeout]);
  clearTimeout(timer);
  process.send({ ...outcome, durationMs: Date.now() - startMs, peakMiB: process.resourceUsage().maxRSS / 1024 });
}

process.on("message", (invocation) => void serve(invocation));
process.on("disconnect", () => process.exit());
