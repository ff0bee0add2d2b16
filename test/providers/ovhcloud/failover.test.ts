import { expect, test } from "vitest";
import { MINUTE_MS, SECOND_MS } from "../../../lib/model/duration.ts";
import type { OvhCloudOptions } from "../../../lib/simulation/ovhcloud/cloud.ts";
import type { PoolOptions } from "../../../lib/simulation/stage.ts";
import { VARIANTS } from "./subject.ts";
import { OvhWorld } from "./world.ts";

function aShortage(switches: OvhCloudOptions, shortage: PoolOptions, replicas: number, seed = 1, scaleUp = {}) {
  const world = new OvhWorld(switches, { seed, config: { scaleUp } });
  const preferred = world.addPool("preferred", { ...shortage, config: { priority: 10 } });
  const fallback = world.addPool("fallback", { memoryGi: 8 });
  world.addWorkload("web", { replicas, cpu: 3 });
  return { world, preferred, fallback };
}

test.each([
  { shortage: "stock", afterSeconds: 10, samples: 15 },
  { shortage: "quota", afterSeconds: 10, samples: 15 },
  { shortage: "stock", afterSeconds: 720, samples: 5 },
])("when $shortage fails $afterSeconds s into a resize, demand spills in 2 s, or 4 s at worst", async (row) => {
  const delays = [];
  // The samples put the failure at different phases of the polling, over the whole of one invocation's minute.
  for (let sample = 0; sample < row.samples; sample++) {
    const failAfterMs = row.afterSeconds * SECOND_MS + (sample * 61_950) / row.samples;
    const { world, fallback } = aShortage({ quotaExceeded: "later" }, { [row.shortage]: 0, failAfterMs }, 1, sample);

    await world.runUntil(() => fallback.target === 1, 14 * MINUTE_MS);

    delays.push(world.clock.now() - world.cloudEvents.find(({ kind }) => kind === "launch-failed")!.atMs);
  }

  delays.sort((one, other) => one - other);
  expect(delays[(row.samples - 1) / 2]).toBeLessThanOrEqual(2 * SECOND_MS);
  expect(delays.at(-1)).toBeLessThanOrEqual(4 * SECOND_MS);
});

test.each(VARIANTS)("with %s, what one pool cannot deliver comes from the next", async (_, switches) => {
  const { world } = aShortage(switches, { size: 1, stock: 3 }, 5, 1, { provisionTimeout: "2m" });

  await world.settle(10 * MINUTE_MS);

  expect(world.running()).toBe(5);
  expect(world.targets()).toEqual({ preferred: 3, fallback: 2 });
  expect(world.machinesEverCreated()).toBe(5);
});

test("a quota refused at once is followed by the smaller steps that fit, and the rest spills", async () => {
  const { world, fallback } = aShortage({}, { quota: 4 }, 8);

  await world.runUntil(() => world.resizes().length > 0);
  await world.runUntil(() => fallback.target === 4, 10 * SECOND_MS);
  await world.settle();

  expect(world.targets()).toEqual({ preferred: 4, fallback: 4 });
  expect(world.running()).toBe(8);
});

test("a quota that fails later keeps the nodes that fitted, and the rest spills", async () => {
  const { world } = aShortage({ quotaExceeded: "later" }, { quota: 3 }, 8);

  await world.settle();

  expect(world.targets()).toEqual({ preferred: 3, fallback: 5 });
  expect(world.state?.counters.failedScaleUps).toEqual({ quota: 1 });
});

test("a quota that can be read sizes the step, so that the first resize is accepted", async () => {
  const { world, preferred } = aShortage({}, {}, 8);
  world.clouds.ovhcloud.project.quota.cores = 20;

  await world.runFor(10 * SECOND_MS);

  expect(world.resizes()).toMatchObject([{ pool: "preferred", from: 0, to: 5 }]);
  expect(world.writes().filter((call) => call.endsWith(preferred.id))).toHaveLength(1);
});

test("a flavor that is listed as out of stock is not waited for", async () => {
  const { world } = aShortage({ stockHint: "truthful" }, { stock: 0 }, 2);

  await world.settle();

  expect(world.resizes()).toMatchObject([{ pool: "fallback", to: 2 }]);
});

test.each([
  [0, 0],
  [1, 1],
])("with room for %i new pools, a shortage creates %i", async (maxPools, created) => {
  const providers = { ovhcloud: { newPools: { flavors: ["c3-8"] } } };
  const world = new OvhWorld({}, { config: { providers, newPools: { maxPools } } });
  world.addPool("preferred", { stock: 0 });
  world.addWorkload("web", { replicas: 2, cpu: 3 });
  world.faults.loseNextReplyTo(/^POST .*\/nodepool$/);

  await world.runFor(4 * MINUTE_MS);

  expect(world.calls(/^POST .*\/nodepool$/)).toHaveLength(created);
  expect(world.running()).toBe(2 * created);
});
