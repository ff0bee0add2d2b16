// A month on AWS for a quiet cluster of 100 nodes and 2,000 pods, from the Lambda bundles' calls and durations.
import { setTimeout as sleep } from "node:timers/promises";
import { SIZES } from "../../infra/aws/stack.ts";
import { startOnLambda } from "../runtimes/drivers/lambda.ts";
import { liveWorld, TOKENS } from "../runtimes/live-world.ts";
import { until } from "../runtimes/loopback.ts";
import { DIST, repeat, round, sum } from "./figures.ts";

const MEASURED_MINUTES = 2;
const MINUTES_A_MONTH = 730 * 60;

/** Dollars, at us-east-1 list prices for arm64, with no free tier. */
const PRICE = {
  invocation: 0.2e-6,
  gbSecond: 0.0000133334,
  sqs: 0.4e-6,
  secret: 0.4,
  secretRead: 5e-6,
  logGb: 0.5,
  alarm: 0.1,
};

/** What loopback cannot measure. */
const ASSUMED = {
  roundTripMs: 20,
  mibForOneCore: 1769,
  idlePollsAMinute: 15,
  secretReadsAMinute: 1,
  logBytesARun: 400,
};

const live = await liveWorld("prod", { workers: { kind: "oci-instance-pool", size: 100, cpu: 8 } });
live.world.addWorkload("web", { replicas: 2000, cpu: "390m" });
await until("the pods to run", () => live.world.running() === 2000);
const lambda = await startOnLambda({ dist: DIST, configs: [live.config], env: TOKENS, invocationSeconds: 120 });
const { reconcile, listen } = lambda.functions;

const totals = () => ({
  runs: reconcile.outcomes.length,
  ms: sum(reconcile.outcomes.map(({ durationMs }) => durationMs!)),
  calls: live.world.calls(({ url }) => !url.searchParams.has("watch")).length,
  sqs: lambda.awsCalls.filter((action) => /^(Send|Delete)Message$/.test(action)).length,
  logBytes: JSON.stringify(lambda.logs).length,
});
await sleep(60_000);
const cold = totals();
await repeat(MEASURED_MINUTES, () => Promise.all([lambda.schedule(), sleep(60_000)]));
const minute = Object.fromEntries(
  Object.entries(totals()).map(([name, total]) => [name, (total - cold[name]) / MEASURED_MINUTES]),
);
await lambda.stop();
await live.stop();
if (live.world.resizes().length > 0) throw new Error("The cluster was not quiet");

const running = (name, runs, ms) =>
  MINUTES_A_MONTH * (runs * PRICE.invocation + (ms / 1000) * (SIZES[name].memorySize / 1024) * PRICE.gbSecond);
// As if all of the measured time were processor time, and no two calls overlapped.
const billedMs = (minute.ms * ASSUMED.mibForOneCore) / SIZES.reconcile.memorySize + minute.calls * ASSUMED.roundTripMs;
const [{ durationMs: listenMs, peakMiB }] = listen.outcomes;
const dollars = {
  reconcile: running("reconcile", minute.runs, billedMs),
  listen: running("listen", 1, listenMs),
  SQS: MINUTES_A_MONTH * (minute.sqs + ASSUMED.idlePollsAMinute) * PRICE.sqs,
  "Secrets Manager": 3 * PRICE.secret + MINUTES_A_MONTH * ASSUMED.secretReadsAMinute * PRICE.secretRead,
  logs: ((MINUTES_A_MONTH * (minute.logBytes + (minute.runs + 1) * ASSUMED.logBytesARun)) / 2 ** 30) * PRICE.logGb,
  alarm: PRICE.alarm,
};
const rows = {
  ...dollars,
  "functions, schedule alone (goal: 1)": dollars.reconcile,
  "functions, with listen (goal: 6)": dollars.reconcile + dollars.listen,
  everything: sum(Object.values(dollars)),
};
console.table(
  Object.fromEntries(Object.entries(rows).map(([name, value]) => [name, { "$ a month": round(value, 2) }])),
);
console.log("Measured each minute:", minute, `billed as ${round(billedMs)} ms`);
console.log(`listen ran for ${listenMs} ms, and peaked at ${round(peakMiB!)} MiB. Assumed:`, ASSUMED);
