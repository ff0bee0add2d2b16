import { expect, test } from "vitest";
import { EmbeddedQueue } from "../../functions/node/queue.ts";
import { sleep } from "../../lib/platform/platform.ts";
import { VirtualClock } from "../../lib/simulation/clock.ts";

function aQueue(work) {
  const clock = new VirtualClock(0);
  const batches = [];
  const queue = new EmbeddedQueue(clock, async (cluster, wakes) => {
    batches.push({ atMs: clock.now(), cluster, wakes });
    await work(clock, cluster);
  });
  const send = (cause, fields = {}, delayMs = 0) =>
    queue.send({ cluster: "a", cause, atMs: clock.now(), hops: 0, ...fields }, delayMs);
  return { clock, queue, batches, send, starts: () => batches.map(({ atMs }) => atMs) };
}

const takesAMinute = (clock) => sleep(clock, 60_000);

test("a delayed message arrives after its delay", async () => {
  const { clock, send, starts } = aQueue(() => {});
  await send("poll", {}, 2000);
  await clock.run(10_000);
  expect(starts()).toEqual([2000]);
});

test("a wake-up starts at once beside two pollers and a scan", async () => {
  const { clock, send, starts } = aQueue(takesAMinute);
  for (const cause of ["poll", "poll", "scan", "pods"]) {
    await send(cause);
    await clock.run(100);
  }
  expect(starts()).toEqual([0, 100, 200, 300]);
});

test("a flood runs four at a time, and what waits becomes one batch with the latest of each cause", async () => {
  const { clock, send, batches } = aQueue(takesAMinute);
  for (let index = 0; index < 1000; index++) {
    await send(index % 2 ? "pods" : "webhook");
    await clock.run(1);
  }
  await send("pods", { atMs: 5 });
  await clock.run(600_000);
  expect(batches).toHaveLength(5);
  expect(batches[4].wakes.map(({ cause, atMs }) => [cause, atMs])).toEqual([
    ["webhook", 998],
    ["pods", 999],
  ]);
});

test("a cluster that is stuck delays no other", async () => {
  const { clock, send, batches } = aQueue(takesAMinute);
  for (let index = 0; index < 10; index++) {
    await send("pods");
    await clock.run(1);
  }
  await send("pods", { cluster: "b" });
  await clock.run(1);
  expect(batches.at(-1)).toMatchObject({ cluster: "b", atMs: 10 });
});

test("a failing message is retried three times, ever later", async () => {
  const { clock, send, starts } = aQueue(() => Promise.reject(new Error("no")));
  await send("pods");
  await clock.run(600_000);
  expect(starts()).toEqual([0, 500, 2500, 10_500]);
});

test("closing waits for what runs, and delivers nothing more", async () => {
  const { clock, queue, send, starts } = aQueue(takesAMinute);
  await send("pods");
  await send("poll", {}, 1000);
  await clock.run(1);
  await clock.finish(queue.close());
  expect(clock.now()).toBe(60_000);
  expect(starts()).toEqual([0]);
});
