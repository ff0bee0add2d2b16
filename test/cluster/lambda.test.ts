import { afterAll, beforeAll, expect, test } from "vitest";
import { HTTP_TOKEN } from "../../lib/simulation/stage.ts";
import { buildBundles } from "../runtimes/bundles.ts";
import { startOnLambda } from "../runtimes/drivers/lambda.ts";
import { until } from "../runtimes/loopback.ts";
import { startMoto, startSite } from "./lambda-site.ts";

/** Short, so that a chain of invocations reaches Lambda's limit in minutes rather than in a quarter of an hour. */
const INVOCATION_SECONDS = 12;

let moto, bundles, site, lambda, minutes;

beforeAll(async () => {
  moto = await startMoto();
  [bundles, site] = await Promise.all([buildBundles("aws"), startSite()]);
  const setup = { dist: bundles.dist, configs: [site.config], env: site.env, invocationSeconds: INVOCATION_SECONDS };
  lambda = await startOnLambda(setup, { upstream: moto.origin });
  minutes = setInterval(() => [lambda.listen(), lambda.schedule()], 60_000);
  await until("the first pass", () => lambda.functions.reconcile.outcomes.length > 1);
});

afterAll(async () => {
  clearInterval(minutes);
  await lambda?.stop();
  moto?.stop();
  bundles?.remove();
  await site?.stop();
});

test("a pending pod travels from listen through SQS to a resize, and runs", async () => {
  await site.addPool("web", "web");
  await site.addPod("web", "web");
  await site.untilRunning("web");
  expect(site.sizes("web")).toEqual(["web to 1"]);
});

test("demand spills to the next pool, and the failed order is given back", async () => {
  const cheap = await site.addPool("batch-cheap", "batch", { stock: 0 });
  await site.addPool("batch-spare", "batch");
  await site.addPod("batch", "batch");
  await site.untilRunning("batch");
  await until("the order to be given back", () => cheap.target === 0);
  expect(site.sizes("batch").sort()).toEqual(["batch-cheap to 0", "batch-cheap to 1", "batch-spare to 1"]);
});

test("a hold that the webhook stores buys nodes, and the status is served", async () => {
  const pool = await site.addPool("launch", "launch");
  const headers = { authorization: `Bearer ${HTTP_TOKEN}`, "content-type": "application/json" };
  const body = JSON.stringify({ pool: "launch", nodes: 2, duration: "1h" });
  expect((await lambda.fetch("/holds/launch", { method: "PUT", headers, body })).status).toBeLessThan(300);
  await until("the hold's nodes", () => pool.target === 2);
  expect(await lambda.fetch("/status", { headers })).toEqual({ status: 200 });
});

test("the accounts' rights were enough, and every invocation ended in time", () => {
  expect(lambda.logs.filter(({ level, message }) => level === "error" || /forbidden|403/.test(message))).toEqual([]);
  expect(lambda.functions.reconcile.outcomes.filter(({ timedOut, error }) => timedOut || error)).toEqual([]);
});

test("a poison message ends in the dead-letter queue", async () => {
  await lambda.send("rubbish");
  let letters;
  await until("a dead letter", async () => (letters = await lambda.deadLetters())?.length);
  expect(letters).toEqual(['"rubbish"']);
});

test("left alone, a chain of pollers ends short of 16 hops, and the next minute starts another", async () => {
  const { reconcile } = lambda.functions;
  const slow = await site.addPool("slow-cheap", "slow", { bootMs: Infinity, stock: 0 });
  await site.addPool("slow-spare", "slow");
  await site.addPod("slow", "slow");
  await until("the order", () => slow.target === 1);
  clearInterval(minutes);
  await until("a long chain", () => reconcile.outcomes.some(({ hops }) => hops > 10), 300_000);
  let busyAtMs = Date.now();
  await until("its end", () => {
    if (reconcile.running > 0) busyAtMs = Date.now();
    return Date.now() - busyAtMs > 5000;
  });
  expect(reconcile.outcomes.filter(({ dropped, timedOut }) => dropped || timedOut)).toEqual([]);

  await lambda.schedule();
  slow.bootMs = 0;
  await site.untilRunning("slow");
  expect(site.sizes("slow")).toContain("slow-spare to 1");
});
